/* Every call to perf_event_open or on its descriptors goes through here, so that tests can script
 * a PMU. Calls that fail return -errno. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <sys/types.h>

struct perf_place {
    pid_t tid;  /* 0: the calling thread; -1: everything on `cpu` */
    int cpu;    /* -1: wherever the thread runs */
    int cgroup; /* a descriptor, with `tid` -1; else -1 */
};

struct kernel {
    void *context;
    int (*open)(void *context, const struct perf_event_attr *attr, struct perf_place place,
                int leader);
    ssize_t (*read)(void *context, int fd, void *out, size_t size);
    int (*ioctl)(void *context, int fd, unsigned long request, unsigned long argument);
    int (*map)(void *context, int fd, size_t size, void **out);
    void (*unmap)(void *context, void *memory, size_t size);
    void (*close)(void *context, int fd);
    /* For a descriptor that is slow to close. It may stay open for a while after the call. */
    void (*close_later)(void *context, int fd);
};

const struct kernel *kernel_linux(void);
