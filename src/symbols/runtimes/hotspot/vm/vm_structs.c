#include "symbols/runtimes/hotspot/vm/vm_structs.h"

#include <stdio.h>
#include <string.h>

#include "base/os/clock.h"

enum {
    MAX_ENTRIES = 4096,
    MAX_STRIDE = 128,
    MAX_OFFSET = VM_STRUCT_MAX - 64,
    NAME_SIZE = 96,
    PATIENCE_MS = 2000, /* for the library's constructors to fill in the tables */
};

enum item_kind {
    FIELD,
    STATIC,
    SIZEOF,
};

/* An item has a row for each name that it has had. It is required from JDK `from` to JDK `to`. */
static const struct item_name {
    enum vm_item item;
    enum item_kind kind;
    const char *type;
    const char *field;
    int from;
    int to;
} item_names[] = {
#define ALL VM_OLDEST_JDK, VM_NEWEST_JDK
#define UNTIL(jdk) VM_OLDEST_JDK, (jdk)
#define SINCE(jdk) (jdk), VM_NEWEST_JDK
#define OPTIONAL 0, 0
    {VM_MAJOR_VERSION, STATIC, "Abstract_VM_Version", "_vm_major_version", ALL},
    {VM_CALL_STUB_RETURN, STATIC, "StubRoutines", "_call_stub_return_address", ALL},
    {VM_CODE_HEAPS, STATIC, "CodeCache", "_heaps", ALL},
    {VM_INTERPRETER_CODE, STATIC, "AbstractInterpreter", "_code", ALL},
    {VM_FLAGS, STATIC, "JVMFlag", "flags", OPTIONAL},
    {VM_FLAG_COUNT, STATIC, "JVMFlag", "numFlags", OPTIONAL},
    {VM_FLAG_SIZEOF, SIZEOF, "JVMFlag", "", OPTIONAL},
    {VM_FLAG_NAME, FIELD, "JVMFlag", "_name", OPTIONAL},
    {VM_FLAG_ADDRESS, FIELD, "JVMFlag", "_addr", OPTIONAL},
    {VM_ARRAY_LENGTH, FIELD, "GenericGrowableArray", "_len", ALL},
    {VM_ARRAY_LENGTH, FIELD, "GrowableArrayBase", "_len", ALL},
    {VM_ARRAY_DATA, FIELD, "GrowableArray<int>", "_data", ALL},

    {VM_HEAP_MEMORY, FIELD, "CodeHeap", "_memory", ALL},
    {VM_HEAP_SEGMENT_MAP, FIELD, "CodeHeap", "_segmap", ALL},
    {VM_HEAP_SEGMENT_SHIFT, FIELD, "CodeHeap", "_log2_segment_size", ALL},
    {VM_SPACE_LOW, FIELD, "VirtualSpace", "_low_boundary", ALL},
    {VM_SPACE_HIGH, FIELD, "VirtualSpace", "_high_boundary", ALL},
    {VM_BLOCK_SIZEOF, SIZEOF, "HeapBlock", "", ALL},
    {VM_BLOCK_USED, FIELD, "HeapBlock::Header", "_used", ALL},

    {VM_BLOB_NAME, FIELD, "CodeBlob", "_name", ALL},
    {VM_BLOB_SIZE, FIELD, "CodeBlob", "_size", ALL},
    {VM_BLOB_FRAME_SIZE, FIELD, "CodeBlob", "_frame_size", ALL},
    {VM_BLOB_FRAME_COMPLETE, FIELD, "CodeBlob", "_frame_complete_offset", ALL},
    {VM_BLOB_CODE_BEGIN, FIELD, "CodeBlob", "_code_begin", UNTIL(22)},
    {VM_BLOB_CODE_OFFSET, FIELD, "CodeBlob", "_code_offset", SINCE(23)},
    {VM_BLOB_DATA_OFFSET, FIELD, "CodeBlob", "_data_offset", ALL},
    {VM_BLOB_MUTABLE_DATA, FIELD, "CodeBlob", "_mutable_data", SINCE(25)},
    {VM_BLOB_RELOCATION_SIZE, FIELD, "CodeBlob", "_relocation_size", SINCE(25)},

    {VM_NMETHOD_SIZEOF, SIZEOF, "nmethod", "", ALL},
    {VM_NMETHOD_METHOD, FIELD, "CompiledMethod", "_method", ALL},
    {VM_NMETHOD_METHOD, FIELD, "nmethod", "_method", ALL},
    {VM_NMETHOD_COMPILE_ID, FIELD, "nmethod", "_compile_id", ALL},
    {VM_NMETHOD_STUB_OFFSET, FIELD, "nmethod", "_stub_offset", ALL},
    {VM_NMETHOD_ORIGINAL_PC, FIELD, "nmethod", "_orig_pc_offset", ALL},
    {VM_NMETHOD_DEOPT, FIELD, "CompiledMethod", "_deopt_handler_begin", UNTIL(22)},
    {VM_NMETHOD_DEOPT, FIELD, "nmethod", "_deopt_handler_offset", SINCE(23)},
    {VM_NMETHOD_DEOPT_HANDLE, FIELD, "CompiledMethod", "_deopt_mh_handler_begin", OPTIONAL},
    {VM_NMETHOD_DEOPT_HANDLE, FIELD, "nmethod", "_deopt_mh_handler_offset", OPTIONAL},
    {VM_NMETHOD_PCS_OFFSET, FIELD, "nmethod", "_scopes_pcs_offset", ALL},
    {VM_NMETHOD_DEPENDENCIES_OFFSET, FIELD, "nmethod", "_dependencies_offset", UNTIL(22)},
    {VM_NMETHOD_SCOPES, FIELD, "CompiledMethod", "_scopes_data_begin", UNTIL(22)},
    {VM_NMETHOD_SCOPES, FIELD, "nmethod", "_scopes_data_offset", SINCE(23)},
    {VM_NMETHOD_METADATA_OFFSET, FIELD, "nmethod", "_metadata_offset", UNTIL(24)},
    {VM_NMETHOD_IMMUTABLE_DATA, FIELD, "nmethod", "_immutable_data", SINCE(23)},
    {VM_NMETHOD_IMMUTABLE_SIZE, FIELD, "nmethod", "_immutable_data_size", SINCE(23)},
    {VM_PC_DESC_SIZEOF, SIZEOF, "PcDesc", "", ALL},
    {VM_PC_DESC_PC, FIELD, "PcDesc", "_pc_offset", ALL},
    {VM_PC_DESC_SCOPE, FIELD, "PcDesc", "_scope_decode_offset", ALL},

    {VM_QUEUE_BUFFER, FIELD, "StubQueue", "_stub_buffer", ALL},
    {VM_QUEUE_END, FIELD, "StubQueue", "_queue_end", ALL},
    {VM_CODELET_SIZE, FIELD, "InterpreterCodelet", "_size", ALL},
    {VM_CODELET_DESCRIPTION, FIELD, "InterpreterCodelet", "_description", ALL},

    {VM_METHOD_CONST, FIELD, "Method", "_constMethod", ALL},
    {VM_CONST_SIZEOF, SIZEOF, "ConstMethod", "", ALL},
    {VM_CONST_POOL, FIELD, "ConstMethod", "_constants", ALL},
    {VM_CONST_FLAGS, FIELD, "ConstMethod", "_flags", ALL},
    {VM_CONST_FLAGS, FIELD, "ConstMethod", "_flags._flags", ALL},
    {VM_CONST_WORDS, FIELD, "ConstMethod", "_constMethod_size", ALL},
    {VM_CONST_CODE_SIZE, FIELD, "ConstMethod", "_code_size", ALL},
    {VM_CONST_NAME, FIELD, "ConstMethod", "_name_index", ALL},
    {VM_CONST_SIGNATURE, FIELD, "ConstMethod", "_signature_index", ALL},
    {VM_POOL_SIZEOF, SIZEOF, "ConstantPool", "", ALL},
    {VM_POOL_HOLDER, FIELD, "ConstantPool", "_pool_holder", ALL},
    {VM_POOL_LENGTH, FIELD, "ConstantPool", "_length", ALL},
    {VM_POOL_SOURCE_FILE, FIELD, "ConstantPool", "_source_file_name_index", OPTIONAL},
    {VM_KLASS_NAME, FIELD, "Klass", "_name", ALL},
    {VM_KLASS_SOURCE_FILE, FIELD, "InstanceKlass", "_source_file_name_index", OPTIONAL},
    {VM_KLASS_METHODS, FIELD, "InstanceKlass", "_methods", OPTIONAL},
    {VM_SYMBOL_LENGTH, FIELD, "Symbol", "_length", ALL},
    {VM_SYMBOL_BODY, FIELD, "Symbol", "_body", ALL},

    {VM_FIRST_THREAD, STATIC, "Threads", "_thread_list", OPTIONAL},
    {VM_THREAD_NEXT, FIELD, "JavaThread", "_next", OPTIONAL},
    {VM_THREAD_LIST, STATIC, "ThreadsSMRSupport", "_java_thread_list", OPTIONAL},
    {VM_THREAD_LIST_LENGTH, FIELD, "ThreadsList", "_length", OPTIONAL},
    {VM_THREAD_LIST_THREADS, FIELD, "ThreadsList", "_threads", OPTIONAL},
    {VM_THREAD_OS_THREAD, FIELD, "JavaThread", "_osthread", OPTIONAL},
    {VM_THREAD_OS_THREAD, FIELD, "Thread", "_osthread", OPTIONAL},
    {VM_THREAD_STACK_BASE, FIELD, "JavaThread", "_stack_base", OPTIONAL},
    {VM_THREAD_STACK_SIZE, FIELD, "JavaThread", "_stack_size", OPTIONAL},
    {VM_THREAD_PENDING_MONITOR, FIELD, "Thread", "_current_pending_monitor", OPTIONAL},
    {VM_THREAD_PENDING_MONITOR, FIELD, "JavaThread", "_current_pending_monitor", OPTIONAL},
    {VM_THREAD_OWNER_ID, FIELD, "JavaThread", "_monitor_owner_id", OPTIONAL},
    {VM_OS_THREAD_ID, FIELD, "OSThread", "_thread_id", OPTIONAL},
    {VM_MONITOR_OWNER, FIELD, "ObjectMonitor", "_owner", OPTIONAL},
};

static uint64_t read_number(const struct vm *vm, uint64_t address, size_t size)
{
    uint64_t value = 0;
    return remote_read(&vm->process->memory, address, &value, size) ? value : 0;
}

uint64_t vm_read_field(const struct vm *vm, uint64_t object, enum vm_item field, size_t size)
{
    return object && vm->layout->has[field] ? read_number(vm, object + vm->layout->at[field], size)
                                            : 0;
}

uint64_t vm_read_static(const struct vm *vm, enum vm_item field, size_t size)
{
    return vm->layout->has[field] ? read_number(vm, vm->process->bias + vm->layout->at[field], size)
                                  : 0;
}

uint64_t vm_field(const struct vm *vm, const uint8_t *copy, enum vm_item field, size_t size)
{
    uint64_t value = 0;
    if (vm->layout->has[field])
        memcpy(&value, copy + vm->layout->at[field], size);
    return value;
}

void vm_read_text(const struct vm *vm, uint64_t address, char *out, size_t size)
{
    out[remote_read_some(&vm->process->memory, address, out, size - 1)] = '\0';
}

bool vm_flag_is_set(const struct vm *vm, const char *name)
{
    const uint64_t count = vm_read_static(vm, VM_FLAG_COUNT, 8);
    uint64_t flag = vm_read_static(vm, VM_FLAGS, 8);
    for (size_t i = 0; i < count && i < MAX_ENTRIES; i++, flag += vm->layout->at[VM_FLAG_SIZEOF]) {
        char text[NAME_SIZE];
        vm_read_text(vm, vm_read_field(vm, flag, VM_FLAG_NAME, 8), text, sizeof(text));
        if (strcmp(text, name) == 0)
            return read_number(vm, vm_read_field(vm, flag, VM_FLAG_ADDRESS, 8), 1);
    }
    return false;
}

/* The tables describe their own rows too, in variables such as gHotSpotVMTypeEntrySizeOffset. */
static uint64_t row_measure(const struct vm *vm, const char *table, const char *what)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof(name), "gHotSpotVM%sEntry%s", table, what);
    const uint64_t value = read_number(vm, runtime_export(vm->process, name), 8);
    return value <= MAX_STRIDE ? value : 0;
}

static uint64_t word_at(const uint8_t *row, uint64_t offset)
{
    uint64_t word;
    memcpy(&word, row + offset, sizeof(word));
    return word;
}

static const struct item_name *find_name(const char *type, const char *field)
{
    for (size_t i = 0; i < COUNT_OF(item_names); i++)
        if (strcmp(item_names[i].type, type) == 0 &&
            (!field || strcmp(item_names[i].field, field) == 0))
            return &item_names[i];
    return NULL;
}

static void read_table(struct vm_layout *layout, const struct vm *vm, bool types)
{
    const char *table = types ? "Type" : "Struct";
    const uint64_t stride = row_measure(vm, table, "ArrayStride");
    const uint64_t type_at = row_measure(vm, table, "TypeNameOffset");
    const uint64_t field_at = row_measure(vm, table, "FieldNameOffset");
    const uint64_t value_at = row_measure(vm, table, types ? "SizeOffset" : "OffsetOffset");
    const uint64_t address_at = row_measure(vm, table, "AddressOffset");
    uint64_t address = read_number(
        vm, runtime_export(vm->process, types ? "gHotSpotVMTypes" : "gHotSpotVMStructs"), 8);
    uint8_t row[MAX_STRIDE + sizeof(uint64_t)] = {0};
    for (size_t i = 0; stride && i < MAX_ENTRIES; i++, address += stride) {
        char type[NAME_SIZE];
        char field[NAME_SIZE] = "";
        if (!remote_read(&vm->process->memory, address, row, stride) || !word_at(row, type_at))
            break;
        vm_read_text(vm, word_at(row, type_at), type, sizeof(type));
        if (!types && find_name(type, NULL))
            vm_read_text(vm, word_at(row, field_at), field, sizeof(field));
        const struct item_name *name = find_name(type, field);
        if (!name || types != (name->kind == SIZEOF))
            continue;
        const uint64_t value = word_at(row, name->kind == STATIC ? address_at : value_at);
        layout->has[name->item] = name->kind == STATIC ? value != 0 : value <= MAX_OFFSET;
        if (layout->has[name->item])
            layout->at[name->item] = name->kind == STATIC ? value - vm->process->bias : value;
    }
}

static bool is_complete(const struct vm_layout *layout, uint64_t jdk)
{
    if (jdk < VM_OLDEST_JDK || jdk > VM_NEWEST_JDK)
        return false;
    for (const struct item_name *name = item_names; name < item_names + COUNT_OF(item_names);
         name++)
        if ((int)jdk >= name->from && (int)jdk <= name->to && !layout->has[name->item])
            return false;
    const uint64_t desc_size = layout->at[VM_PC_DESC_SIZEOF];
    return layout->at[VM_PC_DESC_PC] + 4 <= desc_size &&
           layout->at[VM_PC_DESC_SCOPE] + 4 <= desc_size &&
           layout->at[VM_BLOCK_SIZEOF] + layout->at[VM_NMETHOD_SIZEOF] <= VM_STRUCT_MAX;
}

enum vm_status vm_layout_read(struct vm_layout *layout, struct runtime_process *process)
{
    const struct vm vm = {.layout = layout, .process = process};
    if (!layout->has[VM_CALL_STUB_RETURN])
        read_table(layout, &vm, false);
    if (!layout->has[VM_CALL_STUB_RETURN]) {
        layout->first_tried_ns = layout->first_tried_ns ? layout->first_tried_ns : clock_now();
        return clock_now() - layout->first_tried_ns < PATIENCE_MS * NS_PER_MS ? VM_STARTING
                                                                              : VM_UNKNOWN;
    }
    /* Java code is entered through this stub, which is made once the code heaps are there. */
    if (!vm_read_static(&vm, VM_CALL_STUB_RETURN, 8))
        return VM_STARTING;
    if (layout->jdk)
        return VM_KNOWN;
    /* The first reading may have caught the tables half filled. */
    read_table(layout, &vm, false);
    read_table(layout, &vm, true);
    const uint64_t jdk = vm_read_static(&vm, VM_MAJOR_VERSION, 4);
    if (is_complete(layout, jdk))
        layout->jdk = (int)jdk;
    /* A process that ended meanwhile says nothing about its layout. */
    else if (!vm_read_static(&vm, VM_CALL_STUB_RETURN, 8))
        return VM_STARTING;
    return layout->jdk ? VM_KNOWN : VM_UNKNOWN;
}
