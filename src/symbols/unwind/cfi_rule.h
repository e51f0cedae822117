/* The rule that recovers a caller's registers at one instruction, worked out from a function's
 * call frame instructions. Registers have DWARF's numbers. */
#pragma once

#include "symbols/dwarf/cursor.h"

enum {
    CFI_REGISTERS = 32 /* the general ones; rules for others are ignored */
};

/* The CFA is the stack pointer as it was just before the call. */
enum recovery_kind {
    RECOVER_SAME,
    RECOVER_UNDEFINED,
    RECOVER_AT_OFFSET, /* stored at CFA + offset */
    RECOVER_OFFSET,    /* equal to CFA + offset */
    RECOVER_REGISTER,  /* equal to `source` + offset */
    RECOVER_AT_EXPRESSION,
    RECOVER_EXPRESSION,
};

struct recovery {
    uint8_t target;
    uint8_t kind;
    uint8_t source;
    uint8_t expression_size;
    int32_t offset; /* for an expression: where it begins, from the start of the rule */
};

/* One allocation, with the expressions at its end. */
struct cfi_rule {
    struct recovery cfa;
    uint8_t return_register;
    bool is_signal_frame; /* its caller was interrupted, and made no call */
    uint8_t count;
    struct recovery registers[]; /* all but those that stay the same */
};

struct cfi_program {
    struct dwarf_cursor initial;
    struct dwarf_cursor instructions;
    uint64_t code_factor;
    uint64_t data_factor;
    uint64_t return_register;
    bool is_signal_frame;
};

/* The rule `distance` bytes into the function, for the caller to free. NULL if it is malformed. */
struct cfi_rule *cfi_rule_compute(const struct cfi_program *program, uint64_t distance);
