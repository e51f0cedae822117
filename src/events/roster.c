#include "events/roster.h"

#include <string.h>

#include "base/nearest.h"
#include "events/catalog.h"

/* Takes ownership of `fresh`. */
static struct spec *admit(struct roster *roster, struct spec *fresh)
{
    vec_each (spec, &roster->current) {
        if (strcmp((*spec)->event.canonical, fresh->event.canonical) == 0) {
            spec_free(fresh);
            return *spec;
        }
    }
    bench_try(roster->bench, fresh);
    vec_push(&roster->current, fresh);
    return fresh;
}

struct spec *roster_get(struct roster *roster, const char *name, const struct book *book,
                        struct modifiers *as_typed, struct error *err)
{
    struct spec *spec = NULL;
    if (spec_resolve(roster->bench->machine, name, &spec, err) == LOOKUP_UNKNOWN) {
        struct nearest nearest = {.typed = name};
        if (book) {
            nearest_offer(&nearest, "elapsed_s");
            vec_each (metric, &book->metrics)
                nearest_offer(&nearest, metric->name);
        }
        catalog_refuse_name(roster->bench->machine, book ? "event or metric" : "event", &nearest,
                            err);
    }
    if (!spec)
        return NULL;
    if (as_typed)
        *as_typed = spec->modifiers;
    return admit(roster, spec);
}

struct spec *roster_get_builtin(struct roster *roster, const char *name)
{
    struct spec *spec = NULL;
    struct error ignored;
    if (spec_resolve(roster->bench->machine, name, &spec, &ignored) != LOOKUP_FOUND) {
        spec = spec_create(name);
        spec->event.hardware = true; /* with no parts, the bench finds it unavailable */
    }
    return admit(roster, spec);
}

struct spec *roster_get_spelled(struct roster *roster, const struct spec *original,
                                const char *name)
{
    vec_each (spec, &roster->current)
        if (strcmp((*spec)->event.name, name) == 0)
            return *spec;
    struct spec *twin = NULL;
    struct error ignored;
    if (spec_resolve(roster->bench->machine, name, &twin, &ignored) != LOOKUP_FOUND)
        return roster_get_builtin(roster, original->event.canonical);
    bench_try(roster->bench, twin);
    vec_push(&roster->current, twin);
    return twin;
}

void roster_enlist(struct roster *roster, struct spec *spec)
{
    if (!spec->event.id)
        spec->event.id = ++roster->last_id;
}

void roster_keep(struct roster *roster, const struct event *const *events, size_t count)
{
    size_t kept = 0;
    vec_each (spec, &roster->current) {
        size_t index = 0;
        while (index < count && events[index] != &(*spec)->event)
            index++;
        if (index < count)
            roster->current.items[kept++] = *spec;
        else if ((*spec)->event.id)
            vec_push(&roster->retired, *spec);
        else
            spec_free(*spec);
    }
    roster->current.count = kept;
}

void roster_free(struct roster *roster)
{
    roster_keep(roster, NULL, 0);
    vec_each (spec, &roster->retired)
        spec_free(*spec);
    vec_free(&roster->current);
    vec_free(&roster->retired);
}
