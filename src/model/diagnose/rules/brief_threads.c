/* A service that starts a thread for each request. No thread lasts long enough for a reading of
 * its own, but together they show what a request waits for. */
#include "model/diagnose/rules/rules.h"
#include "model/diagnose/wait_graph/activity.h"
#include "model/storage/sample_scan.h"

#define LEAST_WAITS 5
#define LEAST_SHARE 50 /* percent of the time that those threads wait or run */

static bool awaits_reply(const struct inquiry *inquiry, uint32_t stack)
{
    vec_each (link, &inquiry->links->all)
        if (link->stack == stack && link->kind == LINK_REPLY)
            return true;
    return false;
}

/* A wait for the client, or for work, holds no request up. */
static bool delays_request(const struct inquiry *inquiry, const struct thread_wait *wait)
{
    const struct wait_site *site = wait->site;
    if (!site->frame_count || site->frames[0]->origin != ORIGIN_PROGRAM)
        return false;
    return wait->row.reason == REASON_SLEEP ||
           (site->call_is_word && strstr(site->call, "sleep")) ||
           (wait->row.reason != REASON_FUTEX && awaits_reply(inquiry, wait->row.stack));
}

static uint64_t place_of(const struct thread_wait *wait)
{
    return wait_site_place(wait->site, wait->row.reason);
}

void find_brief_threads(const struct inquiry *inquiry, struct findings *findings)
{
    struct heaviest places = {0};
    struct map seen = {0};
    double ns = 0;
    vec_each (wait, &inquiry->judged->waits) {
        if (!wait_is_of_brief_thread(inquiry->judged, wait))
            continue;
        ns += wait->row.weight;
        if (wait->thread && !map_get(&seen, wait->thread->id)) {
            map_put(&seen, wait->thread->id, 1);
            ns += fmax(wait->cpu_ns, 0);
        }
        if (delays_request(inquiry, wait))
            heaviest_add(&places, place_of(wait), wait, wait->row.weight);
    }
    map_free(&seen);
    const struct thread_wait *worst = heaviest_take(&places, ns * LEAST_SHARE / 100);
    double waits = 0;
    vec_each (wait, &inquiry->judged->waits)
        if (worst && place_of(wait) == place_of(worst) &&
            wait_is_of_brief_thread(inquiry->judged, wait))
            waits += wait->thread ? 1 : wait->row.samples;
    const double weight = percent_of_window(inquiry, places.best_weight);
    if (!worst || waits < LEAST_WAITS || weight < LEAST_WAITING)
        return;
    /* They may wait side by side, while other threads' work is what limits the target. */
    const double rest = 100 - fmax(inquiry->whole->cpu + inquiry->whole->all_queued, 0);
    struct finding *finding = findings_add(findings, NULL, fmin(weight, rest));
    const bool sleeps = !awaits_reply(inquiry, worst->row.stack);
    finding->function = worst->site->frames[0];
    buffer_printf(&finding->text, "short-lived threads spend about %.0f%% of their time %s",
                  percent_of(places.best_weight, ns), sleeps ? "asleep" : "waiting for a server");
    phrase_place(&finding->text, " in ", finding->function);
    buffer_add_text(&finding->next, sleeps ? "shorten that sleep, or wait for the event instead"
                                           : "measure that server, or ask it less often");
}
