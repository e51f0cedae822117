#include "collect/control/intervals.h"

#include "base/os/clock.h"
#include "base/os/kept_file.h"
#include "collect/counting/count_cpus.h"
#include "collect/programs/commands.h"

enum {
    EXITED_KEPT = 4096 /* after so many exits, those with nothing to report are freed early */
};

static void clear_activity(struct intervals *intervals)
{
    struct active_plan *active = intervals->active;
    struct target_state *target = active->target;
    active->dispatcher->activity = (struct ring_activity){0};
    map_free(&active->dispatcher->estimates);
    target->exits = 0;
    target->uncovered_exit = false;
    vec_each_pointer (thread, &target->tasks.threads) {
        thread->activity = (struct thread_activity){0};
        thread->proc_row = (struct proc_row){.last = thread->proc_row.last};
    }
}

void intervals_start(struct intervals *intervals)
{
    struct active_plan *active = intervals->active;
    struct target_state *target = active->target;
    clear_activity(intervals);
    intervals->start_ns = intervals->resumed_ns = clock_now();
    target->tasks.start_ns = intervals->start_ns;
    active->dispatcher->lost_reported = active->dispatcher->lost;
    target->measuring = true;
    if (target_is_per_cpu(target))
        count_cpus_start(intervals->cpus);
    else
        count_threads_start(&intervals->counting);
    if (!target->sets.paused)
        waits_start(active->dispatcher->waits);
    budget_start(&active->overhead, intervals->start_ns);
}

uint64_t intervals_measured_ns(const struct intervals *intervals, uint64_t now)
{
    return intervals->measured_ns + now - intervals->resumed_ns;
}

static void stop_stopwatch(struct intervals *intervals, uint64_t now)
{
    struct active_plan *active = intervals->active;
    if (!active->target->sets.paused)
        intervals->measured_ns += now - intervals->resumed_ns;
    intervals->resumed_ns = now;
}

void intervals_set_measuring(struct intervals *intervals, bool on)
{
    struct active_plan *active = intervals->active;
    struct target_state *target = active->target;
    if (target->sets.paused != on)
        return;
    active_plan_release_deferred(active);
    if (target_is_per_cpu(target))
        cpus_read_times(intervals->cpus, !on);
    stop_stopwatch(intervals, clock_now());
    intervals->counting.paused = true;
    event_sets_set_paused(&target->sets, !on);
    dispatch_rings(active->dispatcher);
    target->programs.paused = !on;
    if (on)
        waits_start(active->dispatcher->waits);
    else
        waits_pause(active->dispatcher->waits);
}

void intervals_trim_exited(struct intervals *intervals)
{
    struct target_state *target = intervals->active->target;
    if (target->tasks.exited > intervals->exited_kept + EXITED_KEPT) {
        target_free_exited(target, false);
        intervals->exited_kept = target->tasks.exited;
    }
}

static void follow_hotplug(struct intervals *intervals)
{
    struct active_plan *active = intervals->active;
    struct target_state *target = active->target;
    struct error err;
    target->tasks_lost |= cpus_drop_dead(intervals->cpus);
    if (reconfigure_lacks_cpus(target)) {
        active_plan_reopen(active);
    } else if (target_is_per_cpu(target)) {
        cpus_attach(intervals->cpus, &err);
    }
}

/* `changing` says that a change of plan has begun, and is put in force next. */
static void close_interval(struct intervals *intervals, bool changing)
{
    struct active_plan *active = intervals->active;
    struct target_state *target = active->target;
    syscall_tracer_settle(active->dispatcher->syscalls);
    deferred_counters_work(&active->overhead.deferred, clock_now());
    proc_switches_end_interval(&active->overhead.deferred.switches);
    const uint64_t now =
        target_is_per_cpu(target) ? clock_now() : count_threads_read(&intervals->counting);
    stop_stopwatch(intervals, now);
    struct tick_record tick = {
        .elapsed_ns = now - intervals->start_ns,
        .interval_ns = intervals->measured_ns,
        .delay_ns = intervals->delay_ns,
        .paused = target->sets.paused,
    };
    intervals->measured_ns = 0;

    struct thread_coverage coverage = {0};
    if (target_is_per_cpu(target))
        count_cpus(intervals->cpus, active->dispatcher, &active->emitted, &tick);
    else
        coverage = count_threads(&intervals->counting, &active->emitted, &tick);
    kept_files_close_unused();
    subtotals_end_interval(&intervals->subtotals);
    commands_end_interval(&target->tasks, now);
    programs_end_interval(&target->programs, &target->tasks, target->lineage_doubted);
    vec_each_pointer (thread, &target->tasks.threads)
        if (thread_exited(thread))
            tasks_announce_exit(&target->tasks, thread);
    tick.lost = dispatch_take_lost(active->dispatcher);
    tick.dropped = active->dispatcher->activity.dropped;
    tick.throttled = active->dispatcher->activity.throttled;
    const uint32_t asked_waits = active->choice.off_cpu ? evidence_bit(EVIDENCE_WAITS) : 0;
    budget_end_interval(&active->overhead, &tick, active->asked_evidence | asked_waits);
    notice_shortfalls(target, &tick, coverage, &intervals->yield);
    queue_add_record(target->queue, RECORD_TICK)->tick = tick;
    queue_flush(target->queue);

    target_free_exited(target, true);
    intervals->exited_kept = 0;
    if (!target_is_per_cpu(target) && !changing) {
        per_thread_open_queued(&active->rows, target, false);
        per_thread_rebalance(&active->rows, target, coverage.unexplained);
    }
    sample_periods_calibrate(&active->change.periods, &target->sets, &active->emitted,
                             active->dispatcher->activity.split);
    event_sets_end_interval(&target->sets);
    clear_activity(intervals);
    if (!changing)
        follow_hotplug(intervals);
}

void intervals_finish_change(struct intervals *intervals)
{
    struct active_plan *active = intervals->active;
    if (active->target->measuring) {
        dispatch_rings(active->dispatcher);
        close_interval(intervals, true);
    }
    active_plan_put_in_force(active, 0);
}

/* True if the plan or a sampler changed, which closes the interval. */
static bool follow_conditions(struct intervals *intervals)
{
    struct active_plan *active = intervals->active;
    const struct plan_view *plan = plan_view(active->plan);
    const struct plan_conditions before = plan->conditions;
    const bool throttled = active->dispatcher->activity.throttled;
    struct error ignored;
    if (!active_plan_adapt(active, contention_review(&active->contention, plan, throttled)) &&
        !active->change.periods.reopen)
        return false;
    if (!active_plan_begin_change(active, &ignored)) {
        reconfigure_cancel(&active->change);
        active_plan_adapt(active, before);
        active_plan_begin_change(active, &ignored);
    }
    intervals_finish_change(intervals);
    return true;
}

void intervals_tick(struct intervals *intervals)
{
    dispatch_rings(intervals->active->dispatcher);
    if (!follow_conditions(intervals))
        close_interval(intervals, false);
}
