/* The descriptors of one event set on one thread or CPU, and what they have counted. */
#pragma once

#include "collect/counting/multiplex_scaling.h"
#include "kernel/fd_budget.h"

enum {
    EVENT_FDS_MAX_GROUP = 16
};

struct event_fd {
    int fd;          /* -1 once closed */
    uint32_t member; /* of its set's group; for a ring event, that tells the core type */
    struct counter_value last;
    struct counter_value delta; /* since event_fds_reset */
    uint64_t source;            /* the id in its ring records */
    uint64_t lost;
};

struct event_fds {
    uint32_t owner; /* a thread id, or a CPU */
    uint32_t users; /* the live threads that it covers */
    bool inherit;
    bool shared;     /* it may hold more than its owner's counts */
    bool tracked;    /* every thread that inherits it is announced, so `users` is right */
    bool group_read; /* one read gives every member */
    bool sampler;    /* each slot stands alone, on one CPU or core type, and can be read */
    bool advanced;   /* its threads ran since event_fds_reset */
    bool broken;     /* a pinned group lost its counters since event_fds_reset */
    size_t count;    /* of slots in use */
    struct event_fd slots[];
};

struct event_fds *event_fds_create(uint32_t owner, size_t room);
/* Keeps what was counted. */
void event_fds_close(struct event_fds *fds, struct fd_budget *descriptors);

/* Adds what the counters have counted since the last call to its deltas. */
void event_fds_read(struct event_fds *fds, const struct fd_budget *descriptors);
void event_fds_reset(struct event_fds *fds);
/* The deltas of a sampler's slots, as one. A sampler that loses its counter stops both its times,
 * so both are the time that it ran. */
struct counter_value event_fds_joined(const struct event_fds *fds);

/* What the ring events have lost since the last call. Needs PERF_FORMAT_LOST. */
uint64_t event_fds_newly_lost(struct event_fds *fds, const struct fd_budget *descriptors);
