/* The system call that a thread is blocked in, and what it waits on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum call_subject {
    CALL_READY, /* the thread is running, or ready to */
    CALL_DENIED,
    CALL_OTHER,
    CALL_FUTEX,
    CALL_FILE_LOCK,
    CALL_READ,
    CALL_WRITE,
    CALL_POLL, /* of several descriptors, or a brief one; see polled.h */
};

enum poll_style {
    POLL_ARRAY,
    POLL_BITS,
    POLL_EPOLL,
};

struct blocked_call {
    enum call_subject subject;
    int fd;
    uint64_t address; /* of the futex word, fcntl's struct flock, or what is polled; else 0 */
    enum poll_style poll_style;
    uint64_t poll_count;  /* of the array's entries, or of the bits */
    int futex_operation;  /* with its flags */
    uint64_t fingerprint; /* equal for calls with the same arguments and place */
};

struct blocked_call blocked_call_read(pid_t pid, pid_t tid);

/* Reads a task's memory, all or nothing, without stopping it. */
bool task_memory_read(pid_t tid, uint64_t address, void *out, size_t size);
