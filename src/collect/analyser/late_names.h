/* Names for samples that were taken before their code had any: a runtime may write its perf map or
 * jitdump late, or only as it exits. Such samples are remembered by their addresses, and a RENAMED
 * record gives them a new stack once the names are there. */
#pragma once

#include "collect/analyser/emit_symbols.h"

enum {
    LATE_PLACES_MOST = 1 << 15,
    LATE_ADDRESSES_MOST = 1 << 19, /* in all their stacks */
};

/* One with only `emitted` set is empty. */
struct late_names {
    struct emitted_symbols *emitted;
    struct map processes; /* by pid */
    size_t places;
    size_t addresses;
};

/* A sample that the symbolizer has just placed, as it goes into the stream. */
struct late_sample {
    pid_t pid;
    uint32_t stack;
    uint64_t address;
    const struct code_function *const *frames;
    size_t count;
    bool counted; /* among the nameless samples of its innermost function's module */
};

void late_names_note(struct late_names *late, const struct late_sample *sample);
/* Before a tick. Takes what gets a name out of `nameless`, which counts samples by module. */
void late_names_emit(struct late_names *late, struct map *nameless);
/* The pid now stands for another address space. */
void late_names_forget(struct late_names *late, pid_t pid);
void late_names_free(struct late_names *late);
