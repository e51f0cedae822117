/* What to open: the plan and the user's choices, as a list of layers. A layer is one thing that is
 * opened on every thread or CPU of the target, and that comes and goes without touching the rest.
 */
#pragma once

#include "collect/rings/rings.h"
#include "events/plan.h"

enum layer_kind {
    LAYER_TRACKER, /* forks, exits, names and mappings */
    LAYER_SWITCHES,
    LAYER_BLOCKS, /* the stack at each context switch */
    LAYER_SAMPLER,
    LAYER_COUNTERS,
};

struct layer_spec {
    enum layer_kind kind;
    enum ring_bank bank; /* all but counters */
    enum sampler_role role;
    /* A group of counters, or one ring event's part on each PMU. Counters keep their group's id
     * when a member goes; a ring event that changes is a new layer. */
    struct plan_group group;
};

struct sampling_choice {
    enum call_graph call_graph; /* never AUTO */
    bool off_cpu;
};

struct recipe {
    VEC(struct layer_spec) layers; /* the tracker first, and the clock last */
    size_t bank_size[BANK_COUNT];  /* 0 for a bank that nothing writes to */
    size_t thread_ring_size;
};

enum call_graph recipe_call_graph(enum call_graph wanted);
struct recipe recipe_make(const struct plan_view *plan, struct sampling_choice choice,
                          size_t cpu_count);
/* Shrinks the stack copies, so that a ring smaller than planned still holds enough samples. */
void recipe_fit_stacks(struct recipe *recipe, size_t ring_size);

/* Its stack copies are for unwinding, and do not only mend a chain of frame pointers. */
bool layer_copies_stacks(const struct layer_spec *spec);
bool layer_spec_same(const struct layer_spec *a, const struct layer_spec *b);

static inline bool layer_counts(const struct layer_spec *spec)
{
    return spec->kind == LAYER_COUNTERS;
}
