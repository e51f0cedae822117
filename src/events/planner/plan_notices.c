#include "events/planner/plan_notices.h"

#include <stdio.h>
#include <string.h>

#include "base/buffer.h"

static void note_hardware(const struct planner *planner)
{
    struct revision *next = planner->next;
    const struct sampler *leading = planner->inputs->no_sample ? NULL : next->samplers.items;
    const bool fell_back =
        leading && !planner->inputs->leading[0] && !leading->resolved->event.hardware;
    bool wanted = fell_back;
    vec_each (use, &next->uses)
        wanted |= use->resolved->event.hardware;
    if (planner->caps->health != PMU_WORKS && wanted)
        revision_notice(next, "hardware", "%s%s%s", capabilities_health_text(planner->caps),
                        leading ? "; sampling " : "", leading ? leading->resolved->event.name : "");
    else if (fell_back)
        revision_notice(next, "leading", "cycles cannot be sampled here; sampling %s",
                        leading->resolved->event.name);
}

static void note_counters(const struct planner *planner)
{
    struct revision *next = planner->next;
    bool used = false;
    vec_each (use, &next->uses)
        used |= use->resolved->event.hardware;
    if (used && planner->caps->unusable_counters)
        revision_notice(next, "dead-counter",
                        "a hardware counter here counts nothing, so perftop keeps events off it; "
                        "perftop --doctor says more");
}

static void note_core_types(const struct planner *planner)
{
    struct revision *next = planner->next;
    struct buffer names = {0};
    vec_each (bound, &next->metrics)
        if (bound->inputs[0] && bound->inputs[0]->private_to && !bound->metric->core &&
            resolved_event_is_available(bound->inputs[0]))
            buffer_printf(&names, "%s%s", names.size ? ", " : "", bound->metric->name);
    if (names.size)
        revision_notice(next, "some cores", "only one core type has the events for %s",
                        names.bytes);
    buffer_free(&names);
}

static void note_listed(const struct planner *planner, const struct listed_event *listed)
{
    const struct resolved_event *resolved = listed->resolved;
    const bool explained = resolved->event.hardware && planner->caps->health != PMU_WORKS;
    char key[sizeof("event 4294967295")];
    snprintf(key, sizeof(key), "event %u", resolved->event.id);
    if (listed->named && !resolved_event_is_available(resolved) && !explained)
        revision_notice(planner->next, key, "cannot count %s: %s; %s", resolved->event.name,
                        resolved->event.reason, resolved->remedy);
    else if (resolved->kind & ANY_CLOCK && resolved->event.source == SOURCE_PERF &&
             resolved->modifiers.modes)
        revision_notice(
            planner->next, key,
            "%s counts user and kernel time alike; user_time and system_time split them",
            resolved->event.name);
}

static size_t count_in_brace(const struct plan_inputs *inputs, const struct plan_group *group,
                             unsigned brace)
{
    size_t count = 0;
    for (size_t i = 0; i < inputs->listed_count; i++)
        for (size_t member = 0; member < group->member_count; member++)
            count += inputs->listed[i].brace == brace &&
                     group->members[member].event == &inputs->listed[i].resolved->event;
    return count;
}

static void note_split_brace(const struct planner *planner, const struct listed_event *listed)
{
    const struct cpuset *cpus = listed->resolved->event.parts[0].cpus;
    size_t groups = 0;
    vec_each (group, &planner->next->groups)
        groups += group->hardware && group->members[0].part.cpus == cpus &&
                  count_in_brace(planner->inputs, group, listed->brace);
    if (groups > 1)
        revision_notice(planner->next, "group",
                        "the group with %s does not fit the counters, so it was split in %zu; its "
                        "parts take turns",
                        listed->resolved->event.name, groups);
}

/* Only generic and planned events are compared: looking further would load libpfm4 for any name. */
static void note_shadowed_event(struct revision *next, const char *metric)
{
    struct generic_event generic;
    bool shadows = generic_by_name(metric, &generic);
    vec_each (use, &next->uses)
        shadows |= strcmp(use->resolved->event.name, metric) == 0;
    char key[sizeof("metric ") + METRIC_NAME_SIZE];
    snprintf(key, sizeof(key), "metric %s", metric);
    if (shadows)
        revision_notice(next, key,
                        "in --metric and --fail-if, %s now means your metric, not the event; "
                        "rename the metric to use both",
                        metric);
}

void plan_notices_add(const struct planner *planner)
{
    const struct plan_inputs *inputs = planner->inputs;
    note_hardware(planner);
    note_counters(planner);
    if (!planner->caps->abilities.kernel_mode) {
        struct error why;
        capabilities_explain_user_only(planner->caps, &why);
        revision_notice(planner->next, "user-only", "user mode only: %s; %s", why.cause,
                        why.remedy);
    }
    note_core_types(planner);
    vec_each (bound, &planner->next->metrics)
        if (bound->metric->own)
            note_shadowed_event(planner->next, bound->metric->name);
    for (size_t i = 0; i < inputs->listed_count; i++) {
        const struct listed_event *listed = &inputs->listed[i];
        note_listed(planner, listed);
        if (listed->brace && listed->resolved->event.hardware &&
            resolved_event_is_available(listed->resolved))
            note_split_brace(planner, listed);
    }
}
