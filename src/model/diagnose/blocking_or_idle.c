#include "model/diagnose/blocking_or_idle.h"

#include "base/os/clock.h"
#include "model/diagnose/lock_convoy.h"
#include "model/storage/sample_scan.h"

/* One wait for this share of a thread's time is as good as one that never ended. */
#define UNBROKEN_SHARE 0.9
#define BRIEF_SHARE 0.25 /* of the run */

static const struct wait_site *site_of(struct judged_waits *judged, uint32_t stack)
{
    if (!map_get_pointer(&judged->sites, stack)) {
        const struct wait_site site = wait_site_of(judged->snapshot, stack);
        map_put_pointer(&judged->sites, stack, xmemdup(&site, sizeof(site)));
    }
    return map_get_pointer(&judged->sites, stack);
}

static void gather(struct judged_waits *judged)
{
    const struct query query = {.window = judged->window, .source = SOURCE_WAITS};
    struct map index = {0};
    struct sample_scan scan = scan_source(judged->snapshot, &query);
    while (scan_next(&scan)) {
        const struct bucket_key *key = &scan.bucket->key;
        const ptrdiff_t thread = snapshot_find_thread(judged->snapshot, key->thread);
        struct thread_wait *wait = vec_find_or_add(
            &judged->waits, &index, hash_bytes(key, sizeof(*key)),
            (struct thread_wait){.thread = thread < 0 ? NULL : &judged->snapshot->threads[thread],
                                 .pid = key->pid,
                                 .row = {.stack = key->stack,
                                         .thread = dictionary_label(scan.dictionary, key->name),
                                         .reason = key->subject},
                                 .site = site_of(judged, key->stack)});
        wait->row.weight += scan.weight;
        wait->row.samples += scan.count;
    }
    judged->seconds = scan.totals.seconds;
    map_free(&index);
}

static void add_thread_times(struct thread_wait *wait, const struct judged_waits *judged)
{
    const struct snapshot_thread *thread = wait->thread;
    wait->cpu_ns =
        thread ? cpu_ns_of(judged->snapshot, thread->counts[window_span(judged->window)]) : NAN;
    wait->present_ns = judged->seconds * NS_PER_S;
    if (thread && judged->window == WINDOW_TOTAL)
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

bool wait_is_of_brief_thread(const struct judged_waits *judged, const struct thread_wait *wait)
{
    const struct snapshot_thread *thread = wait->thread;
    if (!thread)
        return true;
    const double life_ns = cpu_ns_of(judged->snapshot, thread->counts[SPAN_TOTAL]) +
                           thread->values[THREAD_BLOCKED_NS][SPAN_TOTAL] +
                           thread->values[THREAD_RUNQUEUE_NS][SPAN_TOTAL];
    return thread->exited && thread->tid != thread->pid &&
           life_ns < BRIEF_SHARE * judged->snapshot->seconds[SPAN_TOTAL] * NS_PER_S;
}

/* A thread that is started for one job, and waits once within it, is not idle. */
static bool is_part_of_job(const struct judged_waits *judged, const struct thread_wait *wait)
{
    return wait->site->frame_count && wait->site->frames[0]->origin == ORIGIN_PROGRAM &&
           wait_is_of_brief_thread(judged, wait);
}

static bool never_woke(const struct thread_wait *wait)
{
    return wait->cpu_ns == 0 ||
           (wait->row.samples <= 1 && wait->row.weight >= UNBROKEN_SHARE * wait->present_ns);
}

static bool is_awaited(const struct snapshot *snapshot, const struct thread_wait *wait)
{
    const struct snapshot_program *program =
        wait->row.thread ? snapshot_program(snapshot, wait->row.thread) : NULL;
    return program && program_holds_up_target(program);
}

struct judged_waits stalls_judge(const struct snapshot *snapshot, enum window window)
{
    struct judged_waits judged = {.snapshot = snapshot, .window = window};
    if (!snapshot_has(snapshot, EVIDENCE_WAITS))
        return judged;
    gather(&judged);
    struct map sleeps = wait_stacks_that_sleep(snapshot, window);
    vec_each (wait, &judged.waits) {
        add_thread_times(wait, &judged);
        wait->is_sleep = wait->row.reason == REASON_SLEEP || wait_site_is_sleep(wait->site) ||
                         (wait->row.reason == REASON_POLL && map_get(&sleeps, wait->row.stack));
        wait->row.rank = rank_by_stack(wait, wait->site);
        /* What a lone thread waits for is what the target waits for. */
        if (wait->row.rank == WAIT_PLAIN && snapshot->thread_count > 1 && never_woke(wait) &&
            !is_awaited(snapshot, wait) && !is_part_of_job(&judged, wait))
            wait->row.rank = WAIT_IDLE;
    }
    map_free(&sleeps);
    lock_convoy_mark(&judged);
    return judged;
}

void stalls_free(struct judged_waits *judged)
{
    vec_free(&judged->waits);
    map_each (site, &judged->sites)
        free(site->pointer);
    map_free(&judged->sites);
}
