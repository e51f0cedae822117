#include "model/gates/gate_values.h"

#include "base/text/gate_figure.h"
#include "model/compare/diff_counts.h"
#include "model/compare/diff_match.h"
#include "model/compare/diff_samples.h"
#include "model/storage/sample_scan.h"

#define MOST_NAMELESS_SHARE 0.1 /* with more, a function without samples may be among them */
#define LEAST_TIME_SHARE 0.98   /* of the run, in which waiting must have been measured */

static struct gate_value judge(double value, bool partial, bool low_coverage, const char *reason,
                               bool user_only)
{
    const char *flaw = isnan(value)   ? "was not measured"
                       : partial      ? "is partial"
                       : low_coverage ? "has too little coverage to trust"
                                      : NULL;
    return (struct gate_value){
        .value = value, .flaw = flaw, .detail = reason, .user_only = user_only};
}

static struct gate_value missing(const char *reason)
{
    return judge(NAN, false, false, reason, false);
}

static struct gate_value exact(double value)
{
    return judge(value, false, false, "", false);
}

static struct gate_value metric_value(const struct snapshot *summary, size_t index)
{
    const struct snapshot_metric *metric = &summary->metrics[index];
    struct gate_value found =
        judge(metric->value[SPAN_TOTAL], metric->partial[SPAN_TOTAL],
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
    struct gate_value found = judge(
        figures->count, figures->status == STATUS_PARTIAL || event->removed, figures->low_coverage,
        snapshot_event_flaw(summary, event, SPAN_TOTAL), event->user_only);
    found.margin = figures->margin;
    found.scaled = figures->coverage < 1;
    found.hardware = event->hardware;
    return found;
}

/* The samples of every function of one name. */
struct named_cost {
    struct symbol_row row; /* its `self` members hold the figure that was asked for */
    struct query_totals totals;
    double nameless;
    bool inlined; /* it was seen so */
    bool seen;
};

/* A name also stands for the compiler's clones of the function, and for its overloads. */
static bool is_named(const char *function, const char *name)
{
    const size_t length = strlen(name);
    return strncmp(function, name, length) == 0 &&
           (!function[length] || function[length] == '(' || diff_name_length(function) == length);
}

static bool includes_callees(enum gate_figure figure)
{
    return figure == GATE_TOTAL || figure == GATE_TOTAL_PERCENT;
}

static struct named_cost find_cost(const struct snapshot *summary, enum gate_figure figure,
                                   const char *name)
{
    const struct dictionary *dictionary = storage_of(summary)->dictionary;
    const struct query query = {.window = WINDOW_TOTAL};
    struct stack_sums sums = scan_stacks(summary, &query);
    struct named_cost cost = {.totals = sums.totals};
    name += strlen(gate_figure_name(figure));
    vec_each (sum, &sums.stacks) {
        const struct function *frames[STACK_MAX_DEPTH];
        const struct function *owner = dictionary_owner(dictionary, sum->stack);
        bool on_stack = false;
        for (size_t i = stack_frames(summary, sum->stack, frames); i-- > 0;) {
            const bool named = is_named(frames[i]->name, name);
            on_stack |= named;
            cost.inlined |= named && frames[i]->inlined;
        }
        cost.seen |= on_stack;
        cost.nameless += owner->nameless && !owner->module->kernel ? sum->weight : 0;
        if (includes_callees(figure) ? !on_stack : !is_named(owner->name, name))
            continue;
        cost.row.self += sum->weight;
        cost.row.self_squares += sum->squares;
        cost.row.samples += sum->count;
    }
    vec_free(&sums.stacks);
    return cost;
}

/* Whether call graphs were on for only part of the run. */
static bool lacks_some_callers(const struct snapshot *summary, const struct query_totals *all)
{
    struct stack_sums deep = scan_call_stacks(summary, &(struct query){.window = WINDOW_TOTAL});
    vec_free(&deep.stacks);
    return deep.totals.samples < all->samples;
}

static struct gate_value function_value(const struct snapshot *summary, enum gate_figure figure,
                                        const char *name)
{
    if (!summary->leading)
        return missing("nothing was sampled; measure without --no-sample");
    if (includes_callees(figure) && summary->call_graph == CALL_GRAPH_NONE)
        return missing("the run has no call graphs; measure with -g");
    const struct named_cost cost = find_cost(summary, figure, name);
    if (!(cost.totals.weight > 0))
        return missing("the run has no samples; measure for longer, or raise -F");
    if (cost.inlined && cost.row.samples == 0)
        return missing("it is inlined, so only its total is known");
    if (!cost.seen && cost.nameless > MOST_NAMELESS_SHARE * cost.totals.weight)
        return missing("it may be among the code that has no names; give that symbols");
    if (includes_callees(figure) && lacks_some_callers(summary, &cost.totals))
        return judge(0, true, false, "call graphs were off for part of the run", false);

    const double *scale = storage_of(summary)->samplings[summary->leading - summary->events].scale;
    const bool percent = figure == GATE_SELF_PERCENT || figure == GATE_TOTAL_PERCENT;
    const double whole = percent ? 100 : cost.totals.weight * scale[WINDOW_TOTAL];
    const double value = whole * cost.row.self / cost.totals.weight;
    struct gate_value found =
        judge(percent ? value : rint(value), diff_misses_samples(summary, SPAN_TOTAL), false,
              "the run lost samples; lower -F", summary->samples_user_only);
    found.margin =
        whole * share_margin((struct weight_sums){cost.row.self, cost.row.self_squares},
                             (struct weight_sums){cost.totals.weight, cost.totals.squares});
    if (!percent)
        found.margin = hypot(found.margin,
                             value / whole * fmax(summary->leading->figures[SPAN_TOTAL].margin, 0));
    found.sampled = true;
    found.caveat = cost.seen ? NULL : "names a function that no sample fell in; check its spelling";
    return found;
}

static struct gate_value waiting_value(const struct snapshot *summary, enum thread_value value)
{
    const bool partial =
        summary->off_cpu_seconds[SPAN_TOTAL] < LEAST_TIME_SHARE * summary->seconds[SPAN_TOTAL];
    return judge(snapshot_has_times(summary) ? storage_of(summary)->value_sums[value] : NAN,
                 partial, false, "measure with --off-cpu", false);
}

static struct gate_value peak_value(const struct snapshot *summary)
{
    const struct snapshot_storage *storage = storage_of(summary);
    struct gate_value found = judge(storage->peak_resident_bytes, false, false,
                                    "the run holds no size of a process", false);
    if (!storage->peak_from_kernel)
        found.caveat = "was seen only once an interval, so a brief peak may be missing; lower -d";
    return found;
}

static struct gate_value figure_value(const struct snapshot *summary, enum gate_figure figure,
                                      const char *name)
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
            return missing("nothing was sampled; measure without --no-sample");
        return exact((double)(figure == GATE_SAMPLES ? sampling->samples
                                                     : sampling->lost + sampling->dropped));
    case GATE_PEAK_RESIDENT_BYTES:
        return peak_value(summary);
    default:
        return function_value(summary, figure, name);
    }
}

struct gate_value gate_value_of(const struct snapshot *summary, const char *name,
                                const char *spelling)
{
    if (!(summary->seconds[SPAN_TOTAL] > 0))
        return missing("measuring never started");
    if (strcmp(name, FORMULA_ELAPSED) == 0)
        return exact(summary->seconds[SPAN_TOTAL]);
    const ptrdiff_t metric = snapshot_find_metric(summary, name);
    if (metric >= 0)
        return metric_value(summary, (size_t)metric);
    const struct snapshot_event *event = find_event(summary, name, spelling);
    if (event)
        return event_value(summary, event);
    if (gate_figure_of(name))
        return figure_value(summary, gate_figure_of(name), name);
    struct gate_value nothing = missing("the run has no such event or metric");
    nothing.unknown = true;
    return nothing;
}

static bool function_changed(const struct diff *diff, enum gate_figure figure, const char *name)
{
    const struct comparison comparison = diff_comparison(diff);
    const struct named_cost costs[] = {find_cost(diff->before, figure, name),
                                       find_cost(diff->after, figure, name)};
    /* The diff's own row knows the function's spread over repeated runs. */
    const struct diff_row *only = NULL;
    size_t namesakes = 0;
    for (size_t i = 0; !includes_callees(figure) && i < diff->symbols.count; i++) {
        if (is_named(diff->symbols.rows[i].name, name + strlen(gate_figure_name(figure)))) {
            only = &diff->symbols.rows[i];
            namesakes++;
        }
    }
    if (namesakes == 1)
        return only->significant;
    return diff_cost(&comparison, (const struct query_totals[]){costs[0].totals, costs[1].totals},
                     (const struct symbol_row *const[]){&costs[0].row, &costs[1].row})
        .significant;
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
        return function_changed(diff, figure, name);
    if (figure == GATE_OFF_CPU_NS || figure == GATE_RUNQUEUE_NS)
        return diff_thread_value(&comparison,
                                 figure == GATE_OFF_CPU_NS ? THREAD_BLOCKED_NS : THREAD_RUNQUEUE_NS)
            .significant;
    struct diff_row row = {0};
    diff_set_change(&row, estimate_figure(diff->before, figure, sides[0].value),
                    estimate_figure(diff->after, figure, sides[1].value));
    return row.significant;
}

struct gate_value gate_significance_of(const struct diff *diff, const char *name,
                                       const char *spelling)
{
    const struct gate_value sides[] = {gate_value_of(diff->before, name, spelling),
                                       gate_value_of(diff->after, name, spelling)};
    if (sides[0].flaw || sides[1].flaw)
        return sides[sides[0].flaw ? 0 : 1];
    if (sides[0].user_only != sides[1].user_only)
        return judge(0, true, false, "only one run counted the kernel; record both as one user",
                     false);
    if (sides[0].sampled && diff->notice)
        return missing(diff->notice);
    if (diff->per_second && strcmp(name, FORMULA_ELAPSED) == 0)
        return missing("the runs were stopped, so their lengths say nothing");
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
