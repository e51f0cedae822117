/* What the unwinder knows of an instruction set. Registers have DWARF's numbers. */
#pragma once

#include "symbols/unwind/cfi_rule.h"

enum {
    NO_REGISTER = UINT8_MAX,
    ABI_CALL_SIZE = 8,      /* the most bytes of a call that are looked at */
    ABI_SIGRETURN_SIZE = 9, /* and of a signal trampoline */
    ABI_PROLOGUE_SIZE = 64,
};

struct abi {
    size_t word_size;
    uint8_t stack_pointer;
    uint8_t frame_pointer;
    uint8_t link_register;    /* NO_REGISTER where a call pushes the return address */
    uint8_t pc;               /* may be CFI_REGISTERS, one past those that rules describe */
    const uint8_t *from_perf; /* by perf's register number */
    size_t perf_count;
    bool (*ends_in_call)(const uint8_t code[ABI_CALL_SIZE]);
    /* The stack that a prologue reserves besides its pushes. NULL with a link register. */
    uint64_t (*local_size)(const uint8_t prologue[ABI_PROLOGUE_SIZE]);
    /* The trampoline that a signal handler returns to, and the order of the registers that the
     * kernel saved, from `context_offset` above the stack pointer. */
    const char *sigreturn;
    size_t sigreturn_size;
    size_t context_offset;
    const uint8_t *context;
    size_t context_count;
};

/* NULL where stacks cannot be unwound. */
const struct abi *abi_of(bool is_32);
uint64_t abi_register_mask(void);

/* Removes a return address's pointer authentication code. */
uint64_t abi_strip(uint64_t address);
