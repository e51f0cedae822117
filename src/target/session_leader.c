#include "target/session_leader.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/file.h"

enum {
    EXIT_WAIT_MS = 1000, /* limited, since someone may have stopped the leader */
};

static void close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    for (long fd = sysconf(_SC_OPEN_MAX) - 1; fd >= first; fd--)
        close((int)fd);
}

/* It never executes a program, so it must let go of perftop's descriptors by itself. */
static _Noreturn void hold_session(int terminal, int channel, pid_t child_or_error)
{
    dup2(channel, STDIN_FILENO);
    dup2(terminal, STDOUT_FILENO);
    close_from(STDERR_FILENO);
    send(STDIN_FILENO, &child_or_error, sizeof(child_or_error), MSG_NOSIGNAL);
    char dismissed = 0;
    if (read(STDIN_FILENO, &dismissed, 1) == 1)
        tcsetpgrp(STDOUT_FILENO, getpid());
    _exit(0);
}

/* Returns only in the new child, which is the leader's sibling so that perftop can reap it. */
static void lead_session(int terminal, int channel)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    ioctl(terminal, TIOCSCTTY, 0);
    const pid_t child = (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, NULL, NULL, NULL, NULL);
    if (child)
        hold_session(terminal, channel, child > 0 ? child : -errno);
    setpgid(0, 0);
    tcsetpgrp(terminal, getpid());
}

pid_t session_leader_fork(struct session_leader *leader, int terminal)
{
    int channel[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0)
        return -1;
    *leader = (struct session_leader){.pid = fork(), .channel = channel[0]};
    if (leader->pid == 0) {
        close(channel[0]);
        lead_session(terminal, channel[1]);
        close(channel[1]);
        return 0;
    }
    file_close(&channel[1]);
    pid_t child = -EAGAIN;
    if (leader->pid > 0)
        recv(leader->channel, &child, sizeof(child), MSG_WAITALL);
    if (child > 0)
        return child;
    errno = -child;
    return -1;
}

void session_leader_end(struct session_leader *leader)
{
    if (leader->channel >= 0 && send(leader->channel, "", 1, MSG_NOSIGNAL) == 1)
        poll(&(struct pollfd){leader->channel, POLLIN, 0}, 1, EXIT_WAIT_MS);
    file_close(&leader->channel);
}
