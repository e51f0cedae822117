#include "tests/support/jvm/fake_jvm.h"

#include <string.h>

#include "symbols/runtimes/hotspot/hotspot.h"

enum {
    ROW_SIZE = 32,
    MAX_ROWS = 64,
    PLACE_SIZE = 512, /* four segments */
    PLACES = 8,       /* the first two hold the interpreter and the call stub */
    SEGMENT_SHIFT = 7,
    BLOCK_SIZE = 16,
    CODE_AT = 0x80,
    METADATA_AT = 0x120,
    SCOPES_AT = 0x140,
    PCS_AT = 0x160,
    CONST_SIZE = 24,
    MAX_THREADS = 8,
};

static const struct {
    const char *type;
    const char *field; /* NULL for the type's size */
    uint64_t value;
} description[] = {
    {"GrowableArrayBase", "_len", 0},
    {"GrowableArray<int>", "_data", 8},
    {"CodeHeap", "_memory", 0},
    {"CodeHeap", "_segmap", 16},
    {"CodeHeap", "_log2_segment_size", 32},
    {"VirtualSpace", "_low_boundary", 0},
    {"VirtualSpace", "_high_boundary", 8},
    {"HeapBlock", NULL, BLOCK_SIZE},
    {"HeapBlock::Header", "_used", 8},
    {"CodeBlob", "_name", 0},
    {"CodeBlob", "_code_begin", 8},
    {"CodeBlob", "_size", 16},
    {"CodeBlob", "_frame_size", 20},
    {"CodeBlob", "_frame_complete_offset", 24},
    {"CodeBlob", "_data_offset", 28},
    {"CompiledMethod", "_method", 32},
    {"CompiledMethod", "_deopt_handler_begin", 40},
    {"CompiledMethod", "_scopes_data_begin", 48},
    {"nmethod", "_compile_id", 56},
    {"nmethod", "_stub_offset", 60},
    {"nmethod", "_orig_pc_offset", 64},
    {"nmethod", "_scopes_pcs_offset", 68},
    {"nmethod", "_dependencies_offset", 72},
    {"nmethod", "_metadata_offset", 76},
    {"nmethod", NULL, 80},
    {"PcDesc", "_pc_offset", 0},
    {"PcDesc", "_scope_decode_offset", 4},
    {"PcDesc", NULL, 8},
    {"StubQueue", "_stub_buffer", 0},
    {"StubQueue", "_queue_end", 8},
    {"InterpreterCodelet", "_description", 0},
    {"InterpreterCodelet", "_size", 8},
    {"Method", "_constMethod", 0},
    {"ConstMethod", "_constants", 0},
    {"ConstMethod", "_constMethod_size", 8},
    {"ConstMethod", "_flags", 12},
    {"ConstMethod", "_code_size", 14},
    {"ConstMethod", "_name_index", 16},
    {"ConstMethod", "_signature_index", 18},
    {"ConstMethod", NULL, CONST_SIZE},
    {"ConstantPool", "_pool_holder", 0},
    {"ConstantPool", "_length", 8},
    {"ConstantPool", "_source_file_name_index", 12},
    {"ConstantPool", NULL, 16},
    {"Klass", "_name", 0},
    {"InstanceKlass", "_methods", 8},
    {"Symbol", "_length", 0},
    {"Symbol", "_body", 2},
    {"ThreadsList", "_length", 0},
    {"ThreadsList", "_threads", 8},
    {"JavaThread", "_osthread", 0},
    {"JavaThread", "_current_pending_monitor", 8},
    {"OSThread", "_thread_id", 0},
    {"ObjectMonitor", "_owner", 0},
};

static size_t read_memory(void *context, uint64_t address, void *out, size_t size)
{
    const struct fake_jvm *jvm = context;
    const uint64_t at = address - FAKE_JVM_BASE;
    if (jvm->ended || at >= FAKE_JVM_SIZE)
        return 0;
    size = size < FAKE_JVM_SIZE - at ? size : FAKE_JVM_SIZE - at;
    memcpy(out, jvm->memory + at, size);
    return size;
}

static void put_bytes(struct fake_jvm *jvm, uint64_t address, const void *bytes, size_t size)
{
    memcpy(jvm->memory + (address - FAKE_JVM_BASE), bytes, size);
}

void fake_jvm_put(struct fake_jvm *jvm, uint64_t address, uint64_t value, size_t size)
{
    put_bytes(jvm, address, &value, size);
}

static uint64_t get(const struct fake_jvm *jvm, uint64_t address)
{
    uint64_t word;
    memcpy(&word, jvm->memory + (address - FAKE_JVM_BASE), sizeof(word));
    return word;
}

uint64_t fake_jvm_allocate(struct fake_jvm *jvm, size_t size)
{
    const uint64_t address = FAKE_JVM_BASE + jvm->used;
    jvm->used += (size + 7) / 8 * 8;
    if (jvm->used > FAKE_JVM_SIZE)
        abort();
    return address;
}

static uint64_t add_bytes(struct fake_jvm *jvm, const void *bytes, size_t size)
{
    const uint64_t address = fake_jvm_allocate(jvm, size);
    put_bytes(jvm, address, bytes, size);
    return address;
}

#define ADD_WORDS(jvm, ...)                                                                        \
    add_bytes(jvm, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))

static uint64_t add_text(struct fake_jvm *jvm, const char *text)
{
    return add_bytes(jvm, text, strlen(text) + 1);
}

static uint64_t add_symbol(struct fake_jvm *jvm, const char *text)
{
    const uint64_t symbol = fake_jvm_allocate(jvm, 2 + strlen(text));
    fake_jvm_put(jvm, symbol, strlen(text), 2);
    put_bytes(jvm, symbol + 2, text, strlen(text));
    return symbol;
}

static void add_row(struct fake_jvm *jvm, uint64_t *table, const char *type, const char *field,
                    uint64_t value)
{
    const uint64_t row[] = {add_text(jvm, type), add_text(jvm, field ? field : ""), value, value};
    put_bytes(jvm, *table, row, sizeof(row));
    *table += ROW_SIZE;
}

static void export(struct fake_jvm *jvm, const char *name, uint64_t value)
{
    runtime_file_add_export(&jvm->file, name, ADD_WORDS(jvm, value));
}

/* Returns the address of the blob's header. */
static uint64_t add_blob(struct fake_jvm *jvm, size_t place, const char *name)
{
    const uint64_t blob = jvm->code_heap + place * PLACE_SIZE + BLOCK_SIZE;
    fake_jvm_put(jvm, jvm->segment_map + 4 * place, 0x03020100, 4);
    fake_jvm_put(jvm, blob - 8, true, 1);
    fake_jvm_put(jvm, blob, add_text(jvm, name), 8);
    fake_jvm_put(jvm, blob + 8, blob + CODE_AT, 8);
    fake_jvm_put(jvm, blob + 16, PLACE_SIZE - BLOCK_SIZE, 4);
    return blob;
}

static void add_tables(struct fake_jvm *jvm, const char *omitted, uint64_t heaps, uint64_t queue)
{
    uint64_t structs = fake_jvm_allocate(jvm, (size_t)MAX_ROWS * ROW_SIZE);
    uint64_t types = fake_jvm_allocate(jvm, (size_t)MAX_ROWS / 8 * ROW_SIZE);
    export(jvm, "gHotSpotVMStructs", structs);
    export(jvm, "gHotSpotVMStructEntryArrayStride", ROW_SIZE);
    export(jvm, "gHotSpotVMStructEntryFieldNameOffset", 8);
    export(jvm, "gHotSpotVMStructEntryOffsetOffset", 16);
    export(jvm, "gHotSpotVMStructEntryAddressOffset", 24);
    export(jvm, "gHotSpotVMTypes", types);
    export(jvm, "gHotSpotVMTypeEntryArrayStride", ROW_SIZE);
    export(jvm, "gHotSpotVMTypeEntrySizeOffset", 16);
    add_row(jvm, &structs, "Abstract_VM_Version", "_vm_major_version", jvm->version);
    add_row(jvm, &structs, "StubRoutines", "_call_stub_return_address",
            ADD_WORDS(jvm, jvm->call_stub_return));
    add_row(jvm, &structs, "CodeCache", "_heaps", ADD_WORDS(jvm, heaps));
    add_row(jvm, &structs, "AbstractInterpreter", "_code", ADD_WORDS(jvm, queue));
    add_row(jvm, &structs, "ThreadsSMRSupport", "_java_thread_list",
            ADD_WORDS(jvm, jvm->thread_list));
    for (size_t i = 0; i < COUNT_OF(description); i++) {
        const char *field = description[i].field;
        if (!field || !omitted || strcmp(field, omitted) != 0)
            add_row(jvm, field ? &structs : &types, description[i].type, field,
                    description[i].value);
    }
}

struct fake_jvm *fake_jvm_create(const char *omitted)
{
    struct fake_jvm *jvm = xcalloc(1, sizeof(*jvm));
    const size_t heap_size = (size_t)PLACES * PLACE_SIZE;
    const size_t segments = heap_size >> SEGMENT_SHIFT;
    registry_init(&jvm->registry);
    jvm->file.reader = &hotspot_reader;
    jvm->process = (struct runtime_process){
        .pid = 1, .file = &jvm->file, .memory = {read_memory, jvm, 0}, .registry = &jvm->registry};
    jvm->code_heap = fake_jvm_allocate(jvm, heap_size);
    jvm->segment_map = fake_jvm_allocate(jvm, segments);
    memset(jvm->memory + heap_size, 0xff, segments);
    jvm->version = ADD_WORDS(jvm, 17);
    const uint64_t threads = fake_jvm_allocate(jvm, MAX_THREADS * sizeof(uint64_t));
    jvm->thread_list = ADD_WORDS(jvm, 0, threads);
    const uint64_t codelet = add_blob(jvm, 0, "Interpreter") + CODE_AT;
    fake_jvm_put(jvm, codelet, add_text(jvm, "method entry point"), 8);
    fake_jvm_put(jvm, codelet + 8, 64, 4);
    jvm->interpreter = codelet + 128;
    jvm->call_stub_return = add_blob(jvm, 1, "StubRoutines") + CODE_AT + 16;
    const uint64_t heap = ADD_WORDS(jvm, jvm->code_heap, jvm->code_heap + heap_size,
                                    jvm->segment_map, 0, SEGMENT_SHIFT);
    const uint64_t heaps = ADD_WORDS(jvm, heap);
    const uint64_t queue = ADD_WORDS(jvm, codelet, 64);
    add_tables(jvm, omitted, ADD_WORDS(jvm, 1, heaps), queue);
    return jvm;
}

void fake_jvm_destroy(struct fake_jvm *jvm)
{
    if (jvm->state)
        hotspot_reader.close(jvm->state);
    hotspot_reader.free_shared(jvm->file.shared);
    map_free(&jvm->file.exports);
    free(jvm->process.refusal);
    registry_free(&jvm->registry);
    free(jvm);
}

uint64_t fake_jvm_method(struct fake_jvm *jvm, const char *name, uint8_t line)
{
    /* Long steps, with signed numbers: 600 takes two bytes. */
    const uint8_t lines[] = {0xff, 0, (uint8_t)(2 * line), 0xff, 16, 216, 6, 0};
    const uint64_t symbols[] = {add_symbol(jvm, "shop/Till"), add_symbol(jvm, name),
                                add_symbol(jvm, "()V"), add_symbol(jvm, "Till.java")};
    const uint64_t klass = ADD_WORDS(jvm, symbols[0], 0);
    const uint64_t pool =
        ADD_WORDS(jvm, klass, map_pair(3, 4), 0, symbols[1], symbols[2], symbols[3]);
    const uint64_t constant = ADD_WORDS(jvm, pool, map_pair(16 << 16 | 1, 6), 2 << 16 | 1, 0, 0, 0);
    put_bytes(jvm, constant + CONST_SIZE + 16, lines, sizeof(lines));
    return ADD_WORDS(jvm, constant);
}

uint64_t fake_jvm_bytecode(const struct fake_jvm *jvm, uint64_t method, unsigned index)
{
    return get(jvm, method) + CONST_SIZE + index;
}

uint64_t fake_jvm_compile(struct fake_jvm *jvm, size_t place, uint64_t method, uint64_t inlined)
{
    /* Each has its caller, its method, its bytecode plus one, and three lists of values. */
    static const uint8_t scopes[] = {0, 0, 1, 9, 1, 0, 0, 1, 2, 9, 1, 0, 0};
    const uint64_t blob = add_blob(jvm, 2 + place, "nmethod");
    const uint64_t code = blob + CODE_AT;
    const uint64_t addresses[] = {method, code + FAKE_JVM_DEOPT, blob + SCOPES_AT};
    const uint32_t numbers[] = {
        ++jvm->compilations, CODE_AT + FAKE_JVM_DEOPT, 8, PCS_AT, PCS_AT + 24, METADATA_AT};
    const uint32_t pcs[] = {UINT32_MAX, 0, FAKE_JVM_CALL, inlined ? 7 : 1, 0x98, 0};
    fake_jvm_put(jvm, blob + 20, FAKE_JVM_FRAME_WORDS, 4);
    put_bytes(jvm, blob + 32, addresses, sizeof(addresses));
    put_bytes(jvm, blob + 56, numbers, sizeof(numbers));
    put_bytes(jvm, blob + METADATA_AT, (const uint64_t[]){method, inlined}, 16);
    put_bytes(jvm, blob + SCOPES_AT, scopes, sizeof(scopes));
    put_bytes(jvm, blob + PCS_AT, pcs, sizeof(pcs));
    return code;
}

uint64_t fake_jvm_thread(struct fake_jvm *jvm, pid_t tid, uint64_t monitor)
{
    const uint64_t os_thread = ADD_WORDS(jvm, (uint32_t)tid);
    const uint64_t thread = ADD_WORDS(jvm, os_thread, monitor);
    const uint64_t count = get(jvm, jvm->thread_list);
    fake_jvm_put(jvm, get(jvm, jvm->thread_list + 8) + 8 * count, thread, 8);
    fake_jvm_put(jvm, jvm->thread_list, count + 1, 8);
    return thread;
}

bool fake_jvm_open(struct fake_jvm *jvm)
{
    jvm->process.memory.reads_left = REMOTE_READS_TO_OPEN;
    jvm->state = hotspot_reader.open(&jvm->process);
    return jvm->state != NULL;
}

struct runtime_stack fake_jvm_walk(struct fake_jvm *jvm, uint64_t pc, uint64_t frame_pointer,
                                   const struct code_function **frames)
{
    const struct abi *abi = abi_of(false);
    struct runtime_stack stack = {.frames = frames};
    struct frame_state state = {.abi = abi,
                                .interrupted = true,
                                .memory = (const uint8_t *)jvm->stack,
                                .memory_start = FAKE_JVM_STACK,
                                .memory_size = sizeof(jvm->stack)};
    frame_state_set(&state, abi->pc, pc);
    frame_state_set(&state, abi->stack_pointer, FAKE_JVM_STACK);
    frame_state_set(&state, abi->frame_pointer, frame_pointer);
    jvm->process.memory.reads_left = REMOTE_READS_PER_STACK;
    hotspot_reader.begin(jvm->state, &stack);
    for (bool more = true; more && !stack.truncated;) {
        const struct runtime_frame frame = {
            .pc = frame_state_pc(&state), .is_return = !state.interrupted, .state = &state};
        more = hotspot_reader.name(jvm->state, &stack, &frame) &&
               hotspot_reader.step(jvm->state, &stack, &frame, &state) == STEP_DONE;
    }
    return stack;
}
