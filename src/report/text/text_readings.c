#include "report/text/text_readings.h"

#include "model/diagnose/diagnosis.h"
#include "report/text/text_layout.h"

static void write_finding(const struct report *report, const struct diagnosis *finding, bool leads)
{
    struct buffer line = {0};
    buffer_add_text(&line, finding->text);
    if (finding->alike)
        buffer_printf(&line, " (and %u more like it)", finding->alike);
    text_line(report, leads ? LINE_HEADING : LINE_PLAIN, "%s: %s", leads ? "Reading" : "Also",
              buffer_text(&line));
    if (leads && *finding->next)
        text_line(report, LINE_PLAIN, "  Try: %s", finding->next);
    if (*finding->unseen)
        text_line(report, LINE_WARNING, "  But %s", finding->unseen);
    buffer_free(&line);
}

static void write_automatic(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    struct buffer list = {0};
    for (enum evidence_kind kind = 0; kind < EVIDENCE_COUNT; kind++) {
        const double seconds = snapshot->evidence_seconds[kind][report->span];
        if (evidence_in(snapshot->automatic, kind) && seconds > 0)
            buffer_printf(&list, "%s%s for %.1f s", list.size ? ", " : "",
                          evidence_kinds[kind].label, seconds);
    }
    if (list.size)
        text_line(report, LINE_FAINT, "Turned on by perftop: %s; --no-auto prevents that",
                  list.bytes);
    buffer_free(&list);
}

void text_write_readings(const struct report *report)
{
    struct diagnosis findings[DIAGNOSIS_MAX_FINDINGS];
    const size_t count = diagnosis_findings(
        report->snapshot, report_query(report->span, SOURCE_CPU).window, findings);
    const bool summary = report->span == SPAN_TOTAL;
    if (!count && summary)
        text_line(report, LINE_HEADING, "No reading: %s", findings->unseen);
    for (size_t i = 0; i < count && (summary || !i); i++)
        write_finding(report, &findings[i], i == 0);
    write_automatic(report);
}
