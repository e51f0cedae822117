/* Puts records in the order of their times. perf copies one CPU's ring after another, so a file is
 * in order only over longer stretches. */
#pragma once

#include "base/vec.h"
#include "import/file/record_blocks.h"

struct timed_record {
    uint64_t time;
    uint64_t serial;
    struct held_record held;
    size_t event;
};

/* A zeroed one is empty. */
struct time_order {
    VEC(struct timed_record) heap;
    uint64_t serial;
};

/* Those of one time keep the order in which they were added. */
void time_order_add(struct time_order *order, struct held_record held, uint64_t time, size_t event);
/* The oldest record, unless it is newer than `due`; else none. */
struct timed_record time_order_take(struct time_order *order, uint64_t due);
