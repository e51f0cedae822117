/* The unit of an event's count. sysfs can name any unit, so the name is kept beside the kind. */
#pragma once

enum unit_kind {
    UNIT_COUNT,
    UNIT_NS,
    UNIT_SECONDS,
    UNIT_JOULES,
    UNIT_OTHER,
};

struct unit {
    enum unit_kind kind;
    const char *name; /* empty for a plain count */
};

/* The result borrows `name`. */
struct unit unit_named(const char *name);
