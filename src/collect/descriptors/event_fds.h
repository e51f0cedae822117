/* A tap: the descriptors of one layer on one thread or CPU, and what they have counted. */
#pragma once

#include "collect/counting/count_scaling.h"
#include "kernel/fd_budget.h"

enum {
    TAP_MAX_GROUP = 16
};

struct tap_slot {
    int fd; /* -1 once closed */
    union {
        struct {
            struct reading last;
            struct reading delta; /* since tap_reset */
        };
        struct {
            uint64_t source; /* the id in its ring records */
            uint64_t lost;
        };
    };
};

struct tap {
    uint32_t owner; /* a thread id, or a CPU */
    uint32_t users; /* the live threads that it covers */
    bool inherited;
    bool shared;     /* it may hold more than its owner's counts */
    bool tracked;    /* every thread that inherits it is announced, so `users` is right */
    bool group_read; /* one read gives every member */
    bool advanced;   /* its threads ran since tap_reset */
    bool broken;     /* a pinned group lost its counters since tap_reset */
    size_t count;
    struct tap_slot slots[];
};

struct tap *tap_create(uint32_t owner, size_t count);
/* Keeps what was counted. */
void tap_close(struct tap *tap, struct fd_budget *descriptors);

/* Adds what a tap of counters has counted since the last call to its deltas. */
void tap_harvest(struct tap *tap, const struct fd_budget *descriptors);
void tap_reset(struct tap *tap);

/* What the events of a ring tap have lost since the last call. Needs PERF_FORMAT_LOST. */
uint64_t tap_newly_lost(struct tap *tap, const struct fd_budget *descriptors);
