/* Decides what is counted: -e wins over PERF_EVENTS, which wins over the settings file. */
#pragma once

#include "app/options/options.h"
#include "app/settings/settings.h"
#include "events/plan.h"

struct plan_with {
    const struct options *options;
    const struct settings *settings;
    struct machine *machine;
    struct prober *prober;
    char *notice; /* says that PERF_EVENTS is in force, or NULL */
};

void plan_sources_init(struct plan_with *sources, const struct options *options,
                       const struct settings *settings);
void plan_sources_free(struct plan_with *sources); /* a zeroed one is fine */

/* A failure that a setting caused names its line. */
struct plan *plan_from_sources(const struct plan_with *sources, struct error *err);
