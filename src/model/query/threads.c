#include "model/query/threads.h"

#include "base/text/text.h"
#include "model/programs/command_line.h"
#include "model/storage/sample_scan.h"

static struct thread_row row_of_thread(const struct snapshot_thread *thread, enum span span)
{
    struct thread_row row = {
        .kind = ROW_THREAD,
        .id = thread->id,
        .pid = thread->pid,
        .tid = thread->tid,
        .name = thread->name,
        .command = thread->command,
        .state = thread->state,
        .exited = thread->exited,
        .thread_count = 1,
        .process_count = 1,
        .counts = thread->counts[span],
        .thread = thread,
    };
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
        row.values[i] = thread->values[i][span];
    return row;
}

static size_t activity(const struct thread_row *row)
{
    static const char least_first[] = "XZItTSDR";
    const char *found = strchr(least_first, row->state);
    return row->exited ? 0 : found ? (size_t)(found - least_first) + 2 : 1;
}

/* Adds a thread to its process, or a process to its program. */
static void add_to_group(struct thread_row *group, double *sums, size_t events,
                         const struct thread_row *member)
{
    const bool of_threads = member->kind == ROW_THREAD;
    if (!group->thread_count) {
        *group = *member;
        group->kind = of_threads ? ROW_PROCESS : ROW_PROGRAM;
        group->id = 0;
        group->tid = member->pid;
        group->counts = memcpy(sums, member->counts, events * sizeof(*sums));
        return;
    }
    if (of_threads && member->tid == member->pid) {
        group->name = member->name;
        group->command = member->command;
        group->thread = member->thread;
    }
    if (activity(member) > activity(group))
        group->state = member->state;
    group->exited &= member->exited;
    group->thread_count += member->thread_count;
    group->process_count += !of_threads;
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
        add_measured(&group->values[i], member->values[i]);
    for (size_t i = 0; i < events; i++)
        add_measured(&sums[i], member->counts[i]);
}

static uint64_t group_key(const struct thread_row *row)
{
    return row->kind == ROW_THREAD ? (uint32_t)row->pid : hash_text(row->name);
}

/* Turns threads into processes, or processes into programs. */
static void group_rows(struct thread_table *table, size_t events)
{
    struct map index = {0};
    for (size_t i = 0; i < table->count; i++)
        index_of_key(&index, group_key(&table->rows[i]), index.count);
    const struct thread_table groups = {
        .rows = xcalloc(index.count + 1, sizeof(*groups.rows)),
        .count = index.count,
        .sums = xcalloc((index.count + 1) * events, sizeof(*groups.sums))};
    for (size_t i = 0; i < table->count; i++) {
        const size_t at = index_of_key(&index, group_key(&table->rows[i]), 0);
        add_to_group(&groups.rows[at], groups.sums + at * events, events, &table->rows[i]);
    }
    thread_table_free(table);
    *table = groups;
    map_free(&index);
}

/* Gives the programs their runs, and adds those of which no process has a row. */
static void add_runs(struct thread_table *table, const struct snapshot *snapshot, enum span span)
{
    const size_t listed = table->count;
    struct thread_row *rows = xcalloc(listed + snapshot->program_count + 1, sizeof(*rows));
    memcpy(rows, table->rows, listed * sizeof(*rows));
    free(table->rows);
    table->rows = rows;
    double *nothing = table->sums + listed * snapshot->event_count;
    for (size_t i = 0; i < snapshot->event_count; i++)
        nothing[i] = NAN;
    struct map index = {0};
    for (size_t i = 0; i < listed; i++) {
        map_put_pointer(&index, hash_text(rows[i].name), &rows[i]);
        rows[i].runs = snapshot->runs_counted ? 0 : NAN;
    }
    for (size_t i = 0; i < snapshot->program_count; i++) {
        const struct snapshot_program *program = &snapshot->programs[i];
        struct thread_row *row = map_get_pointer(&index, hash_text(program->name));
        if (!row && program->figures[span].runs <= 0)
            continue;
        if (!row) {
            row = &rows[table->count++];
            *row = (struct thread_row){
                .kind = ROW_PROGRAM, .name = program->name, .exited = true, .counts = nothing};
            for (size_t value = 0; value < THREAD_VALUE_COUNT; value++)
                row->values[value] = NAN;
        }
        row->program = program;
        row->runs = program->figures[span].runs;
        row->partial = row->runs > row->process_count;
    }
    map_free(&index);
}

static bool leads_process(const struct thread_row *row)
{
    return row->command && row->tid == row->pid;
}

static void label_rows(struct thread_table *table)
{
    struct command_words words = {0};
    struct thread_row *const end = table->rows + table->count;
    for (const struct thread_row *row = table->rows; row < end; row++)
        if (leads_process(row))
            command_words_add(&words, row->name, row->command);
    for (struct thread_row *row = table->rows; row < end; row++) {
        if (!leads_process(row))
            continue;
        struct buffer label = {0};
        buffer_add_text(&label, row->name);
        command_words_distinguish(&words, row->name, row->command, &label);
        text_copy(row->label, sizeof(row->label), buffer_text(&label));
        buffer_free(&label);
    }
    command_words_free(&words);
}

static int compare_busiest(const void *left, const void *right)
{
    const struct thread_row *a = left;
    const struct thread_row *b = right;
    const double a_ns = isnan(a->activity) ? -1 : a->activity;
    const double b_ns = isnan(b->activity) ? -1 : b->activity;
    if (a_ns == b_ns && (!a->thread || !b->thread))
        return a->runs != b->runs ? COMPARE(b->runs, a->runs) : strcmp(a->name, b->name);
    return a_ns != b_ns ? COMPARE(b_ns, a_ns) : COMPARE(a->thread->id, b->thread->id);
}

static bool holds_anything(const struct snapshot *snapshot, const double *counts)
{
    for (size_t i = 0; i < snapshot->event_count; i++)
        if (counts[i] > 0)
            return true;
    return false;
}

struct thread_table threads_of(const struct snapshot *snapshot, enum span span,
                               enum thread_grouping grouping, int32_t pid)
{
    struct thread_table table = {.rows = xcalloc(snapshot->thread_count + 1, sizeof(*table.rows))};
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const struct snapshot_thread *thread = &snapshot->threads[i];
        if ((thread->in_interval || span == SPAN_TOTAL) && (!pid || thread->pid == pid))
            table.rows[table.count++] = row_of_thread(thread, span);
    }
    if (grouping != BY_THREAD)
        group_rows(&table, snapshot->event_count);
    if (grouping == BY_PROGRAM) {
        group_rows(&table, snapshot->event_count);
        add_runs(&table, snapshot, span);
    } else {
        label_rows(&table);
    }

    for (struct thread_row *row = table.rows; row < table.rows + table.count; row++) {
        row->cpu_ns = cpu_ns_of(snapshot, row->counts);
        row->activity = isnan(row->cpu_ns) && snapshot->leading && snapshot->leading->from_samples
                            ? row->counts[snapshot->leading - snapshot->events]
                            : row->cpu_ns;
        row->idle = row->cpu_ns == 0 && !row->partial;
    }
    qsort(table.rows, table.count, sizeof(*table.rows), compare_busiest);

    const double *rest = snapshot->unattributed[span];
    if (pid || !holds_anything(snapshot, rest))
        return table;
    struct thread_row *row = &table.rows[table.count++];
    *row = (struct thread_row){
        .kind = ROW_UNATTRIBUTED,
        .name = snapshot->cpu_count ? "unattributed" : "short-lived and starting threads",
        .state = ' ',
        .runs = NAN,
        .counts = rest,
        .cpu_ns = cpu_ns_of(snapshot, rest),
    };
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
        row->values[i] = NAN;
    return table;
}

void thread_table_free(struct thread_table *table)
{
    free(table->rows);
    free(table->sums);
    *table = (struct thread_table){0};
}
