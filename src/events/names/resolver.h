/* Builds one event from what a source of names has found: its parts, then its canonical name. The
 * functions that return a lookup finish the event. Only resolve.c uses this. */
#pragma once

#include "events/names/pmu.h"
#include "events/names/resolved_event.h"

struct resolver {
    const struct machine *machine;
    const struct pmu_list *pmus;
    enum cpu_vendor vendor;
    struct resolved_event *resolved;
    const char *base;        /* the name without its modifiers */
    struct perf_table *perf; /* NULL if perf is not to be asked */
    bool exact;              /* see perf_table_terms */
    struct error *err;
};

/* The parts of one event on several PMUs. */
struct found_parts {
    const struct pmu *first;
    struct pmu_encoding encoding; /* the first's */
};

bool resolver_is_hybrid(const struct resolver *resolver);

/* `pmu` is NULL for the kernel's own events. */
void resolver_add_part(const struct resolver *resolver, struct perf_event_attr attr,
                       const struct pmu *pmu);
/* `core` is NULL on a machine without a core PMU. */
void resolver_add_generic_part(const struct resolver *resolver, const struct generic_event *generic,
                               const struct pmu *core);
/* False, with the error set, if the PMU does not take these terms. */
bool resolver_add_encoded(const struct resolver *resolver, const struct pmu *pmu, const char *terms,
                          struct found_parts *found);

/* Takes ownership of `canonical`. `generic` is the generic event that counts the same, or NULL. */
enum lookup resolver_identify(struct resolved_event *resolved, char *canonical,
                              const struct generic_event *generic);
/* Names an event by its encoding, so that its spellings agree. `pmu` is that of the first part. */
enum lookup resolver_identify_encoded(const struct resolver *resolver, const struct pmu *pmu,
                                      struct pmu_encoding *encoding);

enum lookup resolver_take_generic(const struct resolver *resolver,
                                  const struct generic_event *generic);
/* The task-clock of one core type. */
enum lookup resolver_take_core_clock(const struct resolver *resolver, const struct pmu *core);
/* The same code on every core type. */
enum lookup resolver_take_raw(const struct resolver *resolver, struct perf_event_attr attr);
enum lookup resolver_take_found(const struct resolver *resolver, struct found_parts *found);
