#include "collect/control/adjustments.h"

#include "base/os/clock.h"

void adjust_to_runtimes(struct active_plan *active, const struct intervals *intervals)
{
    struct error ignored;
    if (active->change.periods.reopen ||
        !runtime_watch_look(&active->runtimes, &active->target->tasks, clock_now()))
        return;
    active_plan_end_deferral_trial(active);
    active_plan_begin_change(active, &ignored);
    active_plan_put_in_force(
        active, active->target->measuring ? intervals_measured_ns(intervals, clock_now()) : 0);
}

uint64_t adjust_to_budget(struct active_plan *active)
{
    const uint64_t again = budget_work(&active->overhead);
    /* A sampler that is due to be replaced must keep its counts until the tick. */
    if (active->change.periods.reopen)
        return again;
    const struct sampling_choice before = active->choice;
    active->choice.boost = active->overhead.boost;
    active->choice.wakeup = active->overhead.wakeup.wanted;
    if (active->choice.boost != before.boost || active->choice.wakeup > before.wakeup)
        active_plan_reopen(active);
    return again;
}

uint64_t adjust_to_memory(struct active_plan *active, struct process_sizes *sizes)
{
    struct fault_period *faults = &active->dispatcher->faults;
    const bool paused = active->target->sets.paused;
    const bool sampled = active_plan_choice(active).faults;
    if (!sampled || paused)
        faults->since_ns = 0;
    else if (fault_period_review(faults, clock_now()))
        active_plan_reopen(active);
    if (paused || !(sampled || evidence_in(active->automatic.allowed, EVIDENCE_MEMORY)))
        return 0;
    process_sizes_look(sizes, &active->target->tasks, sampled);
    active->automatic.memory_rises = sizes->rising;
    return sizes->due_ns;
}

/* Opening a tracepoint can wait hundreds of milliseconds for a lock in the kernel, and a sampler
 * that is being replaced takes no samples meanwhile. So new evidence comes on without them first.
 */
static void open_without_new_tracepoints(struct active_plan *active,
                                         const struct intervals *intervals, uint32_t before)
{
    const uint32_t wanted = active->automatic.on;
    const uint64_t wake_tracepoint = active->choice.wake_tracepoint;
    const uint32_t syscalls = evidence_bit(EVIDENCE_SYSCALLS);
    struct error ignored;
    if (!(wanted & ~before & ~syscalls) || (before & ~wanted))
        return;
    active->automatic.on = wanted & (before | ~syscalls);
    if (!active->dispatcher->waits->enabled)
        active->choice.wake_tracepoint = 0;
    if (active_plan_begin_change(active, &ignored))
        active_plan_put_in_force(active, intervals_measured_ns(intervals, clock_now()));
    else
        reconfigure_cancel(&active->change);
    active->automatic.on = wanted;
    active->choice.wake_tracepoint = wake_tracepoint;
}

uint64_t adjust_to_signs(struct active_plan *active, const struct intervals *intervals)
{
    struct automatic_evidence *automatic = &active->automatic;
    const uint32_t before = automatic->on;
    struct error err;
    /* Waits that were asked for must also learn when the target spawns. */
    const bool wakes = active->choice.off_cpu && active->choice.wake_tracepoint &&
                       !target_is_per_cpu(active->target);
    if ((!automatic->allowed && !wakes) || active->target->sets.paused ||
        active->change.periods.reopen)
        return 0;
    automatic->resting = syscall_tracer_must_close(active->dispatcher->syscalls)
                             ? evidence_bit(EVIDENCE_SYSCALLS)
                             : 0;
    const bool spawned = automatic->spawns;
    const bool changed = automatic_look(automatic, &active->target->tasks, active->overhead.limit);
    if (!changed && !(wakes && automatic->spawns != spawned))
        return automatic->due_ns;
    if (wakes && automatic->spawns)
        notices_set(&active->target->notices, "wakers",
                    "wakers are not sampled while the target starts 100 threads or processes a "
                    "second, since that would slow each start; --overhead 0 samples them");
    syscall_tracer_settle(active->dispatcher->syscalls);
    /* Closing a tracepoint takes a while, in which nothing is gathered. */
    const uint64_t closed_ns = before & ~automatic->on ? clock_now() : 0;
    active_plan_end_deferral_trial(active);
    open_without_new_tracepoints(active, intervals, before);
    if (!active_plan_begin_change(active, &err)) {
        reconfigure_cancel(&active->change);
        automatic_forbid(automatic, automatic->on & ~before);
        active_plan_begin_change(active, &err);
    }
    active_plan_put_in_force(
        active, intervals_measured_ns(intervals, earliest_due(closed_ns, clock_now())));
    return automatic->due_ns;
}
