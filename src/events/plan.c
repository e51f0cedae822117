/* Keeps the user's wishes, and drafts a new plan from them at each change. */
#include "events/plan.h"

#include <string.h>

#include "base/text/text.h"
#include "events/catalog.h"
#include "events/names/tracepoint.h"
#include "events/planner/plan_view.h"

#define DEFAULT_EVENTS                                                                             \
    "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,"                  \
    "cache-references,cache-misses,branches,branch-misses"

struct plan {
    struct capabilities bench;
    struct book book;
    struct pool pool;
    VEC(struct formula *) gates;
    struct wishes wishes;
    struct draft draft;
    struct wishes undo_wishes; /* as they were before the last change */
    struct draft undo_draft;   /* empty if there is nothing to undo */
    struct publication publication;
};

/* Ends every change, made or not, by dropping the events that it only looked at. */
static bool finish(struct plan *plan, bool result)
{
    pool_keep(&plan->pool, plan->publication.view.events, plan->publication.view.event_count);
    return result;
}

static void forget_stale_columns(struct wishes *wishes, const struct draft *draft)
{
    size_t kept = 0;
    for (size_t i = 0; i < wishes->column_count; i++) {
        const struct use *use = draft_find(draft, wishes->columns[i].spec);
        if (use && use->counted)
            wishes->columns[kept++] = wishes->columns[i];
    }
    wishes->column_count = kept;
}

/* Puts the wishes in force if a plan can be made of them in which `unwanted` is not shown. */
static bool grant(struct plan *plan, const struct wishes *wishes,
                  const struct resolved_event *unwanted, struct error *err)
{
    struct draft draft = {0};
    const struct drafting drafting = {.draft = &draft,
                                      .previous = &plan->draft,
                                      .wishes = wishes,
                                      .book = &plan->book,
                                      .bench = &plan->bench,
                                      .pool = &plan->pool,
                                      .err = err};
    bool good = binding_run(&drafting) && samplers_choose(&drafting);
    const struct use *lingering = draft_find(&draft, unwanted);
    if (good && lingering && lingering->visible)
        good = error_set(err, NULL, "%s is needed by a --metric or --fail-if formula",
                         lingering->spec->event.name);
    if (good)
        grouping_run(&drafting);
    if (!good || !samplers_fill(&drafting)) {
        draft_free(&draft);
        return finish(plan, false);
    }
    for (size_t i = 0; i < draft.use_count; i++)
        pool_enlist(&plan->pool, draft.uses[i].spec);
    notices_add(&drafting);
    publication_update(&plan->publication, &draft, &plan->draft);
    draft_free(&plan->undo_draft);
    plan->undo_draft = plan->draft;
    plan->undo_wishes = plan->wishes;
    plan->draft = draft;
    plan->wishes = *wishes;
    forget_stale_columns(&plan->wishes, &plan->draft);
    return finish(plan, true);
}

/* Adds the events of lists to the wishes. */
struct lister {
    struct plan *plan;
    struct wishes *wishes;
    bool named;
    bool saved;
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

static bool list_event(struct lister *lister, const char *name, unsigned brace)
{
    struct wishes *wishes = lister->wishes;
    struct modifiers typed;
    struct resolved_event *spec = pool_get(&lister->plan->pool, name, NULL, &typed, lister->err);
    if (!spec)
        return false;
    const struct listed_event *known = wishes_find(wishes, spec);
    if (!known && wishes->listed_count == PLAN_MAX_EVENTS)
        return refuse_too_many_events(lister->err);
    if (known && known->rate.value && typed.rate.value &&
        (known->rate.value != typed.rate.value ||
         known->rate.is_frequency != typed.rate.is_frequency))
        return error_set(lister->err, "keep one of them",
                         "%.80s and %.80s are one event, with two sampling rates", spec->event.name,
                         name);
    struct listed_event *listed =
        &wishes->listed[known ? (size_t)(known - wishes->listed) : wishes->listed_count++];
    if (!known)
        *listed = (struct listed_event){.spec = spec};
    if (!known && spec->event.hidden)
        resolved_event_propose_name(spec, name);
    listed->named |= lister->named && !(lister->saved && is_default_event(name));
    listed->brace = listed->brace ? listed->brace : brace;
    listed->rate = typed.rate.value ? typed.rate : listed->rate;
    lister->any_opens |= resolved_event_is_available(spec);
    lister->first = lister->first ? lister->first : spec;
    return true;
}

/* A pattern such as sched:* stands for the tracepoints that match. */
static bool list_item(struct lister *lister, const struct list_item *item)
{
    const unsigned brace = item->brace ? lister->wishes->last_brace + item->brace : 0;
    struct dir_listing matches = {0};
    if (strchr(item->name, ':') && strpbrk(item->name, "*?"))
        tracepoint_match(lister->plan->bench.machine, item->name, &matches);
    bool good = matches.names.count
                    ? matches.names.count <= PLAN_MAX_EVENTS || refuse_too_many_events(lister->err)
                    : list_event(lister, item->name, brace);
    vec_each (name, &matches.names)
        good = good && list_event(lister, *name, brace);
    dir_listing_free(&matches);
    return good;
}

static bool list_events_of(struct lister *lister, const char *text)
{
    struct event_list list;
    bool good = syntax_split_list(text, &list, lister->err);
    unsigned braces = 0;
    vec_each (item, &list.items) {
        good = good && list_item(lister, item);
        braces = item->brace > braces ? item->brace : braces;
    }
    lister->wishes->last_brace += braces;
    event_list_free(&list);
    return good;
}

static bool require_one_to_open(const struct lister *lister)
{
    return lister->any_opens || !lister->first ||
           resolved_event_explain(lister->first, "count", lister->err);
}

static bool wish_for_events(struct plan *plan, const struct plan_request *request,
                            struct wishes *wishes, struct error *err)
{
    bool keeps_defaults = true;
    for (size_t i = 0; i < request->event_list_count; i++) {
        const char *list = request->event_lists[i];
        keeps_defaults &= list[strspn(list, " \t\r\n")] == '+';
    }
    struct lister lister = {.plan = plan, .wishes = wishes, .err = err};
    if (keeps_defaults && !list_events_of(&lister, DEFAULT_EVENTS))
        return false;
    lister.named = true;
    for (size_t i = 0; i < request->event_list_count; i++) {
        lister.saved = i == 0 && request->first_list_saved && !keeps_defaults;
        if (!list_events_of(&lister, request->event_lists[i]))
            return false;
    }
    return require_one_to_open(&lister);
}

static bool wish_for_leading(struct wishes *wishes, const char *name, struct error *err)
{
    struct event_list list;
    bool good = syntax_split_list(name, &list, err);
    if (good && (list.items.count > 1 || strlen(list.items.items[0].name) >= EVENT_NAME_SIZE))
        good = error_set(err, "name one event; those in -e get columns of their own",
                         "cannot lead the sampling with '%.80s'", name);
    if (good)
        text_copy(wishes->leading, sizeof(wishes->leading), list.items.items[0].name);
    wishes->no_sample = false;
    event_list_free(&list);
    return good;
}

static bool wish_as_requested(struct plan *plan, const struct plan_request *request,
                              struct wishes *wishes, struct error *err)
{
    *wishes = (struct wishes){
        .no_sample = request->no_sample,
        .rate = {request->period ? request->period : request->frequency, !request->period},
        .data = request->data,
    };
    if (request->period > INT64_MAX)
        return error_set(err, "use a smaller one", "the sampling period is too large");
    for (size_t i = 0; i < request->metric_set_count; i++)
        if (!book_choose(&plan->book, request->metric_sets[i], &wishes->sets, err))
            return false;
    for (size_t i = 0; i < request->gate_count; i++) {
        struct formula *gate = formula_parse(request->gates[i], err);
        if (!gate)
            return false;
        vec_push(&plan->gates, gate);
    }
    wishes->gates = plan->gates.items;
    wishes->gate_count = plan->gates.count;
    if (request->sample_event && !request->no_sample &&
        !wish_for_leading(wishes, request->sample_event, err))
        return false;
    return wish_for_events(plan, request, wishes, err);
}

bool plan_check_name(const struct plan *plan, const char *name, const char *what, struct error *err)
{
    const struct machine *machine = plan->bench.machine;
    struct did_you_mean nearest = {.typed = name};
    vec_each (metric, &plan->book.metrics) {
        if (strcasecmp(metric->name, name) == 0)
            return true;
        did_you_mean_offer(&nearest, metric->name);
    }
    if (strcmp(name, "elapsed_s") == 0 || book_is_builtin(name, machine))
        return true;
    struct resolved_event *spec = NULL;
    const enum lookup lookup = event_resolve(machine, name, &spec, err);
    resolved_event_free(spec);
    return lookup == LOOKUP_UNKNOWN ? catalog_refuse_name(machine, what, &nearest, err)
                                    : lookup == LOOKUP_FOUND;
}

/* A slip in a metric that only a set brings would else lie hidden until that set is chosen. */
static bool check_waiting_metrics(const struct plan *plan, struct error *err)
{
    vec_each (metric, &plan->book.metrics)
        for (size_t i = 0;
             metric->own && !metric->always && i < formula_name_count(metric->formula); i++)
            if (!plan_check_name(plan, formula_name(metric->formula, i), "event or metric", err))
                return false;
    return true;
}

struct plan *plan_create(const struct plan_request *request, const struct machine *machine,
                         const struct prober *prober, struct error *err)
{
    struct plan *plan = xcalloc(1, sizeof(*plan));
    plan->pool.bench = &plan->bench;
    struct wishes wishes;
    if (book_open(&plan->book, machine, request, err) &&
        capabilities_probe(&plan->bench, machine, prober, request->per_cpu, err) &&
        check_waiting_metrics(plan, err) && wish_as_requested(plan, request, &wishes, err) &&
        grant(plan, &wishes, NULL, err)) {
        plan->publication.view.abilities = plan->bench.abilities;
        return plan;
    }
    plan_destroy(plan);
    return NULL;
}

void plan_destroy(struct plan *plan)
{
    if (!plan)
        return;
    publication_free(&plan->publication);
    draft_free(&plan->draft);
    draft_free(&plan->undo_draft);
    vec_each (gate, &plan->gates)
        formula_free(*gate);
    vec_free(&plan->gates);
    pool_free(&plan->pool);
    book_free(&plan->book);
    free(plan);
}

const struct plan_view *plan_view(const struct plan *plan)
{
    return &plan->publication.view;
}

bool plan_add_events(struct plan *plan, const char *list, struct error *err)
{
    struct wishes wishes = plan->wishes;
    struct lister lister = {.plan = plan, .wishes = &wishes, .named = true, .err = err};
    if (!list_events_of(&lister, list) || !require_one_to_open(&lister))
        return finish(plan, false);
    return grant(plan, &wishes, NULL, err);
}

/* A counted event, by the name that it is shown under or by any other spelling. */
static const struct use *find_counted(struct plan *plan, const char *name, struct error *err)
{
    const struct use *use = NULL;
    for (size_t i = 0; !use && i < plan->draft.use_count; i++)
        if (!plan->draft.uses[i].spec->owner &&
            strcmp(plan->draft.uses[i].spec->event.name, name) == 0)
            use = &plan->draft.uses[i];
    if (!use) {
        const struct resolved_event *spec = pool_get(&plan->pool, name, NULL, NULL, err);
        if (!spec)
            return NULL;
        use = draft_find(&plan->draft, spec);
    }
    if (use && use->counted)
        return use;
    error_set(err, "add it first", "%.80s is not being counted", name);
    return NULL;
}

bool plan_remove_event(struct plan *plan, const char *name, struct error *err)
{
    const struct use *use = find_counted(plan, name, err);
    if (use && !use->visible)
        error_set(err, NULL, "%.80s is not in the list of events", name);
    if (!use || !use->visible)
        return finish(plan, false);
    struct wishes wishes = plan->wishes;
    wishes.listed_count = 0;
    for (size_t i = 0; i < plan->wishes.listed_count; i++)
        if (plan->wishes.listed[i].spec != use->spec)
            wishes.listed[wishes.listed_count++] = plan->wishes.listed[i];
    return grant(plan, &wishes, use->spec, err);
}

bool plan_choose_metric_sets(struct plan *plan, const char *sets, struct error *err)
{
    struct wishes wishes = plan->wishes;
    wishes.sets = 0;
    return book_choose(&plan->book, sets, &wishes.sets, err) && grant(plan, &wishes, NULL, err);
}

bool plan_choose_leading(struct plan *plan, const char *name, struct error *err)
{
    struct wishes wishes = plan->wishes;
    /* A period was meant for the event that led until now. */
    if (!wishes.rate.is_frequency)
        wishes.rate.value = 0;
    return wish_for_leading(&wishes, name, err) && grant(plan, &wishes, NULL, err);
}

bool plan_toggle_column(struct plan *plan, const char *name, struct error *err)
{
    if (plan->wishes.no_sample)
        return error_set(err, "choose an event to sample first", "sampling is off");
    const struct use *use = find_counted(plan, name, err);
    if (!use)
        return finish(plan, false);
    const struct sampler *sampler = draft_sampler(&plan->draft, use->spec);
    if (sampler && sampler->role == SAMPLER_LEADING)
        return finish(plan, error_set(err, "choose another event to lead first",
                                      "%s leads the sampling", use->spec->event.name));
    struct wishes wishes = plan->wishes;
    size_t index = 0;
    while (index < wishes.column_count && wishes.columns[index].spec != use->spec)
        index++;
    wishes.column_count += index == wishes.column_count;
    wishes.columns[index] = (struct column_wish){use->spec, !sampler};
    return grant(plan, &wishes, NULL, err);
}

bool plan_sample_data(struct plan *plan, bool on, struct error *err)
{
    struct wishes wishes = plan->wishes;
    wishes.data = on;
    return grant(plan, &wishes, NULL, err);
}

void plan_undo(struct plan *plan)
{
    if (!plan->undo_draft.use_count)
        return;
    for (size_t i = 0; i < plan->draft.use_count; i++)
        resolved_event_rename(plan->draft.uses[i].spec, plan->draft.uses[i].spec->former_name);
    draft_free(&plan->draft);
    plan->draft = plan->undo_draft;
    plan->wishes = plan->undo_wishes;
    plan->undo_draft = (struct draft){0};
    publication_update(&plan->publication, &plan->draft, &plan->undo_draft);
    finish(plan, true);
}
