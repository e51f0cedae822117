#include "symbols/annotate/disassembler.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "symbols/annotate/instruction_decoder.h"

struct disassembler {
    uint16_t machine;
    struct instruction_decoder *decoder;
};

struct disassembler *disassembler_open(uint16_t machine)
{
    struct disassembler disassembler = {machine, zydis_decoder_open(machine)};
    if (!disassembler.decoder)
        disassembler.decoder = capstone_decoder_open(machine);
    return disassembler.decoder ? xmemdup(&disassembler, sizeof(disassembler)) : NULL;
}

void disassembler_close(struct disassembler *disassembler)
{
    if (disassembler)
        disassembler->decoder->close(disassembler->decoder);
    free(disassembler);
}

void disassembler_decode(struct disassembler *disassembler, const uint8_t *code, size_t size,
                         uint64_t address, struct instruction *out)
{
    *out = (struct instruction){0};
    if (disassembler->decoder->decode(disassembler->decoder, code, size, address, out))
        return;
    uint32_t raw = 0;
    out->size = disassembler->machine == EM_AARCH64 && size >= sizeof(raw) ? sizeof(raw) : 1;
    memcpy(&raw, code, out->size);
    snprintf(out->text, sizeof(out->text), "%s 0x%x", out->size == 1 ? ".byte" : ".inst", raw);
}
