#include "collect/control/active_plan.h"

#include "collect/coverage_notices.h"
#include "collect/waits/thread_times.h"

void active_plan_free(struct active_plan *active)
{
    budget_free(&active->overhead);
    vec_free(&active->change.list.sets);
    vec_free(&active->change.periods.all);
    emitted_plan_free(&active->emitted);
}

struct sampling_choice active_plan_choice(const struct active_plan *active)
{
    struct sampling_choice asked = active->choice;
    /* One interpreter somewhere on the machine is no reason to copy every CPU's stacks. */
    if (active->target->scope != SCOPE_CPUS || asked.call_graph != CALL_GRAPH_NONE)
        asked.samples_per_read = active->runtimes.samples_per_read;
    asked.fault_period = fault_period_now(&active->dispatcher->faults);
    if (asked.off_cpu ? active->automatic.spawns : !automatic_samples_wakes(&active->automatic))
        asked.wake_tracepoint = 0;
    return automatic_choice(asked, active->asked_evidence | active->automatic.on);
}

static bool open_plan(struct active_plan *active, struct error *err)
{
    if (active_plan_choice(active).syscalls && !active->choice.tracepoints.enter)
        active->choice.tracepoints = syscall_tracer_prepare(active->dispatcher->syscalls);
    return reconfigure_begin(&active->change, plan_view(active->plan), active_plan_choice(active),
                             err);
}

/* Samplers need a descriptor for each CPU. Where those run short, plain counters give the totals.
 */
bool active_plan_begin_change(struct active_plan *active, struct error *err)
{
    if (!open_plan(active, err))
        return false;
    struct plan_conditions conditions = plan_view(active->plan)->conditions;
    if (!reconfigure_leaves_threads_uncounted(&active->change))
        return true;
    reconfigure_cancel(&active->change);
    conditions.count_apart = true;
    plan_adapt(active->plan, conditions, err);
    return open_plan(active, err);
}

void active_plan_yield_to_trials(struct active_plan *active, bool yield)
{
    if (target_is_per_cpu(active->target))
        event_sets_switch_pinned(&active->target->sets, !yield);
}

static bool same_conditions(struct plan_conditions a, struct plan_conditions b)
{
    return a.sharing == b.sharing && a.count_apart == b.count_apart;
}

bool active_plan_adapt(struct active_plan *active, struct plan_conditions conditions)
{
    struct error ignored;
    if (same_conditions(conditions, plan_view(active->plan)->conditions))
        return false;
    active_plan_yield_to_trials(active, true);
    const bool changed = plan_adapt(active->plan, conditions, &ignored);
    active_plan_yield_to_trials(active, false);
    return changed;
}

/* The stacks that a runtime needs give callers too, which the reading may use. */
static uint32_t automatic_kinds(const struct active_plan *active)
{
    const uint32_t callers =
        active_plan_choice(active).samples_per_read ? evidence_bit(EVIDENCE_CALL_GRAPHS) : 0;
    return active->automatic.on | (callers & active->automatic.allowed);
}

void active_plan_put_in_force(struct active_plan *active, uint64_t into_interval_ns)
{
    struct target_state *target = active->target;
    const struct plan_view *plan = plan_view(active->plan);
    struct wait_tracker *waits = active->dispatcher->waits;
    const bool off_cpu = active_plan_choice(active).off_cpu;
    reconfigure_finish(&active->change);
    budget_follow_sets(&active->overhead);
    per_thread_open_queued(&active->rows, target, true);
    emit_plan(&active->emitted, target->queue, &target->notices, plan,
              (struct sampling_record){.call_graph = active->choice.call_graph,
                                       .off_cpu = active->choice.off_cpu,
                                       .waits_estimated = off_cpu && !plan->abilities.kernel_mode,
                                       .thread_times =
                                           !target_is_per_cpu(target) && proc_keeps_schedules(),
                                       .asked = active->asked_evidence,
                                       .automatic = automatic_kinds(active),
                                       .into_interval_ns = into_interval_ns});

    target->tasks.needs_maps |= plan->sampler_count || off_cpu ||
                                active_plan_choice(active).faults ||
                                active_plan_choice(active).syscalls;
    const bool starts_waits = off_cpu && !waits->enabled;
    waits->enabled = off_cpu;
    if (starts_waits && target->measuring)
        waits_start(waits);
    if (waits->gives_times && !active->choice.off_cpu)
        thread_times_start(&target->tasks);
    waits->gives_times = active->choice.off_cpu;
    notice_estimates(target, active->choice.off_cpu);
    contention_follow(&active->contention, plan);
}

void active_plan_end_deferral_trial(struct active_plan *active)
{
    if (active->overhead.deferred.trial_ns)
        deferred_counters_release(&active->overhead.deferred);
}

void active_plan_reopen(struct active_plan *active)
{
    struct error ignored;
    active_plan_end_deferral_trial(active);
    active_plan_begin_change(active, &ignored);
    reconfigure_finish(&active->change);
    budget_follow_sets(&active->overhead);
}

void active_plan_reload_maps(struct active_plan *active)
{
    struct tasks *tasks = &active->target->tasks;
    map_each (process, &tasks->processes)
        tasks_load_maps(tasks, tasks_any_thread(tasks, process->pointer));
    vec_each_pointer (thread, &tasks->threads)
        thread->stack_region = 0;
}

void active_plan_release_deferred(struct active_plan *active)
{
    deferred_counters_release(&active->overhead.deferred);
    per_thread_open_queued(&active->rows, active->target, true);
}
