/* Waits 200 ms each on a timerfd, an eventfd, poll, select and a child, in a function of its own.
 */
#include "../workload.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

enum {
    WAIT_MS = 200
};

static NOINLINE void on_timerfd(void)
{
    const int fd = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(fd, 0, &(struct itimerspec){.it_value.tv_nsec = (long)WAIT_MS * NS_PER_MS},
                    NULL);
    uint64_t ticks = 0;
    require(read(fd, &ticks, sizeof ticks) > 0, "read");
}

static NOINLINE void on_eventfd(int fd)
{
    uint64_t value = 0;
    require(read(fd, &value, sizeof value) > 0, "read");
}

static NOINLINE void in_poll(void)
{
    require(poll(NULL, 0, WAIT_MS) == 0, "poll");
}

static NOINLINE void in_select(void)
{
    require(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = WAIT_MS * 1000L}) == 0,
            "select");
}

static NOINLINE void for_child(void)
{
    require(wait(NULL) > 0, "wait");
}

int main(void)
{
    on_timerfd();
    in_poll();
    in_select();
    const int fd = eventfd(0, 0);
    if (fork() == 0) {
        usleep(WAIT_MS * 1000);
        eventfd_write(fd, 1);
        usleep(WAIT_MS * 1000);
        _exit(0);
    }
    on_eventfd(fd);
    for_child();
}
