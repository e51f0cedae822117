/* Says where a plan falls short of what was asked. */
#include <stdio.h>

#include "base/buffer.h"
#include "events/names/pmu.h"
#include "events/planner/plan_builder.h"

static void note_hardware(const struct drafting *drafting)
{
    struct draft *draft = drafting->draft;
    const struct sampler *leading = drafting->wishes->no_sample ? NULL : draft->samplers.items;
    const bool fell_back =
        leading && !drafting->wishes->leading[0] && !leading->spec->event.hardware;
    bool wanted = fell_back;
    for (size_t i = 0; i < draft->use_count; i++)
        wanted |= draft->uses[i].spec->event.hardware;
    if (drafting->bench->health != PMU_WORKS && wanted)
        draft_notice(draft, "hardware", "%s%s%s", capabilities_health_text(drafting->bench),
                     leading ? "; sampling " : "", leading ? leading->spec->event.name : "");
    else if (fell_back)
        draft_notice(draft, "leading", "cycles cannot be sampled here; sampling %s",
                     leading->spec->event.name);
}

static void note_user_only(const struct drafting *drafting)
{
    struct error why;
    if (drafting->bench->abilities.kernel_mode)
        return;
    capabilities_explain_user_only(drafting->bench, &why);
    draft_notice(drafting->draft, "user-only", "user mode only: %s; %s", why.cause, why.remedy);
}

static void note_core_types(const struct drafting *drafting)
{
    struct draft *draft = drafting->draft;
    struct buffer names = {0};
    vec_each (bound, &draft->metrics)
        if (bound->inputs[0] && bound->inputs[0]->owner &&
            resolved_event_is_available(bound->inputs[0]))
            buffer_printf(&names, "%s%s", names.size ? ", " : "", bound->metric->name);
    if (names.size)
        draft_notice(draft, "some cores", "only one core type has the events for %s", names.bytes);
    buffer_free(&names);
    if (!draft->fits && machine_pmus(drafting->bench->machine)->core_count > 1)
        draft_notice(draft, "core types",
                     "events take turns, so estimates lean to the core type with more counters; "
                     "count fewer events, or keep the target on one type with taskset");
}

static void note_listed(const struct drafting *drafting, const struct listed_event *listed)
{
    const struct resolved_event *spec = listed->spec;
    const bool said = spec->event.hardware && drafting->bench->health != PMU_WORKS;
    char key[NOTICE_KEY_SIZE];
    snprintf(key, sizeof(key), "event %u", spec->event.id);
    if (listed->named && !resolved_event_is_available(spec) && !said)
        draft_notice(drafting->draft, key, "cannot count %s: %s; %s", spec->event.name,
                     spec->event.reason, spec->remedy);
    else if (resolved_event_is_clock(spec) && spec->event.source == SOURCE_PERF &&
             spec->modifiers.modes)
        draft_notice(drafting->draft, key,
                     "%s counts user and kernel time alike; user_time and system_time split them",
                     spec->event.name);
}

static size_t count_in_brace(const struct wishes *wishes, const struct plan_group *group,
                             unsigned brace)
{
    size_t count = 0;
    for (size_t i = 0; i < wishes->listed_count; i++)
        for (size_t member = 0; member < group->member_count; member++)
            count += wishes->listed[i].brace == brace &&
                     group->members[member].event == &wishes->listed[i].spec->event;
    return count;
}

static void note_split_brace(const struct drafting *drafting, const struct listed_event *listed)
{
    const struct cpuset *cpus = listed->spec->event.parts[0].cpus;
    size_t groups = 0;
    vec_each (group, &drafting->draft->groups)
        groups += group->hardware && group->members[0].part.cpus == cpus &&
                  count_in_brace(drafting->wishes, group, listed->brace);
    if (groups > 1)
        draft_notice(drafting->draft, "group",
                     "the group with %s does not fit the counters, so it was split in %zu; its "
                     "parts take turns",
                     listed->spec->event.name, groups);
}

void notices_add(const struct drafting *drafting)
{
    const struct wishes *wishes = drafting->wishes;
    note_hardware(drafting);
    note_user_only(drafting);
    note_core_types(drafting);
    for (size_t i = 0; i < wishes->listed_count; i++) {
        const struct listed_event *listed = &wishes->listed[i];
        note_listed(drafting, listed);
        if (listed->brace && listed->spec->event.hardware &&
            resolved_event_is_available(listed->spec))
            note_split_brace(drafting, listed);
    }
}
