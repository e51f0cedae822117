/* The plain reading: one line that says what limits the target or a thread, with its evidence. */
#pragma once

#include "model/query.h"

enum reading_kind {
    READING_NONE, /* the evidence is thin */
    READING_RUNQUEUE,
    READING_BLOCKED,
    READING_FAULTS,
    READING_KERNEL,
    READING_CACHE,
    READING_BRANCHES,
    READING_LOW_IPC,
    READING_CPU,
};

enum {
    READING_TEXT_SIZE = 320,
    READING_MAX_THREADS = 16,
};

struct reading {
    enum reading_kind kind;
    uint32_t thread;              /* the one that it speaks of, or 0 */
    char text[READING_TEXT_SIZE]; /* printable UTF-8; empty for READING_NONE */
};

struct reading reading_of_target(const struct snapshot *snapshot, enum window window);
struct reading reading_of_thread(const struct snapshot *snapshot, enum window window,
                                 uint32_t thread);
/* The readings of the threads that have one, the most troubled first. Returns how many. */
size_t reading_of_threads(const struct snapshot *snapshot, enum window window,
                          struct reading readings[static READING_MAX_THREADS]);

/* "cpu", "kernel", "blocked"... */
const char *reading_kind_name(enum reading_kind kind);
