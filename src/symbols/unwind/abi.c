#include "symbols/unwind/abi.h"

#include "base/alloc.h"

#if defined(__x86_64__)

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    RIP
};

enum {
    EAX,
    ECX,
    EDX,
    EBX,
    ESP,
    EBP,
    ESI,
    EDI,
    EIP
};

#define SKIP NO_REGISTER /* the flags and the segment registers */

static const uint8_t from_perf_64[] = {RAX, RBX,  RCX,  RDX,  RSI,  RDI,  RBP,  RSP,
                                       RIP, SKIP, SKIP, SKIP, SKIP, SKIP, SKIP, SKIP,
                                       R8,  R9,   R10,  R11,  R12,  R13,  R14,  R15};
static const uint8_t from_perf_32[] = {EAX, EBX, ECX, EDX, ESI, EDI, EBP, ESP, EIP};
static const uint8_t context_64[] = {R8,  R9,  R10, R11, R12, R13, R14, R15, RDI,
                                     RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP};

/* The length of "ff /2", an indirect call, from its operand bytes; 0 for another instruction. */
static size_t indirect_call_size(const uint8_t *code, size_t room)
{
    enum {
        CALL = 2,
        HAS_INDEX = 4,
        NO_BASE = 5
    };
    static const size_t displacements[] = {0, 1, 4, 0};
    const unsigned mode = code[1] >> 6;
    const unsigned base = code[1] & 7;
    if (code[0] != 0xff || (code[1] >> 3 & 7) != CALL)
        return 0;
    const bool indexed = mode != 3 && base == HAS_INDEX;
    const bool absolute = mode == 0 && (indexed && room > 2 ? code[2] & 7 : base) == NO_BASE;
    return 2 + (size_t)indexed + (absolute ? 4 : displacements[mode]);
}

static bool ends_in_call(const uint8_t code[ABI_CALL_SIZE])
{
    for (size_t size = 2; size < ABI_CALL_SIZE; size++)
        if (indirect_call_size(code + ABI_CALL_SIZE - size, size) == size)
            return true;
    return code[ABI_CALL_SIZE - 5] == 0xe8; /* a direct call */
}

static uint64_t local_size(const uint8_t prologue[ABI_PROLOGUE_SIZE])
{
    for (size_t at = 0; at + 7 <= ABI_PROLOGUE_SIZE; at++) {
        struct dwarf_cursor operand = cursor_over(prologue + at + 3, 4);
        if (memcmp(prologue + at, "\x48\x83\xec", 3) == 0) /* sub $byte, %rsp */
            return cursor_unsigned(&operand, 1);
        if (memcmp(prologue + at, "\x48\x81\xec", 3) == 0)
            return cursor_unsigned(&operand, 4);
        if (memcmp(prologue + at, "\x48\x83\xc4\x80", 4) == 0) /* add $-128, %rsp */
            return 128;
    }
    return 0;
}

static const struct abi native = {
    .word_size = 8,
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .link_register = NO_REGISTER,
    .pc = RIP,
    .ends_in_call = ends_in_call,
    .local_size = local_size,
    .from_perf = from_perf_64,
    .perf_count = COUNT_OF(from_perf_64),
    .sigreturn = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", /* mov $15, %rax; syscall */
    .sigreturn_size = 9,
    .context_offset = 40,
    .context = context_64,
    .context_count = COUNT_OF(context_64),
};

/* 32-bit signal trampolines lie in the vdso and have unwind rules, so none is matched here. */
static const struct abi compatible = {
    .word_size = 4,
    .stack_pointer = ESP,
    .frame_pointer = EBP,
    .link_register = NO_REGISTER,
    .pc = EIP,
    .ends_in_call = ends_in_call,
    .local_size = local_size,
    .from_perf = from_perf_32,
    .perf_count = COUNT_OF(from_perf_32),
};

const struct abi *abi_of(bool is_32)
{
    return is_32 ? &compatible : &native;
}

#elif defined(__aarch64__)

/* perf, DWARF and the signal context all have x0 to x30, sp, pc. */
static const uint8_t in_order[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                   11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                   22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};

static bool ends_in_call(const uint8_t code[ABI_CALL_SIZE])
{
    uint32_t word;
    memcpy(&word, code + ABI_CALL_SIZE - sizeof(word), sizeof(word));
    return (word & 0xfc000000) == 0x94000000 || /* bl */
           (word & 0xfefff000) == 0xd63f0000;   /* blr, with or without authentication */
}

static const struct abi native = {
    .word_size = 8,
    .stack_pointer = 31,
    .frame_pointer = 29,
    .link_register = 30,
    .pc = 32,
    .ends_in_call = ends_in_call,
    .from_perf = in_order,
    .perf_count = COUNT_OF(in_order),
    .sigreturn = "\x68\x11\x80\xd2\x01\0\0\xd4", /* mov x8, #139; svc #0 */
    .sigreturn_size = 8,
    .context_offset = 312, /* past the siginfo, the start of the ucontext and the fault address */
    .context = in_order,
    .context_count = COUNT_OF(in_order),
};

const struct abi *abi_of(bool is_32)
{
    return is_32 ? NULL : &native;
}

#else

const struct abi *abi_of(bool is_32)
{
    (void)is_32;
    return NULL;
}

#endif

uint64_t abi_strip(uint64_t address)
{
#if defined(__aarch64__)
    /* This is xpaclri, which does nothing on a CPU without pointer authentication. */
    __asm__("mov x30, %0; hint #7; mov %0, x30" : "+r"(address) : : "x30");
#endif
    return address;
}

uint64_t abi_register_mask(void)
{
    const struct abi *abi = abi_of(false);
    uint64_t mask = 0;
    for (size_t i = 0; abi && i < abi->perf_count; i++)
        mask |= (uint64_t)(abi->from_perf[i] != NO_REGISTER) << i;
    return mask;
}
