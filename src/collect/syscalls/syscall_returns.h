/* System calls without privileges. A clock interrupt that falls due while the kernel leaves a call
 * is delivered at the first instruction after it, where user mode may be sampled. Leaving takes
 * about as long for every call, so such samples show the mix of calls. /proc counts the reads and
 * writes among them, which gives the scale. */
#pragma once

#include "collect/syscalls/syscall_step.h"
#include "collect/tasks/tasks.h"
#include "kernel/decode.h"

struct syscall_return {
    uint64_t number;
    uint64_t arguments[2];
    bool has_arguments;
    int64_t result;
};

/* False if the sample is not of a return, or the call cannot be told. */
bool syscall_return_decode(pid_t tid, const struct kernel_sample *sample,
                           struct syscall_return *out);

/* What the threads have read and written since the last call. `before` keeps each thread's counts;
 * it starts empty, and is freed with syscall_io_forget. */
struct io_counts syscall_io_read(struct map *before, const struct tasks *tasks);
void syscall_io_forget(struct map *before);
