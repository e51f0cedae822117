#include "model/diagnose/wait_graph/activity.h"

#include "base/os/clock.h"
#include "base/text/text.h"
#include "model/query/function_names.h"
#include "model/storage/sample_scan.h"

enum {
    WHOLE_PATH_MOST = 28
};

#define PREVAILS 0.5

const struct function *wait_function(const struct snapshot *snapshot, uint32_t stack)
{
    const struct wait_site site = wait_site_of(snapshot, stack);
    return site.frame_count ? site.frames[wait_site_past_wrappers(&site)] : NULL;
}

const struct wait_site *site_at(const struct inquiry *inquiry, uint32_t stack)
{
    static const struct wait_site unknown;
    const struct wait_site *site = map_get_pointer(&inquiry->judged->sites, stack);
    return site ? site : &unknown;
}

bool site_is_lock(const struct wait_site *site)
{
    return site->nature == NATURE_LOCK && !(site->call && strstr(site->call, "GIL"));
}

bool is_for_lock_or_disk(const struct thread_wait *wait)
{
    const enum wait_reason reason = wait->row.reason;
    return reason == REASON_DISK || reason == REASON_FILE_LOCK || reason == REASON_KERNEL_LOCK ||
           (reason == REASON_FUTEX && site_is_lock(wait->site));
}

double percent_of_window(const struct inquiry *inquiry, double ns)
{
    return fmin(percent_of(ns / NS_PER_S, inquiry->judged->seconds), 100);
}

void activity_add_link(struct activity_sums *tally, const struct inquiry *inquiry,
                       const struct wait_link *link)
{
    const struct function *function = link->other_reason == REASON_NONE
                                          ? stack_culprit(inquiry->snapshot, link->other_stack)
                                          : wait_function(inquiry->snapshot, link->other_stack);
    vec_push(&tally->all,
             (struct activity){link->other_reason, function, percent_of_window(inquiry, link->ns)});
}

void activity_add_thread(struct activity_sums *tally, const struct inquiry *inquiry,
                         const struct snapshot_thread *thread)
{
    vec_each (wait, &inquiry->judged->waits)
        if (wait->thread == thread && wait->row.reason != REASON_FUTEX &&
            wait->row.reason != REASON_PIPE && !site_is_lock(wait->site))
            vec_push(&tally->all,
                     (struct activity){wait->row.reason,
                                       wait_function(inquiry->snapshot, wait->row.stack),
                                       percent_of_window(inquiry, wait->row.weight)});
    const struct subject_figures figures = evidence_gather(inquiry->judged, thread);
    /* A thread that hardly runs is queued only because it keeps waking. */
    const double queued = fmin(fmax(figures.runqueue, 0), 10 * figures.cpu);
    if (figures.cpu > 0)
        vec_push(&tally->all,
                 (struct activity){REASON_NONE, figures.hottest_user, figures.cpu + queued});
}

struct activity activity_take_dominant(struct activity_sums *tally)
{
    struct heaviest reasons = {0};
    struct heaviest functions = {0};
    double whole = 0;
    vec_each (activity, &tally->all) {
        heaviest_add(&reasons, activity->reason, activity, activity->percent);
        whole += activity->percent;
    }
    const struct activity *usual = heaviest_take(&reasons, PREVAILS * whole);
    struct activity result = {usual ? usual->reason : REASON_UNKNOWN, NULL, reasons.best_weight};
    double named = 0;
    vec_each (activity, &tally->all)
        if (activity->reason == result.reason && activity->function) {
            heaviest_add(&functions, hash_text(activity->function->name), activity->function,
                         activity->percent);
            named += activity->percent;
        }
    result.function = heaviest_take(&functions, PREVAILS * fmax(named, result.percent / 2));
    if (result.function && result.function->module->kernel)
        result.function = NULL;
    vec_free(&tally->all);
    return result;
}

void phrase_activity(struct buffer *out, const char *lead, struct activity activity)
{
    static const char *const verbs[REASON_COUNT] = {
        [REASON_NONE] = "computes",
        [REASON_SLEEP] = "sleeps",
        [REASON_DISK] = "waits for the disk",
        [REASON_SOCKET] = "waits on a socket",
        [REASON_PIPE] = "waits on a pipe",
        [REASON_CHILD] = "waits for a child",
        [REASON_FILE_LOCK] = "waits for a file lock",
        [REASON_TERMINAL] = "waits for the terminal",
        [REASON_STOPPED] = "is stopped",
    };
    const char *verb = verbs[activity.reason];
    if (activity.reason == REASON_UNKNOWN || (!verb && !activity.function))
        return;
    buffer_printf(out, "%s %s", lead, verb ? verb : "waits");
    phrase_place(out, " in ", activity.function);
}

void phrase_other(struct buffer *out, const struct snapshot *snapshot, const struct wait_link *link)
{
    if (link->other) {
        phrase_subject(out, snapshot, link->other);
        return;
    }
    text_add_printable(out, link->other_name);
    buffer_printf(out, " (%d)", link->other_tid);
}

void phrase_waiters(struct buffer *out, const struct snapshot *snapshot,
                    const struct snapshot_thread *first, size_t count)
{
    phrase_subject(out, snapshot, first);
    if (count > 1)
        buffer_printf(out, " and %zu more", count - 1);
    buffer_add_text(out, count > 1 ? " wait" : " waits");
}

void phrase_object(struct buffer *out, const char *object)
{
    char cut[NAME_PLAIN_CHARACTERS + 1];
    text_copy(cut, sizeof(cut), strlen(object) > WHOLE_PATH_MOST ? text_base_name(object) : object);
    text_add_printable(out, cut);
}

void phrase_lock(struct buffer *out, const char *object)
{
    buffer_add_text(out, !*object                         ? "a lock"
                         : *object == '/'                 ? "the lock on "
                         : text_starts_with(object, "0x") ? "the lock at "
                                                          : "");
    phrase_object(out, object);
}
