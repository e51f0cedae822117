#include "model/gates/gate_functions.h"

#include "model/classify/name_coverage.h"
#include "model/compare/diff_match.h"
#include "model/compare/diff_samples.h"
#include "model/query/flat_profile.h"
#include "model/storage/sample_scan.h"

#define MOST_NAMELESS_SHARE 0.1 /* with more, a function without samples may be among them */
#define MOST_HIDDEN_SHARE 0.1   /* of a function's total, for a change in it to be judged */
#define LEAST_HIDDEN_SHARE 0.01 /* of the run; a smaller change is never significant */

/* The samples of every function of one name. */
struct named_cost {
    struct symbol_row row; /* its `self` members hold the figure that was asked for */
    struct query_totals totals;
    double nameless;
    double hidden;               /* the stacks that lack callers, and so may lack it */
    bool inlined;                /* it was seen so */
    const struct function *seen; /* NULL if it is in no stack */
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
        bool truncated = false;
        for (size_t i = stack_frames(summary, sum->stack, frames); i-- > 0;) {
            const bool named = is_named(frames[i]->name, name);
            on_stack |= named;
            truncated |= strcmp(frames[i]->name, "[truncated]") == 0;
            cost.seen = named ? frames[i] : cost.seen;
            cost.inlined |= named && frames[i]->inlined;
        }
        cost.hidden += includes_callees(figure) && truncated && !on_stack ? sum->weight : 0;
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

/* A module none of whose samples got a name may have lacked its binary at the time. */
static enum function_presence find_in_binaries(const struct snapshot *summary, const char *function,
                                               const struct function_finder *finder)
{
    struct symbol_table table =
        flat_profile_by_function(summary, &(struct query){.window = WINDOW_TOTAL});
    struct map asked = {0};
    enum function_presence found = FUNCTION_ABSENT;
    for (size_t i = 0; finder->find && i < table.count; i++) {
        const struct symbol_row *row = &table.rows[i];
        if (row->function->nameless || map_get(&asked, row->module->id))
            continue;
        map_put(&asked, row->module->id, 1);
        const enum function_presence here =
            finder->find(finder->context, row->module, function, is_named);
        found = here > found ? here : found;
    }
    map_free(&asked);
    symbol_table_free(&table);
    return found;
}

static bool has_names_on_one_side(const struct diff *diff, const struct function *function)
{
    const struct comparison comparison = diff_comparison(diff);
    struct name_coverage coverage = name_coverage_of(&comparison);
    const bool differs = name_coverage_differs(&coverage, function->module);
    name_coverage_free(&coverage);
    return differs;
}

/* Why a function that is in no stack cannot be said to cost nothing; or NULL. */
static const char *doubt_of_zero(const struct snapshot *summary, enum gate_figure figure,
                                 const char *name, const struct named_cost *cost,
                                 const struct gate_context *context)
{
    const struct diff *diff = context->diff;
    const struct snapshot *other = !diff                    ? NULL
                                   : summary == diff->after ? diff->before
                                                            : diff->after;
    const struct function *there = other ? find_cost(other, figure, name).seen : NULL;
    if (cost->nameless > MOST_NAMELESS_SHARE * cost->totals.weight ||
        (there && has_names_on_one_side(diff, there)))
        return "it may be among the code that has no names; give that symbols";
    const char *function = name + strlen(gate_figure_name(figure));
    enum function_presence found =
        there ? FUNCTION_DEFINED : find_in_binaries(summary, function, &context->finder);
    if (!found && other)
        found = find_in_binaries(other, function, &context->finder);
    if (found == FUNCTION_DEFINED)
        return NULL;
    if (found == FUNCTION_INDIRECT)
        return "it only selects an implementation for the CPU; name that, as the profile shows it";
    return "no sample fell in it, and no sampled binary that was found has it; check its spelling, "
           "and that its code is sampled and has names";
}

/* Why the samples are too few or are misnamed, for a share or else for a cost; or NULL. */
static const char *flaw_of_samples(const struct snapshot *summary, bool share)
{
    if (diff_misses_samples(summary, SPAN_TOTAL))
        return "the run lost samples; lower -F";
    if (snapshot_notice(summary, "unfollowed"))
        return "perf did not sample new threads and processes";
    if (snapshot_notice(summary, "mismatch"))
        return "a binary under --symfs is of another build";
    /* Otherwise the event was counted too, and costs are scaled to that count. */
    return !share && summary->leading->from_samples && summary->sampling[SPAN_TOTAL].throttled
               ? "the kernel throttled the sampling; lower -F"
               : NULL;
}

struct gate_value gate_function_value(const struct snapshot *summary, enum gate_figure figure,
                                      const char *name, const struct gate_context *context)
{
    if (!summary->leading)
        return gate_missing("nothing was sampled; measure without --no-sample");
    if (includes_callees(figure) && summary->call_graph == CALL_GRAPH_NONE)
        return gate_missing("the run has no call graphs; measure with -g");
    const struct named_cost cost = find_cost(summary, figure, name);
    if (!(cost.totals.weight > 0))
        return gate_missing("the run has no samples; measure for longer, or raise -F");
    if (cost.inlined && cost.row.samples == 0)
        return gate_missing("it is inlined, so only its total is known");
    const bool percent = figure == GATE_SELF_PERCENT || figure == GATE_TOTAL_PERCENT;
    const char *flaw = flaw_of_samples(summary, percent);
    const char *doubt =
        cost.seen || flaw ? NULL : doubt_of_zero(summary, figure, name, &cost, context);
    if (doubt)
        return gate_missing(doubt);
    if (includes_callees(figure) && lacks_some_callers(summary, &cost.totals))
        return gate_judge(0, true, false, "call graphs were off for part of the run", false);

    const double *scale = storage_of(summary)->samplings[summary->leading - summary->events].scale;
    const double whole = percent ? 100 : cost.totals.weight * scale[WINDOW_TOTAL];
    const double value = whole * cost.row.self / cost.totals.weight;
    struct gate_value found = gate_judge(percent ? value : rint(value), flaw != NULL, false,
                                         flaw ? flaw : "", summary->samples_user_only);
    found.margin =
        whole * share_margin((struct weight_sums){cost.row.self, cost.row.self_squares},
                             (struct weight_sums){cost.totals.weight, cost.totals.squares});
    if (!percent)
        found.margin = hypot(found.margin,
                             value / whole * fmax(summary->leading->figures[SPAN_TOTAL].margin, 0));
    found.sampled = true;
    found.hidden = whole * cost.hidden / cost.totals.weight;
    found.much_hidden = cost.hidden > fmax(MOST_HIDDEN_SHARE * cost.row.self,
                                           LEAST_HIDDEN_SHARE * cost.totals.weight);
    return found;
}

bool gate_function_changed(const struct diff *diff, enum gate_figure figure, const char *name)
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
