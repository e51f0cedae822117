#include "collect/analyser/analyser.h"

#include "collect/analyser/emit_symbols.h"
#include "collect/notices.h"
#include "collect/waits/wait_classifier.h"

/* A module earns advice once its nameless code holds this much of enough samples. */
enum {
    ADVICE_PERCENT = 10,
    ADVICE_SAMPLES = 50,
    REASON_USER_FRAMES = 2
};

struct block_place {
    uint32_t stack;
    enum wait_reason reason;
};

struct analyser {
    struct symbolizer *symbolizer;
    struct record_sink sink;
    struct definitions definitions;
    struct notices notices;
    struct map places;   /* thread → where it last blocked */
    struct map reasons;  /* function → its reason */
    struct map nameless; /* module → samples */
    uint64_t samples;
    uint32_t advised; /* the module */
};

static void emit(const struct analyser *analyser, const struct record *record)
{
    analyser->sink.take(analyser->sink.context, record);
}

static uint32_t stack_of(struct analyser *analyser, const struct feed_sample *sample,
                         struct code_location *location)
{
    const struct stack_capture *capture = &sample->capture;
    *location =
        symbolizer_locate(analyser->symbolizer, capture->pid, capture->ip, capture->in_kernel);
    if (!sample->with_callers)
        return define_stack(&analyser->definitions, &location->function, 1);
    const struct code_function *frames[STACK_MAX_FRAMES];
    const size_t count = symbolizer_unwind(analyser->symbolizer, capture, frames);
    return define_stack(&analyser->definitions, frames, count);
}

static void note_function(struct analyser *analyser, const struct code_function *function)
{
    const uint32_t module = function->module->id;
    analyser->samples++;
    if (function->nameless)
        map_put(&analyser->nameless, module, map_get(&analyser->nameless, module) + 1);
}

static void take_sample(struct analyser *analyser, const struct feed_sample *sample)
{
    struct code_location location;
    const uint32_t stack = stack_of(analyser, sample, &location);
    if (sample->leading)
        note_function(analyser, location.function);
    emit(analyser, &(struct record){.type = RECORD_SAMPLE,
                                    .sample = {sample->thread, sample->event, stack,
                                               location.address, sample->period}});
}

static void take_access(struct analyser *analyser, const struct feed_sample *sample)
{
    struct code_location location;
    const uint32_t stack = stack_of(analyser, sample, &location);
    const uint32_t object = define_object(
        &analyser->definitions,
        symbolizer_locate_data(analyser->symbolizer, sample->capture.pid, sample->data_address));
    emit(analyser, &(struct record){.type = RECORD_ACCESS,
                                    .access = {sample->thread, stack, object, sample->data_address,
                                               sample->period, sample->latency, sample->detail}});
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

static void take_block(struct analyser *analyser, const struct feed_sample *sample)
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

    struct block_place *place = map_get_pointer(&analyser->places, sample->thread);
    if (!place) {
        place = xcalloc(1, sizeof(*place));
        map_put_pointer(&analyser->places, sample->thread, place);
        /* A program that only waits has no other samples to earn advice by. */
        for (size_t i = first_user; i < count; i++)
            note_function(analyser, frames[i]);
    }
    /* The reason stands for the kernel's frames, which would end every stack in the scheduler. */
    const size_t skipped = first_user < count ? first_user : 0;
    *place = (struct block_place){
        define_stack(&analyser->definitions, frames + skipped, count - skipped), reason};
}

static void take_wait(struct analyser *analyser, const struct feed_wait *wait)
{
    const struct block_place *known =
        wait->placed ? map_get_pointer(&analyser->places, wait->thread) : NULL;
    struct block_place place = {.reason = REASON_UNKNOWN};
    if (known) {
        place = *known;
    } else {
        const struct code_function *nowhere =
            symbolizer_locate(analyser->symbolizer, 0, 0, false).function;
        place.stack = define_stack(&analyser->definitions, &nowhere, 1);
    }
    emit(analyser, &(struct record){
                       .type = RECORD_WAIT,
                       .wait = {wait->thread, place.stack, place.reason, wait->ns, wait->count}});
}

static void set_owned_notice(struct analyser *analyser, const char *key, char *text)
{
    notices_set(&analyser->notices, key, text);
    free(text);
}

static void advise(struct analyser *analyser)
{
    struct map_slot worst = {0};
    map_each (module, &analyser->nameless)
        worst = module->number > worst.number ? *module : worst;
    const bool earned =
        worst.number >= ADVICE_SAMPLES && worst.number * 100 >= analyser->samples * ADVICE_PERCENT;
    const uint32_t module = earned ? (uint32_t)worst.key : 0;
    if (module != analyser->advised)
        set_owned_notice(analyser, "names",
                         module ? symbolizer_advice(analyser->symbolizer,
                                                    symbolizer_module(analyser->symbolizer, module))
                                : NULL);
    analyser->advised = module;
    set_owned_notice(analyser, "progress", symbolizer_progress(analyser->symbolizer));
}

static void take_record(struct analyser *analyser, const struct record *record)
{
    if (record->type == RECORD_SAMPLING && record->sampling.event_count &&
        !record->sampling.user_only)
        symbolizer_expect_kernel(analyser->symbolizer);
    if (record->type == RECORD_TICK)
        advise(analyser);
    emit(analyser, record);
    if (record->type == RECORD_TICK)
        symbolizer_refresh(analyser->symbolizer);
    if (record->type == RECORD_THREAD && record->thread.exited) {
        free(map_get_pointer(&analyser->places, record->thread.id));
        map_remove(&analyser->places, record->thread.id);
    }
}

static void take_item(struct analyser *analyser, const struct feed_item *item)
{
    struct symbolizer *symbolizer = analyser->symbolizer;
    const struct feed_space *space = &item->space;
    switch (item->kind) {
    case FEED_RECORD:
        take_record(analyser, &item->record);
        break;
    case FEED_SAMPLE:
        take_sample(analyser, &item->sample);
        break;
    case FEED_ACCESS:
        take_access(analyser, &item->sample);
        break;
    case FEED_BLOCK:
        take_block(analyser, &item->sample);
        break;
    case FEED_WAIT:
        take_wait(analyser, &item->wait);
        break;
    case FEED_MAPS:
        symbolizer_load_maps(symbolizer, space->pid, space->text);
        break;
    case FEED_MAP:
        symbolizer_map(symbolizer, space->pid, &space->mapping);
        break;
    case FEED_FORK:
        symbolizer_fork(symbolizer, space->parent, space->pid);
        break;
    case FEED_EXEC:
        symbolizer_exec(symbolizer, space->pid);
        break;
    case FEED_EXIT:
        symbolizer_exit(symbolizer, space->pid);
        break;
    case FEED_THREAD_STACK:
        symbolizer_note_stack(symbolizer, space->pid, space->stack_pointer, space->text);
        break;
    }
}

void analyser_run(struct feed *feed, struct symbolizer *symbolizer, struct record_sink sink)
{
    struct analyser analyser = {
        .symbolizer = symbolizer,
        .sink = sink,
        .definitions = {.sink = sink, .symbolizer = symbolizer},
        .notices = {.sink = sink},
    };
    for (const struct feed_item *item; (item = feed_take(feed));)
        for (; item; item = item->next)
            take_item(&analyser, item);
    map_each (place, &analyser.places)
        free(place->pointer);
    map_free(&analyser.places);
    map_free(&analyser.reasons);
    map_free(&analyser.nameless);
    definitions_free(&analyser.definitions);
    notices_free(&analyser.notices);
}
