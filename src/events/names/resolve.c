#include "events/names/resolve.h"

#include <ctype.h>
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <string.h>

#include "base/buffer.h"
#include "events/names/libpfm.h"
#include "events/names/perf/perf_table.h"
#include "events/names/resolver.h"
#include "events/names/tracepoint.h"

/* The cycles in which 255 cycles pass. */
#define INTEL_NEVER UINT64_C(0xff00003c)
#define HEX_DIGITS "0123456789abcdefABCDEF"

enum {
    MOST_HEX_DIGITS = 16,
    INTEL_UOP_DROPPING = 0x10ad,
};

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
        return resolver_take_generic(resolver, &generic);
    const size_t length = strcspn(resolver->base, ":");
    char *head = xstrndup(resolver->base, length);
    const bool misused = resolver->base[length] && resolver->base[length + 1] != ':' &&
                         generic_by_name(head, &generic) && generic.type != PERF_TYPE_HW_CACHE;
    free(head);
    return misused ? refuse_modifier(resolver, resolver->base + length) : LOOKUP_UNKNOWN;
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
    return resolver_take_raw(resolver,
                             (struct perf_event_attr){.config = strtoull(digits, NULL, 16)});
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
    resolver_add_part(resolver, attr, NULL);
    return resolver_identify(
        resolver->resolved,
        xasprintf("mem:%#llx/%llu:%s", attr.bp_addr, attr.bp_len, access_names[access]), NULL);
}

/* Adds a part for terms that may start with one of perf's names, as in uops_issued.any,cmask=1. */
static bool add_terms(const struct resolver *resolver, const struct pmu *pmu, const char *terms,
                      struct found_parts *found)
{
    if (resolver_add_encoded(resolver, pmu, terms, found))
        return true;
    const size_t length = strcspn(terms, ",=");
    if (!resolver->perf || terms[length] == '=')
        return false;
    char *name = xstrndup(terms, length);
    char *known = perf_table_terms(resolver->perf, pmu, name, resolver->exact);
    char *all = known ? xasprintf("%s%s", known, terms + length) : NULL;
    const bool added = all && resolver_add_encoded(resolver, pmu, all, found);
    free(all);
    free(known);
    free(name);
    return added;
}

static enum lookup resolve_on_pmus(const struct resolver *resolver, const char *name,
                                   const char *terms)
{
    struct generic_event generic;
    const bool is_generic = generic_by_name(terms, &generic) && generic.type != PERF_TYPE_SOFTWARE;
    if (is_generic && strcasecmp(name, "cpu") == 0)
        return resolver_take_generic(resolver, &generic);
    struct found_parts found = {0};
    bool refused = false;
    vec_each (pmu, &resolver->pmus->all) {
        if (!pmu_answers_to(pmu, name))
            continue;
        if (is_generic && pmu->kind == PMU_CORE && !resolver_is_hybrid(resolver))
            return resolver_take_generic(resolver, &generic);
        if (is_generic && pmu->kind == PMU_CORE) {
            resolver_add_generic_part(resolver, &generic, pmu);
            return resolver_identify(resolver->resolved,
                                     xasprintf("%s/%s/", pmu->name, generic.name), &generic);
        }
        if (pmu->kind == PMU_CORE && resolver_is_hybrid(resolver) && pmu->cpus &&
            cpuset_count(pmu->cpus) && strcasecmp(name, pmu->name) == 0 &&
            strcasecmp(terms, "task-clock") == 0)
            return resolver_take_core_clock(resolver, pmu);
        refused |= !add_terms(resolver, pmu, terms, &found);
    }
    if (found.first)
        return resolver_take_found(resolver, &found);
    if (refused)
        return LOOKUP_BAD;
    if (resolver->pmus->core_count || strcasecmp(name, "cpu") != 0)
        return LOOKUP_UNKNOWN;
    resolver->resolved->event.hardware = true; /* well-formed, on a machine that has no counters */
    return resolver_identify(resolver->resolved, xstrdup(resolver->base), NULL);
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
            !resolver_add_encoded(resolver, pmu, resolver->base, &found))
            return LOOKUP_BAD;
    return found.first ? resolver_take_found(resolver, &found) : LOOKUP_UNKNOWN;
}

static enum lookup resolve_tracepoint(const struct resolver *resolver)
{
    uint64_t id = 0;
    char *name = strchr(resolver->base, ':')
                     ? tracepoint_find(resolver->machine, resolver->base, &id)
                     : NULL;
    if (!name)
        return LOOKUP_UNKNOWN;
    resolver_add_part(resolver,
                      (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = id}, NULL);
    return resolver_identify(resolver->resolved, name, NULL);
}

/* The uops that Intel's large cores drop, an input of top-down. Small cores drop none, and count
 * an event that never happens, so that the metrics still cover both types. */
static enum lookup resolve_dropped_uops(const struct resolver *resolver)
{
    if (resolver->perf || strcmp(resolver->base, "topdown-dropped-uops") != 0) /* built-in only */
        return LOOKUP_UNKNOWN;
    for (size_t i = 0; i < resolver->pmus->core_count; i++) {
        const struct pmu *core = &resolver->pmus->all.items[i];
        const uint64_t code = core->type == PERF_TYPE_RAW ? INTEL_UOP_DROPPING : INTEL_NEVER;
        resolver_add_part(resolver, (struct perf_event_attr){.type = core->type, .config = code},
                          core);
    }
    resolver->resolved->event.hardware = true;
    return resolver_identify(resolver->resolved, xstrdup(resolver->base), NULL);
}

/* On every PMU for which the installed perf has the name, each with its own encoding. */
static enum lookup resolve_perf(const struct resolver *resolver)
{
    struct found_parts found = {0};
    for (size_t i = 0; resolver->perf && i < resolver->pmus->all.count; i++) {
        const struct pmu *pmu = &resolver->pmus->all.items[i];
        char *terms = !found.first || found.first->kind == pmu->kind
                          ? perf_table_terms(resolver->perf, pmu, resolver->base, resolver->exact)
                          : NULL;
        const bool refused = terms && !resolver_add_encoded(resolver, pmu, terms, &found);
        free(terms);
        if (refused)
            return LOOKUP_BAD;
    }
    return found.first ? resolver_take_found(resolver, &found) : LOOKUP_UNKNOWN;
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
        return resolver_take_generic(resolver, &generic);
    /* On a hybrid Intel CPU the raw type is one kind of core, whose codes the other lacks. */
    if (encoding.attr.type == PERF_TYPE_RAW &&
        !(resolver_is_hybrid(resolver) && resolver->vendor == VENDOR_INTEL))
        return resolver_take_raw(resolver, encoding.attr);
    vec_each (pmu, &resolver->pmus->all) {
        if (pmu->type != encoding.attr.type)
            continue;
        resolver_add_part(resolver, encoding.attr, pmu);
        return resolver_identify_encoded(resolver, pmu, &encoding);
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
    return resolver_identify(resolver->resolved, xstrdup(resolver->base), NULL);
}

/* perf and libpfm4 come late, so that they are loaded only when nothing else knows the name. Where
 * the two differ, perf's tables are the vendors' own. */
static enum lookup (*const sources[])(const struct resolver *) = {
    resolve_breakpoint, resolve_pmu_terms,         resolve_generic,      resolve_raw,
    resolve_sysfs_name, resolve_tracepoint,        resolve_dropped_uops, resolve_perf,
    resolve_libpfm,     resolve_unseen_tracepoint,
};

static enum lookup resolve(const struct machine *machine, struct perf_table *perf, bool exact,
                           const char *name, struct resolved_event **out, struct error *err)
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
                                      .perf = perf,
                                      .exact = exact,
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

enum lookup event_resolve(const struct machine *machine, const char *name,
                          struct resolved_event **out, struct error *err)
{
    return resolve(machine, machine_perf_table(machine), true, name, out, err);
}

enum lookup event_resolve_builtin(const struct machine *machine, const char *name,
                                  struct resolved_event **out, struct error *err)
{
    return resolve(machine, NULL, true, name, out, err);
}

enum lookup event_resolve_for_trial(const struct machine *machine, const char *name,
                                    struct resolved_event **out, struct error *err)
{
    return resolve(machine, machine_perf_table(machine), false, name, out, err);
}
