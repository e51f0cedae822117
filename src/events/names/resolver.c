#include "events/names/resolver.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"

enum {
    PMU_TYPE_SHIFT = 32, /* a generic event names its core type in the upper half of `config` */
    INTEL_TOPDOWN_MASK = 0xf8ff, /* event 0 with unit masks 0x80 to 0x87 */
    INTEL_TOPDOWN = 0x8000,
    INTEL_CODE_MASK = 0xffff,
    INTEL_MEM_LOADS = 0x1cd,
};

enum lookup resolver_identify(struct resolved_event *resolved, char *canonical,
                              const struct generic_event *generic)
{
    if (generic && generic->type != PERF_TYPE_HW_CACHE)
        resolved->kind =
            (enum event_kind)((generic->type == PERF_TYPE_SOFTWARE ? KIND_CPU_CLOCK : KIND_CYCLES)
                              << generic->config);
    resolved->plain_name =
        resolved_event_keep(resolved, xstrdup(generic ? generic->name : canonical));
    resolved->event.canonical = resolved_event_keep(resolved, canonical);
    return LOOKUP_FOUND;
}

void resolver_add_part(const struct resolver *resolver, struct perf_event_attr attr,
                       const struct pmu *pmu)
{
    struct event *event = &resolver->resolved->event;
    const bool raw_core = pmu && pmu->kind == PMU_CORE && attr.type == pmu->type;
    event->parts = xreallocarray(event->parts, event->part_count + 1, sizeof(*event->parts));
    event->parts[event->part_count++] = (struct event_part){
        .attr = attr,
        .cpus = pmu ? pmu->cpus : NULL,
        .needs_slots = raw_core && resolver->vendor == VENDOR_INTEL &&
                       (attr.config & INTEL_TOPDOWN_MASK) == INTEL_TOPDOWN,
        .needs_load_aux = raw_core && (attr.config & INTEL_CODE_MASK) == INTEL_MEM_LOADS &&
                          pmu_has_event(pmu, "mem-loads-aux"),
    };
    if (pmu && pmu->kind == PMU_PACKAGE)
        event->reach = REACH_PACKAGE;
    event->hardware |= pmu && pmu->kind == PMU_CORE;
}

bool resolver_is_hybrid(const struct resolver *resolver)
{
    return resolver->pmus->core_count > 1;
}

/* Arm's driver takes `branches` for writes to the PC, which Neoverse cannot count (Linux 6.1),
 * and `branch-misses` includes branches that never retire. So the retired ones are used where the
 * core has them. */
static bool find_arm_branch_event(const struct resolver *resolver,
                                  const struct generic_event *generic, const struct pmu *core,
                                  struct perf_event_attr *out)
{
    const char *name = strcmp(generic->name, "branches") == 0        ? "br_retired"
                       : strcmp(generic->name, "branch-misses") == 0 ? "br_mis_pred_retired"
                                                                     : NULL;
    struct pmu_encoding encoding;
    struct error ignored;
    if (resolver->vendor != VENDOR_ARM || !name || !core ||
        !pmu_encode(core, name, &encoding, &ignored))
        return false;
    *out = encoding.attr;
    return true;
}

void resolver_add_generic_part(const struct resolver *resolver, const struct generic_event *generic,
                               const struct pmu *core)
{
    struct perf_event_attr attr = {.type = generic->type, .config = generic->config};
    uint64_t code = 0;
    if (find_arm_branch_event(resolver, generic, core, &attr) || !resolver_is_hybrid(resolver)) {
        core = resolver_is_hybrid(resolver) ? core : NULL;
    } else if (resolver->vendor == VENDOR_ARM &&
               !machine_kernel_at_least(resolver->machine, 6, 6) &&
               generic_code(VENDOR_ARM, generic, &code)) {
        /* Before Linux 6.6, Arm's driver refuses a core type in a generic event. */
        attr = (struct perf_event_attr){.type = core->type, .config = code};
    } else {
        attr.config |= (uint64_t)core->type << PMU_TYPE_SHIFT;
    }
    resolver_add_part(resolver, attr, core);
    resolver->resolved->event.hardware = true;
}

enum lookup resolver_take_generic(const struct resolver *resolver,
                                  const struct generic_event *generic)
{
    struct resolved_event *resolved = resolver->resolved;
    resolver_identify(resolved, xstrdup(generic->name), generic);
    resolved->event.source = generic->source;
    if (generic->type != PERF_TYPE_SOFTWARE) {
        for (size_t i = 0; i == 0 || i < resolver->pmus->core_count; i++)
            resolver_add_generic_part(resolver, generic,
                                      resolver->pmus->core_count ? &resolver->pmus->all.items[i]
                                                                 : NULL);
        return LOOKUP_FOUND;
    }
    if (generic->source == SOURCE_PERF)
        resolver_add_part(
            resolver, (struct perf_event_attr){.type = generic->type, .config = generic->config},
            NULL);
    if (resolved->kind & ANY_CLOCK)
        resolved->event.unit = "ns";
    return LOOKUP_FOUND;
}

/* Whether every part has the same encoding. */
static bool parts_agree(const struct resolver *resolver)
{
    const struct event *event = &resolver->resolved->event;
    for (size_t i = 1; i < event->part_count; i++)
        if (event->parts[i].attr.config != event->parts[0].attr.config ||
            event->parts[i].attr.config1 != event->parts[0].attr.config1)
            return false;
    return true;
}

enum lookup resolver_identify_encoded(const struct resolver *resolver, const struct pmu *pmu,
                                      struct pmu_encoding *encoding)
{
    const struct event *event = &resolver->resolved->event;
    const struct perf_event_attr *attr = &encoding->attr;
    const bool all_cores = event->hardware && event->part_count >= resolver->pmus->core_count;
    const bool plain = !attr->config1 && !attr->config2 && encoding->scale == 1;
    struct generic_event generic;
    const bool is_generic = event->hardware && plain && parts_agree(resolver) &&
                            generic_by_code(resolver->vendor, attr->config, &generic);
    const struct generic_event *same = is_generic ? &generic : NULL;
    if (all_cores && plain && parts_agree(resolver))
        return resolver_identify(resolver->resolved, xasprintf("r%llx", attr->config), same);

    /* No one encoding stands for an event whose core types differ, so it keeps its name. */
    if (event->hardware && !encoding->event[0] && !parts_agree(resolver)) {
        char *typed = xstrdup(resolver->base);
        for (char *at = typed; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        return resolver_identify(resolver->resolved, typed, NULL);
    }

    struct buffer name = {0};
    if (all_cores || !pmu)
        buffer_add_text(&name, "cpu");
    else
        buffer_add(&name, pmu->name,
                   event->part_count > 1 ? pmu_family_length(pmu) : strlen(pmu->name));
    if (pmu && !encoding->event[0] && encoding->scale == 1)
        pmu_name_encoding(pmu, encoding);
    if (encoding->event[0])
        buffer_printf(&name, "/%s", encoding->event);
    else
        buffer_printf(&name, "/config=%#llx", attr->config);
    if (!encoding->event[0] && attr->config1)
        buffer_printf(&name, ",config1=%#llx", attr->config1);
    if (!encoding->event[0] && attr->config2)
        buffer_printf(&name, ",config2=%#llx", attr->config2);
    buffer_add_text(&name, "/");
    return resolver_identify(resolver->resolved, buffer_take(&name), same);
}

/* The kernel has no such clock, so it is the sum of one on each of the type's CPUs. */
enum lookup resolver_take_core_clock(const struct resolver *resolver, const struct pmu *core)
{
    struct resolved_event *resolved = resolver->resolved;
    struct event *event = &resolved->event;
    resolved->part_cpus = xcalloc(cpuset_count(core->cpus), sizeof(*resolved->part_cpus));
    for (int cpu = -1; (cpu = cpuset_next(core->cpus, cpu)) >= 0;) {
        const size_t index = event->part_count;
        resolver_add_part(resolver,
                          (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                                   .config = PERF_COUNT_SW_TASK_CLOCK},
                          NULL);
        cpuset_add(&resolved->part_cpus[index], cpu);
        event->parts[index].cpus = &resolved->part_cpus[index];
        event->parts[index].bound = true;
    }
    resolved->kind = KIND_TASK_CLOCK;
    event->unit = "ns";
    event->reach = REACH_SOME_CPUS;
    event->core_type = resolved->modifiers.cpu < 0 ? core->cpus : NULL;
    return resolver_identify(resolved, xasprintf("%s/task-clock/", core->name), NULL);
}

enum lookup resolver_take_raw(const struct resolver *resolver, struct perf_event_attr attr)
{
    const struct pmu *cores = resolver->pmus->core_count ? resolver->pmus->all.items : NULL;
    for (size_t i = 0; i == 0 || i < resolver->pmus->core_count; i++) {
        attr.type = cores ? cores[i].type : PERF_TYPE_RAW;
        resolver_add_part(resolver, attr, cores ? &cores[i] : NULL);
    }
    resolver->resolved->event.hardware = true;
    return resolver_identify_encoded(resolver, cores,
                                     &(struct pmu_encoding){.attr = attr, .scale = 1});
}

bool resolver_add_encoded(const struct resolver *resolver, const struct pmu *pmu, const char *terms,
                          struct found_parts *found)
{
    struct pmu_encoding encoding;
    if (!pmu_encode(pmu, terms, &encoding, resolver->err))
        return false;
    resolver_add_part(resolver, encoding.attr, pmu);
    if (!found->first)
        *found = (struct found_parts){pmu, encoding};
    return true;
}

enum lookup resolver_take_found(const struct resolver *resolver, struct found_parts *found)
{
    struct resolved_event *resolved = resolver->resolved;
    const struct perf_event_attr *attr = &found->encoding.attr;
    struct generic_event generic;
    if (found->encoding.rate.value)
        resolved->modifiers.rate = found->encoding.rate;
    if (generic_by_config(attr->type, attr->config, &generic)) { /* as in software/config=3/ */
        resolved->event.part_count = 0;
        return resolver_take_generic(resolver, &generic);
    }
    resolved->event.scale = found->encoding.scale;
    resolved->event.unit = resolved_event_keep(resolved, xstrdup(found->encoding.unit));
    return resolver_identify_encoded(resolver, found->first, &found->encoding);
}
