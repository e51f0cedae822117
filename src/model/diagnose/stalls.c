#include "model/diagnose/stalls.h"

#include "base/os/clock.h"
#include "base/text/text.h"
#include "model/diagnose/lock_convoy.h"
#include "model/storage/sample_scan.h"

/* One wait for this share of a thread's time is as good as one that never ended. */
#define UNBROKEN_SHARE 0.9

static void gather(struct judged_waits *judged, const struct snapshot *snapshot, enum window window)
{
    const struct query query = {.window = window, .source = SOURCE_WAITS};
    struct map waits = {0};
    struct map sites = {0};
    struct scan scan = scan_source(snapshot, &query);
    while (scan_next(&scan)) {
        const struct cell_key *key = &scan.cell->key;
        const size_t site = index_of_key(&sites, key->stack, judged->sites.count);
        if (site >= judged->sites.count)
            vec_push(&judged->sites, wait_site_of(snapshot, key->stack));
        const size_t at = index_of_key(&waits, hash_bytes(key, sizeof(*key)), judged->waits.count);
        if (at >= judged->waits.count) {
            const ptrdiff_t thread = snapshot_find_thread(snapshot, key->thread);
            vec_push(
                &judged->waits,
                (struct thread_wait){.thread = thread < 0 ? NULL : &snapshot->threads[thread],
                                     .pid = key->pid,
                                     .row = {.stack = key->stack,
                                             .thread = dictionary_label(scan.dictionary, key->name),
                                             .reason = key->subject},
                                     .site = site});
        }
        judged->waits.items[at].row.weight += scan.weight;
        judged->waits.items[at].row.samples += scan.count;
    }
    judged->seconds = scan.totals.seconds;
    map_free(&waits);
    map_free(&sites);
}

static void add_thread_times(struct thread_wait *wait, const struct snapshot *snapshot,
                             enum window window, double seconds)
{
    const struct snapshot_thread *thread = wait->thread;
    const ptrdiff_t clock = snapshot_find_clock(snapshot);
    wait->cpu_ns = thread && clock >= 0 ? thread->counts[window_span(window)][clock] : NAN;
    wait->present_ns = seconds * NS_PER_S;
    if (thread && window == WINDOW_TOTAL)
        wait->present_ns =
            fmin(wait->present_ns, wait->cpu_ns + thread->values[THREAD_BLOCKED_NS][SPAN_TOTAL] +
                                       thread->values[THREAD_RUNQUEUE_NS][SPAN_TOTAL]);
}

static enum wait_rank rank_by_stack(const struct thread_wait *wait, const struct wait_site *site)
{
    const enum wait_reason reason = wait->row.reason;
    const bool main_thread = wait->thread && wait->thread->tid == wait->thread->pid;
    if (reason == REASON_DISK || reason == REASON_FILE_LOCK || reason == REASON_KERNEL_LOCK ||
        (site->nature == NATURE_LOCK && reason == REASON_FUTEX) || (site->in_script && main_thread))
        return WAIT_STALL;
    return site->nature == NATURE_HOUSEKEEPING ? WAIT_IDLE : WAIT_PLAIN;
}

static bool never_woke(const struct thread_wait *wait)
{
    return wait->cpu_ns == 0 ||
           (wait->row.samples <= 1 && wait->row.weight >= UNBROKEN_SHARE * wait->present_ns);
}

struct judged_waits stalls_judge(const struct snapshot *snapshot, enum window window)
{
    struct judged_waits judged = {0};
    if (!snapshot->off_cpu)
        return judged;
    gather(&judged, snapshot, window);
    vec_each (wait, &judged.waits) {
        add_thread_times(wait, snapshot, window, judged.seconds);
        wait->row.rank = rank_by_stack(wait, &judged.sites.items[wait->site]);
        /* What a lone thread waits for is what the target waits for. */
        if (wait->row.rank == WAIT_PLAIN && snapshot->thread_count > 1 && never_woke(wait))
            wait->row.rank = WAIT_IDLE;
    }
    convoys_mark(&judged);
    return judged;
}

void stalls_free(struct judged_waits *judged)
{
    vec_free(&judged->waits);
    vec_free(&judged->sites);
}
