/* The target's memory: how each process grows, and which stacks first touched the pages that stay.
 * That is not always the code that allocated them. Bytes by stack are estimates from samples. */
#pragma once

#include "model/snapshot.h"

struct retained_stack {
    uint32_t stack; /* see stack_frames; 0 stands for many small ones */
    int32_t pid;
    double bytes;
    double samples;
    double bytes_per_s; /* what it has gained of late; NAN until that is known */
};

struct process_memory {
    int32_t pid;
    const char *name;
    double resident_bytes;
    double anonymous_bytes;
    double bytes_per_s; /* of anonymous memory */
    double seconds;     /* the stretch that this is of */
    bool steady;        /* it grew throughout, and beyond any earlier size */
    bool pages_denied;
    bool faults_unseen; /* many of its pages come with no fault that can be sampled */
    bool ended;
    bool latest; /* it is in the latest report of any process */
    const struct retained_stack *stacks;
    size_t stack_count;
};

struct target_memory {
    const struct process_memory *processes; /* with some that have ended */
    size_t process_count;
    double resident_bytes; /* as last known; NAN if it never was */
    double bytes_per_s;    /* NAN if sizes were not followed */
    struct trend resident;
};

struct retained_table {
    struct retained_stack *rows; /* the largest first; the caller frees them */
    size_t count;
    double bytes;
};

const struct target_memory *memory_of(const struct snapshot *snapshot);
/* Only the total has the processes that ended before the latest report. */
static inline bool memory_in_span(const struct process_memory *process, enum span span)
{
    return process->latest || span == SPAN_TOTAL;
}
/* Of one process, or with 0 of all. */
struct retained_table memory_retained(const struct snapshot *snapshot, enum span span, int32_t pid);
/* The function to name for a stack: as stack_culprit, but past any allocator. NULL for no stack. */
const struct function *memory_toucher(const struct snapshot *snapshot, uint32_t stack);
