#include "symbols/runtimes/hotspot/instructions.h"

#include <string.h>

#include "base/alloc.h"
#include "symbols/dwarf/cursor.h"

#define STARTS(at, literal) (memcmp(at, literal, sizeof(literal) - 1) == 0)

enum {
    X86_PUSH_RBP = 0x55,
    X86_POP_RBP = 0x5d,
    X86_RET = 0xc3,
    X86_CALL = 0xe8,
};

static bool x86_reserves(const uint8_t *at)
{
    return STARTS(at, "\x48\x83\xec") || STARTS(at, "\x48\x81\xec"); /* sub $n, %rsp */
}

static bool x86_sets_frame_pointer(const uint8_t *at)
{
    return STARTS(at, "\x48\x8b\xec") || STARTS(at, "\x48\x89\xe5");
}

/* Whether only checks for a safepoint or an exception come before a `ret`. */
static bool x86_is_returning(const uint8_t *at, const uint8_t *end)
{
    static const struct {
        const char *start;
        size_t size;
    } checks[] = {
        {"\x49\x3b\xa7", 7}, {"\x49\x3b\x67", 4}, /* cmp n(%r15), %rsp */
        {"\x4d\x8b\x97", 7}, {"\x4d\x8b\x57", 4}, /* mov n(%r15), %r10 */
        {"\x41\x85\x02", 3},                      /* test %eax, (%r10) */
        {"\x49\x81\x7f", 8}, {"\x49\x83\x7f", 5}, /* cmpq $0, n(%r15) */
        {"\x0f\x87", 6},     {"\x0f\x85", 6},     /* ja, jne */
    };
    while (at + 3 <= end && *at != X86_RET) {
        size_t i = 0;
        while (i < COUNT_OF(checks) && memcmp(at, checks[i].start, strlen(checks[i].start)) != 0)
            i++;
        if (i == COUNT_OF(checks) || checks[i].size > (size_t)(end - at))
            return false;
        at += checks[i].size;
    }
    return at < end && *at == X86_RET;
}

static enum frame_extent x86_extent(const uint8_t *pc, bool in_prologue)
{
    if (*pc == X86_POP_RBP || (pc[-1] == X86_PUSH_RBP && x86_sets_frame_pointer(pc)))
        return FRAME_LINK;
    if (*pc == X86_PUSH_RBP || x86_is_returning(pc, pc + CODE_AFTER))
        return FRAME_NONE;
    if (!in_prologue)
        return FRAME_WHOLE;
    if (x86_reserves(pc))
        return pc[-1] == X86_PUSH_RBP || x86_sets_frame_pointer(pc - 3) ? FRAME_LINK : FRAME_NONE;
    if (STARTS(pc, "\x48\x89\x6c\x24") || STARTS(pc, "\x48\x89\xac\x24")) /* mov %rbp, n(%rsp) */
        return FRAME_RESERVED;
    for (const uint8_t *at = pc - CODE_BEFORE; at < pc; at++)
        if (x86_reserves(at))
            return FRAME_WHOLE;
    return FRAME_NONE;
}

#define ARM_PUSH_LINK 0xa9bf7bfdU /* stp x29, x30, [sp, #-16]! */
#define ARM_POP_LINK 0xa8c17bfdU  /* ldp x29, x30, [sp], #16 */
#define ARM_SET_FRAME_POINTER 0x910003fdU
#define ARM_RET 0xd65f03c0U

static uint32_t word_at(const uint8_t *at)
{
    uint32_t word;
    memcpy(&word, at, sizeof(word));
    return word;
}

static bool arm_reserves(uint32_t word)
{
    return (word & 0xff8003ff) == 0xd10003ff || /* sub sp, sp, #n */
           (word & 0xffe0ffff) == 0xcb2063ff;   /* sub sp, sp, xN */
}

static bool arm_is_poll(uint32_t word)
{
    return (word & 0xfffffc1f) == 0xb940001f; /* ldr wzr, [xN] */
}

static bool arm_is_returning(const uint8_t *at, const uint8_t *end)
{
    for (; at < end && word_at(at) != ARM_RET; at += 4) {
        const uint32_t word = word_at(at);
        if ((word & 0xffc003e0) != 0xf9400380 && /* ldr xN, [x28, #n] */
            (word & 0xffe0ffff) != 0xeb2063ff && /* cmp sp, xN */
            (word & 0xff00001f) != 0x54000008 && /* b.hi */
            (word & 0xff00001f) != 0xb5000008 && /* cbnz x8 */
            !arm_is_poll(word))
            return false;
    }
    return at < end;
}

static enum frame_extent arm_extent(const uint8_t *pc, bool in_prologue)
{
    const uint32_t next = word_at(pc);
    if (next == ARM_POP_LINK || (next == ARM_SET_FRAME_POINTER && word_at(pc - 4) == ARM_PUSH_LINK))
        return FRAME_LINK;
    if (next == ARM_PUSH_LINK || arm_is_returning(pc, pc + CODE_AFTER))
        return FRAME_NONE;
    if (!in_prologue)
        return FRAME_WHOLE;
    enum frame_extent extent = FRAME_NONE;
    for (const uint8_t *at = pc - CODE_BEFORE; at < pc; at += 4) {
        const uint32_t word = word_at(at);
        if (word == ARM_PUSH_LINK)
            extent = FRAME_LINK;
        else if (arm_reserves(word))
            extent = extent == FRAME_NONE ? FRAME_RESERVED : FRAME_WHOLE;
        else if ((word & 0xffc07fff) == 0xa9007bfd) /* stp x29, x30, [sp, #n] */
            extent = FRAME_WHOLE;
    }
    return extent;
}

enum frame_extent instructions_frame_extent(const struct code_window *code, bool in_prologue)
{
    const uint8_t *pc = code->bytes + CODE_BEFORE;
    return code->set == INSTRUCTIONS_ARM64 ? arm_extent(pc, in_prologue)
                                           : x86_extent(pc, in_prologue);
}

uint64_t instructions_callee(const struct code_window *code, uint64_t pc)
{
    const uint8_t *end = code->bytes + CODE_BEFORE;
    const uint32_t word = word_at(end - 4);
    if (code->set == INSTRUCTIONS_X86_64)
        return end[-5] == X86_CALL ? pc + sign_extend(word, 32) : 0;
    return word >> 26 == 0x25 ? pc - 4 + 4 * sign_extend(word & 0x3ffffff, 26) : 0; /* bl */
}

bool instructions_are_poll(const struct code_window *code)
{
    const uint8_t *pc = code->bytes + CODE_BEFORE;
    if (code->set == INSTRUCTIONS_ARM64)
        return arm_is_poll(word_at(pc));
    pc += *pc == 0x41;
    return pc[0] == 0x85 && (pc[1] & 0xb8) == 0; /* test %eax, (%reg) */
}
