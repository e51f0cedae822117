#include "collect/budget/deferred/proc_switches.h"

#include <math.h>
#include <sched.h>
#include <sys/resource.h>

#include "collect/budget/deferred/proc_rows.h"

static double reaped_switches(void)
{
    struct rusage reaped = {0};
    getrusage(RUSAGE_CHILDREN, &reaped);
    return (double)(reaped.ru_nvcsw + reaped.ru_nivcsw);
}

void proc_switches_start(struct proc_switches *switches, struct dispatcher *dispatcher)
{
    *switches = (struct proc_switches){.dispatcher = dispatcher, .accounted = reaped_switches()};
    vec_each_pointer (thread, &dispatcher->target->tasks.threads)
        switches->accounted += thread->proc_row.last.switches;
}

void proc_switches_free(struct proc_switches *switches)
{
    vec_free(&switches->threads);
}

/* /proc keeps no count of the migrations of a thread that has exited. So records can be spared only
 * for a thread that is bound to one CPU, and cannot migrate. */
static bool needs_no_records(const struct thread *thread)
{
    struct cpuset allowed = {0};
    return thread->load.inherited_only && !thread_exited(thread) &&
           !isnan(thread->proc_row.last.migrations) &&
           sched_getaffinity(thread->tid, sizeof(allowed), (cpu_set_t *)&allowed) == 0 &&
           cpuset_count(&allowed) == 1;
}

void proc_switches_take_over(struct proc_switches *switches)
{
    struct target_state *target = switches->dispatcher->target;
    struct event_set *set = event_sets_find(&target->sets, SET_SWITCHES);
    if (!set || switches->threads.count || switches->dispatcher->waits->enabled)
        return;
    vec_each_pointer (thread, &target->tasks.threads)
        if (!thread_exited(thread) && !needs_no_records(thread))
            return;
    switches->last_serial = target->tasks.last_serial;
    event_sets_rest(&target->sets, set, true);
    vec_each_pointer (thread, &target->tasks.threads) {
        proc_rows_read(thread);
        if (!thread_exited(thread))
            vec_push(&switches->threads, (struct switcher){thread->serial, thread->proc_row.last});
    }
}

static void count(struct ring_activity *all, struct thread *thread, struct proc_counts *counted)
{
    const struct proc_counts now = thread->proc_row.last;
    const uint32_t switches = (uint32_t)fmax(now.switches - counted->switches, 0);
    const uint32_t migrations = (uint32_t)fmax(now.migrations - counted->migrations, 0);
    thread->activity.switches += switches;
    thread->activity.migrations += migrations;
    all->switches += switches;
    all->migrations += migrations;
    *counted = now;
}

static struct thread *thread_of(const struct proc_switches *switches,
                                const struct switcher *switcher)
{
    return map_get_pointer(&switches->dispatcher->target->tasks.by_serial, switcher->serial);
}

static void count_all(struct proc_switches *switches, bool afresh)
{
    vec_each (switcher, &switches->threads) {
        struct thread *thread = thread_of(switches, switcher);
        if (thread && afresh)
            proc_rows_read(thread);
        if (thread)
            count(&switches->dispatcher->activity, thread, &switcher->counted);
    }
}

void proc_switches_follow(struct proc_switches *switches)
{
    if (!switches->dispatcher)
        return;
    struct target_state *target = switches->dispatcher->target;
    switches->was_paused |= target->sets.paused;
    if (!switches->threads.count)
        return;
    bool goes_on = target->tasks.last_serial == switches->last_serial;
    switches->missed |= !goes_on;
    vec_each (switcher, &switches->threads) {
        const struct thread *thread = thread_of(switches, switcher);
        struct proc_schedule schedule;
        const bool fits = thread && needs_no_records(thread);
        /* It may be gone before its EXIT record is read. */
        switches->missed |= !fits && (!thread || thread_exited(thread) ||
                                      !proc_schedule(thread->process->pid, thread->tid, &schedule));
        goes_on &= fits;
    }
    count_all(switches, !goes_on);
    if (goes_on)
        return;
    switches->threads.count = 0;
    struct event_set *set = event_sets_find(&target->sets, SET_SWITCHES);
    if (set)
        event_sets_rest(&target->sets, set, false);
}

void proc_switches_end_interval(struct proc_switches *switches)
{
    struct target_state *target = switches->dispatcher->target;
    struct ring_activity *activity = &switches->dispatcher->activity;
    count_all(switches, true);
    proc_switches_follow(switches);
    if (!switches->missed)
        return;
    switches->missed = false;
    /* It is negative if the command is yet to be reaped, or has ignored a child's end. */
    const double rest = reaped_switches() - switches->accounted - (double)activity->switches;
    if (rest >= 0 && !switches->was_paused && !target->tasks.processes.count) {
        activity->switches += (uint64_t)rest;
        return;
    }
    activity->switches_lost = true;
    notices_set(&target->notices, "switches",
                "some context switches were missed as a thread began or ended, since they were "
                "read from /proc to spare the target; run as root, or with --overhead 0");
}

void proc_switches_note_counted(struct proc_switches *switches)
{
    switches->accounted += (double)switches->dispatcher->activity.switches;
}
