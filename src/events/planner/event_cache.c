#include "events/planner/event_cache.h"

#include <string.h>

#include "base/text/did_you_mean.h"
#include "events/catalog.h"

/* Takes ownership of `fresh`. */
static struct resolved_event *admit(struct pool *pool, struct resolved_event *fresh)
{
    vec_each (spec, &pool->events) {
        if (!(*spec)->retired && (*spec)->owner == fresh->owner &&
            strcmp((*spec)->event.canonical, fresh->event.canonical) == 0) {
            resolved_event_free(fresh);
            return *spec;
        }
    }
    capabilities_try(pool->bench, fresh);
    vec_push(&pool->events, fresh);
    return fresh;
}

struct resolved_event *pool_get(struct pool *pool, const char *name, const struct book *book,
                                struct modifiers *as_typed, struct error *err)
{
    struct resolved_event *spec = NULL;
    if (event_resolve(pool->bench->machine, name, &spec, err) == LOOKUP_UNKNOWN) {
        struct did_you_mean nearest = {.typed = name};
        if (book) {
            did_you_mean_offer(&nearest, "elapsed_s");
            vec_each (metric, &book->metrics)
                did_you_mean_offer(&nearest, metric->name);
        }
        catalog_refuse_name(pool->bench->machine, book ? "event or metric" : "event", &nearest,
                            err);
    }
    if (!spec)
        return NULL;
    if (as_typed)
        *as_typed = spec->modifiers;
    return admit(pool, spec);
}

struct resolved_event *pool_get_private(struct pool *pool, const char *name, const char *owner)
{
    struct resolved_event *spec = NULL;
    struct error ignored;
    if (event_resolve(pool->bench->machine, name, &spec, &ignored) != LOOKUP_FOUND) {
        spec = resolved_event_create(name);
        spec->event.hardware = true; /* with no parts, the bench finds it unavailable */
    }
    spec->owner = owner;
    return admit(pool, spec);
}

struct resolved_event *pool_get_builtin(struct pool *pool, const char *name)
{
    return pool_get_private(pool, name, NULL);
}

struct resolved_event *pool_get_spelled(struct pool *pool, const struct resolved_event *original,
                                        const char *name)
{
    vec_each (spec, &pool->events)
        if (!(*spec)->retired && !(*spec)->owner && strcmp((*spec)->event.name, name) == 0)
            return *spec;
    struct resolved_event *twin = NULL;
    struct error ignored;
    if (event_resolve(pool->bench->machine, name, &twin, &ignored) != LOOKUP_FOUND)
        return pool_get_builtin(pool, original->event.canonical);
    capabilities_try(pool->bench, twin);
    vec_push(&pool->events, twin);
    return twin;
}

void pool_enlist(struct pool *pool, struct resolved_event *spec)
{
    if (!spec->event.id)
        spec->event.id = ++pool->last_id;
    resolved_event_rename(spec, spec->proposed_name);
}

void pool_keep(struct pool *pool, const struct event *const *events, size_t count)
{
    size_t kept = 0;
    vec_each (spec, &pool->events) {
        resolved_event_propose_name(*spec, NULL);
        size_t index = 0;
        while (index < count && events[index] != &(*spec)->event)
            index++;
        (*spec)->retired = index == count;
        if ((*spec)->event.id)
            pool->events.items[kept++] = *spec;
        else
            resolved_event_free(*spec);
    }
    pool->events.count = kept;
}

void pool_free(struct pool *pool)
{
    vec_each (spec, &pool->events)
        resolved_event_free(*spec);
    vec_free(&pool->events);
}
