#include "fake_v8.h"

#include "symbols/runtimes/v8/v8_reader.h"

enum {
    WORD = 8,
    BYTECODE_HEADER = 64,
    CODE_HEADER = 32,
    KIND_TURBOFAN = 12,
};

enum instance_type {
    ONE_BYTE_STRING = 40,
    CONS_STRING = 41,
    TWO_BYTE_STRING = 32,
    MAP = 130,
    SCRIPT = 167,
    ARRAY = 174,
    BYTES = 186,
    BYTECODE = 205,
    CODE = 206,
    INSTRUCTIONS = 210,
    WEAK_ARRAY = 247,
    SCOPE = 272,
    SHARED = 274,
    CLOSURE = 2066,
};

static const struct {
    const char *symbol;
    int32_t value;
} constants[] = {
    {"_ZN2v88internal7Version6major_E", 12},
    {"_ZN2v88internal7Version6minor_E", 4},
    {"v8dbg_HeapObjectTagMask", 3},
    {"v8dbg_TaggedSize", 8},
    {"v8dbg_SmiShiftSize", 31},
    {"v8dbg_CodeKindFieldMask", 15},
    {"v8dbg_CodeKindInterpretedFunction", 9},
    {"v8dbg_off_fp_context", -8},
    {"v8dbg_off_fp_function", -16},
    {"v8dbg_off_fp_bytecode_array", -32},
    {"v8dbg_off_fp_bytecode_offset", -40},
    {"v8dbg_FirstNonstringType", 128},
    {"v8dbg_OneByteStringTag", 8},
    {"v8dbg_scopeinfo_idx_ncontextlocals", 2},
    {"v8dbg_scopeinfo_idx_first_vars", 3},
    {"v8dbg_frametype_WasmFrame", 4},
    {"v8dbg_InterpreterBytecodeArrayRegister", 12},
    {"v8dbg_InterpreterBytecodeOffsetRegister", 9},
    {"v8dbg_DeoptimizationDataLiteralArrayIndex", 2},
    {"v8dbg_DeoptimizationDataSharedFunctionInfoIndex", 6},
    {"v8dbg_DeoptimizationDataInliningPositionsIndex", 7},
    {"v8dbg_class_Map__instance_type__uint16_t", 12},
    {"v8dbg_class_FixedArray__data__uintptr_t", 16},
    {"v8dbg_class_Script__source__Object", 8},
    {"v8dbg_class_Script__name__Object", 16},
    {"v8dbg_class_String__length__int32_t", 12},
    {"v8dbg_class_SeqOneByteString__chars__char", 16},
    {"v8dbg_class_JSFunction__shared__SharedFunctionInfo", 32},
    {"v8dbg_class_BytecodeArray__data__uintptr_t", BYTECODE_HEADER},
    {"v8dbg_class_InstructionStream__instruction_start__uintptr_t", CODE_HEADER},
    {"v8dbg_class_Code__flags__uint32_t", 48},
    {"v8dbg_class_Code__instruction_size__int", 52},
    {"v8dbg_type_FixedArray__FIXED_ARRAY_TYPE", ARRAY},
    {"v8dbg_type_WeakFixedArray__WEAK_FIXED_ARRAY_TYPE", WEAK_ARRAY},
    {"v8dbg_type_ByteArray__BYTE_ARRAY_TYPE", BYTES},
    {"v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE", BYTECODE},
    {"v8dbg_type_Code__CODE_TYPE", CODE},
    {"v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE", INSTRUCTIONS},
    {"v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", SHARED},
    {"v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE", SCOPE},
    {"v8dbg_type_Script__SCRIPT_TYPE", SCRIPT},
    {"v8dbg_type_JSFunction__JS_FUNCTION_TYPE", CLOSURE},
};

static const char source[] = "// a\nouter(){\n inner()}\ninner(){\n\n work}\n";

/* Offsets in the source. */
enum {
    AT_OUTER = 10,
    AT_CALL = 15,
    AT_INNER = 29,
    AT_WORK = 35,
};

#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__})

static size_t read_fake(void *context, uint64_t address, void *out, size_t size)
{
    const struct fake_v8 *fake = context;
    const uint64_t at = address - FAKE_V8_BASE;
    if (fake->ended || at >= FAKE_V8_SIZE)
        return 0;
    size = size < FAKE_V8_SIZE - at ? size : FAKE_V8_SIZE - at;
    memcpy(out, fake->bytes + at, size);
    return size;
}

static uint64_t add(struct fake_v8 *fake, const void *bytes, size_t size)
{
    const uint64_t address = FAKE_V8_BASE + fake->used;
    memcpy(fake->bytes + fake->used, bytes, size);
    fake->used += (size + WORD - 1) / WORD * WORD;
    return address;
}

static uint64_t integer(uint32_t value)
{
    return (uint64_t)value << 32;
}

/* The meta map comes first in memory. Each object gets a map of its own. */
static uint64_t add_object(struct fake_v8 *fake, enum instance_type type, const uint64_t *fields,
                           size_t size)
{
    const uint64_t map = add(fake, WORDS(FAKE_V8_BASE + 1, integer(type))) + 1;
    fake->used = (fake->used + CODE_HEADER - 1) / CODE_HEADER * CODE_HEADER;
    const uint64_t pointer = add(fake, &map, sizeof(map)) + 1;
    add(fake, fields, size);
    return pointer;
}

static uint64_t add_sized(struct fake_v8 *fake, enum instance_type type, const void *bytes,
                          size_t size)
{
    const size_t length = type == TWO_BYTE_STRING ? size / 2 : size;
    const uint64_t pointer = add_object(fake, type, WORDS(integer((uint32_t)length)));
    add(fake, bytes, size);
    return pointer;
}

static uint64_t add_text(struct fake_v8 *fake, const char *text)
{
    return add_sized(fake, ONE_BYTE_STRING, text, strlen(text));
}

static uint64_t position(uint32_t offset, uint64_t inlining)
{
    return ((uint64_t)offset + 1) << 1 | inlining << 31;
}

/* Two entries: one at the start, and one from `offset` on. */
static uint64_t add_positions(struct fake_v8 *fake, uint64_t first, uint64_t offset,
                              uint64_t second)
{
    uint64_t numbers[] = {0, first << 1, (offset + 1) << 1, (second - first) << 1};
    uint8_t bytes[64];
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        for (; numbers[i] >= 0x80; numbers[i] >>= 7)
            bytes[size++] = (uint8_t)(numbers[i] | 0x80);
        bytes[size++] = (uint8_t)numbers[i];
    }
    return add_sized(fake, BYTES, bytes, size);
}

static struct fake_v8_function add_function(struct fake_v8 *fake, uint64_t script, uint64_t name,
                                            uint32_t start, uint32_t statement)
{
    struct fake_v8_function function = {.name = name};
    const uint64_t scope = add_object(
        fake, SCOPE, WORDS(integer(0x7000), 0, integer(1), name, 0, name, 0, 0, integer(start)));
    const uint64_t table = add_positions(fake, position(start, 0), 4, position(statement, 0));
    function.bytecode = add_object(fake, BYTECODE, WORDS(integer(16), 0, table, 0, 0));
    function.shared = add_object(fake, SHARED, WORDS(function.bytecode, scope, 0, script));
    function.closure = add_object(fake, CLOSURE, WORDS(0, 0, 0, function.shared));
    return function;
}

static void add_code(struct fake_v8 *fake)
{
    const uint64_t literals =
        add_object(fake, WEAK_ARRAY, WORDS(integer(1), fake->inner.shared | 2));
    const uint64_t inlinings = add_sized(fake, BYTES, WORDS(position(AT_CALL, 0), 0));
    const uint64_t deopt = add_object(
        fake, ARRAY, WORDS(integer(8), 0, 0, literals, 0, 0, 0, fake->outer.shared, inlinings));
    const uint64_t table =
        add_positions(fake, position(AT_CALL, 0), FAKE_V8_INLINED_AT, position(AT_WORK, 1));
    const uint64_t code = add_object(
        fake, CODE, WORDS(deopt, table, 0, 0, 0, integer(FAKE_V8_CODE_SIZE) | KIND_TURBOFAN));
    const uint64_t instructions = add_object(fake, INSTRUCTIONS, WORDS(code));
    fake_v8_write(fake, code, 4, instructions);
    fake->code_start = instructions - 1 + CODE_HEADER;
    fake->used += CODE_HEADER + FAKE_V8_CODE_SIZE;
}

struct fake_v8 *fake_v8_create(void)
{
    struct fake_v8 *fake = xcalloc(1, sizeof(*fake));
    registry_init(&fake->registry);
    fake->file.reader = &v8_reader;
    fake->process = (struct runtime_process){
        .file = &fake->file, .memory = {read_fake, fake, 0}, .registry = &fake->registry};
    add(fake, WORDS(FAKE_V8_BASE + 1, integer(MAP)));
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        runtime_file_add_export(&fake->file, constants[i].symbol,
                                add(fake, &constants[i].value, sizeof(int32_t)));
    const uint64_t text = add_text(fake, source);
    const uint64_t url = add_text(fake, "file:///my%20app/a.mjs?v=1");
    const uint64_t script = add_object(fake, SCRIPT, WORDS(text, url, 0, 0, 0, 0, 0, integer(7)));
    const uint64_t head = add_text(fake, "in");
    const uint64_t tail = add_sized(fake, TWO_BYTE_STRING, u"ner", 3 * sizeof(uint16_t));
    const uint64_t joined = add_object(fake, CONS_STRING, WORDS(integer(5), head, tail));
    fake->outer = add_function(fake, script, add_text(fake, "outer"), AT_OUTER, AT_CALL);
    fake->inner = add_function(fake, script, joined, AT_INNER, AT_WORK);
    fake_v8_write(fake, fake->outer.bytecode, 5,
                  add_object(fake, ARRAY, WORDS(integer(2), text, fake->inner.shared)));
    add_code(fake);
    return fake;
}

void fake_v8_destroy(struct fake_v8 *fake)
{
    if (fake->reader)
        v8_reader.close(fake->reader);
    free(fake->process.refusal);
    map_free(&fake->file.exports);
    registry_free(&fake->registry);
    free(fake);
}

void fake_v8_set(struct fake_v8 *fake, const char *symbol, int32_t value)
{
    memcpy(fake->bytes + (runtime_export(&fake->process, symbol) - FAKE_V8_BASE), &value,
           sizeof(value));
}

void fake_v8_write(struct fake_v8 *fake, uint64_t pointer, size_t index, uint64_t word)
{
    memcpy(fake->bytes + (pointer - 1 - FAKE_V8_BASE) + index * WORD, &word, sizeof(word));
}

bool fake_v8_open(struct fake_v8 *fake)
{
    fake->process.memory.reads_left = REMOTE_READS_TO_OPEN;
    fake->reader = v8_reader.open(&fake->process);
    return fake->reader != NULL;
}

struct runtime_stack fake_v8_name(struct fake_v8 *fake, struct fake_v8_frame frame)
{
    enum {
        STACK = 0x7000,
        SLOTS = 5,
        CALLER = STACK + (2 * SLOTS + 2) * WORD,
    };
    static const struct code_function native = {.name = "native"};
    const uint64_t words[] = {integer(frame.bytecode_offset + BYTECODE_HEADER - 1),
                              frame.bytecode,
                              0,
                              frame.closure,
                              FAKE_V8_BASE + 1,
                              CALLER,
                              FAKE_V8_INTERPRETER,
                              0,
                              frame.caller_bytecode,
                              0,
                              0,
                              FAKE_V8_BASE + 1,
                              0,
                              FAKE_V8_INTERPRETER};
    struct frame_state state = {.abi = abi_of(false),
                                .interrupted = frame.interrupted,
                                .memory = (const uint8_t *)words,
                                .memory_start = STACK,
                                .memory_size = sizeof(words)};
    frame_state_set(&state, state.abi->stack_pointer, STACK);
    frame_state_set(&state, state.abi->frame_pointer, STACK + SLOTS * WORD);
    const struct runtime_frame seen = {.pc = frame.pc,
                                       .is_return = !frame.interrupted,
                                       .native = frame.pc < FAKE_V8_BASE ? &native : NULL,
                                       .in_runtime_file = frame.pc < FAKE_V8_BASE,
                                       .state = &state};
    struct runtime_stack stack = {.capture = &fake->capture, .frames = fake->frames};
    fake->process.memory.reads_left = REMOTE_READS_PER_STACK;
    v8_reader.begin(fake->reader, &stack);
    v8_reader.name(fake->reader, &stack, &seen);
    v8_reader.step(fake->reader, &stack, &seen, &state);
    return stack;
}
