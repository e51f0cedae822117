#include "ui/dialogs/help.h"

#include <string.h>

#include "report/columns.h"
#include "ui/dialogs/text_dialog.h"
#include "ui/views/summary.h"

static void add_first_keys(struct dialog *dialog)
{
    static const char *const keys[][2] = {
        {"Up Down", "select a row"}, {"Enter", "look closer at it"},
        {"Esc", "go back"},          {"Tab", "next pane; on the reading, Enter opens its evidence"},
        {"1 2 3…", "go to a view"},
    };
    text_dialog_heading(dialog, "Five keys to start with");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        text_dialog_add(dialog, keys[i][0], "%s", keys[i][1]);
}

static void add_views(struct dialog *dialog, const struct view *views)
{
    text_dialog_heading(dialog, "Views");
    for (const struct view *view = views; view->title; view++)
        if (view->key && view->help)
            text_dialog_add(dialog, (char[]){view->key, '\0'}, "%s: %s", view->title, view->help);
}

/* Some keys mean something else in each pane. */
static void add_pane_keys(struct dialog *dialog, const struct pane *pane)
{
    if (!pane || !pane->kind->hints[0].action)
        return;
    text_dialog_heading(dialog, "In this pane");
    for (const struct hint *hint = pane->kind->hints; hint->action; hint++)
        text_dialog_add(dialog, key_table[hint->action].names, "%s", hint->label);
}

static void add_keys(struct dialog *dialog)
{
    for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++) {
        const struct key *key = &key_table[action];
        if (key->group)
            text_dialog_heading(dialog, key->group);
        text_dialog_add(dialog, key->names, "%s", key->help);
    }
    text_dialog_heading(dialog, "Mouse");
    text_dialog_add(dialog, "Click",
                    "selects a row, and a second click drills in; sorts by a heading; "
                    "zooms to a frame; presses a tab or a key of the bottom row");
    text_dialog_add(dialog, "Right click", "goes back");
    text_dialog_add(dialog, "Wheel", "scrolls. Hold Shift to select text as usual.");
}

static void add_marks(struct dialog *dialog)
{
    static const char *const marks[][2] = {
        {"-", "Not measured, which is not the same as 0."},
        {"~",
         "An estimate: the event shared a counter and was scaled up, some threads are missing from "
         "a metric, or waiting time was shared out among the places where a thread was seen. "
         "A metric has it if its margin is 5% of it or more, and a function's metric from 20%."},
        {"±",
         "The margin: the truth is this close at least 95 times in 100. The selected event, metric "
         "or function shows its own below the table. \"pt\" is percentage points."},
        {"(+3%)", "A change from the baseline that noise can explain."},
        {"?", "The event had a counter for too little of the time to trust the figure."},
        {">", "At least this much: some threads are not counted."},
        {"!", "In a meter's graph: a stall ended in that interval. S goes there."},
        {":u", "User mode only, since perftop may not measure the kernel."},
        {"MUX", "The multiplex ratio: how much of the time the event had a counter. Below 100%, "
                "more events are asked for than the CPU has counters; remove some with -."},
    };
    text_dialog_heading(dialog, "Marks");
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        text_dialog_add(dialog, marks[i][0], "%s", marks[i][1]);
}

/* Metrics have a section of their own. */
static void add_columns(struct dialog *dialog, const struct view_state *state, enum table_kind kind)
{
    struct columns columns;
    columns_of(&columns, state->snapshot, kind, state->span);
    for (const struct column *at = columns.items; at < columns.items + columns.count; at++)
        if (kind == TABLE_SYMBOLS || snapshot_find_metric(state->snapshot, at->name) < 0)
            text_dialog_add(dialog, at->heading, "%s", at->help);
}

static void add_figures(struct dialog *dialog, const struct view_state *state)
{
    const struct snapshot *snapshot = state->snapshot;
    text_dialog_heading(dialog, "Metrics");
    for (size_t i = 0; i < snapshot->metric_count; i++) {
        const struct snapshot_metric *metric = &snapshot->metrics[i];
        text_dialog_add(
            dialog, metric->label, "%s%s%s", metric->help,
            metric->measurable ? "" : "\nUnavailable: ", metric->measurable ? "" : metric->reason);
    }
    text_dialog_heading(dialog, "Threads");
    add_columns(dialog, state, TABLE_THREADS);
    text_dialog_heading(dialog, "Functions");
    add_columns(dialog, state, TABLE_SYMBOLS);
    text_dialog_add(dialog, "",
                    "Of recent samples, each counts half as much after %d s, so the list is steady "
                    "yet current. With t, all "
                    "since the start count alike. Going back in time, or setting a baseline, shows "
                    "one interval's alone.",
                    HALF_LIFE_S);
}

struct dialog *help_open(const struct view_state *state, const struct pane *pane)
{
    struct dialog *dialog = text_dialog_create("Help");
    add_first_keys(dialog);
    add_views(dialog, state->views);
    add_pane_keys(dialog, pane);
    add_keys(dialog);
    if (state->snapshot)
        add_figures(dialog, state);
    add_marks(dialog);
    return dialog;
}

struct dialog *notices_open(const struct view_state *state)
{
    struct dialog *dialog = text_dialog_create("Notices");
    struct buffer notices = {0};
    summary_list_notices(state->snapshot, &notices);
    for (char *rest = notices.bytes; rest && *rest;)
        text_dialog_add(dialog, "•", "%s", strsep(&rest, "\n"));
    if (!notices.size)
        text_dialog_add(dialog, "",
                        "There are none: everything that was asked for is being measured.");
    buffer_free(&notices);
    return dialog;
}

static void add_process(struct dialog *dialog, const struct ui_process *process)
{
    text_dialog_add(dialog, "Command", "%s", process->command);
    text_dialog_add(dialog, "PID", "%d, a child of %d", process->pid, process->parent);
    text_dialog_add(dialog, "User", "%s", process->user);
    text_dialog_add(dialog, "State", "%c", process->state);
    text_dialog_add(dialog, "Threads", "%u", process->threads);
    text_dialog_add(dialog, "Resident", "%s", format_bytes((double)process->resident_bytes).text);
}

struct dialog *details_open(const struct view_state *state, pid_t pid)
{
    const struct snapshot *snapshot = state->snapshot;
    struct dialog *dialog = text_dialog_create("Details");
    size_t count = 0;
    const struct ui_process *process = NULL;
    /* Once the run is over, the number may be another process's. */
    if (pid && state->backend.processes && state_is_live(state))
        process = state->backend.processes(state->backend.context, pid, &count);
    if (count)
        add_process(dialog, process);
    else if (pid)
        text_dialog_add(dialog, "PID", "%d, no longer running here", pid);
    if (pid)
        text_dialog_add(dialog, "", " ");
    text_dialog_add(dialog, "Target", "%s", snapshot->command);
    text_dialog_add(dialog, "Counted", "%u of %u threads", snapshot->threads_covered[state->span],
                    snapshot->threads_total[state->span]);
    text_dialog_add(dialog, "Machine", "%s, %u CPUs", snapshot->cpu_model, snapshot->machine_cpus);
    if (*snapshot->tag)
        text_dialog_add(dialog, "Tag", "%s", snapshot->tag);
    return dialog;
}
