/* The layers that are open, and which tap covers which thread.
 *
 * A family tap is opened on a thread that was there first, and is inherited by all that the thread
 * spawns. A thread's own tap covers it alone: it is its row of counters, or its sampler where no
 * family has one. With CPUs as the target, each CPU has an own tap, and there are no families. */
#pragma once

#include "base/map.h"
#include "collect/descriptors/event_fds.h"
#include "collect/descriptors/open_spec.h"

struct layer {
    struct layer_spec spec;
    struct map families; /* thread id → the family tap that covers it */
    struct map own;      /* thread id or CPU → tap */
    VEC(struct tap *) family_taps;
    struct tap *unknown_family; /* stands for whichever covers a thread whose birth was not seen */
    bool complete;              /* every thread that was there got a family tap */
    bool attaching;
    bool warming; /* opened within this interval, which it must stay out of */
};

struct layers {
    VEC(struct layer *) all;
    struct layer *clock;
    struct fd_budget descriptors;
    struct rings *rings;
    struct map sources; /* the id in a ring record → its layer */
    struct cpuset cpus;
    size_t thread_ring_size;
    bool paused;
    bool before_exec; /* what is opened now starts at the command's exec */
    bool pin_rows;
    bool overflowed; /* some ring has been full, so taps may have losses to report */
    uint64_t lost;   /* what they have reported */
};

void layers_init(struct layers *layers, const struct kernel *kernel);
void layers_free(struct layers *layers);

struct layer *layers_add(struct layers *layers, const struct layer_spec *spec);
void layers_remove(struct layers *layers, struct layer *layer);
struct layer *layers_find(const struct layers *layers, enum layer_kind kind);
/* Closes the members that `group` has dropped. */
void layers_retire_members(struct layers *layers, struct layer *layer,
                           const struct plan_group *group);

/* In descriptors. */
size_t layers_family_cost(const struct layers *layers, const struct layer *layer);

/* These return 0 or -errno. */
int layers_open_family(struct layers *layers, struct layer *layer, uint32_t thread, pid_t tid,
                       bool inherit);
int layers_open_own(struct layers *layers, struct layer *layer, uint32_t thread, pid_t tid);
int layers_open_cpu(struct layers *layers, struct layer *layer, struct perf_place place);

/* Closing keeps what the tap counted. Destroying accepts NULL. */
void layers_close_tap(struct layers *layers, const struct layer *layer, struct tap *tap);
void layers_destroy_tap(struct layers *layers, const struct layer *layer, struct tap *tap);

/* Both discard what the tap counted. Every thread of the family loses its cover. */
void layers_drop_family(struct layers *layers, struct layer *layer, struct tap *family);
void layers_drop_own(struct layers *layers, struct layer *layer, uint32_t owner);

void layer_join_family(struct layer *layer, uint32_t thread, struct tap *family);
/* Closes what only this thread needed, and keeps the counts until layers_forget. */
void layers_thread_exited(struct layers *layers, uint32_t thread);
void layers_forget(struct layers *layers, uint32_t thread);
/* Births may have gone unseen, so no family tap can be taken for its owner's alone. */
void layers_doubt_lineage(struct layers *layers);

void layers_set_paused(struct layers *layers, bool paused);
/* Clears every delta, and frees the families that have died out. */
void layers_end_interval(struct layers *layers);
/* Asks every ring event for its losses, and returns the run's total. */
uint64_t layers_count_lost(struct layers *layers);

static inline struct tap *layer_family(const struct layer *layer, uint32_t thread)
{
    return map_get_pointer(&layer->families, thread);
}

static inline struct tap *layer_own(const struct layer *layer, uint32_t owner)
{
    return map_get_pointer(&layer->own, owner);
}

static inline bool layer_covers(const struct layer *layer, uint32_t thread)
{
    return layer_family(layer, thread) || layer_own(layer, thread);
}

/* The tap that holds this thread's counts and no other's, or NULL. A family with no children
 * serves, which halves the descriptors that a large, idle process needs. */
static inline struct tap *layer_row(const struct layer *layer, uint32_t thread)
{
    struct tap *own = layer_own(layer, thread);
    struct tap *family = own ? NULL : layer_family(layer, thread);
    return family && !family->shared ? family : own;
}
