#include "events/planner/revision.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void revision_free(struct revision *revision)
{
    vec_each (notice, &revision->notices) {
        free((char *)notice->key);
        free((char *)notice->text);
    }
    vec_free(&revision->notices);
    vec_free(&revision->uses);
    vec_free(&revision->metrics);
    vec_free(&revision->groups);
    vec_free(&revision->samplers);
}

struct event_use *revision_find(const struct revision *revision,
                                const struct resolved_event *resolved)
{
    vec_each (use, &revision->uses)
        if (use->resolved == resolved)
            return use;
    return NULL;
}

bool revision_use(struct revision *revision, struct resolved_event *resolved, enum use_level level,
                  struct error *err)
{
    struct event_use *known = revision_find(revision, resolved);
    if (!known && revision->uses.count == PLAN_MAX_EVENTS)
        return refuse_too_many_events(err);
    if (!known)
        vec_push(&revision->uses, (struct event_use){.resolved = resolved, .level = level});
    else if (known->level < level)
        known->level = level;
    return true;
}

const struct sampler *revision_sampler(const struct revision *revision,
                                       const struct resolved_event *resolved)
{
    vec_each (sampler, &revision->samplers)
        if (sampler->resolved == resolved && sampler->role != SAMPLER_DATA)
            return sampler;
    return NULL;
}

bool revision_sampler_counts(const struct revision *revision, const struct event *event)
{
    vec_each (sampler, &revision->samplers)
        if (sampler->counts && &sampler->resolved->event == event)
            return true;
    return false;
}

void revision_notice(struct revision *revision, const char *key, const char *format, ...)
{
    vec_each (earlier, &revision->notices)
        if (strcmp(earlier->key, key) == 0)
            return;
    char text[sizeof(struct error)];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    vec_push(&revision->notices, (struct plan_notice){xstrdup(key), xstrdup(text)});
}
