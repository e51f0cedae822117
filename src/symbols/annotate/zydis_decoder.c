#include <Zydis/Zydis.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "symbols/annotate/instruction_decoder.h"
#include "symbols/dlopen_table.h"

struct zydis {
    struct instruction_decoder public;
    ZydisDecoder decoder;
    ZydisFormatter formatter;
    __typeof__(ZydisDecoderDecodeFull) *decode;
    __typeof__(ZydisFormatterFormatInstruction) *format;
};

static bool decode(struct instruction_decoder *decoder, const uint8_t *code, size_t size,
                   uint64_t address, struct instruction *out)
{
    const struct zydis *zydis = (const struct zydis *)decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!ZYAN_SUCCESS(zydis->decode(&zydis->decoder, code, size, &decoded, operands)) ||
        !ZYAN_SUCCESS(zydis->format(&zydis->formatter, &decoded, operands,
                                    decoded.operand_count_visible, out->text, sizeof(out->text),
                                    address, NULL)))
        return false;
    out->size = decoded.length;
    for (size_t i = 0; i < decoded.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
            out->target = address + out->size + operand->imm.value.u;
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP)
            out->target = address + out->size + (uint64_t)operand->mem.disp.value;
    }
    return true;
}

static void close_decoder(struct instruction_decoder *decoder)
{
    free(decoder);
}

struct instruction_decoder *zydis_decoder_open(uint16_t machine)
{
    struct zydis zydis = {.public = {decode, close_decoder}};
    __typeof__(ZydisDecoderInit) *init_decoder = NULL;
    __typeof__(ZydisFormatterInit) *init_formatter = NULL;
    __typeof__(ZydisFormatterSetProperty) *set = NULL;
    const struct dlopen_symbol functions[] = {
        {"ZydisDecoderInit", &init_decoder},
        {"ZydisFormatterInit", &init_formatter},
        {"ZydisFormatterSetProperty", &set},
        {"ZydisDecoderDecodeFull", &zydis.decode},
        {"ZydisFormatterFormatInstruction", &zydis.format},
    };
    char name[32];
    snprintf(name, sizeof(name), "libZydis.so.%u.%u", (unsigned)ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
             (unsigned)ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
    if ((machine != EM_X86_64 && machine != EM_386) ||
        !dlopen_table_load(name, functions, COUNT_OF(functions)))
        return NULL;
    if (machine == EM_386)
        init_decoder(&zydis.decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
    else
        init_decoder(&zydis.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    /* As objdump writes it. */
    ZydisFormatter *formatter = &zydis.formatter;
    init_formatter(formatter, ZYDIS_FORMATTER_STYLE_ATT);
    set(formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
    set(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    set(formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED);
    set(formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED);
    set(formatter, ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED);
    return xmemdup(&zydis, sizeof(zydis));
}
