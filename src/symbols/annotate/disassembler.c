#include "symbols/annotate/disassembler.h"

#include <capstone/capstone.h>

#include <elf.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if __has_include(<Zydis/Disassembler.h>)
#include <Zydis/Zydis.h>
#define HAVE_ZYDIS 1
#else
#define HAVE_ZYDIS 0
#endif

#include "base/alloc.h"
#include "base/text/text.h"
#include "symbols/dlopen_table.h"

struct disassembler {
    uint16_t machine;
    bool (*decode)(struct disassembler *disassembler, const uint8_t *code, size_t size,
                   uint64_t address, struct instruction *out);
    csh capstone; /* 0 unless it is open */
    __typeof__(cs_disasm) *capstone_decode;
    __typeof__(cs_free) *capstone_free;
    __typeof__(cs_close) *capstone_close;
#if HAVE_ZYDIS
    ZydisDecoder decoder;
    ZydisFormatter formatter;
    __typeof__(ZydisDecoderDecodeFull) *zydis_decode;
    __typeof__(ZydisFormatterFormatInstruction) *zydis_format;
#endif
};

#if HAVE_ZYDIS
static bool decode_with_zydis(struct disassembler *disassembler, const uint8_t *code, size_t size,
                              uint64_t address, struct instruction *out)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!ZYAN_SUCCESS(
            disassembler->zydis_decode(&disassembler->decoder, code, size, &decoded, operands)) ||
        !ZYAN_SUCCESS(disassembler->zydis_format(&disassembler->formatter, &decoded, operands,
                                                 decoded.operand_count_visible, out->text,
                                                 sizeof(out->text), address, NULL)))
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

static bool open_zydis(struct disassembler *disassembler)
{
    __typeof__(ZydisDecoderInit) *init_decoder = NULL;
    __typeof__(ZydisFormatterInit) *init_formatter = NULL;
    __typeof__(ZydisFormatterSetProperty) *set = NULL;
    const struct dlopen_symbol functions[] = {
        {"ZydisDecoderInit", &init_decoder},
        {"ZydisFormatterInit", &init_formatter},
        {"ZydisFormatterSetProperty", &set},
        {"ZydisDecoderDecodeFull", &disassembler->zydis_decode},
        {"ZydisFormatterFormatInstruction", &disassembler->zydis_format},
    };
    char name[32];
    snprintf(name, sizeof(name), "libZydis.so.%u.%u", (unsigned)ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
             (unsigned)ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
    if (!dlopen_table_load(name, functions, COUNT_OF(functions)))
        return false;
    if (disassembler->machine == EM_386)
        init_decoder(&disassembler->decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
    else
        init_decoder(&disassembler->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    /* As objdump writes it. */
    ZydisFormatter *formatter = &disassembler->formatter;
    init_formatter(formatter, ZYDIS_FORMATTER_STYLE_ATT);
    set(formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
    set(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    set(formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED);
    set(formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED);
    set(formatter, ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED);
    disassembler->decode = decode_with_zydis;
    return true;
}
#else
static bool open_zydis(struct disassembler *disassembler)
{
    (void)disassembler;
    return false;
}
#endif

/* A branch ends in its target: "callq 0x1040", "cbz x0, #0x7a4". */
static uint64_t capstone_target(const cs_insn *decoded)
{
    static const char *const branches[] = {"call", "j", "b.", "cb", "tb"};
    bool is_branch = strcmp(decoded->mnemonic, "b") == 0 || strcmp(decoded->mnemonic, "bl") == 0;
    for (size_t i = 0; i < COUNT_OF(branches); i++)
        is_branch |= text_starts_with(decoded->mnemonic, branches[i]);
    const char *mark = strrchr(decoded->op_str, '#');
    const char *last = mark ? mark + 1 : decoded->op_str;
    return is_branch && text_starts_with(last, "0x") ? strtoull(last, NULL, 16) : 0;
}

static bool decode_with_capstone(struct disassembler *disassembler, const uint8_t *code,
                                 size_t size, uint64_t address, struct instruction *out)
{
    cs_insn *decoded = NULL;
    if (disassembler->capstone_decode(disassembler->capstone, code, size, address, 1, &decoded) !=
        1)
        return false;
    out->size = decoded->size;
    out->target = capstone_target(decoded);
    snprintf(out->text, sizeof(out->text), "%s%s%s", decoded->mnemonic, *decoded->op_str ? " " : "",
             decoded->op_str);
    disassembler->capstone_free(decoded, 1);
    return true;
}

static bool open_capstone(struct disassembler *disassembler, cs_arch architecture, cs_mode mode)
{
    __typeof__(cs_open) *open = NULL;
    __typeof__(cs_option) *set_option = NULL;
    const struct dlopen_symbol functions[] = {
        {"cs_open", &open},
        {"cs_option", &set_option},
        {"cs_disasm", &disassembler->capstone_decode},
        {"cs_free", &disassembler->capstone_free},
        {"cs_close", &disassembler->capstone_close},
    };
    char name[32];
    snprintf(name, sizeof(name), "libcapstone.so.%d", CS_API_MAJOR);
    if (!dlopen_table_load(name, functions, COUNT_OF(functions)) ||
        open(architecture, mode, &disassembler->capstone) != CS_ERR_OK)
        return false;
    if (architecture == CS_ARCH_X86)
        set_option(disassembler->capstone, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    disassembler->decode = decode_with_capstone;
    return true;
}

struct disassembler *disassembler_open(uint16_t machine)
{
    struct disassembler *disassembler = xcalloc(1, sizeof(*disassembler));
    disassembler->machine = machine;
    bool opened = false;
    if (machine == EM_X86_64 || machine == EM_386)
        opened =
            open_zydis(disassembler) ||
            open_capstone(disassembler, CS_ARCH_X86, machine == EM_386 ? CS_MODE_32 : CS_MODE_64);
    else if (machine == EM_AARCH64)
        opened = open_capstone(disassembler, CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN);
    if (opened)
        return disassembler;
    free(disassembler);
    return NULL;
}

void disassembler_close(struct disassembler *disassembler)
{
    if (disassembler && disassembler->capstone)
        disassembler->capstone_close(&disassembler->capstone);
    free(disassembler);
}

void disassembler_decode(struct disassembler *disassembler, const uint8_t *code, size_t size,
                         uint64_t address, struct instruction *out)
{
    *out = (struct instruction){0};
    if (disassembler->decode(disassembler, code, size, address, out))
        return;
    uint32_t raw = 0;
    out->size = disassembler->machine == EM_AARCH64 && size >= sizeof(raw) ? sizeof(raw) : 1;
    memcpy(&raw, code, out->size);
    snprintf(out->text, sizeof(out->text), "%s 0x%x", out->size == 1 ? ".byte" : ".inst", raw);
}
