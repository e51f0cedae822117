#include "kernel/fd_budget.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/os/file.h"

enum {
    RESERVE_DIVISOR = 8, /* an eighth of the limit, within the next two, is kept for files */
    RESERVE_LEAST = 16,
    RESERVE_MOST = 256,
    BUDGET_MOST = 262144, /* each descriptor also pins a kilobyte or two of kernel memory */
    TABLE_PRESIZE = 16383,
};

/* Grows the descriptor table once, now: each time that it doubles, a process with threads waits
 * for an RCU grace period. */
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

void fd_budget_init(struct fd_budget *budget, const struct kernel *kernel)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    const struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    if (setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    const size_t most = MIN(limit.rlim_cur, BUDGET_MOST);
    const size_t reserve = MIN(MAX(most / RESERVE_DIVISOR, RESERVE_LEAST), RESERVE_MOST);
    const size_t taken = presize_table_and_count_open(most) + reserve;
    *budget = (struct fd_budget){
        .kernel = kernel,
        .allowed = most > taken ? most - taken : 0,
        .hard_limit = limit.rlim_cur,
    };
}

int fd_budget_open(struct fd_budget *budget, const struct perf_event_attr *attr,
                   struct perf_place place, int leader)
{
    if (!fd_budget_spare(budget))
        return -EMFILE;
    const struct kernel *kernel = budget->kernel;
    const int fd = kernel->open(kernel->context, attr, place, leader);
    budget->used += fd >= 0;
    return fd;
}

void fd_budget_close(struct fd_budget *budget, int *fd)
{
    if (*fd < 0)
        return;
    budget->kernel->close(budget->kernel->context, *fd);
    budget->used--;
    *fd = -1;
}

void fd_budget_close_later(struct fd_budget *budget, int fd)
{
    fd_budget_control(budget, fd, PERF_EVENT_IOC_DISABLE, 0);
    budget->kernel->close_later(budget->kernel->context, fd);
    budget->used--;
}

int fd_budget_control(const struct fd_budget *budget, int fd, unsigned long request,
                      unsigned long argument)
{
    return budget->kernel->ioctl(budget->kernel->context, fd, request, argument);
}
