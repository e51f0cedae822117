#include "ui/dialogs/process_picker.h"

#include <stdio.h>
#include <string.h>

#include "base/os/clock.h"
#include "ui/dialogs/process_groups.h"
#include "ui/views/status_bars.h"
#include "ui/widgets/draw.h"
#include "ui/widgets/line_editor.h"
#include "ui/widgets/table.h"
#include "ui/widgets/value_marks.h"

enum {
    COLUMN_PID,
    COLUMN_USER,
    COLUMN_STATE,
    COLUMN_CPU,
    COLUMN_GROUP,
    COLUMN_BAR,
    COLUMN_RESIDENT,
    COLUMN_THREADS,
    COLUMN_COMMAND,
};

static const struct column_def defs[] = {
    [COLUMN_PID] = {"pid", "PID", COLUMN_ID, 7, 0, false},
    [COLUMN_USER] = {"user", "USER", COLUMN_TEXT, 9, 2, false},
    [COLUMN_STATE] = {"state", "S", COLUMN_TEXT, 1, 3, false},
    [COLUMN_CPU] = {"cpu", "CPU%", COLUMN_NUMBER, 6, 0, false},
    [COLUMN_GROUP] = {"group", "GROUP%", COLUMN_NUMBER, 7, 0, false},
    [COLUMN_BAR] = {"bar", "", COLUMN_TEXT, 10, 5, false},
    [COLUMN_RESIDENT] = {"resident", "MEM", COLUMN_NUMBER, 6, 1, false},
    [COLUMN_THREADS] = {"threads", "THREADS", COLUMN_NUMBER, 7, 4, false},
    [COLUMN_COMMAND] = {"command", "COMMAND", COLUMN_TEXT, 30, 0, true},
};

enum {
    SECOND_SCAN_MS = 250, /* CPU use is the difference between two scans. */
    REFRESH_MS = 1500,
    PID_DIGITS = 16,
};

struct process_picker {
    struct dialog dialog;
    const struct ui_backend *backend;
    pid_t *picked;
    struct grouped_process *list;
    size_t count;
    uint64_t due; /* the next scan, or 0 before the first */
    bool searching;
    struct editor search;
    struct table table;
};

static bool is_exactly(const struct ui_process *process, const char *search)
{
    char pid[PID_DIGITS];
    snprintf(pid, sizeof(pid), "%d", process->pid);
    return strcmp(pid, search) == 0;
}

static void load(struct process_picker *picker)
{
    const char *search = picker->search.text;
    table_clear(&picker->table);
    table_add_columns(&picker->table, defs, COUNT_OF(defs), 0);
    for (size_t i = 0; i < picker->count; i++) {
        const struct ui_process *process = picker->list[i].process;
        const bool exact = is_exactly(process, search);
        if (exact || strcasestr(process->command, search) || strcasecmp(process->user, search) == 0)
            table_add_row(&picker->table, (uint64_t)process->pid, i, !exact);
    }
    table_finish(&picker->table);
}

static int work(struct dialog *dialog, bool *changed)
{
    struct process_picker *picker = (struct process_picker *)dialog;
    const uint64_t now = clock_now();
    if (now >= picker->due && picker->backend->processes) {
        picker->due = now + (picker->due ? REFRESH_MS : SECOND_SCAN_MS) * NS_PER_MS;
        const struct ui_process *processes =
            picker->backend->processes(picker->backend->context, 0, &picker->count);
        free(picker->list);
        picker->list = process_groups_of(processes, picker->count);
        load(picker);
        *changed = true;
    }
    return picker->due > now ? (int)((picker->due - now) / NS_PER_MS) + 1 : -1;
}

static const char *without_directory(const char *command)
{
    const char *slash = memrchr(command, '/', strcspn(command, " "));
    return slash && command[0] == '/' ? slash + 1 : command;
}

static void paint_worker(struct canvas *canvas, struct rect area, const struct table_cell *cell)
{
    canvas_write(canvas, &area, ROLE_FAINT, "╰ ");
    canvas_write(canvas, &area, cell->role, cell->text);
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct process_picker *picker = owner;
    const struct grouped_process *member = &picker->list[index];
    const struct ui_process *process = member->process;
    const bool worker = member->leader != process;
    const double resident = (double)process->resident_bytes;
    cell->role = process->permitted ? ROLE_PLAIN : ROLE_FAINT;
    switch (column->index) {
    case COLUMN_PID:
        cell_set_id(cell, process->pid);
        break;
    case COLUMN_USER:
        cell->text = process->user;
        break;
    case COLUMN_STATE:
        cell->figure.text[0] = process->state;
        cell_set_text(cell, cell->figure.text, state_role(process->state));
        break;
    case COLUMN_CPU:
        cell_set_figure(cell, process->cpu_percent, format_percent(process->cpu_percent));
        break;
    case COLUMN_GROUP:
        cell_set_figure(cell, member->group_cpu_percent,
                        member->workers ? format_percent(member->group_cpu_percent)
                                        : (struct figure){""});
        break;
    case COLUMN_BAR:
        cell_set_bar(cell, process->cpu_percent / 100, ROLE_GOOD);
        break;
    case COLUMN_RESIDENT:
        cell_set_figure(cell, resident, format_bytes(resident));
        break;
    case COLUMN_THREADS:
        cell_set_figure(cell, process->threads, format_count(process->threads));
        break;
    default:
        cell->text = without_directory(process->command);
        if (worker && strcmp(picker->table.sort, defs[COLUMN_GROUP].name) == 0)
            cell->paint = paint_worker;
    }
}

static void draw_selected(const struct process_picker *picker, struct canvas *canvas,
                          struct rect area)
{
    const ptrdiff_t selected = table_selected(&picker->table);
    canvas_fill(canvas, rect_take_top(&area, 1), "·", ROLE_BORDER);
    if (selected < 0) {
        canvas_write(canvas, &area, ROLE_FAINT, "No process matches.");
        return;
    }
    const struct grouped_process *member = &picker->list[selected];
    const struct ui_process *process = member->process;
    if (!process->permitted)
        draw_paragraph(canvas, &area, ROLE_WARNING, "To measure this one, run perftop with sudo.");
    if (process->permitted && member->workers) {
        struct rect line = rect_take_top(&area, 1);
        canvas_printf(canvas, &line, ROLE_PLAIN,
                      "GROUP%% is its CPU use with that of its %u worker%s.", member->workers,
                      member->workers > 1 ? "s" : "");
    }
    draw_paragraph(canvas, &area, ROLE_FAINT, process->command);
}

static void draw(struct dialog *dialog, struct canvas *canvas, struct rect body, struct rect keys)
{
    struct process_picker *picker = (struct process_picker *)dialog;
    struct rect search = rect_inset(rect_take_top(&body, 1), 1, 0);
    canvas_write(canvas, &search, ROLE_STRONG, "Pick a process to measure. ");
    canvas_write(canvas, &search, ROLE_ACCENT, "Search: ");
    editor_draw(&picker->search, canvas, &search);
    canvas_printf(canvas, &search, ROLE_FAINT, " %zu of %zu", picker->table.rows.count,
                  picker->count);
    draw_selected(picker, canvas,
                  rect_inset(rect_take_bottom(&body, body.height > 8 ? 3 : 0), 1, 0));
    table_draw(&picker->table, canvas, body, true);
    status_draw_key(canvas, &keys, "Enter", "measure");
    status_draw_key(canvas, &keys, picker->searching ? "Esc" : "/ or type",
                    picker->searching ? "clear the search" : "to search");
    status_draw_key(canvas, &keys, "<>", "sort");
    if (!picker->searching)
        status_draw_key(canvas, &keys, "q", "quit");
}

static enum dialog_outcome input(struct dialog *dialog, struct input *input)
{
    struct process_picker *picker = (struct process_picker *)dialog;
    const bool sorts = input->action == ACTION_SORT_LEFT || input->action == ACTION_SORT_RIGHT;
    if (!picker->searching && input->action == ACTION_QUIT)
        return DIALOG_QUIT;
    if ((input->code >= CODE_UP || sorts) && table_input(&picker->table, input))
        return DIALOG_OPEN;
    if (input->code == CODE_ENTER && table_selected(&picker->table) >= 0) {
        *picker->picked = picker->list[table_selected(&picker->table)].process->pid;
        return DIALOG_CLOSED;
    }
    if (input->code == CODE_ESCAPE)
        editor_set(&picker->search, "");
    else if ((picker->searching || input->code != '/') &&
             !editor_input(&picker->search, input->code))
        return DIALOG_OPEN;
    picker->searching = picker->search.text[0] || input->code == '/';
    picker->table.pinned = false;
    load(picker);
    return DIALOG_OPEN;
}

static void destroy(struct dialog *dialog)
{
    struct process_picker *picker = (struct process_picker *)dialog;
    table_free(&picker->table);
    free(picker->list);
}

struct dialog *process_picker_open(const struct ui_backend *backend, pid_t *picked)
{
    static const struct dialog_kind kind = {draw, input, work, destroy};
    struct process_picker *picker = xcalloc(1, sizeof(*picker));
    picker->dialog.kind = &kind;
    picker->backend = backend;
    picker->picked = picked;
    picker->table.read = read_cell;
    picker->table.owner = picker;
    table_set_sort(&picker->table, defs[COLUMN_GROUP].name);
    return &picker->dialog;
}
