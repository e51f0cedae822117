#include "collect/links/polled.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/select.h>

#include "base/os/file.h"

enum {
    EPOLL_LINE_SIZE = 128
};

static void add(struct polled *polled, int fd)
{
    if (polled->count < POLLED_MOST)
        polled->fds[polled->count] = fd;
    polled->count++;
}

static void read_array(pid_t tid, const struct blocked_call *call, struct polled *polled)
{
    struct pollfd entries[POLLED_MOST];
    if (call->poll_count > POLLED_MOST ||
        !task_memory_read(tid, call->address, entries, call->poll_count * sizeof(*entries)))
        return;
    for (size_t i = 0; i < call->poll_count; i++)
        if (entries[i].fd >= 0 && entries[i].events & POLLIN)
            add(polled, entries[i].fd);
}

static void read_bits(pid_t tid, const struct blocked_call *call, struct polled *polled)
{
    fd_set bits;
    FD_ZERO(&bits);
    const size_t count = MIN(call->poll_count, FD_SETSIZE);
    if (!task_memory_read(tid, call->address, &bits, howmany(count, NBBY)))
        return;
    for (int fd = 0; fd < (int)count; fd++)
        if (FD_ISSET(fd, &bits))
            add(polled, fd);
}

static void read_epoll(pid_t tid, const struct blocked_call *call, struct polled *polled)
{
    char info[(POLLED_MOST + 2) * EPOLL_LINE_SIZE];
    if (!file_read_start(info, sizeof(info), "/proc/%d/fdinfo/%d", tid, call->fd))
        return;
    for (const char *line = info; (line = strstr(line, "\ntfd:")); line++) {
        const char *events = strstr(line, "events:");
        if (events && strtoul(events + strlen("events:"), NULL, 16) & EPOLLIN)
            add(polled, (int)strtol(line + strlen("\ntfd:"), NULL, 10));
    }
    polled->crowded = strlen(info) == sizeof(info) - 1;
}

struct polled polled_read(pid_t tid, const struct blocked_call *call)
{
    static void (*const readers[])(pid_t, const struct blocked_call *, struct polled *) = {
        [POLL_ARRAY] = read_array, [POLL_BITS] = read_bits, [POLL_EPOLL] = read_epoll};
    struct polled polled = {0};
    readers[call->poll_style](tid, call, &polled);
    polled.crowded |= polled.count > POLLED_MOST;
    polled.count = polled.crowded ? 0 : polled.count;
    return polled;
}
