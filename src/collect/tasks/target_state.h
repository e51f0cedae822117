/* What is being watched: the target's tasks, the layers that are open on them, and the births and
 * deaths that tie the two together. Only the collector thread touches it once a session runs. */
#pragma once

#include "collect/descriptors/event_sets.h"
#include "collect/notices.h"
#include "collect/tasks/tasks.h"

/* What the rings delivered within one interval. */
struct ring_activity {
    uint64_t dropped;
    uint64_t throttled;
    uint64_t switches;
    uint64_t migrations;
    uint64_t exits;
    bool switches_lost;
    bool uncovered_exit;
    struct mode_split split; /* of the samples */
};

struct watch {
    enum target_scope scope;
    bool inherit;
    const struct machine *machine;
    struct feed *feed;
    struct notices notices;
    struct tasks tasks;
    struct layers layers;

    bool measuring; /* the run has started, and its records count */
    bool off_cpu;
    bool looks_due;         /* some blocked thread has no known place */
    uint32_t wave;          /* counts attaches */
    VEC(uint32_t) newborns; /* serials of the threads that wait for a row */
    bool tasks_lost;        /* records of forks or mappings were lost since the last sweep */
    bool lineage_doubted;   /* or ever */
    bool loss_unreported;   /* a ring was full at some time in this interval */
    uint64_t lost;          /* over the run, from LOST records */
    struct ring_activity activity;
    struct mode_split departed; /* the accounted time of named processes that are gone */
    struct map estimates; /* CPUs as the target: thread (0: idle) and event → summed periods */
};

void watch_init(struct watch *watch, const struct kernel *kernel, struct feed *feed);
void watch_free(struct watch *watch);

static inline bool watch_is_per_cpu(const struct watch *watch)
{
    return watch->scope == SCOPE_CPUS || watch->scope == SCOPE_CGROUP;
}

/* `parent` may be NULL. */
struct thread *watch_birth(struct watch *watch, struct thread *parent, pid_t pid, pid_t tid,
                           uint64_t time);
/* Takes in a thread whose birth was not seen. NULL if it is gone. */
struct thread *watch_adopt(struct watch *watch, pid_t pid, pid_t tid, bool outside);
void watch_death(struct watch *watch, struct thread *thread);
void watch_want_row(struct watch *watch, struct thread *thread);

/* Frees the exited threads: all of them, or only those of which there is nothing to report. */
void watch_bury(struct watch *watch, bool all);

/* Forks, exits or mappings may have gone unrecorded. */
void watch_lose_tasks(struct watch *watch);

/* Says why this thread cannot be measured, and stops trying. */
void watch_note_denial(struct watch *watch, struct thread *thread, int error_number);

bool watch_target_gone(const struct watch *watch);
