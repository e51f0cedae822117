#include "import/file_samples.h"

#include "base/number.h"

static struct queue_sample describe(struct file_samples *samples,
                                    const struct kernel_record *record,
                                    const struct file_thread *thread, uint64_t now)
{
    const struct kernel_sample *sample = &record->sample;
    const bool unwindable = samples->native && sample->stack_size;
    samples->findings->foreign_stacks |= !samples->native && sample->stack_size;
    return (struct queue_sample){
        .thread = thread->id,
        .in_guest = sample->in_guest,
        .duty = 1,
        .time_ns = record->time ? (now ? now : 1) : 0,
        .cpu_plus_one = (uint32_t)record->cpu + 1,
        .capture = {.pid = recorded_pid(record->pid),
                    .ip = sample->ip,
                    .in_kernel = sample->in_kernel,
                    .chain = sample->chain,
                    .chain_length = sample->chain_length,
                    .copy_first = unwindable,
                    .registers = samples->native ? sample->registers : NULL,
                    .register_mask = samples->native ? sample->register_mask : 0,
                    .abi_32 = sample->abi_32,
                    .memory = sample->stack,
                    .memory_size = sample->stack_size},
        .data_address = sample->address,
        .latency = sample->latency,
        .detail = "",
    };
}

static void count_time(struct file_samples *samples, struct file_thread *thread,
                       const struct kernel_record *record, uint64_t ns)
{
    const struct file_events *events = samples->threads->events;
    if (!record->tid && record->sample.in_kernel) {
        samples->findings->idle_samples++;
        return;
    }
    if (!events->has_switches)
        file_threads_count(samples->threads, thread, record->cpu, events->cpu_time, (double)ns);
    file_threads_count(samples->threads, thread, record->cpu,
                       record->sample.in_kernel ? events->system_time : events->user_time,
                       (double)ns);
}

static void note_sampled(struct file_samples *samples, size_t event)
{
    const struct file_event_use *use = &samples->threads->events->uses.items[event];
    samples->sampled[use->id] = samples->sampled[use->joined] = true;
}

static void take_period(struct file_samples *samples, const struct perf_file_record *taken,
                        size_t event, uint64_t period, uint64_t now)
{
    const struct kernel_record *record = &taken->decoded;
    struct file_threads *threads = samples->threads;
    const struct file_events *events = threads->events;
    const struct file_event_use *use = &events->uses.items[event];
    const bool has_callers =
        samples->header->events.items[taken->event].attr.sample_type & PERF_SAMPLE_CALLCHAIN;
    struct file_thread *thread = file_threads_measured(threads, record);
    struct queue_item item = {.sample = describe(samples, record, thread, now)};
    item.sample.period = period;
    samples->findings->samples++;
    const uint32_t ids[] = {use->joined, use->id};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        if (!ids[i])
            continue;
        file_threads_count(threads, thread, record->cpu, ids[i], (double)period);
        if (ids[i] == events->clock)
            count_time(samples, thread, record, period);
        item.kind = QUEUE_SAMPLE;
        item.sample.event = ids[i];
        item.sample.leading = ids[i] == events->leading;
        item.sample.with_callers = has_callers && item.sample.leading;
        analyser_take(threads->analyser, &item);
        if (ids[i] == events->data && record->sample.address && !record->sample.in_guest) {
            item.kind = QUEUE_ACCESS;
            item.sample.detail = decode_data_source(record->sample.data_source);
            analyser_take(threads->analyser, &item);
        }
    }
    if (use->marks_blocks && events->has_waits && record->tid > 0) {
        item.kind = QUEUE_BLOCK;
        item.sample.detail = "";
        analyser_take(threads->analyser, &item);
        thread->placed = true;
    }
}

/* With the modifier S, a group's leader reads every member. What each has gained since the last
 * sample is its period. */
void file_samples_take(struct file_samples *samples, const struct perf_file_record *taken,
                       uint64_t now)
{
    const struct kernel_record *record = &taken->decoded;
    const struct kernel_counts *counts = &record->sample.counts;
    const bool per_thread = samples->header->events.items[taken->event].attr.inherit;
    note_sampled(samples, taken->event);
    if (!counts->count)
        take_period(samples, taken, taken->event, record->sample.period, now);
    for (size_t i = 0; i < counts->count; i++) {
        const uint64_t *entry = counts->words + i * counts->stride;
        const uint64_t id = entry[counts->id_at];
        const uint64_t number = map_get(&samples->header->events_by_id, id);
        const uint64_t key = hash_number(id) + (per_thread ? (uint32_t)record->tid : 0);
        const uint64_t gain = saturating_sub(entry[0], map_get(&samples->last_counts, key));
        if (number)
            note_sampled(samples, (size_t)number - 1);
        if (!number || !gain)
            continue;
        map_put(&samples->last_counts, key, entry[0]);
        take_period(samples, taken, (size_t)number - 1, gain, now);
    }
}

void file_samples_free(struct file_samples *samples)
{
    map_free(&samples->last_counts);
}
