/* Looks at the sizes of the target's processes, a few times a second while they grow, and hands
 * their trends to the analyser. That reads one small file for each, and costs the target nothing.
 */
#pragma once

#include "collect/tasks/tasks.h"

/* A zeroed one is ready. */
struct process_sizes {
    struct map processes; /* by pid */
    uint64_t looks;
    size_t next; /* in a large target, processes take turns */
    uint64_t first_ns;
    uint64_t grew_ns;  /* when a process last reached a new height */
    uint64_t ready_ns; /* a call after this looks, */
    uint64_t due_ns;   /* and one should come by this */
    bool rising;       /* some process is, so its page faults are worth sampling */
};

/* Looks if a look is due. `sampled` says whether page faults are. */
void process_sizes_look(struct process_sizes *sizes, struct tasks *tasks, bool sampled);
void process_sizes_free(struct process_sizes *sizes);
