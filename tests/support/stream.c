#include "tests/support/stream.h"

#include <math.h>
#include <string.h>

#include "base/map.h"
#include "base/os/clock.h"
#include "base/text/formula.h"
#include "base/text/text.h"
#include "base/vec.h"

enum {
    MAX_EVENTS = 1024,
    MAX_ROW_EVENTS = 16,
    PERIOD = 1000000,
};

#define START_UNIX_NS (UINT64_C(1799143200) * NS_PER_S) /* 2027-01-05T10:00:00Z */

struct scripted_thread {
    struct thread_record record;
    struct event_count counts[MAX_ROW_EVENTS];
    size_t count;
    double values[THREAD_VALUE_COUNT];
    bool active;
    bool gone;
};

struct stream {
    struct model *model;
    struct record_sink sink;
    VEC(const struct snapshot *) snapshots;
    VEC(struct scripted_thread) threads;
    char *names[MAX_EVENTS];
    bool counted[MAX_EVENTS];
    struct total_record totals[MAX_EVENTS];
    uint32_t events;
    uint32_t leading;
    uint32_t objects;
    uint64_t ticks;
    struct outside_limits outside;
    struct map modules;
    struct map functions;
    struct map stacks;
};

const struct snapshot *stream_send(struct stream *stream, struct record record)
{
    if (record.type == RECORD_EVENT_REMOVED && record.event.id < MAX_EVENTS)
        stream->counted[record.event.id] = false;
    if (stream->sink.take)
        stream->sink.take(stream->sink.context, &record);
    const struct snapshot *snapshot = model_apply(stream->model, &record);
    if (snapshot)
        vec_push(&stream->snapshots, snapshot);
    return snapshot;
}

struct stream *stream_create_with_sink(struct record_sink sink)
{
    struct stream *stream = xcalloc(1, sizeof(*stream));
    stream->model = model_create();
    stream->sink = sink;
    const int32_t pid = STREAM_PID;
    const struct run_record run = {
        START_UNIX_NS, SCOPE_COMMAND, "./app", "", "Test CPU", 4, &pid, 1};
    stream_send(stream, (struct record){RECORD_RUN, .run = run});
    const uint32_t clock = stream_event(stream, "task-clock");
    stream_metric(stream, "cpu_percent", "CPU", METRIC_PERCENT, "task-clock / elapsed_s / 1e7");
    stream_sampling(
        stream, (struct sampling_record){.events = &clock, .event_count = 1, .frequency = 1000});
    return stream;
}

struct stream *stream_create(void)
{
    return stream_create_with_sink((struct record_sink){0});
}

void stream_destroy(struct stream *stream)
{
    model_destroy(stream->model);
    vec_each (snapshot, &stream->snapshots)
        snapshot_release(*snapshot);
    vec_free(&stream->snapshots);
    vec_each (thread, &stream->threads)
        free((void *)thread->record.name);
    vec_free(&stream->threads);
    for (size_t i = 0; i < MAX_EVENTS; i++)
        free(stream->names[i]);
    map_free(&stream->modules);
    map_free(&stream->functions);
    map_free(&stream->stacks);
    free(stream);
}

static void reset_total(struct stream *stream, uint32_t id)
{
    stream->totals[id] =
        (struct total_record){.event = id, .enabled_ns = NS_PER_S, .running_ns = NS_PER_S};
}

static uint32_t add_event(struct stream *stream, const char *name, const char *reason)
{
    const uint32_t id = ++stream->events;
    const bool clock = text_ends_with(name, "-clock");
    stream->names[id] = xstrdup(name);
    stream->counted[id] = !*reason;
    reset_total(stream, id);
    const struct event_record event = {
        .id = id,
        .name = name,
        .canonical = name,
        .unit = clock ? "ns" : "",
        .status = *reason ? STATUS_NOT_SUPPORTED : STATUS_OK,
        .reason = reason,
        .hardware = !clock && !strstr("page-faults context-switches cpu-migrations", name),
    };
    stream_send(stream, (struct record){RECORD_EVENT, .event = event});
    return id;
}

uint32_t stream_event(struct stream *stream, const char *name)
{
    return add_event(stream, name, "");
}

uint32_t stream_missing_event(struct stream *stream, const char *name, const char *reason)
{
    return add_event(stream, name, reason);
}

static struct scripted_thread idle_thread(struct thread_record record)
{
    struct scripted_thread thread = {.record = record};
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
        thread.values[i] = NAN;
    return thread;
}

uint32_t stream_thread(struct stream *stream, int32_t pid, int32_t tid, const char *name)
{
    const struct thread_record thread = {.id = (uint32_t)stream->threads.count + 1,
                                         .pid = pid,
                                         .tid = tid,
                                         .name = xstrdup(name),
                                         .state = 'S',
                                         .counted = true};
    vec_push(&stream->threads, idle_thread(thread));
    stream_send(stream, (struct record){RECORD_THREAD, .thread = thread});
    return thread.id;
}

void stream_exit(struct stream *stream, uint32_t thread)
{
    struct thread_record *record = &stream->threads.items[thread - 1].record;
    record->exited = true;
    stream_send(stream, (struct record){RECORD_THREAD, .thread = *record});
}

uint32_t stream_object(struct stream *stream, enum data_kind kind, const char *name)
{
    const struct object_record object = {++stream->objects, kind, name, "/srv/app"};
    stream_send(stream, (struct record){RECORD_OBJECT, .object = object});
    return object.id;
}

/* Numbers keys from 1, and says whether this one is new. */
static bool assign_id(struct map *ids, uint64_t key, uint32_t *id)
{
    const size_t known = ids->count;
    if (!map_get(ids, key))
        map_put(ids, key, known + 1);
    *id = (uint32_t)map_get(ids, key);
    return ids->count > known;
}

uint32_t stream_function(struct stream *stream, const char *frame)
{
    struct function_record function = {.inlined = *frame == '~', .file = ""};
    if (!assign_id(&stream->functions, hash_bytes(frame, strlen(frame)), &function.id))
        return function.id;
    frame += function.inlined;
    const char *mark = strchr(frame, '!');
    char *path = mark ? xstrndup(frame, (size_t)(mark - frame)) : xstrdup("/srv/app");
    struct module_record module = {
        .path = path, .build_id = "", .kernel = strcmp(path, "[kernel]") == 0};
    if (assign_id(&stream->modules, hash_bytes(path, strlen(path)), &module.id))
        stream_send(stream, (struct record){RECORD_MODULE, .module = module});
    free(path);
    function.module = module.id;
    char *name = xstrdup(mark ? mark + 1 : frame);
    char *place = strstr(name, " from ");
    char *line = place ? strrchr(place, ':') : NULL;
    if (line) {
        *place = *line = '\0';
        function.file = place + strlen(" from ");
        function.line = (uint32_t)strtoul(line + 1, NULL, 10);
        function.language =
            text_ends_with(function.file, ".py") ? LANGUAGE_PYTHON : LANGUAGE_UNKNOWN;
    }
    function.name = name;
    function.start = UINT64_C(0x1000) * function.id;
    function.nameless = strstr(function.name, "+0x") != NULL;
    stream_send(stream, (struct record){RECORD_FUNCTION, .function = function});
    free(name);
    return function.id;
}

uint32_t stream_stack(struct stream *stream, const char *frames)
{
    char *copy = xstrdup(frames);
    struct stack_record stack = {0};
    for (char *rest = copy; rest;) {
        stack.caller = stack.id;
        stack.function = stream_function(stream, strsep(&rest, ";"));
        if (assign_id(&stream->stacks, map_pair(stack.caller, stack.function), &stack.id))
            stream_send(stream, (struct record){RECORD_STACK, .stack = stack});
    }
    free(copy);
    return stack.id;
}

void stream_metric(struct stream *stream, const char *name, const char *label,
                   enum metric_unit unit, const char *formula)
{
    struct error err;
    struct formula *parsed = formula_parse(formula, &err);
    uint32_t inputs[FORMULA_MAX_NAMES] = {0};
    const size_t count = formula_name_count(parsed);
    for (size_t i = 0; i < count; i++)
        for (uint32_t id = 1; id <= stream->events; id++)
            if (strcmp(stream->names[id], formula_name(parsed, i)) == 0)
                inputs[i] = id;
    formula_free(parsed);
    const struct metric_record metric = {name, "default", label,  "A metric of the test's.",
                                         unit, formula,   inputs, count};
    stream_send(stream, (struct record){RECORD_METRIC, .metric = metric});
}

void stream_sampling(struct stream *stream, struct sampling_record sampling)
{
    stream->leading = sampling.event_count ? sampling.events[0] : 0;
    stream_send(stream, (struct record){RECORD_SAMPLING, .sampling = sampling});
}

void stream_samples(struct stream *stream, uint32_t thread, const char *frames, unsigned count)
{
    const char *last = strrchr(frames, ';');
    const uint32_t stack = stream_stack(stream, frames);
    const uint64_t address = UINT64_C(0x1000) * stream_function(stream, last ? last + 1 : frames);
    const struct sample_record sample = {thread, stream->leading, stack, address, .period = PERIOD};
    for (unsigned i = 0; i < count; i++)
        stream_send(stream, (struct record){RECORD_SAMPLE, .sample = sample});
}

void stream_wait(struct stream *stream, uint32_t thread, const char *frames, const char *reason,
                 uint64_t ns)
{
    const struct wait_record wait = {thread, stream_stack(stream, frames),
                                     wait_reason_named(reason), ns, .count = 1};
    stream_send(stream, (struct record){RECORD_WAIT, .wait = wait});
}

void stream_count(struct stream *stream, uint32_t thread, uint32_t event, double count)
{
    stream->totals[event].count += count;
    stream->totals[event].raw += count;
    if (!thread)
        return;
    struct scripted_thread *row = &stream->threads.items[thread - 1];
    size_t at = 0;
    while (at < row->count && row->counts[at].event != event)
        at++;
    if (at == row->count)
        row->counts[row->count++] = (struct event_count){.event = event};
    row->counts[at].count += count;
    row->active = true;
}

void stream_off_cpu(struct stream *stream, uint32_t thread, double blocked_ns, double runqueue_ns)
{
    stream_count(stream, thread, STREAM_CLOCK, 0);
    stream->threads.items[thread - 1].values[THREAD_BLOCKED_NS] = blocked_ns;
    stream->threads.items[thread - 1].values[THREAD_RUNQUEUE_NS] = runqueue_ns;
}

void stream_total(struct stream *stream, struct total_record total)
{
    stream->totals[total.event] = total;
}

static void send_counts(struct stream *stream, struct scripted_thread *thread)
{
    for (uint32_t id = 1; id <= stream->events; id++)
        if (stream->counted[id] && thread->count < MAX_ROW_EVENTS)
            stream_count(stream, thread->record.id, id, 0);
    struct counts_record counts = {thread->record.id, thread->counts, thread->count, {0}};
    memcpy(counts.values, thread->values, sizeof(counts.values));
    stream_send(stream, (struct record){RECORD_THREAD_COUNTS, .counts = counts});
    *thread = idle_thread(thread->record);
}

void stream_outside(struct stream *stream, struct outside_limits outside)
{
    stream->outside = outside;
}

const struct snapshot *stream_tick(struct stream *stream)
{
    struct tick_record tick = {
        .elapsed_ns = ++stream->ticks * NS_PER_S, .interval_ns = NS_PER_S, .delay_ns = NS_PER_S};
    vec_each (thread, &stream->threads) {
        if (thread->active)
            send_counts(stream, thread);
        tick.threads_total += !thread->gone;
        thread->gone = thread->record.exited;
    }
    tick.threads_covered = tick.threads_total;
    tick.outside = stream->outside;
    stream->outside = (struct outside_limits){0};
    for (uint32_t id = 1; id <= stream->events; id++) {
        if (stream->counted[id])
            stream_send(stream, (struct record){RECORD_TOTAL, .total = stream->totals[id]});
        reset_total(stream, id);
    }
    return stream_send(stream, (struct record){RECORD_TICK, .tick = tick});
}

const struct snapshot *stream_end(struct stream *stream, int exit_code)
{
    const struct end_record end = {.target_gone = true, .exit_code = exit_code};
    return stream_send(stream, (struct record){RECORD_END, .end = end});
}
