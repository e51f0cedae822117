/* The memory behind a snapshot, and what queries need beyond its public members. */
#pragma once

#include <math.h>
#include <string.h>

#include "base/map.h"
#include "model/query/stacks.h"
#include "model/storage/bound_formula.h"
#include "model/storage/dictionary.h"
#include "model/storage/refcount.h"
#include "model/storage/sample_buckets.h"
#include "model/storage/trend_buffer.h"

/* A sum is NAN until a measured value is added to it. */
static inline void add_measured(double *sum, double value)
{
    if (!isnan(value))
        *sum = isnan(*sum) ? value : *sum + value;
}

static inline void add_outside(struct outside_limits *sum, struct outside_limits more)
{
    sum->quota_cpus = more.throttled_ns ? more.quota_cpus : sum->quota_cpus;
    sum->throttled_ns += more.throttled_ns;
    sum->memory_stall_ns += more.memory_stall_ns;
    sum->major_faults += more.major_faults;
    sum->busy_ns += more.busy_ns;
    sum->perftop_ns += more.perftop_ns;
    sum->allowed_cpus = more.allowed_cpus;
}

static inline void add_sampling(struct sampling_figures *sum, struct sampling_figures more)
{
    sum->samples += more.samples;
    sum->lost += more.lost;
    sum->dropped += more.dropped;
    sum->throttled += more.throttled;
}

/* Moves a mean towards `more`, which is `share` of all that the mean then covers. */
static inline void mix_overhead(struct overhead_figures *mean, struct overhead_figures more,
                                double share)
{
    if (share >= 1 || isnan(mean->duty)) {
        *mean = more;
    } else if (share > 0) {
        mean->percent += (more.percent - mean->percent) * share;
        mean->duty += (more.duty - mean->duty) * share;
        mean->own_samples_percent += (more.own_samples_percent - mean->own_samples_percent) * share;
    }
}

static inline struct snapshot_thread unmeasured_thread(uint32_t id)
{
    struct snapshot_thread thread = {.id = id};
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
        thread.values[i][SPAN_INTERVAL] = thread.values[i][SPAN_TOTAL] = NAN;
    return thread;
}

static inline bool event_is_clock(const struct snapshot_event *event)
{
    return !event->removed && event->known == KNOWN_TASK_CLOCK && !strchr(event->canonical, ':');
}

/* The CPU time in a row of counts, or NAN. */
static inline double cpu_ns_of(const struct snapshot *snapshot, const double *counts)
{
    const ptrdiff_t clock = snapshot_find_clock(snapshot);
    return clock < 0 ? NAN : counts[clock];
}

/* How one event was sampled. */
struct event_sampling {
    uint32_t serial;              /* names it in buckets */
    double seconds[WINDOW_COUNT]; /* for how long */
    double scale[WINDOW_COUNT];   /* from summed periods to a share of the counted total */
};

struct snapshot_storage {
    struct snapshot snapshot;
    size_t size;
    VEC(void *) owned;
    VEC(const void *) held;

    const struct dictionary *dictionary;
    uint32_t function_count;
    const struct bucket_block
        *buckets; /* the newest block is the interval's; NULL if there is none */
    const struct slow_wait *slow_waits; /* the latest, oldest first */
    size_t slow_wait_count;
    double recent_seconds;
    double recent_evidence_seconds[EVIDENCE_COUNT];
    const struct event_sampling *samplings; /* for each event */
    const struct bound_formula *formulas;   /* for each metric, then each MPKI of functions */
    size_t formula_count;
    const size_t *function_formulas; /* for each function metric */
    /* Over repeated runs, the standard deviation of each function's self cost, by its id, and of
     * each wait's time, by wait_site_place. */
    struct map cost_stddevs;
    double
        value_sums[THREAD_VALUE_COUNT]; /* over all threads, even those that have lost their rows */
    double value_stddevs[THREAD_VALUE_COUNT]; /* these two over repeated runs */
    double peak_stddev;
    const struct snapshot *first_run; /* of those; else NULL */
    const struct timeline *timeline;  /* or NULL */
    double peak_resident_bytes;       /* since the start, whatever was zeroed; NAN if unknown */
    bool peak_from_kernel;            /* else it was seen only at ticks */
};

static inline const struct snapshot_storage *storage_of(const struct snapshot *snapshot)
{
    return (const struct snapshot_storage *)snapshot;
}

/* Reference-counted: it is what snapshot_release frees. */
struct snapshot_storage *storage_create(void);
/* Zeroed memory, and copies, that live as long as the storage. */
NEVER_NULL void *storage_allocate(struct snapshot_storage *storage, size_t count, size_t size);
NEVER_NULL void *storage_copy(struct snapshot_storage *storage, const void *items, size_t count,
                              size_t size);
const char *storage_text(struct snapshot_storage *storage, const char *text);
/* Retains a reference-counted object for as long as the storage. */
void storage_hold(struct snapshot_storage *storage, const void *object);
struct trend storage_trend(struct snapshot_storage *storage, const struct trend_buffer *buffer);
/* Sets the unattributed counts to the events' totals less the threads'. */
void storage_settle_unattributed(struct snapshot_storage *storage);
/* Gives the snapshot the samples that queries read, and retains both arguments. */
void storage_set_samples(struct snapshot_storage *storage, const struct dictionary *dictionary,
                         const struct bucket_block *buckets);
