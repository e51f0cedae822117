#include "events/names/resolve.h"

#include <ctype.h>
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <string.h>

#include "base/buffer.h"
#include "events/names/libpfm.h"
#include "events/names/pmu.h"
#include "events/names/tracepoint.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

enum {
    PMU_TYPE_SHIFT = 32, /* a generic event names its core type in the upper half of `config` */
    MOST_HEX_DIGITS = 16,
    INTEL_TOPDOWN_MASK = 0xf8ff, /* event 0 with unit masks 0x80 to 0x87 */
    INTEL_TOPDOWN = 0x8000,
};

struct resolver {
    const struct machine *machine;
    const struct pmu_list *pmus;
    enum cpu_vendor vendor;
    struct resolved_event *resolved;
    const char *base; /* the name without its modifiers */
    struct error *err;
};

/* Takes ownership of `canonical`. `generic` is the generic event that counts the same, or NULL. */
static enum lookup identify(struct resolved_event *resolved, char *canonical,
                            const struct generic_event *generic)
{
    if (generic && generic->type != PERF_TYPE_HW_CACHE)
        resolved->kind = (generic->type == PERF_TYPE_SOFTWARE ? KIND_CPU_CLOCK : KIND_CYCLES)
                         << generic->config;
    resolved->plain_name =
        resolved_event_keep(resolved, xstrdup(generic ? generic->name : canonical));
    resolved->event.canonical = resolved_event_keep(resolved, canonical);
    return LOOKUP_FOUND;
}

static void add_part(const struct resolver *resolver, struct perf_event_attr attr,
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
    };
    if (pmu && pmu->kind == PMU_PACKAGE)
        event->reach = REACH_PACKAGE;
    event->hardware |= pmu && pmu->kind == PMU_CORE;
}

static bool is_hybrid(const struct resolver *resolver)
{
    return resolver->pmus->core_count > 1;
}

static void add_generic_part(const struct resolver *resolver, const struct generic_event *generic,
                             const struct pmu *core)
{
    struct perf_event_attr attr = {.type = generic->type, .config = generic->config};
    uint64_t code = 0;
    if (!is_hybrid(resolver)) {
        core = NULL;
    } else if (resolver->vendor == VENDOR_ARM &&
               !machine_kernel_at_least(resolver->machine, 6, 6) &&
               generic_code(VENDOR_ARM, generic, &code)) {
        /* Before Linux 6.6, Arm's driver refuses a core type in a generic event. */
        attr = (struct perf_event_attr){.type = core->type, .config = code};
    } else {
        attr.config |= (uint64_t)core->type << PMU_TYPE_SHIFT;
    }
    add_part(resolver, attr, core);
    resolver->resolved->event.hardware = true;
}

static enum lookup take_generic(const struct resolver *resolver,
                                const struct generic_event *generic)
{
    struct resolved_event *resolved = resolver->resolved;
    identify(resolved, xstrdup(generic->name), generic);
    resolved->event.source = generic->source;
    if (generic->type != PERF_TYPE_SOFTWARE) {
        for (size_t i = 0; i == 0 || i < resolver->pmus->core_count; i++)
            add_generic_part(resolver, generic,
                             is_hybrid(resolver) ? &resolver->pmus->all.items[i] : NULL);
        return LOOKUP_FOUND;
    }
    if (generic->source == SOURCE_PERF)
        add_part(resolver,
                 (struct perf_event_attr){.type = generic->type, .config = generic->config}, NULL);
    if (resolved->kind & ANY_CLOCK)
        resolved->event.unit = "ns";
    return LOOKUP_FOUND;
}

static enum lookup refuse_modifier(const struct resolver *resolver, const char *modifier)
{
    error_set(resolver->err, MODIFIER_REMEDY, "unknown modifier '%s' in '%s'", modifier,
              resolver->resolved->event.name);
    return LOOKUP_BAD;
}

static enum lookup resolve_generic(const struct resolver *resolver)
{
    struct generic_event generic;
    if (generic_by_name(resolver->base, &generic))
        return take_generic(resolver, &generic);
    const size_t length = strcspn(resolver->base, ":");
    char *head = xstrndup(resolver->base, length);
    const bool misused = resolver->base[length] && resolver->base[length + 1] != ':' &&
                         generic_by_name(head, &generic) && generic.type != PERF_TYPE_HW_CACHE;
    free(head);
    return misused ? refuse_modifier(resolver, resolver->base + length) : LOOKUP_UNKNOWN;
}

static bool parts_agree(const struct event *event)
{
    for (size_t i = 1; i < event->part_count; i++)
        if (event->parts[i].attr.config != event->parts[0].attr.config)
            return false;
    return true;
}

/* Names an event by its encoding, so that its spellings agree. `pmu` is that of the first part. */
static enum lookup identify_encoded(const struct resolver *resolver, const struct pmu *pmu,
                                    struct pmu_encoding *encoding)
{
    const struct event *event = &resolver->resolved->event;
    const struct perf_event_attr *attr = &encoding->attr;
    const bool all_cores = event->hardware && event->part_count >= resolver->pmus->core_count;
    const bool plain = !attr->config1 && !attr->config2 && encoding->scale == 1;
    struct generic_event generic;
    const bool is_generic = event->hardware && plain && parts_agree(event) &&
                            generic_by_code(resolver->vendor, attr->config, &generic);
    const struct generic_event *same = is_generic ? &generic : NULL;
    if (all_cores && plain && parts_agree(event))
        return identify(resolver->resolved, xasprintf("r%llx", attr->config), same);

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
    return identify(resolver->resolved, buffer_take(&name), same);
}

static enum lookup take_raw(const struct resolver *resolver, struct perf_event_attr attr)
{
    const struct pmu *cores = resolver->pmus->core_count ? resolver->pmus->all.items : NULL;
    for (size_t i = 0; i == 0 || i < resolver->pmus->core_count; i++) {
        attr.type = cores ? cores[i].type : PERF_TYPE_RAW;
        add_part(resolver, attr, cores ? &cores[i] : NULL);
    }
    resolver->resolved->event.hardware = true;
    return identify_encoded(resolver, cores, &(struct pmu_encoding){.attr = attr, .scale = 1});
}

static enum lookup resolve_raw(const struct resolver *resolver)
{
    if (tolower((unsigned char)resolver->base[0]) != 'r')
        return LOOKUP_UNKNOWN;
    const char *digits = resolver->base + 1;
    digits += strncasecmp(digits, "0x", 2) == 0 ? 2 : 0;
    const size_t length = strspn(digits, HEX_DIGITS);
    if (!length || length > MOST_HEX_DIGITS || digits[length])
        return LOOKUP_UNKNOWN;
    return take_raw(resolver, (struct perf_event_attr){.config = strtoull(digits, NULL, 16)});
}

static bool parse_access(const char *letters, uint32_t *access)
{
    *access = letters ? 0 : HW_BREAKPOINT_RW;
    for (; letters && *letters; letters++) {
        if (!strchr("rwx", *letters))
            return false;
        *access |= *letters == 'r'   ? HW_BREAKPOINT_R
                   : *letters == 'w' ? HW_BREAKPOINT_W
                                     : HW_BREAKPOINT_X;
    }
    return *access && *access <= HW_BREAKPOINT_X;
}

static enum lookup resolve_breakpoint(const struct resolver *resolver)
{
    static const char *const access_names[] = {"", "r", "w", "rw", "x"};
    if (strncasecmp(resolver->base, "mem:", 4) != 0)
        return LOOKUP_UNKNOWN;
    char *text = xstrdup(resolver->base + 4);
    char *access_text = text;
    char *length_text = strsep(&access_text, ":");
    const char *address_text = strsep(&length_text, "/");
    uint32_t access = 0;
    uint64_t address = 0;
    bool good = parse_access(access_text, &access) && syntax_number(address_text, &address);
    uint64_t length = access == HW_BREAKPOINT_X && resolver->vendor != VENDOR_ARM
                          ? sizeof(long)
                          : HW_BREAKPOINT_LEN_4;
    good = good && (!length_text || syntax_number(length_text, &length)) && length &&
           length <= HW_BREAKPOINT_LEN_8;
    free(text);
    if (!good) {
        error_set(resolver->err, "write it as mem:ADDRESS[/LENGTH][:rw|:w|:x], with 1 to 8 bytes",
                  "'%s' is not a breakpoint", resolver->base);
        return LOOKUP_BAD;
    }
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_BREAKPOINT, .bp_type = access, .bp_addr = address, .bp_len = length};
    add_part(resolver, attr, NULL);
    return identify(resolver->resolved,
                    xasprintf("mem:%#llx/%llu:%s", attr.bp_addr, attr.bp_len, access_names[access]),
                    NULL);
}

/* The parts of one event on several PMUs. */
struct found_parts {
    const struct pmu *first;
    struct pmu_encoding encoding; /* the first's */
};

static bool add_encoded(const struct resolver *resolver, const struct pmu *pmu, const char *terms,
                        struct found_parts *found)
{
    struct pmu_encoding encoding;
    if (!pmu_encode(pmu, terms, &encoding, resolver->err))
        return false;
    add_part(resolver, encoding.attr, pmu);
    if (!found->first)
        *found = (struct found_parts){pmu, encoding};
    return true;
}

static enum lookup take_found(const struct resolver *resolver, struct found_parts *found)
{
    struct resolved_event *resolved = resolver->resolved;
    const struct perf_event_attr *attr = &found->encoding.attr;
    struct generic_event generic;
    if (found->encoding.rate.value)
        resolved->modifiers.rate = found->encoding.rate;
    if (generic_by_config(attr->type, attr->config, &generic)) { /* as in software/config=3/ */
        resolved->event.part_count = 0;
        return take_generic(resolver, &generic);
    }
    resolved->event.scale = found->encoding.scale;
    resolved->event.unit = resolved_event_keep(resolved, xstrdup(found->encoding.unit));
    return identify_encoded(resolver, found->first, &found->encoding);
}

static enum lookup resolve_on_pmus(const struct resolver *resolver, const char *name,
                                   const char *terms)
{
    struct generic_event generic;
    const bool is_generic = generic_by_name(terms, &generic) && generic.type != PERF_TYPE_SOFTWARE;
    if (is_generic && strcasecmp(name, "cpu") == 0)
        return take_generic(resolver, &generic);
    struct found_parts found = {0};
    bool refused = false;
    vec_each (pmu, &resolver->pmus->all) {
        if (!pmu_answers_to(pmu, name))
            continue;
        if (is_generic && pmu->kind == PMU_CORE && !is_hybrid(resolver))
            return take_generic(resolver, &generic);
        if (is_generic && pmu->kind == PMU_CORE) {
            add_generic_part(resolver, &generic, pmu);
            return identify(resolver->resolved, xasprintf("%s/%s/", pmu->name, generic.name),
                            &generic);
        }
        refused |= !add_encoded(resolver, pmu, terms, &found);
    }
    if (found.first)
        return take_found(resolver, &found);
    if (refused)
        return LOOKUP_BAD;
    if (resolver->pmus->core_count || strcasecmp(name, "cpu") != 0)
        return LOOKUP_UNKNOWN;
    resolver->resolved->event.hardware = true; /* well-formed, on a machine that has no counters */
    return identify(resolver->resolved, xstrdup(resolver->base), NULL);
}

static enum lookup resolve_pmu_terms(const struct resolver *resolver)
{
    if (!strchr(resolver->base, '/'))
        return LOOKUP_UNKNOWN;
    char *text = xstrdup(resolver->base);
    char *rest = text;
    const char *name = strsep(&rest, "/");
    const char *terms = strsep(&rest, "/");
    const enum lookup lookup =
        rest && *rest ? refuse_modifier(resolver, rest) : resolve_on_pmus(resolver, name, terms);
    free(text);
    return lookup;
}

/* A sysfs event without its PMU: on the first PMU that has it, and on that one's siblings. */
static enum lookup resolve_sysfs_name(const struct resolver *resolver)
{
    struct found_parts found = {0};
    vec_each (pmu, &resolver->pmus->all)
        if ((!found.first || pmu->kind == PMU_CORE || pmu_are_siblings(found.first, pmu)) &&
            pmu_has_event(pmu, resolver->base) &&
            !add_encoded(resolver, pmu, resolver->base, &found))
            return LOOKUP_BAD;
    return found.first ? take_found(resolver, &found) : LOOKUP_UNKNOWN;
}

static enum lookup resolve_tracepoint(const struct resolver *resolver)
{
    uint64_t id = 0;
    char *name = strchr(resolver->base, ':')
                     ? tracepoint_find(resolver->machine, resolver->base, &id)
                     : NULL;
    if (!name)
        return LOOKUP_UNKNOWN;
    add_part(resolver, (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = id}, NULL);
    return identify(resolver->resolved, name, NULL);
}

static enum lookup resolve_libpfm(const struct resolver *resolver)
{
    struct pmu_encoding encoding = {.scale = 1};
    struct generic_event generic;
    const enum lookup lookup = libpfm_encode(machine_libpfm(resolver->machine), resolver->base,
                                             &encoding.attr, resolver->err);
    if (lookup != LOOKUP_FOUND)
        return lookup;
    if (generic_by_config(encoding.attr.type, encoding.attr.config, &generic))
        return take_generic(resolver, &generic);
    /* On a hybrid Intel CPU the raw type is one kind of core, whose codes the other lacks. */
    if (encoding.attr.type == PERF_TYPE_RAW &&
        !(is_hybrid(resolver) && resolver->vendor == VENDOR_INTEL))
        return take_raw(resolver, encoding.attr);
    vec_each (pmu, &resolver->pmus->all) {
        if (pmu->type != encoding.attr.type)
            continue;
        add_part(resolver, encoding.attr, pmu);
        return identify_encoded(resolver, pmu, &encoding);
    }
    return LOOKUP_UNKNOWN;
}

/* Without tracefs, whatever looks like a tracepoint may be one. */
static enum lookup resolve_unseen_tracepoint(const struct resolver *resolver)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789_-*?";
    const char *colon = resolver->base + strspn(resolver->base, letters);
    if (colon == resolver->base || *colon != ':' || !colon[1] || strchr(colon + 1, ':'))
        return LOOKUP_UNKNOWN;
    struct error why;
    const int problem = tracepoint_access(resolver->machine, &why);
    if (!problem)
        return LOOKUP_UNKNOWN;
    resolved_event_refuse(resolver->resolved,
                          problem == EACCES ? STATUS_DENIED : STATUS_NOT_SUPPORTED, why.cause,
                          why.remedy);
    return identify(resolver->resolved, xstrdup(resolver->base), NULL);
}

/* libpfm4 comes late, so that it is loaded only when nothing else knows the name. */
static enum lookup (*const sources[])(const struct resolver *) = {
    resolve_breakpoint, resolve_pmu_terms,  resolve_generic, resolve_raw,
    resolve_sysfs_name, resolve_tracepoint, resolve_libpfm,  resolve_unseen_tracepoint,
};

enum lookup event_resolve(const struct machine *machine, const char *name,
                          struct resolved_event **out, struct error *err)
{
    char base[EVENT_NAME_SIZE];
    struct modifiers modifiers;
    *out = NULL;
    if (!syntax_take_modifiers(name, base, &modifiers, err))
        return LOOKUP_BAD;
    struct resolved_event *resolved = resolved_event_create(name);
    resolved->modifiers = modifiers;
    const struct resolver resolver = {.machine = machine,
                                      .pmus = machine_pmus(machine),
                                      .vendor = machine_cpu(machine)->vendor,
                                      .resolved = resolved,
                                      .base = base,
                                      .err = err};
    enum lookup lookup = LOOKUP_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(sources) && lookup == LOOKUP_UNKNOWN; i++)
        lookup = sources[i](&resolver);
    if (lookup != LOOKUP_FOUND) {
        resolved_event_free(resolved);
        return lookup;
    }
    resolved_event_apply_modifiers(resolved);
    *out = resolved;
    return LOOKUP_FOUND;
}
