#include "model/stalls.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/scan.h"

enum {
    CONVOY_LEAST_THREADS = 3
};

/* Shares of a thread's time. */
#define CONVOY_LEAST_SHARE 0.3
#define CONVOY_TOLERANCE 0.15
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
            vec_push(&judged->waits,
                     (struct thread_wait){
                         .thread = thread < 0 ? NULL : &snapshot->threads[thread],
                         .pid = key->pid,
                         .row = {.stack = key->stack,
                                 .thread = dictionary_label(scan.dictionary, key->name),
                                 .reason = dictionary_label(scan.dictionary, key->subject)},
                         .site = site});
        }
        judged->waits.items[at].row.weight += scan.weight;
        judged->waits.items[at].row.samples += scan.count;
    }
    judged->seconds = scan.totals.seconds;
    map_free(&waits);
    map_free(&sites);
}

/* NAN if it is not known. */
static double cpu_ns_of(const struct snapshot *snapshot, enum window window,
                        const struct snapshot_thread *thread)
{
    const ptrdiff_t clock = snapshot_find_clock(snapshot);
    return thread && clock >= 0 ? thread->counts[window_span(window)][clock] : NAN;
}

/* How much of the window the thread was there for. */
static double presence_ns(const struct judged_waits *judged, const struct snapshot *snapshot,
                          enum window window, const struct snapshot_thread *thread)
{
    const double whole = judged->seconds * NS_PER_S;
    if (!thread || window != WINDOW_TOTAL)
        return whole;
    return fmin(whole, cpu_ns_of(snapshot, window, thread) + thread->blocked_ns[SPAN_TOTAL] +
                           thread->runqueue_ns[SPAN_TOTAL]);
}

static enum wait_rank rank_by_stack(const struct thread_wait *wait, const struct wait_site *site)
{
    const char *reason = wait->row.reason;
    const bool main_thread = wait->thread && wait->thread->tid == wait->thread->pid;
    if (strcmp(reason, "disk") == 0 || text_ends_with(reason, " lock") ||
        (site->nature == NATURE_LOCK && strcmp(reason, "futex") == 0) ||
        (site->in_script && main_thread))
        return WAIT_STALL;
    return site->nature == NATURE_HOUSEKEEPING ? WAIT_IDLE : WAIT_PLAIN;
}

/* One thread's parking at one place, over all the stacks that lead there. */
struct parking {
    const struct snapshot_thread *thread;
    uint64_t place;
    double ns;
    double count;
    bool takes_turns;
};

struct crowd {
    uint32_t threads;
    double away_ns; /* what they spend anywhere else, together */
    double longest_ns;
};

static uint64_t place_of(const struct judged_waits *judged, const struct thread_wait *wait)
{
    const char *name = wait_site_name(&judged->sites.items[wait->site]);
    return hash_number((uintptr_t)name) ^ (uint32_t)wait->pid;
}

static bool is_parked(const struct judged_waits *judged, const struct thread_wait *wait)
{
    return wait->thread && judged->sites.items[wait->site].nature == NATURE_LOCK_OR_WORK;
}

static uint64_t parking_key(const struct judged_waits *judged, const struct thread_wait *wait)
{
    return hash_number(place_of(judged, wait)) ^ wait->thread->id;
}

/* Where the stack cannot tell a lock from an empty queue, the times can: behind a lock, just one of
 * the threads is away at any moment, however many there are. */
static void find_convoys(struct judged_waits *judged, const struct snapshot *snapshot,
                         enum window window)
{
    struct parking *parkings = xcalloc(judged->waits.count, sizeof(*parkings));
    struct map by_thread = {0};
    vec_each (wait, &judged->waits) {
        if (!is_parked(judged, wait))
            continue;
        struct parking *parking =
            &parkings[index_of_key(&by_thread, parking_key(judged, wait), by_thread.count)];
        parking->thread = wait->thread;
        parking->place = place_of(judged, wait);
        parking->ns += wait->row.weight;
        parking->count += wait->row.samples;
    }

    struct crowd *crowds = xcalloc(by_thread.count, sizeof(*crowds));
    struct map by_place = {0};
    for (struct parking *parking = parkings; parking < parkings + by_thread.count; parking++) {
        const double present = presence_ns(judged, snapshot, window, parking->thread);
        parking->takes_turns = parking->ns >= CONVOY_LEAST_SHARE * present &&
                               !(parking->count < 2) &&
                               cpu_ns_of(snapshot, window, parking->thread) != 0;
        if (!parking->takes_turns)
            continue;
        struct crowd *crowd = &crowds[index_of_key(&by_place, parking->place, by_place.count)];
        crowd->threads++;
        crowd->away_ns += present - parking->ns;
        crowd->longest_ns = fmax(crowd->longest_ns, present);
    }

    vec_each (wait, &judged->waits) {
        if (!is_parked(judged, wait) ||
            !parkings[index_of_key(&by_thread, parking_key(judged, wait), 0)].takes_turns)
            continue;
        const struct crowd *crowd = &crowds[index_of_key(&by_place, place_of(judged, wait), 0)];
        if (crowd->threads >= CONVOY_LEAST_THREADS &&
            fabs(crowd->away_ns - crowd->longest_ns) <= CONVOY_TOLERANCE * crowd->longest_ns) {
            wait->row.rank = WAIT_STALL;
            wait->convoy = crowd->threads;
        }
    }
    map_free(&by_thread);
    map_free(&by_place);
    free(parkings);
    free(crowds);
}

static bool never_woke(const struct judged_waits *judged, const struct snapshot *snapshot,
                       enum window window, const struct thread_wait *wait)
{

    const double present = presence_ns(judged, snapshot, window, wait->thread);
    return cpu_ns_of(snapshot, window, wait->thread) == 0 ||
           (wait->row.samples <= 1 && wait->row.weight >= UNBROKEN_SHARE * present);
}

struct judged_waits stalls_judge(const struct snapshot *snapshot, enum window window)
{
    struct judged_waits judged = {0};
    if (!snapshot->off_cpu)
        return judged;
    gather(&judged, snapshot, window);
    vec_each (wait, &judged.waits) {
        wait->row.rank = rank_by_stack(wait, &judged.sites.items[wait->site]);
        /* What a lone thread waits for is what the target waits for. */
        if (wait->row.rank == WAIT_PLAIN && snapshot->thread_count > 1 &&
            never_woke(&judged, snapshot, window, wait))
            wait->row.rank = WAIT_IDLE;
    }
    find_convoys(&judged, snapshot, window);
    return judged;
}

void stalls_free(struct judged_waits *judged)
{
    vec_free(&judged->waits);
    vec_free(&judged->sites);
}
