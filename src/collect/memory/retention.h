/* The analyser's side of memory: it checks each process's sampled pages against its page map, and
 * at every tick reports its growth and the stacks that first touched what stays. */
#pragma once

#include "base/map.h"
#include "collect/analyser/analyser_queue.h"

/* A zeroed one is ready. */
struct retention {
    struct map processes; /* by pid */
    size_t samples;
    uint64_t rest_until_ns; /* checks take a small share of the time */
};

void retention_take_fault(struct retention *retention, const struct queue_sample *sample,
                          uint32_t stack);
void retention_take_size(struct retention *retention, const struct queue_size *size);
/* After an exit or an exec. What was last known of the process is still reported. */
void retention_end_process(struct retention *retention, pid_t pid);
/* Call it just before a tick. */
void retention_emit(struct retention *retention, struct record_sink sink);
void retention_free(struct retention *retention);
