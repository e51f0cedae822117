/* Puts records in the order of their times. perf copies one CPU's ring after another, so a file is
 * in order only over longer stretches. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "base/vec.h"

enum {
    TIME_ORDER_LIMIT = 256 << 20 /* bytes; past it, the oldest record is due whatever may follow */
};

struct timed_record {
    uint64_t time;
    uint64_t serial;
    struct perf_event_header *record;
    size_t event;
};

/* A zeroed one is empty. */
struct time_order {
    VEC(struct timed_record) heap;
    uint64_t serial;
    size_t bytes;
    uint64_t due; /* the caller raises it: no record that is older is still to come */
};

/* Takes over `record`. */
void time_order_add(struct time_order *order, struct perf_event_header *record, uint64_t time,
                    size_t event);
/* The oldest record, for the caller to free, if it is due; else its `record` is NULL. */
struct timed_record time_order_take(struct time_order *order);
void time_order_free(struct time_order *order);
