/* Brings the open layers in step with a recipe, leaving alone those that stay. */
#pragma once

#include "collect/tasks/cpus.h"

struct arrangement {
    size_t asked_size[BANK_COUNT]; /* of each bank; what it got may be less */
    struct recipe recipe;
    bool fits;
};

/* Opens what is new, as warming layers. Samplers that are going are closed first, to free their
 * hardware counters; counters that are going stay until arrange_finish, so that the interval under
 * way can be closed with them. `cpus` is NULL for a target made of threads. */
bool arrange_begin(struct arrangement *arrangement, struct watch *watch, struct cpus *cpus,
                   const struct plan_view *plan, struct sampling_choice choice, struct error *err);
void arrange_finish(struct arrangement *arrangement, struct watch *watch);

/* Whether a CPU has come online that has no rings. The next arrange_begin adds them. */
bool arrange_lacks_cpus(const struct watch *watch);
