#include "model/timeline/timeline_builder.h"

#include <sys/param.h>

/* A wait that was under way at a tick. It is listed as it is unless its WAIT_END comes. */
struct open_wait {
    struct timeline_wait wait; /* no reason: there is none */
    uint64_t reported_ns;      /* its beginning as the stream gives it */
    bool seen;                 /* in this interval */
    bool exiting;              /* the thread, in this interval */
};

struct timeline_builder {
    struct timeline *timeline; /* reference-counted */
    struct dictionary *dictionary;
    struct map threads;                   /* by id, their indexes */
    VEC(struct open_wait) open;           /* for each of the timeline's threads */
    VEC(uint32_t) changed;                /* the threads that are `seen` or `exiting` */
    double gains[TIMELINE_MOST_COUNTERS]; /* in this interval, or NAN */
    uint64_t resident_bytes;
    uint32_t leading;
    uint64_t tosses;
    bool waits_timed; /* so the sums of waits are not needed */
    bool ended;
};

static void finish(void *object)
{
    struct timeline *timeline = object;
    vec_each (counter, &timeline->counters)
        vec_free(&counter->points);
    vec_free(&timeline->counters);
    vec_free(&timeline->threads);
    vec_free(&timeline->samples);
    vec_free(&timeline->waits);
}

static void add_thread(struct timeline_builder *builder)
{
    vec_push(&builder->timeline->threads,
             (struct timeline_thread){.name = "[other threads]", .transient = true});
    vec_push(&builder->open, (struct open_wait){0});
}

struct timeline_builder *timeline_builder_create(struct dictionary *dictionary)
{
    struct timeline_builder *builder = xcalloc(1, sizeof(*builder));
    builder->dictionary = dictionary;
    builder->timeline = refcount_create(sizeof(*builder->timeline), finish);
    builder->timeline->stride = 1;
    add_thread(builder);
    return builder;
}

void timeline_builder_destroy(struct timeline_builder *builder)
{
    if (!builder)
        return;
    refcount_release(builder->timeline);
    map_free(&builder->threads);
    vec_free(&builder->open);
    vec_free(&builder->changed);
    free(builder);
}

static uint32_t thread_index(const struct timeline_builder *builder, uint32_t id)
{
    return (uint32_t)map_get(&builder->threads, id);
}

static struct open_wait *change_thread(struct timeline_builder *builder, uint32_t index)
{
    struct open_wait *open = &builder->open.items[index];
    if (!open->seen && !open->exiting)
        vec_push(&builder->changed, index);
    return open;
}

static void take_thread(struct timeline_builder *builder, const struct thread_record *record)
{
    struct timeline *timeline = builder->timeline;
    if (!thread_index(builder, record->id) && timeline->threads.count <= TIMELINE_MOST_THREADS) {
        map_put(&builder->threads, record->id, timeline->threads.count);
        add_thread(builder);
    }
    const uint32_t index = thread_index(builder, record->id);
    if (!index)
        return;
    const uint32_t label = dictionary_add_label(builder->dictionary, record->name);
    timeline->threads.items[index] =
        (struct timeline_thread){.pid = record->pid,
                                 .tid = record->tid,
                                 .name = dictionary_label(builder->dictionary, label),
                                 .transient = record->transient};
    if (record->exited)
        change_thread(builder, index)->exiting = true;
}

/* Taking every second sample could fall in step with threads that take turns. */
static bool one_in(struct timeline_builder *builder, uint64_t many)
{
    return hash_number(++builder->tosses) % many == 0;
}

static void take_sample(struct timeline_builder *builder, const struct sample_record *record)
{
    struct timeline *timeline = builder->timeline;
    if (record->event != builder->leading || !one_in(builder, timeline->stride))
        return;
    vec_push(&timeline->samples,
             (struct timeline_sample){
                 .ns = record->time_ns,
                 .period = record->period,
                 .thread = thread_index(builder, record->thread),
                 .stack = dictionary_check(builder->dictionary, DICTIONARY_STACKS, record->stack),
                 .event = record->event,
                 .cpu_plus_one = record->cpu_plus_one});
    if (timeline->samples.count < TIMELINE_MOST_SAMPLES)
        return;
    size_t kept = 0;
    vec_each (sample, &timeline->samples)
        if (one_in(builder, 2))
            timeline->samples.items[kept++] = *sample;
    timeline->samples.count = kept;
    timeline->stride *= 2;
}

static uint64_t wait_length(const struct timeline_wait *wait)
{
    return wait->extent == EXTENT_SUM ? wait->blocked_ns : wait->ended_ns - wait->began_ns;
}

static int compare_lengths(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void drop_shorter_half(struct timeline *timeline)
{
    uint64_t *lengths = xcalloc(timeline->waits.count, sizeof(*lengths));
    for (size_t i = 0; i < timeline->waits.count; i++)
        lengths[i] = wait_length(&timeline->waits.items[i]);
    qsort(lengths, timeline->waits.count, sizeof(*lengths), compare_lengths);
    const uint64_t median = lengths[timeline->waits.count / 2];
    free(lengths);
    size_t kept = 0;
    vec_each (wait, &timeline->waits)
        if (wait_length(wait) > median)
            timeline->waits.items[kept++] = *wait;
    timeline->waits.count = kept;
    timeline->least_wait_ns = median + (median < UINT64_MAX);
}

static void add_wait(struct timeline *timeline, struct timeline_wait wait)
{
    if (wait_length(&wait) >= timeline->least_wait_ns)
        vec_push(&timeline->waits, wait);
    if (timeline->waits.count >= TIMELINE_MOST_WAITS)
        drop_shorter_half(timeline);
}

static void close_wait(struct timeline *timeline, struct open_wait *open)
{
    if (open->wait.reason && open->wait.ended_ns > open->wait.began_ns)
        add_wait(timeline, open->wait);
    open->wait.reason = REASON_NONE;
}

static void note_timed_wait(struct timeline_builder *builder)
{
    if (!builder->waits_timed)
        builder->timeline->waits.count = builder->timeline->least_wait_ns = 0;
    builder->waits_timed = true;
}

static void take_wait(struct timeline_builder *builder, const struct wait_record *record)
{
    struct timeline *timeline = builder->timeline;
    struct timeline_wait wait = {
        .began_ns = timeline->end_ns,
        .thread = thread_index(builder, record->thread),
        .stack = dictionary_check(builder->dictionary, DICTIONARY_STACKS, record->stack),
        .count = 1,
        .reason = record->reason,
        .extent = record->ongoing ? EXTENT_PART : EXTENT_SUM,
    };
    if (!record->ongoing) {
        wait.blocked_ns = record->ns;
        if (!builder->waits_timed)
            add_wait(timeline, wait);
        return;
    }
    note_timed_wait(builder);
    if (!wait.thread)
        return;
    struct open_wait *open = change_thread(builder, wait.thread);
    open->seen = true;
    const bool carries_on = open->wait.reason && open->reported_ns == record->began_ns &&
                            (record->began_ns || open->wait.ended_ns == timeline->end_ns);
    if (carries_on)
        wait.began_ns = open->wait.began_ns;
    else if (record->began_ns)
        wait.began_ns = MAX(record->began_ns, timeline->start_ns);
    if (!carries_on)
        close_wait(timeline, open);
    open->wait = wait;
    open->reported_ns = record->began_ns;
}

static void take_wait_end(struct timeline_builder *builder, const struct wait_end_record *record)
{
    struct timeline *timeline = builder->timeline;
    const uint32_t thread = thread_index(builder, record->thread);
    struct open_wait *open = &builder->open.items[thread];
    note_timed_wait(builder);
    if (open->reported_ns == record->began_ns)
        open->wait.reason = REASON_NONE;
    const uint64_t began_ns = MAX(record->began_ns, timeline->start_ns);
    add_wait(timeline,
             (struct timeline_wait){
                 .began_ns = began_ns,
                 .ended_ns = MAX(record->began_ns + record->ns, began_ns),
                 .thread = thread,
                 .stack = dictionary_check(builder->dictionary, DICTIONARY_STACKS, record->stack),
                 .count = record->count,
                 .cpu_plus_one = record->cpu_plus_one,
                 .reason = record->reason,
                 .extent = began_ns > record->began_ns ? EXTENT_PART : EXTENT_WHOLE});
}

static void take_gain(struct timeline_builder *builder, uint32_t event, double gain)
{
    struct timeline *timeline = builder->timeline;
    size_t index = 0;
    while (index < timeline->counters.count && timeline->counters.items[index].event != event)
        index++;
    if (!isfinite(gain) || index == TIMELINE_MOST_COUNTERS)
        return;
    if (index == timeline->counters.count) {
        struct timeline_counter counter = {.event = event};
        vec_push(&counter.points, (struct timeline_point){timeline->end_ns, 0});
        vec_push(&timeline->counters, counter);
    }
    builder->gains[index] = gain;
}

static void add_point(struct timeline_counter *counter, struct timeline_point point)
{
    vec_push(&counter->points, point);
    if (counter->points.count < TIMELINE_MOST_POINTS)
        return;
    struct timeline_point *points = counter->points.items;
    size_t kept = 1;
    for (size_t i = 1; i < counter->points.count; i += 2) {
        const size_t last = MIN(i + 1, counter->points.count - 1);
        points[kept++] = (struct timeline_point){
            points[last].ns, points[i].gain + (last > i ? points[last].gain : 0)};
    }
    counter->points.count = kept;
}

static void close_counters(struct timeline_builder *builder, const struct tick_record *tick,
                           uint64_t now)
{
    if (tick->resident_bytes) {
        take_gain(builder, 0, (double)tick->resident_bytes - (double)builder->resident_bytes);
        builder->resident_bytes = tick->resident_bytes;
    }
    for (size_t i = 0; i < builder->timeline->counters.count; i++) {
        struct timeline_counter *counter = &builder->timeline->counters.items[i];
        const bool measured = !isnan(builder->gains[i]) && (tick->interval_ns || !counter->event);
        counter->gaps += !measured && counter->event;
        if (measured || counter->event)
            add_point(counter, (struct timeline_point){now, measured ? builder->gains[i] : 0});
        builder->gains[i] = NAN;
    }
}

/* What came without a time is the last in its table, and belongs to the interval that ends now. */
static void place_untimed(struct timeline *timeline, uint64_t now)
{
    size_t first = timeline->samples.count;
    while (first && !timeline->samples.items[first - 1].ns)
        first--;
    const size_t count = timeline->samples.count - first;
    for (size_t i = 0; i < count; i++)
        timeline->samples.items[first + i].ns =
            MAX(timeline->end_ns + (now - timeline->end_ns) / count * (i + 1), 1);
    timeline->untimed |= count > 0;
    for (size_t i = timeline->waits.count; i-- > 0;) {
        struct timeline_wait *wait = &timeline->waits.items[i];
        if (wait->extent != EXTENT_SUM || wait->ended_ns)
            break;
        wait->ended_ns = MAX(now, 1);
    }
}

static void take_tick(struct timeline_builder *builder, const struct tick_record *tick)
{
    struct timeline *timeline = builder->timeline;
    const uint64_t now = MAX(tick->elapsed_ns, timeline->end_ns);
    close_counters(builder, tick, now);
    place_untimed(timeline, now);
    vec_each (index, &builder->changed) {
        struct open_wait *open = &builder->open.items[*index];
        if (open->seen)
            open->wait.ended_ns = now;
        if (open->exiting)
            timeline->threads.items[*index].exited_ns = now;
        open->seen = open->exiting = false;
    }
    builder->changed.count = 0;
    timeline->end_ns = now;
}

static void take_end(struct timeline_builder *builder)
{
    struct timeline *timeline = builder->timeline;
    place_untimed(timeline, timeline->end_ns);
    vec_each (open, &builder->open)
        close_wait(timeline, open);
    builder->ended = true;
}

static void zero(struct timeline_builder *builder)
{
    struct timeline *timeline = builder->timeline;
    vec_each (counter, &timeline->counters)
        vec_free(&counter->points);
    vec_each (open, &builder->open)
        open->wait.reason = REASON_NONE;
    timeline->samples.count = timeline->waits.count = timeline->counters.count = 0;
    timeline->start_ns = timeline->end_ns;
    timeline->stride = 1;
    timeline->least_wait_ns = builder->resident_bytes = 0;
}

void timeline_builder_take(struct timeline_builder *builder, const struct record *record)
{
    if (builder->ended)
        return;
    switch (record->type) {
    case RECORD_SAMPLING:
        builder->leading = record->sampling.event_count ? record->sampling.events[0] : 0;
        break;
    case RECORD_THREAD:
        take_thread(builder, &record->thread);
        break;
    case RECORD_SAMPLE:
        take_sample(builder, &record->sample);
        break;
    case RECORD_WAIT:
        take_wait(builder, &record->wait);
        break;
    case RECORD_WAIT_END:
        take_wait_end(builder, &record->wait_end);
        break;
    case RECORD_TOTAL:
        if (record->total.event &&
            (record->total.status == STATUS_OK || record->total.status == STATUS_PARTIAL))
            take_gain(builder, record->total.event, record->total.count);
        break;
    case RECORD_TICK:
        take_tick(builder, &record->tick);
        break;
    case RECORD_ZERO:
        zero(builder);
        break;
    case RECORD_END:
        take_end(builder);
        break;
    default:
        break;
    }
}

void timeline_builder_publish(const struct timeline_builder *builder,
                              struct snapshot_storage *storage)
{
    if (!builder->ended)
        return;
    storage_hold(storage, builder->timeline);
    storage->timeline = builder->timeline;
}
