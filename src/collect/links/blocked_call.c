#include "collect/links/blocked_call.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>

#include "base/map.h"
#include "base/os/kept_file.h"

enum {
    MS_PER_SECOND = 1000
};

bool task_memory_read(pid_t tid, uint64_t address, void *out, size_t size)
{
    const struct iovec here = {out, size};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
    const struct iovec there = {(void *)(uintptr_t)address, size};
    return process_vm_readv(tid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

/* A poll of one descriptor is how libraries read or write with a timeout. One that gives up within
 * a second may only check for news. */
static enum call_subject subject_of_poll(pid_t tid, const uint64_t arguments[3], bool brief,
                                         struct blocked_call *call)
{
    struct pollfd polled;
    if (brief || arguments[1] != 1) {
        call->poll_style = POLL_ARRAY;
        call->address = arguments[0];
        call->poll_count = arguments[1];
        return CALL_POLL;
    }
    if (!task_memory_read(tid, arguments[0], &polled, sizeof(polled)))
        return CALL_OTHER;
    call->fd = polled.fd;
    return polled.events & POLLOUT ? CALL_WRITE : CALL_READ;
}

static enum call_subject subject_of(long number, pid_t tid, const uint64_t arguments[3],
                                    struct blocked_call *call)
{
    struct timespec timeout;
    switch (number) {
    case SYS_futex:
        call->address = arguments[0];
        call->futex_operation = (int)arguments[1];
        return CALL_FUTEX;
    case SYS_flock:
        return CALL_FILE_LOCK;
    case SYS_fcntl:
        call->address = arguments[2];
        return arguments[1] == F_SETLKW || arguments[1] == F_OFD_SETLKW ? CALL_FILE_LOCK
                                                                        : CALL_OTHER;
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_recvfrom:
    case SYS_recvmsg:
        return CALL_READ;
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_fsync:
    case SYS_fdatasync:
        return CALL_WRITE;
#ifdef SYS_poll
    case SYS_poll:
        return subject_of_poll(tid, arguments,
                               (int)arguments[2] >= 0 && (int)arguments[2] < MS_PER_SECOND, call);
#endif
    case SYS_ppoll:
        return subject_of_poll(tid, arguments,
                               task_memory_read(tid, arguments[2], &timeout, sizeof(timeout)) &&
                                   !timeout.tv_sec,
                               call);
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        call->poll_style = POLL_BITS;
        call->poll_count = arguments[0];
        call->address = arguments[1];
        return CALL_POLL;
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
#ifdef SYS_epoll_pwait2
    case SYS_epoll_pwait2:
#endif
    case SYS_epoll_pwait:
        call->poll_style = POLL_EPOLL;
        return CALL_POLL;
    default:
        return CALL_OTHER;
    }
}

struct blocked_call blocked_call_read(pid_t pid, pid_t tid)
{
    char line[256];
    if (!kept_file_read(line, sizeof(line), "/proc/%d/task/%d/syscall", pid, tid))
        return (struct blocked_call){.subject = errno == EPERM || errno == EACCES ? CALL_DENIED
                                                                                  : CALL_OTHER};
    char *rest = line;
    const long number = strtol(line, &rest, 10);
    if (rest == line)
        return (struct blocked_call){.subject = CALL_READY};
    uint64_t arguments[3];
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = strtoull(rest, &rest, 16);
    struct blocked_call call = {.fd = (int)arguments[0],
                                .fingerprint = hash_bytes(line, strlen(line))};
    call.subject = subject_of(number, tid, arguments, &call);
    return call;
}
