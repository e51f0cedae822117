#include "ui/panes/counters/thread_list.h"

#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "base/text/text.h"
#include "model/diagnose/diagnosis.h"

enum thread_grouping thread_list_grouping(const struct view_state *state)
{
    if (!state->by_process || state->pid)
        return BY_THREAD;
    return state->by_program ? BY_PROGRAM : BY_PROCESS;
}

static bool has_several_processes(const struct snapshot *snapshot)
{
    for (size_t i = 1; i < snapshot->thread_count; i++)
        if (snapshot->threads[i].pid != snapshot->threads[0].pid)
            return true;
    return snapshot->program_count > 1;
}

enum thread_grouping thread_list_next_grouping(const struct view_state *state)
{
    const enum thread_grouping grouping = thread_list_grouping(state);
    if (grouping == BY_THREAD)
        return BY_PROCESS;
    return grouping == BY_PROCESS && has_several_processes(state->snapshot) ? BY_PROGRAM
                                                                            : BY_THREAD;
}

const struct thread_row *thread_list_row(const struct pane *pane, size_t index)
{
    return &((const struct thread_pane *)pane)->threads.rows[index];
}

static bool is_subject(const struct view_state *state, const struct thread_row *row)
{
    return row->kind == ROW_THREAD && row->id == state->thread;
}

/* Totals and rows are read microseconds apart, which leaves a remainder that means nothing. */
static bool is_negligible(const struct view_state *state, const struct thread_row *row)
{
    static const double least_share = 0.002;
    const ptrdiff_t clock = snapshot_find_clock(state->snapshot);
    return clock >= 0 &&
           row->cpu_ns < least_share * state->snapshot->events[clock].figures[state->span].count;
}

static bool is_listed(const struct view_state *state, const struct thread_row *row)
{
    const char *filter = state->filters[FILTER_THREADS];
    if (state->hide_idle && row->idle && !is_subject(state, row))
        return false;
    if (row->kind == ROW_UNATTRIBUTED && is_negligible(state, row))
        return false;
    if (!*filter || state_accepts(state, FILTER_THREADS, row->name) ||
        state_accepts(state, FILTER_THREADS, row->label))
        return true;
    char *end = NULL;
    const long number = strtol(filter, &end, 10);
    return !*end && (number == row->tid || number == row->pid);
}

/* It uses a fair part of what the busiest row does, or CPU time is not known. */
static bool is_active(const struct thread_table *threads, const struct thread_row *row)
{
    static const double least_share = 0.02;
    return !row->idle && !(row->cpu_ns < least_share * threads->rows[0].cpu_ns);
}

static void explain_rows(struct pane *pane, size_t listed, size_t all, bool exited)
{
    const struct view_state *state = pane->state;
    const uint32_t total = state->snapshot->threads_total[state->span];
    const uint32_t covered = state->snapshot->threads_covered[state->span];
    char coverage[SUBJECT_NAME_SIZE] = "";
    if (covered < total)
        snprintf(coverage, sizeof(coverage), " · only %u of %u counted", covered, total);
    const char *hidden = state->hide_idle ? ", idle hidden" : "";
    const char *legend = exited ? " · % of wall time · X exited" : " · % of wall time";
    if (listed < all)
        pane_set_note(pane, "%zu of %zu%s%s%s", listed, all, hidden, coverage, legend);
    else
        pane_set_note(pane, "%zu in all%s%s%s", all, hidden, coverage, legend);
    pane->qualified |= state->hide_idle || covered < total;
    if (pane->table.rows.count)
        return;
    if (state->filters[FILTER_THREADS][0])
        pane_set_empty(pane, "Nothing matches the filter", "Esc clears it.");
    else if (all)
        pane_set_empty(pane, "Every thread is idle", "i shows them.");
    else
        pane_set_empty(pane, "No threads", "");
}

void thread_list_load(struct pane *pane, enum thread_grouping grouping, const char *title)
{
    struct thread_pane *list = (struct thread_pane *)pane;
    struct thread_table *threads = &list->threads;
    const struct view_state *state = pane->state;
    *threads = threads_of(state->snapshot, state->span, grouping, state->pid);
    size_t listed = 0;
    size_t all = 0;
    size_t active = 0;
    bool exited = false;
    for (size_t i = 0; i < threads->count; i++) {
        const struct thread_row *row = &threads->rows[i];
        const bool real = row->kind != ROW_UNATTRIBUTED;
        all += real;
        if (!is_listed(state, row) || (!real && list->is_timeline))
            continue;
        listed += real;
        active += is_active(threads, row);
        exited |= row->exited;
        uint32_t id = row->kind == ROW_PROCESS ? (uint32_t)row->pid : row->id;
        if (row->kind == ROW_PROGRAM)
            id = (uint32_t)hash_bytes(row->name, strlen(row->name));
        table_add_row(&pane->table, map_pair(row->kind, id), i, !real);
    }
    char *whole =
        xasprintf("%s%s%s", title, state->pid ? " of " : "", state->pid ? state->process_name : "");
    pane_set_title(pane, whole, false);
    free(whole);
    pane->qualified |= state->pid != 0;
    list->most_active = active > list->most_active ? active : list->most_active;
    explain_rows(pane, listed, all, exited);
}

void thread_list_unload(struct pane *pane)
{
    thread_table_free(&((struct thread_pane *)pane)->threads);
}

static void narrow(struct pane *pane, const struct thread_row *row)
{
    struct view_state *state = pane->state;
    if (row->kind == ROW_PROCESS) {
        state->pid = row->pid;
        text_copy(state->process_name, sizeof(state->process_name), thread_label(row));
    } else {
        text_copy(state->thread_name, sizeof(state->thread_name), thread_label(row));
    }
    state->thread = row->id;
    state_touch(state);
}

static void list_processes_of(struct pane *pane, const struct thread_row *program)
{
    struct view_state *state = pane->state;
    text_copy(state->filters[FILTER_THREADS], FILTER_SIZE, program->name);
    state->by_program = false;
    pane->table.pinned = false;
    state_touch(state);
}

bool thread_list_input(struct pane *pane, const struct input *input)
{
    const ptrdiff_t selected = table_selected(&pane->table);
    if (input->action != ACTION_ENTER || selected < 0)
        return false;
    const struct thread_row *row = thread_list_row(pane, (size_t)selected);
    table_select(&pane->table, pane->table.cursor);
    if (row->kind == ROW_UNATTRIBUTED)
        state_say(pane->state, "These threads have no rows, so their samples cannot be set apart");
    else if (row->kind == ROW_PROGRAM)
        list_processes_of(pane, row);
    else if (is_subject(pane->state, row))
        state_open(pane->state,
                   ((struct thread_pane *)pane)->is_timeline ? VIEW_TREE : VIEW_FUNCTIONS, 0);
    else
        narrow(pane, row);
    if (row->kind == ROW_PROCESS) {
        pane->table.pinned = false;
        pane->state->filters[FILTER_THREADS][0] = '\0';
    }
    return true;
}

void thread_list_moved(struct pane *pane, size_t index)
{
    const struct thread_row *row = thread_list_row(pane, index);
    if (pane->state->thread && row->kind == ROW_THREAD && !is_subject(pane->state, row))
        narrow(pane, row);
}

void thread_list_describe(const struct pane *pane, size_t index, struct buffer *out)
{
    const struct thread_row *row = thread_list_row(pane, index);
    const struct view_state *state = pane->state;
    if (row->kind == ROW_UNATTRIBUTED) {
        buffer_add_text(out,
                        "What the totals hold beyond the other rows: threads that ended "
                        "before they had counters of their own, and each one's first moments.");
        return;
    }
    text_add_printable(out, row->name);
    if (row->kind == ROW_PROGRAM) {
        buffer_add_text(out, ": every process of this name. Enter lists them.");
        if (row->partial)
            buffer_printf(out, " Its counts cover only %u of its %.0f runs.", row->process_count,
                          row->runs);
        return;
    }
    if (row->command) {
        buffer_add_text(out, " (");
        fit_text(out, row->command, FOOTER_NAME_WIDTH, false);
        buffer_add_text(out, ")");
    }
    buffer_printf(out, ", pid %d", row->pid);
    if (row->kind == ROW_PROCESS) {
        buffer_printf(out, ". Enter shows its threads alone.");
        return;
    }
    const struct diagnosis diagnosis =
        diagnosis_of_thread(state->snapshot, state_query(state, FILTER_NONE).window, row->id);
    buffer_printf(out, ", tid %d%s\n%s", row->tid, row->exited ? ", exited" : "", diagnosis.text);
}

const char *thread_label(const struct thread_row *row)
{
    return *row->label ? row->label : row->name;
}

enum role thread_name_role(const struct view_state *state, const struct thread_row *row)
{
    if (is_subject(state, row))
        return ROLE_KEY;
    return row->kind == ROW_UNATTRIBUTED || row->exited ? ROLE_FAINT : ROLE_PLAIN;
}

void thread_columns_of(struct columns *columns, const struct view_state *state)
{
    static const enum table_kind kinds[] = {
        [BY_THREAD] = TABLE_THREADS, [BY_PROCESS] = TABLE_PROCESSES, [BY_PROGRAM] = TABLE_PROGRAMS};
    columns_of(columns, state->snapshot, kinds[thread_list_grouping(state)], state->span);
}

bool thread_column_is_chosen(const struct view_state *state, const char *name)
{
    if (!state->thread_columns || strcmp(name, "name") == 0)
        return true;
    const size_t length = strlen(name);
    for (const char *at = state->thread_columns; *at; at += strcspn(at, ",")) {
        at += strspn(at, ", ");
        if (strncasecmp(at, name, length) == 0 && strchr(", ", at[length]))
            return true;
    }
    return false;
}
