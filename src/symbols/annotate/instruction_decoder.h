/* The libraries behind disassembler.h. Each is optional, and is loaded at run time. */
#pragma once

#include <stdbool.h>

#include "symbols/annotate/disassembler.h"

struct instruction_decoder {
    bool (*decode)(struct instruction_decoder *decoder, const uint8_t *code, size_t size,
                   uint64_t address, struct instruction *out);
    void (*close)(struct instruction_decoder *decoder);
};

/* NULL if the library is missing, or does not know ELF's `machine`. */
struct instruction_decoder *zydis_decoder_open(uint16_t machine);
struct instruction_decoder *capstone_decoder_open(uint16_t machine);
