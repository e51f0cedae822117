/* An event as the planner knows it: a name resolved to attributes, with what its modifiers ask. */
#pragma once

#include "events/event.h"
#include "events/machine.h"
#include "events/native.h"
#include "events/syntax.h"

struct spec {
    struct event event;
    /* What it counts, whatever the spelling, modifiers or core type: "instructions" for
     * INST_RETIRED:u too. */
    char *meaning;
    struct modifiers modifiers;
    char *remedy;        /* for an event that is unavailable; never NULL */
    char *proposed_name; /* the user's for a hidden event, until the change is made or refused */
    const char *owner;   /* the metric whose private copy this is, or NULL */
    struct cpuset *bound_cpu; /* owned, for cpu=N */
};

/* Opens nothing. An event that cannot exist here is found, but has no parts and is unavailable.
 * LOOKUP_UNKNOWN leaves `err` alone. */
enum lookup spec_resolve(const struct machine *machine, const char *name, struct spec **out,
                         struct error *err);
/* An event with a name and nothing else. */
struct spec *spec_create(const char *name);
void spec_free(struct spec *spec);

/* Writes `modifiers` into the parts and the canonical name. */
void spec_apply_modifiers(struct spec *spec);
/* NULL withdraws the proposal. */
void spec_propose_name(struct spec *spec, const char *name);

/* Makes it unavailable. */
void spec_refuse(struct spec *spec, enum measure_status status, const char *reason,
                 const char *remedy);
/* Says why it is unavailable. Returns false. */
bool spec_explain(const struct spec *spec, const char *verb, struct error *err);

bool spec_is_available(const struct spec *spec);
bool spec_is_clock(const struct spec *spec);
bool spec_means(const struct spec *spec, const char *meaning);
/* Whether they count in the same modes, on the same CPUs. */
bool spec_same_scope(const struct spec *a, const struct spec *b);

/* The `slots` event that must lead a part that needs it. */
struct event_part spec_slots_leader(const struct event_part *follower);
