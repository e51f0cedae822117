#include "collect/wait_reason.h"

#include <string.h>

#include "base/alloc.h"

enum {
    PARTS_MOST = 16
};

/* Parts of names in the kernel, and in the C library for when the kernel's are hidden. */
static const struct {
    const char *reason;
    const char *parts[PARTS_MOST];
} reasons[] = {
    {"futex", {"futex", "lll_lock_wait", "pthread_cond_", "pthread_mutex_", "sem_wait"}},
    {"sleep", {"nanosleep", "usleep"}},
    {"pipe", {"pipe_read", "pipe_write", "pipe_wait", "fifo_open", "wait_for_partner"}},
    {"socket",
     {"sk_wait", "sk_stream_wait", "sock_", "unix_stream", "unix_dgram", "unix_wait", "inet_",
      "tcp_", "udp_", "skb_wait", "netlink_", "__libc_recv", "__libc_accept", "__libc_connect"}},
    {"poll",
     {"ep_poll", "epoll_", "do_select", "do_sys_poll", "poll_schedule", "__poll", "__select",
      "io_cqring_wait"}},
    {"disk",
     {"io_schedule", "folio_wait", "wait_on_page", "folio_lock", "wait_on_buffer",
      "submit_bio_wait", "blk_", "jbd2_", "fsync", "fdatasync", "balance_dirty_pages", "filemap_",
      "iomap_dio", "rq_qos_wait", "read_events"}},
    {"child", {"do_wait", "kernel_wait", "wait4", "waitpid", "vfork", "kernel_clone"}},
    {"terminal", {"n_tty_", "tty_read", "tty_write"}},
    {"signal", {"sigsuspend", "sigtimedwait", "sys_pause", "signalfd_"}},
    {"stopped", {"do_signal_stop", "ptrace_stop", "do_freezer_trap"}},
    {"file lock", {"locks_lock_inode_wait", "fcntl_setlk", "sys_flock"}},
    {"kernel lock", {"rwsem_down", "__mutex_lock", "rt_mutex_"}},
    {"idle", {"worker_thread", "smpboot_thread_fn", "rcu_gp_kthread"}},
};

const char *wait_reason_of(const char *function)
{
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        for (size_t part = 0; part < PARTS_MOST && reasons[i].parts[part]; part++)
            if (strstr(function, reasons[i].parts[part]))
                return reasons[i].reason;
    return NULL;
}
