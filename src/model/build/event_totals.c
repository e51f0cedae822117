#include "model/build/event_totals.h"

/* An estimate is not trusted below this coverage, nor if it scales up less than this much time. */
#define LOW_COVERAGE 0.1
#define FULL_COVERAGE 0.95
#define SHORT_RUNNING_NS 5e6
#define MAX_COUNT 0x1p64

static struct event_figures no_figures(enum measure_status status)
{
    return (struct event_figures){
        .status = status <= STATUS_PARTIAL ? STATUS_NOT_COUNTED : status,
        .count = NAN,
        .margin = NAN,
        .raw = NAN,
        .enabled_ns = NAN,
        .running_ns = NAN,
        .coverage = NAN,
    };
}

static void zero_event(struct event_totals *totals, struct counted_event *event)
{
    scaling_error_zero(totals->error, (size_t)(event - totals->events.items));
    event->shown.figures[SPAN_TOTAL] = no_figures(event->status);
    event->shown.seconds[SPAN_TOTAL] = 0;
    event->count = event->counted_ns = event->rows_missed_ns = 0;
    event->partial = false;
    event->first_counted = event->last_counted = event->intervals_hash = 0;
    event->samples[SPAN_TOTAL] = 0;
    event->variance[SPAN_TOTAL] = 0;
    for (size_t window = WINDOW_TOTAL; window < WINDOW_COUNT; window++)
        event->sampled_seconds[window] = event->sampled_periods[window] =
            event->sampled_counts[window] = 0;
}

struct counted_event *totals_find(const struct event_totals *totals, uint32_t id)
{
    vec_each (event, &totals->events)
        if (event->shown.id == id)
            return event;
    return NULL;
}

/* The oldest removed event; with `record`, the oldest of that name. An event that is added again
 * goes on where it left off, so that no name is listed twice. */
static struct counted_event *find_removed(const struct event_totals *totals,
                                          const struct event_record *record)
{
    struct counted_event *oldest = NULL;
    vec_each (event, &totals->events) {
        const bool fits = !record || strcmp(event->shown.name, record->name) == 0 ||
                          strcmp(event->shown.canonical, record->canonical) == 0;
        if (event->shown.removed && fits && (!oldest || event->shown.id < oldest->shown.id))
            oldest = event;
    }
    return oldest;
}

static void start_event(struct event_totals *totals, struct counted_event *event,
                        enum measure_status status)
{
    trend_buffer_free(&event->rates);
    *event = (struct counted_event){.serial = ++totals->last_serial, .status = status};
    event->shown.figures[SPAN_INTERVAL] = no_figures(status);
    event->shown.stddev = event->shown.lifetime_count = NAN;
    zero_event(totals, event);
}

ptrdiff_t totals_define(struct event_totals *totals, struct dictionary *dictionary,
                        const struct event_record *record)
{
    if (!record->id)
        return -1;
    const enum measure_status status =
        record->status <= STATUS_NOT_COUNTED ? record->status : STATUS_NOT_SUPPORTED;
    ptrdiff_t reused = -1;
    struct counted_event *event = totals_find(totals, record->id);
    if (!event)
        event = find_removed(totals, record);
    if (!event) {
        if (totals->events.count < MAX_EVENTS) {
            vec_push(&totals->events, (struct counted_event){0});
            event = &totals->events.items[totals->events.count - 1];
        } else {
            event = find_removed(totals, NULL);
            if (!event)
                return -1;
            reused = event - totals->events.items;
        }
        start_event(totals, event, status);
    } else if (record->from_samples && status == STATUS_NOT_COUNTED) {
        /* Only a file's end shows that an event has no sample, and its zeros measured nothing. */
        reused = event - totals->events.items;
        start_event(totals, event, status);
    }
    event->status = status;
    event->shown.id = record->id;
    event->shown.name = dictionary_keep(dictionary, record->name);
    event->shown.canonical = dictionary_keep(dictionary, record->canonical);
    event->shown.known = known_event_of(record->canonical);
    event->shown.unit = unit_named(dictionary_keep(dictionary, record->unit));
    event->shown.reason = dictionary_keep(dictionary, record->reason);
    event->shown.user_only = record->user_only;
    event->shown.hardware = record->hardware;
    event->shown.hidden = record->hidden;
    event->shown.fractional = record->fractional;
    event->shown.from_samples = record->from_samples;
    event->shown.removed = false;
    return reused;
}

void totals_free(struct event_totals *totals)
{
    vec_each (event, &totals->events)
        trend_buffer_free(&event->rates);
    vec_free(&totals->events);
    free(totals->error);
}

void totals_take_subtotal(struct event_totals *totals, const struct subtotal_record *subtotal)
{
    const struct counted_event *event = totals_find(totals, subtotal->event);
    if (event)
        scaling_error_take(&totals->error, (size_t)(event - totals->events.items), subtotal);
}

double totals_clean(const struct counted_event *event, double count)
{
    if (!(count >= 0 && count <= MAX_COUNT))
        return NAN;
    return event->shown.fractional ? count : rint(count);
}

static bool never_ran(const struct total_record *total)
{
    return total->status == STATUS_NOT_COUNTED || (total->enabled_ns && !total->running_ns);
}

bool totals_is_counted(const struct counted_event *event)
{
    return event->has_total && event->total.status <= STATUS_PARTIAL && !never_ran(&event->total) &&
           !isnan(totals_clean(event, event->total.count));
}

bool totals_had_no_turn(const struct counted_event *event)
{
    return event->has_total && event->total.enabled_ns && never_ran(&event->total);
}

static void rate_coverage(struct event_figures *figures)
{
    figures->coverage =
        figures->enabled_ns > 0 ? fmin(figures->running_ns / figures->enabled_ns, 1) : 1;
    figures->low_coverage =
        !isnan(figures->count) &&
        (figures->coverage < LOW_COVERAGE ||
         (figures->coverage < FULL_COVERAGE && figures->running_ns < SHORT_RUNNING_NS));
}

static struct event_figures interval_figures(const struct counted_event *event)
{
    if (!event->has_total)
        return no_figures(event->status);
    const struct total_record *total = &event->total;
    struct event_figures figures =
        no_figures(total->status <= STATUS_NOT_COUNTED ? total->status : STATUS_NOT_COUNTED);
    if (totals_is_counted(event)) {
        figures.status = total->status;
        figures.count = fmax(totals_clean(event, total->count), event->row_sum);
        figures.raw = totals_clean(event, total->raw);
    } else if (figures.status != STATUS_NOT_COUNTED || !total->enabled_ns) {
        return figures;
    }
    figures.enabled_ns = (double)total->enabled_ns;
    figures.running_ns = (double)total->running_ns;
    rate_coverage(&figures);
    return figures;
}

static void add_to_total(struct counted_event *event, const struct closed_interval *interval)
{
    const struct event_figures *last = &event->shown.figures[SPAN_INTERVAL];
    struct event_figures *total = &event->shown.figures[SPAN_TOTAL];
    if (!isnan(last->count)) {
        event->count += last->count;
        event->counted_ns += last->enabled_ns;
        event->partial |= last->status == STATUS_PARTIAL;
        event->last_counted = interval->sequence;
        if (!event->first_counted)
            event->first_counted = interval->sequence;
        event->intervals_hash = hash_number(event->intervals_hash ^ interval->sequence);
    } else if (last->status != STATUS_NOT_COUNTED && !event->shown.removed) {
        event->partial = true; /* it was refused for a time, as after a setuid exec */
    }
    if (!isnan(last->enabled_ns))
        event->shown.seconds[SPAN_TOTAL] += interval->seconds;
    add_measured(&event->shown.lifetime_count, last->count);
    add_measured(&total->raw, last->raw);
    add_measured(&total->enabled_ns, last->enabled_ns);
    add_measured(&total->running_ns, last->running_ns);

    /* If the only counts are from intervals in which the target slept, nothing can be scaled. */
    const bool unfounded = event->counted_ns == 0 && total->enabled_ns > 0;
    if (!event->last_counted || unfounded) {
        total->status = unfounded ? STATUS_NOT_COUNTED : last->status;
        total->count = total->raw = NAN;
    } else {
        total->status = event->partial ? STATUS_PARTIAL : STATUS_OK;
        total->count = event->count;
        if (total->enabled_ns > event->counted_ns)
            total->count =
                totals_clean(event, event->count * total->enabled_ns / event->counted_ns);
    }
    if (!isnan(total->enabled_ns))
        rate_coverage(total);
}

static void add_to_windows(double sums[WINDOW_COUNT], double value, double decay)
{
    sums[WINDOW_INTERVAL] = value;
    sums[WINDOW_TOTAL] += value;
    sums[WINDOW_RECENT] = sums[WINDOW_RECENT] * decay + value;
}

static void close_sampling(struct counted_event *event, const struct closed_interval *interval)
{
    const struct event_figures *last = &event->shown.figures[SPAN_INTERVAL];
    const bool sampled = event->shown.sampled;
    const bool comparable = sampled && last->status == STATUS_OK;
    add_to_windows(event->sampled_seconds, sampled ? interval->seconds : 0, interval->decay);
    add_to_windows(event->sampled_periods, comparable ? event->period_sum : 0, interval->decay);
    add_to_windows(event->sampled_counts, comparable ? last->count : 0, interval->decay);
    event->samples[SPAN_INTERVAL] = event->open_samples;
    event->samples[SPAN_TOTAL] += event->open_samples;
    event->variance[SPAN_INTERVAL] = event->open_variance;
    event->variance[SPAN_TOTAL] += event->open_variance;
}

void totals_discard(struct event_totals *totals)
{
    vec_each (event, &totals->events)
        event->has_total &= event->total.status > STATUS_PARTIAL;
}

static void close_margins(struct event_totals *totals)
{
    struct event_figures intervals[MAX_EVENTS];
    for (size_t i = 0; i < totals->events.count; i++)
        intervals[i] = totals->events.items[i].shown.figures[SPAN_INTERVAL];
    scaling_error_close(totals->error, intervals, totals->events.count);
    for (size_t i = 0; i < totals->events.count; i++) {
        struct snapshot_event *event = &totals->events.items[i].shown;
        /* These two are shares of the clock, by samples or by the scheduler's ticks. */
        const bool split = event->known == KNOWN_USER_TIME || event->known == KNOWN_SYSTEM_TIME;
        for (enum span span = 0; span < SPAN_COUNT; span++)
            event->figures[span].margin =
                split ? NAN : scaling_error_margin(totals->error, i, &event->figures[span], span);
    }
}

/* Nothing says for how long a sampled event had a counter, and its samples are taken to fall at
 * random. A time that is derived from a sampled clock has its share of that clock's variance. */
static void rate_sampled(const struct event_totals *totals, struct counted_event *event,
                         enum span span)
{
    const struct counted_event *source = event;
    vec_each (clock, &totals->events)
        if (!source->shown.sampled && clock->shown.sampled && clock->shown.unit.kind == UNIT_NS)
            source = clock;
    struct event_figures *figures = &event->shown.figures[span];
    const double share = figures->count / source->shown.figures[span].count;
    figures->coverage = NAN;
    figures->margin = share > 0 ? MARGIN_ERRORS * sqrt(share * source->variance[span]) : NAN;
}

void totals_close(struct event_totals *totals, const struct closed_interval *interval)
{
    vec_each (event, &totals->events) {
        struct snapshot_event *shown = &event->shown;
        shown->figures[SPAN_INTERVAL] = interval_figures(event);
        shown->seconds[SPAN_INTERVAL] = interval->seconds;
        add_to_total(event, interval);
        close_sampling(event, interval);
        const float rate =
            (float)snapshot_rate(shown, shown->figures[SPAN_INTERVAL].count, SPAN_INTERVAL);
        if (!shown->removed)
            trend_buffer_push(&event->rates, &rate, sizeof(rate));
        event->has_total = false;
        event->row_sum = event->period_sum = event->open_variance = 0;
        event->open_samples = 0;
    }
    close_margins(totals);
    vec_each (event, &totals->events)
        for (enum span span = 0; span < SPAN_COUNT && event->shown.from_samples; span++)
            rate_sampled(totals, event, span);
}

void totals_zero(struct event_totals *totals)
{
    vec_each (event, &totals->events)
        zero_event(totals, event);
}

/* Periods fall short of the count when a sampler is multiplexed, throttled or late, so a function
 * gets its share of the count. That needs both to see the same modes, and a clock counts kernel
 * time even where it cannot sample it. */
static double sample_scale(const struct counted_event *event, size_t window, bool samples_user_only)
{
    const bool comparable = event->shown.unit.kind != UNIT_NS &&
                            (event->shown.user_only || !samples_user_only) &&
                            event->sampled_periods[window] > 0 && event->sampled_counts[window] > 0;
    return comparable ? event->sampled_counts[window] / event->sampled_periods[window] : 1;
}

void totals_publish(const struct event_totals *totals, struct snapshot_storage *storage,
                    bool samples_user_only)
{
    const size_t count = totals->events.count;
    struct snapshot_event *events = storage_allocate(storage, count, sizeof(*events));
    struct event_sampling *samplings = storage_allocate(storage, count, sizeof(*samplings));
    for (size_t i = 0; i < count; i++) {
        const struct counted_event *event = &totals->events.items[i];
        events[i] = event->shown;
        events[i].rates = storage_trend(storage, &event->rates);
        samplings[i].serial = event->serial;
        for (size_t window = 0; window < WINDOW_COUNT; window++) {
            samplings[i].seconds[window] = event->sampled_seconds[window];
            samplings[i].scale[window] = sample_scale(event, window, samples_user_only);
        }
    }
    storage->snapshot.events = events;
    storage->snapshot.event_count = count;
    storage->samplings = samplings;
}
