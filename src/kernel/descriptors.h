/* Opens perf descriptors within a budget, so that the rest of perftop can always open a file. */
#pragma once

#include <stddef.h>

#include "kernel/kernel.h"

struct descriptors {
    const struct kernel *kernel;
    size_t allowed;
    size_t used;
    size_t hard_limit;
};

/* Raises the soft limit to the hard one. */
void descriptors_init(struct descriptors *descriptors, const struct kernel *kernel);

/* A descriptor, or -errno: -EMFILE past the budget. */
int descriptors_open(struct descriptors *descriptors, const struct perf_event_attr *attr,
                     struct perf_place place, int leader);
/* Closes *fd unless it is -1, and sets it to -1. */
void descriptors_close(struct descriptors *descriptors, int *fd);
int descriptors_control(const struct descriptors *descriptors, int fd, unsigned long request,
                        unsigned long argument);

static inline size_t descriptors_spare(const struct descriptors *descriptors)
{
    return descriptors->allowed - descriptors->used;
}
