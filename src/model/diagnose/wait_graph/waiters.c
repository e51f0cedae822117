#include "model/diagnose/wait_graph/waiters.h"

#include "model/storage/sample_scan.h"

#define LEAST_LOOKS 8
#define USUAL_OTHER 0.6
#define KNOWN_OTHER 0.3
#define LEAST_SEEN 0.25

static void count_threads(const struct inquiry *inquiry, struct waiters *waiters)
{
    struct heaviest threads = {0};
    struct heaviest stacks = {0};
    struct map waited = {0};
    vec_each_pointer (link, &waiters->links) {
        heaviest_add_item(&threads, link->thread, link->ns);
        const uint64_t place = map_pair(link->thread->id, link->stack);
        map_put(&waited, place, map_get(&waited, place) + (uint64_t)link->ns);
    }
    vec_each (ns, &threads.weights)
        waiters->count += *ns >= threads.best_weight / 3;
    waiters->percent = percent_of_window(inquiry, threads.best_weight);
    const struct snapshot_thread *longest = heaviest_take(&threads, 0);
    vec_each_pointer (link, &waiters->links)
        if (link->thread == longest)
            heaviest_add(&stacks, link->stack, link, link->stack ? link->ns : 1);
    waiters->first = heaviest_take(&stacks, 0);

    /* A stray look, as one that has the stack of the thread's last wait, claims nothing. */
    struct heaviest whole = {0};
    vec_each (wait, &inquiry->judged->waits)
        if (wait->thread && (double)map_get(&waited, map_pair(wait->thread->id, wait->row.stack)) >
                                LEAST_SEEN * wait->row.weight)
            heaviest_add_item(&whole, wait->thread, wait->row.weight);
    waiters->weight = fmax(waiters->percent, percent_of_window(inquiry, whole.best_weight)) + 1;
    heaviest_take(&whole, 0);
    map_free(&waited);
}

static void find_other(const struct inquiry *inquiry, struct waiters *waiters)
{
    struct heaviest others = {0};
    struct activity_sums tally = {0};
    double whole = 0;
    double known = 0;
    vec_each_pointer (link, &waiters->links) {
        whole += link->ns;
        if (!link->other_tid)
            continue;
        known += link->ns;
        heaviest_add(&others, (uint32_t)link->other_tid, link, link->ns);
        activity_add_link(&tally, inquiry, link);
    }
    waiters->several_others = others.best_weight < USUAL_OTHER * known;
    waiters->other = heaviest_take(&others, known >= KNOWN_OTHER * whole ? 0 : INFINITY);
    waiters->activity = activity_take_dominant(&tally);
    /* A look may come before any sample of the thread. */
    if (waiters->activity.reason == REASON_NONE && !waiters->activity.function && waiters->other &&
        waiters->other->other)
        waiters->activity.function =
            evidence_gather(inquiry->judged, waiters->other->other).hottest_user;
}

void waiters_each(const struct inquiry *inquiry, link_grouping *grouping, waiters_rule *rule,
                  struct findings *findings)
{
    VEC(struct waiters) groups = {0};
    struct map index = {0};
    vec_each (link, &inquiry->links->all) {
        const uint64_t key = link->kind == LINK_WAKE ? 0 : grouping(inquiry, link);
        if (!key)
            continue;
        struct waiters *group = vec_find_or_add(&groups, &index, key, (struct waiters){0});
        vec_push(&group->links, link);
    }
    vec_each (group, &groups) {
        double looks = 0;
        double ns = 0;
        vec_each_pointer (link, &group->links) {
            looks += link->count;
            ns += link->ns;
        }
        if (looks >= LEAST_LOOKS && percent_of_window(inquiry, ns) >= LEAST_WAITING)
            count_threads(inquiry, group);
        if (group->percent >= LEAST_WAITING) {
            find_other(inquiry, group);
            rule(inquiry, group, findings);
        }
        vec_free(&group->links);
    }
    vec_free(&groups);
    map_free(&index);
}

void phrase_waiting(struct buffer *out, const struct inquiry *inquiry,
                    const struct waiters *waiters)
{
    phrase_place(out, " in ", wait_function(inquiry->snapshot, waiters->first->stack));
    buffer_printf(out, ", about %.0f%% of the time", waiters->percent);
}
