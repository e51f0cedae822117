#include "ui/help.h"

#include <string.h>

#include "report/columns.h"
#include "ui/header.h"
#include "ui/sheet.h"

static void add_keys(struct sheet *sheet)
{
    size_t count;
    const struct key *keys = keys_all(&count);
    for (size_t i = 0; i < count; i++) {
        if (keys[i].group)
            sheet_add_heading(sheet, keys[i].group);
        sheet_add(sheet, keys[i].names, "%s", keys[i].help);
    }
    sheet_add_heading(sheet, "Mouse");
    sheet_add(sheet, "Click",
              "selects a row, and a second click drills in; sorts by a heading; "
              "zooms to a frame; presses a tab or a key of the bottom row");
    sheet_add(sheet, "Right click", "goes back");
    sheet_add(sheet, "Wheel", "scrolls. Hold Shift to select text as usual.");
}

static void add_marks(struct sheet *sheet)
{
    static const char *const marks[][2] = {
        {"-", "Not measured, which is not the same as 0."},
        {"~", "An estimate: the event shared a counter and was scaled up, or some threads are "
              "missing from a metric. Before a change, it means that noise can explain it."},
        {"?", "The event had a counter for too little of the time to trust the figure."},
        {">", "At least this much: some threads are not counted."},
        {":u", "User mode only, since perftop may not measure the kernel."},
        {"MUX", "The multiplex ratio: how much of the time the event had a counter. Below 100%, "
                "more events are asked for than the CPU has counters; remove some with -."},
    };
    sheet_add_heading(sheet, "Marks");
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        sheet_add(sheet, marks[i][0], "%s", marks[i][1]);
}

static void add_figures(struct sheet *sheet, const struct scene *scene)
{
    const struct snapshot *snapshot = scene->snapshot;
    sheet_add_heading(sheet, "Metrics");
    for (size_t i = 0; i < snapshot->metric_count; i++) {
        const struct snapshot_metric *metric = &snapshot->metrics[i];
        sheet_add(
            sheet, metric->label, "%s%s%s", metric->help,
            metric->measurable ? "" : "\nUnavailable: ", metric->measurable ? "" : metric->reason);
    }
    sheet_add_heading(sheet, "Functions");
    struct columns columns;
    columns_of(&columns, snapshot, TABLE_SYMBOLS, scene->span);
    for (size_t i = 0; i < columns.count; i++)
        sheet_add(sheet, columns.items[i].heading, "%s", columns.items[i].help);
    sheet_add(sheet, "",
              "Samples fade by half every %d s, so the list is steady yet current. With t, all "
              "since the start count alike; going back in time shows one interval's alone.",
              HALF_LIFE_S);
}

struct dialog *help_open(const struct scene *scene)
{
    struct sheet *sheet = sheet_create("Help");
    add_keys(sheet);
    if (scene->snapshot)
        add_figures(sheet, scene);
    add_marks(sheet);
    return sheet_open(sheet);
}

struct dialog *notices_open(const struct scene *scene)
{
    struct sheet *sheet = sheet_create("Notices");
    struct buffer notices = {0};
    header_list_notices(scene->snapshot, &notices);
    for (char *rest = notices.bytes; rest && *rest;)
        sheet_add(sheet, "•", "%s", strsep(&rest, "\n"));
    if (!notices.size)
        sheet_add(sheet, "", "There are none: everything that was asked for is being measured.");
    buffer_free(&notices);
    return sheet_open(sheet);
}

static void add_process(struct sheet *sheet, const struct ui_process *process)
{
    sheet_add(sheet, "Command", "%s", process->command);
    sheet_add(sheet, "PID", "%d, a child of %d", process->pid, process->parent);
    sheet_add(sheet, "User", "%s", process->user);
    sheet_add(sheet, "State", "%c", process->state);
    sheet_add(sheet, "Threads", "%u", process->threads);
    sheet_add(sheet, "Resident", "%s", human_bytes((double)process->resident_bytes).text);
}

struct dialog *details_open(const struct scene *scene, pid_t pid)
{
    const struct snapshot *snapshot = scene->snapshot;
    struct sheet *sheet = sheet_create("Details");
    size_t count = 0;
    const struct ui_process *process = NULL;
    /* Once the run is over, the number may be another process's. */
    if (pid && scene->host.processes && scene_is_live(scene))
        process = scene->host.processes(scene->host.context, pid, &count);
    if (count)
        add_process(sheet, process);
    else if (pid)
        sheet_add(sheet, "PID", "%d, no longer running here", pid);
    sheet_add_heading(sheet, "");
    sheet_add(sheet, "Target", "%s", snapshot->command);
    sheet_add(sheet, "Counted", "%u of %u threads", snapshot->threads_covered[scene->span],
              snapshot->threads_total[scene->span]);
    sheet_add(sheet, "Machine", "%s, %u CPUs", snapshot->cpu_model, snapshot->machine_cpus);
    if (*snapshot->tag)
        sheet_add(sheet, "Tag", "%s", snapshot->tag);
    return sheet_open(sheet);
}
