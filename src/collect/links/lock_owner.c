#include "collect/links/lock_owner.h"

#include <linux/futex.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"

/* How pthread_mutex_t and pthread_rwlock_t begin in 64-bit glibc. */
struct glibc_mutex {
    uint32_t word;
    uint32_t recursions;
    int32_t owner;
    uint32_t users;
};

struct glibc_rwlock {
    uint32_t readers;
    uint32_t writers;
    uint32_t phase_futex;
    uint32_t writers_futex;
    uint32_t padding[2];
    int32_t writer;
};

enum {
    MUTEX_CONTENDED = 2,
    RWLOCK_WRITTEN = 3, /* in `readers`: a write phase, and a writer in it */
    USERS_MOST = 1 << 16,
};

/* A lock holds ids as its own process sees them, which in a container are not ours. */
static bool may_hold(pid_t pid, pid_t owner, const struct blocked_call *call)
{
    char path[64];
    struct stat theirs;
    struct stat ours;
    snprintf(path, sizeof(path), "/proc/%d/task/%d",
             call->futex_operation & FUTEX_PRIVATE_FLAG ? pid : owner, owner);
    if (owner <= 0 || stat(path, &theirs) != 0)
        return false;
    snprintf(path, sizeof(path), "/proc/%d/task/%d/ns/pid", owner, owner);
    if (stat(path, &theirs) != 0 || stat("/proc/self/ns/pid", &ours) != 0 ||
        theirs.st_ino != ours.st_ino)
        return false;
    snprintf(path, sizeof(path), "/proc/%d/ns/pid", pid);
    return stat(path, &theirs) != 0 || theirs.st_ino == ours.st_ino;
}

static pid_t mutex_owner(pid_t tid, uint64_t address)
{
    struct glibc_mutex mutex;
    if (!task_memory_read(tid, address, &mutex, sizeof(mutex)) || !mutex.users ||
        mutex.users > USERS_MOST)
        return 0;
    /* Robust and priority-inheriting mutexes have the owner in the word too. */
    return mutex.word == MUTEX_CONTENDED || (pid_t)(mutex.word & FUTEX_TID_MASK) == mutex.owner
               ? mutex.owner
               : 0;
}

static pid_t rwlock_writer(pid_t tid, uint64_t address)
{
    struct glibc_rwlock lock;
    return task_memory_read(tid, address, &lock, sizeof(lock)) && !lock.padding[0] &&
                   !lock.padding[1] && (lock.readers & RWLOCK_WRITTEN) == RWLOCK_WRITTEN
               ? lock.writer
               : 0;
}

struct lock_owner lock_owner_read(pid_t pid, pid_t tid, const struct blocked_call *call)
{
    static const struct {
        pid_t (*read)(pid_t tid, uint64_t address);
        size_t word_offset;
    } layouts[] = {
        {mutex_owner, offsetof(struct glibc_mutex, word)},
        {rwlock_writer, offsetof(struct glibc_rwlock, phase_futex)},
        {rwlock_writer, offsetof(struct glibc_rwlock, writers_futex)},
    };
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        const uint64_t address = call->address - layouts[i].word_offset;
        const pid_t owner = address % sizeof(uint64_t) ? 0 : layouts[i].read(tid, address);
        if (owner != tid && may_hold(pid, owner, call))
            return (struct lock_owner){owner, address};
    }
    return (struct lock_owner){0, call->address};
}
