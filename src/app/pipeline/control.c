#include "app/pipeline/control.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/text/text.h"

enum {
    MAX_LINE = 64,
    /* A shell script's `exec 3<file` must not land on the socket. */
    LOWEST_SHARED_FD = 10,
};

struct control {
    int commands;
    int acks;      /* or -1 */
    bool borrowed; /* the descriptors came with the command line, and the command gets them too */
    bool ended;
    char line[MAX_LINE];
    size_t length;
};

static bool borrow_descriptor(const char *text, int unusable_mode, int *fd, struct error *err)
{
    char *end = NULL;
    const long number = strtol(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || number > INT_MAX)
        return error_set(err, "write --control fd:CTL[,ACK], with numbers",
                         "bad descriptor '%.64s' for --control", text);
    const int flags = fcntl((int)number, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == unusable_mode) {
        error_set(err, NULL, "descriptor %ld of --control is not open for %s", number,
                  unusable_mode == O_WRONLY ? "reading" : "writing");
        return error_remedy(err, "open it first, as in: exec %ld<>FIFO", number);
    }
    *fd = (int)number;
    return true;
}

/* For reading and writing, so that it neither waits for a peer nor ends when one leaves. */
static bool open_fifo(const char *path, int *fd, struct error *err)
{
    struct stat status;
    const bool found = stat(path, &status) == 0;
    if (found && !S_ISFIFO(status.st_mode))
        return error_set(err, "make one with mkfifo", "%s is not a FIFO", path);
    *fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    return *fd >= 0 || error_set(err, found ? "check its permissions" : "make it with mkfifo",
                                 "cannot open %s for --control: %s", path, strerror(errno));
}

struct control *control_open(const char *spec, struct error *err)
{
    const bool borrowed = text_starts_with(spec, "fd:");
    if (!borrowed && !text_starts_with(spec, "fifo:")) {
        error_set(err, "write fd:CTL[,ACK] or fifo:CTL[,ACK]", "bad value '%.64s' for --control",
                  spec);
        return NULL;
    }
    struct control *control = xcalloc(1, sizeof(*control));
    *control = (struct control){.commands = -1, .acks = -1, .borrowed = borrowed};
    char *names = xstrdup(strchr(spec, ':') + 1);
    char *acks = names;
    const char *commands = strsep(&acks, ",");
    bool opened = borrowed ? borrow_descriptor(commands, O_WRONLY, &control->commands, err)
                           : open_fifo(commands, &control->commands, err);
    if (opened && acks && *acks)
        opened = borrowed ? borrow_descriptor(acks, O_RDONLY, &control->acks, err)
                          : open_fifo(acks, &control->acks, err);
    free(names);
    if (opened)
        return control;
    control_close(control);
    return NULL;
}

struct control *control_open_socket(int *far_end, char **variable, struct error *err)
{
    int ends[2] = {-1, -1};
    struct stat status;
    *far_end = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 &&
        fstat(ends[1], &status) == 0)
        *far_end = fcntl(ends[1], F_DUPFD_CLOEXEC, LOWEST_SHARED_FD);
    file_close(&ends[1]);
    if (*far_end < 0) {
        file_close(&ends[0]);
        error_set(err, "raise ulimit -n", "cannot open a control socket: %s", strerror(errno));
        return NULL;
    }
    /* The inode lets the program see that the number still means this socket. */
    *variable = xasprintf("PERFTOP_CONTROL=%d:%ju", *far_end, (uintmax_t)status.st_ino);
    return xmemdup(&(struct control){.commands = ends[0], .acks = ends[0]}, sizeof(struct control));
}

void control_close(struct control *control)
{
    if (control && !control->borrowed) {
        if (control->acks != control->commands)
            file_close(&control->acks);
        file_close(&control->commands);
    }
    free(control);
}

int control_fd(const struct control *control)
{
    return control && !control->ended ? control->commands : -1;
}

/* Borrowed descriptors are shared, so they cannot be made non-blocking. */
static bool is_ready(int fd, short events)
{
    return poll(&(struct pollfd){.fd = fd, .events = events}, 1, 0) > 0;
}

static bool parse_command(char *line, enum control_command *command)
{
    static const struct {
        const char *word;
        enum control_command command;
    } words[] = {
        {"enable", CONTROL_ENABLE},      {"disable", CONTROL_DISABLE},
        {"stop", CONTROL_STOP},          {"ping", CONTROL_PING},
        {"evlist", CONTROL_UNSUPPORTED}, {"snapshot", CONTROL_UNSUPPORTED},
    };
    line = text_trim(line);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (text_starts_with(line, words[i].word)) {
            /* "enable EVENT" means that one event, and must not switch them all. */
            *command = line[strlen(words[i].word)] ? CONTROL_UNSUPPORTED : words[i].command;
            return true;
        }
    }
    return false;
}

static void end_line(struct control *control, void (*execute)(void *, enum control_command),
                     void *context)
{
    static const char ack[] = "ack\n";
    enum control_command command = CONTROL_PING;
    control->line[control->length] = '\0';
    control->length = 0;
    if (!parse_command(control->line, &command))
        return;
    execute(context, command);
    if (is_ready(control->acks, POLLOUT))
        file_write_all(control->acks, ack, sizeof(ack));
}

void control_serve(struct control *control,
                   void (*execute)(void *context, enum control_command command), void *context)
{
    if (!control || !is_ready(control_fd(control), POLLIN))
        return;
    char bytes[PIPE_BUF];
    const ssize_t size = read(control->commands, bytes, sizeof(bytes));
    control->ended = size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
    for (ssize_t i = 0; i < size; i++) {
        if (bytes[i] == '\n' || bytes[i] == '\0')
            end_line(control, execute, context);
        else if (control->length < MAX_LINE - 1)
            control->line[control->length++] = bytes[i];
    }
    /* As with perf, the last command needs no newline. */
    if (size < (ssize_t)sizeof(bytes))
        end_line(control, execute, context);
}
