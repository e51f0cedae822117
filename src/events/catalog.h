/* Everything that can be named on this machine, for the event picker and --list. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "base/text/did_you_mean.h"
#include "events/machine.h"

struct capabilities;
struct metric_registry;
struct plan_request;
struct prober;

enum catalog_kind {
    CATALOG_SOFTWARE,
    CATALOG_HARDWARE,
    CATALOG_CACHE,
    CATALOG_PMU,
    CATALOG_UNCORE,
    CATALOG_PERF,
    CATALOG_PERF_UNCORE,
    CATALOG_LIBPFM,
    CATALOG_TRACEPOINT,
    CATALOG_METRIC_SET,
};

/* The word by which the picker shows a kind, and --list selects it. */
const char *catalog_kind_name(enum catalog_kind kind);

/* No string is NULL. */
struct catalog_entry {
    const char *name; /* as -e or -M takes it */
    enum catalog_kind kind;
    const char *description;
    const char *detail; /* unit masks, or a set's metrics: "NAME  description", a line each */
};

struct catalog;

/* Runs perf, and reads libpfm4's tables and tracefs, so make it only when it is asked for. It
 * opens no event. */
struct catalog *catalog_events(const struct machine *machine);
/* The built-in metric sets and those of `own`, which may be NULL, with the metrics that this CPU
 * has in each. */
struct catalog *catalog_metric_sets(const struct machine *machine, const struct plan_request *own);
void catalog_destroy(struct catalog *catalog);

/* Valid for as long as the catalog. */
const struct catalog_entry *catalog_entries(const struct catalog *catalog, size_t *count);

/* Tries one event on the kernel; if it does not open, `err` says why. It touches no plan, so any
 * thread may call it during a session. */
bool catalog_event_opens(const struct machine *machine, const struct prober *prober,
                         const char *name, struct error *err);
/* The same for many events, with the capabilities probed once. Returns the event,
 * available or not, for the caller to free; or NULL for a bad name. */
struct resolved_event *catalog_try(const struct capabilities *caps, const char *name,
                                   struct error *err);

/* Does what is slow in resolving these names, such as running perf, so that the collector need not
 * wait for it. */
void catalog_look_up_ahead(const struct machine *machine, const char *list);

/* The canonical name of an event that is spelled alike on every machine, for the caller to free;
 * else NULL. */
char *catalog_portable_name(const char *name);

/* The event, untried, for the caller to free; or NULL for a bad name. The error calls an unknown
 * name a `what`, and suggests the nearest events, and metrics too unless `registry` is NULL. */
struct resolved_event *catalog_resolve(const struct machine *machine, const char *name,
                                       const char *what, const struct metric_registry *registry,
                                       struct error *err);
/* Sets that error for `nearest->typed`, beside any names that were offered. Returns false. */
bool catalog_refuse_name(const struct machine *machine, const char *what,
                         struct did_you_mean *nearest, struct error *err);
