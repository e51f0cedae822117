/* Opens perf descriptors within a budget, so that the rest of perftop can always open a file. */
#pragma once

#include <stddef.h>

#include "kernel/kernel.h"

struct fd_budget {
    const struct kernel *kernel;
    size_t allowed;
    size_t used;
    size_t hard_limit;
};

/* Raises the soft limit to the hard one. */
void fd_budget_init(struct fd_budget *budget, const struct kernel *kernel);

/* A descriptor, or -errno: -EMFILE past the budget. */
int fd_budget_open(struct fd_budget *budget, const struct perf_event_attr *attr,
                   struct perf_place place, int leader);
/* Closes *fd unless it is -1, and sets it to -1. */
void fd_budget_close(struct fd_budget *budget, int *fd);
/* Stops the event, and closes it without waiting for the kernel. */
void fd_budget_close_later(struct fd_budget *budget, int fd);
int fd_budget_control(const struct fd_budget *budget, int fd, unsigned long request,
                      unsigned long argument);

static inline size_t fd_budget_spare(const struct fd_budget *budget)
{
    return budget->allowed - budget->used;
}
