#include "base/measure/syscall_kind.h"

#include <string.h>

#include "base/alloc.h"

static const struct {
    struct syscall_traits traits;
    const char *names; /* with a space on both sides of each */
} families[] = {
    {{SYSCALL_READ, OPERAND_DESCRIPTOR}, " read pread64 readv preadv preadv2 "},
    {{SYSCALL_WRITE, OPERAND_DESCRIPTOR}, " write pwrite64 writev pwritev pwritev2 "},
    {{SYSCALL_RECEIVE, OPERAND_DESCRIPTOR}, " recv recvfrom recvmsg "},
    {{SYSCALL_SEND, OPERAND_DESCRIPTOR}, " send sendto sendmsg "},
    {{SYSCALL_COPY, OPERAND_DESCRIPTOR}, " sendfile sendfile64 splice tee copy_file_range "},
    {{SYSCALL_COPY, OPERAND_NONE}, " getrandom "},
    {{SYSCALL_OPEN, OPERAND_PATH}, " open creat "},
    {{SYSCALL_OPEN, OPERAND_PATH_AT}, " openat openat2 "},
    {{SYSCALL_CLOSE, OPERAND_DESCRIPTOR}, " close "},
    {{SYSCALL_LOOKUP, OPERAND_PATH}, " stat lstat stat64 lstat64 access readlink statfs "},
    {{SYSCALL_LOOKUP, OPERAND_PATH_AT},
     " newfstatat fstatat64 statx faccessat faccessat2 readlinkat "},
    {{SYSCALL_LOOKUP, OPERAND_DESCRIPTOR}, " fstat fstat64 getdents getdents64 "},
    {{SYSCALL_SYNC, OPERAND_DESCRIPTOR}, " fsync fdatasync sync_file_range syncfs "},
    {{SYSCALL_SYNC, OPERAND_NONE}, " sync msync "},
    {{SYSCALL_POLL, OPERAND_NONE},
     " poll ppoll select _newselect pselect6 epoll_wait epoll_pwait epoll_pwait2 wait4 waitid "},
    {{SYSCALL_YIELD, OPERAND_NONE}, " sched_yield "},
    {{SYSCALL_SLEEP, OPERAND_NONE}, " futex futex_time64 futex_waitv nanosleep clock_nanosleep "},
    {{SYSCALL_MAP, OPERAND_NONE}, " mmap mmap2 "},
    {{SYSCALL_UNMAP, OPERAND_NONE}, " munmap madvise brk "},
    {{SYSCALL_OTHER, OPERAND_PATH}, " unlink mkdir rmdir rename chmod chown truncate chdir "},
    {{SYSCALL_OTHER, OPERAND_PATH_AT}, " unlinkat mkdirat renameat renameat2 fchmodat fchownat "},
    {{SYSCALL_OTHER, OPERAND_DESCRIPTOR},
     " lseek _llseek ioctl fcntl fcntl64 flock ftruncate fallocate connect accept accept4 shutdown"
     " getsockopt setsockopt sendmmsg recvmmsg "},
};

struct syscall_traits syscall_traits_of(const char *name)
{
    const size_t length = strlen(name);
    for (size_t i = 0; length && *name != ' ' && i < COUNT_OF(families); i++)
        for (const char *at = families[i].names; (at = strstr(at, name)); at++)
            if (at[-1] == ' ' && at[length] == ' ')
                return families[i].traits;
    return (struct syscall_traits){SYSCALL_OTHER, OPERAND_NONE};
}
