/* The layouts of HotSpot's own structures, from the tables that libjvm.so exports for debuggers. */
#pragma once

#include "symbols/runtimes/runtime_reader.h"

enum {
    VM_OLDEST_JDK = 11,
    VM_NEWEST_JDK = 25,
    VM_STRUCT_MAX = 4096, /* every offset and size that is kept is well below this */
};

/* Offsets of fields, addresses of statics within the file, and sizes of types. */
enum vm_item {
    VM_MAJOR_VERSION,
    VM_CALL_STUB_RETURN,
    VM_CODE_HEAPS,
    VM_INTERPRETER_CODE,
    VM_FLAGS,
    VM_FLAG_COUNT,
    VM_FLAG_SIZEOF,
    VM_FLAG_NAME,
    VM_FLAG_ADDRESS,
    VM_ARRAY_LENGTH,
    VM_ARRAY_DATA,

    VM_HEAP_MEMORY,
    VM_HEAP_SEGMENT_MAP,
    VM_HEAP_SEGMENT_SHIFT,
    VM_SPACE_LOW,
    VM_SPACE_HIGH,
    VM_BLOCK_SIZEOF,
    VM_BLOCK_USED,

    VM_BLOB_NAME,
    VM_BLOB_SIZE,
    VM_BLOB_FRAME_SIZE,
    VM_BLOB_FRAME_COMPLETE,
    VM_BLOB_CODE_BEGIN,
    VM_BLOB_CODE_OFFSET,
    VM_BLOB_DATA_OFFSET,
    VM_BLOB_MUTABLE_DATA,
    VM_BLOB_RELOCATION_SIZE,

    VM_NMETHOD_SIZEOF,
    VM_NMETHOD_METHOD,
    VM_NMETHOD_COMPILE_ID,
    VM_NMETHOD_STUB_OFFSET,
    VM_NMETHOD_ORIGINAL_PC,
    VM_NMETHOD_DEOPT,
    VM_NMETHOD_DEOPT_HANDLE,
    VM_NMETHOD_PCS_OFFSET,
    VM_NMETHOD_DEPENDENCIES_OFFSET,
    VM_NMETHOD_SCOPES,
    VM_NMETHOD_METADATA_OFFSET,
    VM_NMETHOD_IMMUTABLE_DATA,
    VM_NMETHOD_IMMUTABLE_SIZE,
    VM_PC_DESC_SIZEOF,
    VM_PC_DESC_PC,
    VM_PC_DESC_SCOPE,

    VM_QUEUE_BUFFER,
    VM_QUEUE_END,
    VM_CODELET_SIZE,
    VM_CODELET_DESCRIPTION,

    VM_METHOD_CONST,
    VM_CONST_SIZEOF,
    VM_CONST_POOL,
    VM_CONST_FLAGS,
    VM_CONST_WORDS,
    VM_CONST_CODE_SIZE,
    VM_CONST_NAME,
    VM_CONST_SIGNATURE,
    VM_POOL_SIZEOF,
    VM_POOL_HOLDER,
    VM_POOL_LENGTH,
    VM_POOL_SOURCE_FILE,
    VM_KLASS_NAME,
    VM_KLASS_SOURCE_FILE,
    VM_KLASS_METHODS,
    VM_SYMBOL_LENGTH,
    VM_SYMBOL_BODY,

    VM_FIRST_THREAD,
    VM_THREAD_NEXT,
    VM_THREAD_LIST,
    VM_THREAD_LIST_LENGTH,
    VM_THREAD_LIST_THREADS,
    VM_THREAD_OS_THREAD,
    VM_THREAD_STACK_BASE,
    VM_THREAD_STACK_SIZE,
    VM_THREAD_PENDING_MONITOR,
    VM_THREAD_OWNER_ID,
    VM_OS_THREAD_ID,
    VM_MONITOR_OWNER,

    VM_ITEM_COUNT,
};

struct vm_layout {
    int jdk; /* 0 until the layout has been read whole */
    bool has[VM_ITEM_COUNT];
    uint64_t at[VM_ITEM_COUNT];
    uint64_t first_tried_ns;
};

enum vm_status {
    VM_STARTING,
    VM_KNOWN,
    VM_UNKNOWN,
};

/* `layout` starts zeroed, and serves every process that maps the same file. */
enum vm_status vm_layout_read(struct vm_layout *layout, struct runtime_process *process);

/* One JVM: what every module of this folder reads through. */
struct vm {
    const struct vm_layout *layout;
    struct runtime_process *process;
    /* What was read is trusted for as long as this stays the same, and is then checked again. */
    uint64_t epoch;
};

/* A number of `size` bytes in the target, or 0 if it cannot be read or the JDK lacks the field. */
uint64_t vm_read_field(const struct vm *vm, uint64_t object, enum vm_item field, size_t size);
uint64_t vm_read_static(const struct vm *vm, enum vm_item field, size_t size);
/* The same from a copy of a structure, which has VM_STRUCT_MAX bytes. */
uint64_t vm_field(const struct vm *vm, const uint8_t *copy, enum vm_item field, size_t size);
/* A C string, cut to fit. It is empty if it cannot be read. */
void vm_read_text(const struct vm *vm, uint64_t address, char *out, size_t size);
/* Whether a boolean -XX option is on. */
bool vm_flag_is_set(const struct vm *vm, const char *name);
