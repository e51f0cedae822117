#include "events/names/resolved_event.h"

#include "base/text/text.h"

enum {
    INTEL_SLOTS = 0x400
};

struct resolved_event *resolved_event_create(const char *name)
{
    struct resolved_event *resolved = xcalloc(1, sizeof(*resolved));
    name = resolved_event_keep(resolved, xstrdup(name));
    resolved->event =
        (struct event){.name = name, .canonical = name, .unit = "", .scale = 1, .reason = ""};
    resolved->plain_name = name;
    resolved->modifiers.cpu = -1;
    resolved->remedy = "";
    return resolved;
}

void resolved_event_free(struct resolved_event *resolved)
{
    if (!resolved)
        return;
    vec_each (text, &resolved->strings)
        free(*text);
    vec_free(&resolved->strings);
    free(resolved->event.parts);
    free(resolved->bound_cpu);
    free(resolved->part_cpus);
    free(resolved);
}

static void bind_to_cpu(struct resolved_event *resolved)
{
    struct event *event = &resolved->event;
    const int cpu = resolved->modifiers.cpu;
    resolved->bound_cpu = xcalloc(1, sizeof(*resolved->bound_cpu));
    cpuset_add(resolved->bound_cpu, cpu);
    size_t kept = 0;
    for (size_t i = 0; i < event->part_count; i++) {
        struct event_part part = event->parts[i];
        if ((event->hardware || part.bound) && part.cpus && !cpuset_has(part.cpus, cpu))
            continue;
        part.cpus = resolved->bound_cpu;
        part.bound = true;
        event->parts[kept++] = part;
    }
    event->part_count = kept;
    if (event->reach == REACH_THREAD)
        event->reach = REACH_SOME_CPUS;
}

static void spell_modifiers(struct resolved_event *resolved)
{
    const struct modifiers *modifiers = &resolved->modifiers;
    struct buffer name = {0};
    buffer_printf(
        &name, "%s:%s%s%s%s%s%.*s%s", resolved->event.canonical,
        modifiers->modes & MODE_USER ? "u" : "", modifiers->modes & MODE_KERNEL ? "k" : "",
        modifiers->modes & MODE_HYPERVISOR ? "h" : "", modifiers->guest ? "G" : "",
        modifiers->host ? "H" : "", (int)modifiers->precise, "ppp", modifiers->pinned ? "D" : "");
    if (text_ends_with(buffer_text(&name), ":"))
        buffer_truncate(&name, name.size - 1);
    if (modifiers->cpu >= 0)
        buffer_printf(&name, ":cpu=%d", modifiers->cpu);
    resolved->event.canonical = resolved_event_keep(resolved, buffer_take(&name));
}

void resolved_event_apply_modifiers(struct resolved_event *resolved)
{
    const struct modifiers *modifiers = &resolved->modifiers;
    const unsigned modes = modifiers->modes ? modifiers->modes : MODE_ALL;
    for (size_t i = 0; i < resolved->event.part_count; i++) {
        struct perf_event_attr *attr = &resolved->event.parts[i].attr;
        attr->exclude_user = !(modes & MODE_USER);
        attr->exclude_kernel = !(modes & MODE_KERNEL);
        attr->exclude_hv = !(modes & MODE_HYPERVISOR);
        attr->exclude_host = modifiers->guest;
        attr->exclude_guest = modifiers->host;
        attr->pinned = modifiers->pinned;
    }
    if (modifiers->cpu >= 0)
        bind_to_cpu(resolved);
    spell_modifiers(resolved);
}

const char *resolved_event_keep(struct resolved_event *resolved, char *text)
{
    vec_push(&resolved->strings, text);
    return text;
}

void resolved_event_refuse(struct resolved_event *resolved, enum measure_status status,
                           const char *reason, const char *remedy)
{
    resolved->event.status = status;
    resolved->event.reason = resolved_event_keep(resolved, xstrdup(reason));
    resolved->event.user_only = false;
    resolved->remedy = resolved_event_keep(resolved, xstrdup(remedy));
}

bool resolved_event_explain(const struct resolved_event *resolved, const char *verb,
                            struct error *err)
{
    return error_set(err, resolved->remedy, "cannot %s %s: %s", verb, resolved->event.name,
                     resolved->event.reason);
}

bool resolved_event_is_available(const struct resolved_event *resolved)
{
    return resolved->event.status == STATUS_OK;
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
