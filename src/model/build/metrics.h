/* The metrics: figures derived from the events' counts. */
#pragma once

#include "model/build/event_totals.h"

struct metric_state;

/* A zeroed one is empty. */
struct metric_set {
    VEC(struct metric_state) all;
    VEC(struct bound_formula) formulas; /* for each metric, as of the last interval */
};

void metrics_define(struct metric_set *metrics, struct dictionary *dictionary,
                    const struct metric_record *record);
void metrics_remove(struct metric_set *metrics, const char *name);
void metrics_free(struct metric_set *metrics);

/* Call it after totals_close. */
void metrics_close(struct metric_set *metrics, const struct event_totals *totals,
                   const struct closed_interval *interval);
void metrics_zero(struct metric_set *metrics);
/* Throws away what was summed with the event at this position. */
void metrics_forget_event(struct metric_set *metrics, size_t event);
/* Call it after totals_publish. */
void metrics_publish(struct metric_set *metrics, const struct event_totals *totals,
                     struct dictionary *dictionary, struct snapshot_storage *storage);
