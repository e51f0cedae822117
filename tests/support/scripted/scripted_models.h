/* The scripted machines, as data. */
#pragma once

#include "tests/support/scripted.h"

#define NOT_GENERIC UINT64_MAX
/* A generic event's key: its type above its config. */
#define GENERIC_KEY(type, config) ((uint64_t)(type) << 32 | (config))

enum {
    SCRIPTED_MOST_CORES = 2,
    SCRIPTED_FIXED = 4,
    SCRIPTED_MSR_TYPE = 20,
    SCRIPTED_POWER_TYPE = 21,
    SCRIPTED_MEMORY_TYPE = 22, /* and the next, for the second controller */
    SCRIPTED_IBS_TYPE = 24,
};

struct scripted_code {
    uint64_t code;
    uint64_t per_us; /* its count for each microsecond of running */
    uint64_t generic;
    const char *alias; /* in sysfs, or NULL */
    const char *scale;
};

struct scripted_core {
    const char *name;
    uint32_t type;
    unsigned general;
    uint64_t fixed[SCRIPTED_FIXED];       /* the codes that have a counter of their own */
    const struct scripted_code *codes[2]; /* tables, each ending with code 0 */
    unsigned most_precise;
};

struct scripted_description {
    const char *cpuinfo;
    const char *release;
    enum cpu_vendor vendor;
    bool watchdog;
    bool dead;
    bool uncore;
    struct scripted_core cores[SCRIPTED_MOST_CORES];
};

const struct scripted_description *scripted_describe(enum scripted_model model);

/* By raw code, or else by generic key. NULL if the core has no such event. */
const struct scripted_code *scripted_find_code(const struct scripted_core *core, uint64_t code,
                                               uint64_t generic);
/* The core type of a CPU: on a hybrid machine, the upper half are the small ones. */
size_t scripted_core_of(const struct scripted_description *description, unsigned cpus, int cpu);

/* Makes a folder with the machine's /sys and /proc. The caller frees the path. */
char *scripted_tree_create(const struct scripted_description *description,
                           const struct scripted_options *options);
void scripted_tree_write(const char *root, const char *path, const char *text);
void scripted_tree_remove(const char *root);
