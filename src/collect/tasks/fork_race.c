#include "collect/tasks/fork_race.h"

#include <stdlib.h>

#include "base/alloc.h"

struct race_entry *fork_race_entry(struct fork_race *race, uint32_t serial)
{
    if (!map_get_pointer(&race->threads, serial))
        map_put_pointer(&race->threads, serial, xcalloc(1, sizeof(struct race_entry)));
    return map_get_pointer(&race->threads, serial);
}

bool fork_race_note(struct fork_race *race, uint32_t parent, uint32_t child, uint64_t time)
{
    struct race_entry *from = map_get_pointer(&race->threads, parent);
    if (!from || !from->root)
        return true;
    if (from->root == parent && time < from->opening_ns)
        return false;
    *fork_race_entry(race, child) = (struct race_entry){
        .state = from->state == RACE_FORKING ? RACE_IN_DOUBT : RACE_SETTLED, .root = from->root};
    /* A thread forks once at a time, so its next fork begins with every event open. */
    if (from->state == RACE_FORKING && time > from->opened_ns)
        from->state = RACE_SETTLED;
    return true;
}

void fork_race_end(struct fork_race *race)
{
    map_each (entry, &race->threads)
        free(entry->pointer);
    map_free(&race->threads);
}
