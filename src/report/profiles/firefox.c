#include "report/profiles/firefox.h"

#include <float.h>

#include "base/os/clock.h"
#include "report/profiles/firefox_threads.h"
#include "report/profiles/gzip.h"
#include "report/records/json.h"

/* The profiler upgrades older versions as it opens them. */
enum {
    PROCESSED_VERSION = 63,
    GECKO_VERSION = 32,
};

static bool has_sums(const struct timeline *timeline)
{
    return timeline->waits.count && timeline->waits.items[0].extent == EXTENT_SUM;
}

void firefox_caveats(struct buffer *out, const struct snapshot *summary)
{
    const struct snapshot *run = timeline_run(summary);
    const struct timeline *timeline = timeline_of(run);
    if (!timeline)
        return;
    if (summary->runs > 1)
        buffer_printf(out, "the timeline shows the first of %u runs\n", summary->runs);
    if (!timeline->samples.count && !timeline->waits.count)
        buffer_add_text(out, "the timeline has no samples and no waits; measure for longer, raise "
                             "-F, or see waits with --off-cpu\n");
    if (timeline->untimed)
        buffer_add_text(out,
                        "these samples have no times, so the timeline spreads them evenly over "
                        "their intervals; record again for true times\n");
    if (has_sums(timeline))
        buffer_add_text(out,
                        "these waits have no times, so each marker spans an interval and gives "
                        "the time waited in it\n");
    if (timeline->stride > 1)
        buffer_printf(out,
                      "a timeline holds %d samples, so it keeps one in %llu, which stands for the "
                      "rest; lower -F, or measure for less time\n",
                      TIMELINE_MOST_SAMPLES, (unsigned long long)timeline->stride);
    if (timeline->least_wait_ns)
        buffer_printf(out,
                      "a timeline holds %d waits, so it leaves out those under %s; measure for "
                      "less time\n",
                      TIMELINE_MOST_WAITS,
                      format_amount((double)timeline->least_wait_ns, unit_named("ns")).text);
    if (timeline->threads.count > TIMELINE_MOST_THREADS)
        buffer_printf(out, "a timeline holds %d threads, so later ones share the track %s\n",
                      TIMELINE_MOST_THREADS, timeline->threads.items[0].name);
    if (timeline->waits.count && !run->off_cpu)
        buffer_add_text(out, "the timeline has waits only from when perftop chose to follow them; "
                             "--off-cpu follows them throughout\n");
    if (timeline->waits.count && snapshot_estimates_waits(run))
        buffer_add_text(out, "waits were sampled, so the timeline lacks some brief ones\n");
    if (run->overhead[SPAN_TOTAL].duty < 1)
        buffer_add_text(out, "sampling took breaks to spare the target, so a gap in the timeline "
                             "need not be idle time; --overhead 0 takes none\n");
}

static void add_entry(struct buffer *out, const char *label, const char *value)
{
    buffer_printf(out, "%s{\"label\":\"%s\",\"format\":\"string\",\"value\":",
                  out->bytes[out->size - 1] == '[' ? "" : ",", label);
    json_add_string(out, value);
    buffer_add_text(out, "}");
}

/* What the profiler shows under "Profile Info". */
static void add_extra(struct buffer *out, const struct report *report, const struct snapshot *run)
{
    buffer_add_text(out, "\"extra\":[{\"label\":\"perftop\",\"entries\":[");
    add_entry(out, "Sampled event", run->leading ? run->leading->name : "none");
    if (run->samples_user_only)
        add_entry(out, "Mode", "user only");
    if (*report_tag(report))
        add_entry(out, "Tag", report_tag(report));
    if (!snapshot_has(run, EVIDENCE_WAITS) && !run->off_cpu && !timeline_of(run)->waits.count)
        add_entry(out, "Waits", "not measured; use --off-cpu");
    for (size_t i = 0; i < run->notice_count; i++)
        add_entry(out, "Notice", run->notices[i].text);
    struct buffer caveats = {0};
    firefox_caveats(&caveats, report->snapshot);
    for (char *rest = caveats.bytes; rest && *rest;)
        add_entry(out, "Notice", strsep(&rest, "\n"));
    buffer_free(&caveats);
    buffer_add_text(out, "]}],");
}

static void add_meta(struct buffer *out, const struct report *report, const struct snapshot *run)
{
    const struct timeline *timeline = timeline_of(run);
    char *product = xasprintf("%s%s", run->command, timeline->untimed ? " (times estimated)" : "");
    buffer_add_text(out, "\"meta\":{\"product\":");
    json_add_string(out, product);
    free(product);
    buffer_add_text(out, ",\"CPUName\":");
    json_add_string(out, run->cpu_model);
    const bool by_clock = run->leading && run->leading->unit.kind == UNIT_NS && run->sample_period;
    const double period_ns = run->sample_frequency
                                 ? (double)NS_PER_S / (double)run->sample_frequency
                             : by_clock ? (double)run->sample_period
                                        : NS_PER_MS;
    /* The range leaves out its end, and the last counts lie there. */
    const double end_ms = (double)timeline->end_ns / NS_PER_MS + 0.002;
    buffer_printf(out,
                  ",\"logicalCPUs\":%u,\"interval\":%.9g,\"startTime\":%.3f,"
                  "\"profilingStartTime\":%.3f,\"profilingEndTime\":%.3f,",
                  run->machine_cpus, period_ns * (double)timeline->stride / NS_PER_MS,
                  (double)run->unix_ns / NS_PER_MS - 1000 * run->elapsed_s,
                  (double)timeline->start_ns / NS_PER_MS, end_ms);
    if (firefox_cpu_unit(run))
        buffer_printf(out,
                      "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\","
                      "\"threadCPUDelta\":\"%s\"},",
                      firefox_cpu_unit(run));
    firefox_add_categories(out);
    firefox_add_marker_schema(out);
    add_extra(out, report, run);
    buffer_printf(out,
                  "\"version\":%d,\"preprocessedProfileVersion\":%d,\"processType\":0,"
                  "\"stackwalk\":1,\"oscpu\":\"Linux\",\"importedFrom\":\"perftop\","
                  "\"symbolicated\":true,\"symbolicationNotSupported\":true,"
                  "\"sourceCodeIsNotOnSearchfox\":true,\"keepProfileThreadOrder\":true}",
                  GECKO_VERSION, PROCESSED_VERSION);
}

/* NULL if the summary does not list it. */
static const struct snapshot_event *listed_event(const struct snapshot *run, uint32_t id)
{
    for (size_t i = 0; i < run->event_count; i++)
        if (run->events[i].id == id && snapshot_lists_event(&run->events[i], SPAN_TOTAL))
            return &run->events[i];
    return NULL;
}

static void add_display(struct buffer *out, const struct snapshot_event *event, const char *label)
{
    static const char of_memory[] =
        "\"graphType\":\"line-accumulated\",\"unit\":\"bytes\",\"color\":\"orange\","
        "\"sortWeight\":20,\"tooltipRows\":[{\"type\":\"value\",\"source\":\"accumulated\","
        "\"format\":{\"unit\":\"bytes\"},\"label\":\"resident\"}]";
    static const char of_event[] =
        "\"graphType\":\"line-rate\",\"unit\":\"\",\"color\":\"blue\",\"sortWeight\":50,"
        "\"tooltipRows\":[{\"type\":\"value\",\"source\":\"count\","
        "\"format\":{\"unit\":\"number\"},\"label\":\"in this interval\"},"
        "{\"type\":\"value\",\"source\":\"committed-range-total\","
        "\"format\":{\"unit\":\"number\"},\"label\":\"in the visible range\"}]";
    buffer_printf(out, "\"display\":{%s,\"markerSchemaLocation\":null,\"label\":",
                  event ? of_event : of_memory);
    json_add_string(out, label);
    buffer_add_text(out, "},");
}

/* Without an event, it is resident memory. */
static void add_counter(struct buffer *out, const struct timeline_counter *counter,
                        const struct snapshot_event *event, struct firefox_main_thread owner)
{
    const char *name = event ? event->name : "resident memory";
    struct buffer label = {0};
    buffer_add_text(&label, name);
    if (event && *event->unit.name)
        buffer_printf(&label, " (%s)", event->unit.name);
    if (event && event->from_samples)
        buffer_add_text(&label, ", estimated from samples");
    if (event && event->user_only)
        buffer_add_text(&label, ", user only");
    if (event && event->figures[SPAN_TOTAL].status == STATUS_PARTIAL)
        buffer_add_text(&label, ", partial");
    if (counter->gaps)
        buffer_printf(&label, ", drawn as 0 in %llu intervals in which it was not measured",
                      (unsigned long long)counter->gaps);
    buffer_printf(out, "%s{\"name\":", out->bytes[out->size - 1] == '[' ? "" : ",");
    json_add_string(out, name);
    buffer_add_text(out, ",");
    add_display(out, event, buffer_text(&label));
    buffer_free(&label);
    const struct timeline_point *points = counter->points.items;
    buffer_add_text(out, "\"samples\":{");
    firefox_column(out, "time", i, counter->points.count,
                   firefox_add_ms(out, (double)points[i].ns));
    firefox_column(out, "count", i, counter->points.count,
                   report_add_count(out, fmax(fmin(points[i].gain, DBL_MAX), -DBL_MAX)));
    firefox_end_table(out, counter->points.count);
    buffer_printf(out,
                  "\"category\":\"%s\",\"description\":\"Of the whole target\",\"pid\":\"%d\","
                  "\"mainThreadIndex\":%zu}",
                  event ? "Events" : "Memory", owner.pid, owner.index);
}

void firefox_write(const struct report *report)
{
    const struct snapshot *run = timeline_run(report->snapshot);
    const struct timeline *timeline = timeline_of(run);
    if (!timeline)
        return;
    struct firefox_tables tables = {.snapshot = run};
    struct buffer json = {0};
    buffer_add_text(&json, "{\"pages\":[],");
    const struct firefox_main_thread owner = firefox_add_threads(&json, &tables, timeline);
    buffer_add_text(&json, "\"counters\":[");
    vec_each (counter, &timeline->counters) {
        const struct snapshot_event *event = listed_event(run, counter->event);
        if (event || !counter->event)
            add_counter(&json, counter, event, owner);
    }
    buffer_add_text(&json, "],");
    firefox_tables_finish(&tables, &json);
    add_meta(&json, report, run);
    buffer_add_text(&json, "}\n");
    gzip_add(report->out, &json);
    buffer_free(&json);
}
