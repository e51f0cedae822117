/* The scripted kernel's open events: what it accepts, and how they share the counters. */
#pragma once

#include "base/vec.h"
#include "tests/support/scripted/scripted_models.h"

struct scripted_event {
    int fd;
    uint64_t id;
    struct perf_event_attr attr;
    struct perf_place place;
    struct scripted_event *leader; /* itself, if it leads */
    struct scripted_event *next;   /* in its group */
    const struct scripted_core *core;
    uint64_t code;
    uint64_t per_ms;
    bool enabled;
    bool lost_pin;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t reset_ns; /* `running_ns` when its count was last reset */
};

struct scripted_world {
    const struct scripted_description *description;
    struct scripted_options options;
    VEC(struct scripted_event *) by_fd; /* NULL where none is open */
};

/* Fills in the event's core, code and rate. Returns 0 or the errno that Linux would give. */
int scripted_admit(const struct scripted_world *world, struct scripted_event *event);

/* Runs the calling thread if `self`, else every other thread and every CPU. */
void scripted_run(const struct scripted_world *world, bool self, uint64_t ns);
