#include "events/planner/event_cache.h"

#include <string.h>

#include "events/catalog.h"
#include "events/names/resolve.h"

static struct resolved_event *add(struct event_cache *cache, struct resolved_event *fresh)
{
    capabilities_try(cache->caps, fresh);
    vec_push(&cache->events, fresh);
    return fresh;
}

/* Takes ownership of `fresh`, and frees it if the cache has that event already. */
static struct resolved_event *intern(struct event_cache *cache, struct resolved_event *fresh)
{
    vec_each (known, &cache->events) {
        if (!(*known)->retired && (*known)->private_to == fresh->private_to &&
            strcmp((*known)->event.canonical, fresh->event.canonical) == 0) {
            resolved_event_free(fresh);
            return *known;
        }
    }
    return add(cache, fresh);
}

struct resolved_event *event_cache_get(struct event_cache *cache, const char *name,
                                       const struct metric_registry *registry,
                                       struct modifiers *as_typed, struct error *err)
{
    struct resolved_event *resolved = catalog_resolve(
        cache->caps->machine, name, registry ? "event or metric" : "event", registry, err);
    if (resolved && as_typed)
        *as_typed = resolved->modifiers;
    return resolved ? intern(cache, resolved) : NULL;
}

static struct resolved_event *resolve_quietly(const struct event_cache *cache, const char *name,
                                              __typeof__(event_resolve) *resolve)
{
    struct resolved_event *resolved = NULL;
    struct error ignored;
    if (resolve(cache->caps->machine, name, &resolved, &ignored) != LOOKUP_FOUND) {
        resolved = resolved_event_create(name);
        resolved->event.hardware = true; /* it has no parts, so its trial finds it unavailable */
    }
    return resolved;
}

struct resolved_event *event_cache_builtin(struct event_cache *cache, const char *name,
                                           const char *metric)
{
    struct resolved_event *resolved = resolve_quietly(cache, name, event_resolve_builtin);
    resolved->private_to = metric;
    return intern(cache, resolved);
}

struct resolved_event *event_cache_spelled(struct event_cache *cache, const char *name)
{
    vec_each (known, &cache->events)
        if (!(*known)->retired && !(*known)->private_to && strcmp((*known)->event.name, name) == 0)
            return *known;
    return add(cache, resolve_quietly(cache, name, event_resolve));
}

void event_cache_prune(struct event_cache *cache, const struct plan_view *view)
{
    size_t kept = 0;
    vec_each (resolved, &cache->events) {
        size_t index = 0;
        while (index < view->event_count && view->events[index] != &(*resolved)->event)
            index++;
        (*resolved)->retired = index == view->event_count;
        if ((*resolved)->event.id)
            cache->events.items[kept++] = *resolved;
        else
            resolved_event_free(*resolved);
    }
    cache->events.count = kept;
}

void event_cache_free(struct event_cache *cache)
{
    vec_each (resolved, &cache->events)
        resolved_event_free(*resolved);
    vec_free(&cache->events);
}
