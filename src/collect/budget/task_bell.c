#include "collect/budget/task_bell.h"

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
    LIMIT_DIVISOR = 4, /* ringing may take this part of the budget */
};

void task_bell_begin(struct task_bell *bell, struct target_state *target, double limit,
                     double timer_ns)
{
    struct rlimit locked = {0};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    const bool roomy = locked.rlim_cur >= LEAST_LOCKED_BYTES &&
                       fd_budget_spare(&target->sets.descriptors) >= LEAST_SPARE_DESCRIPTORS;
    const bool fitted = limit > 0 && roomy && !target_is_per_cpu(target) &&
                        target->tasks.threads.count <= FITTED_THREADS_MOST;
    *bell = (struct task_bell){.target = target,
                               .limit = limit / LIMIT_DIVISOR,
                               .ring_ns = timer_ns * WAKE_UP_TIMERS,
                               .wanted = fitted ? BELL_OPEN : BELL_NONE};
    if (fitted)
        rings_wake_at_once(target->sets.rings, RINGS_BELL);
}

static struct event_set *find_bell(const struct event_sets *sets)
{
    vec_each_pointer (set, &sets->all)
        if (event_set_is_bell(&set->config))
            return set;
    return NULL;
}

static void watch_for_storms(struct task_bell *bell, uint64_t records, uint64_t now)
{
    /* For every two records, a new thread inherits a bell on each CPU. */
    const double each_ns =
        bell->ring_ns + (double)cpuset_count(&bell->target->sets.cpus) * INHERIT_NS / 2;
    const uint64_t more = records - bell->records_then;
    const bool costly = (double)more * each_ns > bell->limit * (double)(now - bell->since_ns);
    if (costly && more < STORM_RECORDS)
        return;
    if (costly)
        bell->storm_ns = now;
    bell->since_ns = now;
    bell->records_then = records;
}

/* The bell may ring a moment before the tracker writes, and nothing would wake us for that. So the
 * rings are read at growing distances until the tracker has caught up. Returns when, or 0. */
static uint64_t await_tracker(struct task_bell *bell, uint64_t unrung, uint64_t now)
{
    bell->early_ns = bell->early_ns ? bell->early_ns : now;
    const uint64_t waited = now - bell->early_ns;
    if ((int64_t)(unrung - bell->unrung) < 0 && waited < PATIENCE_MS * NS_PER_MS)
        return now + MIN(MAX(waited, RETRY_US * NS_PER_US), POLL_MS * NS_PER_MS);
    bell->unrung = unrung;
    bell->early_ns = 0;
    return 0;
}

uint64_t task_bell_work(struct task_bell *bell, uint64_t records, uint64_t rings, uint64_t now)
{
    if (bell->wanted == BELL_NONE)
        return 0;
    struct target_state *target = bell->target;
    watch_for_storms(bell, records, now);
    if (bell->storm_ns && now < bell->storm_ns + CALM_MS * NS_PER_MS)
        bell->wanted = BELL_CLOSED;
    else if (target->tasks.threads.count <= REOPENED_THREADS_MOST)
        bell->wanted = BELL_OPEN;
    struct event_set *set = find_bell(&target->sets);
    if (set && bell->wanted == BELL_CLOSED) {
        event_sets_remove(&target->sets, set);
        set = NULL;
    }
    const uint64_t retry_at = await_tracker(bell, records - rings, now);
    return retry_at || (set && set->complete) ? retry_at : now + POLL_MS * NS_PER_MS;
}
