#include "report/text/text_tasks.h"

#include "base/map.h"
#include "base/text/text.h"
#include "report/text/text_layout.h"

enum {
    FEW_THREADS = 8, /* up to here, idle ones keep their rows */
    LIKE_PROCESSES_SHOWN = 3,
    COMMANDS_SHOWN = 8,
    COMMAND_WIDTH = TEXT_WIDTH - 16,
};

static const struct task_table {
    enum thread_grouping grouping;
    enum table_kind kind;
    const char *noun;
} task_tables[] = {
    [BY_THREAD] = {BY_THREAD, TABLE_THREADS, "threads"},
    [BY_PROCESS] = {BY_PROCESS, TABLE_PROCESSES, "processes"},
    [BY_PROGRAM] = {BY_PROGRAM, TABLE_PROGRAMS, "programs"},
};

/* Programs say something that processes do not once two processes share a name. */
static bool has_shared_names(const struct thread_table *programs)
{
    for (size_t i = 0; i < programs->count; i++)
        if (programs->rows[i].process_count > 1 || programs->rows[i].partial)
            return true;
    return false;
}

static uint64_t key_of(const char *text)
{
    return hash_bytes(text, strlen(text));
}

/* The table of programs adds up processes that nothing tells apart, so a few of them will do. */
static bool is_one_too_many(struct map *seen, const struct thread_row *row)
{
    if (row->kind == ROW_UNATTRIBUTED || row->kind == ROW_PROGRAM || row->tid != row->pid)
        return false;
    const uint64_t key = key_of(*row->label ? row->label : row->name);
    map_put(seen, key, map_get(seen, key) + 1);
    return map_get(seen, key) > LIKE_PROCESSES_SHOWN;
}

static void write_tasks(const struct report *report, const struct task_table *tasks)
{
    const struct snapshot *snapshot = report->snapshot;
    struct thread_table table = threads_of(snapshot, report->span, tasks->grouping, 0);
    if (tasks->grouping == BY_PROGRAM && !has_shared_names(&table)) {
        thread_table_free(&table);
        return;
    }
    const size_t top = report->options->top;
    const size_t limit = top ? top : SIZE_MAX;
    struct row *rows = xcalloc(table.count, sizeof(*rows));
    size_t shown = 0;
    size_t idle = 0;
    bool partial = false;
    struct map seen = {0};
    for (size_t i = 0; i < table.count; i++) {
        const struct thread_row *thread = &table.rows[i];
        partial |= thread->partial;
        if (thread->idle && table.count > FEW_THREADS)
            idle++;
        else if (thread->kind == ROW_UNATTRIBUTED ||
                 (shown < limit && !(top && is_one_too_many(&seen, thread))))
            rows[shown++] = (struct row){snapshot, report->span, .thread = thread};
    }
    buffer_add_text(report->out, table.count ? "\n" : "");
    text_write_table(report, tasks->kind, rows, shown);
    if (shown + idle < table.count)
        text_line(report, LINE_FAINT,
                  "more %s, less busy or like those above: %zu (--top 0 shows all)", tasks->noun,
                  table.count - shown - idle);
    if (partial)
        text_line(report, LINE_FAINT,
                  "counts cover only the PROCS that had counters, of all the RUNS; + marks a lower "
                  "bound");
    if (idle)
        text_line(report, LINE_FAINT, "idle %s: %zu", tasks->noun, idle);
    map_free(&seen);
    free(rows);
    thread_table_free(&table);
}

/* The title already has the command line of a lone process. */
static void write_commands(const struct report *report)
{
    struct thread_table table = threads_of(report->snapshot, report->span, BY_PROCESS, 0);
    const size_t top = report->options->top;
    const size_t limit = top && top < COMMANDS_SHOWN ? top : COMMANDS_SHOWN;
    struct map uses = {0};
    size_t known = 0;
    size_t distinct = 0;
    for (size_t i = 0; i < table.count; i++) {
        if (!table.rows[i].command)
            continue;
        const uint64_t key = key_of(table.rows[i].command);
        known++;
        map_put(&uses, key, map_get(&uses, key) + 1);
        if (map_get(&uses, key) == 1)
            table.rows[distinct++] = table.rows[i];
    }
    if (known > 1)
        text_line(report, LINE_HEADING, "Command lines, the busiest first");
    for (size_t i = 0; known > 1 && i < distinct && i < limit; i++) {
        const uint64_t others = map_get(&uses, key_of(table.rows[i].command)) - 1;
        char cut[COMMAND_WIDTH + 1];
        text_copy(cut, sizeof(cut), table.rows[i].command);
        struct buffer line = {0};
        buffer_printf(&line, "%s%s", cut, strlen(cut) == COMMAND_WIDTH ? "..." : "");
        if (others)
            buffer_printf(&line, " (and %llu more)", (unsigned long long)others);
        text_line(report, LINE_PLAIN, "%7d  %s", table.rows[i].pid, buffer_text(&line));
        buffer_free(&line);
    }
    map_free(&uses);
    thread_table_free(&table);
}

void text_write_threads(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    const bool wide = snapshot->scope == SCOPE_CPUS || snapshot->scope == SCOPE_CGROUP;
    write_tasks(report, &task_tables[BY_PROGRAM]);
    write_tasks(report, &task_tables[wide ? BY_PROCESS : BY_THREAD]);
    if (!wide && snapshot->threads_covered[report->span] < snapshot->threads_total[report->span])
        text_line(report, LINE_WARNING, "%u of %u threads are included in the totals",
                  snapshot->threads_covered[report->span], snapshot->threads_total[report->span]);
    if (report->span == SPAN_TOTAL)
        write_commands(report);
}

void text_write_cpus(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    struct row *rows = xcalloc(snapshot->cpu_count, sizeof(*rows));
    for (size_t i = 0; i < snapshot->cpu_count; i++)
        rows[i] = (struct row){snapshot, report->span, .cpu = &snapshot->cpus[i]};
    buffer_add_text(report->out, "\n");
    text_write_table(report, TABLE_CPUS, rows, snapshot->cpu_count);
    free(rows);
}
