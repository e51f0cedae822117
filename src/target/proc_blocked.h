/* Looks at a blocked thread from outside, without stopping or waking it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    BLOCKED_STACK_SIZE = 32768,
    WAIT_CHANNEL_SIZE = 64,
};

struct proc_blocked {
    char channel[WAIT_CHANNEL_SIZE]; /* the kernel function that it waits in, or empty */
    bool denied;                     /* the rest needs the right to trace it */
    uint64_t stack_pointer;
    uint64_t program_counter; /* 0 if unknown */
    size_t stack_size;
    uint8_t stack[BLOCKED_STACK_SIZE];
};

/* False if the thread is running, is gone, or moved while it was read. */
bool proc_blocked_read(pid_t pid, pid_t tid, struct proc_blocked *out);
/* The kernel function that it waits in. False, and empty, if it is running or may not be seen. */
bool proc_wait_channel(pid_t pid, pid_t tid, char channel[WAIT_CHANNEL_SIZE]);
/* Whether its standard output is a pipe, and not the one that its parent writes to. */
bool proc_has_own_output_pipe(pid_t pid, pid_t parent);
