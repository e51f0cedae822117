/* What to ask of a snapshot's samples. Every query is a pure function of its snapshot, and any
 * thread may run it. A result borrows names from the snapshot, so keep that while you use it. */
#pragma once

#include <string.h>

#include "model/snapshot.h"

enum window {
    WINDOW_INTERVAL = SPAN_INTERVAL,
    WINDOW_TOTAL = SPAN_TOTAL,
    WINDOW_RECENT, /* each interval weighs half as much after every half-life */
    WINDOW_COUNT,
};

enum {
    HALF_LIFE_S = 3 /* or one delay, if that is longer */
};

enum source {
    SOURCE_CPU,   /* weights are counts of the leading event */
    SOURCE_WAITS, /* weights are nanoseconds blocked, and samples are waits */
};

struct query {
    enum window window;
    enum source source;
    uint32_t thread; /* one thread's id, or 0 */
    int32_t pid;     /* one process, or 0 */
    /* NULL, or text to find in names, in any letter case. It hides rows (in a tree, the stacks
     * without such a frame), and percentages stay those of the unfiltered whole. */
    const char *filter;
    bool inlined; /* in a flat profile, inlined functions bear their own cost */
};

/* What the query selected, before its filter. */
struct query_totals {
    double weight;
    double squares; /* of each sample's weight */
    double samples;
    double seconds; /* the time that they were gathered over */
};

/* The span whose counters go with a window's samples. */
static inline enum span window_span(enum window window)
{
    return window == WINDOW_TOTAL ? SPAN_TOTAL : SPAN_INTERVAL;
}

/* Whether the query's filter accepts this name. */
static inline bool query_matches(const struct query *query, const char *name)
{
    return !query->filter || strcasestr(name, query->filter);
}
