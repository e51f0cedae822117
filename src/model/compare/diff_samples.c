#include "model/compare/diff_samples.h"

#include "base/os/clock.h"
#include "model/classify/name_coverage.h"
#include "model/compare/diff_match.h"
#include "model/diagnose/wait_ranking.h"
#include "model/query/function_names.h"
#include "model/storage/sample_scan.h"

/* A change must also be this share of the whole, or rare places would often look significant. */
#define LEAST_SHARE 0.01
#define LEAST_WAIT_SHARE 0.05
#define SCANT_SAMPLES 10

/* The error that comes from one run differing from the next: measured if there were several. */
static double run_error(const struct snapshot *snapshot, uint64_t key, double cost, double divisor)
{
    const double stddev = (double)map_get(&storage_of(snapshot)->cost_stddevs, key);
    return snapshot->runs > 1 ? error_of_mean(stddev, snapshot->runs) / divisor
                              : cost * TIMING_NOISE;
}

/* The same for samples whose spread is not kept: they vary at least as much as all samples do. */
static double assumed_error(const struct snapshot *snapshot, double cost)
{
    const struct snapshot_event *event = snapshot->leading;
    const double whole =
        event && snapshot->runs > 1 && event->figures[SPAN_TOTAL].count > 0
            ? error_of_mean(event->stddev, snapshot->runs) / event->figures[SPAN_TOTAL].count
            : 0;
    return cost * fmax(whole, TIMING_NOISE);
}

static double sampling_error(const struct query_totals *totals, const struct symbol_row *row,
                             double runs)
{
    /* A function without samples may still cost about one period. */
    if (!row || !(row->samples > 0))
        return totals->samples > 0 ? totals->weight / totals->samples / runs : 0;
    if (row->function || !(totals->weight > 0))
        return sqrt(row->self_squares);
    /* A caller or a module may hold nearly all samples, and their whole is counted. */
    return share_margin((struct weight_sums){row->self, row->self_squares},
                        (struct weight_sums){totals->weight, totals->squares}) *
           totals->weight / MARGIN_ERRORS;
}

static struct estimate estimate_cost(const struct comparison *comparison, size_t side,
                                     const struct query_totals *totals,
                                     const struct symbol_row *row)
{
    const double weight = row ? row->self : 0;
    const double samples = row ? row->samples : 0;
    const struct snapshot *snapshot = comparison->sides[side];
    const struct snapshot_event *event =
        comparison->query.source == SOURCE_CPU ? snapshot->leading : NULL;
    double scale = event ? storage_of(snapshot)
                               ->samplings[event - snapshot->events]
                               .scale[comparison->query.window]
                         : 1;
    const double divisor = comparison->per_second ? totals->seconds : 1;
    scale = divisor > 0 ? scale / divisor : NAN;
    const double runs = fmax(snapshot->runs, 1);
    /* Waits are timed, not sampled. */
    const double chance = event ? sampling_error(totals, row, runs) : 0;
    const double cost = weight * scale;
    /* A function's cost is its share of the count, which may itself be an estimate. */
    const struct event_figures *counted =
        event && samples > 0 ? &event->figures[comparison->span] : NULL;
    const double scaling =
        counted ? fmax(margin_percent(counted->margin, counted->count), 0) / 100 : 0;
    const double measuring = hypot(chance * scale, cost * scaling / MARGIN_ERRORS);
    const double noise = row && row->function
                             ? run_error(snapshot, row->function->id, cost, divisor)
                             : assumed_error(snapshot, cost);
    /* A measured spread includes the chance in sampling, but a few runs may agree by luck. */
    const double error = runs > 1 ? fmax(measuring, noise) : hypot(measuring, noise);
    return (struct estimate){comparison->per_second ? cost : rint(cost), error};
}

static bool is_scant(const struct snapshot *snapshot, const struct symbol_row *row)
{
    return !row || row->samples * fmax(snapshot->runs, 1) < SCANT_SAMPLES ||
           row->self_percent < 100 * LEAST_SHARE;
}

struct diff_row diff_cost(const struct comparison *comparison, const struct query_totals totals[2],
                          const struct symbol_row *const pair[2])
{
    const bool waits = comparison->query.source == SOURCE_WAITS;
    struct estimate costs[2];
    double whole = 0;
    for (size_t side = 0; side < 2; side++) {
        costs[side] = estimate_cost(comparison, side, &totals[side], pair[side]);
        const struct symbol_row all = {.self = totals[side].weight};
        whole = fmax(whole, estimate_cost(comparison, side, &totals[side], &all).value);
    }
    struct diff_row row = {
        .unit = waits ? unit_named("ns") : comparison->sides[1]->leading->unit,
        .partial = diff_misses_samples(comparison->sides[0], comparison->span) ||
                   diff_misses_samples(comparison->sides[1], comparison->span),
    };
    diff_set_change(&row, costs[0], costs[1]);
    row.significant &=
        fabs(row.after - row.before) >= (waits ? LEAST_WAIT_SHARE : LEAST_SHARE) * whole;
    return row;
}

static void add_symbol(struct diff_rows *rows, const struct comparison *comparison,
                       const struct diff_match *matches, const struct name_coverage *coverage,
                       const struct symbol_row *const pair[2])
{
    const struct query_totals totals[] = {matches->tables[0].totals, matches->tables[1].totals};
    const struct symbol_row *either = pair[1] ? pair[1] : pair[0];
    struct diff_row *row = &rows->rows[rows->count++];
    *row = diff_cost(comparison, totals, pair);
    row->name = function_label(comparison->sides[pair[1] != NULL], either->function);
    row->module = either->module->path;
    row->scant = is_scant(comparison->sides[0], pair[0]) && is_scant(comparison->sides[1], pair[1]);
    row->function = pair[1] ? pair[1]->function->id : 0;
    /* Nameless code of another build cannot be told from code that came or went. */
    row->significant &= !either->function->nameless || (pair[0] && pair[1]);
    row->partial |= name_coverage_differs(coverage, either->module);
    row->significant &= !row->partial;
}

static int compare_changes(const void *left, const void *right)
{
    const struct diff_row *a = left;
    const struct diff_row *b = right;
    const double a_change = fabs(a->after - a->before);
    const double b_change = fabs(b->after - b->before);
    if (a_change > b_change || a_change < b_change)
        return COMPARE(b_change, a_change);
    const int by_name = strcmp(a->name, b->name);
    return by_name     ? by_name
           : a->module ? strcmp(a->module, b->module)
                       : strcmp(a->reason, b->reason);
}

static struct diff_rows list_pairs(const struct comparison *comparison,
                                   const struct diff_match *matches)
{
    const struct symbol_table *tables = matches->tables;
    struct diff_rows rows = {.rows =
                                 xcalloc(tables[0].count + tables[1].count, sizeof(*rows.rows))};
    struct name_coverage coverage = name_coverage_of(comparison);
    for (size_t side = 0; side < 2; side++) {
        for (size_t row = 0; row < tables[side].count && tables[side].rows[row].self > 0; row++) {
            const size_t partner = matches->partners[side][row];
            const struct symbol_row *pair[2] = {partner ? &tables[0].rows[partner - 1] : NULL,
                                                NULL};
            if (side == 0 && partner)
                continue;
            pair[side] = &tables[side].rows[row];
            add_symbol(&rows, comparison, matches, &coverage, pair);
        }
    }
    name_coverage_free(&coverage);
    qsort(rows.rows, rows.count, sizeof(*rows.rows), compare_changes);
    return rows;
}

struct diff_rows diff_symbols(const struct comparison *comparison)
{
    struct diff_match matches = diff_match_functions(comparison->sides, &comparison->query);
    const struct diff_rows rows = list_pairs(comparison, &matches);
    diff_match_free(&matches);
    return rows;
}

struct module_pair {
    const struct symbol_row *sides[2];
};

struct diff_rows diff_modules(const struct comparison *comparison)
{
    struct symbol_table tables[2];
    VEC(struct module_pair) pairs = {0};
    struct map index = {0};
    for (size_t side = 0; side < 2; side++) {
        tables[side] = flat_profile_by_module(comparison->sides[side], &comparison->query);
        for (size_t i = 0; i < tables[side].count; i++) {
            const struct symbol_row *row = &tables[side].rows[i];
            vec_find_or_add(&pairs, &index, row->module->id, (struct module_pair){0})->sides[side] =
                row;
        }
    }
    const struct query_totals totals[] = {tables[0].totals, tables[1].totals};
    struct diff_rows rows = {.rows = xcalloc(pairs.count, sizeof(*rows.rows))};
    vec_each (pair, &pairs) {
        const struct symbol_row *either = pair->sides[1] ? pair->sides[1] : pair->sides[0];
        struct diff_row *row = &rows.rows[rows.count++];
        *row = diff_cost(comparison, totals, pair->sides);
        row->name = row->module = either->module->path;
        row->function = pair->sides[1] ? either->module->id : 0;
    }
    for (size_t side = 0; side < 2; side++)
        symbol_table_free(&tables[side]);
    vec_free(&pairs);
    map_free(&index);
    return rows;
}

/* The waits at one place, on each side. */
struct wait_pair {
    struct diff_row row;
    struct estimate ns[2];
    bool matters; /* it is not just how a thread idles */
};

struct diff_rows diff_waits(const struct comparison *comparison)
{
    VEC(struct wait_pair) pairs = {0};
    struct map index = {0};
    double least_ns = 0;
    for (size_t side = 0; side < 2; side++) {
        const struct snapshot *snapshot = comparison->sides[side];
        struct stack_table table = waits_of(snapshot, &comparison->query, STACKS_MERGED);
        const double divisor = comparison->per_second ? table.totals.seconds : 1;
        least_ns = fmax(least_ns, LEAST_WAIT_SHARE * NS_PER_S * table.totals.seconds / divisor);
        for (size_t i = 0; i < table.count; i++) {
            const struct stack_row *wait = &table.rows[i];
            const struct wait_site site = wait_site_of(snapshot, wait->stack);
            const char *name = wait_site_name(&site) ? wait_site_name(&site) : "[no stack]";
            const uint64_t place = wait_site_place(&site, wait->reason);
            const struct diff_row row = {
                .name = name, .reason = wait_reason_name(wait->reason), .unit = unit_named("ns")};
            struct wait_pair *pair =
                vec_find_or_add(&pairs, &index, place, (struct wait_pair){.row = row});
            pair->ns[side].value += rint(wait->weight / divisor);
            pair->ns[side].error = run_error(snapshot, place, pair->ns[side].value, divisor);
            pair->matters |= wait->rank != WAIT_IDLE;
        }
        stack_table_free(&table);
    }
    struct diff_rows rows = {.rows = xcalloc(pairs.count, sizeof(*rows.rows))};
    vec_each (pair, &pairs) {
        diff_set_change(&pair->row, pair->ns[0], pair->ns[1]);
        pair->row.significant &= fabs(pair->row.after - pair->row.before) >= least_ns;
        if (pair->matters)
            rows.rows[rows.count++] = pair->row;
    }
    qsort(rows.rows, rows.count, sizeof(*rows.rows), compare_changes);
    map_free(&index);
    vec_free(&pairs);
    return rows;
}
