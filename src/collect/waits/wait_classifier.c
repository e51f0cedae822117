#include "collect/waits/wait_classifier.h"

#include <string.h>

#include "base/alloc.h"

/* Whole names, or their beginnings where they end in '*'. A system call's name stands for both its
 * entry in the kernel and its wrapper in the C library. */
static const char *const functions[REASON_COUNT] = {
    [REASON_FUTEX] = "futex* do_futex rt_mutex_wait_proxy_lock lll_lock_wait* pthread_cond_* "
                     "pthread_mutex_* sem_wait new_sem_wait*",
    [REASON_SLEEP] = "do_nanosleep hrtimer_nanosleep* clock_nanosleep* nanosleep* usleep* sleep",
    [REASON_PIPE] = "pipe_read pipe_write pipe_wait* anon_pipe_* fifo_* wait_for_partner",
    [REASON_SOCKET] =
        "sk_wait* sk_stream_wait* sock_* lock_sock* unix_stream* unix_dgram* "
        "unix_wait* inet_* tcp_* udp_* skb_wait* netlink_* vsock_* recv recvfrom recvmsg "
        "recvmmsg send sendto sendmsg sendmmsg accept accept4 connect",
    [REASON_POLL] = "ep_poll epoll_* do_epoll_* do_select do_poll poll_schedule* poll ppoll select "
                    "pselect pselect6 io_cqring_wait*",
    /* Only timerfd and eventfd commonly wait in do_wait_intr_irq, which is then the wait channel.
     */
    [REASON_EVENT] = "do_wait_intr_irq timerfd_read* eventfd_read eventfd_write inotify_read",
    [REASON_DISK] = "io_schedule* folio_wait* wait_on_page* folio_lock* wait_on_buffer "
                    "submit_bio_wait blk_* jbd2_* fsync do_fsync vfs_fsync* fdatasync "
                    "balance_dirty_pages* filemap_* iomap_dio* rq_qos_wait read_events",
    [REASON_CHILD] =
        "do_wait kernel_wait* wait4 waitpid waitid vfork wait_for_vfork_done kernel_clone",
    [REASON_TERMINAL] = "n_tty_* tty_read tty_write*",
    [REASON_SIGNAL] =
        "sigsuspend rt_sigsuspend sigtimedwait do_sigtimedwait rt_sigtimedwait pause signalfd_*",
    [REASON_STOPPED] = "do_signal_stop ptrace_stop do_freezer_trap",
    [REASON_FILE_LOCK] = "locks_lock_inode_wait fcntl_setlk* flock",
    [REASON_KERNEL_LOCK] = "rwsem_down* mutex_lock mutex_lock_* rt_mutex_*",
    [REASON_IDLE] = "worker_thread smpboot_thread_fn rcu_gp_kthread",
};

/* Turns __x64_sys_poll and __GI___libc_poll into poll. */
static const char *without_prefixes(const char *name)
{
    static const char *const prefixes[] = {"GI_",    "libc_",   "x64_",    "ia32_",
                                           "arm64_", "do_sys_", "se_sys_", "sys_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        name += strspn(name, "_");
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            name += strlen(prefixes[i]);
    }
    return name;
}

enum wait_reason wait_reason_of(const char *function)
{
    const char *name = without_prefixes(function);
    /* Compilers add suffixes such as ".constprop.0", and libraries versions such as "@GLIBC_2.17".
     */
    const size_t length = strcspn(name, ".@");
    for (enum wait_reason reason = 0; length && reason < REASON_COUNT; reason++)
        for (const char *word = functions[reason]; word && *word; word += strspn(word, "* ")) {
            const size_t size = strcspn(word, "* ");
            if ((word[size] == '*' || size == length) && strncmp(name, word, size) == 0)
                return reason;
            word += size;
        }
    return REASON_OTHER;
}
