#include "collect/waits/wait_classifier.h"

#include <string.h>

#include "base/alloc.h"

enum {
    PARTS_MOST = 16
};

/* Parts of names in the kernel, and in the C library for when the kernel's are hidden. */
static const struct {
    enum wait_reason reason;
    const char *parts[PARTS_MOST];
} reasons[] = {
    {REASON_FUTEX, {"futex", "lll_lock_wait", "pthread_cond_", "pthread_mutex_", "sem_wait"}},
    {REASON_SLEEP, {"nanosleep", "usleep"}},
    {REASON_PIPE, {"pipe_read", "pipe_write", "pipe_wait", "fifo_open", "wait_for_partner"}},
    {REASON_SOCKET,
     {"sk_wait", "sk_stream_wait", "sock_", "unix_stream", "unix_dgram", "unix_wait", "inet_",
      "tcp_", "udp_", "skb_wait", "netlink_", "__libc_recv", "__libc_accept", "__libc_connect"}},
    {REASON_POLL,
     {"ep_poll", "epoll_", "do_select", "do_sys_poll", "poll_schedule", "__poll", "__select",
      "io_cqring_wait"}},
    {REASON_DISK,
     {"io_schedule", "folio_wait", "wait_on_page", "folio_lock", "wait_on_buffer",
      "submit_bio_wait", "blk_", "jbd2_", "fsync", "fdatasync", "balance_dirty_pages", "filemap_",
      "iomap_dio", "rq_qos_wait", "read_events"}},
    {REASON_CHILD, {"do_wait", "kernel_wait", "wait4", "waitpid", "vfork", "kernel_clone"}},
    {REASON_TERMINAL, {"n_tty_", "tty_read", "tty_write"}},
    {REASON_SIGNAL, {"sigsuspend", "sigtimedwait", "sys_pause", "signalfd_"}},
    {REASON_STOPPED, {"do_signal_stop", "ptrace_stop", "do_freezer_trap"}},
    {REASON_FILE_LOCK, {"locks_lock_inode_wait", "fcntl_setlk", "sys_flock"}},
    {REASON_KERNEL_LOCK, {"rwsem_down", "__mutex_lock", "rt_mutex_"}},
    {REASON_IDLE, {"worker_thread", "smpboot_thread_fn", "rcu_gp_kthread"}},
};

enum wait_reason wait_reason_of(const char *function)
{
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        for (size_t part = 0; part < PARTS_MOST && reasons[i].parts[part]; part++)
            if (strstr(function, reasons[i].parts[part]))
                return reasons[i].reason;
    return REASON_OTHER;
}
