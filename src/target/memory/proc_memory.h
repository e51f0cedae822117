/* What /proc says of a process's memory. Each asks a thread, since a main thread that has exited
 * has none. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct proc_memory {
    uint64_t resident_bytes;
    uint64_t anonymous_bytes; /* the part that is neither a file's nor shared memory */
};

bool proc_memory(pid_t pid, pid_t tid, struct proc_memory *out);

enum page_state {
    PAGE_GONE,  /* not in memory, or not anonymous */
    PAGE_OWN,   /* anonymous, resident, and mapped only here */
    PAGE_OTHER, /* swapped out, shared since a fork, or the page of zeroes */
};

enum {
    PAGEMAP_BLOCK = 512 /* pages */
};

/* Returns a descriptor, or -1 with errno set. It takes the right to read the process's maps. */
int pagemap_open(pid_t pid, pid_t tid);
/* The pages from number `block * PAGEMAP_BLOCK` on. False once the process has ended. */
bool pagemap_read(int fd, uint64_t block, enum page_state states[static PAGEMAP_BLOCK]);
