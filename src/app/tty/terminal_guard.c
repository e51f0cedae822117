#include "app/tty/terminal_guard.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/tty/program_tty.h"
#include "app/tty/tty_output_filter.h"
#include "base/alloc.h"
#include "base/os/file.h"

/* Signal handlers and atexit take no context. */
static struct {
    atomic_bool armed;
    bool installed;
    int terminal;
    int spool;
    struct termios modes;
} guard;

/* ncurses cannot be called from a handler. */
static void restore(void)
{
    if (!atomic_exchange(&guard.armed, false))
        return;
    tty_filter_finish(&(struct tty_filter){.touched = true, .alternate = true}, guard.terminal);
    tcsetattr(guard.terminal, TCSANOW, &guard.modes);
    program_tty_rescue(guard.spool, guard.terminal);
}

static void restore_and_die(int number)
{
    restore();
    raise(number);
}

static void install(void)
{
    static const int fatal[] = {SIGQUIT, SIGILL,  SIGTRAP,   SIGABRT, SIGBUS, SIGFPE, SIGSEGV,
                                SIGALRM, SIGXCPU, SIGVTALRM, SIGPROF, SIGIO,  SIGPWR, SIGSYS};
    const struct sigaction action = {.sa_handler = restore_and_die, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        struct sigaction before;
        if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(fatal[i], &action, NULL);
    }
    atexit(restore);
    guard.installed = true;
}

void terminal_guard_arm(int terminal, int spool)
{
    if (!guard.installed)
        install();
    guard.terminal = terminal;
    guard.spool = spool;
    guard.armed = tcgetattr(terminal, &guard.modes) == 0;
}

void terminal_guard_disarm(void)
{
    guard.armed = false;
}

/* The controlling terminal, or -1 if its modes are not perftop's to set. */
static int open_own_terminal(void)
{
    struct stat output;
    if (fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode))
        return -1;
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (terminal >= 0 && tcgetpgrp(terminal) != getpgrp())
        file_close(&terminal);
    return terminal;
}

struct saved_modes terminal_modes_save(void)
{
    struct saved_modes result = {0};
    int terminal = open_own_terminal();
    result.saved = terminal >= 0 && tcgetattr(terminal, &result.modes) == 0;
    file_close(&terminal);
    return result;
}

void terminal_modes_restore(const struct saved_modes *saved)
{
    int terminal = saved->saved ? open_own_terminal() : -1;
    if (terminal >= 0)
        tcsetattr(terminal, TCSANOW, &saved->modes);
    file_close(&terminal);
}
