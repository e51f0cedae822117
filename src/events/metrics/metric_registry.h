/* Every metric: those built in for this CPU and the user's own, and the sets of both. */
#pragma once

#include "base/text/formula.h"
#include "base/vec.h"
#include "events/plan_types.h"

enum {
    MAX_OWN_METRICS = 64,
    MAX_METRIC_SETS = 64, /* a choice of sets is a bit mask */
    METRIC_NAME_SIZE = 64,
    DEFAULT_SET = 0,
};

struct metric {
    char *name;
    char *label;
    char *help;
    enum metric_unit unit;
    char *text;
    struct formula *formula;
    const struct pmu *core; /* the one core type that it covers, or NULL */
    uint64_t sets;          /* those that hold it */
    bool own;               /* the user wrote the formula */
    bool always;            /* shown whatever sets are chosen */
};

struct metric_registry {
    VEC(struct metric) metrics; /* each after those that it uses */
    VEC(char *) sets;
};

/* Free the registry whatever the result. */
bool metric_registry_open(struct metric_registry *registry, const struct machine *machine,
                          const struct plan_request *request, struct error *err);
void metric_registry_free(struct metric_registry *registry);

/* The metric that a name in `user`'s formula stands for, or NULL for an event. A built-in metric
 * never uses one that the user added. `user` may be NULL. */
const struct metric *metric_registry_find(const struct metric_registry *registry,
                                          const struct metric *user, const char *name);
/* Adds the sets in a list such as "cache,tlb" to the mask. */
bool metric_registry_choose(const struct metric_registry *registry, const char *list,
                            uint64_t *sets, struct error *err);
