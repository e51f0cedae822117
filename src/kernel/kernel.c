#include "kernel/kernel.h"

#include <errno.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/thread.h"

static long or_errno(long result)
{
    return result < 0 ? -errno : result;
}

static int linux_open(void *context, const struct perf_event_attr *attr, struct perf_place place,
                      int leader)
{
    (void)context;
    struct perf_event_attr copy = *attr; /* the kernel writes to it on E2BIG */
    copy.size = sizeof(copy);
    const unsigned long flags =
        PERF_FLAG_FD_CLOEXEC | (place.cgroup >= 0 ? PERF_FLAG_PID_CGROUP : 0);
    const pid_t target = place.cgroup >= 0 ? place.cgroup : place.tid;
    return (int)or_errno(syscall(SYS_perf_event_open, &copy, target, place.cpu, leader, flags));
}

static ssize_t linux_read(void *context, int fd, void *out, size_t size)
{
    (void)context;
    return or_errno(read(fd, out, size));
}

static int linux_ioctl(void *context, int fd, unsigned long request, unsigned long argument)
{
    (void)context;
    return (int)or_errno(ioctl(fd, request, argument));
}

static int linux_map(void *context, int fd, size_t size, void **out)
{
    (void)context;
    *out = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return *out == MAP_FAILED ? -errno : 0;
}

static void linux_unmap(void *context, void *memory, size_t size)
{
    (void)context;
    munmap(memory, size);
}

static void linux_close(void *context, int fd)
{
    (void)context;
    close(fd);
}

static void *close_descriptor(void *fd)
{
    close((int)(intptr_t)fd);
    return NULL;
}

static void linux_close_later(void *context, int fd)
{
    pthread_t thread;
    struct error ignored;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a thread's argument is a pointer
    if (thread_start(&thread, "closer", close_descriptor, (void *)(intptr_t)fd, &ignored))
        pthread_detach(thread);
    else
        linux_close(context, fd);
}

const struct kernel *kernel_linux(void)
{
    static const struct kernel kernel = {
        .open = linux_open,
        .read = linux_read,
        .ioctl = linux_ioctl,
        .map = linux_map,
        .unmap = linux_unmap,
        .close = linux_close,
        .close_later = linux_close_later,
    };
    return &kernel;
}
