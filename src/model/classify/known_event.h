/* The events whose meaning the model relies on. Any other is KNOWN_NONE. */
#pragma once

enum known_event {
    KNOWN_NONE,
    KNOWN_TASK_CLOCK,
    KNOWN_CPU_CLOCK,
    KNOWN_CYCLES,
    KNOWN_INSTRUCTIONS,
    KNOWN_BRANCHES,
    KNOWN_CACHE_MISSES,
    KNOWN_BRANCH_MISSES,
    KNOWN_PAGE_FAULTS,
    KNOWN_MINOR_FAULTS,
    KNOWN_CONTEXT_SWITCHES,
    KNOWN_MIGRATIONS,
    KNOWN_USER_TIME,
    KNOWN_SYSTEM_TIME,
    KNOWN_COUNT,
};

/* By canonical name, whatever modifiers follow it. */
enum known_event known_event_of(const char *canonical);
const char *known_event_name(enum known_event event);
