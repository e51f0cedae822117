#include "model/diagnose/wait_graph/unowned_locks.h"

#include "model/diagnose/name_words.h"
#include "model/storage/sample_scan.h"

#define LEAST_FELLOW_WAKES 2
#define LEAST_FELLOW_SHARE 0.2 /* the holder ends the other waits */

struct wake_counts {
    uint64_t object;
    double all;
    double by_fellows; /* that wait at the same place, on the same object */
};

bool site_is_semaphore_or_futex(const struct wait_site *site)
{
    if (!site->call || site->call_is_word)
        return false;
    return site->nature == NATURE_WORK
               ? strstr(site->call, "sem_") != NULL
               : site->nature == NATURE_UNKNOWN && strcmp(site->call, "syscall") == 0;
}

static bool is_named_lock(const struct wait_link *link, const struct wait_site *site)
{
    return name_has_word(link->object, NAMES("lock", "mutex", "mtx", "permits")) ||
           function_has_word(site->frames[0], NAMES("lock"));
}

void unowned_locks_mark(struct wait_links *links, const struct judged_waits *judged)
{
    struct map waits = {0}; /* thread and stack → a link */
    struct map index = {0};
    struct map locks = {0};
    VEC(struct wake_counts) objects = {0};
    vec_each (link, &links->all) {
        const struct wait_site *site = map_get_pointer(&judged->sites, link->stack);
        if (link->kind != LINK_FUTEX || !*link->object || !site ||
            !site_is_semaphore_or_futex(site))
            continue;
        map_put_pointer(&waits, map_pair(link->thread->id, link->stack), link);
        if (is_named_lock(link, site))
            map_put(&locks, wait_link_object_key(link), 1);
    }
    vec_each (wake, &links->all) {
        const struct wait_link *woken =
            map_get_pointer(&waits, map_pair(wake->thread->id, wake->stack));
        if (wake->kind != LINK_WAKE || !woken)
            continue;
        const struct wait_link *waker =
            wake->other ? map_get_pointer(&waits, map_pair(wake->other->id, wake->stack)) : NULL;
        struct wake_counts *counts =
            vec_find_or_add(&objects, &index, wait_link_object_key(woken),
                            (struct wake_counts){.object = wait_link_object_key(woken)});
        counts->all += wake->count;
        counts->by_fellows +=
            waker && wait_link_object_key(waker) == wait_link_object_key(woken) ? wake->count : 0;
    }
    vec_each (counts, &objects)
        if (counts->by_fellows >= fmax(LEAST_FELLOW_WAKES, LEAST_FELLOW_SHARE * counts->all))
            map_put(&locks, counts->object, 1);
    vec_each (link, &links->all)
        link->as_lock = link->kind == LINK_FUTEX && map_get(&locks, wait_link_object_key(link));
    vec_free(&objects);
    map_free(&locks);
    map_free(&index);
    map_free(&waits);
}
