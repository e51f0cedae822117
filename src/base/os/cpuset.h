/* Sets of CPU numbers, written as in sysfs: "0-3,8". A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CPUSET_LIMIT = 4096
};

struct cpuset {
    uint64_t words[CPUSET_LIMIT / 64];
};

/* False for anything but numbers and ranges below CPUSET_LIMIT. Empty text is the empty set. */
bool cpuset_parse(struct cpuset *set, const char *text);
void cpuset_add(struct cpuset *set, int cpu);
bool cpuset_has(const struct cpuset *set, int cpu);
size_t cpuset_count(const struct cpuset *set);
/* The first member after `cpu`, or -1. Start with -1. */
int cpuset_next(const struct cpuset *set, int cpu);
