#include "symbols/disassembler.h"

#include <capstone/capstone.h>
#include <ctype.h>
#include <elf.h>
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
#include "base/text.h"
#include "symbols/library.h"

struct disassembler {
    uint16_t machine;
    bool (*decode)(struct disassembler *disassembler, const uint8_t *code, size_t size,
                   uint64_t address, struct instruction *out);
    csh capstone; /* 0 unless it is open */
    __typeof__(cs_disasm) *capstone_decode;
    __typeof__(cs_free) *capstone_free;
    __typeof__(cs_close) *capstone_close;
#if HAVE_ZYDIS
    __typeof__(ZydisDisassembleATT) *zydis_decode;
#endif
};

#if HAVE_ZYDIS
static uint64_t zydis_target(const ZydisDisassembledInstruction *decoded, uint64_t next)
{
    for (size_t i = 0; i < decoded->info.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
            return next + operand->imm.value.u;
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP)
            return next + (uint64_t)operand->mem.disp.value;
    }
    return 0;
}

/* Zydis writes "0x00000000000011A0" where every other tool writes "0x11a0". */
static void copy_tidily(char *out, const char *text)
{
    for (size_t used = 0; *text && used + 1 < INSTRUCTION_TEXT_SIZE; text++) {
        const bool is_leading_zero =
            used && out[used - 1] == 'x' && *text == '0' && isxdigit((unsigned char)text[1]);
        if (!is_leading_zero)
            out[used++] = (char)tolower((unsigned char)*text);
        out[used] = '\0';
    }
}

static bool decode_with_zydis(struct disassembler *disassembler, const uint8_t *code, size_t size,
                              uint64_t address, struct instruction *out)
{
    const ZydisMachineMode mode =
        disassembler->machine == EM_386 ? ZYDIS_MACHINE_MODE_LEGACY_32 : ZYDIS_MACHINE_MODE_LONG_64;
    ZydisDisassembledInstruction decoded;
    if (!ZYAN_SUCCESS(disassembler->zydis_decode(mode, address, code, size, &decoded)))
        return false;
    out->size = decoded.info.length;
    out->target = zydis_target(&decoded, address + out->size);
    copy_tidily(out->text, decoded.text);
    return true;
}

static bool open_zydis(struct disassembler *disassembler)
{
    const struct library_function functions[] = {
        {"ZydisDisassembleATT", &disassembler->zydis_decode}};
    char name[32];
    snprintf(name, sizeof(name), "libZydis.so.%u.%u", ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
             ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
    disassembler->decode = decode_with_zydis;
    return library_load(name, functions, COUNT_OF(functions));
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
    const struct library_function functions[] = {
        {"cs_open", &open},
        {"cs_option", &set_option},
        {"cs_disasm", &disassembler->capstone_decode},
        {"cs_free", &disassembler->capstone_free},
        {"cs_close", &disassembler->capstone_close},
    };
    char name[32];
    snprintf(name, sizeof(name), "libcapstone.so.%d", CS_API_MAJOR);
    if (!library_load(name, functions, COUNT_OF(functions)) ||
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
