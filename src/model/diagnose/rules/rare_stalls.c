/* A few waits that were far longer than the many others at their place. */
#include "base/os/clock.h"
#include "model/diagnose/rules/rules.h"
#include "model/diagnose/wait_graph/activity.h"
#include "model/diagnose/wait_graph/slow_waits.h"
#include "model/storage/sample_scan.h"

#define RECENT_S 15
#define WEIGHTY_PERCENT                                                                            \
    2 /* of the time: from here on, stalls lead the usual waits at their place */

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

static void phrase_length(struct buffer *out, double ns)
{
    if (ns >= NS_PER_S)
        buffer_printf(out, "%.1f s", ns / NS_PER_S);
    else
        buffer_printf(out, "%.*f ms", ns < NS_PER_MS ? 2 : ns < 10 * NS_PER_MS, ns / NS_PER_MS);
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
    phrase_length(out, longest);
    phrase_place(out, " in ", finding->function);
    buffer_printf(out, " (%s), %sat ", wait_reason_name(last->reason),
                  count > TIMES_SHOWN ? "the last " : "");
    for (size_t i = count > TIMES_SHOWN ? count - 1 : 0; i < count; i++)
        buffer_printf(out, "%.1f s%s", stalls->all.items[i].began_s,
                      i + 2 < count   ? ", "
                      : i + 1 < count ? " and "
                                      : "; ");
    phrase_subject(out, inquiry->snapshot, finding->thread);
    buffer_add_text(out, " usually waits there for ");
    phrase_length(out, last->usual_ns);
    buffer_add_text(&finding->next, "find what differs at those times, or give the call a timeout");
}

/* Reports the place with the most time in stalls, if that time is, or is not, weighty. */
static void find(const struct inquiry *inquiry, struct findings *findings, bool weighty)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    struct slow_waits stalls = slow_waits_of(snapshot);
    struct heaviest places = {0};
    vec_each (stall, &stalls.all)
        if (in_window(inquiry, stall))
            heaviest_add(&places, stall->stack, stall, stall->ns);
    const struct slow_wait *worst = heaviest_take(&places, 0);
    struct slow_waits there = {0};
    vec_each (stall, &stalls.all)
        if (worst && in_window(inquiry, stall) && stall->stack == worst->stack)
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
