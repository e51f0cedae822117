#include "symbols/unwind/cfi_expression.h"

#include <dwarf.h>

enum {
    STACK_DEPTH = 16,
    WORD_BITS = 64
};

struct cfi_evaluation {
    struct dwarf_cursor code; /* any failure is noted here */
    const struct frame_state *state;
    uint64_t stack[STACK_DEPTH];
    size_t depth;
};

static void push(struct cfi_evaluation *run, uint64_t value)
{
    if (run->depth < STACK_DEPTH)
        run->stack[run->depth++] = value;
    else
        run->code.failed = true;
}

static uint64_t peek(struct cfi_evaluation *run, size_t below)
{
    run->code.failed |= below >= run->depth;
    return below < run->depth ? run->stack[run->depth - 1 - below] : 0;
}

static uint64_t pop(struct cfi_evaluation *run)
{
    const uint64_t value = peek(run, 0);
    run->depth -= run->depth > 0;
    return value;
}

static void push_register(struct cfi_evaluation *run, uint64_t number)
{
    const uint64_t offset = cursor_sleb(&run->code);
    if (frame_state_knows(run->state, number))
        push(run, run->state->registers[number] + offset);
    else
        run->code.failed = true;
}

static uint64_t combine(struct cfi_evaluation *run, unsigned operation)
{
    const uint64_t right = pop(run);
    const uint64_t left = pop(run);
    switch (operation) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < WORD_BITS ? left << right : 0;
    case DW_OP_shr:
        return right < WORD_BITS ? left >> right : 0;
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    default:
        run->code.failed = true;
        return 0;
    }
}

static void execute(struct cfi_evaluation *run, unsigned operation)
{
    uint64_t value = 0;
    switch (operation) {
    case DW_OP_nop:
        break;
    case DW_OP_constu:
    case DW_OP_consts:
        push(run, cursor_leb(&run->code, operation == DW_OP_consts));
        break;
    case DW_OP_bregx:
        push_register(run, cursor_uleb(&run->code));
        break;
    case DW_OP_dup:
    case DW_OP_over:
        push(run, peek(run, operation == DW_OP_over));
        break;
    case DW_OP_drop:
        pop(run);
        break;
    case DW_OP_plus_uconst:
        push(run, pop(run) + cursor_uleb(&run->code));
        break;
    case DW_OP_deref:
        if (!frame_state_read(run->state, pop(run), &value))
            run->code.failed = true;
        push(run, value);
        break;
    default:
        push(run, combine(run, operation));
    }
}

bool cfi_expression_evaluate(struct dwarf_cursor code, const struct frame_state *state,
                             const uint64_t *cfa, uint64_t *out)
{
    struct cfi_evaluation run = {.code = code, .state = state};
    run.code.failed |= !cursor_has_more(&code);
    if (cfa)
        push(&run, *cfa);
    while (cursor_has_more(&run.code)) {
        const unsigned operation = (unsigned)cursor_unsigned(&run.code, 1);
        if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) {
            push(&run, operation - DW_OP_lit0);
        } else if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) {
            push_register(&run, operation - DW_OP_breg0);
        } else if (operation >= DW_OP_const1u && operation <= DW_OP_const8s) {
            /* They come in pairs, unsigned and signed, each twice as wide as the last. */
            const unsigned form = operation - DW_OP_const1u;
            const size_t size = (size_t)1 << form / 2;
            push(&run,
                 form % 2 ? cursor_signed(&run.code, size) : cursor_unsigned(&run.code, size));
        } else {
            execute(&run, operation);
        }
    }
    *out = pop(&run);
    return !run.code.failed;
}
