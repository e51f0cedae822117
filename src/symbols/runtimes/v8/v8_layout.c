#include "symbols/runtimes/v8/v8_layout.h"

#include <stdio.h>

enum {
    OLDEST_MAJOR = 10, /* Node 18 */
    NEWEST_MAJOR = 14, /* Node 26 */
    LAST_OFFSET = (V8_OBJECT_WORDS - 1) * V8_WORD,
    LAST_INDEX = V8_OBJECT_WORDS - 3,
    LONGEST_HEADER = 128,
    CLOSURE_TYPES = 15, /* JS_FUNCTION_TYPE, and those of constructors, which follow it */
    SYMBOL_SIZE = 128,
};

#define FIELD(name) offsetof(struct v8_layout, name)

/* Later rows replace earlier ones. A field that ends as 0 makes the layout unknown. */
static const struct {
    size_t field;
    uint32_t most;
    const char *symbol; /* after "v8dbg_"; or NULL, and then `value` holds in `major` */
    uint32_t major;
    uint32_t value;
} fields[] = {
    {FIELD(closure_shared), LAST_OFFSET, .symbol = "class_JSFunction__shared__SharedFunctionInfo"},
    {FIELD(scope_variables), LAST_INDEX, .symbol = "scopeinfo_idx_first_vars"},
    {FIELD(bytecode_header), LONGEST_HEADER, .symbol = "class_BytecodeArray__data__uintptr_t"},
    {FIELD(code_header), LONGEST_HEADER, .symbol = "class_Code__instruction_start__uintptr_t"},
    {FIELD(code_header), LONGEST_HEADER,
     .symbol = "class_InstructionStream__instruction_start__uintptr_t"},
    {FIELD(code_flags), LAST_OFFSET, .major = 11, .value = 48},
    {FIELD(code_flags), LAST_OFFSET, .symbol = "class_Code__flags__uint32_t"},
    {FIELD(code_size), LAST_OFFSET, .major = 11, .value = 56},
    {FIELD(code_size), LAST_OFFSET, .symbol = "class_Code__instruction_size__int"},
    {FIELD(kind_interpreted), UINT8_MAX, .symbol = "CodeKindInterpretedFunction"},
    {FIELD(deopt_literals), LAST_INDEX, .major = 10, .value = 2},
    {FIELD(deopt_literals), LAST_INDEX, .symbol = "DeoptimizationDataLiteralArrayIndex"},
    {FIELD(deopt_shared), LAST_INDEX, .major = 10, .value = 6},
    {FIELD(deopt_shared), LAST_INDEX, .symbol = "DeoptimizationDataSharedFunctionInfoIndex"},
    {FIELD(deopt_shared), LAST_INDEX, .symbol = "DeoptimizationDataSharedFunctionInfoWrapperIndex"},
    {FIELD(deopt_shared), LAST_INDEX, .symbol = "DeoptimizationDataWrappedSharedFunctionInfoIndex"},
    {FIELD(deopt_inlining), LAST_INDEX, .major = 10, .value = 7},
    {FIELD(deopt_inlining), LAST_INDEX, .symbol = "DeoptimizationDataInliningPositionsIndex"},
    {FIELD(wasm_frame), UINT8_MAX, .symbol = "frametype_WasmFrame"},
    {FIELD(bytecode_register), CFI_REGISTERS, .symbol = "InterpreterBytecodeArrayRegister"},
    {FIELD(offset_register), CFI_REGISTERS, .symbol = "InterpreterBytecodeOffsetRegister"},
};

static const struct {
    enum v8_type type;
    bool required;
    const char *symbol; /* between "v8dbg_type_" and "_TYPE" */
} types[] = {
    {V8_ARRAY, true, "FixedArray__FIXED_ARRAY"},
    {V8_ARRAY, true, "WeakFixedArray__WEAK_FIXED_ARRAY"},
    {V8_ARRAY, false, "TrustedFixedArray__TRUSTED_FIXED_ARRAY"},
    {V8_ARRAY, false, "TrustedWeakFixedArray__TRUSTED_WEAK_FIXED_ARRAY"},
    {V8_ARRAY, false, "ProtectedFixedArray__PROTECTED_FIXED_ARRAY"},
    {V8_BYTES, true, "ByteArray__BYTE_ARRAY"},
    {V8_BYTES, false, "TrustedByteArray__TRUSTED_BYTE_ARRAY"},
    {V8_BYTECODE, true, "BytecodeArray__BYTECODE_ARRAY"},
    {V8_CODE, true, "Code__CODE"},
    {V8_INSTRUCTIONS, false, "InstructionStream__INSTRUCTION_STREAM"},
    {V8_SHARED_INFO, true, "SharedFunctionInfo__SHARED_FUNCTION_INFO"},
    {V8_SHARED_INFO_WRAPPER, false, "SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER"},
    {V8_SCOPE_INFO, true, "ScopeInfo__SCOPE_INFO"},
    {V8_SCRIPT, true, "Script__SCRIPT"},
    {V8_DEBUG_INFO, false, "DebugInfo__DEBUG_INFO"},
    {V8_CLOSURE, true, "JSFunction__JS_FUNCTION"},
};

/* The readers take these for granted. They differ in a build with compressed pointers. */
static const struct {
    const char *symbol;
    int32_t value;
} assumptions[] = {
    {"TaggedSize", V8_WORD},
    {"SmiShiftSize", 31},
    {"CodeKindFieldMask", 15},
    {"off_fp_context", -8},
    {"off_fp_function", -16},
    {"off_fp_bytecode_array", -32},
    {"off_fp_bytecode_offset", -40},
    {"class_Map__instance_type__uint16_t", 12},
    {"class_FixedArray__data__uintptr_t", 16},
    {"class_Script__source__Object", 8},
    {"class_Script__name__Object", 16},
    {"class_String__length__int32_t", 12},
    {"class_SeqOneByteString__chars__char", 16},
    {"FirstNonstringType", 128},
    {"OneByteStringTag", 8},
    {"scopeinfo_idx_ncontextlocals", 2},
};

static bool read_symbol(struct runtime_process *process, const char *symbol, uint32_t *out)
{
    uint32_t value = 0;
    if (!remote_read(&process->memory, runtime_export(process, symbol), &value, sizeof(value)))
        return false;
    *out = value;
    return true;
}

static bool read_constant(struct runtime_process *process, const char *name, uint32_t *out)
{
    char symbol[SYMBOL_SIZE];
    snprintf(symbol, sizeof(symbol), "v8dbg_%s", name);
    return read_symbol(process, symbol, out);
}

static uint32_t *field_at(struct v8_layout *layout, size_t row)
{
    return (uint32_t *)((char *)layout + fields[row].field);
}

static bool read_fields(struct runtime_process *process, struct v8_layout *layout)
{
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (fields[i].symbol)
            read_constant(process, fields[i].symbol, field_at(layout, i));
        else if (fields[i].major == layout->major)
            *field_at(layout, i) = fields[i].value;
    }
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!*field_at(layout, i) || *field_at(layout, i) > fields[i].most)
            return false;
    layout->position_flag_bits = layout->major >= 14 ? 2 : 1;
    layout->kind_regexp = layout->major >= 12 ? layout->kind_interpreted - 6 : 3;
    return true;
}

static bool read_types(struct runtime_process *process, struct v8_layout *layout)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        char symbol[SYMBOL_SIZE];
        snprintf(symbol, sizeof(symbol), "v8dbg_type_%s_TYPE", types[i].symbol);
        const uint32_t count = types[i].type == V8_CLOSURE ? CLOSURE_TYPES : 1;
        uint32_t number = 0;
        if (read_symbol(process, symbol, &number) && number <= V8_TYPE_NUMBERS - count)
            memset(layout->types + number, (int)types[i].type, count);
        else if (types[i].required)
            return false;
    }
    return true;
}

static bool assumptions_hold(struct runtime_process *process)
{
    for (size_t i = 0; i < COUNT_OF(assumptions); i++) {
        uint32_t value = 0;
        if (!read_constant(process, assumptions[i].symbol, &value) ||
            (int32_t)value != assumptions[i].value)
            return false;
    }
    return true;
}

bool v8_layout_read(struct runtime_process *process, struct v8_layout *layout)
{
    *layout = (struct v8_layout){0};
    /* The library's data may not be mapped yet. */
    uint32_t tag_mask = 0;
    if (!read_constant(process, "HeapObjectTagMask", &tag_mask) || tag_mask != 3)
        return false;
    const bool has_version =
        read_symbol(process, "_ZN2v88internal7Version6major_E", &layout->major) &&
        read_symbol(process, "_ZN2v88internal7Version6minor_E", &layout->minor);
    if (has_version && layout->major >= OLDEST_MAJOR && layout->major <= NEWEST_MAJOR &&
        assumptions_hold(process) && read_fields(process, layout) && read_types(process, layout))
        return true;
    if (!read_constant(process, "HeapObjectTagMask", &tag_mask))
        return false; /* it ended meanwhile */
    char version[SYMBOL_SIZE] = "";
    if (has_version)
        snprintf(version, sizeof(version), " %u.%u", layout->major, layout->minor);
    runtime_refuse(process,
                   "JavaScript functions are not shown, since the layout of this build of V8%s is "
                   "not known (those of Node 18 to 26 are); start node with --perf-basic-prof",
                   version);
    return false;
}
