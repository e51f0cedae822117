#include "collect/tasks/per_thread.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "base/number.h"
#include "base/os/clock.h"
#include "collect/descriptors/event_set_open.h"

enum {
    BIRTH_BURST = 128,            /* a token bucket: so many new threads get counters at once, */
    BIRTHS_PER_S = 200,           /* and so many a second after that */
    PROVING_MS = 20,              /* any other gets them at this age */
    UNREPORTED_EXITS_MOST = 8192, /* bounds the counts that are held for threads that exited */
    ROUTINE_SEARCH = 64,          /* uncounted threads looked up at each tick */
    SWAPS_MOST = 256,             /* evictions at each tick */
    STORM_SWITCHES = 500,         /* a second, */
    STORM_STINT_US = 150,         /* with less than this on the CPU between them */
};

struct claim {
    struct thread *thread;
    uint64_t ran_ns; /* lately */
};

struct claims {
    VEC(struct claim) list;
};

static bool lacks(const struct event_set *set, const struct thread *thread, bool eager)
{
    const struct event_fds *inherited = event_set_inherited(set, thread->serial);
    if (event_set_own(set, thread->serial) || thread->load.inherited_only ||
        event_set_is_wakeup(&set->config))
        return false;
    /* A row that is there before the first child keeps the parent's interval whole. */
    return !inherited ||
           (is_counter_set(set) && (inherited->shared || (eager && inherited->inherit)));
}

static bool lacks_any(const struct target_state *target, const struct thread *thread)
{
    vec_each_pointer (set, &target->sets.all)
        if (lacks(set, thread, false))
            return true;
    return false;
}

static size_t row_cost(const struct target_state *target, const struct thread *thread)
{
    size_t cost = 0;
    vec_each_pointer (set, &target->sets.all)
        if (is_counter_set(set) && lacks(set, thread, true))
            cost += set->config.group.member_count;
    return cost;
}

static int open_own_fds(struct target_state *target, struct thread *thread, bool counters)
{
    struct event_sets *sets = &target->sets;
    /* The clock first, so that the row's time covers all its counts. */
    int result = counters && lacks(sets->clock, thread, true)
                     ? event_set_open_own(sets, sets->clock, thread->serial, thread->tid)
                     : 0;
    for (size_t i = 0; result == 0 && i < sets->all.count; i++) {
        struct event_set *set = sets->all.items[i];
        if (is_counter_set(set) != counters || !lacks(set, thread, true))
            continue;
        result = event_set_open_own(sets, set, thread->serial, thread->tid);
        thread->process->untracked |= set->config.kind == SET_TRACKER;
    }
    return result;
}

/* Returns the resource that was short, as an errno, or 0. */
static int open_for(struct target_state *target, struct thread *thread, bool busy)
{
    if (!thread_can_open(thread))
        return 0;
    int result = row_cost(target, thread) > fd_budget_spare(&target->sets.descriptors)
                     ? -EMFILE
                     : open_own_fds(target, thread, true);
    if (result == 0 && busy)
        result = open_own_fds(target, thread, false);
    if (result == -EACCES || result == -EPERM)
        target_note_denial(target, thread, -result);
    return result == -EMFILE || result == -ENFILE ? EMFILE : result == -ENOMEM ? ENOMEM : 0;
}

uint64_t per_thread_open_queued(struct row_budget *budget, struct target_state *target, bool hurry)
{
    if (!target->newborns.count)
        return 0;
    const uint64_t now = clock_now();
    const double earned = (double)(now - budget->credited_ns) * BIRTHS_PER_S / NS_PER_S;
    budget->credit = fmin(BIRTH_BURST, budget->credit + earned);
    budget->credited_ns = now;
    const bool stalled = target->tasks.exited > UNREPORTED_EXITS_MOST;
    size_t kept = 0;
    vec_each (serial, &target->newborns) {
        struct thread *thread = map_get_pointer(&target->tasks.by_serial, *serial);
        if (!thread || thread_exited(thread))
            continue;
        const bool young = thread->born_ns + PROVING_MS * NS_PER_MS > now;
        if (!hurry && (stalled || (young && budget->credit < 1))) {
            target->newborns.items[kept++] = *serial;
            continue;
        }
        budget->credit = fmax(budget->credit - young, 0);
        thread->demand.queued = false;
        open_for(target, thread, thread->state == 'R');
    }
    target->newborns.count = kept;
    /* Counters on a few threads of a storm would slow it and show nothing. So part of a token is
     * discarded, and the bucket refills only once births pause. */
    if (budget->credit < 1)
        budget->credit = 0;
    return kept ? now + PROVING_MS * NS_PER_MS / 2 : 0;
}

/* For a thread without counters, the CPU time that the scheduler says it has gained. */
static uint64_t look_up_running(struct thread *thread)
{
    struct proc_schedule schedule;
    struct proc_stat stat;
    if (!proc_schedule(thread->process->pid, thread->tid, &schedule)) {
        if (!proc_thread_stat(thread->process->pid, thread->tid, &stat))
            return 0;
        schedule.running_ns = stat.user_ns + stat.system_ns;
    }
    const uint64_t gain = saturating_sub(schedule.running_ns, thread->demand.cpu_ns);
    thread->demand.cpu_ns = schedule.running_ns;
    return gain;
}

static uint64_t row_running(const struct target_state *target, const struct thread *thread)
{
    const struct event_fds *row = event_set_row(target->sets.clock, thread->serial);
    return row ? row->slots[0].delta.raw : 0;
}

static int compare_busiest_first(const void *left, const void *right)
{
    const struct claim *a = left;
    const struct claim *b = right;
    return a->ran_ns != b->ran_ns
               ? COMPARE(b->ran_ns, a->ran_ns)
               : COMPARE(b->thread->demand.last_ran_ns, a->thread->demand.last_ran_ns);
}

static struct claims find_wanting(struct row_budget *budget, struct target_state *target,
                                  bool unexplained)
{
    struct claims wanting = {0};
    const size_t count = target->tasks.threads.count;
    size_t lookups = unexplained ? count : ROUTINE_SEARCH;
    const size_t start = budget->search_from;
    for (size_t step = 0; step < count; step++) {
        struct thread *thread = target->tasks.threads.items[(start + step) % count];
        if (!thread_can_open(thread))
            continue;
        uint64_t ran_ns = thread->activity.ran ? row_running(target, thread) : 0;
        thread->demand.cpu_ns += ran_ns;
        if (!thread->counts.counted && lookups) {
            lookups--;
            budget->search_from = (start + step + 1) % count;
            ran_ns = look_up_running(thread);
            thread->process->untracked |= ran_ns > 0;
            if (!ran_ns && !event_set_covers(target->sets.clock, thread->serial))
                open_for(target, thread, false);
        }
        if (ran_ns && lacks_any(target, thread))
            vec_push(&wanting.list, (struct claim){thread, ran_ns});
    }
    vec_sort(&wanting.list, compare_busiest_first);
    return wanting;
}

static bool holds(const struct target_state *target, const struct thread *thread, bool counters)
{
    vec_each_pointer (set, &target->sets.all)
        if (is_counter_set(set) == counters && event_set_own(set, thread->serial))
            return true;
    return false;
}

static struct claims find_holders(const struct target_state *target)
{
    struct claims holders = {0};
    vec_each_pointer (thread, &target->tasks.threads)
        if (!thread_exited(thread) && (holds(target, thread, true) || holds(target, thread, false)))
            vec_push(&holders.list, (struct claim){thread, row_running(target, thread)});
    vec_sort(&holders.list, compare_busiest_first);
    return holders;
}

/* Takes from the idlest holder that is clearly less busy than the claimant. */
static bool evict(struct target_state *target, struct claims *holders, int shortage,
                  uint64_t claim_ns)
{
    for (size_t i = holders->list.count; i-- > 0 && holders->list.items[i].ran_ns < claim_ns / 2;) {
        struct thread *thread = holders->list.items[i].thread;
        if (!holds(target, thread, false) && (shortage == ENOMEM || !holds(target, thread, true)))
            continue;
        vec_each_pointer (set, &target->sets.all)
            if (shortage == EMFILE || !is_counter_set(set))
                event_sets_drop_own(&target->sets, set, thread->serial);
        rings_release_thread(target->sets.rings, thread->serial);
        return true;
    }
    return false;
}

/* Every open counter adds to the cost of a context switch. A thread that does little else, and has
 * no children, can do without its second copies until it has one. */
static void lighten_switchers(struct target_state *target)
{
    vec_each_pointer (thread, &target->tasks.threads) {
        if (thread->load.switches < STORM_SWITCHES ||
            thread->load.running_s * NS_PER_S > thread->load.switches * STORM_STINT_US * NS_PER_US)
            continue;
        vec_each_pointer (set, &target->sets.all) {
            const struct event_fds *inherited = event_set_inherited(set, thread->serial);
            if (is_counter_set(set) && inherited && !inherited->shared)
                event_sets_drop_own(&target->sets, set, thread->serial);
        }
    }
}

void per_thread_rebalance(struct row_budget *budget, struct target_state *target, bool unexplained)
{
    lighten_switchers(target);
    struct claims wanting = find_wanting(budget, target, unexplained);
    struct claims holders = {0};
    int swaps = 0;
    vec_each (claim, &wanting.list) {
        int shortage = 0;
        while ((shortage = open_for(target, claim->thread, true)) && swaps++ < SWAPS_MOST) {
            if (!holders.list.items)
                holders = find_holders(target);
            if (!evict(target, &holders, shortage, claim->ran_ns))
                break;
        }
        if (shortage == EMFILE)
            break;
    }
    vec_free(&holders.list);
    vec_free(&wanting.list);
}
