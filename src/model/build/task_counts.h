/* The counts of one thread or one CPU. Private to the model.
 *
 * It takes no memory until its owner first runs, and owners that never ran share one row of each
 * snapshot, so thousands of sleeping threads cost little. */
#pragma once

#include "model/build/event_totals.h"

struct ledger_entry {
    double open;
    double last;
    double total; /* NAN if the owner ran, but this event was never measured for it */
};

/* A zeroed one is empty. */
struct ledger {
    struct ledger_entry *entries; /* by the events' positions; absent ones are all zero */
    uint8_t width;
    bool has_open;
    bool has_last;
    uint64_t first_counted; /* sequence numbers of intervals; 0 for never */
    uint64_t last_counted;
};

void ledger_take(struct ledger *ledger, const struct tally *tally,
                 const struct counts_record *record);
/* Before the tally closes, whose row sums it feeds. Without a record for the interval, an owner
 * that is `counted` slept, and any other was not measured. */
void ledger_close(struct ledger *ledger, struct tally *tally, uint64_t sequence, bool counted);
/* Forgets one event, whose position is being reused. */
void ledger_forget(struct ledger *ledger, size_t event);
void ledger_zero(struct ledger *ledger);
void ledger_free(struct ledger *ledger);

/* Hands out a snapshot's rows, using the previous one again where it is equal. */
struct row_pool {
    struct store *store;
    const struct tally *tally;
    uint64_t sequence;
    double *next;
    size_t room;
    const double *idle[SPAN_COUNT];
};

const double *ledger_publish(const struct ledger *ledger, struct row_pool *pool, enum span span);
