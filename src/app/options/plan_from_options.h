/* Decides what is counted: -e wins over PERF_EVENTS, which wins over the settings file. */
#pragma once

#include "app/options/options.h"
#include "app/settings/settings.h"
#include "events/plan.h"

struct planning {
    const struct options *options;
    const struct settings *settings;
    struct machine *machine;
    struct prober *prober;
    char *notice; /* says that PERF_EVENTS is in force, or NULL */
};

void planning_init(struct planning *planning, const struct options *options,
                   const struct settings *settings);
void planning_free(struct planning *planning); /* a zeroed one is fine */

/* A failure that a setting caused names its line. */
struct plan *planning_create_plan(const struct planning *planning, struct error *err);
