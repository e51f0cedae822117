#include "events/planner/plan_inputs.h"

#include <string.h>

#include "base/text/text.h"
#include "events/names/tracepoint.h"

#define DEFAULT_EVENTS                                                                             \
    "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,"                  \
    "cache-references,cache-misses,branches,branch-misses"

const struct listed_event *plan_inputs_listed(const struct plan_inputs *inputs,
                                              const struct resolved_event *resolved)
{
    for (size_t i = 0; i < inputs->listed_count; i++)
        if (inputs->listed[i].resolved == resolved)
            return &inputs->listed[i];
    return NULL;
}

const struct column_choice *plan_inputs_column(const struct plan_inputs *inputs,
                                               const struct resolved_event *resolved)
{
    for (size_t i = 0; i < inputs->column_count; i++)
        if (inputs->columns[i].resolved == resolved)
            return &inputs->columns[i];
    return NULL;
}

bool refuse_too_many_events(struct error *err)
{
    return error_set(err, "name fewer events or metrics",
                     "there may be at most %d events, with those that metrics and sampling need",
                     PLAN_MAX_EVENTS);
}

struct list_reader {
    struct event_cache *cache;
    struct plan_inputs *inputs;
    bool named;                         /* the list is the user's, not the default one */
    bool saved;                         /* it comes from the settings */
    const struct resolved_event *first; /* that the user named */
    bool any_opens;
    struct error *err;
};

static bool is_default_event(const char *name)
{
    char *item = xasprintf(",%s,", name);
    const bool found = strstr("," DEFAULT_EVENTS ",", item) != NULL;
    free(item);
    return found;
}

static bool list_event(struct list_reader *reader, const char *name, unsigned brace)
{
    struct plan_inputs *inputs = reader->inputs;
    struct modifiers typed;
    struct resolved_event *resolved =
        event_cache_get(reader->cache, name, NULL, &typed, reader->err);
    if (!resolved)
        return false;
    const struct listed_event *known = plan_inputs_listed(inputs, resolved);
    if (!known && inputs->listed_count == PLAN_MAX_EVENTS)
        return refuse_too_many_events(reader->err);
    if (known && known->rate.value && typed.rate.value &&
        (known->rate.value != typed.rate.value ||
         known->rate.is_frequency != typed.rate.is_frequency))
        return error_set(reader->err, "keep one of them",
                         "%.80s and %.80s are one event, with two sampling rates",
                         resolved->event.name, name);
    struct listed_event *listed =
        &inputs->listed[known ? (size_t)(known - inputs->listed) : inputs->listed_count++];
    if (!known)
        *listed = (struct listed_event){.resolved = resolved};
    if (!known && resolved->event.hidden) /* perftop chose its name, and the user's spelling wins */
        listed->name = resolved_event_keep(resolved, xstrdup(name));
    listed->named |= reader->named && !(reader->saved && is_default_event(name));
    listed->brace = listed->brace ? listed->brace : brace;
    listed->rate = typed.rate.value ? typed.rate : listed->rate;
    reader->any_opens |= resolved_event_is_available(resolved);
    reader->first = reader->first ? reader->first : resolved;
    return true;
}

/* A pattern such as sched:* stands for the tracepoints that match. */
static bool list_item(struct list_reader *reader, const struct list_item *item)
{
    const unsigned brace = item->brace ? reader->inputs->last_brace + item->brace : 0;
    struct dir_listing matches = {0};
    if (strchr(item->name, ':') && strpbrk(item->name, "*?"))
        tracepoint_match(reader->cache->caps->machine, item->name, &matches);
    bool good = matches.names.count
                    ? matches.names.count <= PLAN_MAX_EVENTS || refuse_too_many_events(reader->err)
                    : list_event(reader, item->name, brace);
    vec_each (name, &matches.names)
        good = good && list_event(reader, *name, brace);
    dir_listing_free(&matches);
    return good;
}

static bool list_events_of(struct list_reader *reader, const char *text)
{
    struct event_list list;
    bool good = syntax_split_list(text, &list, reader->err);
    unsigned braces = 0;
    vec_each (item, &list.items) {
        good = good && list_item(reader, item);
        braces = item->brace > braces ? item->brace : braces;
    }
    reader->inputs->last_brace += braces;
    event_list_free(&list);
    return good;
}

static bool require_one_to_open(const struct list_reader *reader)
{
    return reader->any_opens || !reader->first ||
           resolved_event_explain(reader->first, "count", reader->err);
}

static bool list_requested(struct event_cache *cache, const struct plan_request *request,
                           struct plan_inputs *inputs, struct error *err)
{
    bool keeps_defaults = true;
    for (size_t i = 0; i < request->event_list_count; i++) {
        const char *list = request->event_lists[i];
        keeps_defaults &= list[strspn(list, " \t\r\n")] == '+';
    }
    struct list_reader reader = {.cache = cache, .inputs = inputs, .err = err};
    if (keeps_defaults && !list_events_of(&reader, DEFAULT_EVENTS))
        return false;
    reader.named = true;
    for (size_t i = 0; i < request->event_list_count; i++) {
        reader.saved = i == 0 && request->first_list_saved && !keeps_defaults;
        if (!list_events_of(&reader, request->event_lists[i]))
            return false;
    }
    return require_one_to_open(&reader);
}

bool plan_inputs_add_events(struct plan_inputs *inputs, const char *list, struct event_cache *cache,
                            struct error *err)
{
    struct list_reader reader = {.cache = cache, .inputs = inputs, .named = true, .err = err};
    return list_events_of(&reader, list) && require_one_to_open(&reader);
}

bool plan_inputs_set_leading(struct plan_inputs *inputs, const char *name, struct error *err)
{
    struct event_list list;
    bool good = syntax_split_list(name, &list, err);
    if (good && (list.items.count > 1 || strlen(list.items.items[0].name) >= EVENT_NAME_SIZE))
        good = error_set(err, "name one event; those in -e get columns of their own",
                         "cannot lead the sampling with '%.80s'", name);
    if (good)
        text_copy(inputs->leading, sizeof(inputs->leading), list.items.items[0].name);
    inputs->no_sample = false;
    event_list_free(&list);
    return good;
}

bool plan_inputs_init(struct plan_inputs *inputs, const struct plan_request *request,
                      const struct metric_registry *registry, struct event_cache *cache,
                      struct error *err)
{
    *inputs = (struct plan_inputs){
        .no_sample = request->no_sample,
        .rate = {request->period ? request->period : request->frequency, !request->period},
        .data = request->data,
    };
    if (request->period > INT64_MAX)
        return error_set(err, "use a smaller one", "the sampling period is too large");
    for (size_t i = 0; i < request->metric_set_count; i++)
        if (!metric_registry_choose(registry, request->metric_sets[i], &inputs->sets, err))
            return false;
    for (size_t i = 0; i < request->gate_count; i++) {
        struct formula *gate = formula_parse(request->gates[i], err);
        if (!gate)
            return false;
        vec_push(&inputs->gates, gate);
    }
    if (request->sample_event && !request->no_sample &&
        !plan_inputs_set_leading(inputs, request->sample_event, err))
        return false;
    return list_requested(cache, request, inputs, err);
}
