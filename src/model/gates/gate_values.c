#include "model/gates/gate_values.h"

#include "base/text/gate_figure.h"
#include "model/compare/diff_counts.h"
#include "model/gates/gate_functions.h"
#include "model/storage/snapshot_storage.h"

#define LEAST_TIME_SHARE 0.98 /* of the run, in which waiting must have been measured */

static struct gate_value exact(double value)
{
    return gate_judge(value, false, false, "", false);
}

static struct gate_value metric_value(const struct snapshot *summary, size_t index)
{
    const struct snapshot_metric *metric = &summary->metrics[index];
    struct gate_value found =
        gate_judge(metric->value[SPAN_TOTAL], metric->partial[SPAN_TOTAL],
                   metric->low_coverage[SPAN_TOTAL], metric->reason, metric->user_only);
    found.margin = metric->margin[SPAN_TOTAL];
    for (size_t i = 0; i < summary->event_count; i++) {
        if (!snapshot_metric_uses(summary, index, i))
            continue;
        found.scaled |= summary->events[i].figures[SPAN_TOTAL].coverage < 1;
        found.hardware |= summary->events[i].hardware;
    }
    return found;
}

/* NULL if there is none. */
static const struct snapshot_event *find_event(const struct snapshot *summary, const char *name,
                                               const char *spelling)
{
    ptrdiff_t index = snapshot_find_event(summary, name);
    for (size_t i = 0; index < 0 && i < summary->event_count; i++)
        if (strcasecmp(summary->events[i].name, name) == 0)
            index = (ptrdiff_t)i;
    if (index < 0 && spelling)
        index = snapshot_find_event(summary, spelling);
    return index < 0 ? NULL : &summary->events[index];
}

static struct gate_value event_value(const struct snapshot *summary,
                                     const struct snapshot_event *event)
{
    const struct event_figures *figures = &event->figures[SPAN_TOTAL];
    struct gate_value found = gate_judge(
        figures->count, figures->status == STATUS_PARTIAL || event->removed, figures->low_coverage,
        snapshot_event_flaw(summary, event, SPAN_TOTAL), event->user_only);
    found.margin = figures->margin;
    found.scaled = figures->coverage < 1;
    found.hardware = event->hardware;
    return found;
}

static struct gate_value waiting_value(const struct snapshot *summary, enum thread_value value)
{
    if (value == THREAD_RUNQUEUE_NS && snapshot_notice(summary, "wake-ups"))
        return gate_judge(0, true, false, "a perf.data file lacks the queueing after wake-ups",
                          false);
    const bool partial =
        summary->off_cpu_seconds[SPAN_TOTAL] < LEAST_TIME_SHARE * summary->seconds[SPAN_TOTAL];
    return gate_judge(snapshot_has_times(summary) ? storage_of(summary)->value_sums[value] : NAN,
                      partial, false, "measure with --off-cpu", false);
}

static struct gate_value peak_value(const struct snapshot *summary)
{
    const struct snapshot_storage *storage = storage_of(summary);
    struct gate_value found = gate_judge(storage->peak_resident_bytes, false, false,
                                         "the run holds no size of a process", false);
    if (!storage->peak_from_kernel)
        found.caveat = "was seen only once an interval, so a brief peak may be missing; lower -d";
    return found;
}

static struct gate_value figure_value(const struct snapshot *summary, enum gate_figure figure,
                                      const char *name, const struct gate_context *context)
{
    const struct sampling_figures *sampling = &summary->sampling[SPAN_TOTAL];
    switch (figure) {
    case GATE_OFF_CPU_NS:
        return waiting_value(summary, THREAD_BLOCKED_NS);
    case GATE_RUNQUEUE_NS:
        return waiting_value(summary, THREAD_RUNQUEUE_NS);
    case GATE_SAMPLES:
    case GATE_LOST_SAMPLES:
        if (!summary->leading)
            return gate_missing("nothing was sampled; measure without --no-sample");
        return exact((double)(figure == GATE_SAMPLES ? sampling->samples
                                                     : sampling->lost + sampling->dropped));
    case GATE_PEAK_RESIDENT_BYTES:
        return peak_value(summary);
    default:
        return gate_function_value(summary, figure, name, context);
    }
}

struct gate_value gate_value_of(const struct snapshot *summary, const char *name,
                                const char *spelling, const struct gate_context *context)
{
    if (!(summary->seconds[SPAN_TOTAL] > 0))
        return gate_missing("measuring never started");
    if (strcmp(name, FORMULA_ELAPSED) == 0)
        return exact(summary->seconds[SPAN_TOTAL]);
    const ptrdiff_t metric = snapshot_find_metric(summary, name);
    if (metric >= 0)
        return metric_value(summary, (size_t)metric);
    const struct snapshot_event *event = find_event(summary, name, spelling);
    if (event)
        return event_value(summary, event);
    if (gate_figure_of(name))
        return figure_value(summary, gate_figure_of(name), name, context);
    struct gate_value nothing = gate_missing("the run has no such event or metric");
    nothing.unknown = true;
    return nothing;
}

static struct estimate estimate_figure(const struct snapshot *summary, enum gate_figure figure,
                                       double value)
{
    if (figure == GATE_PEAK_RESIDENT_BYTES && summary->runs > 1)
        return (struct estimate){
            value, fmax(error_of_mean(storage_of(summary)->peak_stddev, summary->runs),
                        value * WORK_NOISE)};
    return (struct estimate){value, hypot(value * TIMING_NOISE, sqrt(value))};
}

static bool has_changed(const struct diff *diff, const char *name, const char *spelling,
                        const struct gate_value sides[2])
{
    const struct comparison comparison = diff_comparison(diff);
    const struct snapshot_event *event = find_event(diff->after, name, spelling);
    const enum gate_figure figure = gate_figure_of(name);
    if (strcmp(name, FORMULA_ELAPSED) == 0)
        return diff->times.rows[0].significant;
    if (diff_find(&diff->metrics, name))
        return diff_find(&diff->metrics, name)->significant;
    if (event)
        return diff_event(&comparison, find_event(diff->before, name, spelling), event).significant;
    if (figure >= GATE_SELF)
        return gate_function_changed(diff, figure, name);
    if (figure == GATE_OFF_CPU_NS || figure == GATE_RUNQUEUE_NS)
        return diff_thread_value(&comparison,
                                 figure == GATE_OFF_CPU_NS ? THREAD_BLOCKED_NS : THREAD_RUNQUEUE_NS)
            .significant;
    struct diff_row row = {0};
    diff_set_change(&row, estimate_figure(diff->before, figure, sides[0].value),
                    estimate_figure(diff->after, figure, sides[1].value));
    return row.significant;
}

struct gate_value gate_significance_of(const char *name, const char *spelling,
                                       const struct gate_context *context)
{
    const struct diff *diff = context->diff;
    const struct gate_value sides[] = {gate_value_of(diff->before, name, spelling, context),
                                       gate_value_of(diff->after, name, spelling, context)};
    if (sides[0].flaw || sides[1].flaw)
        return sides[sides[0].flaw ? 0 : 1];
    if (sides[0].user_only != sides[1].user_only)
        return gate_judge(0, true, false,
                          "only one run counted the kernel; record both as one user", false);
    if (sides[0].sampled && diff->notice)
        return gate_missing(diff->notice);
    if (sides[0].much_hidden || sides[1].much_hidden)
        return gate_judge(0, true, false, "many stacks are [truncated]; use --call-graph dwarf",
                          false);
    if (diff->per_second && strcmp(name, FORMULA_ELAPSED) == 0)
        return gate_missing("the runs were stopped, so their lengths say nothing");
    struct gate_value found = exact(has_changed(diff, name, spelling, sides));
    found.user_only = sides[0].user_only;
    found.caveat = sides[0].caveat ? sides[1].caveat : NULL;
    return found;
}

void gate_offer_names(const struct snapshot *summary, struct did_you_mean *nearest)
{
    did_you_mean_offer(nearest, FORMULA_ELAPSED);
    for (enum gate_figure figure = GATE_NONE + 1; figure < GATE_SELF; figure++)
        did_you_mean_offer(nearest, gate_figure_name(figure));
    for (size_t i = 0; i < summary->event_count; i++)
        did_you_mean_offer(nearest, summary->events[i].name);
    for (size_t i = 0; i < summary->metric_count; i++)
        did_you_mean_offer(nearest, summary->metrics[i].name);
}
