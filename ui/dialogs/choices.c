#include "ui/dialogs/choices.h"

#include <math.h>
#include <string.h>

#include "ui/dialogs/picker.h"
#include "ui/dialogs/prompts.h"
#include "ui/panes/counters/thread_list.h"
#include "ui/widgets/value_marks.h"

static const struct ui_choice *host_choices(const struct scene *scene, enum ui_choices which,
                                            size_t *count)
{
    *count = 0;
    return scene->host.choices ? scene->host.choices(scene->host.context, which, count) : NULL;
}

static bool is_listed(const struct snapshot_event *event)
{
    return !event->hidden && !event->removed;
}

static bool add_event(struct scene *scene, const struct picker *picker, const char *name)
{
    (void)picker;
    return request_events(scene, name);
}

struct dialog *choose_event(struct scene *scene)
{
    static const struct picker_kind kind = {"Add an event", "add", .tries_events = true,
                                            .takes_any_text = true, .pick = add_event};
    const struct snapshot *snapshot = scene_newest(scene);
    struct picker *picker = picker_create(scene, &kind);
    size_t count;
    const struct ui_choice *choices = host_choices(scene, UI_CHOICES_EVENTS, &count);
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

static bool remove_event(struct scene *scene, const struct picker *picker, const char *name)
{
    (void)picker;
    const struct snapshot_event *leading = scene_newest(scene)->leading;
    const bool leads = leading && strcmp(leading->name, name) == 0;
    if (!scene_request(scene, REQUEST_REMOVE_EVENT, name, 0))
        return false;
    scene_say(scene, "Removed %s%s", name, leads ? "; it is sampled until s picks another" : "");
    return true;
}

struct dialog *choose_event_to_remove(struct scene *scene, const char *selected)
{
    static const struct picker_kind kind = {"Remove an event", "remove", .pick = remove_event};
    const struct snapshot *snapshot = scene_newest(scene);
    struct picker *picker = picker_create(scene, &kind);
    const char *last = NULL;
    for (size_t i = 0; i < snapshot->event_count; i++) {
        if (is_listed(&snapshot->events[i])) {
            add_counted(picker, &snapshot->events[i], false);
            last = snapshot->events[i].name;
        }
    }
    return picker_open(picker, selected ? selected : last);
}

static bool lead_with(struct scene *scene, const struct picker *picker, const char *name)
{
    (void)picker;
    if (!scene_request(scene, REQUEST_LEADING_EVENT, name, 0))
        return false;
    scene_say(scene, "Sampling %s from the next update", name);
    return true;
}

static bool can_be_sampled(const struct snapshot_event *event)
{
    return !event->removed && event_is_available(event) && (!event->hidden || event->sampled);
}

struct dialog *choose_sampled_event(struct scene *scene, const char *selected)
{
    static const struct picker_kind kind = {"Rank functions by", "sample", .takes_any_text = true,
                                            .pick = lead_with};
    const struct snapshot *snapshot = scene_newest(scene);
    struct picker *picker = picker_create(scene, &kind);
    for (size_t i = 0; i < snapshot->event_count; i++)
        if (can_be_sampled(&snapshot->events[i]))
            add_counted(picker, &snapshot->events[i], &snapshot->events[i] == snapshot->leading);
    if (!selected && snapshot->leading)
        selected = snapshot->leading->name;
    return picker_open(picker, selected);
}

static bool toggle_function_column(struct scene *scene, const struct picker *picker,
                                   const char *name)
{
    (void)picker;
    return scene_request(scene, REQUEST_TOGGLE_COLUMN, name, 0);
}

struct dialog *choose_function_columns(struct scene *scene)
{
    static const struct picker_kind kind = {"Events to count for each function",
                                            .toggle_verb = "add or drop the column",
                                            .toggle = toggle_function_column};
    const struct snapshot *snapshot = scene_newest(scene);
    struct picker *picker = picker_create(scene, &kind);
    for (size_t i = 0; i < snapshot->event_count; i++)
        if (can_be_sampled(&snapshot->events[i]) && &snapshot->events[i] != snapshot->leading)
            add_counted(picker, &snapshot->events[i], snapshot->events[i].sampled);
    return picker_open(picker, NULL);
}

static bool request_sets(struct scene *scene, char *sets)
{
    const bool granted = scene_request(scene, REQUEST_METRIC_SETS, *sets ? sets : "default", 0);
    if (granted)
        scene_say(scene, "Metrics from the next update: %s", *sets ? sets : "default");
    free(sets);
    return granted;
}

static bool switch_to_set(struct scene *scene, const struct picker *picker, const char *name)
{
    (void)picker;
    return request_sets(scene, xstrdup(name));
}

static bool toggle_set(struct scene *scene, const struct picker *picker, const char *name)
{
    return request_sets(scene, picker_checked_after(picker, name));
}

struct dialog *choose_metric_sets(struct scene *scene)
{
    static const struct picker_kind kind = {"Metric sets", "switch to it", "add or drop it",
                                            .pick = switch_to_set, .toggle = toggle_set};
    const struct snapshot *snapshot = scene_newest(scene);
    struct picker *picker = picker_create(scene, &kind);
    size_t count;
    const struct ui_choice *choices = host_choices(scene, UI_CHOICES_METRIC_SETS, &count);
    for (size_t i = 0; i < count; i++) {
        bool active = false;
        for (size_t metric = 0; metric < snapshot->metric_count; metric++)
            active |= strcmp(snapshot->metrics[metric].set, choices[i].name) == 0;
        picker_add(picker, &choices[i], active);
    }
    return picker_open(picker, NULL);
}

static bool toggle_thread_column(struct scene *scene, const struct picker *picker, const char *name)
{
    char *names = picker_checked_after(picker, name);
    free(scene->thread_columns);
    scene->thread_columns = xasprintf("name%s%s", *names ? "," : "", names);
    free(names);
    scene_touch(scene);
    return true;
}

struct dialog *choose_thread_columns(struct scene *scene)
{
    static const struct picker_kind kind = {"Thread columns", .toggle_verb = "show or hide",
                                            .toggle = toggle_thread_column};
    struct picker *picker = picker_create(scene, &kind);
    struct columns columns;
    thread_columns_of(&columns, scene);
    for (size_t i = 0; i < columns.count; i++) {
        const struct column *column = &columns.items[i];
        if (strcmp(column->name, "name") != 0)
            picker_add_copy(picker,
                            (struct ui_choice){.name = column->name, .description = column->help},
                            thread_column_is_chosen(scene, column->name));
    }
    return picker_open(picker, NULL);
}
