#include "collect/tasks/per_thread.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "base/os/clock.h"

enum {
    BIRTH_BURST = 128,
    BIRTHS_PER_S = 200,
    PROVING_MS = 20,
    UNREPORTED_EXITS_MOST = 8192,
    ROUTINE_SEARCH = 64,
    SWAPS_MOST = 256,
    STORM_SWITCHES = 2000, /* in one interval, */
    STORM_STINT_US = 50,   /* with less than this on the CPU between them */
};

struct claim {
    struct thread *thread;
    uint64_t ran_ns; /* lately */
};

struct claims {
    VEC(struct claim) list;
};

static bool lacks(const struct layer *layer, const struct thread *thread, bool eager)
{
    const struct tap *family = layer_family(layer, thread->serial);
    if (layer_own(layer, thread->serial))
        return false;
    /* A row that is there before the first child keeps the parent's interval whole. */
    return !family ||
           (layer_counts(&layer->spec) && (family->shared || (eager && family->inherited)));
}

static bool lacks_any(const struct watch *watch, const struct thread *thread)
{
    vec_each (layer, &watch->layers.all)
        if (lacks(*layer, thread, false))
            return true;
    return false;
}

static size_t row_cost(const struct watch *watch, const struct thread *thread)
{
    size_t cost = 0;
    vec_each (layer, &watch->layers.all)
        if (layer_counts(&(*layer)->spec) && lacks(*layer, thread, true))
            cost += (*layer)->spec.group.member_count;
    return cost;
}

static int open_taps(struct watch *watch, struct thread *thread, bool counters)
{
    struct layers *layers = &watch->layers;
    /* The clock first, so that the row's time covers all its counts. */
    int result = counters && lacks(layers->clock, thread, true)
                     ? layers_open_own(layers, layers->clock, thread->serial, thread->tid)
                     : 0;
    for (size_t i = 0; result == 0 && i < layers->all.count; i++) {
        struct layer *layer = layers->all.items[i];
        if (layer_counts(&layer->spec) != counters || !lacks(layer, thread, true))
            continue;
        result = layers_open_own(layers, layer, thread->serial, thread->tid);
        thread->process->unwatched |= layer->spec.kind == LAYER_TRACKER;
    }
    return result;
}

/* Returns the resource that was short, as an errno, or 0. */
static int serve(struct watch *watch, struct thread *thread, bool busy)
{
    if (thread->exited || thread->denied)
        return 0;
    int result = row_cost(watch, thread) > fd_budget_spare(&watch->layers.descriptors)
                     ? -EMFILE
                     : open_taps(watch, thread, true);
    if (result == 0 && busy)
        result = open_taps(watch, thread, false);
    if (result == -EACCES || result == -EPERM)
        watch_note_denial(watch, thread, -result);
    return result == -EMFILE || result == -ENFILE ? EMFILE : result == -ENOMEM ? ENOMEM : 0;
}

uint64_t serve_newborns(struct server *server, struct watch *watch, bool hurry)
{
    if (!watch->newborns.count)
        return 0;
    const uint64_t now = clock_now();
    const double earned = (double)(now - server->credited_ns) * BIRTHS_PER_S / NS_PER_S;
    server->credit = fmin(BIRTH_BURST, server->credit + earned);
    server->credited_ns = now;
    const bool stalled = watch->tasks.exited > UNREPORTED_EXITS_MOST;
    size_t kept = 0;
    vec_each (serial, &watch->newborns) {
        struct thread *thread = map_get_pointer(&watch->tasks.by_serial, *serial);
        if (!thread || thread->exited)
            continue;
        const bool young = thread->born_ns + PROVING_MS * NS_PER_MS > now;
        if (!hurry && (stalled || (young && server->credit < 1))) {
            watch->newborns.items[kept++] = *serial;
            continue;
        }
        server->credit = fmax(server->credit - young, 0);
        thread->wants_row = false;
        serve(watch, thread, thread->state == 'R');
    }
    watch->newborns.count = kept;
    /* Rows for a few threads of a storm would slow it and show nothing, so credit waits for calm.
     */
    if (server->credit < 1)
        server->credit = 0;
    return kept ? now + PROVING_MS * NS_PER_MS / 2 : 0;
}

/* For a thread without counters, the scheduler's word on how busy it is. */
static uint64_t look_up_running(struct thread *thread)
{
    struct proc_schedule schedule;
    struct proc_stat stat;
    if (!proc_schedule(thread->process->pid, thread->tid, &schedule)) {
        if (!proc_thread_stat(thread->process->pid, thread->tid, &stat))
            return 0;
        schedule.running_ns = stat.user_ns + stat.system_ns;
    }
    const uint64_t before = thread->running_ns;
    thread->running_ns = schedule.running_ns;
    return schedule.running_ns > before ? schedule.running_ns - before : 0;
}

static uint64_t row_running(const struct watch *watch, const struct thread *thread)
{
    const struct tap *row = layer_row(watch->layers.clock, thread->serial);
    return row ? row->slots[0].delta.raw : 0;
}

static int compare_busiest_first(const void *left, const void *right)
{
    const struct claim *a = left;
    const struct claim *b = right;
    return a->ran_ns != b->ran_ns ? COMPARE(b->ran_ns, a->ran_ns)
                                  : COMPARE(b->thread->last_ran_ns, a->thread->last_ran_ns);
}

static struct claims find_wanting(struct server *server, struct watch *watch, bool unexplained)
{
    struct claims wanting = {0};
    const size_t count = watch->tasks.threads.count;
    size_t looks = unexplained ? count : ROUTINE_SEARCH;
    const size_t start = server->search_from;
    for (size_t step = 0; step < count; step++) {
        struct thread *thread = watch->tasks.threads.items[(start + step) % count];
        if (thread->exited || thread->denied)
            continue;
        uint64_t ran_ns = thread->activity.ran ? row_running(watch, thread) : 0;
        thread->running_ns += ran_ns;
        if (!thread->counted && looks) {
            looks--;
            server->search_from = (start + step + 1) % count;
            ran_ns = look_up_running(thread);
            thread->process->unwatched |= ran_ns > 0;
            if (!ran_ns && !layer_covers(watch->layers.clock, thread->serial))
                serve(watch, thread, false);
        }
        if (ran_ns && lacks_any(watch, thread))
            vec_push(&wanting.list, (struct claim){thread, ran_ns});
    }
    vec_sort(&wanting.list, compare_busiest_first);
    return wanting;
}

static bool holds(const struct watch *watch, const struct thread *thread, bool counters)
{
    vec_each (layer, &watch->layers.all)
        if (layer_counts(&(*layer)->spec) == counters && layer_own(*layer, thread->serial))
            return true;
    return false;
}

static struct claims find_holders(const struct watch *watch)
{
    struct claims holders = {0};
    vec_each (entry, &watch->tasks.threads) {
        struct thread *thread = *entry;
        if (!thread->exited && (holds(watch, thread, true) || holds(watch, thread, false)))
            vec_push(&holders.list, (struct claim){thread, row_running(watch, thread)});
    }
    vec_sort(&holders.list, compare_busiest_first);
    return holders;
}

/* Takes from the idlest holder that is clearly less busy than the claimant. */
static bool evict(struct watch *watch, struct claims *holders, int shortage, uint64_t claim_ns)
{
    for (size_t i = holders->list.count; i-- > 0 && holders->list.items[i].ran_ns < claim_ns / 2;) {
        struct thread *thread = holders->list.items[i].thread;
        if (!holds(watch, thread, false) && (shortage == ENOMEM || !holds(watch, thread, true)))
            continue;
        vec_each (layer, &watch->layers.all)
            if (shortage == EMFILE || !layer_counts(&(*layer)->spec))
                layers_drop_own(&watch->layers, *layer, thread->serial);
        rings_release_thread(watch->layers.rings, thread->serial);
        return true;
    }
    return false;
}

/* Every open counter adds to the cost of a context switch. A thread that does little else, and has
 * no children, can do without its second copies until it has one. */
static void lighten_switchers(struct watch *watch)
{
    vec_each (entry, &watch->tasks.threads) {
        const struct thread *thread = *entry;
        if (thread->activity.switches < STORM_SWITCHES ||
            row_running(watch, thread) > thread->activity.switches * STORM_STINT_US * NS_PER_US)
            continue;
        vec_each (layer, &watch->layers.all) {
            const struct tap *family = layer_family(*layer, thread->serial);
            if (layer_counts(&(*layer)->spec) && family && !family->shared)
                layers_drop_own(&watch->layers, *layer, thread->serial);
        }
    }
}

void serve_rebalance(struct server *server, struct watch *watch, bool unexplained)
{
    lighten_switchers(watch);
    struct claims wanting = find_wanting(server, watch, unexplained);
    struct claims holders = {0};
    int swaps = 0;
    vec_each (claim, &wanting.list) {
        int shortage = 0;
        while ((shortage = serve(watch, claim->thread, true)) && swaps++ < SWAPS_MOST) {
            if (!holders.list.items)
                holders = find_holders(watch);
            if (!evict(watch, &holders, shortage, claim->ran_ns))
                break;
        }
        if (shortage == EMFILE)
            break;
    }
    vec_free(&holders.list);
    vec_free(&wanting.list);
}
