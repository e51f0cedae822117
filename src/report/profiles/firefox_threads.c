#include "report/profiles/firefox_threads.h"

#include <stdio.h>

#include "base/os/clock.h"
#include "report/records/json.h"

enum {
    PHASE_INTERVAL = 1,
    /* A longer gap between samples, in mean periods, ends a stay on a CPU. */
    STAY_GAP_PERIODS = 3,
};

/* A wait, or else a stay on one CPU. */
struct marker {
    uint64_t began_ns;
    uint64_t ended_ns;
    const struct timeline_wait *wait;
    uint32_t cpu;
};

struct track {
    VEC(const struct timeline_sample *) samples;
    VEC(struct marker) markers;
};

struct track_writer {
    struct buffer *out;
    struct firefox_tables *tables;
    const struct timeline *timeline;
    struct track *tracks; /* for each of the timeline's threads */
    struct map leaders;   /* main threads, by pid */
    struct map tids;      /* how often each has been written */
    double mean_period;
    bool clock; /* periods are nanoseconds */
};

void firefox_add_ms(struct buffer *out, double ns)
{
    /* Times are most of the file, and printf would take most of its time. */
    const double microseconds = rint(fmin(ns, 0x1p62) / 1000);
    const unsigned rest = (unsigned)((uint64_t)microseconds % 1000);
    const char fraction[] = {'.', (char)('0' + rest / 100), (char)('0' + rest / 10 % 10),
                             (char)('0' + rest % 10)};
    report_add_count(out, floor(microseconds / 1000));
    buffer_add(out, fraction, rest ? sizeof(fraction) : 0);
}

const char *firefox_cpu_unit(const struct snapshot *run)
{
    if (!run->leading)
        return NULL;
    return run->leading->unit.kind == UNIT_NS    ? "ns"
           : run->leading->known == KNOWN_CYCLES ? "variable CPU cycles"
                                                 : NULL;
}

void firefox_add_marker_schema(struct buffer *out)
{
    buffer_add_text(
        out,
        "\"markerSchema\":[{\"name\":\"Wait\","
        "\"display\":[\"marker-chart\",\"marker-table\",\"timeline-overview\"],"
        "\"tooltipLabel\":\"{marker.name} in {marker.data.function}\","
        "\"tableLabel\":\"{marker.data.function}\",\"chartLabel\":\"{marker.data.function}\","
        "\"fields\":[{\"key\":\"function\",\"label\":\"Function\",\"format\":\"unique-string\"},"
        "{\"key\":\"waited\",\"label\":\"Waited in this interval\",\"format\":\"duration\"},"
        "{\"key\":\"count\",\"label\":\"Waits that it stands for\",\"format\":\"integer\"},"
        "{\"key\":\"cpu\",\"label\":\"Ran next on CPU\",\"format\":\"integer\"},"
        "{\"key\":\"note\",\"label\":\"Note\",\"format\":\"string\"}]},"
        "{\"name\":\"Processor\",\"display\":[\"marker-chart\"],"
        "\"description\":\"From the first to the last of successive samples on this CPU\","
        "\"fields\":[{\"key\":\"cpu\",\"label\":\"CPU\",\"format\":\"integer\"}]}],");
}

static int compare_samples(const void *left, const void *right)
{
    const struct timeline_sample *a = *(const struct timeline_sample *const *)left;
    const struct timeline_sample *b = *(const struct timeline_sample *const *)right;
    return a->ns != b->ns ? COMPARE(a->ns, b->ns) : COMPARE(a, b);
}

static int compare_markers(const void *left, const void *right)
{
    const struct marker *a = left;
    const struct marker *b = right;
    return a->began_ns != b->began_ns ? COMPARE(a->began_ns, b->began_ns)
           : a->wait != b->wait       ? COMPARE((uintptr_t)a->wait, (uintptr_t)b->wait)
                                      : COMPARE(a->cpu, b->cpu);
}

/* Returns how many there are. With `add`, the track gets a marker for each. */
static size_t find_stays(const struct track_writer *writer, struct track *track, bool add)
{
    const uint64_t frequency = writer->tables->snapshot->sample_frequency;
    const double period_ns = frequency       ? (double)NS_PER_S / (double)frequency
                             : writer->clock ? writer->mean_period
                                             : NS_PER_MS;
    const double longest_gap = STAY_GAP_PERIODS * period_ns * (double)writer->timeline->stride;
    const struct timeline_sample *last = NULL;
    size_t count = 0;
    vec_each_pointer (sample, &track->samples) {
        if (!sample->cpu_plus_one)
            continue;
        const bool begins = !last || last->cpu_plus_one != sample->cpu_plus_one ||
                            (double)(sample->ns - last->ns) > longest_gap;
        count += begins;
        if (add && begins)
            vec_push(&track->markers,
                     (struct marker){.began_ns = sample->ns, .cpu = sample->cpu_plus_one - 1});
        if (add)
            track->markers.items[track->markers.count - 1].ended_ns = sample->ns;
        last = sample;
    }
    return count;
}

static void fill_tracks(struct track_writer *writer)
{
    const struct timeline *timeline = writer->timeline;
    const struct snapshot_event *leading = writer->tables->snapshot->leading;
    double periods = 0;
    double samples = 0;
    vec_each (sample, &timeline->samples) {
        if (!leading || sample->event != leading->id)
            continue;
        vec_push(&writer->tracks[sample->thread].samples, sample);
        periods += (double)sample->period;
        samples++;
    }
    writer->mean_period = periods > 0 ? periods / samples : 1;
    vec_each (wait, &timeline->waits)
        vec_push(&writer->tracks[wait->thread].markers,
                 (struct marker){wait->began_ns, wait->ended_ns, .wait = wait});
    size_t stays = 0;
    for (size_t i = 0; i < timeline->threads.count; i++) {
        vec_sort(&writer->tracks[i].samples, compare_samples);
        stays += find_stays(writer, &writer->tracks[i], false);
    }
    /* The first track mixes threads, so its samples are no stays. */
    for (size_t i = 0; i < timeline->threads.count; i++) {
        find_stays(writer, &writer->tracks[i], i && stays <= TIMELINE_MOST_WAITS);
        vec_sort(&writer->tracks[i].markers, compare_markers);
    }
}

/* Weights follow the periods, so that shares agree with those of every other format. */
static void add_weight(const struct track_writer *writer, const struct timeline_sample *sample)
{
    const double period = (double)sample->period * (double)writer->timeline->stride;
    firefox_add_ms(writer->out, writer->clock ? period : period / writer->mean_period * NS_PER_MS);
}

static void add_samples(const struct track_writer *writer, const struct track *track)
{
    struct buffer *out = writer->out;
    const struct timeline_sample **all = track->samples.items;
    const size_t count = track->samples.count;
    const double stride = (double)writer->timeline->stride;
    buffer_printf(out, "\"samples\":{\"weightType\":\"%s\",",
                  writer->clock ? "tracing-ms" : "samples");
    firefox_column(out, "time", i, count, firefox_add_ms(out, (double)all[i]->ns));
    firefox_column(out, "stack", i, count,
                   report_add_count(out, firefox_stack(writer->tables, all[i]->stack)));
    firefox_column(out, "weight", i, count, add_weight(writer, all[i]));
    if (firefox_cpu_unit(writer->tables->snapshot))
        firefox_column(out, "threadCPUDelta", i, count,
                       report_add_count(out, (double)all[i]->period * stride));
    firefox_end_table(out, count);
}

static void add_marker_name(const struct track_writer *writer, const struct marker *marker)
{
    char name[64];
    if (marker->wait)
        snprintf(name, sizeof(name), "%s: %s",
                 marker->wait->extent == EXTENT_SUM ? "Sum of waits" : "Wait",
                 wait_reason_name(marker->wait->reason));
    else
        snprintf(name, sizeof(name), "CPU %u", marker->cpu);
    report_add_count(writer->out, firefox_string(writer->tables, name));
}

static void add_marker_data(const struct track_writer *writer, const struct marker *marker)
{
    struct buffer *out = writer->out;
    const struct timeline_wait *wait = marker->wait;
    if (!wait) {
        buffer_printf(out, "{\"type\":\"Processor\",\"cpu\":%u}", marker->cpu);
        return;
    }
    const struct function *culprit = stack_culprit(writer->tables->snapshot, wait->stack);
    buffer_printf(out, "{\"type\":\"Wait\",\"function\":%u",
                  firefox_string(writer->tables, culprit ? culprit->name : "[no stack]"));
    if (wait->stack)
        buffer_printf(out, ",\"cause\":{\"stack\":%u}", firefox_stack(writer->tables, wait->stack));
    if (wait->count > 1)
        buffer_printf(out, ",\"count\":%u", wait->count);
    if (wait->cpu_plus_one)
        buffer_printf(out, ",\"cpu\":%u", wait->cpu_plus_one - 1);
    if (wait->extent == EXTENT_PART)
        buffer_add_text(out, ",\"note\":\"its beginning or its end was not seen\"");
    if (wait->extent == EXTENT_SUM) {
        buffer_add_text(out, ",\"waited\":");
        firefox_add_ms(out, (double)wait->blocked_ns);
    }
    buffer_add_text(out, "}");
}

static void add_markers(const struct track_writer *writer, const struct track *track)
{
    struct buffer *out = writer->out;
    const struct marker *all = track->markers.items;
    const size_t count = track->markers.count;
    buffer_add_text(out, "\"markers\":{");
    firefox_column(out, "name", i, count, add_marker_name(writer, &all[i]));
    firefox_column(out, "startTime", i, count, firefox_add_ms(out, (double)all[i].began_ns));
    firefox_column(out, "endTime", i, count, firefox_add_ms(out, (double)all[i].ended_ns));
    firefox_column(out, "phase", i, count, report_add_count(out, PHASE_INTERVAL));
    firefox_column(out, "category", i, count,
                   report_add_count(out, all[i].wait ? CATEGORY_WAIT : CATEGORY_OTHER));
    firefox_column(out, "data", i, count, add_marker_data(writer, &all[i]));
    firefox_end_table(out, count);
}

static void add_track(struct track_writer *writer, size_t index)
{
    struct buffer *out = writer->out;
    const struct timeline_thread *thread = &writer->timeline->threads.items[index];
    const struct timeline_thread *leader = map_get_pointer(&writer->leaders, (uint32_t)thread->pid);
    const uint64_t namesakes = map_get(&writer->tids, (uint32_t)thread->tid);
    map_put(&writer->tids, (uint32_t)thread->tid, namesakes + 1);
    buffer_add_text(out, "{\"name\":");
    json_add_string(out, thread->name);
    buffer_add_text(out, ",\"processName\":");
    json_add_string(out, (leader ? leader : thread)->name);
    /* The profiler takes each tid for one thread, but the kernel reuses them. */
    if (namesakes)
        buffer_printf(out, ",\"tid\":\"%d.%llu\"", thread->tid, (unsigned long long)namesakes);
    else
        buffer_printf(out, ",\"tid\":%d", thread->tid);
    buffer_printf(out, ",\"pid\":\"%d\",\"isMainThread\":%s,", thread->pid,
                  leader == thread ? "true" : "false");
    add_samples(writer, &writer->tracks[index]);
    add_markers(writer, &writer->tracks[index]);
    buffer_add_text(out, "\"processType\":\"default\",\"processStartupTime\":0,"
                         "\"processShutdownTime\":null,\"pausedRanges\":[],\"registerTime\":0,"
                         "\"showMarkersInTimeline\":true,\"unregisterTime\":");
    if (thread->exited_ns)
        firefox_add_ms(out, (double)thread->exited_ns);
    buffer_add_text(out, thread->exited_ns ? "}" : "null}");
}

struct firefox_main_thread firefox_add_threads(struct buffer *out, struct firefox_tables *tables,
                                               const struct timeline *timeline)
{
    const struct snapshot *run = tables->snapshot;
    struct track_writer writer = {.out = out,
                                  .tables = tables,
                                  .timeline = timeline,
                                  .tracks = xcalloc(timeline->threads.count, sizeof(struct track)),
                                  .clock = run->leading && run->leading->unit.kind == UNIT_NS};
    fill_tracks(&writer);
    VEC(size_t) shown = {0};
    struct firefox_main_thread first = {0};
    for (size_t i = 0; i < timeline->threads.count; i++) {
        struct timeline_thread *thread = &timeline->threads.items[i];
        const bool gone = thread->exited_ns && thread->exited_ns <= timeline->start_ns;
        if (!writer.tracks[i].samples.count && !writer.tracks[i].markers.count &&
            (thread->transient || gone))
            continue;
        if (thread->pid == thread->tid)
            map_put_pointer(&writer.leaders, (uint32_t)thread->pid, thread);
        if (!shown.count || (run->pid_count && thread->tid == run->pids[0]))
            first = (struct firefox_main_thread){shown.count, thread->pid};
        vec_push(&shown, i);
    }
    /* A profile without a thread does not open. */
    if (!shown.count)
        vec_push(&shown, 0);
    firefox_column(out, "threads", i, shown.count, add_track(&writer, shown.items[i]));

    for (size_t i = 0; i < timeline->threads.count; i++) {
        vec_free(&writer.tracks[i].samples);
        vec_free(&writer.tracks[i].markers);
    }
    free(writer.tracks);
    map_free(&writer.leaders);
    map_free(&writer.tids);
    vec_free(&shown);
    return first;
}
