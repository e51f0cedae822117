/* Time in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* 0 if the clock cannot be read, as when its process is gone. */
static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec now;
    if (clock_gettime(clock, &now) != 0)
        return 0;
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

/* The kernel's monotonic clock, which stamps perf's records. In a time namespace, it is not this
 * process's CLOCK_MONOTONIC. */
uint64_t clock_now(void);
/* A time of clock_now, for a timer or a wait on CLOCK_MONOTONIC. */
struct timespec clock_deadline(uint64_t ns);

static inline struct timespec clock_timespec(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / NS_PER_S), .tv_nsec = (long)(ns % NS_PER_S)};
}
