#include "report/records/fields.h"

#include "base/os/clock.h"
#include "model/diagnose/diagnosis.h"
#include "model/memory/memory.h"
#include "model/query/function_names.h"
#include "report/records/sections/count_fields.h"
#include "report/records/sections/diff_fields.h"
#include "report/records/sections/sample_fields.h"

enum {
    SCHEMA_VERSION = 1
};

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
        {"target", OBJECT(target_section, NULL)},
        {"overhead_percent", REAL(overhead), .unit = isnan(overhead) ? NULL : "%",
         SERIES("overhead_ratio", "The estimated slowdown of the target.", overhead / 100)},
        {"events", LIST(events_section, NULL)},
        {"metrics", OBJECT(metrics_section, NULL)},
        {"metric_margin_percent", OBJECT(metric_margins_section, NULL)},
        {"threads", LIST(threads_section, NULL)},
        {"programs", LIST(programs_section, NULL), .absent = !snapshot->runs_counted,
         .only = AS_JSON | AS_CSV},
        {"unattributed", OBJECT(unattributed_section, snapshot->unattributed[span])},
        {"cpus", LIST(cpus_section, NULL),
         .absent = snapshot->scope != SCOPE_CPUS && !snapshot->cpu_count},
        {"sampling", OBJECT(sampling_section, &snapshot->sampling[span])},
        {"symbols", LIST(symbols_section, NULL)},
        {"waits", LIST(waits_section, NULL), .absent = !snapshot_has(snapshot, EVIDENCE_WAITS),
         .only = AS_JSON | AS_CSV},
        {"syscalls", LIST(syscalls_section, NULL),
         .absent = !snapshot_has(snapshot, EVIDENCE_SYSCALLS), .only = AS_JSON | AS_CSV},
        {"data", LIST(data_section, NULL), .absent = !snapshot->data_event,
         .only = AS_JSON | AS_CSV},
        {"memory", OBJECT(memory_section, memory_of(snapshot))},
        {"reading", OBJECT(found->kind == DIAGNOSIS_NONE ? NULL : reading, found)},
        {"findings", LIST(findings, found), .only = AS_JSON},
        {"automatic", OBJECT(automatic, NULL), .only = AS_JSON},
        {"thread_readings", LIST(thread_readings, &window), .only = AS_JSON},
        {"notices", LIST(notices, NULL)},
    });
}

void fields_write(struct field_writer *writer)
{
    FIELDS({
        {"schema", COUNT(SCHEMA_VERSION)},
        {"type", TEXT(report_type(&writer->report))},
    });
    if (writer->report.diff)
        diff_fields_write(writer, writer->report.diff);
    else
        write_span(writer);
}
