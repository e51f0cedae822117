/* A scripted kernel: perf events of machines that the tests do not run on, and a /sys and /proc to
 * match. Descriptors are real eventfds and rings plain memory; no records are written to them.
 *
 * Time stands still until scripted_advance. Every thread then runs for all of that time on the
 * first CPU, or on a hybrid machine for three quarters of it there and a quarter on the first small
 * core. Pinned groups get counters first, and the others take turns. Any thread may call these. */
#pragma once

#include <stdint.h>

#include "events/machine.h"
#include "events/prober.h"
#include "kernel/kernel.h"

/* scripted_models.c has each one's counters, and how fast each event counts. */
enum scripted_model {
    SCRIPTED_NO_PMU,
    SCRIPTED_DEAD_PMU, /* hardware events open, run and read 0 */
    SCRIPTED_SKYLAKE,  /* 4 general counters; the watchdog holds the fixed one for cycles */
    SCRIPTED_ICE_LAKE, /* 8 general counters, and uncore PMUs */
    SCRIPTED_ALDER_LAKE,
    SCRIPTED_ZEN_3, /* 6 counters */
    SCRIPTED_ZEN_4,
    SCRIPTED_NEOVERSE,   /* V2: 6 counters, and one for cycles */
    SCRIPTED_LINUX_4_18, /* Skylake, refusing the attributes that came later */
    SCRIPTED_MODEL_COUNT,
};

/* Zero is the default for each. */
struct scripted_options {
    enum scripted_model model;
    unsigned cpus;           /* 4 */
    bool unprivileged;       /* root */
    int paranoid;            /* 2 */
    size_t descriptor_limit; /* none */
    size_t map_limit;        /* none; past this many bytes, a map fails with EPERM */
};

struct scripted;

struct scripted *scripted_create(struct scripted_options options);
void scripted_destroy(struct scripted *scripted);

const struct kernel *scripted_kernel(const struct scripted *scripted);
const struct machine *scripted_machine(const struct scripted *scripted);
const struct prober *scripted_prober(const struct scripted *scripted);

/* Writes a file such as "/proc/self/status" under the machine's root. */
void scripted_write(const struct scripted *scripted, const char *path, const char *text);

/* Also stands for an exec, to events that wait for one. */
void scripted_advance(struct scripted *scripted, uint64_t ns);

struct scripted_usage {
    size_t descriptors;
    size_t mapped_bytes;
    size_t opens; /* since the start, failed ones too */
};

struct scripted_usage scripted_usage(struct scripted *scripted);
