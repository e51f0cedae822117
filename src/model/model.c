#include "model/model.h"

#include <string.h>

#include "base/os/clock.h"
#include "model/build/metrics.h"
#include "model/build/thread_registry.h"
#include "model/query/data.h"

enum {
    MAX_NOTICES = 64,
    MAX_NOTICE_BYTES = 2048,
    MAX_PIDS = 1 << 16,
};

struct notice {
    char *key;
    char *text;
};

struct model {
    struct snapshot shown; /* the plain members of the next snapshot */
    uint64_t start_unix_ns;
    int32_t *pids; /* shared */
    VEC(struct notice) notices;
    bool skip_intervals;
    bool started; /* some time has been measured */

    struct dictionary *dictionary;
    struct tally tally;
    struct derived derived;
    struct roster roster;

    uint32_t leading_event;
    uint32_t data_event;
    struct cell_table open_cells;
    const struct cell_block *cells;
    size_t new_cell_bytes; /* made for the last interval */
    double recent_seconds;
    double recent_off_cpu_seconds;
};

struct model *model_create(void)
{
    struct model *model = xcalloc(1, sizeof(*model));
    model->dictionary = dictionary_create();
    model->shown = (struct snapshot){
        .command = "", .tag = "", .cpu_model = "", .exit_code = -1, .seconds_stddev = NAN};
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
    shared_release(model->pids);
    tally_free(&model->tally);
    derived_free(&model->derived);
    roster_free(&model->roster);
    cell_table_free(&model->open_cells);
    shared_release(model->cells);
    shared_release(model->dictionary);
    free(model);
}

void model_skip_intervals(struct model *model)
{
    model->skip_intervals = true;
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
    shared_release(model->pids);
    shown->pids = model->pids = shared_create(shown->pid_count * sizeof(int32_t), NULL);
    for (size_t i = 0; i < shown->pid_count; i++)
        model->pids[i] = run->pids[i];
}

static void take_event(struct model *model, const struct event_record *record)
{
    const ptrdiff_t reused = tally_define(&model->tally, model->dictionary, record);
    if (reused >= 0)
        roster_forget_event(&model->roster, (size_t)reused);
}

static void remove_event(struct model *model, uint32_t id)
{
    struct tallied_event *event = tally_find(&model->tally, id);
    if (event) {
        event->shown.removed = true;
        event->shown.sampled = false;
    }
}

static void take_total(struct model *model, const struct total_record *total)
{
    struct tallied_event *event = tally_find(&model->tally, total->event);
    if (event) {
        event->total = *total;
        event->has_total = true;
    }
}

static void take_sampling(struct model *model, const struct sampling_record *sampling)
{
    vec_each (event, &model->tally.events) {
        event->shown.sampled = false;
        for (size_t i = 0; i < sampling->event_count; i++)
            event->shown.sampled |= sampling->events[i] == event->shown.id;
    }
    model->leading_event = sampling->event_count ? sampling->events[0] : 0;
    model->data_event = sampling->data_event;
    model->shown.sample_frequency = sampling->frequency;
    model->shown.sample_period = sampling->period;
    model->shown.samples_user_only = sampling->user_only;
    model->shown.call_graph =
        sampling->call_graph <= CALL_GRAPH_DWARF ? sampling->call_graph : CALL_GRAPH_NONE;
    model->shown.off_cpu = sampling->off_cpu;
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
        vec_push(&model->notices, (struct notice){.key = xstrndup(record->key, MAX_NOTICE_BYTES)});
    struct notice *notice = &model->notices.items[at];
    free(notice->text);
    if (*record->text) {
        notice->text = xstrndup(record->text, MAX_NOTICE_BYTES);
        return;
    }
    free(notice->key);
    memmove(notice, notice + 1, (--model->notices.count - at) * sizeof(*notice));
}

static struct cell make_cell(struct model *model, enum cell_kind kind, uint32_t thread,
                             uint32_t stack, uint64_t weight, double count)
{
    struct cell cell = {
        .key = roster_key(&model->roster, model->dictionary, thread),
        .weight = (double)weight,
        .count = count,
        .recent_weight = (float)weight,
        .recent_count = (float)count,
    };
    cell.key.kind = (uint16_t)kind;
    cell.key.stack = dictionary_check(model->dictionary, DICTIONARY_STACKS, stack);
    return cell;
}

static void take_sample(struct model *model, const struct sample_record *sample)
{
    struct tallied_event *event = tally_find(&model->tally, sample->event);
    if (!event)
        return;
    event->open_samples++;
    event->period_sum += (double)sample->period;
    model->shown.lifetime_sampling.samples += sample->event == model->leading_event;
    struct cell cell =
        make_cell(model, CELL_SAMPLE, sample->thread, sample->stack, sample->period, 1);
    cell.key.subject = event->serial;
    cell.key.address = sample->address;
    cell.key.shallow =
        model->shown.call_graph == CALL_GRAPH_NONE || sample->event != model->leading_event;
    cell_table_add(&model->open_cells, &cell);
}

static void take_wait(struct model *model, const struct wait_record *wait)
{
    const double count = model->shown.waits_estimated ? NAN : (double)wait->count;
    struct cell cell = make_cell(model, CELL_WAIT, wait->thread, wait->stack, wait->ns, count);
    cell.key.subject = wait->reason;
    cell_table_add(&model->open_cells, &cell);
}

static void take_access(struct model *model, const struct access_record *access)
{
    struct cell cell =
        make_cell(model, CELL_ACCESS, access->thread, access->stack, access->period, 1);
    cell.key.subject = dictionary_check(model->dictionary, DICTIONARY_OBJECTS, access->object);
    cell.key.address = access->address - access->address % DATA_LINE_BYTES;
    cell.key.source = (uint16_t)dictionary_add_label(model->dictionary, access->source);
    cell.latency = (float)access->latency;
    cell.timed = access->latency ? 1 : 0;
    cell_table_add(&model->open_cells, &cell);
}

static void close_cells(struct model *model, const struct interval *interval)
{
    size_t new_cells = model->open_cells.cells.count;
    if (model->cells && cell_chain_is_long(model->cells)) {
        const struct cell_block *merged = roster_merge_cells(&model->roster, model->cells);
        shared_release(model->cells);
        model->cells = merged;
        new_cells += merged->count;
    }
    model->cells = cell_block_create(&model->open_cells, model->cells, interval->decay);
    model->new_cell_bytes = sizeof(struct cell_block) + new_cells * sizeof(struct cell);
    model->recent_seconds = model->recent_seconds * interval->decay + interval->seconds;
    model->recent_off_cpu_seconds = model->recent_off_cpu_seconds * interval->decay +
                                    model->shown.off_cpu_seconds[SPAN_INTERVAL];
}

static void add_losses(struct sampling_figures *figures, const struct tick_record *tick)
{
    figures->lost += tick->lost;
    figures->dropped += tick->dropped;
    figures->throttled += tick->throttled;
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
    shown->sampling[SPAN_INTERVAL] = (struct sampling_figures){0};
    add_losses(&shown->sampling[SPAN_INTERVAL], tick);
    add_losses(&shown->sampling[SPAN_TOTAL], tick);
    add_losses(&shown->lifetime_sampling, tick);

    const double seconds = (double)tick->interval_ns / NS_PER_S;
    shown->seconds[SPAN_INTERVAL] = seconds;
    shown->seconds[SPAN_TOTAL] += seconds;
    shown->off_cpu_seconds[SPAN_INTERVAL] = shown->off_cpu ? seconds : 0;
    shown->off_cpu_seconds[SPAN_TOTAL] += shown->off_cpu_seconds[SPAN_INTERVAL];
    const struct interval interval = {
        .sequence = ++shown->sequence,
        .seconds = seconds,
        .decay = exp2(-seconds / fmax(HALF_LIFE_S, shown->delay_s)),
    };
    model->started |= tick->interval_ns > 0;
    if (!tick->interval_ns)
        tally_discard(&model->tally);
    roster_close(&model->roster, &model->tally, &interval, shown->off_cpu);
    tally_close(&model->tally, &interval);
    derived_close(&model->derived, &model->tally, &interval);
    close_cells(model, &interval);
}

static void take_end(struct model *model, const struct end_record *end)
{
    static const struct notice_record never_started = {
        "never-started", "measuring never started, so nothing was counted; "
                         "start it with SIGUSR1 or --control, or drop --start-paused"};
    model->shown.ended = true;
    model->shown.target_gone = end->target_gone;
    model->shown.exit_code = end->exit_code;
    if (model->shown.paused && !model->started)
        take_notice(model, &never_started);
}

static void zero(struct model *model)
{
    tally_zero(&model->tally);
    derived_zero(&model->derived);
    roster_zero(&model->roster);
    shared_release(model->cells);
    model->cells = NULL;
    model->recent_seconds = model->recent_off_cpu_seconds = 0;
    model->shown.seconds[SPAN_TOTAL] = model->shown.off_cpu_seconds[SPAN_TOTAL] = 0;
    model->shown.sampling[SPAN_TOTAL] = (struct sampling_figures){0};
}

static void publish_sampling(const struct model *model, struct store *store)
{
    struct snapshot *snapshot = &store->snapshot;
    const struct tallied_event *leading = tally_find(&model->tally, model->leading_event);
    const struct tallied_event *data = tally_find(&model->tally, model->data_event);
    if (leading) {
        snapshot->leading = &snapshot->events[leading - model->tally.events.items];
        for (size_t span = 0; span < SPAN_COUNT; span++)
            snapshot->sampling[span].samples = leading->samples[span];
    }
    if (data)
        snapshot->data_event = &snapshot->events[data - model->tally.events.items];
    store_hold(store, model->dictionary);
    store->dictionary = model->dictionary;
    store->function_count = dictionary_size(model->dictionary, DICTIONARY_FUNCTIONS);
    store_hold(store, model->cells);
    store->cells = model->cells;
    store->size += model->new_cell_bytes;
    store->recent_seconds = model->recent_seconds;
    store->recent_off_cpu_seconds = model->recent_off_cpu_seconds;
}

static const struct snapshot *publish(struct model *model)
{
    struct store *store = store_create();
    store->snapshot = model->shown;
    store_hold(store, model->pids);
    struct snapshot_notice *notices = store_allocate(store, model->notices.count, sizeof(*notices));
    store->snapshot.notices = notices;
    store->snapshot.notice_count = model->notices.count;
    vec_each (notice, &model->notices)
        *notices++ = (struct snapshot_notice){.key = store_text(store, notice->key),
                                              .text = store_text(store, notice->text)};
    tally_publish(&model->tally, store, model->shown.samples_user_only);
    derived_publish(&model->derived, &model->tally, model->dictionary, store);
    roster_publish(&model->roster, &model->tally, store);
    publish_sampling(model, store);
    return &store->snapshot;
}

const struct snapshot *model_apply(struct model *model, const struct record *record)
{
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
        derived_define(&model->derived, model->dictionary, &record->metric);
        break;
    case RECORD_METRIC_REMOVED:
        derived_remove(&model->derived, record->metric.name);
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
    case RECORD_OBJECT:
        dictionary_add_object(model->dictionary, &record->object);
        break;
    case RECORD_THREAD:
        roster_define(&model->roster, &record->thread);
        break;
    case RECORD_SAMPLE:
        take_sample(model, &record->sample);
        break;
    case RECORD_WAIT:
        take_wait(model, &record->wait);
        break;
    case RECORD_ACCESS:
        take_access(model, &record->access);
        break;
    case RECORD_THREAD_COUNTS:
        roster_take_thread(&model->roster, &model->tally, &record->counts);
        break;
    case RECORD_CPU_COUNTS:
        roster_take_cpu(&model->roster, &model->tally, &record->counts);
        break;
    case RECORD_TOTAL:
        take_total(model, &record->total);
        break;
    case RECORD_TICK:
        take_tick(model, &record->tick);
        return model->skip_intervals ? NULL : publish(model);
    case RECORD_ZERO:
        zero(model);
        break;
    case RECORD_END:
        take_end(model, &record->end);
        return publish(model);
    }
    return NULL;
}
