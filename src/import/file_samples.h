/* Counts the samples of a perf.data file, and hands them to the analyser. */
#pragma once

#include "import/file_threads.h"
#include "import/import_notices.h"

/* Set all but the last two, which start zeroed. */
struct file_samples {
    const struct perf_header *header;
    struct file_threads *threads;
    struct import_findings *findings;
    bool native;            /* the registers are those of this machine's kind of CPU */
    struct map last_counts; /* of the events that a group's leader reads, by their ids */
    bool sampled[IMPORT_MAX_EVENTS + 1]; /* by event id: a sample was of it, or read it */
};

/* `now` counts from the start of the run. */
void file_samples_take(struct file_samples *samples, const struct perf_file_record *taken,
                       uint64_t now);
void file_samples_free(struct file_samples *samples);
