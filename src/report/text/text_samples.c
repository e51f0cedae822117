#include "report/text/text_samples.h"

#include "model/diagnose/wait_ranking.h"
#include "model/query/calltree.h"
#include "model/query/data.h"
#include "model/query/function_names.h"
#include "report/text/text_layout.h"

enum {
    MAX_TREE_INDENT = 24,
    USERS_SHOWN = 3,
};

/* A branch of the call tree is left out below this share; `--top 0` shows finer ones. */
#define TREE_LEAST_PERCENT 2.0
#define FULL_TREE_LEAST_PERCENT 0.1

static void write_rest(const struct report *report, size_t count, const char *noun)
{
    const size_t rest = count - report_top(count, report->options);
    if (rest)
        text_line(report, LINE_FAINT, "more %s: %zu (--top 0 shows all)", noun, rest);
}

/* A column of margins would double the table, so one line gives the widest of each kind. */
static void write_margins(const struct report *report, const struct symbol_row *rows, size_t count)
{
    double self = 0;
    for (size_t row = 0; row < count; row++)
        self = fmax(self, rows[row].self_margin);
    if (self == 0)
        return;
    struct buffer line = {0};
    buffer_printf(&line, "SELF +- %s", format_margin(self, METRIC_PERCENT).text);
    for (size_t i = 0; i < report->snapshot->function_metric_count; i++) {
        const struct function_metric *metric = &report->snapshot->function_metrics[i];
        double widest = 0;
        for (size_t row = 0; row < count; row++)
            widest = fmax(widest, rows[row].metric_margins[i]);
        if (widest > 0)
            buffer_printf(&line, ", %s +- %s", metric->label,
                          format_margin(widest, metric->unit).text);
    }
    text_line(report, LINE_FAINT, "widest margins: %s", buffer_text(&line));
    buffer_free(&line);
}

void text_write_symbols(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    const struct sampling_figures *figures = &snapshot->sampling[report->span];
    text_line(report, LINE_HEADING, "Hot functions: %s samples of %s%s%s",
              format_exact((double)figures->samples).text, snapshot->leading->name,
              snapshot->sample_precision ? ", precise" : "",
              snapshot->samples_user_only ? ", user only" : "");
    if (figures->lost || figures->dropped || figures->throttled)
        text_line(report, LINE_WARNING, "lost by the kernel: %s, dropped: %s, times throttled: %s",
                  format_exact((double)figures->lost).text,
                  format_exact((double)figures->dropped).text,
                  format_exact((double)figures->throttled).text);
    const struct query query = report_symbols_query(report);
    struct symbol_table table = flat_profile_by_function(snapshot, &query);
    const size_t count = report_top(table.count, report->options);
    struct row *rows = xcalloc(count, sizeof(*rows));
    for (size_t i = 0; i < count; i++)
        rows[i] = (struct row){snapshot, report->span, .symbol = &table.rows[i]};
    text_write_table(report, TABLE_SYMBOLS, rows, count);
    write_margins(report, table.rows, count);
    write_rest(report, table.count, "functions");
    free(rows);
    symbol_table_free(&table);
}

static void add_node(struct grid *grid, const struct snapshot *snapshot,
                     const struct call_tree *tree, const struct tree_node *node, const char *prefix)
{
    grid_add(grid, format_percent(100 * node->total / tree->totals.weight).text);
    grid_add(grid,
             node->self > 0 ? format_percent(100 * node->self / tree->totals.weight).text : "");
    grid_add_symbol(grid, prefix, function_label(snapshot, node->function));
    grid_add(grid, node->function->inlined ? "(inlined)" : node->function->module->name);
}

void text_write_call_tree(const struct report *report)
{
    const struct query query = report_query(report->span, SOURCE_CPU);
    struct call_tree tree =
        call_tree_build(report->snapshot, &query, TREE_TOP_DOWN, TREE_HEAVIEST_FIRST);
    const double percent = report->options->top ? TREE_LEAST_PERCENT : FULL_TREE_LEAST_PERCENT;
    const double least = tree.totals.weight * percent / 100;
    static const char *const headings[] = {"TOTAL", "SELF", "FUNCTION", "MODULE"};
    struct grid grid = grid_start("rrll", headings);

    /* A sole callee goes straight under its caller, so that only a fork costs width. */
    unsigned levels[STACK_MAX_DEPTH + 1] = {0};
    for (size_t at = 1; at < tree.count && least > 0;) {
        const struct tree_node *node = &tree.nodes[at];
        const struct tree_node *parent = &tree.nodes[node->parent];
        at = node->total < least ? parent->end : at + 1;
        if (node->total < least)
            continue;
        const size_t second = parent[1].end;
        const bool forks =
            !node->parent || (second < parent->end && tree.nodes[second].total >= least);
        const unsigned level = levels[node->depth] = levels[parent->depth] + forks;
        const int indent = 2 * (int)(level < MAX_TREE_INDENT ? level - 1 : MAX_TREE_INDENT - 1);
        char *prefix = xasprintf("%*s%s", indent, "", forks ? "+ " : "  ");
        add_node(&grid, report->snapshot, &tree, node, prefix);
        free(prefix);
    }
    if (least > 0)
        text_line(report, LINE_HEADING,
                  "Call tree: each function calls the one below it, and + marks a branch");
    grid_write(report, &grid);
    call_tree_free(&tree);
}

void text_write_waits(const struct report *report)
{
    const struct query query = report_query(report->span, SOURCE_WAITS);
    const bool uncounted = report->snapshot->waits_estimated;
    const bool estimated = snapshot_estimates_waits(report->snapshot);
    struct stack_table table = waits_of(report->snapshot, &query, STACKS_MERGED);
    text_line(report, LINE_HEADING, "Waits: %s%s, over all threads%s", estimated ? "~" : "",
              format_time(table.totals.weight).text,
              uncounted   ? "; estimated from periodic looks, and not counted"
              : estimated ? "; estimated from some of the waits"
                          : "");
    const double queued = waits_queued_percent(report->snapshot, &query);
    if (!isnan(queued))
        text_line(report, LINE_WARNING, "%.0f%% of that was queued for a CPU, after waking",
                  queued);
    static const char *const headings[] = {"SHARE", "TIME",   "WAITS", "P99",
                                           "MAX",   "REASON", "",      "WHERE"};
    struct grid grid = grid_start("rrrrrlll", headings);
    struct buffer text = {0};
    for (size_t i = 0; i < report_top(table.count, report->options); i++) {
        const struct stack_row *row = &table.rows[i];
        grid_add(&grid, format_percent(row->percent).text);
        buffer_printf(&text, "%s%s", estimated ? "~" : "", format_time(row->weight).text);
        grid_add_built(&grid, &text);
        if (!uncounted)
            buffer_printf(&text, "%s%s", estimated ? "~" : "", format_count(row->samples).text);
        grid_add_built(&grid, &text);
        grid_add(&grid, isnan(row->p99_ns) ? "" : format_time(row->p99_ns).text);
        grid_add(&grid, isnan(row->max_ns) ? "" : format_time(row->max_ns).text);
        grid_add(&grid, wait_reason_name(row->reason));
        grid_add(&grid, row->rank == WAIT_IDLE ? "idle" : "");
        format_wait_site(&text, report->snapshot, row->stack, true);
        buffer_add_text(&text, row->object || row->woken_by.tid ? "; " : "");
        format_wait_link(&text, row);
        grid_add_built(&grid, &text);
    }
    grid_write(report, &grid);
    write_rest(report, table.count, "places");
    stack_table_free(&table);
}

void text_write_data(const struct report *report)
{
    const struct query query = report_query(report->span, SOURCE_CPU);
    struct data_table table = data_of(report->snapshot, &query, DATA_BY_OBJECT, 0);
    text_line(report, LINE_HEADING, "Data: %s samples of %s",
              format_exact(table.totals.samples).text, report->snapshot->data_event->name);
    static const char *const headings[] = {"SHARE", "SAMPLES", "LATENCY",   "FROM",
                                           "KIND",  "OBJECT",  "TOUCHED BY"};
    struct grid grid = grid_start("rrrllll", headings);
    for (size_t i = 0; i < report_top(table.count, report->options); i++) {
        const struct data_row *row = &table.rows[i];
        grid_add(&grid, format_percent(row->percent).text);
        grid_add(&grid, format_count(row->samples).text);
        grid_add(&grid, isnan(row->latency) ? "" : format_count(row->latency).text);
        grid_add(&grid, row->source);
        grid_add(&grid, data_kind_name(row->kind));
        grid_add_symbol(&grid, "", row->name);
        struct buffer users = {0};
        for (size_t user = 0; user < row->user_count && user < USERS_SHOWN; user++) {
            buffer_add_text(&users, user ? ", " : "");
            fit_symbol(&users, function_label(report->snapshot, row->users[user].function),
                       SHORT_NAME_WIDTH, true);
            buffer_printf(&users, " %.0f%%", row->users[user].percent);
        }
        grid_add_built(&grid, &users);
    }
    grid_write(report, &grid);
    write_rest(report, table.count, "objects");
    data_table_free(&table);
}
