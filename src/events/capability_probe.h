/* Finds out what this kernel allows and which events really count, by trying. */
#pragma once

#include "events/names/libpfm.h"
#include "events/names/resolved_event.h"
#include "events/plan_types.h"
#include "events/prober.h"

enum pmu_health {
    PMU_WORKS,
    PMU_ABSENT,
    PMU_DEAD, /* events open, but count nothing */
    PMU_FORBIDDEN,
};

struct capabilities {
    const struct machine *machine;
    const struct prober *prober;
    bool per_cpu;
    struct plan_abilities abilities;
    enum pmu_health health;
    /* The first dead counter and those after it. KVM backs each of a guest's counters with an event
     * of the host, and one that gets no counter there reads 0 while it seems to run. */
    size_t unusable_counters;
    struct event_part padding; /* an event that fits any of them */
};

/* Fails, with the diagnosis, if perf events are refused altogether. */
bool capabilities_probe(struct capabilities *caps, const struct machine *machine,
                        const struct prober *prober, bool per_cpu, struct error *err);

/* Leaves the event in a form that opens, or unavailable with the reason. */
void capabilities_try(const struct capabilities *caps, struct resolved_event *resolved);
/* Opens one part as it is. Returns 0 or an errno. */
int capabilities_open_part(const struct capabilities *caps, const struct event_part *part);
/* Whether these groups of one core PMU can all be on the counters at once. */
bool capabilities_runs(const struct capabilities *caps, const struct probe_member *members,
                       size_t count);

/* How many events of one kind a core PMU counts at once, beside whatever holds counters now. */
struct counter_census capabilities_count_counters(const struct capabilities *caps, size_t core);

/* Why there are no hardware figures, in a few words. */
const char *capabilities_health_text(const struct capabilities *caps);
/* Why kernel mode is not measured, and what mends it. */
void capabilities_explain_user_only(const struct capabilities *caps, struct error *err);
