#include "app/signals.h"

#include <errno.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static sigset_t set_of(const int *numbers, size_t count)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < count; i++)
        sigaddset(&set, numbers[i]);
    return set;
}

void signals_init(struct signals *signals)
{
    static const int held[] = {SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ};
    const sigset_t set = set_of(held, COUNT_OF(held));
    *signals = (struct signals){.fd = -1, .inheritance.ignores_children = is_ignored(SIGCHLD)};
    pthread_sigmask(SIG_BLOCK, &set, &signals->inheritance.mask);
    getrlimit(RLIMIT_NOFILE, &signals->inheritance.descriptors);
    signal(SIGCHLD, SIG_DFL); /* or the kernel would discard the command's exit status */
}

bool signals_watch(struct signals *signals, bool dashboard, struct error *err)
{
    static const int always[] = {SIGINT, SIGTERM, SIGCHLD, SIGUSR1, SIGUSR2};
    sigset_t set = set_of(always, COUNT_OF(always));
    if (!is_ignored(SIGHUP))
        sigaddset(&set, SIGHUP);
    if (dashboard && !is_ignored(SIGTSTP))
        sigaddset(&set, SIGTSTP);
    if (dashboard) {
        sigaddset(&set, SIGWINCH);
        sigaddset(&set, SIGCONT);
    }
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    signals->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    return signals->fd >= 0 ||
           error_set(err, "raise ulimit -n", "cannot watch signals: %s", strerror(errno));
}

bool signals_next(const struct signals *signals, struct signal_event *event)
{
    struct signalfd_siginfo info;
    while (read(signals->fd, &info, sizeof(info)) == sizeof(info)) {
        *event = (struct signal_event){(int)info.ssi_signo, info.ssi_code == SI_KERNEL};
        /* A script's `perftop &` ignores Ctrl-C, yet still expects `kill -INT` to work. */
        if (event->number != SIGINT || !event->from_terminal || !is_ignored(SIGINT))
            return true;
    }
    return false;
}

bool signal_ends_run(int number)
{
    return number == SIGINT || number == SIGTERM || number == SIGHUP;
}

void signals_stop_self(void)
{
    const sigset_t set = set_of(&(int){SIGTSTP}, 1);
    raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}
