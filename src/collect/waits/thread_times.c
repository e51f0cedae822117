#include "collect/waits/thread_times.h"

#include <math.h>
#include <sys/param.h>

#include "base/number.h"
#include "base/os/clock.h"

enum {
    READS_MOST = 256, /* in one tick */
    FRESH_MS = 5,
};

static struct proc_schedule gain_since(struct proc_schedule now, struct proc_schedule before)
{
    return (struct proc_schedule){saturating_sub(now.running_ns, before.running_ns),
                                  saturating_sub(now.runqueue_ns, before.runqueue_ns),
                                  saturating_sub(now.switches, before.switches)};
}

static bool read_sums(struct thread *thread)
{
    struct scheduler_times *times = &thread->times;
    struct proc_schedule sums;
    if (!proc_schedule(thread->process->pid, thread->tid, &sums))
        return false;
    const uint64_t now = clock_now();
    const uint64_t since = times->read_ns ? times->read_ns : thread->born_ns;
    const struct proc_schedule gain = gain_since(sums, times->sums);
    const uint64_t wall_ns = saturating_sub(now, since);
    times->sums = sums;
    times->read_ns = now;
    if (!since || !wall_ns)
        return false;
    times->queued_ns += (double)gain.runqueue_ns;
    times->running_ns += (double)gain.running_ns;
    const double away_ns = (double)saturating_sub(wall_ns, gain.running_ns);
    times->queued_share = fmin((double)gain.runqueue_ns / fmax(away_ns, 1), 1);
    times->known = true;
    return true;
}

bool thread_times_read(struct thread *thread, struct proc_schedule *gain, uint64_t *wall_ns)
{
    struct scheduler_times *times = &thread->times;
    const uint64_t since = times->given_ns ? times->given_ns : thread->born_ns;
    if (clock_now() > times->read_ns + FRESH_MS * NS_PER_MS)
        read_sums(thread);
    *gain = gain_since(times->sums, times->given);
    *wall_ns = saturating_sub(times->read_ns, since);
    times->given = times->sums;
    times->given_ns = times->read_ns;
    return since && *wall_ns;
}

void thread_times_start(struct tasks *tasks)
{
    vec_each_pointer (thread, &tasks->threads) {
        read_sums(thread);
        thread->times.queued_ns = thread->times.running_ns = 0;
        thread->times.given = thread->times.sums;
        thread->times.given_ns = thread->times.read_ns;
    }
}

void thread_times_end_interval(struct thread *thread, const struct times_interval *interval,
                               double cpu_ns, struct counts_record *counts)
{
    struct scheduler_times *times = &thread->times;
    const uint64_t turns = interval->threads / READS_MOST + 1;
    const bool ran = thread->activity.ran;
    const bool read = ran && (thread->serial + interval->turn) % turns == 0 && read_sums(thread);
    const uint64_t start_ns = MAX(interval->end_ns - interval->length_ns, thread->born_ns);
    const uint64_t end_ns = thread_exited(thread) ? thread->exited_ns : interval->end_ns;
    const double life_ns = (double)saturating_sub(MIN(end_ns, interval->end_ns), start_ns);
    /* A new thread's counter opens a little late, and the scheduler's sum lags by a tick. */
    const double running_ns = turns == 1 ? fmax(cpu_ns, times->running_ns) : cpu_ns;
    const double away_ns = fmax(life_ns - running_ns, 0);

    /* The scheduler reports time in the queue only once the thread runs. Time that is estimated
     * before then is subtracted from a later interval. */
    const double unread_ns = (double)saturating_sub(end_ns, MAX(times->read_ns, start_ns));
    double ahead_ns = 0;
    if (!ran)
        ahead_ns = thread->activity.runnable ? away_ns : 0;
    else if (!read)
        ahead_ns = times->queued_share * fmax(unread_ns - (running_ns - times->running_ns), 0);
    else if (thread->activity.runnable)
        ahead_ns = 2 * (double)times->sums.runqueue_ns / (double)MAX(times->sums.switches, 1);
    const double queued_ns = rint(fmin(fmax(times->queued_ns + ahead_ns, 0), away_ns));
    times->queued_ns = fmin(times->queued_ns - queued_ns, 0);
    times->running_ns = 0;

    const bool known =
        (times->known || !ran) && !isnan(cpu_ns) && !interval->unusable && proc_keeps_schedules();
    counts->values[THREAD_RUNQUEUE_NS] = known ? queued_ns : NAN;
    counts->values[THREAD_BLOCKED_NS] = known ? rint(away_ns) - queued_ns : NAN;
}
