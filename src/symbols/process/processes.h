/* The processes, each with its address space, kept up to date in time order. */
#pragma once

#include "symbols/process/address_space.h"
#include "symbols/runtimes/jit_file.h"

enum {
    PROCESSES_LINGERING = 64
};

struct process {
    pid_t pid;
    pid_t parent;
    bool exited;
    struct address_space *space;
    const struct mapped_file *program; /* only for comparing: the first file mapped since exec */
    struct jit_file *jit;              /* once it has code that is not in an ELF file */
    struct map stacks;                 /* the end of a stack's region, to its thread's name */
};

/* A zeroed one is empty. */
struct processes {
    struct map by_pid;
    struct mapped_files files;
    /* A process is still sampled for a moment after its exit is reported. */
    pid_t lingering[PROCESSES_LINGERING];
    size_t exit_count;
};

void processes_free(struct processes *processes);
struct process *processes_find(const struct processes *processes, pid_t pid);

void processes_load_maps(struct processes *processes, pid_t pid, const char *maps);
void processes_map(struct processes *processes, pid_t pid, const struct mapping *mapping);
void processes_fork(struct processes *processes, pid_t parent, pid_t child);
void processes_exec(struct processes *processes, pid_t pid);
void processes_exit(struct processes *processes, pid_t pid);

/* Once an interval: forgets the processes that have exited. */
void processes_refresh(struct processes *processes);
