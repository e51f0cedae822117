#include "report/profiles/folded.h"

#include <string.h>

struct folded_line {
    char *frames;
    double weight;
};

static char *join_frames(const struct snapshot *snapshot, const struct stack_row *row)
{
    struct buffer line = {0};
    report_add_frame(&line, row->thread);
    report_add_frames(&line, snapshot, row->stack);
    return buffer_take(&line);
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(((const struct folded_line *)left)->frames,
                  ((const struct folded_line *)right)->frames);
}

void folded_add_stacks(struct buffer *out, const struct snapshot *snapshot,
                       const struct query *query)
{
    struct stack_table table = stacks_of(snapshot, query, STACKS_BY_THREAD_NAME);
    VEC(struct folded_line) lines = {0};
    for (size_t i = 0; i < table.count; i++)
        vec_push(&lines,
                 (struct folded_line){join_frames(snapshot, &table.rows[i]), table.rows[i].weight});
    stack_table_free(&table);

    /* Different functions can share a name, and one stack can wait for several reasons. */
    vec_sort(&lines, compare_lines);
    double weight = 0;
    for (size_t i = 0; i < lines.count; i++) {
        weight += lines.items[i].weight;
        if (i + 1 == lines.count || compare_lines(&lines.items[i], &lines.items[i + 1]) != 0) {
            buffer_printf(out, "%s %.0f\n", lines.items[i].frames, weight);
            weight = 0;
        }
        free(lines.items[i].frames);
    }
    vec_free(&lines);
}

void folded_write(const struct report *report)
{
    const struct query query = report_export_query(report->snapshot);
    folded_add_stacks(report->out, report->snapshot, &query);
}
