/* An event as the planner knows it: a name resolved to attributes, with what its modifiers ask. */
#pragma once

#include "events/event.h"
#include "events/machine.h"
#include "events/names/libpfm.h"
#include "events/names/syntax.h"

struct resolved_event {
    struct event event;
    /* What it counts, whatever the spelling, modifiers or core type: "instructions" for
     * INST_RETIRED:u too. */
    char *meaning;
    struct modifiers modifiers;
    char *remedy;        /* for an event that is unavailable; never NULL */
    char *proposed_name; /* the user's for a hidden event, until the change is made or refused */
    char *former_name;   /* before the last change, if that renamed it */
    bool retired;        /* it has left the plan, which keeps its address valid */
    const char *owner;   /* the metric whose private copy this is, or NULL */
    struct cpuset *bound_cpu; /* owned, for cpu=N */
};

/* Opens nothing. An event that cannot exist here is found, but has no parts and is unavailable.
 * LOOKUP_UNKNOWN leaves `err` alone. */
enum lookup event_resolve(const struct machine *machine, const char *name,
                          struct resolved_event **out, struct error *err);
/* An event with a name and nothing else. */
struct resolved_event *resolved_event_create(const char *name);
void resolved_event_free(struct resolved_event *spec);

/* Writes `modifiers` into the parts and the canonical name. */
void resolved_event_apply_modifiers(struct resolved_event *spec);
/* NULL withdraws the proposal. */
void resolved_event_propose_name(struct resolved_event *spec, const char *name);
/* Remembers the old name as `former_name`. NULL keeps the name, and forgets the former one. */
void resolved_event_rename(struct resolved_event *spec, const char *name);

/* Makes it unavailable. */
void resolved_event_refuse(struct resolved_event *spec, enum measure_status status,
                           const char *reason, const char *remedy);
/* Says why it is unavailable. Returns false. */
bool resolved_event_explain(const struct resolved_event *spec, const char *verb, struct error *err);

bool resolved_event_is_available(const struct resolved_event *spec);
bool resolved_event_is_clock(const struct resolved_event *spec);
bool resolved_event_means(const struct resolved_event *spec, const char *meaning);
/* Whether they count in the same modes, on the same CPUs. */
bool resolved_event_same_scope(const struct resolved_event *a, const struct resolved_event *b);

/* The `slots` event that must lead a part that needs it. */
struct event_part resolved_event_slots_leader(const struct event_part *follower);
