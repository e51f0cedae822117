#include "report/records/sections/count_fields.h"

#include "base/os/clock.h"
#include "model/query/threads.h"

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

PUBLIC_SECTION(target_section, void)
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
        {"exit_code", COUNT(section_exit_code(snapshot))},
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

PUBLIC_SECTION(events_section, void)
{
    for (size_t i = 0; i < snapshot->event_count; i++)
        if (snapshot_lists_event(&snapshot->events[i], span))
            FIELD(OBJECT(event, &snapshot->events[i]));
}

/* The item is one row's counts, or NULL for the whole target. */
PUBLIC_SECTION(metrics_section, double)
{
    for (size_t i = 0; i < snapshot->metric_count; i++) {
        const struct snapshot_metric *metric = &snapshot->metrics[i];
        const double value =
            item ? snapshot_evaluate(snapshot, i, item, span) : metric->value[span];
        FIELD(metric->name, REAL(value), .unit = section_metric_unit(metric->unit),
              .status = metric_status(writer, i, value, !item && metric->partial[span]),
              SERIES("metric",
                     "Metrics over the last interval, in the units that their names give.", value,
                     {{"metric", metric->name}}));
    }
}

PUBLIC_SECTION(metric_margins_section, void)
{
    for (size_t i = 0; i < snapshot->metric_count; i++) {
        const struct snapshot_metric *metric = &snapshot->metrics[i];
        const double margin = margin_percent(metric->margin[span], metric->value[span]);
        FIELD(metric->name, REAL(margin), .measure = {"margin_percent", metric->name},
              .unit = margin == 0 || isnan(metric->value[span]) ? NULL : "%");
    }
}

void counts_write(struct field_writer *writer, const double *counts, bool sampled_only)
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
    counts_write(writer, item, false);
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
        {"metrics", OBJECT(metrics_section, item->counts[span]), .only = AS_JSON | AS_CSV},
    });
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
        FIELD(thread_values[i].name, COUNT(item->values[i][span]),
              .unit = thread_values[i].unit.name,
              .absent = !shows_thread_value(snapshot, i, item->values[i][span]));
    FIELD(SUBJECT("command", item->pid, item->tid, NAN, item->command, NULL), FLAG(item->exited),
          .unit = "", .measure = {"exited"}, .absent = !item->command || item->tid != item->pid);
}

PUBLIC_SECTION(threads_section, void)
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

PUBLIC_SECTION(programs_section, void)
{
    struct thread_table table = threads_of(snapshot, span, BY_PROGRAM, 0);
    for (size_t i = 0; i < table.count; i++)
        if (table.rows[i].kind == ROW_PROGRAM)
            FIELD(OBJECT(program, &table.rows[i]));
    thread_table_free(&table);
}

PUBLIC_SECTION(unattributed_section, double)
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
        {"metrics", OBJECT(metrics_section, item->counts[span]), .only = AS_JSON | AS_CSV},
    });
}

PUBLIC_SECTION(cpus_section, void)
{
    for (size_t i = 0; i < snapshot->cpu_count; i++)
        FIELD(OBJECT(cpu, &snapshot->cpus[i]));
}
