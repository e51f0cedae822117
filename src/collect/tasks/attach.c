#include "collect/tasks/attach.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/os/clock.h"
#include "collect/descriptors/event_set_open.h"
#include "collect/tasks/proc_rescan.h"
#include "kernel/open_error.h"

enum {
    REOPENS_MOST = 12, /* after that, a child in doubt is taken to be covered */
    ROUNDS_MOST = 16,
    SETTLE_STEP_US = 300,
    SETTLE_STEPS_MOST = 300,
    FORK_CPU_US = 1000, /* CPU time in which a fork under way surely ends */
    OUTLIVE_STEPS_MOST = 30,
    RING_DESCRIPTORS_MOST = 24576, /* bounds the attach time on a machine with many CPUs */
    EAGER_ROWS = 64,  /* the busiest threads get counters of their own before they spawn */
    FEW_THREADS = 64, /* up to this many, even those last seen asleep are checked for a fork */
    OPENS_BETWEEN_DRAINS = 64,
    HEADROOM_THREADS = 256,  /* descriptors are kept back for this many threads born later, */
    HEADROOM_DIVISOR = 3,    /* but at most a third, so that the present threads get most */
    FIRST_RINGS_DIVISOR = 2, /* sampling one thread comes before counting all, if half will do */
    SHORTAGE_RINGS_DIVISOR = 16, /* when not all can be counted, sampling gets a sixteenth */
};

struct busy_root {
    struct thread *thread;
    uint64_t until_cpu_ns;
};

struct attach {
    struct dispatcher *dispatcher;
    struct target_state *target;
    size_t counter_cost; /* descriptors for each thread */
    size_t ring_cost;
    size_t with_rings; /* how many more threads may get per-CPU events */
    size_t eager_rows;
    bool all_counted; /* every thread gets inherited counters */
    bool all_ringed;
    VEC(struct thread *) roots; /* of this round, the most deserving first */
    int failure;
    pid_t failed_tid;
};

static int compare_claims(const void *left, const void *right)
{
    const struct thread *a = *(struct thread *const *)left;
    const struct thread *b = *(struct thread *const *)right;
    const bool a_leads = a->process->named && a->tid == a->process->pid;
    const bool b_leads = b->process->named && b->tid == b->process->pid;
    if (a_leads != b_leads)
        return b_leads - a_leads;
    if ((a->state == 'R') != (b->state == 'R'))
        return a->state == 'R' ? -1 : 1;
    if (a->demand.last_ran_ns != b->demand.last_ran_ns)
        return COMPARE(b->demand.last_ran_ns, a->demand.last_ran_ns);
    return a->demand.cpu_ns != b->demand.cpu_ns ? COMPARE(b->demand.cpu_ns, a->demand.cpu_ns)
                                                : COMPARE(a->serial, b->serial);
}

static struct race_entry *race_of(struct target_state *target, const struct thread *thread)
{
    return fork_race_entry(&target->race, thread->serial);
}

static void choose_roots(struct attach *attach)
{
    attach->roots.count = 0;
    vec_each_pointer (thread, &attach->target->tasks.threads)
        if (thread_can_open(thread) && !race_of(attach->target, thread)->root)
            vec_push(&attach->roots, thread);
    vec_sort(&attach->roots, compare_claims);
}

static void share_descriptors(struct attach *attach, size_t threads)
{
    const struct event_sets *sets = &attach->target->sets;
    bool has_rings = true;
    vec_each_pointer (set, &sets->all) {
        if (!set->attaching)
            continue;
        const bool counts = is_counter_set(set);
        *(counts ? &attach->counter_cost : &attach->ring_cost) +=
            event_set_inherited_cost(sets, set);
        has_rings &= counts || rings_size(sets->rings, set->config.ring_set);
    }
    const size_t all = fd_budget_spare(&sets->descriptors);
    const size_t spare =
        all - MIN(all / HEADROOM_DIVISOR, HEADROOM_THREADS * (attach->counter_cost + 1));
    const size_t first_rings =
        attach->ring_cost <= spare / FIRST_RINGS_DIVISOR ? attach->ring_cost : 0;
    attach->all_counted = threads * attach->counter_cost + first_rings <= spare;

    /* A thread's own counters cost less than inherited ones with their tracker, so in a shortage
     * they cover more. */
    const size_t for_rings = attach->all_counted
                                 ? spare - threads * attach->counter_cost
                                 : MAX(spare / SHORTAGE_RINGS_DIVISOR,
                                       MIN(spare, attach->ring_cost + attach->counter_cost));
    const size_t each = attach->ring_cost + (attach->all_counted ? 0 : attach->counter_cost);
    attach->with_rings = !has_rings ? 0
                         : each     ? MIN(for_rings, RING_DESCRIPTORS_MOST) / each
                                    : SIZE_MAX;
}

/* Takes back this attach's events from a root and from all that it has spawned since. */
static void undo_root(struct target_state *target, struct thread *root)
{
    vec_each_pointer (set, &target->sets.all) {
        struct event_fds *inherited =
            set->attaching ? event_set_inherited(set, root->serial) : NULL;
        if (inherited && inherited->owner == root->serial)
            event_sets_drop_inherited(&target->sets, set, inherited);
    }
}

static void reopen_later(struct attach *attach, struct thread *root)
{
    struct target_state *target = attach->target;
    vec_each_pointer (set, &target->sets.all)
        if (set->attaching && !is_counter_set(set) && event_set_inherited(set, root->serial)) {
            attach->with_rings++;
            break;
        }
    undo_root(target, root);
    map_each (entry, &target->race.threads) {
        struct race_entry *race = entry->pointer;
        if (race->root == root->serial)
            *race = (struct race_entry){0};
    }
}

/* Inherited events need a tracker beside them to tell which threads they cover,
 * unless every thread has them. */
static bool gets_inherited(const struct attach *attach, const struct event_set *set,
                           const struct thread *thread, bool with_rings)
{
    const struct event_set *tracker = event_sets_find(&attach->target->sets, SET_TRACKER);
    if (is_counter_set(set) && attach->all_counted)
        return true;
    return with_rings && (set == tracker || event_set_inherited(tracker, thread->serial));
}

static void open_root(struct attach *attach, struct thread *thread)
{
    struct target_state *target = attach->target;
    const bool with_rings = attach->with_rings > 0;
    struct race_entry *race = race_of(target, thread);
    *race = (struct race_entry){
        .state = RACE_FORKING, .root = thread->serial, .opening_ns = clock_now()};
    int result = 0;
    bool missed = false;
    for (size_t i = 0; result == 0 && i < target->sets.all.count; i++) {
        struct event_set *set = target->sets.all.items[i];
        if (set->attaching && gets_inherited(attach, set, thread, with_rings))
            result = event_set_open_inherited(&target->sets, set, thread->serial, thread->tid,
                                              target->inherit);
        else
            missed |= set->attaching;
    }
    race->opened_ns = clock_now();

    if (result < 0)
        undo_root(target, thread);
    if (result == -ESRCH) {
        target_death(target, thread);
        return;
    }
    attach->with_rings -= with_rings && result == 0 && !missed;
    attach->all_ringed &= !missed;
    if (result == -EACCES || result == -EPERM) {
        target_note_denial(target, thread, -result);
    } else if (result < 0) {
        attach->all_ringed = attach->all_counted = false;
        attach->failure = -result;
        attach->failed_tid = thread->tid;
    }
    if (attach->eager_rows || !attach->all_counted) {
        attach->eager_rows -= attach->eager_rows > 0;
        target_want_row(target, thread);
    }
}

static void pause_and_drain(const struct attach *attach)
{
    const struct timespec step = clock_timespec(SETTLE_STEP_US * NS_PER_US);
    nanosleep(&step, NULL);
    dispatch_rings(attach->dispatcher);
}

/* The thread's CPU time if it is running or blocked in the kernel, as in a fork; else UINT64_MAX.
 */
static uint64_t busy_cpu_ns(const struct thread *thread)
{
    struct proc_stat stat;
    struct proc_schedule schedule;
    if (thread_exited(thread) || !proc_thread_stat(thread->process->pid, thread->tid, &stat) ||
        !strchr("RD", stat.state) || !proc_schedule(thread->process->pid, thread->tid, &schedule))
        return UINT64_MAX;
    return schedule.running_ns;
}

/* Returns once each new root has slept, has forked, or has run for longer than a fork takes. */
static void wait_for_forks(struct attach *attach)
{
    VEC(struct busy_root) busy = {0};
    vec_each_pointer (thread, &attach->roots) {
        const bool check = strchr("RD", thread->state) || attach->roots.count <= FEW_THREADS;
        const uint64_t cpu_ns = check ? busy_cpu_ns(thread) : UINT64_MAX;
        if (cpu_ns != UINT64_MAX)
            vec_push(&busy, (struct busy_root){thread, cpu_ns + FORK_CPU_US * NS_PER_US});
    }
    for (int step = 0; busy.count && step < SETTLE_STEPS_MOST; step++) {
        pause_and_drain(attach);
        size_t kept = 0;
        vec_each (root, &busy)
            if (race_of(attach->target, root->thread)->state == RACE_FORKING &&
                busy_cpu_ns(root->thread) <= root->until_cpu_ns)
                busy.items[kept++] = *root;
        busy.count = kept;
    }
    vec_free(&busy);
    pause_and_drain(attach);
    vec_each_pointer (thread, &attach->roots)
        if (race_of(attach->target, thread)->state == RACE_FORKING)
            race_of(attach->target, thread)->state = RACE_SETTLED;
}

static struct race_entry *child_in_doubt(struct target_state *target)
{
    vec_each_pointer (thread, &target->tasks.threads)
        if (!thread_exited(thread) && race_of(target, thread)->state == RACE_IN_DOUBT)
            return race_of(target, thread);
    return NULL;
}

/* A child that soon exits needs no remedy, so each is given a moment to do that. */
static void settle_doubts(struct attach *attach, bool may_reopen)
{
    struct target_state *target = attach->target;
    for (int step = 0; may_reopen && child_in_doubt(target) && step < OUTLIVE_STEPS_MOST; step++)
        pause_and_drain(attach);
    for (struct race_entry *child; (child = child_in_doubt(target));) {
        struct thread *root = map_get_pointer(&target->tasks.by_serial, child->root);
        child->state = RACE_SETTLED;
        if (root && may_reopen)
            reopen_later(attach, root);
    }
}

/* Without a tracker, a root that has run may be the parent of any thread found since. */
static void reopen_untracked(struct attach *attach)
{
    struct target_state *target = attach->target;
    vec_each_pointer (set, &target->sets.all) {
        if (!set->attaching || !is_counter_set(set))
            continue;
        for (size_t i = set->inherited_fds.count; i-- > 0;) {
            struct event_fds *inherited = set->inherited_fds.items[i];
            struct thread *root = map_get_pointer(&target->tasks.by_serial, inherited->owner);
            if (inherited->tracked || !root)
                continue;
            event_fds_read(inherited, &target->sets.descriptors);
            if (inherited->advanced || target->sets.paused)
                reopen_later(attach, root);
        }
        return;
    }
}

static void run_rounds(struct attach *attach)
{
    struct target_state *target = attach->target;
    const bool can_spawn = target->inherit && !target->sets.before_exec;
    for (int round = 0; round < ROUNDS_MOST; round++) {
        if (can_spawn && rescan_tasks(attach->dispatcher, true).found && round > 0 &&
            round <= REOPENS_MOST)
            reopen_untracked(attach);
        choose_roots(attach);
        if (round == 0)
            share_descriptors(attach, attach->roots.count);
        for (size_t i = 0; i < attach->roots.count; i++) {
            if (!thread_exited(attach->roots.items[i]))
                open_root(attach, attach->roots.items[i]);
            /* The tracker's rings are small, and thousands of threads take a while. */
            if ((i + 1) % OPENS_BETWEEN_DRAINS == 0)
                dispatch_rings(attach->dispatcher);
        }
        if (!can_spawn || !attach->roots.count)
            return;
        wait_for_forks(attach);
        settle_doubts(attach, round < REOPENS_MOST);
    }
}

static bool check_named(const struct attach *attach, struct error *err)
{
    const struct target_state *target = attach->target;
    if (attach->failure && attach->failure != EMFILE && attach->failure != ENFILE &&
        attach->failure != ENOMEM)
        return open_error_explain(target->machine, (struct perf_place){attach->failed_tid, -1, -1},
                                  attach->failure, err);
    vec_each_pointer (thread, &target->tasks.threads)
        if (thread->life == THREAD_DENIED && thread->process->named && !target->measuring)
            return open_error_explain(
                target->machine,
                (struct perf_place){thread->process->whole ? thread->process->pid : thread->tid, -1,
                                    -1},
                EACCES, err);
    return true;
}

/* Such a change starts an interval. Others may come amid one, and a new row would then lack what
 * the thread has done in it. */
static bool adds_counters(const struct event_sets *sets)
{
    vec_each_pointer (set, &sets->all)
        if (is_counter_set(set) && (set->attaching || set->warming))
            return true;
    return false;
}

bool attach_event_sets(struct dispatcher *dispatcher, struct error *err)
{
    struct target_state *target = dispatcher->target;
    struct attach attach = {.dispatcher = dispatcher,
                            .target = target,
                            .eager_rows = adds_counters(&target->sets) ? EAGER_ROWS : 0,
                            .all_ringed = true};
    run_rounds(&attach);
    vec_free(&attach.roots);
    fork_race_end(&target->race);
    vec_each_pointer (set, &target->sets.all) {
        if (set->attaching)
            set->complete = is_counter_set(set) ? attach.all_counted : attach.all_ringed;
        set->attaching = false;
    }
    return check_named(&attach, err);
}
