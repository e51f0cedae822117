/* A few waits that were far longer than the many others at their place, or that stop a thread
 * at a lock or a disk where it otherwise does not wait. */
#include "base/os/clock.h"
#include "model/diagnose/phrases/quantities.h"
#include "model/diagnose/rules/rules.h"
#include "model/diagnose/wait_graph/activity.h"
#include "model/diagnose/wait_graph/slow_waits.h"
#include "model/storage/sample_scan.h"

#define RECENT_S 15
#define WEIGHTY_PERCENT                                                                            \
    2 /* of the time: from here on, stalls lead the usual waits at their place */

#define LONG_WAIT_NS 50e6
#define LEAST_LONG_WAITS_NS 200e6 /* in all */

enum {
    TIMES_SHOWN = 3
};

static bool in_window(const struct inquiry *inquiry, const struct slow_wait *stall)
{
    if (inquiry->window == WINDOW_RECENT &&
        stall->began_s > inquiry->snapshot->elapsed_s - RECENT_S)
        return true;
    return inquiry->window == WINDOW_TOTAL || stall->sequence == inquiry->snapshot->sequence;
}

/* A pipe that fills up before a slow stage is that stage's doing. Waits for a lock or a disk with
 * no usual length are left to find_long_waits, which asks for more of them. */
static bool counts(const struct inquiry *inquiry, const struct slow_wait *stall)
{
    return in_window(inquiry, stall) &&
           (!isnan(stall->usual_ns) || !slow_wait_is_at_lock_or_disk(stall)) &&
           !(stall->reason == REASON_PIPE && inquiry->kinds_found & KIND(STAGE));
}

static void name_holder(const struct inquiry *inquiry, uint32_t stack, struct finding *finding)
{
    struct heaviest holders = {0};
    struct activity_sums tally = {0};
    double whole = 0;
    vec_each (link, &inquiry->links->all)
        if (link->kind == LINK_LOCK && link->other_tid && link->thread == finding->thread &&
            link->stack == stack) {
            heaviest_add(&holders, (uint32_t)link->other_tid, link, link->ns);
            activity_add_link(&tally, inquiry, link);
            whole += link->ns;
        }
    const struct wait_link *holder = heaviest_take(&holders, 0.6 * whole);
    const struct activity activity = activity_take_dominant(&tally);
    const struct wait_link *waker =
        finding->thread ? wait_links_waker(inquiry->links, finding->thread, stack) : NULL;
    struct buffer *out = &finding->text;
    if (holder) {
        buffer_add_text(out, "; ");
        phrase_other(out, inquiry->snapshot, holder);
        buffer_add_text(out, " holds ");
        phrase_lock(out, holder->object);
        phrase_activity(out, " while it", activity);
        finding->function = activity.function ? activity.function : finding->function;
    } else if (waker) {
        buffer_add_text(out, "; the lock is released by ");
        phrase_other(out, inquiry->snapshot, waker);
    } else {
        buffer_add_text(&finding->unseen, "its holder could not be seen");
    }
}

static void describe(const struct inquiry *inquiry, const struct slow_waits *stalls,
                     struct finding *finding)
{
    const size_t count = stalls->all.count;
    const struct slow_wait *last = &stalls->all.items[count - 1];
    double longest = 0;
    double shortest = INFINITY;
    vec_each (stall, &stalls->all) {
        longest = fmax(longest, stall->ns);
        shortest = fmin(shortest, stall->ns);
    }
    struct buffer *out = &finding->text;
    finding->function = wait_function(inquiry->snapshot, last->stack);
    buffer_printf(out, "%zu stall%s of %s", count, count > 1 ? "s" : "",
                  shortest < 0.9 * longest ? "up to " : "");
    phrase_wait_length(out, longest);
    phrase_place(out, " in ", finding->function);
    buffer_printf(out, " (%s), %sat ", wait_reason_name(last->reason),
                  count > TIMES_SHOWN ? "the last " : "");
    for (size_t i = count > TIMES_SHOWN ? count - 1 : 0; i < count; i++)
        buffer_printf(out, "%.1f s%s", stalls->all.items[i].began_s,
                      i + 2 < count   ? ", "
                      : i + 1 < count ? " and "
                                      : "; ");
    phrase_subject(out, inquiry->snapshot, finding->thread);
    if (isnan(last->usual_ns)) {
        buffer_add_text(out, " has few waits that long");
    } else {
        buffer_add_text(out, " usually waits there for ");
        phrase_wait_length(out, last->usual_ns);
    }
    if (last->reason == REASON_FUTEX || last->reason == REASON_FILE_LOCK)
        name_holder(inquiry, last->stack, finding);
    buffer_add_text(&finding->next, "find what differs at those times, or give the call a timeout");
}

/* Reports the place with the most time in stalls. `weighty` chooses whether it is reported when
 * that time is large, or when it is small. */
static void find(const struct inquiry *inquiry, struct findings *findings, bool weighty)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    struct slow_waits stalls = slow_waits_of(snapshot);
    struct heaviest places = {0};
    vec_each (stall, &stalls.all)
        if (counts(inquiry, stall))
            heaviest_add(&places, map_pair(stall->thread, stall->stack), stall, stall->ns);
    const struct slow_wait *worst = heaviest_take(&places, 0);
    struct slow_waits there = {0};
    vec_each (stall, &stalls.all)
        if (worst && counts(inquiry, stall) && stall->stack == worst->stack &&
            stall->thread == worst->thread)
            vec_push(&there.all, *stall);
    const double percent = percent_of_window(inquiry, places.best_weight);
    if (there.all.count && (percent >= WEIGHTY_PERCENT) == weighty) {
        const ptrdiff_t thread = snapshot_find_thread(snapshot, worst->thread);
        describe(inquiry, &there,
                 findings_add(findings, thread < 0 ? NULL : &snapshot->threads[thread], percent));
    }
    vec_free(&there.all);
    vec_free(&stalls.all);
}

void find_stalls(const struct inquiry *inquiry, struct findings *findings)
{
    find(inquiry, findings, true);
}

void find_slight_stalls(const struct inquiry *inquiry, struct findings *findings)
{
    find(inquiry, findings, false);
}

struct long_waits {
    double count;
    double ns;
    double longest_ns;
};

static struct long_waits long_waits_at(const struct inquiry *inquiry,
                                       const struct thread_wait *wait)
{
    struct long_waits found = {0};
    const struct query query = {.window = inquiry->window};
    struct sample_scan scan = scan_kind(inquiry->snapshot, &query, BUCKET_WAIT_END);
    while (scan_next(&scan)) {
        const struct bucket *bucket = scan.bucket;
        if (bucket->key.thread != wait->thread->id || bucket->key.stack != wait->row.stack ||
            bucket->longest < LONG_WAIT_NS)
            continue;
        found.count += scan.count;
        found.ns += scan.count * bucket->longest;
        found.longest_ns = fmax(found.longest_ns, bucket->longest);
    }
    return found;
}

static bool has_other_reading(const struct inquiry *inquiry, const struct thread_wait *wait,
                              const struct slow_waits *stalls)
{
    vec_each (stall, &stalls->all)
        if (stall->stack == wait->row.stack && counts(inquiry, stall))
            return true;
    /* A wait includes the time queued after waking, so that may be all that makes it long. */
    return percent_of_window(inquiry, wait->row.weight) >= LEAST_WAITING ||
           percent_of_window(inquiry, wait->thread->values[THREAD_RUNQUEUE_NS][inquiry->span]) >=
               LEAST_WAITING;
}

/* A lock that is otherwise free leaves no short waits to compare the long ones with. */
void find_long_waits(const struct inquiry *inquiry, struct findings *findings)
{
    struct slow_waits stalls = slow_waits_of(inquiry->snapshot);
    const struct thread_wait *worst = NULL;
    vec_each (wait, &inquiry->judged->waits)
        if (wait->thread && is_for_lock_or_disk(wait) &&
            wait->row.weight >= (worst ? worst->row.weight : LEAST_LONG_WAITS_NS) &&
            !has_other_reading(inquiry, wait, &stalls) &&
            long_waits_at(inquiry, wait).ns >= wait->row.weight / 2)
            worst = wait;
    vec_free(&stalls.all);
    if (!worst)
        return;
    const struct long_waits waits = long_waits_at(inquiry, worst);
    const double count = fmax(round(waits.count), 1);
    const bool disk = worst->row.reason == REASON_DISK;
    struct finding *finding = findings_add(
        findings, worst->thread, percent_of_window(inquiry, fmin(waits.ns, worst->row.weight)));
    struct buffer *out = &finding->text;
    finding->function = wait_function(inquiry->snapshot, worst->row.stack);
    phrase_subject(out, inquiry->snapshot, worst->thread);
    if (count > 1)
        buffer_printf(out, " stalls %.0f times for up to ", count);
    else
        buffer_add_text(out, " stalls once for ");
    phrase_wait_length(out, waits.longest_ns);
    buffer_add_text(out, disk ? " on the disk" : " on a lock");
    phrase_place(out, " in ", finding->function);
    if (!disk)
        name_holder(inquiry, worst->row.stack, finding);
    buffer_add_text(&finding->next, disk ? "move that work off this thread, or do less at once"
                                         : "hold the lock for less time");
}
