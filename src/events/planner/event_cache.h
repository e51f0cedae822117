/* Owns a plan's events: one for each canonical name, resolved and tried when first asked for. */
#pragma once

#include "events/capability_probe.h"
#include "events/metrics/metric_registry.h"

struct event_cache {
    const struct capabilities *caps;
    VEC(struct resolved_event *) events;
};

/* The event for a name that the user typed, available or not; NULL for a bad name. `registry` is
 * given where a metric's name would do too. `as_typed`, unless NULL, gets the name's modifiers. */
struct resolved_event *event_cache_get(struct event_cache *cache, const char *name,
                                       const struct metric_registry *registry,
                                       struct modifiers *as_typed, struct error *err);
/* The same for a name in perftop's own tables, where an unknown one is just unavailable. Given the
 * name of a `metric`, which must outlive the cache, it is a copy that only that metric uses. */
NEVER_NULL struct resolved_event *event_cache_builtin(struct event_cache *cache, const char *name,
                                                      const char *metric);
/* An event that is shown under exactly this name, even if another spelling is in the cache. */
NEVER_NULL struct resolved_event *event_cache_spelled(struct event_cache *cache, const char *name);

/* Retires every event that is not in the view, and frees those that never were. */
void event_cache_prune(struct event_cache *cache, const struct plan_view *view);
void event_cache_free(struct event_cache *cache);
