#include "model/classify/known_event.h"

#include <string.h>

/* perf has two spellings for some. */
static const char *const names[KNOWN_COUNT][2] = {
    [KNOWN_TASK_CLOCK] = {"task-clock"},
    [KNOWN_CPU_CLOCK] = {"cpu-clock"},
    [KNOWN_CYCLES] = {"cycles", "cpu-cycles"},
    [KNOWN_INSTRUCTIONS] = {"instructions"},
    [KNOWN_BRANCHES] = {"branches", "branch-instructions"},
    [KNOWN_CACHE_MISSES] = {"cache-misses"},
    [KNOWN_BRANCH_MISSES] = {"branch-misses"},
    [KNOWN_PAGE_FAULTS] = {"page-faults"},
    [KNOWN_MINOR_FAULTS] = {"minor-faults"},
    [KNOWN_CONTEXT_SWITCHES] = {"context-switches"},
    [KNOWN_MIGRATIONS] = {"cpu-migrations"},
    [KNOWN_USER_TIME] = {"user_time"},
    [KNOWN_SYSTEM_TIME] = {"system_time"},
};

enum known_event known_event_of(const char *canonical)
{
    const size_t length = strcspn(canonical, ":");
    for (enum known_event event = 0; event < KNOWN_COUNT; event++)
        for (size_t i = 0; i < 2 && names[event][i]; i++)
            if (strlen(names[event][i]) == length &&
                strncmp(canonical, names[event][i], length) == 0)
                return event;
    return KNOWN_NONE;
}

const char *known_event_name(enum known_event event)
{
    return names[event][0];
}
