#include "events/event.h"

enum {
    INTEL_MEM_LOADS_AUX = 0x8203
};

bool event_part_split_load_aux(struct event_part *sampler, struct event_part *leader)
{
    struct perf_event_attr *attr = &sampler->attr;
    if (!sampler->needs_load_aux || !(attr->sample_type & PERF_SAMPLE_DATA_SRC))
        return false;
    /* The kernel wants one clock for a whole group. */
    *leader = (struct event_part){.attr = {.type = attr->type,
                                           .config = INTEL_MEM_LOADS_AUX,
                                           .pinned = attr->pinned,
                                           .exclude_user = attr->exclude_user,
                                           .exclude_kernel = attr->exclude_kernel,
                                           .exclude_hv = attr->exclude_hv,
                                           .exclude_guest = attr->exclude_guest,
                                           .use_clockid = attr->use_clockid,
                                           .clockid = attr->clockid},
                                  .cpus = sampler->cpus,
                                  .bound = sampler->bound};
    attr->pinned = 0;
    return true;
}
