#include "app/tty/program_tty.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <termios.h>
#include <unistd.h>

#include "app/stderr_message.h"
#include "app/tty/tty_output_filter.h"
#include "base/os/file.h"

enum {
    CHUNK = 16384,
    ALWAYS_PLAYED = 1 << 20, /* an impatient second Ctrl-C must not cost a modest output */
    FLUSH_MAX_READS = 64,    /* what a pty can hold; a child left behind may write for ever */
};

struct program_tty {
    int real;
    int near;
    int far; /* kept open, so that the near side never reads a hang-up */
    int spool;
    uint64_t spooled;
    uint64_t dropped;
    struct tty_filter filter;
    char bytes[CHUNK];
};

static int open_spool(void)
{
    const char *folders[] = {getenv("TMPDIR"), "/var/tmp", "/tmp"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (!folders[i] || !*folders[i])
            continue;
        char *path = xasprintf("%s/perftop-output.XXXXXX", folders[i]);
        const int fd = mkostemp(path, O_CLOEXEC);
        if (fd >= 0)
            unlink(path);
        free(path);
        if (fd >= 0)
            return fd;
    }
    return memfd_create("perftop-output", MFD_CLOEXEC);
}

struct program_tty *program_tty_open(int real, unsigned rows_taken, struct error *err)
{
    struct program_tty *tty = xcalloc(1, sizeof(*tty));
    tty->real = real;
    tty->far = -1;
    tty->spool = open_spool();
    tty->near = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (tty->near >= 0 && unlockpt(tty->near) == 0)
        tty->far = ioctl(tty->near, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (tty->far < 0 || tty->spool < 0) {
        error_set(err, "use --batch", "cannot give the command a terminal: %s", strerror(errno));
        program_tty_close(tty);
        return NULL;
    }
    struct termios modes;
    struct winsize size;
    if (tcgetattr(real, &modes) == 0)
        tcsetattr(tty->far, TCSANOW, &modes);
    if (ioctl(real, TIOCGWINSZ, &size) == 0)
        program_tty_resize(tty, size.ws_row > rows_taken ? size.ws_row - rows_taken : size.ws_row,
                           size.ws_col);
    return tty;
}

void program_tty_close(struct program_tty *tty)
{
    if (!tty)
        return;
    file_close(&tty->near);
    file_close(&tty->far);
    file_close(&tty->spool);
    free(tty);
}

int program_tty_far_fd(const struct program_tty *tty)
{
    return tty->far;
}

int program_tty_fd(const struct program_tty *tty)
{
    return tty->near;
}

int program_tty_spool_fd(const struct program_tty *tty)
{
    return tty->spool;
}

static size_t read_waiting(struct program_tty *tty)
{
    const ssize_t size = read(tty->near, tty->bytes, sizeof(tty->bytes));
    return size > 0 ? (size_t)size : 0;
}

size_t program_tty_read(struct program_tty *tty, const char **bytes)
{
    const size_t size = read_waiting(tty);
    if (!tty->dropped && tty->spooled + size <= PROGRAM_TTY_MAX_SPOOL &&
        file_write_all(tty->spool, tty->bytes, size))
        tty->spooled += size;
    else
        tty->dropped += size;
    *bytes = tty->bytes;
    return size;
}

void program_tty_write(struct program_tty *tty, const char *bytes, size_t size)
{
    /* Like any terminal, it drops what is typed at a program that has stopped reading. */
    for (ssize_t done = 0; size && (done = write(tty->near, bytes, size)) > 0; size -= (size_t)done)
        bytes += done;
}

void program_tty_resize(struct program_tty *tty, unsigned rows, unsigned columns)
{
    ioctl(tty->near, TIOCSWINSZ,
          &(struct winsize){.ws_row = (unsigned short)rows, .ws_col = (unsigned short)columns});
}

static bool is_interrupted(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 &&
           (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

/* Ctrl-C cuts the playing of a long spool short. */
static void play_spool(struct tty_filter *filter, int spool, int real)
{
    char bytes[CHUNK];
    ssize_t size = 0;
    for (off_t at = 0; (size = pread(spool, bytes, sizeof(bytes), at)) > 0; at += size)
        if (!tty_filter_write(filter, real, bytes, (size_t)size) ||
            (at >= ALWAYS_PLAYED && is_interrupted()))
            return;
}

void program_tty_rescue(int spool, int real)
{
    struct tty_filter filter = {0};
    play_spool(&filter, spool, real);
    tty_filter_finish(&filter, real);
}

void program_tty_flush(struct program_tty *tty)
{
    if (tty->spool >= 0)
        play_spool(&tty->filter, tty->spool, tty->real);
    file_close(&tty->spool);
    size_t size = 0;
    for (int i = 0; i < FLUSH_MAX_READS && (size = read_waiting(tty)); i++)
        tty_filter_write(&tty->filter, tty->real, tty->bytes, size);
}

void program_tty_finish(struct program_tty *tty)
{
    program_tty_flush(tty);
    tty_filter_finish(&tty->filter, tty->real);
    if (tty->dropped)
        stderr_message("%ju bytes of the command's output could not be kept; use --batch, or point "
                       "TMPDIR at more space",
                       (uintmax_t)tty->dropped);
}
