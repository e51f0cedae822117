/* A target in which nothing stands out: it is idle, or too little is known. */
#include "base/os/clock.h"
#include "base/text/text.h"
#include "model/diagnose/rules/rules.h"
#include "model/diagnose/wait_graph/activity.h"
#include "model/diagnose/wait_graph/unowned_locks.h"
#include "model/storage/sample_scan.h"

#define IDLE_CPU 2              /* percent of one */
#define IDLE_SWITCHES_PER_S 200 /* with more, it works in short steps */
#define LEAST_IDLE_S 0.4        /* a shorter pause may be part of the work */
#define LEAST_JUDGED_S 0.1      /* and in less than this, nothing stands out */
#define NOTABLE_WAITS_NS 50e6

/* In percent of one CPU; NAN if it is not known for every thread. */
static double cpu_used(const struct inquiry *inquiry)
{
    const ptrdiff_t clock = snapshot_find_clock(inquiry->snapshot);
    const struct event_figures *figures =
        clock < 0 ? NULL : &inquiry->snapshot->events[clock].figures[inquiry->span];
    return figures && figures->status == STATUS_OK
               ? percent_of(figures->count / NS_PER_S, inquiry->snapshot->seconds[inquiry->span])
               : NAN;
}

static bool wakes_often(const struct inquiry *inquiry)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    const ptrdiff_t index = snapshot_find_event(snapshot, known_event_name(KNOWN_CONTEXT_SWITCHES));
    return index >= 0 && snapshot->events[index].figures[inquiry->span].count >
                             IDLE_SWITCHES_PER_S * snapshot->seconds[inquiry->span];
}

/* The language's word for a recurring wait that may be for a lock or for work, or NULL. */
static const char *doubtful_wait(const struct inquiry *inquiry)
{
    vec_each (wait, &inquiry->judged->waits)
        if (wait->site->nature == NATURE_LOCK_OR_WORK && wait->row.rank == WAIT_PLAIN &&
            wait->row.weight > wait->present_ns / 2)
            return wait->site->call;
    return NULL;
}

static bool waits_for_child(const struct inquiry *inquiry)
{
    vec_each (wait, &inquiry->judged->waits)
        if (wait->row.reason == REASON_CHILD && wait->row.weight > wait->present_ns / 2)
            return true;
    return false;
}

/* Waits that may hold the target up, for all that can be seen of them; or NULL. */
static const char *hidden_waits(const struct inquiry *inquiry)
{
    vec_each (wait, &inquiry->judged->waits) {
        if (wait->site->frame_count && text_starts_with(wait->site->frames[0]->name, "runtime."))
            return "what its goroutines wait for cannot be seen; Go's block profile shows that";
        const bool is_busy_queue = wait->row.reason == REASON_FUTEX &&
                                   wait->site->nature == NATURE_WORK && wakes_often(inquiry);
        if (inquiry->snapshot->waits_estimated && wait->row.rank == WAIT_PLAIN &&
            wait->row.weight > wait->present_ns / 2 &&
            (is_busy_queue || site_is_semaphore_or_futex(wait->site)))
            return "whether its threads wait for work or for one another cannot be seen; run as "
                   "root";
    }
    return NULL;
}

/* Says how long the threads wait for locks and disks, or `none` if that is next to nothing. */
static void phrase_hold_ups(struct buffer *out, const struct inquiry *inquiry, const char *none)
{
    double ns = 0;
    vec_each (wait, &inquiry->judged->waits)
        ns += is_for_lock_or_disk(wait) ? wait->row.weight : 0;
    if (ns < NOTABLE_WAITS_NS)
        buffer_add_text(out, none);
    else
        buffer_printf(out, "waits for locks or disks for %s%.2f s, over all threads",
                      snapshot_estimates_waits(inquiry->snapshot) ? "about " : "", ns / NS_PER_S);
}

void find_idle(const struct inquiry *inquiry, struct findings *findings)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    const double cpu = cpu_used(inquiry);
    if (!snapshot->thread_times || !(cpu < IDLE_CPU) || wakes_often(inquiry) ||
        doubtful_wait(inquiry) || snapshot->seconds[inquiry->span] < LEAST_IDLE_S)
        return;
    struct finding *finding = findings_add(findings, NULL, 0);
    buffer_printf(&finding->text, "the target is idle: it used %.1f%% of a CPU", cpu);
    if (inquiry->judged->seconds > 0) {
        buffer_add_text(&finding->text, ", and ");
        phrase_hold_ups(&finding->text, inquiry, "is not seen to wait for a lock or a disk");
    } else {
        buffer_add_text(&finding->unseen, "where it waits was not measured; --off-cpu shows that");
    }
    if (inquiry->snapshot->thread_count == 1 && waits_for_child(inquiry))
        buffer_add_text(&finding->unseen,
                        "it waits for a child that is not measured; add that to -p");
    else if (hidden_waits(inquiry))
        buffer_add_text(&finding->unseen, hidden_waits(inquiry));
    buffer_add_text(&finding->next, "measure it while it has work to do");
}

void explain_thin_evidence(const struct inquiry *inquiry, struct buffer *out)
{
    const double seconds = inquiry->snapshot->seconds[inquiry->span];
    const double cpu = cpu_used(inquiry);
    if (snapshot_is_import(inquiry->snapshot) && (isnan(cpu) || !inquiry->snapshot->thread_times))
        buffer_add_text(out, "the file holds too little to say what limits the target");
    else if (seconds < LEAST_JUDGED_S || isnan(cpu) || (cpu < IDLE_CPU && seconds < LEAST_IDLE_S))
        buffer_add_text(out, "too little was measured to say what limits the target");
    else if (snapshot_notice(inquiry->snapshot, "short-threads"))
        buffer_add_text(out, "the threads are too brief to say where their time goes; try -F 9999");
    else if (cpu >= CPU_BOUND || !inquiry->snapshot->thread_times)
        buffer_printf(out, "nothing stands out: the target uses %.0f%% of a CPU", cpu);
    else if (doubtful_wait(inquiry))
        buffer_printf(out,
                      "threads wait in %s, and it cannot be seen whether for a lock or for work",
                      doubtful_wait(inquiry));
    else if (hidden_waits(inquiry))
        buffer_printf(out, "the target uses %.0f%% of a CPU; %s", cpu, hidden_waits(inquiry));
    else {
        buffer_printf(out, "nothing stands out: the target uses %.0f%% of a CPU, and ", cpu);
        if (inquiry->judged->seconds > 0)
            phrase_hold_ups(out, inquiry, "no lock or disk is seen to hold it up");
        else
            buffer_add_text(out, "where it waits was not measured; --off-cpu shows that");
    }
}
