#include <capstone/capstone.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text/text.h"
#include "symbols/annotate/instruction_decoder.h"
#include "symbols/dlopen_table.h"

#if CS_API_MAJOR < 6
#define CS_ARCH_AARCH64 CS_ARCH_ARM64
#endif

struct capstone {
    struct instruction_decoder public;
    csh handle;
    __typeof__(cs_disasm) *decode;
    __typeof__(cs_free) *free;
    __typeof__(cs_close) *close;
};

/* A branch ends in its target: "callq 0x1040", "cbz x0, #0x7a4". capstone 6 leaves the '#' out. */
static uint64_t branch_target(const cs_insn *decoded)
{
    static const char *const branches[] = {"call", "j", "b.", "cb", "tb"};
    bool is_branch = strcmp(decoded->mnemonic, "b") == 0 || strcmp(decoded->mnemonic, "bl") == 0;
    for (size_t i = 0; i < COUNT_OF(branches); i++)
        is_branch |= text_starts_with(decoded->mnemonic, branches[i]);
    const char *space = strrchr(decoded->op_str, ' ');
    const char *last = space ? space + 1 : decoded->op_str;
    last += *last == '#';
    return is_branch && text_starts_with(last, "0x") ? strtoull(last, NULL, 16) : 0;
}

static bool decode(struct instruction_decoder *decoder, const uint8_t *code, size_t size,
                   uint64_t address, struct instruction *out)
{
    const struct capstone *capstone = (const struct capstone *)decoder;
    cs_insn *decoded = NULL;
    if (capstone->decode(capstone->handle, code, size, address, 1, &decoded) != 1)
        return false;
    out->size = decoded->size;
    out->target = branch_target(decoded);
    snprintf(out->text, sizeof(out->text), "%s%s%s", decoded->mnemonic, *decoded->op_str ? " " : "",
             decoded->op_str);
    capstone->free(decoded, 1);
    return true;
}

static void close_decoder(struct instruction_decoder *decoder)
{
    struct capstone *capstone = (struct capstone *)decoder;
    capstone->close(&capstone->handle);
    free(capstone);
}

struct instruction_decoder *capstone_decoder_open(uint16_t machine)
{
    const bool x86 = machine == EM_X86_64 || machine == EM_386;
    const cs_mode x86_mode = machine == EM_386 ? CS_MODE_32 : CS_MODE_64;
    struct capstone capstone = {.public = {decode, close_decoder}};
    __typeof__(cs_open) *open = NULL;
    __typeof__(cs_option) *set_option = NULL;
    const struct dlopen_symbol functions[] = {
        {"cs_open", &open},          {"cs_option", &set_option},    {"cs_disasm", &capstone.decode},
        {"cs_free", &capstone.free}, {"cs_close", &capstone.close},
    };
    char name[32];
    snprintf(name, sizeof(name), "libcapstone.so.%d", CS_API_MAJOR);
    if ((!x86 && machine != EM_AARCH64) ||
        !dlopen_table_load(name, functions, COUNT_OF(functions)) ||
        open(x86 ? CS_ARCH_X86 : CS_ARCH_AARCH64, x86 ? x86_mode : CS_MODE_LITTLE_ENDIAN,
             &capstone.handle) != CS_ERR_OK)
        return NULL;
    if (x86)
        set_option(capstone.handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    return xmemdup(&capstone, sizeof(capstone));
}
