#include "symbols/unwind/cfi_rule.h"

#include <dwarf.h>

#include "base/alloc.h"

enum {
    MAX_REMEMBERED = 8,
    OPERAND_MASK = 0x3f, /* three instructions hold an operand in their own byte */
};

struct column {
    enum recovery_kind kind;
    uint64_t source;
    uint64_t offset;
    struct cursor expression;
};

struct row {
    struct column cfa;
    struct column registers[CFI_REGISTERS];
};

struct interpreter {
    const struct cfi_program *program;
    uint64_t location;
    struct row row;
    struct row initial;
    struct row remembered[MAX_REMEMBERED];
    size_t depth;
};

static void set_column(struct interpreter *state, uint64_t number, struct column column)
{
    if (number < CFI_REGISTERS)
        state->row.registers[number] = column;
}

static void restore_column(struct interpreter *state, uint64_t number)
{
    if (number < CFI_REGISTERS)
        state->row.registers[number] = state->initial.registers[number];
}

static struct column offset_column(const struct interpreter *state, enum recovery_kind kind,
                                   uint64_t factored)
{
    return (struct column){.kind = kind, .offset = factored * state->program->data_factor};
}

static struct column expression_column(enum recovery_kind kind, struct cursor *code)
{
    return (struct column){.kind = kind, .expression = cursor_take(code, cursor_uleb(code))};
}

/* The instructions whose first operand is the register that they describe. */
static struct column take_column(const struct interpreter *state, unsigned operation,
                                 struct cursor *code)
{
    switch (operation) {
    case DW_CFA_same_value:
        return (struct column){.kind = RECOVER_SAME};
    case DW_CFA_undefined:
        return (struct column){.kind = RECOVER_UNDEFINED};
    case DW_CFA_register:
        return (struct column){.kind = RECOVER_REGISTER, .source = cursor_uleb(code)};
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return offset_column(state, RECOVER_AT_OFFSET,
                             cursor_leb(code, operation == DW_CFA_offset_extended_sf));
    case DW_CFA_GNU_negative_offset_extended:
        return offset_column(state, RECOVER_AT_OFFSET, -cursor_uleb(code));
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return offset_column(state, RECOVER_OFFSET,
                             cursor_leb(code, operation == DW_CFA_val_offset_sf));
    case DW_CFA_expression:
        return expression_column(RECOVER_AT_EXPRESSION, code);
    case DW_CFA_val_expression:
        return expression_column(RECOVER_EXPRESSION, code);
    default:
        code->failed = true;
        return (struct column){0};
    }
}

static bool define_cfa(struct interpreter *state, unsigned operation, struct cursor *code)
{
    struct column *cfa = &state->row.cfa;
    if (operation == DW_CFA_def_cfa_expression) {
        cfa->kind = RECOVER_EXPRESSION;
        cfa->expression = expression_column(RECOVER_EXPRESSION, code).expression;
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

static void execute_extended(struct interpreter *state, unsigned operation, struct cursor *code)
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
        restore_column(state, cursor_uleb(code));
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
            set_column(state, number, take_column(state, operation, code));
        }
    }
}

static bool execute(struct interpreter *state, struct cursor code, uint64_t distance)
{
    while (cursor_has_more(&code) && state->location <= distance) {
        const unsigned byte = (unsigned)cursor_unsigned(&code, 1);
        const unsigned operand = byte & OPERAND_MASK;
        if (byte - operand == DW_CFA_advance_loc)
            state->location += operand * state->program->code_factor;
        else if (byte - operand == DW_CFA_offset)
            set_column(state, operand, offset_column(state, RECOVER_AT_OFFSET, cursor_uleb(&code)));
        else if (byte - operand == DW_CFA_restore)
            restore_column(state, operand);
        else
            execute_extended(state, byte, &code);
    }
    return !code.failed;
}

/* A size that does not fit becomes 0, which no expression survives. */
static size_t expression_size(const struct column *column)
{
    if (column->kind != RECOVER_EXPRESSION && column->kind != RECOVER_AT_EXPRESSION)
        return 0;
    const size_t size = (size_t)(column->expression.end - column->expression.at);
    return size <= UINT8_MAX ? size : 0;
}

static struct recovery pack_column(const struct column *column, size_t target,
                                   struct cfi_rule *rule, size_t *used)
{
    struct recovery recovery = {.target = (uint8_t)target,
                                .kind = (uint8_t)column->kind,
                                .source = column->source < CFI_REGISTERS ? (uint8_t)column->source
                                                                         : CFI_REGISTERS,
                                .expression_size = (uint8_t)expression_size(column),
                                .offset = (int32_t)column->offset};
    if (column->kind == RECOVER_EXPRESSION || column->kind == RECOVER_AT_EXPRESSION)
        recovery.offset = (int32_t)*used;
    if (recovery.expression_size)
        memcpy((char *)rule + *used, column->expression.at, recovery.expression_size);
    *used += recovery.expression_size;
    return recovery;
}

static struct cfi_rule *pack_row(const struct cfi_program *program, const struct row *row)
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
    rule->cfa = pack_column(&row->cfa, 0, rule, &used);
    for (size_t i = 0; i < CFI_REGISTERS; i++)
        if (row->registers[i].kind != RECOVER_SAME)
            rule->registers[rule->count++] = pack_column(&row->registers[i], i, rule, &used);
    return rule;
}

struct cfi_rule *cfi_rule_compute(const struct cfi_program *program, uint64_t distance)
{
    struct interpreter state = {.program = program};
    if (program->return_register >= CFI_REGISTERS || !execute(&state, program->initial, distance))
        return NULL;
    state.initial = state.row;
    if (!execute(&state, program->instructions, distance) || state.row.cfa.kind == RECOVER_SAME)
        return NULL;
    return pack_row(program, &state.row);
}
