/* Readings: sentences that say what limits the target or a thread, with their evidence and what to
 * try. The rules behind them are listed in rule_table.c. */
#pragma once

#include "model/query/query.h"

enum diagnosis_kind {
    DIAGNOSIS_NONE, /* the evidence is thin */
    DIAGNOSIS_RUNQUEUE,
    DIAGNOSIS_BLOCKED,
    DIAGNOSIS_FAULTS,
    DIAGNOSIS_KERNEL,
    DIAGNOSIS_CACHE,
    DIAGNOSIS_BRANCHES,
    DIAGNOSIS_LOW_IPC,
    DIAGNOSIS_CPU,
    DIAGNOSIS_WAITING,
    DIAGNOSIS_STAGE,
    DIAGNOSIS_SYSCALLS,
    DIAGNOSIS_SPAWNING,
    DIAGNOSIS_STALL,
    DIAGNOSIS_MEMORY_GROWTH,
    DIAGNOSIS_THROTTLED,
    DIAGNOSIS_GC,
    DIAGNOSIS_GIL,
    DIAGNOSIS_IDLE,
    DIAGNOSIS_MEMORY_PRESSURE,
    DIAGNOSIS_COMPILATION,
};

/* Where the evidence for a reading can be seen. */
enum diagnosis_view {
    SHOWN_IN_THREADS,
    SHOWN_IN_FUNCTIONS,
    SHOWN_IN_WAITS,
    SHOWN_IN_SYSCALLS,
    SHOWN_IN_MEMORY,
    SHOWN_IN_PROGRAMS,
};

enum {
    DIAGNOSIS_TEXT_SIZE = 320,
    DIAGNOSIS_MAX_THREADS = 16,
    DIAGNOSIS_MAX_FINDINGS = 16,
};

/* The texts are printable UTF-8, and empty if there is nothing to say. */
struct diagnosis {
    enum diagnosis_kind kind;
    enum diagnosis_view view;
    uint32_t thread;   /* the one that it speaks of, or 0 */
    uint32_t function; /* the one to look at, or 0 */
    uint32_t alike;    /* how many more threads it holds for */
    double weight;     /* the percentage of the wall time that it explains */
    char text[DIAGNOSIS_TEXT_SIZE];
    char next[DIAGNOSIS_TEXT_SIZE]; /* what to try */
    /* What could not be seen, and how to see it. For DIAGNOSIS_NONE, why nothing can be said. */
    char unseen[DIAGNOSIS_TEXT_SIZE];
};

/* Every reading that holds, the weightiest first. Returns how many. With none, the first is still
 * filled in, as DIAGNOSIS_NONE. */
size_t diagnosis_findings(const struct snapshot *snapshot, enum window window,
                          struct diagnosis findings[static DIAGNOSIS_MAX_FINDINGS]);
/* The first of them. */
struct diagnosis diagnosis_of_target(const struct snapshot *snapshot, enum window window);

/* The finding about a thread or its process. Without one, the thread's own reading, with no advice
 * if that is about a CPU that does not limit it. */
struct diagnosis diagnosis_narrowed_to(const struct snapshot *snapshot, enum window window,
                                       uint32_t thread);

/* Where one thread's own time goes, whether or not that limits the target. */
struct diagnosis diagnosis_of_thread(const struct snapshot *snapshot, enum window window,
                                     uint32_t thread);
/* The readings of the threads that have one, the most troubled first. Returns how many. */
size_t diagnosis_of_threads(const struct snapshot *snapshot, enum window window,
                            struct diagnosis readings[static DIAGNOSIS_MAX_THREADS]);

/* "cpu", "kernel", "blocked"... */
const char *diagnosis_kind_name(enum diagnosis_kind kind);
