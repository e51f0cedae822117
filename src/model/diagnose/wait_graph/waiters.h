/* Links, grouped by what is waited for. */
#pragma once

#include "model/diagnose/wait_graph/activity.h"

struct waiters {
    VEC(const struct wait_link *) links;
    const struct wait_link *first; /* the heaviest link of the thread that waits longest */
    size_t count;                  /* of the threads that wait for a good part of that time */
    double percent;                /* of the time, for that thread */
    double weight; /* the same for ranking: no less than any reading of those waits gives */
    const struct wait_link *other; /* a link to the usual other party; NULL if none is known */
    bool several_others;           /* no single party accounts for most of the time */
    struct activity activity;      /* theirs, meanwhile */
};

/* Equal for links that belong together, and 0 for those to leave out. */
typedef uint64_t link_grouping(const struct inquiry *inquiry, const struct wait_link *link);
typedef void waiters_rule(const struct inquiry *inquiry, const struct waiters *waiters,
                          struct findings *findings);

/* Calls the rule for each group in which some thread waits for much of the time. */
void waiters_each(const struct inquiry *inquiry, link_grouping *grouping, waiters_rule *rule,
                  struct findings *findings);
/* " in lookup, about 96% of the time". */
void phrase_waiting(struct buffer *out, const struct inquiry *inquiry,
                    const struct waiters *waiters);
