#include "events/tuning/core_types.h"

#include <string.h>

#include "events/names/pmu.h"

static bool counts_hardware(const struct revision *next)
{
    vec_each (use, &next->uses)
        if (use->level >= USE_COUNTED && use->resolved->event.hardware &&
            resolved_event_is_available(use->resolved))
            return true;
    return false;
}

/* NULL if the event is not counted on all of that core type. */
static struct resolved_event *part_of(const struct planner *planner, const struct metric *metric,
                                      const struct resolved_event *whole)
{
    size_t index = 0;
    while (index < whole->event.part_count && whole->event.parts[index].cpus != metric->core->cpus)
        index++;
    if (index == whole->event.part_count)
        return NULL;
    char *name = xasprintf("%s/%s/", metric->core->name, whole->plain_name);
    struct resolved_event *part = event_cache_builtin(planner->cache, name, metric->name);
    free(name);
    part->event.source = SOURCE_CORE_TYPE_PART;
    part->event.whole = &whole->event;
    part->event.core_type = metric->core->cpus;
    part->event.user_only = whole->event.user_only;
    part->event.hardware = false;
    part->event.part_count = 0;
    return part;
}

static bool bind_metric(const struct planner *planner, struct bound_metric *bound)
{
    for (size_t i = 0; i < bound->name_count; i++) {
        struct resolved_event **input = &bound->inputs[i];
        if (strchr(bound->event_names[i], '/'))
            *input = event_cache_builtin(planner->cache, bound->event_names[i], NULL);
        else if (*input && (*input)->event.hardware && resolved_event_is_available(*input))
            *input = part_of(planner, bound->metric, *input);
        if (*input && !revision_use(planner->next, *input, USE_COUNTED, planner->err))
            return false;
    }
    return true;
}

bool core_types_bind(const struct planner *planner)
{
    const bool wanted = counts_hardware(planner->next);
    vec_each (bound, &planner->next->metrics)
        if (wanted && bound->metric->core && !bind_metric(planner, bound))
            return false;
    return true;
}
