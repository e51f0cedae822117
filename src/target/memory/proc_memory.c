#include "target/memory/proc_memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/number.h"
#include "base/os/kept_file.h"

enum {
    TEXT_SIZE = 160,
    BIT_EXCLUSIVE = 56,
    BIT_FILE = 61,
    BIT_SWAPPED = 62,
    BIT_PRESENT = 63,
};

bool proc_memory(pid_t pid, pid_t tid, struct proc_memory *out)
{
    char text[TEXT_SIZE];
    if (!kept_file_read(text, sizeof(text), "/proc/%d/task/%d/statm", pid, tid))
        return false;
    char *at = text;
    const uint64_t mapped = strtoull(at, &at, 10);
    const uint64_t resident = strtoull(at, &at, 10);
    const uint64_t shared = strtoull(at, &at, 10);
    const uint64_t page = (uint64_t)getpagesize();
    *out = (struct proc_memory){resident * page, saturating_sub(resident, shared) * page};
    return mapped > 0;
}

int pagemap_open(pid_t pid, pid_t tid)
{
    char path[TEXT_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/task/%d/pagemap", pid, tid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static enum page_state state_of(uint64_t entry)
{
    const bool present = entry >> BIT_PRESENT & 1;
    if (entry >> BIT_FILE & 1 || !(present || entry >> BIT_SWAPPED & 1))
        return PAGE_GONE;
    return present && entry >> BIT_EXCLUSIVE & 1 ? PAGE_OWN : PAGE_OTHER;
}

bool pagemap_read(int fd, uint64_t block, enum page_state states[static PAGEMAP_BLOCK])
{
    uint64_t entries[PAGEMAP_BLOCK];
    const ssize_t size = pread(fd, entries, sizeof(entries), (off_t)(block * sizeof(entries)));
    /* The last block of the address space is short. */
    for (ssize_t i = 0; i < PAGEMAP_BLOCK; i++)
        states[i] = i < size / (ssize_t)sizeof(*entries) ? state_of(entries[i]) : PAGE_GONE;
    return size > 0;
}
