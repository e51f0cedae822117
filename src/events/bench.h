/* The test bench: finds out what this kernel allows and which events really count, by trying. */
#pragma once

#include "events/plan.h"
#include "events/prober.h"
#include "events/spec.h"

enum pmu_health {
    PMU_WORKS,
    PMU_ABSENT,
    PMU_DEAD, /* events open, but count nothing */
    PMU_FORBIDDEN,
};

struct bench {
    const struct machine *machine;
    const struct prober *prober;
    bool per_cpu;
    struct plan_abilities abilities;
    enum pmu_health health;
};

/* Fails, with the diagnosis, if perf events are refused altogether. */
bool bench_open(struct bench *bench, const struct machine *machine, const struct prober *prober,
                bool per_cpu, struct error *err);

/* Leaves the event in a form that opens, or unavailable with the reason. */
void bench_try(const struct bench *bench, struct spec *spec);
/* Opens one part as it is. Returns 0 or an errno. */
int bench_open_part(const struct bench *bench, const struct event_part *part);
/* Whether these groups of one core PMU can all be on the counters at once. */
bool bench_runs(const struct bench *bench, const struct probe_member *members, size_t count);

/* How many events of one kind a core PMU counts at once, beside whatever holds counters now. */
size_t bench_count_counters(const struct bench *bench, size_t core);

/* Why there are no hardware figures, in a few words. */
const char *bench_health_text(const struct bench *bench);
/* Why kernel mode is not measured, and what mends it. */
void bench_explain_user_only(const struct bench *bench, struct error *err);
