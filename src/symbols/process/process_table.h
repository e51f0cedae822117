/* The processes, each with its address space, kept up to date in time order. */
#pragma once

#include "symbols/process/address_space.h"
#include "symbols/runtimes/jit_file.h"

enum {
    PROCESSES_LINGERING = 64
};

struct process_maps {
    pid_t pid;
    pid_t parent;
    bool exited;
    struct address_space *space;
    const struct mapped_file *program; /* only for comparing: the first file mapped since exec */
    struct jit_file *jit;              /* once it has code that is not in an ELF file */
    struct map stacks;                 /* the end of a stack's region, to its thread's name */
};

/* A zeroed one is empty. */
struct process_table {
    struct map by_pid;
    struct mapped_files files;
    /* A process is still sampled for a moment after its exit is reported. */
    pid_t lingering[PROCESSES_LINGERING];
    size_t exit_count;
};

void process_table_free(struct process_table *processes);
struct process_maps *process_table_find(const struct process_table *processes, pid_t pid);

void process_table_load_maps(struct process_table *processes, pid_t pid, const char *maps);
void process_table_map(struct process_table *processes, pid_t pid, const struct mapping *mapping);
void process_table_fork(struct process_table *processes, pid_t parent, pid_t child);
void process_table_exec(struct process_table *processes, pid_t pid);
void process_table_exit(struct process_table *processes, pid_t pid);
/* Gives the process its `jit`, if it has none. */
void process_table_expect_jit(const struct process_table *processes, struct process_maps *process);

/* Once an interval: forgets the processes that have exited. */
void process_table_refresh(struct process_table *processes);
