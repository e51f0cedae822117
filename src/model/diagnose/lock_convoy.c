#include "model/diagnose/lock_convoy.h"

#include "model/storage/sample_scan.h"

enum {
    LEAST_THREADS = 3
};

/* Shares of a thread's time. */
#define LEAST_SHARE 0.3
#define TOLERANCE 0.15

/* One thread's parking at one place, over all the stacks that lead there. */
struct parking {
    const struct thread_wait *any;
    double ns;
    double count;
};

/* The threads that take turns at one place. */
struct crowd {
    uint32_t threads;
    double away_ns; /* what they spend anywhere else, together */
    double longest_ns;
};

static uint64_t place_of(const struct judged_waits *judged, const struct thread_wait *wait)
{
    return wait_site_place(&judged->sites.items[wait->site], wait->row.reason) ^
           (uint32_t)wait->pid;
}

static bool is_parked(const struct judged_waits *judged, const struct thread_wait *wait)
{
    return wait->thread && judged->sites.items[wait->site].nature == NATURE_LOCK_OR_WORK;
}

static uint64_t parking_key(const struct judged_waits *judged, const struct thread_wait *wait)
{
    return hash_number(place_of(judged, wait)) ^ wait->thread->id;
}

static bool takes_turns(const struct parking *parking)
{
    /* An estimated wait has no count, and then it must do that the thread ran at all. */
    return parking->ns >= LEAST_SHARE * parking->any->present_ns && !(parking->count < 2) &&
           parking->any->cpu_ns != 0;
}

static bool is_convoy(const struct crowd *crowd)
{
    return crowd->threads >= LEAST_THREADS &&
           fabs(crowd->away_ns - crowd->longest_ns) <= TOLERANCE * crowd->longest_ns;
}

void convoys_mark(struct judged_waits *judged)
{
    struct parking *parkings = xcalloc(judged->waits.count, sizeof(*parkings));
    struct map by_thread = {0};
    vec_each (wait, &judged->waits) {
        if (!is_parked(judged, wait))
            continue;
        struct parking *parking =
            &parkings[index_of_key(&by_thread, parking_key(judged, wait), by_thread.count)];
        *parking = (struct parking){wait, parking->ns + wait->row.weight,
                                    parking->count + wait->row.samples};
    }

    struct crowd *crowds = xcalloc(by_thread.count, sizeof(*crowds));
    struct map by_place = {0};
    for (const struct parking *parking = parkings; parking < parkings + by_thread.count;
         parking++) {
        if (!takes_turns(parking))
            continue;
        struct crowd *crowd =
            &crowds[index_of_key(&by_place, place_of(judged, parking->any), by_place.count)];
        crowd->threads++;
        crowd->away_ns += parking->any->present_ns - parking->ns;
        crowd->longest_ns = fmax(crowd->longest_ns, parking->any->present_ns);
    }

    vec_each (wait, &judged->waits) {
        if (!is_parked(judged, wait) ||
            !takes_turns(&parkings[index_of_key(&by_thread, parking_key(judged, wait), 0)]))
            continue;
        const struct crowd *crowd = &crowds[index_of_key(&by_place, place_of(judged, wait), 0)];
        if (is_convoy(crowd)) {
            wait->row.rank = WAIT_STALL;
            wait->convoy = crowd->threads;
        }
    }
    map_free(&by_thread);
    map_free(&by_place);
    free(parkings);
    free(crowds);
}
