/* The metrics: figures derived from the events' counts. Private to the model. */
#pragma once

#include "model/build/event_totals.h"

struct derived_metric;

/* A zeroed one is empty. */
struct derived {
    VEC(struct derived_metric *) metrics;
    VEC(struct recipe) recipes; /* for each metric, as of the last interval */
};

void derived_define(struct derived *derived, struct dictionary *dictionary,
                    const struct metric_record *record);
void derived_remove(struct derived *derived, const char *name);
void derived_free(struct derived *derived);

/* After the tally has closed the interval. */
void derived_close(struct derived *derived, const struct tally *tally,
                   const struct interval *interval);
void derived_zero(struct derived *derived);
/* After the tally has published its events. */
void derived_publish(struct derived *derived, const struct tally *tally,
                     struct dictionary *dictionary, struct store *store);
