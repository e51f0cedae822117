#include "ui/dialogs/help.h"

#include <string.h>

#include "report/columns.h"
#include "ui/dialogs/text_dialog.h"
#include "ui/views/header.h"

static void add_keys(struct document *document)
{
    size_t count;
    const struct key *keys = keys_all(&count);
    for (size_t i = 0; i < count; i++) {
        if (keys[i].group)
            document_add_heading(document, keys[i].group);
        document_add(document, keys[i].names, "%s", keys[i].help);
    }
    document_add_heading(document, "Mouse");
    document_add(document, "Click",
                 "selects a row, and a second click drills in; sorts by a heading; "
                 "zooms to a frame; presses a tab or a key of the bottom row");
    document_add(document, "Right click", "goes back");
    document_add(document, "Wheel", "scrolls. Hold Shift to select text as usual.");
}

static void add_marks(struct document *document)
{
    static const char *const marks[][2] = {
        {"-", "Not measured, which is not the same as 0."},
        {"~",
         "An estimate: the event shared a counter and was scaled up, some threads are missing from "
         "a metric, or waiting time was shared out among the places where a thread was seen."},
        {"(+3%)", "A change from the baseline that noise can explain."},
        {"?", "The event had a counter for too little of the time to trust the figure."},
        {">", "At least this much: some threads are not counted."},
        {":u", "User mode only, since perftop may not measure the kernel."},
        {"MUX", "The multiplex ratio: how much of the time the event had a counter. Below 100%, "
                "more events are asked for than the CPU has counters; remove some with -."},
    };
    document_add_heading(document, "Marks");
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        document_add(document, marks[i][0], "%s", marks[i][1]);
}

/* Metrics have a section of their own. */
static void add_columns(struct document *document, const struct scene *scene, enum table_kind kind)
{
    struct columns columns;
    columns_of(&columns, scene->snapshot, kind, scene->span);
    for (const struct column *at = columns.items; at < columns.items + columns.count; at++)
        if (kind == TABLE_SYMBOLS || snapshot_find_metric(scene->snapshot, at->name) < 0)
            document_add(document, at->heading, "%s", at->help);
}

static void add_figures(struct document *document, const struct scene *scene)
{
    const struct snapshot *snapshot = scene->snapshot;
    document_add_heading(document, "Metrics");
    for (size_t i = 0; i < snapshot->metric_count; i++) {
        const struct snapshot_metric *metric = &snapshot->metrics[i];
        document_add(
            document, metric->label, "%s%s%s", metric->help,
            metric->measurable ? "" : "\nUnavailable: ", metric->measurable ? "" : metric->reason);
    }
    document_add_heading(document, "Threads");
    add_columns(document, scene, TABLE_THREADS);
    document_add_heading(document, "Functions");
    add_columns(document, scene, TABLE_SYMBOLS);
    document_add(document, "",
                 "Samples fade by half every %d s, so the list is steady yet current. With t, all "
                 "since the start count alike. Going back in time, or setting a baseline, shows "
                 "one interval's alone.",
                 HALF_LIFE_S);
}

struct dialog *help_open(const struct scene *scene)
{
    struct document *document = document_create("Help");
    add_keys(document);
    if (scene->snapshot)
        add_figures(document, scene);
    add_marks(document);
    return document_open(document);
}

struct dialog *notices_open(const struct scene *scene)
{
    struct document *document = document_create("Notices");
    struct buffer notices = {0};
    header_list_notices(scene->snapshot, &notices);
    for (char *rest = notices.bytes; rest && *rest;)
        document_add(document, "•", "%s", strsep(&rest, "\n"));
    if (!notices.size)
        document_add(document, "",
                     "There are none: everything that was asked for is being measured.");
    buffer_free(&notices);
    return document_open(document);
}

static void add_process(struct document *document, const struct ui_process *process)
{
    document_add(document, "Command", "%s", process->command);
    document_add(document, "PID", "%d, a child of %d", process->pid, process->parent);
    document_add(document, "User", "%s", process->user);
    document_add(document, "State", "%c", process->state);
    document_add(document, "Threads", "%u", process->threads);
    document_add(document, "Resident", "%s", format_bytes((double)process->resident_bytes).text);
}

struct dialog *details_open(const struct scene *scene, pid_t pid)
{
    const struct snapshot *snapshot = scene->snapshot;
    struct document *document = document_create("Details");
    size_t count = 0;
    const struct ui_process *process = NULL;
    /* Once the run is over, the number may be another process's. */
    if (pid && scene->host.processes && scene_is_live(scene))
        process = scene->host.processes(scene->host.context, pid, &count);
    if (count)
        add_process(document, process);
    else if (pid)
        document_add(document, "PID", "%d, no longer running here", pid);
    if (pid)
        document_add(document, "", " ");
    document_add(document, "Target", "%s", snapshot->command);
    document_add(document, "Counted", "%u of %u threads", snapshot->threads_covered[scene->span],
                 snapshot->threads_total[scene->span]);
    document_add(document, "Machine", "%s, %u CPUs", snapshot->cpu_model, snapshot->machine_cpus);
    if (*snapshot->tag)
        document_add(document, "Tag", "%s", snapshot->tag);
    return document_open(document);
}
