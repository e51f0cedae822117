/* The plan as it is opened on the target, with whatever else decides what is sampled.
 *
 * A change has two steps. `active_plan_begin_change` opens the new events beside the old ones, and
 * `active_plan_put_in_force` closes the old ones and tells the stream. Between the two,
 * `reconfigure_cancel` takes it back. */
#pragma once

#include "collect/budget/budget.h"
#include "collect/contention.h"
#include "collect/descriptors/reconfigure.h"
#include "collect/emit_plan.h"
#include "collect/evidence/automatic.h"
#include "collect/evidence/runtime_watch.h"
#include "collect/tasks/per_thread.h"

struct active_plan {
    struct target_state *target;
    struct dispatcher *dispatcher;
    struct plan *plan;
    struct sampling_choice choice; /* as asked for */
    uint32_t asked_evidence;
    struct automatic_evidence automatic;
    struct runtime_watch runtimes;
    struct contention contention;
    struct overhead_budget overhead;
    struct row_budget rows;
    struct reconfiguration change;
    struct emitted_plan emitted;
};

void active_plan_free(struct active_plan *active);

/* What was asked for, plus what automatic evidence and the target's runtimes need now. */
struct sampling_choice active_plan_choice(const struct active_plan *active);

/* Plans again for other conditions, and opens nothing. False if the plan is as it was. */
bool active_plan_adapt(struct active_plan *active, struct plan_conditions conditions);
/* Pinned events on whole CPUs would take the counters that the planner's trials look for, so they
 * are switched off while the plan is edited. */
void active_plan_yield_to_trials(struct active_plan *active, bool yield);

bool active_plan_begin_change(struct active_plan *active, struct error *err);
void active_plan_put_in_force(struct active_plan *active, uint64_t into_interval_ns);
/* Both steps, for a change that the stream need not know of, such as a sampler's period. */
void active_plan_reopen(struct active_plan *active);

/* Opens the deferred counters now. /proc, which stands in for them, knows of no pause and has no
 * figure for most events. */
void active_plan_release_deferred(struct active_plan *active);
/* Stops deferring counters, if deferring them is still on trial. */
void active_plan_end_deferral_trial(struct active_plan *active);
/* Reads each process's mappings from /proc, for those made before they were followed. */
void active_plan_reload_maps(struct active_plan *active);
