#include "collect/tasks/attach.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/os/clock.h"
#include "collect/rings/ring_dispatch.h"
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
    EAGER_ROWS = 64,
    HEADROOM_THREADS = 256, /* descriptors are kept back for this many threads born later */
};

struct thread_list {
    VEC(struct thread *) threads;
};

struct attach {
    struct watch *watch;
    size_t counter_cost; /* descriptors for each thread */
    size_t ring_cost;
    size_t with_rings; /* how many more threads may get per-CPU events */
    size_t eager_rows;
    bool all_counted; /* every thread gets inherited counters */
    bool all_ringed;
    struct thread_list opened; /* in this round */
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
    if (a->last_ran_ns != b->last_ran_ns)
        return COMPARE(b->last_ran_ns, a->last_ran_ns);
    return a->running_ns != b->running_ns ? COMPARE(b->running_ns, a->running_ns)
                                          : COMPARE(a->serial, b->serial);
}

static struct thread_list pending_threads(const struct watch *watch)
{
    struct thread_list pending = {0};
    vec_each (thread, &watch->tasks.threads)
        if (!(*thread)->exited && !(*thread)->denied && (*thread)->wave != watch->wave)
            vec_push(&pending.threads, *thread);
    vec_sort(&pending.threads, compare_claims);
    return pending;
}

static void share_descriptors(struct attach *attach, size_t threads)
{
    const struct layers *layers = &attach->watch->layers;
    bool has_rings = true;
    vec_each (entry, &layers->all) {
        const struct layer *layer = *entry;
        if (!layer->attaching)
            continue;
        const bool counts = layer_counts(&layer->spec);
        *(counts ? &attach->counter_cost : &attach->ring_cost) += layers_family_cost(layers, layer);
        has_rings &= counts || rings_bank_size(layers->rings, layer->spec.bank);
    }
    const size_t all = fd_budget_spare(&layers->descriptors);
    const size_t spare = all - MIN(all / 3, HEADROOM_THREADS * (attach->counter_cost + 1));
    const size_t first_rings = attach->ring_cost <= spare / 2 ? attach->ring_cost : 0;
    attach->all_counted = threads * attach->counter_cost + first_rings <= spare;
    attach->eager_rows = EAGER_ROWS;

    /* A thread's own counters cost less than a family, so in a shortage they cover more. */
    const size_t for_rings =
        attach->all_counted ? spare - threads * attach->counter_cost
                            : MAX(spare / 16, MIN(spare, attach->ring_cost + attach->counter_cost));
    const size_t each = attach->ring_cost + (attach->all_counted ? 0 : attach->counter_cost);
    attach->with_rings = !has_rings ? 0
                         : each     ? MIN(for_rings, RING_DESCRIPTORS_MOST) / each
                                    : SIZE_MAX;
    attach->all_ringed = true;
}

/* Takes back this attach's taps from a root and from all that it has spawned since. */
static void undo_root(struct watch *watch, struct thread *root)
{
    vec_each (entry, &watch->layers.all) {
        struct tap *family = (*entry)->attaching ? layer_family(*entry, root->serial) : NULL;
        if (family && family->owner == root->serial)
            layers_drop_family(&watch->layers, *entry, family);
    }
}

static void reopen_later(struct attach *attach, struct thread *root)
{
    struct watch *watch = attach->watch;
    vec_each (layer, &watch->layers.all)
        if ((*layer)->attaching && !layer_counts(&(*layer)->spec) &&
            layer_family(*layer, root->serial)) {
            attach->with_rings++;
            break;
        }
    undo_root(watch, root);
    const uint32_t serial = root->serial;
    vec_each (thread, &watch->tasks.threads)
        if ((*thread)->root == serial) {
            (*thread)->wave = (*thread)->root = 0;
            (*thread)->doubtful = false;
        }
}

/* An inherited tap needs a tracker beside it, or no one would know which threads it covers,
 * unless every thread has one. */
static bool gets_family(const struct attach *attach, const struct layer *layer,
                        const struct thread *thread, bool with_rings)
{
    const struct layer *tracker = layers_find(&attach->watch->layers, LAYER_TRACKER);
    if (layer_counts(&layer->spec) && attach->all_counted)
        return true;
    return with_rings && (layer == tracker || layer_family(tracker, thread->serial));
}

static void open_root(struct attach *attach, struct thread *thread)
{
    struct watch *watch = attach->watch;
    const bool with_rings = attach->with_rings > 0;
    thread->wave = watch->wave;
    thread->root = thread->serial;
    thread->attached_ns = clock_now();
    thread->doubtful = true;
    int result = 0;
    bool missed = false;
    for (size_t i = 0; result == 0 && i < watch->layers.all.count; i++) {
        struct layer *layer = watch->layers.all.items[i];
        if (layer->attaching && gets_family(attach, layer, thread, with_rings))
            result = layers_open_family(&watch->layers, layer, thread->serial, thread->tid,
                                        watch->inherit);
        else
            missed |= layer->attaching;
    }
    thread->opened_ns = clock_now();
    vec_push(&attach->opened.threads, thread);
    if (result < 0)
        undo_root(watch, thread);
    if (result == -ESRCH) {
        watch_death(watch, thread);
        return;
    }
    attach->with_rings -= with_rings && result == 0 && !missed;
    attach->all_ringed &= !missed;
    if (result == -EACCES || result == -EPERM) {
        watch_note_denial(watch, thread, -result);
    } else if (result < 0) {
        attach->all_ringed = attach->all_counted = false;
        attach->failure = -result;
        attach->failed_tid = thread->tid;
    }
    if (attach->eager_rows || !attach->all_counted) {
        attach->eager_rows -= attach->eager_rows > 0;
        watch_want_row(watch, thread);
    }
}

static void pause_and_drain(struct watch *watch)
{
    const struct timespec step = clock_timespec(SETTLE_STEP_US * NS_PER_US);
    nanosleep(&step, NULL);
    intake_drain(watch);
}

/* True once the thread has slept, or has run for long enough since the first look. */
static bool has_moved_on(struct thread *thread, bool first_look)
{
    struct proc_stat stat;
    struct proc_schedule schedule;
    if (thread->exited || !proc_thread_stat(thread->process->pid, thread->tid, &stat) ||
        !strchr("RD", stat.state) || !proc_schedule(thread->process->pid, thread->tid, &schedule))
        return true;
    if (first_look)
        thread->running_ns = schedule.running_ns;
    return schedule.running_ns > thread->running_ns + FORK_CPU_US * NS_PER_US;
}

static void wait_for_forks(struct attach *attach)
{
    struct thread_list busy = {0};
    vec_each (thread, &attach->opened.threads)
        if ((strchr("RD", (*thread)->state) || attach->opened.threads.count <= EAGER_ROWS) &&
            !has_moved_on(*thread, true))
            vec_push(&busy.threads, *thread);
    for (int step = 0; busy.threads.count && step < SETTLE_STEPS_MOST; step++) {
        pause_and_drain(attach->watch);
        size_t kept = 0;
        vec_each (thread, &busy.threads)
            if ((*thread)->doubtful && !has_moved_on(*thread, false))
                busy.threads.items[kept++] = *thread;
        busy.threads.count = kept;
    }
    vec_free(&busy.threads);
    pause_and_drain(attach->watch);
    vec_each (thread, &attach->opened.threads) {
        (*thread)->doubtful = false;
    }
}

static struct thread *doubtful_child(const struct watch *watch)
{
    vec_each (thread, &watch->tasks.threads)
        if ((*thread)->doubtful && !(*thread)->exited)
            return *thread;
    return NULL;
}

static void settle_doubts(struct attach *attach, bool may_reopen)
{
    struct watch *watch = attach->watch;
    for (int step = 0; may_reopen && doubtful_child(watch) && step < OUTLIVE_STEPS_MOST; step++)
        pause_and_drain(watch);
    for (struct thread *child; (child = doubtful_child(watch));) {
        struct thread *root = map_get_pointer(&watch->tasks.by_serial, child->root);
        child->doubtful = false;
        if (root && may_reopen)
            reopen_later(attach, root);
    }
}

/* Without a tracker, a root that has run may be the parent of any thread found since. */
static void reopen_untracked(struct attach *attach)
{
    struct watch *watch = attach->watch;
    vec_each (entry, &watch->layers.all) {
        const struct layer *layer = *entry;
        if (!layer->attaching || !layer_counts(&layer->spec))
            continue;
        for (size_t i = layer->family_taps.count; i-- > 0;) {
            struct tap *family = layer->family_taps.items[i];
            struct thread *root = map_get_pointer(&watch->tasks.by_serial, family->owner);
            if (family->tracked || !root)
                continue;
            tap_harvest(family, &watch->layers.descriptors);
            if (family->advanced || watch->layers.paused)
                reopen_later(attach, root);
        }
        return;
    }
}

static void run_rounds(struct attach *attach)
{
    struct watch *watch = attach->watch;
    const bool can_spawn = watch->inherit && !watch->layers.before_exec;
    for (int round = 0; round < ROUNDS_MOST; round++) {
        struct process_sums sums;
        if (can_spawn && sweep_tasks(watch, true, &sums) && round > 0 && round <= REOPENS_MOST)
            reopen_untracked(attach);
        struct thread_list pending = pending_threads(watch);
        if (round == 0)
            share_descriptors(attach, pending.threads.count);
        attach->opened.threads.count = 0;
        vec_each (thread, &pending.threads) {
            if (!(*thread)->exited)
                open_root(attach, *thread);
            /* The tracker's rings are small, and thousands of threads take a while. */
            if (attach->opened.threads.count % EAGER_ROWS == 0)
                intake_drain(watch);
        }
        vec_free(&pending.threads);
        if (!can_spawn || !attach->opened.threads.count)
            return;
        wait_for_forks(attach);
        settle_doubts(attach, round < REOPENS_MOST);
    }
}

static bool check_named(const struct attach *attach, struct error *err)
{
    const struct watch *watch = attach->watch;
    if (attach->failure && attach->failure != EMFILE && attach->failure != ENFILE &&
        attach->failure != ENOMEM)
        return open_error_explain(watch->machine, (struct perf_place){attach->failed_tid, -1, -1},
                                  attach->failure, err);
    vec_each (entry, &watch->tasks.threads) {
        const struct thread *thread = *entry;
        if (thread->denied && !thread->exited && thread->process->named && !watch->measuring)
            return open_error_explain(
                watch->machine,
                (struct perf_place){thread->process->whole ? thread->process->pid : thread->tid, -1,
                                    -1},
                EACCES, err);
    }
    return true;
}

bool attach_layers(struct watch *watch, struct error *err)
{
    struct attach attach = {.watch = watch};
    watch->wave++;
    run_rounds(&attach);
    vec_free(&attach.opened.threads);
    vec_each (thread, &watch->tasks.threads) {
        (*thread)->doubtful = false;
    }
    vec_each (entry, &watch->layers.all) {
        struct layer *layer = *entry;
        if (layer->attaching)
            layer->complete = layer_counts(&layer->spec) ? attach.all_counted : attach.all_ringed;
        layer->attaching = false;
    }
    return check_named(&attach, err);
}
