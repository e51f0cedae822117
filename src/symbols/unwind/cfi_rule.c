#include "symbols/unwind/cfi_rule.h"

#include <dwarf.h>

#include "base/alloc.h"

enum {
    MAX_REMEMBERED = 8,
    OPERAND_MASK = 0x3f, /* three instructions hold an operand in their own byte */
};

struct register_rule {
    enum recovery_kind kind;
    uint64_t source;
    uint64_t offset;
    struct dwarf_cursor expression;
};

struct cfi_row {
    struct register_rule cfa;
    struct register_rule registers[CFI_REGISTERS];
};

struct cfi_interpreter {
    const struct cfi_program *program;
    uint64_t location;
    struct cfi_row row;
    struct cfi_row initial;
    struct cfi_row remembered[MAX_REMEMBERED];
    size_t depth;
};

static void set_register(struct cfi_interpreter *state, uint64_t number, struct register_rule how)
{
    if (number < CFI_REGISTERS)
        state->row.registers[number] = how;
}

static void restore_register(struct cfi_interpreter *state, uint64_t number)
{
    if (number < CFI_REGISTERS)
        state->row.registers[number] = state->initial.registers[number];
}

static struct register_rule offset_rule(const struct cfi_interpreter *state,
                                        enum recovery_kind kind, uint64_t factored)
{
    return (struct register_rule){.kind = kind, .offset = factored * state->program->data_factor};
}

static struct register_rule expression_rule(enum recovery_kind kind, struct dwarf_cursor *code)
{
    return (struct register_rule){.kind = kind, .expression = cursor_take(code, cursor_uleb(code))};
}

/* The instructions whose first operand is the register that they describe. */
static struct register_rule take_rule(const struct cfi_interpreter *state, unsigned operation,
                                      struct dwarf_cursor *code)
{
    switch (operation) {
    case DW_CFA_same_value:
        return (struct register_rule){.kind = RECOVER_SAME};
    case DW_CFA_undefined:
        return (struct register_rule){.kind = RECOVER_UNDEFINED};
    case DW_CFA_register:
        return (struct register_rule){.kind = RECOVER_REGISTER, .source = cursor_uleb(code)};
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return offset_rule(state, RECOVER_AT_OFFSET,
                           cursor_leb(code, operation == DW_CFA_offset_extended_sf));
    case DW_CFA_GNU_negative_offset_extended:
        return offset_rule(state, RECOVER_AT_OFFSET, -cursor_uleb(code));
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return offset_rule(state, RECOVER_OFFSET,
                           cursor_leb(code, operation == DW_CFA_val_offset_sf));
    case DW_CFA_expression:
        return expression_rule(RECOVER_AT_EXPRESSION, code);
    case DW_CFA_val_expression:
        return expression_rule(RECOVER_EXPRESSION, code);
    default:
        code->failed = true;
        return (struct register_rule){0};
    }
}

static bool define_cfa(struct cfi_interpreter *state, unsigned operation, struct dwarf_cursor *code)
{
    struct register_rule *cfa = &state->row.cfa;
    if (operation == DW_CFA_def_cfa_expression) {
        cfa->kind = RECOVER_EXPRESSION;
        cfa->expression = expression_rule(RECOVER_EXPRESSION, code).expression;
        return true;
    }
    const bool both = operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_sf;
    const bool sets_register = both || operation == DW_CFA_def_cfa_register;
    if (sets_register) {
        cfa->kind = RECOVER_REGISTER;
        cfa->source = cursor_uleb(code);
    }
    if (operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_offset)
        cfa->offset = cursor_uleb(code);
    else if (operation == DW_CFA_def_cfa_sf || operation == DW_CFA_def_cfa_offset_sf)
        cfa->offset = cursor_sleb(code) * state->program->data_factor;
    else
        return sets_register;
    return true;
}

static void execute_extended(struct cfi_interpreter *state, unsigned operation,
                             struct dwarf_cursor *code)
{
    switch (operation) {
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: /* on arm64, signs the return address, which is always stripped */
        break;
    case DW_CFA_GNU_args_size:
        cursor_uleb(code);
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        state->location += cursor_unsigned(code, (size_t)1 << (operation - DW_CFA_advance_loc1)) *
                           state->program->code_factor;
        break;
    case DW_CFA_restore_extended:
        restore_register(state, cursor_uleb(code));
        break;
    case DW_CFA_remember_state:
        code->failed |= state->depth == MAX_REMEMBERED;
        if (!code->failed)
            state->remembered[state->depth++] = state->row;
        break;
    case DW_CFA_restore_state:
        code->failed |= state->depth == 0;
        if (!code->failed)
            state->row = state->remembered[--state->depth];
        break;
    default:
        if (!define_cfa(state, operation, code)) {
            const uint64_t number = cursor_uleb(code);
            set_register(state, number, take_rule(state, operation, code));
        }
    }
}

static bool execute(struct cfi_interpreter *state, struct dwarf_cursor code, uint64_t distance)
{
    while (cursor_has_more(&code) && state->location <= distance) {
        const unsigned byte = (unsigned)cursor_unsigned(&code, 1);
        const unsigned operand = byte & OPERAND_MASK;
        if (byte - operand == DW_CFA_advance_loc)
            state->location += operand * state->program->code_factor;
        else if (byte - operand == DW_CFA_offset)
            set_register(state, operand, offset_rule(state, RECOVER_AT_OFFSET, cursor_uleb(&code)));
        else if (byte - operand == DW_CFA_restore)
            restore_register(state, operand);
        else
            execute_extended(state, byte, &code);
    }
    return !code.failed;
}

/* An expression that is too long gets size 0, so that evaluating it fails. */
static size_t expression_size(const struct register_rule *how)
{
    if (how->kind != RECOVER_EXPRESSION && how->kind != RECOVER_AT_EXPRESSION)
        return 0;
    const size_t size = (size_t)(how->expression.end - how->expression.at);
    return size <= UINT8_MAX ? size : 0;
}

static struct recovery pack_register(const struct register_rule *how, size_t target,
                                     struct cfi_rule *rule, size_t *used)
{
    struct recovery recovery = {.target = (uint8_t)target,
                                .kind = (uint8_t)how->kind,
                                .source = how->source < CFI_REGISTERS ? (uint8_t)how->source
                                                                      : CFI_REGISTERS,
                                .expression_size = (uint8_t)expression_size(how),
                                .offset = (int32_t)how->offset};
    if (how->kind == RECOVER_EXPRESSION || how->kind == RECOVER_AT_EXPRESSION)
        recovery.offset = (int32_t)*used;
    if (recovery.expression_size)
        memcpy((char *)rule + *used, how->expression.at, recovery.expression_size);
    *used += recovery.expression_size;
    return recovery;
}

static struct cfi_rule *pack_row(const struct cfi_program *program, const struct cfi_row *row)
{
    size_t used = sizeof(struct cfi_rule);
    size_t expressions = expression_size(&row->cfa);
    for (size_t i = 0; i < CFI_REGISTERS; i++) {
        used += row->registers[i].kind != RECOVER_SAME ? sizeof(struct recovery) : 0;
        expressions += expression_size(&row->registers[i]);
    }
    struct cfi_rule *rule = xcalloc(1, used + expressions);
    rule->return_register = (uint8_t)program->return_register;
    rule->is_signal_frame = program->is_signal_frame;
    rule->cfa = pack_register(&row->cfa, 0, rule, &used);
    for (size_t i = 0; i < CFI_REGISTERS; i++)
        if (row->registers[i].kind != RECOVER_SAME)
            rule->registers[rule->count++] = pack_register(&row->registers[i], i, rule, &used);
    return rule;
}

struct cfi_rule *cfi_rule_compute(const struct cfi_program *program, uint64_t distance)
{
    struct cfi_interpreter state = {.program = program};
    if (program->return_register >= CFI_REGISTERS || !execute(&state, program->initial, distance))
        return NULL;
    state.initial = state.row;
    if (!execute(&state, program->instructions, distance) || state.row.cfa.kind == RECOVER_SAME)
        return NULL;
    return pack_row(program, &state.row);
}
