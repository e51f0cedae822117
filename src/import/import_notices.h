/* Says what a perf.data file lacks, and what in it perftop leaves out. */
#pragma once

#include "collect/notices.h"
#include "import/file/perf_file.h"
#include "import/file_events.h"

/* What has come up among the records so far. */
struct import_findings {
    uint64_t samples;
    uint64_t idle_samples; /* of a clock, on a CPU with nothing to run */
    uint64_t lost;
    uint64_t throttled;
    uint64_t unfollowed;    /* new threads and processes that did not inherit the events */
    bool foreign_stacks;    /* copies of stacks, from another kind of CPU */
    const char *unverified; /* a binary that was used though it has no recorded build-id */
    const char *refused;    /* one that proved to be another build */
    bool ended;
};

void import_notices_update(struct notices *notices, const struct perf_file *file,
                           const struct file_events *events,
                           const struct import_findings *findings);
