#include "ui/dialogs/choices.h"

#include <math.h>
#include <string.h>

#include "ui/dialogs/picker.h"
#include "ui/dialogs/prompts.h"
#include "ui/panes/counters/thread_list.h"
#include "ui/widgets/value_marks.h"

static const struct ui_choice *backend_choices(const struct view_state *state,
                                               enum ui_choices which, size_t *count)
{
    *count = 0;
    return state->backend.choices ? state->backend.choices(state->backend.context, which, count)
                                  : NULL;
}

static bool is_listed(const struct snapshot_event *event)
{
    return !event->hidden && !event->removed;
}

struct dialog *choose_event(struct view_state *state)
{
    static const struct picker_kind kind = {"Add an event", "add", .tries_events = true,
                                            .takes_any_text = true, .pick = request_events};
    const struct snapshot *snapshot = state_newest(state);
    struct picker *picker = picker_create(state, &kind);
    size_t count;
    const struct ui_choice *choices = backend_choices(state, UI_CHOICES_EVENTS, &count);
    for (size_t i = 0; i < count; i++) {
        const ptrdiff_t index = snapshot_find_event(snapshot, choices[i].name);
        picker_add(picker, &choices[i],
                   index >= 0 && is_listed(&snapshot->events[index]) &&
                       event_is_available(&snapshot->events[index]));
    }
    return picker_open(picker, NULL);
}

static void add_counted(struct picker *picker, const struct snapshot_event *event, bool checked)
{
    const double total = event->figures[SPAN_TOTAL].count;
    const bool only_sampled = event->sampled && event_is_available(event);
    char *state = !isnan(total) ? xasprintf("%s so far", format_amount(total, event->unit).text)
                                : xstrdup(only_sampled ? "sampled, but not counted"
                                                       : event_absence(event, SPAN_TOTAL));
    picker_add_copy(picker, (struct ui_choice){.name = event->name, .description = state}, checked);
    free(state);
}

static bool remove_event(struct view_state *state, const char *name)
{
    const struct snapshot_event *leading = state_newest(state)->leading;
    const bool leads = leading && strcmp(leading->name, name) == 0;
    if (!state_request(state, REQUEST_REMOVE_EVENT, name, 0))
        return false;
    state_say(state, "Removed %s%s", name, leads ? "; it is sampled until s picks another" : "");
    return true;
}

struct dialog *choose_event_to_remove(struct view_state *state, const char *selected)
{
    static const struct picker_kind kind = {"Remove an event", "remove", .pick = remove_event};
    const struct snapshot *snapshot = state_newest(state);
    struct picker *picker = picker_create(state, &kind);
    const char *last = NULL;
    for (size_t i = 0; i < snapshot->event_count; i++) {
        if (is_listed(&snapshot->events[i])) {
            add_counted(picker, &snapshot->events[i], false);
            last = snapshot->events[i].name;
        }
    }
    return picker_open(picker, selected ? selected : last);
}

static bool sample_event(struct view_state *state, const char *name)
{
    if (!state_request(state, REQUEST_LEADING_EVENT, name, 0))
        return false;
    state_say(state, "Sampling %s from the next update", name);
    return true;
}

static bool can_be_sampled(const struct snapshot_event *event)
{
    return !event->removed && event_is_available(event) && (!event->hidden || event->sampled);
}

struct dialog *choose_sampled_event(struct view_state *state, const char *selected)
{
    static const struct picker_kind kind = {"Rank functions by", "sample", .takes_any_text = true,
                                            .pick = sample_event};
    const struct snapshot *snapshot = state_newest(state);
    struct picker *picker = picker_create(state, &kind);
    for (size_t i = 0; i < snapshot->event_count; i++)
        if (can_be_sampled(&snapshot->events[i]))
            add_counted(picker, &snapshot->events[i], &snapshot->events[i] == snapshot->leading);
    if (!selected && snapshot->leading)
        selected = snapshot->leading->name;
    return picker_open(picker, selected);
}

static bool toggle_function_column(struct view_state *state, const char *name, const char *checked)
{
    (void)checked;
    return state_request(state, REQUEST_TOGGLE_COLUMN, name, 0);
}

struct dialog *choose_function_columns(struct view_state *state)
{
    static const struct picker_kind kind = {"Events to count for each function",
                                            .toggle_verb = "add or drop the column",
                                            .toggle = toggle_function_column};
    const struct snapshot *snapshot = state_newest(state);
    struct picker *picker = picker_create(state, &kind);
    for (size_t i = 0; i < snapshot->event_count; i++)
        if (can_be_sampled(&snapshot->events[i]) && &snapshot->events[i] != snapshot->leading)
            add_counted(picker, &snapshot->events[i], snapshot->events[i].sampled);
    return picker_open(picker, NULL);
}

static bool request_sets(struct view_state *state, const char *sets)
{
    const bool granted = state_request(state, REQUEST_METRIC_SETS, *sets ? sets : "default", 0);
    if (granted)
        state_say(state, "Metrics from the next update: %s", *sets ? sets : "default");
    return granted;
}

static bool toggle_set(struct view_state *state, const char *name, const char *checked)
{
    (void)name;
    return request_sets(state, checked);
}

struct dialog *choose_metric_sets(struct view_state *state)
{
    static const struct picker_kind kind = {"Metric sets", "switch to it", "add or drop it",
                                            .pick = request_sets, .toggle = toggle_set};
    const struct snapshot *snapshot = state_newest(state);
    struct picker *picker = picker_create(state, &kind);
    size_t count;
    const struct ui_choice *choices = backend_choices(state, UI_CHOICES_METRIC_SETS, &count);
    for (size_t i = 0; i < count; i++) {
        bool active = false;
        for (size_t metric = 0; metric < snapshot->metric_count; metric++)
            active |= strcmp(snapshot->metrics[metric].set, choices[i].name) == 0;
        picker_add(picker, &choices[i], active);
    }
    return picker_open(picker, NULL);
}

static bool toggle_thread_column(struct view_state *state, const char *name, const char *checked)
{
    (void)name;
    free(state->thread_columns);
    state->thread_columns = xasprintf("name%s%s", *checked ? "," : "", checked);
    state_touch(state);
    return true;
}

struct dialog *choose_thread_columns(struct view_state *state)
{
    static const struct picker_kind kind = {"Thread columns", .toggle_verb = "show or hide",
                                            .toggle = toggle_thread_column};
    struct picker *picker = picker_create(state, &kind);
    struct columns columns;
    thread_columns_of(&columns, state);
    for (size_t i = 0; i < columns.count; i++) {
        const struct column *column = &columns.items[i];
        if (column_subject_of(column) != SUBJECT_NAME)
            picker_add_copy(picker,
                            (struct ui_choice){.name = column->name, .description = column->help},
                            thread_column_is_chosen(state, column->name));
    }
    return picker_open(picker, NULL);
}
