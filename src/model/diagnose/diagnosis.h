/* The plain reading: one line that says what limits the target or a thread, with its evidence. */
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
};

enum {
    DIAGNOSIS_TEXT_SIZE = 320,
    DIAGNOSIS_MAX_THREADS = 16,
};

struct diagnosis {
    enum diagnosis_kind kind;
    uint32_t thread;                /* the one that it speaks of, or 0 */
    char text[DIAGNOSIS_TEXT_SIZE]; /* printable UTF-8; empty for DIAGNOSIS_NONE */
};

struct diagnosis diagnosis_of_target(const struct snapshot *snapshot, enum window window);
struct diagnosis diagnosis_of_thread(const struct snapshot *snapshot, enum window window,
                                     uint32_t thread);
/* The readings of the threads that have one, the most troubled first. Returns how many. */
size_t diagnosis_of_threads(const struct snapshot *snapshot, enum window window,
                            struct diagnosis readings[static DIAGNOSIS_MAX_THREADS]);

/* "cpu", "kernel", "blocked"... */
const char *diagnosis_kind_name(enum diagnosis_kind kind);
