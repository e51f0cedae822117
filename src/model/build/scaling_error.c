#include "model/build/scaling_error.h"

#include "base/alloc.h"
#include "base/measure/margin.h"

#define LEAST_CHANGES 3 /* fewer say too little about the spread */
/* A burst can fall wholly outside an event's turns and leave no trace. Each interval allows for one
 * that is worth this long at the mean rate. */
#define UNSEEN_BURST_NS 2e6
/* Time that was neither counted nor among subtotals may have had twice the mean rate, or none. The
 * margin is unknown if there is more of it than this, with subtotals and without. */
#define MOST_UNEXPLAINED 0.1
#define MOST_MISSED_UNREAD 0.01
/* A subtotal with less coverage has too rough a rate to stand for its whole time. */
#define LEAST_COVERAGE 0.02

/* One event's subtotals in the open interval. */
struct subtotal_sums {
    double raw;
    double running_ns;
    double rated_ns;    /* the enabled time of those with enough coverage */
    double rated_count; /* and their counts, each scaled by its own coverage */
    double changes;
};

struct span_error {
    double changes;
    double explained_ns; /* time without a counter, in intervals that had subtotals */
    double own_variance; /* what it shares with no other event */
    double covariance[MAX_EVENTS];
};

struct event_error {
    double last_rate;
    double last_running_ns;
    bool pending;  /* it has a subtotal in the present reading */
    double change; /* from the subtotal before that one, in raw counts */
    struct subtotal_sums open;
    double products[MAX_EVENTS]; /* of its changes and each event's, in the open interval */
    struct span_error spans[SPAN_COUNT];
};

struct scaling_error {
    size_t count; /* no later event has had a subtotal */
    struct event_error events[MAX_EVENTS];
};

static void end_reading(struct scaling_error *error)
{
    for (size_t i = 0; i < error->count; i++)
        for (size_t j = 0; error->events[i].pending && j < error->count; j++)
            error->events[i].products[j] += error->events[i].change * error->events[j].change;
    for (size_t i = 0; i < error->count; i++) {
        error->events[i].pending = false;
        error->events[i].change = 0;
    }
}

void scaling_error_take(struct scaling_error **error, size_t event,
                        const struct subtotal_record *subtotal)
{
    if (!*error)
        *error = xcalloc(1, sizeof(**error));
    if (event >= (*error)->count)
        (*error)->count = event + 1;
    struct event_error *own = &(*error)->events[event];
    if (own->pending)
        end_reading(*error);
    own->pending = true;
    const double running_ns = (double)subtotal->running_ns;
    const double enabled_ns = (double)subtotal->enabled_ns;
    if (running_ns == 0 || !(subtotal->raw >= 0 && subtotal->raw <= 0x1p64))
        return;
    const double rate = subtotal->raw / running_ns;
    own->open.raw += subtotal->raw;
    own->open.running_ns += running_ns;
    if (running_ns >= LEAST_COVERAGE * enabled_ns) {
        own->open.rated_ns += enabled_ns;
        own->open.rated_count += rate * enabled_ns;
    }
    /* Neighbours are compared, and not each with the mean, since taking turns measures a long phase
     * almost exactly. The square of this estimates the variance of one subtotal. */
    own->change = (rate - own->last_rate) * sqrt(running_ns * own->last_running_ns / 2);
    own->open.changes += own->last_running_ns > 0;
    own->last_rate = rate;
    own->last_running_ns = running_ns;
}

/* What turns one event's changes in an interval into errors of its count. */
struct error_terms {
    double scale;
    double
        imbalance; /* the error that comes from some subtotals having more coverage than others */
};

static struct error_terms close_event(struct event_error *event,
                                      const struct event_figures *figures)
{
    const struct subtotal_sums open = event->open;
    struct span_error *last = &event->spans[SPAN_INTERVAL];
    event->open = (struct subtotal_sums){0};
    *last = (struct span_error){0};
    if (isnan(figures->count) || figures->coverage == 1 || open.running_ns == 0)
        return (struct error_terms){0};

    const double missed = 1 - figures->coverage;
    const double factor = figures->enabled_ns / open.running_ns;
    const double rate = open.raw / open.running_ns;
    last->changes = open.changes;
    last->explained_ns = figures->enabled_ns - figures->running_ns;
    last->own_variance =
        pow(missed * rate * UNSEEN_BURST_NS, 2) + missed * (open.raw + 1) * factor * factor;
    /* Random turns would leave `missed` of the variance as error. Turns that keep step with the
     * program leave all of it, so this allows for more, and still falls to 0 with full coverage. */
    const double share = missed < 0.5 ? 4 * missed * figures->coverage : 1;
    const double even_rate = open.rated_ns > 0 ? open.rated_count / open.rated_ns : rate;
    return (struct error_terms){factor * sqrt(share), (rate - even_rate) * figures->enabled_ns};
}

void scaling_error_close(struct scaling_error *error, const struct event_figures *intervals,
                         size_t count)
{
    if (!error)
        return;
    end_reading(error);
    count = count < error->count ? count : error->count;
    struct error_terms terms[MAX_EVENTS];
    for (size_t i = 0; i < count; i++)
        terms[i] = close_event(&error->events[i], &intervals[i]);
    for (size_t i = 0; i < count; i++) {
        struct event_error *event = &error->events[i];
        struct span_error *last = &event->spans[SPAN_INTERVAL];
        struct span_error *total = &event->spans[SPAN_TOTAL];
        for (size_t j = 0; j < count; j++) {
            last->covariance[j] = event->products[j] * terms[i].scale * terms[j].scale +
                                  terms[i].imbalance * terms[j].imbalance;
            total->covariance[j] += last->covariance[j];
            event->products[j] = 0;
        }
        total->changes += last->changes;
        total->explained_ns += last->explained_ns;
        total->own_variance += last->own_variance;
    }
}

void scaling_error_zero(struct scaling_error *error, size_t event)
{
    if (!error)
        return;
    error->events[event].spans[SPAN_TOTAL] = (struct span_error){0};
    for (size_t i = 0; i < error->count; i++)
        error->events[i].spans[SPAN_TOTAL].covariance[event] = 0;
}

/* Student's t for 95%, by a series. Neighbouring changes share a subtotal, so three of them are
 * worth two degrees of freedom. */
static double errors_in_margin(const struct span_error *error)
{
    const double freedom = error->changes * 2 / 3;
    return MARGIN_ERRORS + 2.4 / freedom + 4 / (freedom * freedom);
}

double scaling_error_margin(const struct scaling_error *error, size_t event,
                            const struct event_figures *figures, enum span span)
{
    if (isnan(figures->count) || figures->status != STATUS_OK)
        return NAN;
    if (figures->coverage == 1)
        return 0;
    const struct span_error *own = error ? &error->events[event].spans[span] : NULL;
    const double missed = 1 - figures->coverage;
    if (!own || own->changes < LEAST_CHANGES)
        return missed <= MOST_MISSED_UNREAD ? missed * figures->count : NAN;
    const double unexplained =
        (figures->enabled_ns - figures->running_ns - own->explained_ns) / figures->enabled_ns;
    if (unexplained > MOST_UNEXPLAINED)
        return NAN;
    return hypot(errors_in_margin(own) * sqrt(own->covariance[event] + own->own_variance),
                 unexplained * figures->count);
}

double scaling_error_correlation(const struct scaling_error *error, const size_t events[2],
                                 const double margins[2], enum span span)
{
    if (events[0] == events[1])
        return 1;
    if (!error)
        return 0;
    const struct span_error *first = &error->events[events[0]].spans[span];
    const struct span_error *second = &error->events[events[1]].spans[span];
    if (first->changes < LEAST_CHANGES || second->changes < LEAST_CHANGES)
        return 0;
    return first->covariance[events[1]] * errors_in_margin(first) * errors_in_margin(second) /
           (margins[0] * margins[1]);
}
