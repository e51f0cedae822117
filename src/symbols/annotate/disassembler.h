/* Machine code as text. x86 goes to Zydis, which knows all of AVX-512, or else to capstone, as does
 * arm64. Whichever is needed is loaded at run time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    INSTRUCTION_TEXT_SIZE = 200
};

struct instruction {
    uint32_t size;
    uint64_t target; /* the address that it jumps to, calls or refers to, or 0 */
    char text[INSTRUCTION_TEXT_SIZE];
};

struct disassembler;

/* `machine` is ELF's number. NULL if no library that knows it is installed. */
struct disassembler *disassembler_open(uint16_t machine);
void disassembler_close(struct disassembler *disassembler);

/* Always takes at least one of the `size` bytes, and at most all. */
void disassembler_decode(struct disassembler *disassembler, const uint8_t *code, size_t size,
                         uint64_t address, struct instruction *out);
