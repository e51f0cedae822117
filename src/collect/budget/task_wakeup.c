#include "collect/budget/task_wakeup.h"

#include <sys/param.h>
#include <sys/resource.h>

#include "base/os/clock.h"
#include "collect/budget/cost_sources.h"

enum {
    FITTED_THREADS_MOST = 64,
    REOPENED_THREADS_MOST = 512,
    LEAST_LOCKED_BYTES = 8 << 20,
    LEAST_SPARE_DESCRIPTORS = 8192,
    STORM_RECORDS = 128, /* fewer are a program's start */
    CALM_MS = 1000,
    POLL_MS = 5,
    RETRY_US = 250,
    PATIENCE_MS = 20,
    LIMIT_DIVISOR = 4, /* wake-ups may take this part of the budget */
};

void task_wakeup_begin(struct task_wakeup *wakeup, struct target_state *target, double limit,
                       double timer_ns)
{
    struct rlimit locked = {0};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    const bool roomy = locked.rlim_cur >= LEAST_LOCKED_BYTES &&
                       fd_budget_spare(&target->sets.descriptors) >= LEAST_SPARE_DESCRIPTORS;
    const bool fitted = limit > 0 && roomy && !target_is_per_cpu(target) &&
                        target->tasks.threads.count <= FITTED_THREADS_MOST;
    *wakeup = (struct task_wakeup){.target = target,
                                   .limit = limit / LIMIT_DIVISOR,
                                   .wakeup_cost_ns = timer_ns * WAKE_UP_TIMERS,
                                   .wanted = fitted ? WAKEUP_OPEN : WAKEUP_NONE};
    if (fitted)
        rings_wake_at_once(target->sets.rings, RINGS_WAKEUP);
}

static struct event_set *find_wakeup(const struct event_sets *sets)
{
    vec_each_pointer (set, &sets->all)
        if (event_set_is_wakeup(&set->config))
            return set;
    return NULL;
}

static void watch_for_storms(struct task_wakeup *wakeup, uint64_t records, uint64_t now)
{
    /* A thread makes two records, at its birth and its exit, and inherits one wake-up event for
     * each CPU. */
    const double each_ns =
        wakeup->wakeup_cost_ns + (double)cpuset_count(&wakeup->target->sets.cpus) * INHERIT_NS / 2;
    const uint64_t more = records - wakeup->records_then;
    const bool costly = (double)more * each_ns > wakeup->limit * (double)(now - wakeup->since_ns);
    if (costly && more < STORM_RECORDS)
        return;
    if (costly)
        wakeup->storm_ns = now;
    wakeup->since_ns = now;
    wakeup->records_then = records;
}

/* The wake-up may come a moment before the tracker writes, and nothing would wake us for that. So
 * the rings are read at growing distances until the tracker has caught up. Returns when, or 0. */
static uint64_t await_tracker(struct task_wakeup *wakeup, uint64_t tracker_lead, uint64_t now)
{
    wakeup->early_ns = wakeup->early_ns ? wakeup->early_ns : now;
    const uint64_t waited = now - wakeup->early_ns;
    if ((int64_t)(tracker_lead - wakeup->tracker_lead) < 0 && waited < PATIENCE_MS * NS_PER_MS)
        return now + MIN(MAX(waited, RETRY_US * NS_PER_US), POLL_MS * NS_PER_MS);
    wakeup->tracker_lead = tracker_lead;
    wakeup->early_ns = 0;
    return 0;
}

uint64_t task_wakeup_work(struct task_wakeup *wakeup, uint64_t records, uint64_t wakeups,
                          uint64_t now)
{
    if (wakeup->wanted == WAKEUP_NONE)
        return 0;
    struct target_state *target = wakeup->target;
    watch_for_storms(wakeup, records, now);
    if (wakeup->storm_ns && now < wakeup->storm_ns + CALM_MS * NS_PER_MS)
        wakeup->wanted = WAKEUP_CLOSED;
    else if (target->tasks.threads.count <= REOPENED_THREADS_MOST)
        wakeup->wanted = WAKEUP_OPEN;
    struct event_set *set = find_wakeup(&target->sets);
    if (set && wakeup->wanted == WAKEUP_CLOSED) {
        event_sets_remove(&target->sets, set);
        set = NULL;
    }
    const uint64_t retry_at = await_tracker(wakeup, records - wakeups, now);
    return retry_at || (set && set->complete) ? retry_at : now + POLL_MS * NS_PER_MS;
}
