#include "kernel/fd_budget.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/os/file.h"

enum {
    RESERVE_LEAST = 16,
    RESERVE_MOST = 256,
    BUDGET_MOST = 262144, /* each descriptor also pins a kilobyte or two of kernel memory */
    TABLE_PRESIZE = 16383,
};

/* A process with threads waits for an RCU grace period each time its table doubles. */
static size_t presize_table_and_count_open(size_t limit)
{
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return RESERVE_LEAST;
    size_t open = 0;
    for (const struct dirent *entry; (entry = readdir(listing));)
        open += entry->d_name[0] != '.';
    int high = fcntl(dirfd(listing), F_DUPFD_CLOEXEC, (int)MIN(limit - 1, TABLE_PRESIZE));
    file_close(&high);
    closedir(listing);
    return open;
}

void fd_budget_init(struct fd_budget *descriptors, const struct kernel *kernel)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    const struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    if (setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    const size_t most = MIN(limit.rlim_cur, BUDGET_MOST);
    const size_t reserve = MIN(MAX(most / 8, RESERVE_LEAST), RESERVE_MOST);
    const size_t taken = presize_table_and_count_open(most) + reserve;
    *descriptors = (struct fd_budget){
        .kernel = kernel,
        .allowed = most > taken ? most - taken : 0,
        .hard_limit = limit.rlim_cur,
    };
}

int fd_budget_open(struct fd_budget *descriptors, const struct perf_event_attr *attr,
                   struct perf_place place, int leader)
{
    if (!fd_budget_spare(descriptors))
        return -EMFILE;
    const struct kernel *kernel = descriptors->kernel;
    const int fd = kernel->open(kernel->context, attr, place, leader);
    descriptors->used += fd >= 0;
    return fd;
}

void fd_budget_close(struct fd_budget *descriptors, int *fd)
{
    if (*fd < 0)
        return;
    descriptors->kernel->close(descriptors->kernel->context, *fd);
    descriptors->used--;
    *fd = -1;
}

int fd_budget_control(const struct fd_budget *descriptors, int fd, unsigned long request,
                      unsigned long argument)
{
    return descriptors->kernel->ioctl(descriptors->kernel->context, fd, request, argument);
}
