/* A thread that is kept from running: by a queue for the CPU, a lock, a device, or a loop in which
 * it sleeps until it can go on. */
#include "model/diagnose/name_words.h"
#include "model/diagnose/rules/rules.h"
#include "model/diagnose/wait_graph/activity.h"
#include "model/query/function_names.h"
#include "model/storage/sample_scan.h"

#define LEAST_TRIES 3

static enum wait_reason reason_of(const struct thread_wait *wait)
{
    return wait->is_sleep ? REASON_SLEEP : wait->row.reason;
}

static const char *remedy_for(const struct thread_wait *wait)
{
    if (wait->site->in_script)
        return "move this call off the event loop, or use its asynchronous form";
    switch (reason_of(wait)) {
    case REASON_FUTEX:
    case REASON_FILE_LOCK:
        return "hold the lock for less time, or take it less often";
    case REASON_DISK:
        return "do less I/O here, batch it, or move it to another thread";
    case REASON_SLEEP:
        return "if it sleeps in order to poll, wait for the event instead";
    default:
        return "wait here less often, or do other work meanwhile";
    }
}

bool read_runqueue(const struct subject_figures *figures, struct finding *finding)
{
    struct buffer *out = &finding->text;
    if (!(figures->runqueue - figures->perftop_cpu >= LEAST_WAITING) ||
        figures->stalled > figures->runqueue)
        return false;
    buffer_add_text(out, " waits for a CPU ");
    phrase_share(out, figures, figures->runqueue);
    finding->weight = figures->runqueue;
    const bool others = figures->others_cpu >= figures->runqueue / 2;
    if (others)
        buffer_printf(out, ", while other work takes %.1f CPUs of those that it may use",
                      figures->others_cpu / 100);
    buffer_add_text(&finding->next, others
                                        ? "move that work or this (taskset); top shows whose it is"
                                        : "give it more CPUs, or run fewer threads at once");
    return true;
}

bool read_blocked(const struct subject_figures *figures, struct finding *finding)
{
    struct buffer *out = &finding->text;
    if (!(figures->stalled >= LEAST_WAITING))
        return false;
    buffer_printf(out, " is blocked %s", figures->stall_estimated ? "about " : "");
    phrase_share(out, figures, figures->stalled);
    const struct wait_site *site = figures->stall->site;
    if (wait_site_name(site)) {
        buffer_add_text(out, " in ");
        name_add_plain(out, wait_site_name(site));
    }
    buffer_add_text(out, " (");
    name_add_plain(out, site->frame_count && site->call_is_word
                            ? site->call
                            : wait_reason_name(reason_of(figures->stall)));
    buffer_add_text(out, ")");
    if (figures->stall->convoy)
        buffer_printf(out, ", where %u threads take turns", figures->stall->convoy);
    else if (site->in_script && figures->thread->tid == figures->thread->pid)
        buffer_add_text(out, ", which stalls its event loop");
    finding->weight = figures->stalled;
    finding->wait = wait_site_place(site, figures->stall->row.reason);
    finding->function = site->frame_count ? site->frames[0] : NULL;
    buffer_add_text(&finding->next, remedy_for(figures->stall));
    return true;
}

/* Only its names tell such a loop from a timer. */
static const struct function *retry_loop_of(const struct inquiry *inquiry,
                                            const struct thread_wait *wait)
{
    if (!wait->thread || wait->row.rank == WAIT_IDLE || !wait->is_sleep)
        return NULL;
    const struct function *place = wait_function(inquiry->snapshot, wait->row.stack);
    const bool takes_lock =
        function_has_word(place, NAMES("lock", "spinlock", "trylock", "acquire")) &&
        !function_has_word(place, NAMES("hold", "holder", "holding", "held", "with", "under"));
    /* The sleep of some work that is retried, further down, is not the loop's. */
    const char *const *retries = NAMES("retry", "retries", "retrying", "backoff", "back_off");
    const bool only_sleeps = function_has_word(place, NAMES("sleep", "msleep", "nap", "delay"));
    return takes_lock || function_has_word(place, retries) ||
                   (only_sleeps && site_has_word(wait->site, retries))
               ? place
               : NULL;
}

/* If just one other thread is active, what it does is worth knowing. */
static void phrase_meanwhile(struct buffer *out, const struct inquiry *inquiry,
                             const double *waited, const struct map *ended)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    const struct snapshot_thread *other = NULL;
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const struct snapshot_thread *thread = &snapshot->threads[i];
        if (waited[i] >= LEAST_WAITING ||
            (map_get(ended, thread->id) < LEAST_TRIES &&
             evidence_activity(snapshot, inquiry->window, thread) < LEAST_WAITING))
            continue;
        if (other)
            return;
        other = thread;
    }
    if (!other)
        return;
    struct activity_sums tally = {0};
    struct buffer lead = {0};
    activity_add_thread(&tally, inquiry, other);
    buffer_add_text(&lead, "; meanwhile ");
    phrase_subject(&lead, snapshot, other);
    buffer_add_text(&lead, " mostly");
    phrase_activity(out, buffer_text(&lead), activity_take_dominant(&tally));
    buffer_free(&lead);
}

void find_retry_loops(const struct inquiry *inquiry, struct findings *findings)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    struct heaviest places = {0};
    vec_each (wait, &inquiry->judged->waits) {
        const struct function *function = retry_loop_of(inquiry, wait);
        if (function)
            heaviest_add_item(&places, function, wait->row.weight);
    }
    /* Where a holder was found, the sleep that is named for a lock may be the holder's. */
    const struct function *place = heaviest_take(&places, 0);
    if (!place || inquiry->kinds_found & KIND(WAITING))
        return;
    double *waited = xcalloc(snapshot->thread_count, sizeof(*waited));
    vec_each (wait, &inquiry->judged->waits)
        if (retry_loop_of(inquiry, wait) == place)
            waited[wait->thread - snapshot->threads] +=
                percent_of_window(inquiry, wait->row.weight);
    struct map ended = waits_ended_by_thread(snapshot, inquiry->window);
    size_t longest = 0;
    size_t count = 0;
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        if (map_get(&ended, snapshot->threads[i].id) < LEAST_TRIES)
            waited[i] = 0;
        count += waited[i] >= LEAST_WAITING;
        longest = waited[i] > waited[longest] ? i : longest;
    }
    if (count) {
        /* Beside threads that work, one that retries may hold nothing up. */
        const bool aside = count == 1 && inquiry->whole->cpu >= CPU_BOUND;
        struct finding *finding =
            findings_add(findings, &snapshot->threads[longest], waited[longest] / (aside ? 2 : 1));
        finding->function = place;
        phrase_waiters(&finding->text, snapshot, finding->thread, count);
        phrase_place(&finding->text, " by sleeping again and again in ", place);
        buffer_printf(&finding->text, ", %s%.0f%% of the time",
                      snapshot_estimates_waits(snapshot) ? "about " : "",
                      fmin(waited[longest], 100));
        phrase_meanwhile(&finding->text, inquiry, waited, &ended);
        buffer_add_text(&finding->next,
                        "find why its tries fail, and block on the event rather than sleep");
    }
    map_free(&ended);
    free(waited);
}
