/* The recent sizes of one process, and whether they rise steadily. Growth is judged by the lowest
 * size in each third of a stretch of time, so memory that comes and goes does not count. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    SIZE_POINTS = 128
};

struct size_point {
    double seconds;
    double bytes;
};

/* Oldest first. A zeroed one is empty. */
struct size_history {
    struct size_point points[SIZE_POINTS];
    size_t count;
};

struct size_trend {
    double bytes_per_s; /* if it is not steady, the net change; NAN with too few sizes */
    double seconds;     /* the stretch that it is of, which ends now */
    bool steady;
};

void size_history_add(struct size_history *history, double seconds, double bytes);
/* Of the longest stretch with steady growth, or else of the whole history. */
struct size_trend size_trend_of(const struct size_history *history);
/* An earlier and weaker sign than steady growth: it has kept reaching new heights of late. */
bool size_is_rising(const struct size_history *history);
