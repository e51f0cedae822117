/* The events, and their totals for the whole target. Private to the model. */
#pragma once

#include "model/storage/snapshot_storage.h"

/* One interval, as every part of the model sees it when it closes. */
struct interval {
    uint64_t sequence;
    double seconds;
    double decay; /* what it does to the recent weight of earlier ones */
};

struct tallied_event {
    struct snapshot_event shown; /* kept ready for the next snapshot */
    uint32_t serial;
    enum measure_status status; /* of its definition */

    /* The open interval. */
    struct total_record total;
    bool has_total;
    double row_sum;
    double period_sum;
    uint64_t open_samples;

    /* The total span. */
    double count;
    double counted_ns; /* the enabled time of the intervals that gave a count */
    bool partial;
    uint64_t first_counted; /* sequence numbers; 0 for never */
    uint64_t last_counted;
    uint64_t stretch; /* equal for two events just if the same intervals gave them counts */

    uint64_t samples[SPAN_COUNT];
    double sampled_seconds[WINDOW_COUNT];
    double sampled_periods[WINDOW_COUNT];
    double sampled_counts[WINDOW_COUNT]; /* what was counted while those were sampled */
    struct series rates;
};

/* An event keeps its position, which is also its index in snapshots. A zeroed tally is empty. */
struct tally {
    VEC(struct tallied_event) events;
    uint32_t last_serial;
};

/* Returns the position whose figures were thrown away to make room, or -1. */
ptrdiff_t tally_define(struct tally *tally, struct dictionary *dictionary,
                       const struct event_record *record);
struct tallied_event *tally_find(const struct tally *tally, uint32_t id); /* or NULL */
void tally_free(struct tally *tally);

/* Makes a count fit to be summed: whole unless the event is fractional, and NAN if it is absurd. */
double tally_clean(const struct tallied_event *event, double count);
/* Whether the open interval has a count for it. */
bool tally_is_counted(const struct tallied_event *event);

/* Forgets the open interval's counts: it was paused throughout, so its zeros measure nothing. */
void tally_discard(struct tally *tally);
void tally_close(struct tally *tally, const struct interval *interval);
void tally_zero(struct tally *tally);
void tally_publish(const struct tally *tally, struct store *store, bool samples_user_only);
