/* An event as the planner knows it: a name resolved to attributes, with what its modifiers ask. */
#pragma once

#include "events/names/generic.h"
#include "events/names/syntax.h"

struct resolved_event {
    struct event event;
    /* The name that a built-in formula finds it by, whatever its spelling, modifiers or core type:
     * "instructions" for INST_RETIRED:u too. */
    const char *plain_name;
    enum event_kind kind;
    struct modifiers modifiers;
    const char *remedy;       /* for an event that is unavailable; never NULL */
    VEC(char *) strings;      /* owns all the text here, and names that it had before */
    bool retired;             /* it has left the plan, which keeps its address valid */
    const char *private_to;   /* the only metric that uses this copy, or NULL */
    struct cpuset *bound_cpu; /* owned, for cpu=N */
    struct cpuset *part_cpus; /* owned, where each part is bound to a CPU of its own */
};

/* An event with a name and nothing else. */
struct resolved_event *resolved_event_create(const char *name);
void resolved_event_free(struct resolved_event *resolved);

/* Writes `modifiers` into the parts and the canonical name. */
void resolved_event_apply_modifiers(struct resolved_event *resolved);
/* Takes ownership of the text, which then lives as long as the event, and returns it. */
const char *resolved_event_keep(struct resolved_event *resolved, char *text);

/* Makes it unavailable. */
void resolved_event_refuse(struct resolved_event *resolved, enum measure_status status,
                           const char *reason, const char *remedy);
/* Says why it is unavailable. Returns false. */
bool resolved_event_explain(const struct resolved_event *resolved, const char *verb,
                            struct error *err);

bool resolved_event_is_available(const struct resolved_event *resolved);
/* Whether they count in the same modes, on the same CPUs. */
bool resolved_event_same_scope(const struct resolved_event *a, const struct resolved_event *b);

/* The `slots` event that must lead a part that needs it. */
struct event_part resolved_event_slots_leader(const struct event_part *follower);
