/* The rules. Each is a function in the file of its subject, and a row in rule_table.c. */
#pragma once

#include "model/diagnose/rules/finding.h"

/* Judges one thread, or the whole target, by its own figures. If it holds, it completes the
 * sentence that the subject's name starts. The first in the table that holds is the reading. */
typedef bool subject_rule(const struct subject_figures *figures, struct finding *finding);
/* Looks across the whole target, and adds any number of findings. */
typedef void target_rule(const struct inquiry *inquiry, struct findings *findings);

struct diagnosis_rule {
    enum diagnosis_kind kind;
    enum diagnosis_view view;
    target_rule *find; /* one of these two */
    subject_rule *read;
    bool on_cpu; /* it explains CPU time, and so needs enough of it */
    /* A set of KIND(). This rule explains readings of these kinds, so it is listed before them
     * when they are about the same thread or the whole target. */
    uint32_t explains;
};

#define KIND(name) (1U << DIAGNOSIS_##name)

/* Ends with a row of DIAGNOSIS_NONE. Of findings with equal weights, the earlier row's leads. */
extern const struct diagnosis_rule diagnosis_rules[];

/* locks.c, stages.c, peers.c and rare_stalls.c */
target_rule find_held_locks, find_own_locks, find_stages, find_peers, find_stalls,
    find_slight_stalls, find_long_waits;

/* blocked_threads.c */
target_rule find_retry_loops;
subject_rule read_runqueue, read_blocked;

/* brief_threads.c */
target_rule find_brief_threads;

/* on_cpu.c */
bool faults_are_many(const struct subject_figures *figures);
subject_rule read_faults, read_kernel, read_cache, read_branches, read_low_ipc, read_cpu;

/* outside.c */
target_rule find_throttling, find_confinement, find_memory_pressure, find_major_faults;

/* syscalls.c */
target_rule find_small_syscalls, find_remapping, find_frequent_syncs;

/* memory_growth.c */
target_rule find_memory_growth;

/* runtime_work.c */
target_rule find_gc, find_compilation;

/* gil.c */
target_rule find_gil;

/* children.c */
target_rule find_spawning, find_sleeping_child, find_busy_children;

/* idle.c */
target_rule find_idle;
/* Says why no rule holds. */
void explain_thin_evidence(const struct inquiry *inquiry, struct buffer *out);
