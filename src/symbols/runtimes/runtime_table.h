/* Which process runs which runtime. A process is examined when its first stack is unwound, and
 * again after it has mapped more code, until a runtime is found. */
#pragma once

#include "symbols/process/locator.h"
#include "symbols/runtimes/runtime_reader.h"

/* A process whose runtime is open. */
struct open_runtime {
    struct runtime_process process;
    const struct runtime_reader *reader;
    void *state;
};

/* One with only `locator` set is empty, and reads nothing until that has
 * `reads_runtimes`. */
struct runtime_table {
    struct locator *locator;
    struct map processes; /* by pid */
    struct map files;     /* by module; those that hold no runtime too */
    size_t open_descriptors;
    uint64_t stacks; /* that a runtime took part in */
    uint64_t unverified;
    const char *unverified_title;
    uint64_t caveats; /* stacks that had one */
    const char *caveat;
    char *refusal; /* the first */
};

void runtime_table_free(struct runtime_table *table);
/* The process has mapped code from a file. */
void runtime_table_note_code(struct runtime_table *table, pid_t pid);
/* The pid now stands for a new address space. */
void runtime_table_forget(struct runtime_table *table, pid_t pid);
/* Once an interval, after the process table's refresh. */
void runtime_table_refresh(struct runtime_table *table);

/* The process's runtime, ready for one stack, or NULL. */
struct open_runtime *runtime_table_get(struct runtime_table *table, pid_t pid);
void runtime_table_count(struct runtime_table *table, const struct open_runtime *runtime,
                         const struct runtime_stack *stack);
/* Where reading runtimes falls short, for the caller to free; or NULL. */
char *runtime_table_notice(const struct runtime_table *table);
