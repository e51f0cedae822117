#include "collect/analyser/analyser.h"

#include "base/text/text.h"
#include "collect/analyser/emit_links.h"
#include "collect/analyser/emit_symbols.h"
#include "collect/analyser/late_names.h"
#include "collect/analyser/names_advice.h"
#include "collect/memory/retention.h"
#include "collect/notices.h"
#include "collect/syscalls/syscall_tally.h"
#include "collect/waits/wait_classifier.h"

enum {
    REASON_USER_FRAMES = 2
};

struct analyser {
    struct symbolizer *symbolizer;
    struct record_sink sink;
    struct emitted_symbols emitted;
    struct notices notices;
    struct retention retention;
    struct syscall_tally *syscalls;
    struct thread_places places;
    struct late_names late_names;
    struct names_advice advice;
    struct map reasons; /* function → its reason */
    bool callers_apart; /* call graphs were not asked for, so samples keep their one frame */
};

static void emit(const struct analyser *analyser, const struct record *record)
{
    analyser->sink.take(analyser->sink.context, record);
}

/* Returns the number of frames. */
static size_t place(struct analyser *analyser, const struct queue_sample *sample,
                    struct code_location *location,
                    const struct code_function *frames[STACK_MAX_FRAMES])
{
    if (!sample->in_guest)
        return symbolizer_place_sample(analyser->symbolizer, &sample->capture, sample->with_callers,
                                       location, frames);
    frames[0] = symbolizer_guest(analyser->symbolizer);
    *location = (struct code_location){frames[0], 0};
    return 1;
}

/* Starting a sampler's timer shows as time in the task switch, which the target spends only while
 * the sampler is on. So such a sample does not stand for the time between windows. */
static uint64_t period_of(const struct queue_sample *sample, const struct code_function *function)
{
    const bool own = sample->duty < 1 && function->module->kernel &&
                     text_starts_with(function->name, "finish_task_switch");
    return own ? (uint64_t)((double)sample->period * sample->duty) : sample->period;
}

static void take_sample(struct analyser *analyser, const struct queue_sample *sample)
{
    struct code_location location;
    const struct code_function *frames[STACK_MAX_FRAMES];
    size_t count = place(analyser, sample, &location, frames);
    const uint32_t stack = emit_stack(&analyser->emitted, frames, count);
    if (sample->leading) {
        names_advice_count(&analyser->advice, location.function);
        map_put(&analyser->places.running, sample->thread, stack);
    }
    struct record record = {.type = RECORD_SAMPLE,
                            .sample = {sample->thread, sample->event, stack, location.address,
                                       period_of(sample, location.function), 0, sample->time_ns,
                                       sample->cpu_plus_one}};
    if (sample->with_callers && analyser->callers_apart) {
        record.sample.callers = stack;
        frames[0] = location.function;
        count = 1;
        record.sample.stack = emit_stack(&analyser->emitted, frames, count);
    }
    late_names_note(&analyser->late_names,
                    &(struct late_sample){sample->capture.pid, record.sample.stack,
                                          location.address, frames, count, sample->leading});
    emit(analyser, &record);
}

static void take_access(struct analyser *analyser, const struct queue_sample *sample)
{
    struct code_location location;
    const struct code_function *frames[STACK_MAX_FRAMES];
    const size_t count = place(analyser, sample, &location, frames);
    const uint32_t stack = emit_stack(&analyser->emitted, frames, count);
    const uint32_t object = emit_object(
        &analyser->emitted,
        symbolizer_locate_data(analyser->symbolizer, sample->capture.pid, sample->data_address));
    emit(analyser, &(struct record){.type = RECORD_ACCESS,
                                    .access = {sample->thread, stack, object, sample->data_address,
                                               sample->period, sample->latency, sample->detail}});
}

/* A fault in a system call belongs to the code that made the call. */
static void take_fault(struct analyser *analyser, const struct queue_sample *sample)
{
    const struct code_function *frames[STACK_MAX_FRAMES];
    const size_t count = symbolizer_unwind(analyser->symbolizer, &sample->capture, frames);
    size_t skipped = 0;
    while (skipped + 1 < count && frames[skipped]->module->kernel)
        skipped++;
    retention_take_fault(&analyser->retention, sample,
                         emit_stack(&analyser->emitted, frames + skipped, count - skipped));
}

static enum wait_reason reason_of(struct analyser *analyser, const struct code_function *function)
{
    enum wait_reason reason = (enum wait_reason)map_get(&analyser->reasons, function->id);
    if (!reason) {
        reason = wait_reason_of(function->name);
        map_put(&analyser->reasons, function->id, reason);
    }
    return reason;
}

static void take_block(struct analyser *analyser, const struct queue_sample *sample)
{
    const struct code_function *frames[STACK_MAX_FRAMES];
    const size_t count = symbolizer_unwind(analyser->symbolizer, &sample->capture, frames);
    size_t first_user = 0;
    while (first_user < count && frames[first_user]->module->kernel)
        first_user++;
    enum wait_reason reason = wait_reason_of(sample->detail);
    for (size_t i = 0; reason == REASON_OTHER && i < count && i < first_user + REASON_USER_FRAMES;
         i++)
        reason = reason_of(analyser, frames[i]);

    /* A program that only waits has no other samples that could lead to a hint about symbols. */
    if (!map_get(&analyser->places.blocked, sample->thread))
        for (size_t i = first_user; i < count; i++)
            names_advice_count(&analyser->advice, frames[i]);
    /* The kernel's frames are left out: all end in the scheduler, and the reason sums them up. */
    const size_t skipped = first_user < count ? first_user : 0;
    const uint32_t stack = emit_stack(&analyser->emitted, frames + skipped, count - skipped);
    map_put(&analyser->places.blocked, sample->thread, map_pair(stack, reason));
}

static void take_wait(struct analyser *analyser, const struct queue_wait *wait)
{
    uint64_t place = wait->placed ? map_get(&analyser->places.blocked, wait->thread) : 0;
    if (!place) {
        const struct code_function *nowhere =
            symbolizer_locate(analyser->symbolizer, 0, 0, false).function;
        place = map_pair(emit_stack(&analyser->emitted, &nowhere, 1), REASON_UNKNOWN);
    }
    emit(analyser,
         &(struct record){.type = RECORD_WAIT,
                          .wait = {wait->thread, (uint32_t)(place >> 32), (uint32_t)place, wait->ns,
                                   wait->count, wait->ongoing, wait->began_ns}});
}

static void set_owned_notice(struct analyser *analyser, const char *key, char *text)
{
    notices_set(&analyser->notices, key, text);
    free(text);
}

static void update_names(struct analyser *analyser)
{
    late_names_emit(&analyser->late_names, &analyser->advice.nameless);
    names_advice_update(&analyser->advice, analyser->symbolizer, &analyser->notices);
    if (analyser->emitted.truncated)
        notices_set(&analyser->notices, "stacks",
                    "the table of call stacks is full, so new ones keep only their innermost "
                    "function, under [truncated]; start perftop again to see their callers");
    set_owned_notice(analyser, "runtime", symbolizer_runtime_notice(analyser->symbolizer));
    set_owned_notice(analyser, "progress", symbolizer_progress(analyser->symbolizer));
}

static void note_abandoned_download(struct analyser *analyser)
{
    char *progress = symbolizer_progress(analyser->symbolizer);
    if (progress && !symbolizer_is_reading_map(analyser->symbolizer))
        set_owned_notice(
            analyser, "progress",
            xasprintf("abandoned %s; measure for longer, or fetch it first with debuginfod-find",
                      progress));
    free(progress);
}

static void take_record(struct analyser *analyser, const struct record *record)
{
    if (record->type == RECORD_SAMPLING && record->sampling.event_count &&
        !record->sampling.user_only)
        symbolizer_expect_kernel(analyser->symbolizer);
    if (record->type == RECORD_EVENT)
        analyser->advice.imported |= record->event.from_samples;
    if (record->type == RECORD_SAMPLING)
        analyser->callers_apart = record->sampling.call_graph == CALL_GRAPH_NONE;
    if (record->type == RECORD_TICK)
        syscall_tally_flush(analyser->syscalls);
    if (record->type == RECORD_THREAD && record->thread.exited)
        syscall_tally_end_thread(analyser->syscalls, record->thread.id);
    if (record->type == RECORD_TICK)
        update_names(analyser);
    if (record->type == RECORD_TICK)
        retention_emit(&analyser->retention, analyser->sink);
    if (record->type == RECORD_END)
        note_abandoned_download(analyser);
    emit(analyser, record);
    if (record->type == RECORD_TICK)
        symbolizer_refresh(analyser->symbolizer);
    if (record->type == RECORD_THREAD)
        thread_places_update(&analyser->places, &record->thread);
}

void analyser_take(struct analyser *analyser, const struct queue_item *item)
{
    struct symbolizer *symbolizer = analyser->symbolizer;
    const struct queue_space *space = &item->space;
    switch (item->kind) {
    case QUEUE_RECORD:
        if (item->record.type == RECORD_WAIT_END)
            emit_wait_end(&analyser->emitted, &analyser->places, item->record);
        else
            take_record(analyser, &item->record);
        break;
    case QUEUE_SAMPLE:
        take_sample(analyser, &item->sample);
        break;
    case QUEUE_ACCESS:
        take_access(analyser, &item->sample);
        break;
    case QUEUE_BLOCK:
        take_block(analyser, &item->sample);
        break;
    case QUEUE_WAIT:
        take_wait(analyser, &item->wait);
        break;
    case QUEUE_LINK:
        emit_link(&analyser->emitted, &analyser->places, &item->link);
        break;
    case QUEUE_SYSCALL:
        syscall_tally_take(analyser->syscalls, &item->syscall);
        break;
    case QUEUE_FAULT:
        take_fault(analyser, &item->sample);
        break;
    case QUEUE_SIZE:
        retention_take_size(&analyser->retention, &item->size);
        break;
    case QUEUE_MAPS:
        symbolizer_load_maps(symbolizer, space->pid, space->text);
        break;
    case QUEUE_MAP:
        symbolizer_map(symbolizer, space->pid, &space->mapping);
        break;
    case QUEUE_FORK:
        if (space->pid != space->parent)
            late_names_forget(&analyser->late_names, space->pid);
        symbolizer_fork(symbolizer, space->parent, space->pid);
        break;
    case QUEUE_EXEC:
        retention_end_process(&analyser->retention, space->pid);
        late_names_forget(&analyser->late_names, space->pid);
        symbolizer_exec(symbolizer, space->pid);
        break;
    case QUEUE_EXIT:
        retention_end_process(&analyser->retention, space->pid);
        symbolizer_exit(symbolizer, space->pid);
        break;
    case QUEUE_THREAD_STACK:
        symbolizer_note_stack(symbolizer, space->pid, space->stack_pointer, space->text);
        break;
    }
}

struct analyser *analyser_create(struct symbolizer *symbolizer, struct record_sink sink)
{
    struct analyser *analyser = xcalloc(1, sizeof(*analyser));
    *analyser = (struct analyser){
        .symbolizer = symbolizer,
        .sink = sink,
        .emitted = {.sink = sink, .symbolizer = symbolizer},
        .notices = {.sink = sink},
    };
    analyser->late_names.emitted = &analyser->emitted;
    analyser->syscalls = syscall_tally_create(&analyser->emitted);
    return analyser;
}

void analyser_destroy(struct analyser *analyser)
{
    thread_places_free(&analyser->places);
    map_free(&analyser->reasons);
    names_advice_free(&analyser->advice);
    late_names_free(&analyser->late_names);
    syscall_tally_destroy(analyser->syscalls);
    emitted_symbols_free(&analyser->emitted);
    retention_free(&analyser->retention);
    notices_free(&analyser->notices);
    free(analyser);
}

void analyser_run(struct analyser_queue *queue, struct symbolizer *symbolizer,
                  struct record_sink sink)
{
    struct analyser *analyser = analyser_create(symbolizer, sink);
    for (const struct queue_item *item; (item = queue_take(queue));) {
        for (; item; item = item->next)
            analyser_take(analyser, item);
        queue_set_unverified(queue, symbolizer_unverified_stacks(symbolizer));
    }
    analyser_destroy(analyser);
}
