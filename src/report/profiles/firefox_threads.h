/* The tracks of a Firefox profile: each thread's samples and markers. */
#pragma once

#include "model/timeline/timeline.h"
#include "report/profiles/firefox_tables.h"

struct firefox_main_thread {
    size_t index; /* among the tracks */
    int32_t pid;
};

/* Adds the members "threads", and returns the track under which the counters belong. */
struct firefox_main_thread firefox_add_threads(struct buffer *out, struct firefox_tables *tables,
                                               const struct timeline *timeline);
/* Adds the member "markerSchema", which describes those markers. */
void firefox_add_marker_schema(struct buffer *out);

/* Adds nanoseconds as the format's milliseconds, to the microsecond. */
void firefox_add_ms(struct buffer *out, double ns);
/* The unit of a sample's CPU use, or NULL if the sampled event does not tell it. */
const char *firefox_cpu_unit(const struct snapshot *run);
