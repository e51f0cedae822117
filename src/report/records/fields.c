#include "report/records/fields.h"

#include "base/os/clock.h"
#include "model/diagnose/diagnosis.h"
#include "model/diagnose/wait_ranking.h"
#include "model/memory/memory.h"
#include "model/query/data.h"
#include "model/query/flat_profile.h"
#include "model/query/function_names.h"
#include "model/query/threads.h"
#include "model/syscalls/syscalls.h"

enum {
    SCHEMA_VERSION = 1
};

#define COUNT(value) .type = VALUE_COUNT, .number = (double)(value)
#define REAL(value) .type = VALUE_REAL, .number = (value)
#define FLAG(value) .type = VALUE_FLAG, .number = (value)
#define TEXT(value) .type = VALUE_TEXT, .item = (value)
#define TEXT_OR_NULL(value) TEXT(*(value) ? (value) : NULL)
#define OBJECT(members, of) .type = VALUE_OBJECT, .section = (members), .item = (of)
#define LIST(members, of) .type = VALUE_LIST, .section = (members), .item = (of)
#define SUBJECT(...) .subject = (&(const struct csv_subject){__VA_ARGS__})
#define SERIES(metric, about, ...)                                                                 \
    .series = (&(const struct prometheus_series){(metric), (about), .value = __VA_ARGS__})

/* Defines a section, whose body sees its item as `item`, beside `writer`, `snapshot` and `span`. */
#define SECTION(name, type)                                                                        \
    static void name##_rows(struct field_writer *writer, const struct snapshot *snapshot,          \
                            enum span span, const type *item);                                     \
    static void name(struct field_writer *writer, const void *item)                                \
    {                                                                                              \
        name##_rows(writer, writer->report.snapshot, writer->report.span, item);                   \
    }                                                                                              \
    static void name##_rows(struct field_writer *writer, UNUSED const struct snapshot *snapshot,   \
                            UNUSED enum span span, UNUSED const type *item)
#define UNUSED __attribute__((unused))

/* Hands the rows that apply to the writer. */
#define FIELDS(...)                                                                                \
    do {                                                                                           \
        const struct report_field rows_[] = __VA_ARGS__;                                           \
        write_fields(writer, rows_, COUNT_OF(rows_));                                              \
    } while (0)
#define FIELD(...) FIELDS({{__VA_ARGS__}})

static void write_fields(struct field_writer *writer, const struct report_field *rows, size_t count)
{
    for (const struct report_field *row = rows; row < rows + count; row++)
        if (!row->absent && (!row->only || row->only & writer->format))
            writer->write(writer, row);
}

static const char *const metric_units[] = {
    [METRIC_NUMBER] = "", [METRIC_PERCENT] = "%", [METRIC_PER_SECOND] = "/s"};

static double exit_code(const struct snapshot *snapshot)
{
    return snapshot->exit_code < 0 ? NAN : (double)snapshot->exit_code;
}

static double cpu_ratio(const struct snapshot *snapshot, const double *counts)
{
    const ptrdiff_t clock = snapshot_find_clock(snapshot);
    return clock < 0
               ? NAN
               : snapshot_rate(&snapshot->events[clock], counts[clock], SPAN_INTERVAL) / NS_PER_S;
}

/* A metric without a value has the status of the input that it lacks. Only CSV shows this, so the
 * other formats are spared the search. */
static const char *metric_status(const struct field_writer *writer, size_t metric, double value,
                                 bool partial)
{
    const struct snapshot *snapshot = writer->report.snapshot;
    if (!isnan(value) || writer->format != AS_CSV)
        return partial ? status_name(STATUS_PARTIAL) : NULL;
    for (size_t i = 0; i < snapshot->event_count; i++) {
        const enum measure_status status = snapshot->events[i].figures[writer->report.span].status;
        if (status > STATUS_PARTIAL && snapshot_metric_uses(snapshot, metric, i))
            return status_name(status);
    }
    return snapshot->metrics[metric].measurable ? NULL : status_name(STATUS_NOT_SUPPORTED);
}

SECTION(pids, void)
{
    for (size_t i = 0; i < snapshot->pid_count; i++)
        FIELD(COUNT(snapshot->pids[i]));
}

SECTION(target, void)
{
    const double pid = snapshot->pid_count == 1 ? (double)snapshot->pids[0] : NAN;
    const double total = snapshot->threads_total[span];
    const double covered = snapshot->threads_covered[span];
    const char *const threads_help = "Threads, by whether the totals include them.";
    const ptrdiff_t clock = snapshot_find_clock(snapshot);
    FIELDS({
        {"pids", LIST(pids, NULL), SUBJECT("total", pid, NAN, NAN, snapshot->command, NULL)},
        {"command", TEXT(snapshot->command),
         SERIES("target_info", "1, labelled with what is measured.", 1,
                {{"command", snapshot->command}, {"tag", report_tag(&writer->report)}})},
        {"exit_code", COUNT(exit_code(snapshot))},
        {"threads_total", COUNT(total),
         SERIES("threads", threads_help, fmax(total - covered, 0), {{"covered", "false"}})},
        {"threads_covered", COUNT(covered),
         SERIES("threads", threads_help, covered, {{"covered", "true"}})},
        {SERIES("cpu_seconds_total", "CPU time of the target.",
                clock < 0 ? NAN : snapshot->events[clock].lifetime_count / NS_PER_S)},
        {SERIES("off_cpu_seconds_total", "Time that threads were blocked.",
                snapshot->lifetime_values[THREAD_BLOCKED_NS] / NS_PER_S)},
        {SERIES("runqueue_seconds_total",
                "Time that threads were ready to run, and waited for a CPU.",
                snapshot->lifetime_values[THREAD_RUNQUEUE_NS] / NS_PER_S)},
        {SERIES("resident_bytes", "Resident memory of the target.",
                (double)snapshot->resident_bytes),
         .absent = !snapshot->resident_bytes},
    });
}

SECTION(event, struct snapshot_event)
{
    const struct event_figures *figures = &item->figures[span];
    const char *status = status_name(figures->status);
    const char *reason = snapshot_event_flaw(snapshot, item, span);
    const enum unit_kind kind = item->unit.kind;
    const double margin = margin_percent(figures->margin, figures->count);
    FIELDS({
        {"name", TEXT(item->name)},
        {"canonical", TEXT(item->canonical)},
        {"unit", TEXT_OR_NULL(item->unit.name)},
        {"status", TEXT(status),
         SERIES("event_status", "1, labelled with an event's status in the last interval.", 1,
                {{"event", item->name},
                 {"status", status},
                 {"user_only", item->user_only ? "true" : "false"}})},
        {"count", COUNT(figures->count), .unit = item->unit.name, .measure = {item->name},
         .coverage = &figures->coverage, .status = status},
        {REAL(margin), .absent = margin == 0 || isnan(figures->count), .unit = "%",
         .measure = {"margin_percent", item->name}},
        {"raw", COUNT(figures->raw)},
        {"enabled_ns", COUNT(figures->enabled_ns)},
        {"running_ns", COUNT(figures->running_ns)},
        {"coverage", REAL(figures->coverage),
         SERIES("event_coverage_ratio",
                "The share of the last interval that an event had a counter for.",
                figures->coverage, {{"event", item->name}})},
        {"margin_percent", REAL(margin)},
        {"user_only", FLAG(item->user_only)},
        {"low_coverage", FLAG(figures->low_coverage)},
        {"estimated", FLAG(true), .absent = !item->from_samples, .unit = "",
         .measure = {"estimated", item->name}},
        {"reason", TEXT_OR_NULL(reason)},
        {"stddev", REAL(item->stddev), .absent = !snapshot->runs},
        {COUNT(item->stddev), .absent = !snapshot->runs, .unit = item->unit.name,
         .measure = {"stddev", item->name}},
        {SERIES("events_total", "Counts of events, scaled for multiplexing.", item->lifetime_count,
                {{"event", item->name}}),
         .absent = item->removed || kind == UNIT_NS || kind == UNIT_JOULES},
        {SERIES("event_seconds_total", "Time counted by clock events.",
                item->lifetime_count * (1.0 / NS_PER_S), {{"event", item->name}}),
         .absent = item->removed || kind != UNIT_NS},
        {SERIES("event_joules_total", "Energy counted by events.", item->lifetime_count,
                {{"event", item->name}}),
         .absent = item->removed || kind != UNIT_JOULES},
    });
}

SECTION(events, void)
{
    for (size_t i = 0; i < snapshot->event_count; i++)
        if (snapshot_lists_event(&snapshot->events[i], span))
            FIELD(OBJECT(event, &snapshot->events[i]));
}

/* The item is one row's counts, or NULL for the whole target. */
SECTION(metrics, double)
{
    for (size_t i = 0; i < snapshot->metric_count; i++) {
        const struct snapshot_metric *metric = &snapshot->metrics[i];
        const double value =
            item ? snapshot_evaluate(snapshot, i, item, span) : metric->value[span];
        FIELD(metric->name, REAL(value), .unit = metric_units[metric->unit],
              .status = metric_status(writer, i, value, !item && metric->partial[span]),
              SERIES("metric",
                     "Metrics over the last interval, in the units that their names give.", value,
                     {{"metric", metric->name}}));
    }
}

SECTION(metric_margins, void)
{
    for (size_t i = 0; i < snapshot->metric_count; i++) {
        const struct snapshot_metric *metric = &snapshot->metrics[i];
        const double margin = margin_percent(metric->margin[span], metric->value[span]);
        FIELD(metric->name, REAL(margin), .measure = {"margin_percent", metric->name},
              .unit = margin == 0 || isnan(metric->value[span]) ? NULL : "%");
    }
}

static void write_counts(struct field_writer *writer, const double *counts, bool sampled_only)
{
    const struct snapshot *snapshot = writer->report.snapshot;
    for (size_t i = 0; i < snapshot->event_count; i++) {
        const struct snapshot_event *counted = &snapshot->events[i];
        const enum measure_status status = counted->figures[writer->report.span].status;
        const double count = counted->fractional || snapshot->runs ? counts[i] : rint(counts[i]);
        if (snapshot_lists_event(counted, writer->report.span) &&
            (counted->sampled || !sampled_only))
            FIELD(counted->name, COUNT(count), .unit = counted->unit.name,
                  .status = isnan(count) && status > STATUS_PARTIAL ? status_name(status) : NULL);
    }
}

SECTION(counts, double)
{
    write_counts(writer, item, false);
}

/* Times off a CPU are fields of every thread or of none. Any other value appears where measured. */
static bool shows_thread_value(const struct snapshot *snapshot, size_t which, double value)
{
    return which == THREAD_BLOCKED_NS || which == THREAD_RUNQUEUE_NS ? snapshot_has_times(snapshot)
                                                                     : !isnan(value);
}

SECTION(thread, struct snapshot_thread)
{
    const char state[] = {item->state, '\0'};
    const double busy = cpu_ratio(snapshot, item->counts[span]);
    FIELDS({
        {"pid", COUNT(item->pid), SUBJECT("thread", item->pid, item->tid, NAN, item->name, NULL)},
        {"tid", COUNT(item->tid)},
        {"name", TEXT(item->name),
         SERIES("thread_cpu_ratio", "CPUs used in the last interval by the busiest thread names.",
                busy > 0 ? busy : NAN, {{"thread", item->name}}, PROMETHEUS_MAX_THREADS)},
        {"command", TEXT(item->command)},
        {"exited", FLAG(item->exited)},
        {"state", TEXT(item->exited || item->state == '?' ? NULL : state)},
        {"counts", OBJECT(counts, item->counts[span]), .only = AS_JSON | AS_CSV},
        {"metrics", OBJECT(metrics, item->counts[span]), .only = AS_JSON | AS_CSV},
    });
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
        FIELD(thread_values[i].name, COUNT(item->values[i][span]),
              .unit = thread_values[i].unit.name,
              .absent = !shows_thread_value(snapshot, i, item->values[i][span]));
    FIELD(SUBJECT("command", item->pid, item->tid, NAN, item->command, NULL), FLAG(item->exited),
          .unit = "", .measure = {"exited"}, .absent = !item->command || item->tid != item->pid);
}

SECTION(threads, void)
{
    for (size_t i = 0; i < snapshot->thread_count; i++)
        if (snapshot->threads[i].in_interval || span == SPAN_TOTAL)
            FIELD(OBJECT(thread, &snapshot->threads[i]));
}

SECTION(program, struct thread_row)
{
    const bool lower_bound = snapshot->runs_incomplete[span];
    const struct program_figures none = {0};
    const struct program_figures *figures = item->program ? &item->program->figures[span] : &none;
    FIELDS({
        {"name", TEXT(item->name), SUBJECT("program", NAN, NAN, NAN, item->name, NULL)},
        {"runs", COUNT(item->runs), .unit = "",
         .status = lower_bound ? status_name(STATUS_PARTIAL) : NULL},
        {"runs_lower_bound", FLAG(lower_bound)},
        {"ended", COUNT(figures->ended), .unit = ""},
        {"life_ns", COUNT(figures->life_ns), .unit = "ns"},
        {"processes", COUNT(item->process_count), .unit = ""},
        {"counts", OBJECT(counts, item->counts)},
        {"counts_lower_bound", FLAG(item->partial), .unit = ""},
    });
}

SECTION(programs, void)
{
    struct thread_table table = threads_of(snapshot, span, BY_PROGRAM, 0);
    for (size_t i = 0; i < table.count; i++)
        if (table.rows[i].kind == ROW_PROGRAM)
            FIELD(OBJECT(program, &table.rows[i]));
    thread_table_free(&table);
}

SECTION(unattributed, double)
{
    FIELD("counts", OBJECT(counts, item), SUBJECT("unattributed", NAN, NAN, NAN, NULL, NULL));
}

SECTION(cpu, struct snapshot_cpu)
{
    const struct figure number = format_id(item->cpu);
    FIELDS({
        {"cpu", COUNT(item->cpu), SUBJECT("cpu", NAN, NAN, item->cpu, NULL, NULL),
         SERIES("cpu_busy_ratio", "The share of the last interval that a CPU ran the target for.",
                cpu_ratio(snapshot, item->counts[span]), {{"cpu", number.text}})},
        {"counts", OBJECT(counts, item->counts[span]), .only = AS_JSON | AS_CSV},
        {"metrics", OBJECT(metrics, item->counts[span]), .only = AS_JSON | AS_CSV},
    });
}

SECTION(cpus, void)
{
    for (size_t i = 0; i < snapshot->cpu_count; i++)
        FIELD(OBJECT(cpu, &snapshot->cpus[i]));
}

SECTION(sampling, struct sampling_figures)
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
    write_counts(writer, item, true);
}

SECTION(symbol_metrics, double)
{
    for (size_t i = 0; i < snapshot->function_metric_count; i++)
        FIELD(snapshot->function_metrics[i].name, REAL(item[i]),
              .unit = metric_units[snapshot->function_metrics[i].unit]);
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
                     metric_units[metric->unit]));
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

SECTION(symbols, void)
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

SECTION(waits, void)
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

SECTION(syscalls, void)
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

SECTION(data, void)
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

SECTION(memory, struct target_memory)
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

SECTION(reading, struct diagnosis)
{
    const ptrdiff_t index = snapshot_find_thread(snapshot, item->thread);
    const struct function *function =
        item->function ? snapshot_function(snapshot, item->function) : NULL;
    FIELDS({
        {"kind", TEXT(diagnosis_kind_name(item->kind))},
        {"tid", COUNT(index < 0 ? NAN : (double)snapshot->threads[index].tid)},
        {"text", TEXT(item->text)},
        {"function", TEXT(function ? function_label(snapshot, function) : NULL)},
        {"next", TEXT_OR_NULL(item->next)},
        {"unseen", TEXT_OR_NULL(item->unseen)},
        {"percent", REAL(fmin(item->weight, 100))},
        {"threads_alike", COUNT(item->alike)},
    });
}

/* They end at the first that is DIAGNOSIS_NONE. */
SECTION(findings, struct diagnosis)
{
    for (; item->kind != DIAGNOSIS_NONE; item++)
        FIELD(OBJECT(reading, item));
}

SECTION(automatic, void)
{
    for (enum evidence_kind kind = 0; kind < EVIDENCE_COUNT; kind++)
        FIELD(evidence_kinds[kind].name, REAL(snapshot->evidence_seconds[kind][span]),
              .absent = !evidence_in(snapshot->automatic, kind));
}

SECTION(thread_readings, enum window)
{
    struct diagnosis readings[DIAGNOSIS_MAX_THREADS];
    const size_t count = diagnosis_of_threads(snapshot, *item, readings);
    for (size_t i = 0; i < count; i++)
        FIELD(OBJECT(reading, &readings[i]));
}

SECTION(notices, void)
{
    for (size_t i = 0; i < snapshot->notice_count; i++)
        FIELD(TEXT(snapshot->notices[i].text));
}

static void write_span(struct field_writer *writer)
{
    const struct snapshot *snapshot = writer->report.snapshot;
    const enum span span = writer->report.span;
    const enum window window = report_query(span, SOURCE_CPU).window;
    struct diagnosis found[DIAGNOSIS_MAX_FINDINGS + 1] = {0};
    if (writer->format == AS_JSON)
        diagnosis_findings(snapshot, window, found);
    const struct figure time = report_time(snapshot->unix_ns);
    const double overhead = snapshot->overhead[span].percent;
    FIELDS({
        {"time", TEXT(time.text),
         SERIES("last_interval_timestamp_seconds", "When the last interval ended.",
                (double)snapshot->unix_ns / NS_PER_S)},
        {"elapsed_s", REAL(snapshot->elapsed_s)},
        {"interval_s", REAL(snapshot->seconds[span])},
        {"tag", TEXT_OR_NULL(report_tag(&writer->report))},
        {"runs", COUNT(snapshot->runs), .absent = !snapshot->runs},
        {"target", OBJECT(target, NULL)},
        {"overhead_percent", REAL(overhead), .unit = isnan(overhead) ? NULL : "%",
         SERIES("overhead_ratio", "The estimated slowdown of the target.", overhead / 100)},
        {"events", LIST(events, NULL)},
        {"metrics", OBJECT(metrics, NULL)},
        {"metric_margin_percent", OBJECT(metric_margins, NULL)},
        {"threads", LIST(threads, NULL)},
        {"programs", LIST(programs, NULL), .absent = !snapshot->runs_counted,
         .only = AS_JSON | AS_CSV},
        {"unattributed", OBJECT(unattributed, snapshot->unattributed[span])},
        {"cpus", LIST(cpus, NULL), .absent = snapshot->scope != SCOPE_CPUS && !snapshot->cpu_count},
        {"sampling", OBJECT(sampling, &snapshot->sampling[span])},
        {"symbols", LIST(symbols, NULL)},
        {"waits", LIST(waits, NULL), .absent = !snapshot_has(snapshot, EVIDENCE_WAITS),
         .only = AS_JSON | AS_CSV},
        {"syscalls", LIST(syscalls, NULL), .absent = !snapshot_has(snapshot, EVIDENCE_SYSCALLS),
         .only = AS_JSON | AS_CSV},
        {"data", LIST(data, NULL), .absent = !snapshot->data_event, .only = AS_JSON | AS_CSV},
        {"memory", OBJECT(memory, memory_of(snapshot))},
        {"reading", OBJECT(found->kind == DIAGNOSIS_NONE ? NULL : reading, found)},
        {"findings", LIST(findings, found), .only = AS_JSON},
        {"automatic", OBJECT(automatic, NULL), .only = AS_JSON},
        {"thread_readings", LIST(thread_readings, &window), .only = AS_JSON},
        {"notices", LIST(notices, NULL)},
    });
}

/* Rows of a diff, with what they have in common. */
struct change_list {
    const struct diff_row *rows;
    size_t count;
    enum value_type type; /* of the old and new figures in JSON */
    bool per_second;
    const char *scope;              /* in CSV; NULL for the totals */
    const struct diff_row *elapsed; /* the duration of the runs, which is never a rate */
};

/* Describes the first row of the list. */
SECTION(change, struct change_list)
{
    const struct diff_row *row = item->rows;
    const bool rate = item->per_second && row != item->elapsed;
    char *unit =
        xasprintf("%s%s", *row->unit.name ? row->unit.name : metric_units[row->metric_unit],
                  rate ? "/s" : "");
    const char *what = row->reason   ? row->reason
                       : item->scope ? snapshot->leading->name
                                     : row->name;
    const char *status = row->partial ? status_name(STATUS_PARTIAL) : NULL;
    FIELDS({
        {SUBJECT(item->scope, NAN, NAN, NAN, row->name, row->module), .absent = !item->scope},
        {"name", TEXT(row->name)},
        {"module", TEXT(row->module), .absent = !row->module},
        {"reason", TEXT(row->reason), .absent = !row->reason},
        {"old", item->type, .number = row->before},
        {"new", item->type, .number = row->after},
        {COUNT(row->before), .unit = unit, .measure = {"old", what}, .status = status},
        {COUNT(row->after), .unit = unit, .measure = {"new", what}, .status = status},
        {"change_percent", REAL(row->change_percent), .unit = "%",
         .measure = {"change_percent", what}, .status = status},
        {"significant", FLAG(row->significant)},
        {COUNT(diff_row_has_both(row) ? (double)row->significant : NAN), .unit = "",
         .measure = {"significant", what}, .status = status},
        {"comparable", FLAG(!row->partial && diff_row_has_both(row))},
    });
    free(unit);
}

SECTION(changes, struct change_list)
{
    for (struct change_list rest = *item; rest.count; rest.rows++, rest.count--)
        FIELD(OBJECT(change, &rest));
}

SECTION(diff_side, struct snapshot)
{
    FIELDS({
        {"command", TEXT(item->command)},
        {"tag", TEXT_OR_NULL(item->tag)},
        {"exit_code", COUNT(exit_code(item))},
        {"runs", COUNT(item->runs ? item->runs : 1)},
    });
}

SECTION(diff_notices, struct diff)
{
    vec_each (warning, &item->warnings)
        FIELD(TEXT(*warning));
}

#define CHANGES(list, count, ...)                                                                  \
    LIST(changes,                                                                                  \
         (&(const struct change_list){(list).rows, (count), __VA_ARGS__, diff->times.rows}))

static void write_diff(struct field_writer *writer, const struct diff *diff)
{
    const struct report_options *options = writer->report.options;
    const bool rates = diff->per_second;
    FIELDS({
        {"old", OBJECT(diff_side, diff->before)},
        {"new", OBJECT(diff_side, diff->after),
         SUBJECT("total", NAN, NAN, NAN, diff->after->command, NULL)},
        {"per_second", FLAG(rates)},
        {"times", CHANGES(diff->times, diff->times.count, VALUE_COUNT, rates, NULL)},
        {"events", CHANGES(diff->events, diff->events.count, VALUE_COUNT, rates, NULL)},
        {"metrics", CHANGES(diff->metrics, diff->metrics.count, VALUE_REAL, false, NULL)},
        {"symbols", CHANGES(diff->symbols, report_top(diff->symbols.count, options), VALUE_COUNT,
                            rates, "symbol")},
        {"waits",
         CHANGES(diff->waits, report_top(diff->waits.count, options), VALUE_COUNT, rates, "wait"),
         .absent = !diff->before->off_cpu || !diff->after->off_cpu},
        {"notices", LIST(diff_notices, diff)},
    });
}

void fields_write(struct field_writer *writer)
{
    FIELDS({
        {"schema", COUNT(SCHEMA_VERSION)},
        {"type", TEXT(report_type(&writer->report))},
    });
    if (writer->report.diff)
        write_diff(writer, writer->report.diff);
    else
        write_span(writer);
}
