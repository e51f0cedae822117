/* The event sets that are open, and which descriptors cover which thread.
 *
 * Inherited descriptors are opened on a thread that was there first, and cover all that it spawns.
 * A thread's own descriptors cover it alone: they count its row, or sample it where no inherited
 * sampler does. With CPUs as the target, each CPU has its own, and nothing is inherited. */
#pragma once

#include "base/map.h"
#include "collect/budget/duty_cycle.h"
#include "collect/descriptors/event_fds.h"
#include "collect/descriptors/open_list.h"

struct event_set {
    struct event_set_config config;
    struct map inherited; /* thread id → the inherited descriptors that cover it */
    struct map own;       /* thread id or CPU → its descriptors */
    VEC(struct event_fds *) inherited_fds;
    struct event_fds
        *unknown_inherited; /* stands for whichever covers a thread whose birth was not seen */
    bool complete;          /* every thread that was there got inherited descriptors */
    bool attaching;
    bool warming;                 /* opened within this interval, which it must stay out of */
    bool retired;                 /* a sampler that is closed, but holds counts of this interval */
    struct counter_value carried; /* the counts of a sampler that it replaced in this interval */
    struct {
        double counted;
        double sampled;
        double at_exits;            /* the most that exits can have kept from the samples */
        double misplaced;           /* the most that they can have given to the wrong functions */
    } column;                       /* of a column that counts, since it was opened */
    uint64_t records;               /* read since the budget last looked */
    const struct duty_cycle *cycle; /* NULL unless the budget thins it out */
    bool resting;                   /* disabled, between two of its windows */
};

struct event_sets {
    VEC(struct event_set *) all;
    struct event_set *clock;
    struct fd_budget descriptors;
    struct rings *rings;
    struct map sources; /* the id in a ring record → its set */
    struct cpuset cpus;
    size_t thread_ring_size;
    bool paused;
    bool before_exec; /* what is opened now starts at the command's exec */
    bool pin_rows;
    bool overflowed; /* some ring has been full, so events may have losses to report */
    uint64_t lost;   /* what they have reported */
};

void event_sets_init(struct event_sets *sets, const struct kernel *kernel);
void event_sets_free(struct event_sets *sets);

struct event_set *event_sets_add(struct event_sets *sets, const struct event_set_config *config);
void event_sets_remove(struct event_sets *sets, struct event_set *set);
/* Takes any one open descriptor out of the set, for the caller to close. -1 if it has none. */
int event_set_take_fd(struct event_set *set);
struct event_set *event_sets_find(const struct event_sets *sets, enum event_set_kind kind);
/* Closes the members that `group` has dropped. */
void event_sets_retire_members(struct event_sets *sets, struct event_set *set,
                               const struct plan_group *group);

/* Reads and closes all its descriptors. */
void event_sets_retire(struct event_sets *sets, struct event_set *set);

/* Closing keeps what was counted. Destroying accepts NULL. */
void event_sets_close_fds(struct event_sets *sets, const struct event_set *set,
                          struct event_fds *fds);
void event_sets_destroy_fds(struct event_sets *sets, const struct event_set *set,
                            struct event_fds *fds);

/* Both discard what was counted. No thread that inherited them is covered any longer. */
void event_sets_drop_inherited(struct event_sets *sets, struct event_set *set,
                               struct event_fds *inherited);
void event_sets_drop_own(struct event_sets *sets, struct event_set *set, uint32_t owner);

void event_set_inherit(struct event_set *set, uint32_t thread, struct event_fds *inherited);
/* Closes what only this thread needed, and keeps the counts until event_sets_forget. */
void event_sets_thread_exited(struct event_sets *sets, uint32_t thread);
void event_sets_forget(struct event_sets *sets, uint32_t thread);
/* Call it when births may have been missed. Any inherited count may then include children. */
void event_sets_doubt_lineage(struct event_sets *sets);

void event_sets_set_paused(struct event_sets *sets, bool paused);
/* Takes the pinned sets off the counters, or puts them back. That also brings back any that lost
 * its counter, which the kernel never retries by itself. */
void event_sets_switch_pinned(const struct event_sets *sets, bool on);
/* Disables or enables one set, within any pause. */
void event_sets_rest(struct event_sets *sets, struct event_set *set, bool resting);
/* How many records one of this set stands for, given when it was written. 0: leave it out. */
double event_set_weight(const struct event_set *set, uint64_t time);
/* Clears every delta, and frees the inherited descriptors whose threads are all gone. */
void event_sets_end_interval(struct event_sets *sets);
/* Asks every ring event for its losses, and returns the run's total. */
uint64_t event_sets_count_lost(struct event_sets *sets);

static inline bool is_counter_set(const struct event_set *set)
{
    return set->config.kind == SET_COUNTERS;
}

static inline bool is_pinned_sampler(const struct event_set *set)
{
    return set->config.kind == SET_SAMPLER && set->config.group.members[0].part.attr.pinned;
}

/* A pinned sampler's times show whether it has kept its counter. */
static inline bool is_read_set(const struct event_set *set)
{
    return is_counter_set(set) || is_pinned_sampler(set);
}

static inline struct event_fds *event_set_inherited(const struct event_set *set, uint32_t thread)
{
    return map_get_pointer(&set->inherited, thread);
}

static inline struct event_fds *event_set_own(const struct event_set *set, uint32_t owner)
{
    return map_get_pointer(&set->own, owner);
}

static inline bool event_set_covers(const struct event_set *set, uint32_t thread)
{
    return event_set_inherited(set, thread) || event_set_own(set, thread);
}

/* What holds this thread's counts and no other's, or NULL. Inherited counters serve until the
 * thread has a child, which halves the descriptors that a large, idle process needs. */
static inline struct event_fds *event_set_row(const struct event_set *set, uint32_t thread)
{
    struct event_fds *own = event_set_own(set, thread);
    struct event_fds *inherited = own ? NULL : event_set_inherited(set, thread);
    return inherited && !inherited->shared ? inherited : own;
}
