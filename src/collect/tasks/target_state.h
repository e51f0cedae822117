/* The target's tasks, the event sets that are open on them, and the births and deaths that tie the
 * two together. Only the collector thread touches it once a session runs. */
#pragma once

#include "collect/descriptors/event_sets.h"
#include "collect/evidence/outside_limits.h"
#include "collect/notices.h"
#include "collect/programs/programs.h"
#include "collect/tasks/fork_race.h"
#include "collect/tasks/tasks.h"

struct target_state {
    enum target_scope scope;
    bool inherit;
    const struct machine *machine;
    struct analyser_queue *queue;
    struct notices notices;
    struct tasks tasks;
    struct programs programs;
    struct event_sets sets;
    struct outside_reader outside;

    bool measuring;       /* the run has started, and its records count */
    bool tasks_lost;      /* records of forks or mappings were lost since the last rescan */
    bool lineage_doubted; /* they were lost at some time in the run */
    struct fork_race race;
    VEC(uint32_t) newborns;     /* serials of the threads that wait for counters of their own */
    uint64_t exits;             /* in this interval */
    bool uncovered_exit;        /* one of them was of a thread that no counter covered */
    struct mode_split departed; /* the accounted time of named processes that are gone */
};

void target_init(struct target_state *target, const struct kernel *kernel,
                 struct analyser_queue *queue);
void target_free(struct target_state *target);

static inline bool target_is_per_cpu(const struct target_state *target)
{
    return target->scope == SCOPE_CPUS || target->scope == SCOPE_CGROUP;
}

/* `parent` may be NULL. */
struct thread *target_birth(struct target_state *target, struct thread *parent, pid_t pid,
                            pid_t tid, uint64_t time);
/* Takes in a thread whose birth was not seen. NULL if it is gone. */
struct thread *target_adopt(struct target_state *target, pid_t pid, pid_t tid, bool outside);
void target_death(struct target_state *target, struct thread *thread);
/* Call it after the EXIT record of a process's last thread. The kernel also sends that record when
 * it detaches from a process that gains privileges, which then lives on. */
void target_check_detached(struct target_state *target, const struct thread *last, uint64_t time);
void target_want_row(struct target_state *target, struct thread *thread);

/* Frees the exited threads: all of them, or only those of which there is nothing to report. */
void target_free_exited(struct target_state *target, bool all);

/* Forks, exits or mappings may have gone unrecorded. */
void target_lose_tasks(struct target_state *target);

/* Says why this thread cannot be measured, and stops trying. */
void target_note_denial(struct target_state *target, struct thread *thread, int error_number);

bool target_gone(const struct target_state *target);
