#include "events/planner/plan_builder.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text/text.h"

void draft_free(struct draft *draft)
{
    vec_each (notice, &draft->notices)
        free(notice->text);
    vec_free(&draft->notices);
    vec_free(&draft->metrics);
    vec_free(&draft->groups);
    vec_free(&draft->samplers);
}

const struct use *draft_find(const struct draft *draft, const struct resolved_event *spec)
{
    for (size_t i = 0; i < draft->use_count; i++)
        if (draft->uses[i].spec == spec)
            return &draft->uses[i];
    return NULL;
}

bool refuse_too_many_events(struct error *err)
{
    return error_set(err, "name fewer events or metrics",
                     "there may be at most %d events, with those that metrics and sampling need",
                     PLAN_MAX_EVENTS);
}

bool draft_use(struct draft *draft, struct use use, struct error *err)
{
    const struct use *known = draft_find(draft, use.spec);
    if (known) {
        use.visible |= known->visible;
        use.counted |= known->counted;
    } else if (draft->use_count == PLAN_MAX_EVENTS) {
        return refuse_too_many_events(err);
    }
    draft->uses[known ? (size_t)(known - draft->uses) : draft->use_count++] = use;
    return true;
}

const struct sampler *draft_sampler(const struct draft *draft, const struct resolved_event *spec)
{
    vec_each (sampler, &draft->samplers)
        if (sampler->spec == spec && sampler->role != SAMPLER_DATA)
            return sampler;
    return NULL;
}

void draft_notice(struct draft *draft, const char *key, const char *format, ...)
{
    struct notice notice;
    text_copy(notice.key, sizeof(notice.key), key);
    vec_each (earlier, &draft->notices)
        if (strcmp(earlier->key, notice.key) == 0)
            return;
    char text[sizeof(struct error)];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    notice.text = xstrdup(text);
    vec_push(&draft->notices, notice);
}

const struct listed_event *wishes_find(const struct wishes *wishes,
                                       const struct resolved_event *spec)
{
    for (size_t i = 0; i < wishes->listed_count; i++)
        if (wishes->listed[i].spec == spec)
            return &wishes->listed[i];
    return NULL;
}
