#include "events/names/resolved_event.h"

#include <string.h>

#include "base/text/text.h"

enum {
    INTEL_SLOTS = 0x400
};

struct resolved_event *resolved_event_create(const char *name)
{
    struct resolved_event *spec = xcalloc(1, sizeof(*spec));
    spec->event = (struct event){.name = xstrdup(name),
                                 .canonical = xstrdup(name),
                                 .unit = xstrdup(""),
                                 .scale = 1,
                                 .reason = xstrdup("")};
    spec->meaning = xstrdup(name);
    spec->modifiers.cpu = -1;
    spec->remedy = xstrdup("");
    return spec;
}

void resolved_event_free(struct resolved_event *spec)
{
    if (!spec)
        return;
    free(spec->event.name);
    free(spec->event.canonical);
    free(spec->event.unit);
    free(spec->event.parts);
    free(spec->event.reason);
    free(spec->meaning);
    free(spec->remedy);
    free(spec->proposed_name);
    free(spec->former_name);
    free(spec->bound_cpu);
    free(spec);
}

static void bind_to_cpu(struct resolved_event *spec)
{
    struct event *event = &spec->event;
    const int cpu = spec->modifiers.cpu;
    spec->bound_cpu = xcalloc(1, sizeof(*spec->bound_cpu));
    cpuset_add(spec->bound_cpu, cpu);
    size_t kept = 0;
    for (size_t i = 0; i < event->part_count; i++) {
        struct event_part part = event->parts[i];
        if (event->hardware && part.cpus && !cpuset_has(part.cpus, cpu))
            continue;
        part.cpus = spec->bound_cpu;
        part.bound = true;
        event->parts[kept++] = part;
    }
    event->part_count = kept;
    if (event->reach == REACH_THREAD)
        event->reach = REACH_SOME_CPUS;
}

static void spell_modifiers(struct resolved_event *spec)
{
    const struct modifiers *modifiers = &spec->modifiers;
    struct buffer name = {0};
    buffer_printf(
        &name, "%s:%s%s%s%s%s%.*s%s", spec->event.canonical,
        modifiers->modes & MODE_USER ? "u" : "", modifiers->modes & MODE_KERNEL ? "k" : "",
        modifiers->modes & MODE_HYPERVISOR ? "h" : "", modifiers->guest ? "G" : "",
        modifiers->host ? "H" : "", (int)modifiers->precise, "ppp", modifiers->pinned ? "D" : "");
    if (text_ends_with(buffer_text(&name), ":"))
        buffer_truncate(&name, name.size - 1);
    if (modifiers->cpu >= 0)
        buffer_printf(&name, ":cpu=%d", modifiers->cpu);
    free(spec->event.canonical);
    spec->event.canonical = buffer_take(&name);
}

void resolved_event_apply_modifiers(struct resolved_event *spec)
{
    const struct modifiers *modifiers = &spec->modifiers;
    const unsigned modes = modifiers->modes ? modifiers->modes : MODE_ALL;
    for (size_t i = 0; i < spec->event.part_count; i++) {
        struct perf_event_attr *attr = &spec->event.parts[i].attr;
        attr->exclude_user = !(modes & MODE_USER);
        attr->exclude_kernel = !(modes & MODE_KERNEL);
        attr->exclude_hv = !(modes & MODE_HYPERVISOR);
        attr->exclude_host = modifiers->guest;
        attr->exclude_guest = modifiers->host;
        attr->pinned = modifiers->pinned;
    }
    if (modifiers->cpu >= 0)
        bind_to_cpu(spec);
    spell_modifiers(spec);
}

void resolved_event_propose_name(struct resolved_event *spec, const char *name)
{
    free(spec->proposed_name);
    spec->proposed_name = name ? xstrdup(name) : NULL;
}

void resolved_event_rename(struct resolved_event *spec, const char *name)
{
    char *forgotten = spec->former_name;
    spec->former_name = name ? spec->event.name : NULL;
    if (name)
        spec->event.name = xstrdup(name);
    free(forgotten);
}

void resolved_event_refuse(struct resolved_event *spec, enum measure_status status,
                           const char *reason, const char *remedy)
{
    free(spec->event.reason);
    free(spec->remedy);
    spec->event.status = status;
    spec->event.reason = xstrdup(reason);
    spec->event.user_only = false;
    spec->remedy = xstrdup(remedy);
}

bool resolved_event_explain(const struct resolved_event *spec, const char *verb, struct error *err)
{
    return error_set(err, spec->remedy, "cannot %s %s: %s", verb, spec->event.name,
                     spec->event.reason);
}

bool resolved_event_is_available(const struct resolved_event *spec)
{
    return spec->event.status == STATUS_OK;
}

bool resolved_event_is_clock(const struct resolved_event *spec)
{
    return resolved_event_means(spec, "task-clock") || resolved_event_means(spec, "cpu-clock") ||
           spec->event.source == SOURCE_USER_TIME || spec->event.source == SOURCE_SYSTEM_TIME;
}

bool resolved_event_means(const struct resolved_event *spec, const char *meaning)
{
    return strcmp(spec->meaning, meaning) == 0;
}

bool resolved_event_same_scope(const struct resolved_event *a, const struct resolved_event *b)
{
    if (a->event.part_count != b->event.part_count || a->modifiers.cpu != b->modifiers.cpu ||
        a->modifiers.guest != b->modifiers.guest || a->modifiers.host != b->modifiers.host)
        return false;
    for (size_t i = 0; i < a->event.part_count; i++) {
        const struct event_part *x = &a->event.parts[i];
        const struct event_part *y = &b->event.parts[i];
        if ((!x->bound && x->cpus != y->cpus) || x->attr.exclude_user != y->attr.exclude_user ||
            x->attr.exclude_kernel != y->attr.exclude_kernel)
            return false;
    }
    return true;
}

struct event_part resolved_event_slots_leader(const struct event_part *follower)
{
    struct event_part leader = *follower;
    leader.attr.config = INTEL_SLOTS;
    leader.needs_slots = false;
    return leader;
}
