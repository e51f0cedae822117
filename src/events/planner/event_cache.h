/* Owns a plan's events: one for each canonical name, resolved and tried when first asked for. */
#pragma once

#include "events/capability_probe.h"
#include "events/metrics/metric_registry.h"

struct pool {
    const struct capabilities *bench;
    VEC(struct resolved_event *) events;
    uint32_t last_id;
};

/* The event for a name that the user typed, available or not; NULL for a bad name. An unknown one
 * gets the nearest names, among them `book`'s if that is given. `as_typed`, unless NULL, receives
 * this spelling's modifiers. */
struct resolved_event *pool_get(struct pool *pool, const char *name, const struct book *book,
                                struct modifiers *as_typed, struct error *err);
/* The same for a name in perftop's own tables, where an unknown one is just unavailable. */
NEVER_NULL struct resolved_event *pool_get_builtin(struct pool *pool, const char *name);
/* The same, but a copy that only this metric uses. Its name must outlive the pool. */
NEVER_NULL struct resolved_event *pool_get_private(struct pool *pool, const char *name,
                                                   const char *owner);
/* A second event like `original`, for whatever will look it up by this very name. */
NEVER_NULL struct resolved_event *
pool_get_spelled(struct pool *pool, const struct resolved_event *original, const char *name);

/* Gives the event an id if it has none, and any name that was proposed for it. */
void pool_enlist(struct pool *pool, struct resolved_event *spec);
/* Retires every event but these, and frees those that were never in the plan. */
void pool_keep(struct pool *pool, const struct event *const *events, size_t count);
void pool_free(struct pool *pool);
