#include "report/records/sections/sample_fields.h"

#include "model/diagnose/wait_ranking.h"
#include "model/memory/memory.h"
#include "model/query/data.h"
#include "model/query/flat_profile.h"
#include "model/query/function_names.h"
#include "model/syscalls/syscalls.h"
#include "report/records/sections/count_fields.h"

PUBLIC_SECTION(sampling_section, struct sampling_figures)
{
    const struct sampling_figures *lifetime = &snapshot->lifetime_sampling;
    const char *name = snapshot->leading ? snapshot->leading->name : NULL;
    const double duty = name ? snapshot->overhead[writer->report.span].duty : NAN;
    const char *const help = "Samples, by what became of them.";
    /* CSV has these rows only if something was sampled. */
    const char *unit = name || snapshot->off_cpu || snapshot->data_event ? "" : NULL;
    FIELDS({
        {"event", TEXT(name), SUBJECT("sampling", NAN, NAN, NAN, name, NULL)},
        {"samples", COUNT(item->samples), .unit = unit,
         SERIES("samples_total", help, (double)lifetime->samples, {{"outcome", "kept"}})},
        {"lost", COUNT(item->lost), .unit = unit,
         SERIES("samples_total", help, (double)lifetime->lost, {{"outcome", "lost"}})},
        {"dropped", COUNT(item->dropped), .unit = unit,
         SERIES("samples_total", help, (double)lifetime->dropped, {{"outcome", "dropped"}})},
        {"throttled", COUNT(item->throttled), .unit = unit,
         SERIES("throttles_total", "Times that the kernel throttled sampling.",
                (double)lifetime->throttled)},
        {"user_only", FLAG(snapshot->samples_user_only)},
        {"precision",
         COUNT(snapshot->sample_precision_known ? (double)snapshot->sample_precision : NAN)},
        {"duty", REAL(duty), .unit = isnan(duty) ? NULL : "",
         SERIES("sampling_duty_ratio", "The share of the last interval with samplers on.", duty)},
    });
}

SECTION(symbol_counts, double)
{
    counts_write(writer, item, true);
}

SECTION(symbol_metrics, double)
{
    for (size_t i = 0; i < snapshot->function_metric_count; i++)
        FIELD(snapshot->function_metrics[i].name, REAL(item[i]),
              .unit = section_metric_unit(snapshot->function_metrics[i].unit));
}

/* CSV has a row for it only if the figure has a value and is not exact. */
#define MARGIN(name, margin, value, its_unit)                                                      \
    (name), REAL(margin), .measure = {"margin", (name)},                                           \
                          .unit = (margin) == 0 || isnan(value) ? NULL : (its_unit)

SECTION(symbol_count_margins, struct symbol_row)
{
    for (size_t i = 0; i < snapshot->event_count; i++) {
        const struct snapshot_event *counted = &snapshot->events[i];
        if (snapshot_lists_event(counted, span) && counted->sampled)
            FIELD(
                MARGIN(counted->name, item->count_margins[i], item->counts[i], counted->unit.name));
    }
}

SECTION(symbol_metric_margins, struct symbol_row)
{
    for (size_t i = 0; i < snapshot->function_metric_count; i++) {
        const struct function_metric *metric = &snapshot->function_metrics[i];
        FIELD(MARGIN(metric->name, item->metric_margins[i], item->metrics[i],
                     section_metric_unit(metric->unit)));
    }
}

SECTION(symbol_margins, struct symbol_row)
{
    FIELDS({
        {MARGIN("self_percent", item->self_margin, item->self_percent, "%")},
        {MARGIN("total_percent", item->total_margin, item->total_percent, "%")},
        {"counts", OBJECT(symbol_count_margins, item)},
        {"metrics", OBJECT(symbol_metric_margins, item)},
    });
}

SECTION(symbol, struct symbol_row)
{
    const struct function *function = item->function;
    const char *label = function_label(snapshot, function);
    const char *language = language_name(function->language);
    FIELDS({
        {"name", TEXT(function->name), SUBJECT("symbol", NAN, NAN, NAN, label, item->module->path)},
        {"module", TEXT(item->module->path)},
        {"kernel", FLAG(item->module->kernel)},
        {"file", TEXT_OR_NULL(function->file)},
        {"line", COUNT(function->line ? (double)function->line : NAN),
         .unit = *function->file ? "" : NULL, .measure = {"line", function->file}},
        {"language", TEXT(language)},
        {COUNT(1), .unit = language ? "" : NULL, .measure = {"language", language}},
        {"inlined", FLAG(function->inlined)},
        {"samples", COUNT(item->samples)},
        {"self_percent", REAL(item->self_percent), .unit = "%",
         SERIES("function_self_ratio", "The hottest functions' shares of the recent samples.",
                item->self > 0 ? item->self_percent / 100 : NAN,
                {{"function", label}, {"module", item->module->name}})},
        {"total_percent", REAL(item->total_percent),
         .unit = isnan(item->total_percent) ? NULL : "%"},
        {COUNT(item->samples), .unit = "", .measure = {"samples"}},
        {"counts", OBJECT(symbol_counts, item->counts)},
        {"metrics", OBJECT(symbol_metrics, item->metrics)},
        {"margins", OBJECT(symbol_margins, item)},
    });
}

PUBLIC_SECTION(symbols_section, void)
{
    /* Scrapes are many intervals apart, so the last interval alone would miss most samples. */
    const struct query query =
        writer->format == AS_PROMETHEUS
            ? (struct query){.window = WINDOW_RECENT, .inlined = writer->report.options->inlined}
            : report_symbols_query(&writer->report);
    struct symbol_table table = flat_profile_by_function(snapshot, &query);
    for (size_t i = 0; i < report_top(table.count, writer->report.options); i++)
        FIELD(OBJECT(symbol, &table.rows[i]));
    symbol_table_free(&table);
}

SECTION(stack, uint32_t)
{
    const struct function *frames[STACK_MAX_DEPTH];
    const size_t depth = stack_frames(snapshot, *item, frames);
    for (size_t i = 0; i < depth; i++)
        FIELD(TEXT(function_label(snapshot, frames[i])));
}

SECTION(waker, struct waker)
{
    FIELDS({
        {"tid", COUNT(item->tid)},
        {"name", TEXT(item->name)},
        {"stack", LIST(stack, &item->stack)},
    });
}

SECTION(wait, struct stack_row)
{
    const char *reason = wait_reason_name(item->reason);
    struct buffer frames = {0};
    if (writer->format == AS_CSV)
        report_add_frames(&frames, snapshot, item->stack);
    FIELDS({
        {"stack", LIST(stack, &item->stack), SUBJECT("wait", NAN, NAN, NAN, frames.bytes, NULL)},
        {"reason", TEXT(reason)},
        {"ns", COUNT(rint(item->weight)), .unit = "ns", .measure = {"ns", reason}},
        {"count", COUNT(item->samples), .unit = "", .measure = {"count", reason}},
        {"estimated", FLAG(snapshot_estimates_waits(snapshot)), .unit = "",
         .measure = {"estimated", reason}},
        {"idle", FLAG(item->rank == WAIT_IDLE), .unit = "", .measure = {"idle", reason}},
        {"max_ns", COUNT(rint(item->max_ns)), .unit = isnan(item->max_ns) ? NULL : "ns",
         .measure = {"max_ns", reason}},
        {"p99_ns", COUNT(rint(item->p99_ns)), .unit = isnan(item->p99_ns) ? NULL : "ns",
         .measure = {"p99_ns", reason}},
        {"object", TEXT(item->object)},
        {"woken_by", OBJECT(item->woken_by.tid ? waker : NULL, &item->woken_by)},
    });
    buffer_free(&frames);
}

PUBLIC_SECTION(waits_section, void)
{
    const struct query query = report_query(span, SOURCE_WAITS);
    struct stack_table table = waits_by_stack(snapshot, &query);
    for (size_t i = 0; i < report_top(table.count, writer->report.options); i++)
        FIELD(OBJECT(wait, &table.rows[i]));
    stack_table_free(&table);
}

SECTION(system_call, struct syscall_row)
{
    const char *function = item->function ? function_label(snapshot, item->function) : NULL;
    const double *figures = item->figures;
    FIELDS({
        {"name", TEXT(item->name), SUBJECT("syscall", NAN, NAN, NAN, item->name, item->object)},
        {"count", COUNT(rint(figures[SYSCALL_COUNT])), .unit = "", .measure = {"count", function}},
        {"ns", COUNT(rint(figures[SYSCALL_NS])), .unit = "ns", .measure = {"ns", function}},
        {"errors", COUNT(rint(figures[SYSCALL_ERRORS])), .unit = "",
         .measure = {"errors", function}},
        {"bytes", COUNT(rint(figures[SYSCALL_BYTES])), .unit = "bytes",
         .measure = {"bytes", function}},
        {"object", TEXT_OR_NULL(item->object)},
        {"function", TEXT(function)},
        {"estimated", FLAG(item->estimated), .unit = "", .measure = {"estimated", function}},
    });
}

PUBLIC_SECTION(syscalls_section, void)
{
    const struct query query = report_query(span, SOURCE_CPU);
    struct syscall_table table = syscalls_of(snapshot, &query, SYSCALLS_BY_ALL);
    for (size_t i = 0; i < report_top(table.rows.count, writer->report.options); i++)
        FIELD(OBJECT(system_call, &table.rows.items[i]));
    syscall_table_free(&table);
}

SECTION(data_user, struct data_user)
{
    FIELDS({
        {"name", TEXT(function_label(snapshot, item->function))},
        {"percent", REAL(item->percent), .unit = "%",
         .measure = {"percent", function_label(snapshot, item->function)}},
    });
}

SECTION(data_users, struct data_row)
{
    for (size_t i = 0; i < item->user_count; i++)
        FIELD(OBJECT(data_user, &item->users[i]));
}

SECTION(data_object, struct data_row)
{
    FIELDS({
        {"name", TEXT(item->name), SUBJECT("data", NAN, NAN, NAN, item->name, item->module)},
        {"kind", TEXT(data_kind_name(item->kind))},
        {"module", TEXT_OR_NULL(item->module)},
        {"samples", COUNT(item->samples), .unit = ""},
        {"percent", REAL(item->percent), .unit = "%"},
        {"functions", LIST(data_users, item)},
    });
}

PUBLIC_SECTION(data_section, void)
{
    const struct query query = report_query(span, SOURCE_CPU);
    struct data_table table = data_of(snapshot, &query, DATA_BY_OBJECT, 0);
    for (size_t i = 0; i < report_top(table.count, writer->report.options); i++)
        FIELD(OBJECT(data_object, &table.rows[i]));
    data_table_free(&table);
}

SECTION(retained_stack, struct retained_stack)
{
    const struct function *toucher = memory_toucher(snapshot, item->stack);
    const char *name = toucher ? toucher->name : NULL;
    struct buffer frames = {0};
    if (writer->format == AS_CSV)
        report_add_frames(&frames, snapshot, item->stack);
    FIELDS({
        {"stack", LIST(stack, &item->stack),
         SUBJECT("retained", item->pid, NAN, NAN, frames.bytes, NULL)},
        {"function", TEXT(name)},
        {"pid", COUNT(item->pid)},
        {"bytes", COUNT(item->bytes), .unit = "B",
         SERIES("retained_bytes",
                "Estimated memory that stays, by the function that first touched it.", item->bytes,
                {{"function", name ? name : ""}})},
        {"growth_bytes_per_second", COUNT(rint(item->bytes_per_s)), .unit = "B/s"},
        {"samples", COUNT(item->samples), .unit = ""},
        {"estimated", FLAG(true), .unit = ""},
    });
    buffer_free(&frames);
}

SECTION(retained, void)
{
    const struct retained_table table = memory_retained(snapshot, span, 0);
    for (size_t i = 0; i < report_top(table.count, writer->report.options); i++)
        FIELD(OBJECT(retained_stack, &table.rows[i]));
    free(table.rows);
}

PUBLIC_SECTION(memory_section, struct target_memory)
{
    const bool sampled = snapshot_has(snapshot, EVIDENCE_MEMORY);
    FIELDS({
        {"resident_bytes", COUNT(item->resident_bytes), .unit = sampled ? "B" : NULL,
         SUBJECT("memory", NAN, NAN, NAN, NULL, NULL)},
        {"growth_bytes_per_second", COUNT(rint(item->bytes_per_s)), .unit = sampled ? "B/s" : NULL,
         SERIES("memory_growth_bytes_per_second", "The recent growth of anonymous memory.",
                item->bytes_per_s)},
        {"retained", LIST(retained, NULL), .absent = !sampled},
    });
}
