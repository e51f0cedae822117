/* Brings the open event sets in step with the plan, leaving alone those that stay. */
#pragma once

#include "collect/descriptors/sample_periods.h"
#include "collect/rings/ring_dispatch.h"
#include "collect/tasks/cpus.h"

struct reconfiguration {
    struct dispatcher *dispatcher;
    struct cpus *cpus;                 /* NULL for a target made of threads */
    size_t asked_size[RING_SET_COUNT]; /* of each set's rings; what they got may be less */
    struct open_list list;
    struct sample_periods periods;
    size_t first_new; /* the index of the first event set that this change added */
    bool fits;
    bool rows_closed; /* the threads' own hardware counters, so as to pin or unpin them */
};

/* Opens what is new, as warming sets. Samplers that are going are closed first, to free their
 * hardware counters; counters that are going stay until reconfigure_finish, so that the interval
 * under way can be closed with them. */
bool reconfigure_begin(struct reconfiguration *change, const struct plan_view *plan,
                       struct sampling_choice choice, struct error *err);
/* After reconfigure_begin: whether a sampler that should count could not follow every thread. */
bool reconfigure_leaves_threads_uncounted(const struct reconfiguration *change);
/* Closes what a failed reconfigure_begin opened. Begin again with the former plan after it. */
void reconfigure_cancel(struct reconfiguration *change);
void reconfigure_finish(struct reconfiguration *change);

/* Whether a CPU has come online that has no rings. The next reconfigure_begin adds them. */
bool reconfigure_lacks_cpus(const struct target_state *target);
