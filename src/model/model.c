#include "model/model.h"

#include "base/os/clock.h"
#include "model/build/buckets/bucket_builder.h"
#include "model/build/evidence_time.h"
#include "model/build/metrics.h"
#include "model/build/notice_list.h"
#include "model/build/thread_registry.h"
#include "model/memory/memory_totals.h"
#include "model/programs/program_totals.h"
#include "model/timeline/timeline_builder.h"

enum {
    MAX_PIDS = 1 << 16
};

struct model {
    struct snapshot shown; /* the plain members of the next snapshot */
    uint64_t start_unix_ns;
    int32_t *pids; /* reference-counted */
    struct notice_list notices;
    uint64_t first_published; /* earlier ticks give no snapshot */
    bool started;             /* some time has been measured */

    struct dictionary *dictionary;
    struct event_totals totals;
    struct metric_set metrics;
    struct thread_registry registry;
    struct program_totals programs;

    uint32_t leading_event;
    uint32_t data_event;
    struct bucket_builder buckets;
    struct evidence_time evidence_time;
    struct memory_totals memory;
    double zeroed_values[THREAD_VALUE_COUNT]; /* the lifetime values at the last zeroing */
    double peak_resident_bytes;
    bool peak_from_kernel;
    struct timeline_builder *timeline; /* or NULL */
};

static const struct overhead_figures no_overhead = {NAN, NAN, NAN};

struct model *model_create(void)
{
    struct model *model = xcalloc(1, sizeof(*model));
    model->dictionary = dictionary_create();
    model->buckets =
        (struct bucket_builder){.dictionary = model->dictionary, .registry = &model->registry};
    model->peak_resident_bytes = NAN;
    model->shown = (struct snapshot){
        .command = "", .tag = "", .cpu_model = "", .exit_code = -1, .seconds_stddev = NAN};
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
        model->shown.lifetime_values[i] = NAN;
    for (size_t span = 0; span < SPAN_COUNT; span++)
        model->shown.overhead[span] = no_overhead;
    return model;
}

void model_destroy(struct model *model)
{
    if (!model)
        return;
    notice_list_free(&model->notices);
    refcount_release(model->pids);
    totals_free(&model->totals);
    metrics_free(&model->metrics);
    thread_registry_free(&model->registry);
    program_totals_free(&model->programs);
    memory_totals_free(&model->memory);
    buckets_free(&model->buckets);
    timeline_builder_destroy(model->timeline);
    refcount_release(model->dictionary);
    free(model);
}

void model_keep_timeline(struct model *model)
{
    model->timeline = timeline_builder_create(model->dictionary);
}

void model_skip_intervals(struct model *model)
{
    model_skip_to(model, UINT64_MAX);
}

void model_skip_to(struct model *model, uint64_t sequence)
{
    model->first_published = sequence;
}

static void take_run(struct model *model, const struct run_record *run)
{
    struct snapshot *shown = &model->shown;
    model->start_unix_ns = shown->unix_ns = run->start_unix_ns;
    shown->scope = run->scope <= SCOPE_CGROUP ? run->scope : SCOPE_PROCESSES;
    shown->command = dictionary_keep(model->dictionary, run->command);
    shown->tag = dictionary_keep(model->dictionary, run->tag);
    shown->cpu_model = dictionary_keep(model->dictionary, run->cpu_model);
    shown->machine_cpus = run->cpu_count;
    shown->pid_count = run->pid_count < MAX_PIDS ? run->pid_count : MAX_PIDS;
    refcount_release(model->pids);
    shown->pids = model->pids = refcount_create(shown->pid_count * sizeof(int32_t), NULL);
    for (size_t i = 0; i < shown->pid_count; i++)
        model->pids[i] = run->pids[i];
}

static void take_event(struct model *model, const struct event_record *record)
{
    const ptrdiff_t reused = totals_define(&model->totals, model->dictionary, record);
    if (reused < 0)
        return;
    thread_registry_forget_event(&model->registry, (size_t)reused);
    metrics_forget_event(&model->metrics, (size_t)reused);
    model->totals.events.items[reused].shown.sampled = record->id == model->leading_event;
}

static void remove_event(struct model *model, uint32_t id)
{
    struct counted_event *event = totals_find(&model->totals, id);
    if (event) {
        event->shown.removed = true;
        event->shown.sampled = false;
    }
}

static void take_total(struct model *model, const struct total_record *total)
{
    struct counted_event *event = totals_find(&model->totals, total->event);
    if (event) {
        event->total = *total;
        event->has_total = true;
    }
}

static void take_sampling(struct model *model, const struct sampling_record *sampling)
{
    vec_each (event, &model->totals.events) {
        event->shown.sampled = false;
        for (size_t i = 0; i < sampling->event_count; i++)
            event->shown.sampled |= sampling->events[i] == event->shown.id;
    }
    model->leading_event = sampling->event_count ? sampling->events[0] : 0;
    model->data_event = sampling->data_event;
    model->shown.sample_frequency = sampling->frequency;
    model->shown.sample_period = sampling->period;
    model->shown.samples_user_only = sampling->user_only;
    model->shown.sample_precision_known = sampling->precision_known;
    model->shown.sample_precision = sampling->precision;
    model->shown.call_graph =
        sampling->call_graph <= CALL_GRAPH_DWARF ? sampling->call_graph : CALL_GRAPH_NONE;
    model->shown.off_cpu = sampling->off_cpu;
    model->shown.thread_times = sampling->thread_times;
    evidence_time_change(&model->evidence_time, sampling, &model->shown);
    model->shown.waits_estimated |= sampling->waits_estimated;
}

static void take_sample(struct model *model, const struct sample_record *sample)
{
    struct counted_event *event = totals_find(&model->totals, sample->event);
    if (!event)
        return;
    event->open_samples++;
    event->period_sum += (double)sample->period;
    event->open_variance += (double)sample->period * ((double)sample->period - 1);
    model->shown.lifetime_sampling.samples += sample->event == model->leading_event;
    buckets_add_sample(&model->buckets, sample, event->serial,
                       model->shown.call_graph == CALL_GRAPH_NONE ||
                           sample->event != model->leading_event);
}

static void take_tick(struct model *model, const struct tick_record *tick)
{
    struct snapshot *shown = &model->shown;
    shown->unix_ns = model->start_unix_ns + tick->elapsed_ns;
    shown->elapsed_s = (double)tick->elapsed_ns / NS_PER_S;
    shown->delay_s = (double)tick->delay_ns / NS_PER_S;
    shown->paused = tick->paused;
    shown->threads_total[SPAN_INTERVAL] = tick->threads_total;
    shown->threads_covered[SPAN_INTERVAL] = tick->threads_covered;
    shown->resident_bytes = tick->resident_bytes;
    if (tick->resident_bytes)
        model->peak_resident_bytes = fmax(model->peak_resident_bytes, (double)tick->resident_bytes);
    memory_close(&model->memory, tick->resident_bytes);
    shown->outside[SPAN_INTERVAL] = tick->outside;
    add_outside(&shown->outside[SPAN_TOTAL], tick->outside);
    shown->sampling[SPAN_INTERVAL] = (struct sampling_figures){
        .lost = tick->lost, .dropped = tick->dropped, .throttled = tick->throttled};
    add_sampling(&shown->sampling[SPAN_TOTAL], shown->sampling[SPAN_INTERVAL]);
    add_sampling(&shown->lifetime_sampling, shown->sampling[SPAN_INTERVAL]);

    const double seconds = (double)tick->interval_ns / NS_PER_S;
    shown->seconds[SPAN_INTERVAL] = seconds;
    shown->seconds[SPAN_TOTAL] += seconds;
    shown->overhead[SPAN_INTERVAL] =
        tick->duty > 0 ? (struct overhead_figures){tick->overhead_percent, tick->duty,
                                                   tick->own_samples_percent}
                       : no_overhead;
    if (seconds > 0)
        mix_overhead(&shown->overhead[SPAN_TOTAL], shown->overhead[SPAN_INTERVAL],
                     seconds / shown->seconds[SPAN_TOTAL]);
    shown->off_cpu_seconds[SPAN_INTERVAL] = snapshot_has_times(shown) ? seconds : 0;
    shown->off_cpu_seconds[SPAN_TOTAL] += shown->off_cpu_seconds[SPAN_INTERVAL];
    const struct closed_interval interval = {
        .sequence = ++shown->sequence,
        .seconds = seconds,
        .decay = exp2(-seconds / fmax(HALF_LIFE_S, shown->delay_s)),
    };
    evidence_time_close(&model->evidence_time, tick->interval_ns, interval.decay, shown);
    model->started |= tick->interval_ns > 0;
    if (!tick->interval_ns)
        totals_discard(&model->totals);
    thread_registry_close(&model->registry, &model->totals, &interval, shown);
    totals_close(&model->totals, &interval);
    program_totals_close(&model->programs);
    metrics_close(&model->metrics, &model->totals, &interval);
    buckets_close(&model->buckets, &interval);
}

static void take_end(struct model *model, const struct end_record *end)
{
    static const struct notice_record never_started = {
        "never-started", "measuring never started, so nothing was counted; "
                         "start it with SIGUSR1 or --control, or drop --start-paused"};
    model->shown.ended = true;
    model->shown.target_gone = end->target_gone;
    model->shown.exit_code = end->exit_code;
    model->peak_from_kernel = end->peak_resident_bytes > 0;
    if (model->peak_from_kernel)
        model->peak_resident_bytes =
            fmax(model->peak_resident_bytes, (double)end->peak_resident_bytes);
    if (model->shown.paused && !model->started)
        notice_list_take(&model->notices, &never_started);
}

static void zero(struct model *model)
{
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
        model->zeroed_values[i] = fmax(model->shown.lifetime_values[i], 0);
    totals_zero(&model->totals);
    metrics_zero(&model->metrics);
    thread_registry_zero(&model->registry);
    program_totals_zero(&model->programs);
    buckets_zero(&model->buckets);
    evidence_time_zero(&model->evidence_time, &model->shown);
    model->shown.seconds[SPAN_TOTAL] = model->shown.off_cpu_seconds[SPAN_TOTAL] = 0;
    model->shown.sampling[SPAN_TOTAL] = (struct sampling_figures){0};
    model->shown.outside[SPAN_TOTAL] = (struct outside_limits){0};
}

static void publish_sampling(const struct model *model, struct snapshot_storage *storage)
{
    struct snapshot *snapshot = &storage->snapshot;
    const struct counted_event *leading = totals_find(&model->totals, model->leading_event);
    const struct counted_event *data = totals_find(&model->totals, model->data_event);
    if (leading) {
        snapshot->leading = &snapshot->events[leading - model->totals.events.items];
        for (size_t span = 0; span < SPAN_COUNT; span++)
            snapshot->sampling[span].samples = leading->samples[span];
    }
    if (data)
        snapshot->data_event = &snapshot->events[data - model->totals.events.items];
    memcpy(storage->recent_evidence_seconds, model->evidence_time.recent_seconds,
           sizeof(storage->recent_evidence_seconds));
}

static const struct snapshot *publish(struct model *model)
{
    struct snapshot_storage *storage = storage_create();
    storage->snapshot = model->shown;
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
        storage->value_sums[i] = model->shown.lifetime_values[i] - model->zeroed_values[i];
    storage->peak_resident_bytes = model->peak_resident_bytes;
    storage->peak_from_kernel = model->peak_from_kernel;
    storage_hold(storage, model->pids);
    notice_list_publish(&model->notices, storage);
    totals_publish(&model->totals, storage, model->shown.samples_user_only);
    metrics_publish(&model->metrics, &model->totals, model->dictionary, storage);
    thread_registry_publish(&model->registry, &model->totals, storage);
    program_totals_publish(&model->programs, storage);
    publish_sampling(model, storage);
    buckets_publish(&model->buckets, storage);
    memory_publish(&model->memory, storage);
    if (model->timeline)
        timeline_builder_publish(model->timeline, storage);
    return &storage->snapshot;
}

const struct snapshot *model_apply(struct model *model, const struct record *record)
{
    if (model->timeline)
        timeline_builder_take(model->timeline, record);
    switch (record->type) {
    case RECORD_RUN:
        take_run(model, &record->run);
        break;
    case RECORD_EVENT:
        take_event(model, &record->event);
        break;
    case RECORD_EVENT_REMOVED:
        remove_event(model, record->event.id);
        break;
    case RECORD_METRIC:
        metrics_define(&model->metrics, model->dictionary, &record->metric);
        break;
    case RECORD_METRIC_REMOVED:
        metrics_remove(&model->metrics, record->metric.name);
        break;
    case RECORD_SAMPLING:
        take_sampling(model, &record->sampling);
        break;
    case RECORD_NOTICE:
        notice_list_take(&model->notices, &record->notice);
        break;
    case RECORD_MODULE:
        dictionary_add_module(model->dictionary, &record->module);
        break;
    case RECORD_FUNCTION:
        dictionary_add_function(model->dictionary, &record->function);
        break;
    case RECORD_STACK:
        dictionary_add_stack(model->dictionary, &record->stack);
        break;
    case RECORD_RENAMED:
        renamed_samples_take(&model->buckets.renamed, model->dictionary, &record->renamed);
        break;
    case RECORD_OBJECT:
        dictionary_add_object(model->dictionary, &record->object);
        break;
    case RECORD_THREAD:
        thread_registry_define(&model->registry, &record->thread);
        break;
    case RECORD_SAMPLE:
        take_sample(model, &record->sample);
        break;
    case RECORD_WAIT:
        buckets_add_wait(&model->buckets, &record->wait, model->shown.waits_estimated);
        break;
    case RECORD_LINK:
        buckets_add_link(&model->buckets, &record->link);
        break;
    case RECORD_WAIT_END:
        model->shown.waits_thinned |= record->wait_end.count > 1;
        buckets_add_wait_end(&model->buckets, &record->wait_end, model->shown.sequence + 1);
        break;
    case RECORD_ACCESS:
        buckets_add_access(&model->buckets, &record->access);
        break;
    case RECORD_SYSCALLS:
        buckets_add_syscalls(&model->buckets, &record->syscalls);
        break;
    case RECORD_GROWTH:
        memory_take_growth(&model->memory, &record->growth);
        break;
    case RECORD_RETAINED:
        memory_take_retained(&model->memory, model->dictionary, &record->retained);
        break;
    case RECORD_THREAD_COUNTS:
        thread_registry_take_thread(&model->registry, &model->totals, &record->counts);
        break;
    case RECORD_CPU_COUNTS:
        thread_registry_take_cpu(&model->registry, &model->totals, &record->counts);
        break;
    case RECORD_TOTAL:
        take_total(model, &record->total);
        break;
    case RECORD_SUBTOTAL:
        totals_take_subtotal(&model->totals, &record->subtotal);
        break;
    case RECORD_PROGRAM:
        program_totals_take(&model->programs, &record->program);
        break;
    case RECORD_COMMAND:
        thread_registry_take_command(&model->registry, &record->command);
        break;
    case RECORD_TICK:
        take_tick(model, &record->tick);
        return model->shown.sequence < model->first_published ? NULL : publish(model);
    case RECORD_ZERO:
        zero(model);
        break;
    case RECORD_END:
        take_end(model, &record->end);
        return publish(model);
    }
    return NULL;
}
