/* The events, and their counts for the whole target, in the last interval and in total. */
#pragma once

#include "model/build/scaling_error.h"
#include "model/storage/snapshot_storage.h"

/* One interval, as every part of the model sees it when it closes. */
struct closed_interval {
    uint64_t sequence;
    double seconds;
    double decay; /* what it does to the recent weight of earlier ones */
};

struct counted_event {
    struct snapshot_event shown; /* kept ready for the next snapshot */
    uint32_t serial;
    enum measure_status status; /* of its definition */

    /* The open interval. */
    struct total_record total;
    bool has_total;
    double row_sum; /* of the threads' counts, which the total must not fall below */
    double period_sum;
    double open_variance;        /* of that sum, if samples fall at random */
    double variance[SPAN_COUNT]; /* the same, once the interval is closed */
    uint64_t open_samples;

    /* The total span. */
    double count;
    double counted_ns;     /* the enabled time of the intervals that gave a count */
    double rows_missed_ns; /* the threads' CPU time in intervals where it had no turn */
    bool partial;
    uint64_t first_counted; /* sequence numbers; 0 for never */
    uint64_t last_counted;
    uint64_t intervals_hash; /* a hash of the sequence numbers of the intervals that gave a count */

    uint64_t samples[SPAN_COUNT];
    double sampled_seconds[WINDOW_COUNT];
    double sampled_periods[WINDOW_COUNT];
    double sampled_counts[WINDOW_COUNT]; /* what was counted while those were sampled */
    struct trend_buffer rates;
};

/* An event keeps its position, which is also its index in snapshots. A zeroed one is empty. */
struct event_totals {
    VEC(struct counted_event) events;
    uint32_t last_serial;
    struct scaling_error *error;
};

/* Returns the position whose figures were thrown away, as to make room, or -1. */
ptrdiff_t totals_define(struct event_totals *totals, struct dictionary *dictionary,
                        const struct event_record *record);
struct counted_event *totals_find(const struct event_totals *totals, uint32_t id); /* or NULL */
void totals_free(struct event_totals *totals);

void totals_take_subtotal(struct event_totals *totals, const struct subtotal_record *subtotal);

/* Makes a count fit to be summed: whole unless the event is fractional, and NAN if it is absurd. */
double totals_clean(const struct counted_event *event, double count);
/* Whether the open interval has a count for it. */
bool totals_is_counted(const struct counted_event *event);
/* Whether it was enabled in the open interval, and never got a counter. */
bool totals_had_no_turn(const struct counted_event *event);

/* Forgets the open interval's counts: it was paused throughout, so its zeros measure nothing. */
void totals_discard(struct event_totals *totals);
void totals_close(struct event_totals *totals, const struct closed_interval *interval);
void totals_zero(struct event_totals *totals);
void totals_publish(const struct event_totals *totals, struct snapshot_storage *storage,
                    bool samples_user_only);
