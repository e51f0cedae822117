#include "base/os/clock.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os/file.h"

/* In two's complement, since a namespace's clock may also be behind. */
static uint64_t namespace_offset;

/* The file describes the namespace of children, which older kernels do not enter on exec. */
static bool is_in_childrens_namespace(void)
{
    struct stat own;
    struct stat childrens;
    return stat("/proc/self/ns/time", &own) == 0 &&
           stat("/proc/self/ns/time_for_children", &childrens) == 0 &&
           own.st_ino == childrens.st_ino;
}

static void read_offset(void)
{
    char text[256];
    char *at = file_read_start(text, sizeof(text), "/proc/self/timens_offsets")
                   ? strstr(text, "monotonic")
                   : NULL;
    if (!at || !is_in_childrens_namespace())
        return;
    const uint64_t seconds = (uint64_t)strtoll(at + strlen("monotonic"), &at, 10);
    namespace_offset = seconds * NS_PER_S + strtoull(at, NULL, 10);
}

static uint64_t offset(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_offset);
    return namespace_offset;
}

uint64_t clock_now(void)
{
    const uint64_t ahead = offset();
    return clock_read(CLOCK_MONOTONIC) - ahead;
}

struct timespec clock_deadline(uint64_t ns)
{
    return clock_timespec(ns + offset());
}
