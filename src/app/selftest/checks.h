/* The checks of the self-test: each runs a workload, and compares perftop's figure with the known
 * answer. docs/selftest.md gives the reason for each bound. */
#pragma once

#include "app/selftest/outcome.h"
#include "app/signals.h"
#include "events/capability_probe.h"

struct check_context {
    struct signals *signals;
    struct capabilities capabilities;
    size_t core; /* the index of the core PMU on whose CPUs perftop now runs */
};

struct selftest_check {
    const char *name;
    struct check_outcome (*run)(const struct check_context *context);
    bool each_core_type; /* on a hybrid CPU */
};

const struct selftest_check *selftest_checks(size_t *count);
