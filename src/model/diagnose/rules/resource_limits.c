/* Limits from outside the target: a CPU quota, too few CPUs, a shortage of memory, and pages on
 * disk. */
#include <math.h>

#include "base/os/clock.h"
#include "model/diagnose/rules/rules.h"
#include "model/storage/sample_scan.h"

/* Percentages of the time. */
#define LEAST_THROTTLED 10
#define LEAST_STALLED 20
#define LEAST_QUEUED 50 /* summed over threads */
#define MOST_FILLED 105 /* of the allowed CPUs; with more, some threads may use others */

#define LEAST_SECONDS 0.2    /* two of a quota's usual periods */
#define LONGEST_FAULT_S 1e-3 /* what one major fault may be blamed for */
#define LEAST_FAULTS_PER_S 20.0
#define MOSTLY_KERNEL 50

static const struct outside_limits *limits_of(const struct inquiry *inquiry)
{
    return &inquiry->snapshot->outside[inquiry->span];
}

static double per_second(const struct inquiry *inquiry, uint64_t amount)
{
    const double seconds = inquiry->snapshot->seconds[inquiry->span];
    return seconds >= LEAST_SECONDS ? (double)amount / seconds : 0;
}

/* A sum over CPUs, so it may exceed the time. */
static double percent_of_time(const struct inquiry *inquiry, uint64_t ns)
{
    return fmin(100 * per_second(inquiry, ns) / NS_PER_S, 100);
}

void find_throttling(const struct inquiry *inquiry, struct findings *findings)
{
    const struct outside_limits *limits = limits_of(inquiry);
    const double throttled = percent_of_time(inquiry, limits->throttled_ns);
    const struct subject_figures *whole = inquiry->whole;
    /* Others in the cgroup may use up the quota while the target has nothing to do. */
    if (throttled < LEAST_THROTTLED ||
        !(whole->all_queued >= LEAST_THROTTLED || whole->cpu >= 100 * limits->quota_cpus / 2))
        return;
    struct finding *finding = findings_add(findings, NULL, throttled);
    buffer_printf(&finding->text,
                  "a cgroup's CPU quota of %.3g CPUs throttles the target, which is stopped for "
                  "%.0f ms a second, summed over CPUs",
                  limits->quota_cpus, per_second(inquiry, limits->throttled_ns) / NS_PER_MS);
    buffer_add_text(&finding->next, "raise the quota (cpu.max, or the container's CPU limit)");
}

void find_confinement(const struct inquiry *inquiry, struct findings *findings)
{
    const struct subject_figures *whole = inquiry->whole;
    const uint32_t allowed = limits_of(inquiry)->allowed_cpus;
    const uint32_t present = inquiry->snapshot->machine_cpus;
    if (!allowed || allowed >= present || inquiry->snapshot->seconds[inquiry->span] < LEAST_SECONDS)
        return;
    const double filled = whole->cpu / allowed;
    if (!(filled >= CPU_BOUND && filled <= MOST_FILLED) ||
        whole->all_queued - whole->perftop_cpu < LEAST_QUEUED)
        return;
    const double queued = percent_of(whole->all_queued, whole->all_queued + whole->cpu);
    if (queued < LEAST_WAITING)
        return;
    struct finding *finding = findings_add(findings, NULL, queued);
    buffer_printf(&finding->text,
                  "the target may use only %u of the %u CPUs, so its threads queue for %.0f%% of "
                  "the time that they could run",
                  allowed, present, queued);
    buffer_add_text(&finding->next, "widen its affinity (taskset) or its cpuset");
}

void find_memory_pressure(const struct inquiry *inquiry, struct findings *findings)
{
    const double stalled = percent_of_time(inquiry, limits_of(inquiry)->memory_stall_ns);
    const double faults = per_second(inquiry, limits_of(inquiry)->major_faults);
    const bool faults_too = faults >= LEAST_FAULTS_PER_S;
    const struct subject_figures *whole = inquiry->whole;
    /* The stall may be that of another process in the cgroup. */
    const bool shares_it =
        faults_too || whole->kernel >= MOSTLY_KERNEL ||
        (whole->faults_per_s >= LEAST_FAULTS_PER_S && !(whole->cpu >= CPU_BOUND));
    if (stalled < LEAST_STALLED || !shares_it)
        return;
    struct finding *finding = findings_add(findings, NULL, stalled);
    buffer_printf(&finding->text,
                  "memory is short: the target's cgroup stalls for it %.0f%% of the time", stalled);
    if (faults_too)
        buffer_printf(&finding->text, ", and the target takes %.0f major faults a second", faults);
    buffer_add_text(&finding->next, "raise the cgroup's memory limit, or use less memory");
}

/* The longest that any one thread waited for a disk at one place. */
static const struct thread_wait *worst_disk_wait(const struct judged_waits *judged)
{
    const struct thread_wait *worst = NULL;
    vec_each (wait, &judged->waits)
        if (wait->row.reason == REASON_DISK && (!worst || wait->row.weight > worst->row.weight))
            worst = wait;
    return worst;
}

void find_major_faults(const struct inquiry *inquiry, struct findings *findings)
{
    const double faults = per_second(inquiry, limits_of(inquiry)->major_faults);
    const struct thread_wait *wait = worst_disk_wait(inquiry->judged);
    const double waited =
        wait ? percent_of(wait->row.weight / NS_PER_S, inquiry->judged->seconds) : 0;
    const double weight = fmin(waited, 100 * faults * LONGEST_FAULT_S);
    if (!wait || weight < LEAST_STALLED)
        return;
    struct finding *finding = findings_add(findings, NULL, weight);
    finding->function = wait->site->frame_count ? wait->site->frames[0] : NULL;
    buffer_printf(&finding->text, "the target takes %.0f major faults a second, and ", faults);
    buffer_printf(&finding->text, "waits for a disk %s%.0f%% of the time",
                  snapshot_estimates_waits(inquiry->snapshot) ? "about " : "", fmin(waited, 100));
    phrase_place(&finding->text, " in ", finding->function);
    buffer_add_text(&finding->next, "give it memory for all that it touches, or read ahead");
}
