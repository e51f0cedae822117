/* Every ring of a session, read as one stream in time order.
 *
 * A ring set is one ring for each CPU, which the events of any number of threads write to. Its
 * rings belong to dummy events on perftop itself, so they never hang up. A thread that cannot be
 * given per-CPU events gets a ring of its own instead. */
#pragma once

#include <poll.h>

#include "base/os/cpuset.h"
#include "base/vec.h"
#include "kernel/fd_budget.h"

enum ring_set {
    RINGS_TASKS,  /* apart, so that no flood of samples costs a mapping */
    RINGS_WAKEUP, /* only wakes perftop; see task_wakeup.h */
    RINGS_SWITCHES,
    RINGS_SAMPLES,
    RINGS_SYSCALLS,
    RING_SET_COUNT,
    RINGS_THREAD = RING_SET_COUNT, /* a thread's own ring, which holds every kind */
};

struct poll_list {
    VEC(struct pollfd) fds;
};

struct rings;

struct rings *rings_create(struct fd_budget *descriptors);
void rings_destroy(struct rings *rings);

/* Chooses the set that wakes on every record, before it is opened. At first it is RINGS_TASKS. */
void rings_wake_at_once(struct rings *rings, enum ring_set ring_set);
/* Takes smaller rings if memory cannot be locked. Returns 0 or -errno. */
int rings_open_set(struct rings *rings, enum ring_set ring_set, const struct cpuset *cpus,
                   size_t size);
void rings_close_set(struct rings *rings, enum ring_set ring_set);
/* The size of each of its rings; 0 when it is closed. */
size_t rings_size(const struct rings *rings, enum ring_set ring_set);
/* The descriptor to direct an event's output to, or -1. */
int rings_cpu_output(const struct rings *rings, enum ring_set ring_set, int cpu);

/* Opens the thread's ring unless it has one. Returns its descriptor or -errno. */
int rings_thread_output(struct rings *rings, uint32_t thread, pid_t tid, size_t size);
/* The ring goes once it has been read. */
void rings_release_thread(struct rings *rings, uint32_t thread);

/* Adds the descriptors to wait on, and afterwards takes their results. */
void rings_prepare_poll(struct rings *rings, struct poll_list *list, bool with_samples);
void rings_finish_poll(struct rings *rings, const struct poll_list *list);

struct ring_reader {
    void (*take)(void *context, enum ring_set ring_set, const struct perf_event_header *record);
    /* A ring is so full that records may be lost. The kernel says so only with its next write. */
    void (*overflow)(void *context, enum ring_set ring_set);
    void *context;
};

/* Delivers everything written before the call. No record comes before one that caused it. */
void rings_drain(struct rings *rings, const struct ring_reader *reader);
