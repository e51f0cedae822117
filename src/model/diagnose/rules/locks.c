/* Threads that wait for a lock: who holds it, and what the holder does meanwhile. */
#include "base/os/clock.h"
#include "model/diagnose/rules/rules.h"
#include "model/diagnose/wait_graph/waiters.h"
#include "model/storage/sample_scan.h"

#define MOST_THREADS_EXAMINED 16
#define USUAL_WAKER 0.6
#define MOST_SHORTFALL 2

static uint64_t by_lock(const struct inquiry *inquiry, const struct wait_link *link)
{
    const struct wait_site *site = site_at(inquiry, link->stack);
    const bool held = link->kind == LINK_LOCK && site->nature != NATURE_WORK &&
                      site->nature != NATURE_HOUSEKEEPING;
    if (!held && !link->as_lock && !(link->kind == LINK_FUTEX && site_is_lock(site)))
        return 0;
    return wait_link_object_key(link);
}

static void advise(struct finding *finding, struct activity holder)
{
    const bool slow_call = holder.reason != REASON_UNKNOWN && holder.reason != REASON_NONE;
    finding->function = holder.function ? holder.function : finding->function;
    buffer_add_text(&finding->next, slow_call ? "release the lock before that wait"
                                              : "do less while holding the lock, or split it");
}

/* The thread that ends most of these waits, or NULL. Sets `any` if any waker was seen. */
static const struct wait_link *usual_waker(const struct inquiry *inquiry,
                                           const struct waiters *waiters, bool *any)
{
    struct heaviest wakers = {0};
    struct heaviest outsiders = {0};
    struct map waiting = {0};
    double whole = 0;
    vec_each_pointer (link, &waiters->links)
        map_put(&waiting, link->thread->id,
                map_get(&waiting, link->thread->id) + (uint64_t)link->ns + 1);
    const uint64_t longest = map_get(&waiting, waiters->first->thread->id);
    vec_each (link, &inquiry->links->all) {
        if (link->kind != LINK_WAKE || link->stack != waiters->first->stack)
            continue;
        whole += link->count;
        heaviest_add(&wakers, (uint32_t)link->other_tid, link, link->count);
        /* After a long hold, the waiters wake each other in a row. The one that hardly waits is
         * the one that held it. */
        if (!link->other || map_get(&waiting, link->other->id) < longest / 3)
            heaviest_add(&outsiders, (uint32_t)link->other_tid, link, link->count);
    }
    map_free(&waiting);
    *any = whole > 0;
    const struct wait_link *usual = heaviest_take(&wakers, USUAL_WAKER * whole);
    const struct wait_link *outsider =
        heaviest_take(&outsiders, whole / (double)(4 * waiters->count));
    return outsider ? outsider : usual;
}

/* A lock that does not record its holder. Whoever wakes the waiters has just released it. */
static void explain_by_waker(const struct inquiry *inquiry, const struct waiters *waiters,
                             struct finding *finding)
{
    bool any = false;
    const struct wait_link *waker = usual_waker(inquiry, waiters, &any);
    struct activity_sums tally = {0};
    struct map examined = {0};
    if (waker && waker->other)
        activity_add_thread(&tally, inquiry, waker->other);
    vec_each_pointer (link, &waiters->links)
        if (any && !waker && examined.count < MOST_THREADS_EXAMINED &&
            !map_get(&examined, link->thread->id)) {
            map_put(&examined, link->thread->id, 1);
            activity_add_thread(&tally, inquiry, link->thread);
        }
    map_free(&examined);
    const struct activity activity = activity_take_dominant(&tally);
    if (waker) {
        finding->thread = waker->other ? waker->other : finding->thread;
        buffer_add_text(&finding->text, "; it is released by ");
        phrase_other(&finding->text, inquiry->snapshot, waker);
        phrase_activity(&finding->text, ", which mostly", activity);
    } else if (any) {
        buffer_add_text(&finding->text, "; they hold it in turn");
        phrase_activity(&finding->text, ", and otherwise each mostly", activity);
    } else {
        buffer_add_text(&finding->unseen, inquiry->snapshot->waits_estimated
                                              ? "its holder could not be seen; run as root"
                                              : "its holder could not be seen");
    }
    advise(finding, (struct activity){REASON_UNKNOWN, activity.function, 0});
}

static void explain_lock(const struct inquiry *inquiry, const struct waiters *waiters,
                         struct findings *findings)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    const struct wait_link *holder = waiters->other;
    const struct wait_link *first = waiters->first;
    struct finding *finding = findings_add(
        findings, holder && holder->other ? holder->other : first->thread, waiters->weight);
    struct buffer *out = &finding->text;
    finding->function = wait_function(snapshot, first->stack);
    finding->lock = wait_link_object_key(first);
    vec_each (wait, &inquiry->judged->waits)
        if (wait->thread == first->thread && wait->row.stack == first->stack && first->stack)
            finding->wait = wait_site_place(wait->site, wait->row.reason);
    if (!holder) {
        phrase_waiters(out, snapshot, first->thread, waiters->count);
        buffer_add_text(out, " for ");
        phrase_lock(out, first->object);
        phrase_waiting(out, inquiry, waiters);
        explain_by_waker(inquiry, waiters, finding);
        return;
    }
    if (waiters->several_others)
        buffer_add_text(out, "one thread after another");
    else
        phrase_other(out, snapshot, holder);
    buffer_add_text(out, " holds ");
    phrase_lock(out, first->object);
    phrase_activity(out, " while it", waiters->activity);
    buffer_add_text(out, "; ");
    phrase_waiters(out, snapshot, first->thread, waiters->count);
    buffer_add_text(out, " for it");
    phrase_waiting(out, inquiry, waiters);
    advise(finding, waiters->activity);
}

void find_held_locks(const struct inquiry *inquiry, struct findings *findings)
{
    waiters_each(inquiry, by_lock, explain_lock, findings);
}

/* A lock of the program's own making, such as a database's: it sleeps in poll, under a function
 * that is named for a lock. */
static const struct function *own_lock_function(const struct inquiry *inquiry,
                                                const struct thread_wait *wait)
{
    const enum wait_reason reason = wait->row.reason;
    return wait->thread && site_is_lock(wait->site) && wait->row.rank != WAIT_IDLE &&
                   (reason == REASON_POLL || reason == REASON_EVENT || reason == REASON_SIGNAL)
               ? wait_function(inquiry->snapshot, wait->row.stack)
               : NULL;
}

/* While their stacks are thinned out, a thread's waits fall short of its time off the CPU. Returns
 * the factor that makes up for that. */
static double shortfall_of(const struct inquiry *inquiry, const struct snapshot_thread *thread)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    if (!snapshot->waits_thinned)
        return 1;
    const double off_cpu_ns = thread->values[THREAD_BLOCKED_NS][inquiry->span] +
                              thread->values[THREAD_RUNQUEUE_NS][inquiry->span];
    double placed = 0;
    vec_each (wait, &inquiry->judged->waits)
        placed += wait->thread == thread ? percent_of_window(inquiry, wait->row.weight) : 0;
    const double off_cpu =
        percent_of(off_cpu_ns / NS_PER_S, snapshot->off_cpu_seconds[inquiry->span]);
    return fmin(fmax(off_cpu / placed, 1), MOST_SHORTFALL);
}

/* A lock's own queue is often guarded by a mutex. To wait for that is not to have a turn. */
static double percent_at_mutexes(const struct inquiry *inquiry,
                                 const struct snapshot_thread *thread)
{
    double ns = 0;
    vec_each (wait, &inquiry->judged->waits)
        if (wait->thread == thread && wait->row.reason == REASON_FUTEX)
            ns += wait->row.weight;
    return percent_of_window(inquiry, ns);
}

void find_own_locks(const struct inquiry *inquiry, struct findings *findings)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    struct heaviest places = {0};
    vec_each (wait, &inquiry->judged->waits) {
        const struct function *function = own_lock_function(inquiry, wait);
        if (function)
            heaviest_add_item(&places, function, wait->row.weight);
    }
    const struct function *place = heaviest_take(&places, 0);
    if (!place)
        return;
    double *waited = xcalloc(snapshot->thread_count, sizeof(*waited));
    vec_each (wait, &inquiry->judged->waits)
        if (own_lock_function(inquiry, wait) == place)
            waited[wait->thread - snapshot->threads] +=
                percent_of_window(inquiry, wait->row.weight);
    struct activity_sums tally = {0};
    const struct snapshot_thread *first = NULL;
    size_t count = 0;
    double sum = 0;
    double guarded = 0;
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        if (waited[i] < LEAST_WAITING)
            continue;
        first = first ? first : &snapshot->threads[i];
        const double shortfall = shortfall_of(inquiry, &snapshot->threads[i]);
        sum += fmin(waited[i] * shortfall, 100);
        guarded += percent_at_mutexes(inquiry, &snapshot->threads[i]) * shortfall;
        if (count++ < MOST_THREADS_EXAMINED)
            activity_add_thread(&tally, inquiry, &snapshot->threads[i]);
    }
    free(waited);
    const struct activity activity = activity_take_dominant(&tally);
    if (!count)
        return;
    struct finding *finding = findings_add(findings, NULL, sum / (double)count);
    phrase_waiters(&finding->text, snapshot, first, count);
    /* Behind one lock, just one of the threads is away at any moment. */
    const double away = (double)count - (sum + guarded) / 100;
    const bool in_turn = count > 2 && away > 0.5 && away < 1 + (double)count / 8;
    buffer_add_text(&finding->text, in_turn ? " for one another" : " for a lock");
    phrase_place(&finding->text, " in ", place);
    buffer_printf(&finding->text, ", %s%.0f%% of the time",
                  snapshot_estimates_waits(snapshot) ? "about " : "", sum / (double)count);
    if (in_turn)
        phrase_activity(&finding->text, "; in its turn, each mostly", activity);
    else
        buffer_add_text(&finding->unseen, "its holder could not be seen");
    finding->function = place;
    buffer_add_text(&finding->next,
                    "hold the lock for less time, or spread the work over more locks");
}
