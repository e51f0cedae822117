#include "model/diagnose/lock_convoy.h"

#include "model/storage/sample_scan.h"

#define LEAST_THREADS 3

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
struct convoy {
    uint32_t threads;
    double away_ns; /* what they spend anywhere else, together */
    double longest_ns;
};

static uint64_t place_of(const struct thread_wait *wait)
{
    return wait_site_place(wait->site, wait->row.reason) ^ (uint32_t)wait->pid;
}

static bool is_parked(const struct thread_wait *wait)
{
    return wait->thread && wait->site->nature == NATURE_LOCK_OR_WORK;
}

static uint64_t parking_key(const struct thread_wait *wait)
{
    return hash_number(place_of(wait)) ^ wait->thread->id;
}

static bool takes_turns(const struct parking *parking)
{
    /* An estimated wait has no count. Then it is enough that the thread ran at all. */
    return parking->ns >= LEAST_SHARE * parking->any->present_ns && !(parking->count < 2) &&
           parking->any->cpu_ns != 0;
}

static bool is_convoy(const struct convoy *convoy)
{
    return convoy->threads >= LEAST_THREADS &&
           fabs(convoy->away_ns - convoy->longest_ns) <= TOLERANCE * convoy->longest_ns;
}

void lock_convoy_mark(struct judged_waits *judged)
{
    struct parking *parkings = xcalloc(judged->waits.count, sizeof(*parkings));
    struct map by_thread = {0};
    vec_each (wait, &judged->waits) {
        if (!is_parked(wait))
            continue;
        struct parking *parking =
            &parkings[index_of_key(&by_thread, parking_key(wait), by_thread.count)];
        *parking = (struct parking){wait, parking->ns + wait->row.weight,
                                    parking->count + wait->row.samples};
    }

    struct convoy *convoys = xcalloc(by_thread.count, sizeof(*convoys));
    struct map by_place = {0};
    for (const struct parking *parking = parkings; parking < parkings + by_thread.count;
         parking++) {
        if (!takes_turns(parking))
            continue;
        struct convoy *convoy =
            &convoys[index_of_key(&by_place, place_of(parking->any), by_place.count)];
        convoy->threads++;
        convoy->away_ns += parking->any->present_ns - parking->ns;
        convoy->longest_ns = fmax(convoy->longest_ns, parking->any->present_ns);
    }

    vec_each (wait, &judged->waits) {
        if (!is_parked(wait) ||
            !takes_turns(&parkings[index_of_key(&by_thread, parking_key(wait), 0)]))
            continue;
        const struct convoy *convoy = &convoys[index_of_key(&by_place, place_of(wait), 0)];
        if (is_convoy(convoy)) {
            wait->row.rank = WAIT_STALL;
            wait->convoy = convoy->threads;
        }
    }
    map_free(&by_thread);
    map_free(&by_place);
    free(parkings);
    free(convoys);
}
