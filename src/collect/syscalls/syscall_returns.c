#include "collect/syscalls/syscall_returns.h"

#include <string.h>

#include "base/number.h"
#include "base/os/file.h"
#include "collect/descriptors/registers.h"
#include "collect/links/blocked_call.h"

enum {
    THREADS_MOST = 256,
    IO_FILE_SIZE = 256,
};

#if defined(__x86_64__) || defined(__aarch64__)
static uint64_t register_of(const struct kernel_sample *sample, unsigned number)
{
    const uint64_t lower = sample->register_mask & ((UINT64_C(1) << number) - 1);
    return sample->registers[__builtin_popcountll(lower)];
}
#endif

#if defined(__x86_64__)

/* The result has replaced the call's number, so that is taken from the instruction that set it. */
static bool find_number(pid_t tid, uint64_t after_call, uint64_t *number)
{
    uint8_t code[32];
    const size_t call = sizeof(code) - 2;
    if (!task_memory_read(tid, after_call - sizeof(code), code, sizeof(code)) ||
        memcmp(code + call, "\x0f\x05", 2) != 0)
        return false;
    *number = 0;
    if (memcmp(code + call - 2, "\x31\xc0", 2) == 0) /* xor %eax, %eax */
        return true;
    for (const uint8_t *end = code + call; end >= code + 5; end--) {
        if (memcmp(end - 2, "\x0f\x05", 2) == 0 || memcmp(end - 2, "\x31\xc0", 2) == 0)
            return false;
        if (end[-5] == 0xb8 && !end[-2] && !end[-1]) { /* mov $number, %eax */
            *number = end[-4] | (uint64_t)end[-3] << 8;
            return true;
        }
    }
    return false;
}

bool syscall_return_decode(pid_t tid, const struct kernel_sample *sample,
                           struct syscall_return *out)
{
    /* The instruction leaves the address that follows it in %rcx. */
    if (!sample->register_mask || sample->abi_32 ||
        register_of(sample, PERF_REG_X86_CX) != sample->ip)
        return false;
    *out = (struct syscall_return){
        .arguments = {register_of(sample, PERF_REG_X86_DI), register_of(sample, PERF_REG_X86_SI)},
        .has_arguments = true,
        .result = (int64_t)register_of(sample, PERF_REG_X86_AX)};
    return find_number(tid, sample->ip, &out->number);
}

#elif defined(__aarch64__)

/* The number is still there, but the result has replaced the first argument. */
bool syscall_return_decode(pid_t tid, const struct kernel_sample *sample,
                           struct syscall_return *out)
{
    const uint32_t svc = 0xd4000001;
    uint32_t before = 0;
    if (!sample->register_mask || sample->abi_32 ||
        !task_memory_read(tid, sample->ip - sizeof(before), &before, sizeof(before)))
        return false;
    *out = (struct syscall_return){.number = register_of(sample, PERF_REG_ARM64_X8),
                                   .result = (int64_t)register_of(sample, PERF_REG_ARM64_X0)};
    return before == svc;
}

#else

bool syscall_return_decode(pid_t tid, const struct kernel_sample *sample,
                           struct syscall_return *out)
{
    (void)tid, (void)sample, (void)out;
    return false;
}

#endif

static uint64_t number_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

/* Threads are asked one by one, since a process's file also holds the children that it reaped. */
struct io_counts syscall_io_read(struct map *before, const struct tasks *tasks)
{
    struct io_counts gain = {0};
    struct map after = {0};
    vec_each_pointer (thread, &tasks->threads) {
        char text[IO_FILE_SIZE];
        if (thread_exited(thread) || after.count >= THREADS_MOST ||
            !file_read_start(text, sizeof(text), "/proc/%d/task/%d/io", thread->process->pid,
                             thread->tid))
            continue;
        const struct io_counts now = {{number_after(text, "syscr:"), number_after(text, "syscw:")},
                                      {number_after(text, "rchar:"), number_after(text, "wchar:")}};
        const struct io_counts *last = map_get_pointer(before, thread->serial);
        for (size_t i = 0; last && i < COUNT_OF(now.calls); i++) {
            gain.calls[i] += saturating_sub(now.calls[i], last->calls[i]);
            gain.bytes[i] += saturating_sub(now.bytes[i], last->bytes[i]);
        }
        map_put_pointer(&after, thread->serial, xmemdup(&now, sizeof(now)));
    }
    syscall_io_forget(before);
    *before = after;
    return gain;
}

void syscall_io_forget(struct map *before)
{
    map_each (slot, before)
        free(slot->pointer);
    map_free(before);
}
