/* The figures that the plain reading rests on. Whatever was not measured, or
 * rests on too little, is NAN or NULL, so that no rule fires on it. */
#pragma once

#include "model/diagnose/blocking_or_idle.h"

/* The function in which at least half of an event happens, or NULL. */
struct hot_site {
    const struct function *function;
    double percent;
};

struct subject_figures {
    const struct snapshot_thread *thread; /* NULL for the whole target */

    double life_s; /* the time that a thread was there, if that is clearly less than the span */
    double life;   /* the same, in percent of the time */

    /* In percent of the time. */
    double cpu;
    double runqueue;
    double all_queued;  /* the sum over the target's threads */
    double others_cpu;  /* what other programs use of the CPUs that it may use */
    double perftop_cpu; /* as much queueing may be perftop's own doing */
    bool cpu_to_spare;  /* it is blocked for so long that its use of the CPU is not its limit */
    double stalled;     /* blocked on a lock or a device, at one place */
    bool stall_estimated;
    const struct thread_wait *stall; /* one of the waits at that place */

    /* In percent of the CPU time, or of its user part if `user_only` is set. */
    bool user_only;
    bool has_callers; /* call graphs were asked for */
    bool holds_loop;  /* `hottest_user` runs mostly as a callback of the main thread's event loop */
    double hottest_share;
    const struct function *hottest;
    bool hottest_leads;                  /* it is clearly ahead of the runner-up */
    const struct function *hottest_user; /* outside the kernel, by what it calls too */
    double hottest_user_share;
    const struct function *hottest_kernel;
    const struct function *runner_up; /* NULL unless it is well ahead of the third */
    double runner_up_share;
    double kernel;
    const char *system_call; /* that most of the kernel's time is under */

    double faults_per_s;
    double ipc;
    double cache_mpki;
    double branch_mpki;
    /* These go by each event's own samples, since the hottest function may have none of them. */
    struct hot_site fault_site;
    struct hot_site cache_miss_site;
    struct hot_site branch_miss_site;
};

static inline bool snapshot_is_import(const struct snapshot *snapshot)
{
    return snapshot->leading && snapshot->leading->from_samples;
}

struct subject_figures evidence_gather(const struct judged_waits *judged,
                                       const struct snapshot_thread *thread);

/* A thread's time on a CPU or ready for one, in percent; 0 if it is not known. */
double evidence_activity(const struct snapshot *snapshot, enum window window,
                         const struct snapshot_thread *thread);
/* Whether its thread is kept from working there, and is not just idle. */
bool wait_holds_up_thread(const struct judged_waits *judged, const struct thread_wait *wait);
