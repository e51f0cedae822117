/* The events of a perf.data file as the stream's events, with what can be derived from them: CPU
 * time, the sum over a hybrid CPU's core types, and metrics. */
#pragma once

#include "import/file/perf_header.h"
#include "stream/record.h"

enum {
    IMPORT_MAX_SAMPLED = 48,
    IMPORT_MAX_EVENTS = 2 * IMPORT_MAX_SAMPLED,
};

/* An event of the stream. Its id is its index plus 1. */
struct import_event {
    char *name;
    char *canonical;
    const struct perf_event_attr *attr; /* NULL if it is derived */
    const char *absence;                /* why the file has no count of it, or NULL */
    bool is_clock;
    bool unsampled; /* the file ended without a sample of it */
    bool exact;     /* its count does not come from samples */
};

/* What becomes of the samples of one event of the file. Ids are 0 for none. */
struct file_event_use {
    uint32_t id;
    uint32_t joined; /* the event that sums it with those of other core types */
    bool marks_blocks;
};

struct file_events {
    VEC(struct import_event) all;
    VEC(struct file_event_use) uses; /* one for each event of the file */
    uint32_t leading;
    uint32_t data;
    /* These are derived from the samples of `clock`, or from switches. */
    uint32_t clock;
    uint32_t cpu_time;
    uint32_t user_time;
    uint32_t system_time;
    uint32_t switch_count;
    bool has_switches;
    bool has_thread_times; /* switches tell a thread that blocks from one that is preempted */
    bool has_waits;        /* and samples tell where it blocks */
    bool has_branches;
    size_t left_out;
};

/* `wanted` names the event that is to lead, or is NULL. Free it whatever the result. */
bool file_events_init(struct file_events *events, const struct perf_header *header,
                      const char *wanted, struct error *err);
void file_events_free(struct file_events *events);

/* Defines the events and their metrics, and says what is sampled. */
void file_events_emit(const struct file_events *events, struct record_sink sink);
/* Before the last tick: defines again, as not counted, the events that `sampled` lacks, by id. */
void file_events_withdraw_unsampled(struct file_events *events, const bool *sampled,
                                    struct record_sink sink);
