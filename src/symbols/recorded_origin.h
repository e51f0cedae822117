/* Where and how a file of samples was recorded, which decides what on this machine may name its
 * code. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Its pointers must last as long as the symbolizer. */
struct recorded_origin {
    const char *symfs;          /* an absolute path to a copy of that machine's root, or NULL */
    const char *host;           /* NULL if it is not known, like the next */
    const char *release;        /* the kernel's */
    const atomic_bool *stopped; /* it cancels downloads; may be NULL */
};

enum {
    RECORDED_PID_FLAG = 1 << 30 /* Linux has at most 2^22 pids */
};

/* The number under which the symbolizer is told of a recorded process. No live process can have it,
 * so no look at /proc or at memory can reach a stranger that now has the recorded pid. */
static inline pid_t recorded_pid(pid_t pid)
{
    return (pid_t)((uint32_t)pid % RECORDED_PID_FLAG + RECORDED_PID_FLAG);
}
