#include "model/model.h"

#include "base/os/clock.h"
#include "model/build/evidence_time.h"
#include "model/build/metrics.h"
#include "model/build/renamed_samples.h"
#include "model/build/thread_registry.h"
#include "model/build/wait_records.h"
#include "model/memory/memory_totals.h"
#include "model/programs/program_totals.h"
#include "model/query/data.h"
#include "model/syscalls/syscall_buckets.h"
#include "model/timeline/timeline_builder.h"

enum {
    MAX_NOTICES = 64,
    MAX_NOTICE_BYTES = 2048,
    MAX_PIDS = 1 << 16,
};

struct model_notice {
    char *key;
    char *text;
};

struct model {
    struct snapshot shown; /* the plain members of the next snapshot */
    uint64_t start_unix_ns;
    int32_t *pids; /* reference-counted */
    VEC(struct model_notice) notices;
    uint64_t first_published; /* earlier ticks give no snapshot */
    bool started;             /* some time has been measured */

    struct dictionary *dictionary;
    struct event_totals totals;
    struct metric_set metrics;
    struct thread_registry registry;
    struct program_totals programs;

    uint32_t leading_event;
    uint32_t data_event;
    struct slow_wait_log slow_waits;
    struct renamed_samples renamed;
    struct bucket_table open_buckets;
    const struct bucket_block *buckets;
    size_t new_bucket_bytes; /* made for the last interval */
    double recent_seconds;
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
    vec_each (notice, &model->notices) {
        free(notice->key);
        free(notice->text);
    }
    vec_free(&model->notices);
    refcount_release(model->pids);
    totals_free(&model->totals);
    metrics_free(&model->metrics);
    thread_registry_free(&model->registry);
    program_totals_free(&model->programs);
    slow_waits_free(&model->slow_waits);
    memory_totals_free(&model->memory);
    timeline_builder_destroy(model->timeline);
    renamed_samples_free(&model->renamed);
    bucket_table_free(&model->open_buckets);
    refcount_release(model->buckets);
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
    if (reused >= 0)
        thread_registry_forget_event(&model->registry, (size_t)reused);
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

static void take_notice(struct model *model, const struct notice_record *record)
{
    size_t at = 0;
    while (at < model->notices.count && strcmp(model->notices.items[at].key, record->key) != 0)
        at++;
    if (at == MAX_NOTICES)
        return;
    if (at == model->notices.count)
        vec_push(&model->notices,
                 (struct model_notice){.key = xstrndup(record->key, MAX_NOTICE_BYTES)});
    struct model_notice *notice = &model->notices.items[at];
    free(notice->text);
    if (*record->text) {
        notice->text = xstrndup(record->text, MAX_NOTICE_BYTES);
        return;
    }
    free(notice->key);
    memmove(notice, notice + 1, (--model->notices.count - at) * sizeof(*notice));
}

static struct bucket make_bucket(struct model *model, enum bucket_kind kind, uint32_t thread,
                                 uint32_t stack, uint64_t weight, double count)
{
    struct bucket bucket = {
        .key = thread_registry_key(&model->registry, model->dictionary, thread),
        .weight = (double)weight,
        .count = count,
        .squares = (double)weight * (double)weight,
        .recent_weight = (float)weight,
        .recent_count = (float)count,
        .recent_squares = (float)weight * (float)weight,
    };
    bucket.key.kind = (uint16_t)kind;
    bucket.key.stack = dictionary_check(model->dictionary, DICTIONARY_STACKS, stack);
    return bucket;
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
    struct bucket bucket =
        make_bucket(model, BUCKET_SAMPLE, sample->thread, sample->stack, sample->period, 1);
    bucket.key.subject = event->serial;
    bucket.key.address = sample->address;
    bucket.key.shallow =
        model->shown.call_graph == CALL_GRAPH_NONE || sample->event != model->leading_event;
    bucket_table_add(&model->open_buckets, &bucket);
    if (sample->callers) {
        bucket =
            make_bucket(model, BUCKET_CALLERS, sample->thread, sample->callers, sample->period, 1);
        bucket_table_add(&model->open_buckets, &bucket);
    }
}

static void take_wait(struct model *model, const struct wait_record *wait)
{
    const double count = model->shown.waits_estimated ? NAN : (double)wait->count;
    struct bucket bucket =
        make_bucket(model, BUCKET_WAIT, wait->thread, wait->stack, wait->ns, count);
    bucket.key.subject = wait->reason;
    bucket_table_add(&model->open_buckets, &bucket);
}

static void take_link(struct model *model, const struct link_record *link)
{
    struct bucket bucket = make_bucket(model, BUCKET_LINK, link->thread, link->stack, link->ns, 1);
    link_fill_bucket(&bucket, model->dictionary, link);
    bucket_table_add(&model->open_buckets, &bucket);
}

static void take_wait_end(struct model *model, const struct wait_end_record *end)
{
    struct bucket bucket =
        make_bucket(model, BUCKET_WAIT_END, end->thread, end->stack, end->ns, end->count);
    wait_end_fill_bucket(&bucket, end);
    model->shown.waits_thinned |= end->count > 1;
    bucket_table_add(&model->open_buckets, &bucket);
    slow_waits_take(&model->slow_waits, &bucket, end, model->shown.sequence + 1);
}

static void take_access(struct model *model, const struct access_record *access)
{
    struct bucket bucket =
        make_bucket(model, BUCKET_ACCESS, access->thread, access->stack, access->period, 1);
    bucket.key.subject = dictionary_check(model->dictionary, DICTIONARY_OBJECTS, access->object);
    bucket.key.address = access->address - access->address % DATA_LINE_BYTES;
    bucket.key.source = (uint16_t)dictionary_add_label(model->dictionary, access->source);
    bucket.latency = (float)access->latency;
    bucket.timed = access->latency ? 1 : 0;
    bucket_table_add(&model->open_buckets, &bucket);
}

static void close_buckets(struct model *model, const struct closed_interval *interval)
{
    size_t new_buckets = model->open_buckets.buckets.count;
    new_buckets += renamed_samples_apply(&model->renamed, &model->open_buckets, &model->buckets);
    if (model->buckets && bucket_chain_is_long(model->buckets)) {
        const struct bucket_block *merged =
            thread_registry_merge_buckets(&model->registry, model->buckets);
        refcount_release(model->buckets);
        model->buckets = merged;
        new_buckets += merged->count;
    }
    model->buckets = bucket_block_create(&model->open_buckets, model->buckets, interval->decay);
    model->new_bucket_bytes = sizeof(struct bucket_block) + new_buckets * sizeof(struct bucket);
    model->recent_seconds = model->recent_seconds * interval->decay + interval->seconds;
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
    close_buckets(model, &interval);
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
        take_notice(model, &never_started);
}

static void zero(struct model *model)
{
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
        model->zeroed_values[i] = fmax(model->shown.lifetime_values[i], 0);
    totals_zero(&model->totals);
    metrics_zero(&model->metrics);
    thread_registry_zero(&model->registry);
    program_totals_zero(&model->programs);
    refcount_release(model->buckets);
    model->buckets = NULL;
    model->slow_waits.slow.count = 0;
    model->recent_seconds = 0;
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
    storage_set_samples(storage, model->dictionary, model->buckets);
    storage->size += model->new_bucket_bytes;
    storage->recent_seconds = model->recent_seconds;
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
    struct snapshot_notice *notices =
        storage_allocate(storage, model->notices.count, sizeof(*notices));
    storage->snapshot.notices = notices;
    storage->snapshot.notice_count = model->notices.count;
    vec_each (notice, &model->notices)
        *notices++ = (struct snapshot_notice){.key = storage_text(storage, notice->key),
                                              .text = storage_text(storage, notice->text)};
    totals_publish(&model->totals, storage, model->shown.samples_user_only);
    metrics_publish(&model->metrics, &model->totals, model->dictionary, storage);
    thread_registry_publish(&model->registry, &model->totals, storage);
    program_totals_publish(&model->programs, storage);
    publish_sampling(model, storage);
    memory_publish(&model->memory, storage);
    slow_waits_publish(&model->slow_waits, storage);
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
        take_notice(model, &record->notice);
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
        renamed_samples_take(&model->renamed, model->dictionary, &record->renamed);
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
        take_wait(model, &record->wait);
        break;
    case RECORD_LINK:
        take_link(model, &record->link);
        break;
    case RECORD_WAIT_END:
        take_wait_end(model, &record->wait_end);
        break;
    case RECORD_ACCESS:
        take_access(model, &record->access);
        break;
    case RECORD_SYSCALLS:
        syscall_buckets_add(
            &model->open_buckets, model->dictionary,
            thread_registry_key(&model->registry, model->dictionary, record->syscalls.thread),
            &record->syscalls);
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
