#include "collect/counting/count_threads.h"

#include <math.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/number.h"
#include "base/os/clock.h"
#include "collect/budget/deferred/proc_rows.h"
#include "collect/counting/counter_read.h"
#include "collect/counting/threads/thread_columns.h"
#include "collect/rings/sample_coverage.h"
#include "collect/tasks/proc_rescan.h"
#include "collect/waits/thread_times.h"

enum {
    READ_TRIES = 4,
    HELD_UP_US = 1000,
    REREAD_MOST = 256,     /* threads; a longer reading would only be held up again */
    STAT_READS_MOST = 256, /* in one tick; beyond that, busy threads take turns */
    UNEXPLAINED_MS = 30,   /* less may be the scheduler's rounding to steps of 10 ms */
};

static struct mode_split split_gain(struct mode_split now, struct mode_split before)
{
    return (struct mode_split){saturating_sub(now.user, before.user),
                               saturating_sub(now.kernel, before.kernel)};
}

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static struct rescan_result rescan_and_sum(struct dispatcher *dispatcher)
{
    struct rescan_result sums = rescan_tasks(dispatcher, false);
    struct rusage reaped;
    if (dispatcher->target->scope == SCOPE_COMMAND && getrusage(RUSAGE_CHILDREN, &reaped) == 0) {
        sums.accounted.user += timeval_ns(reaped.ru_utime);
        sums.accounted.kernel += timeval_ns(reaped.ru_stime);
        sums.major_faults += (uint64_t)reaped.ru_majflt;
    }
    return sums;
}

void count_threads_start(struct thread_counting *counting)
{
    struct target_state *target = counting->dispatcher->target;
    counters_read(&target->sets, &target->tasks, true);
    event_sets_end_interval(&target->sets);
    target_free_exited(target, true);
    target->uncovered_exit = false;

    thread_times_start(&target->tasks);
    outside_read(&target->outside, &target->tasks, &(struct outside_limits){0});
    const struct rescan_result sums = rescan_and_sum(counting->dispatcher);
    counting->accounted = sums.accounted;
    counting->major_faults = sums.major_faults;
    counting->paused = target->sets.paused;
    if (target->scope != SCOPE_COMMAND && !counting->paused)
        counting->split = counting->accounted;
}

/* Only a sleep is taken to last. A thread may have left any other state when it was not its turn
 * to be read. */
static bool may_have_changed(const struct thread *thread)
{
    return !thread_exited(thread) && (thread->activity.ran || thread->state != 'S');
}

static void refresh_threads(struct thread_interval *interval,
                            const struct thread_counting *counting, bool split_by_samples)
{
    const struct tasks *tasks = &interval->target->tasks;
    size_t busy = 0;
    size_t unsure = 0;
    vec_each_pointer (thread, &tasks->threads) {
        busy += thread->activity.ran && !thread_exited(thread);
        unsure += may_have_changed(thread);
    }
    interval->times.threads = busy;
    const uint64_t turns = unsure / STAT_READS_MOST + 1;
    vec_each_pointer (thread, &tasks->threads) {
        const struct mode_split before = thread->counts.accounted;
        struct proc_stat stat;
        const bool starved = !thread->activity.ran && thread->state == 'R';
        const bool due = starved || (thread->serial + counting->ticks) % turns == 0;
        if (due && may_have_changed(thread) &&
            proc_thread_stat(thread->process->pid, thread->tid, &stat)) {
            thread_take_stat(thread, &stat);
            thread->activity.runnable = stat.state == 'R';
        }
        if (!split_by_samples)
            thread->activity.split = counting->paused
                                         ? (struct mode_split){0}
                                         : split_gain(thread->counts.accounted, before);
    }
}

static void choose_rows(struct thread_interval *interval, struct tick_record *tick)
{
    struct target_state *target = interval->target;
    const uint64_t now = clock_now();
    vec_each_pointer (thread, &target->tasks.threads) {
        const struct event_fds *clock = event_set_row(target->sets.clock, thread->serial);
        const bool measured =
            ((clock && clock->advanced) || thread->proc_row.used) && !thread->process->in_exec;
        const bool listed = thread->counts.listed || !thread_exited(thread) || measured;
        thread->changed |= thread->counts.listed != listed;
        thread->counts.listed = listed;
        if (thread->activity.ran)
            thread->demand.last_ran_ns = now;
        if (!listed)
            continue;
        tick->threads_total++;
        tick->threads_covered += event_set_covers(target->sets.clock, thread->serial);
        tasks_announce(&target->tasks, thread);
        if (thread->activity.ran || interval->waits->enabled)
            vec_push(&interval->rows, thread);
    }
}

static void emit_rows(struct thread_interval *interval, uint64_t now, uint64_t interval_ns)
{
    struct target_state *target = interval->target;
    const struct event_set *switches = event_sets_find(&target->sets, SET_SWITCHES);
    for (size_t row = 0; row < interval->rows.count; row++) {
        struct thread *thread = interval->rows.items[row];
        struct counts_record *counts = matrix_emit_row(&interval->matrix, row, target->queue,
                                                       RECORD_THREAD_COUNTS, thread->id);
        const double ran_ns = fmax(*matrix_at(&interval->matrix, row, interval->matrix.clock), 0);
        if (interval->waits->enabled && switches &&
            (!thread->activity.ran || event_set_covers(switches, thread->serial)))
            waits_end_interval(interval->waits, thread, now, fmax((double)interval_ns - ran_ns, 0),
                               interval->activity->switches_lost, counts);
        if (!interval->waits->gives_times)
            thread_times_end_interval(thread, &interval->times,
                                      *matrix_at(&interval->matrix, row, interval->matrix.clock),
                                      counts);
    }
}

static struct thread_coverage find_coverage(const struct thread_interval *interval,
                                            struct mode_split accounted)
{
    const struct target_state *target = interval->target;
    const struct event_set *sampler = event_sets_find(&target->sets, SET_SAMPLER);
    struct thread_coverage coverage =
        sample_coverage(interval->matrix.emitted, interval->activity, interval->split);
    /* A sample in a window stands for as many as its weight says. */
    const struct mode_split weights = interval->activity->split;
    const uint64_t period_ns = interval->matrix.emitted->sample_period_ns;
    if (sampler && sampler->cycle && period_ns)
        coverage.taken_samples = (double)(weights.user + weights.kernel) / (double)period_ns;
    double explained_ns = UNEXPLAINED_MS * NS_PER_MS;
    for (size_t row = 0; row < interval->rows.count; row++) {
        const struct thread *thread = interval->rows.items[row];
        explained_ns += fmax(*matrix_at(&interval->matrix, row, interval->matrix.clock), 0);
        coverage.unsampled |= sampler && thread->activity.ran &&
                              !event_set_covers(sampler, thread->serial) &&
                              !(sampler->complete && thread_exited(thread));
    }
    vec_each_pointer (thread, &target->tasks.threads)
        coverage.rowless |=
            !thread->counts.counted && thread_can_open(thread) && !thread->demand.queued;
    coverage.unexplained = (double)(accounted.user + accounted.kernel) > explained_ns;
    /* Threads that ended before the sampler was replaced had the old one. */
    coverage.unsampled &= !sampler || !sampler->carried.running;
    coverage.unsampled |= coverage.unexplained && sampler && !sampler->complete;
    return coverage;
}

/* The scheduler's accounting goes on through a pause, so it says nothing of a region. */
static void choose_split(struct thread_counting *counting, bool by_samples,
                         struct mode_split accounted, bool measured)
{
    if (by_samples && split_known(counting->dispatcher->activity.split))
        counting->split = counting->dispatcher->activity.split;
    else if (!counting->paused && split_known(accounted))
        counting->split = accounted;
    else if (counting->paused && !by_samples)
        counting->split = (struct mode_split){0};
    if (counting->paused && !by_samples && measured)
        notices_set(&counting->dispatcher->target->notices, "region-split",
                    "CPU time is not split into user and kernel in an interval that was partly "
                    "paused; sample the kernel too, as root, or measure a longer region");
}

uint64_t count_threads_read(struct thread_counting *counting)
{
    struct target_state *target = counting->dispatcher->target;
    for (int tries = 0; tries < READ_TRIES; tries++) {
        const uint64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
        counting->read_ns = clock_now();
        if (tries && target->tasks.threads.count > REREAD_MOST)
            counters_read_active(&target->sets, &target->tasks);
        else
            counters_read(&target->sets, &target->tasks, false);
        const uint64_t used_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
        if (clock_now() - counting->read_ns < 2 * used_ns + HELD_UP_US * NS_PER_US)
            break;
    }
    return counting->read_ns;
}

struct thread_coverage count_threads(struct thread_counting *counting, struct emitted_plan *emitted,
                                     struct tick_record *tick)
{
    struct target_state *target = counting->dispatcher->target;
    const struct rescan_result sums = rescan_and_sum(counting->dispatcher);
    proc_rows_end_interval(&target->tasks, &target->sets);
    counters_mark_threads(&target->sets, &target->tasks);
    const struct mode_split accounted = split_gain(sums.accounted, counting->accounted);
    counting->accounted = sums.accounted;
    const bool by_samples = samples_split_time(emitted, counting->dispatcher);
    choose_split(counting, by_samples, accounted, tick->interval_ns > 0);
    tick->resident_bytes = sums.resident_bytes;
    outside_read(&target->outside, &target->tasks, &tick->outside);
    tick->outside.major_faults = saturating_sub(sums.major_faults, counting->major_faults);
    counting->major_faults = sums.major_faults;
    /* These sums go on through a pause. */
    if (counting->paused)
        tick->outside = (struct outside_limits){0};

    struct thread_interval interval = {.target = target,
                                       .dispatcher = counting->dispatcher,
                                       .activity = &counting->dispatcher->activity,
                                       .waits = counting->dispatcher->waits,
                                       .split = counting->split};
    interval.times = (struct times_interval){counting->read_ns, tick->interval_ns, counting->ticks,
                                             .unusable = counting->paused};
    const uint64_t read_ns = clock_now() - counting->read_ns;
    refresh_threads(&interval, counting, by_samples);
    counting->ticks++;
    counting->paused = target->sets.paused;
    choose_rows(&interval, tick);
    const uint64_t skew_ns = read_ns * MIN(interval.rows.count, cpuset_count(&target->sets.cpus));
    interval.skew_ns = 2 * MAX(skew_ns, counting->last_skew_ns);
    counting->last_skew_ns = skew_ns;
    interval.matrix = matrix_create(emitted, interval.rows.count);
    thread_columns_fill(&interval, emitted);
    const struct thread_coverage coverage = find_coverage(&interval, accounted);
    emit_rows(&interval, counting->read_ns, tick->interval_ns);
    matrix_emit_totals(&interval.matrix, target->queue);
    matrix_free(&interval.matrix);
    vec_free(&interval.rows);
    return coverage;
}
