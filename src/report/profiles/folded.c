/* --format folded: "thread;outer;...;leaf WEIGHT". */
#include <math.h>
#include <string.h>

#include "base/text/text.h"
#include "base/vec.h"
#include "report/formats.h"

struct line {
    char *frames;
    double weight;
};

static void add_frame(struct buffer *line, const char *name)
{
    buffer_add_text(line, line->size ? ";" : "");
    const size_t start = line->size;
    text_add_printable(line, *name ? name : "[unknown]");
    for (char *at = line->bytes + start; *at; at++)
        *at = (char)(*at == ';' ? ':' : *at);
}

static char *join_frames(const struct snapshot *snapshot, const struct stack_row *row)
{
    const struct function *frames[STACK_MAX_DEPTH];
    const size_t depth = stack_frames(snapshot, row->stack, frames);
    struct buffer line = {0};
    add_frame(&line, row->thread);
    for (size_t i = 0; i < depth; i++)
        add_frame(&line, frames[i]->name);
    if (!depth)
        add_frame(&line, "");
    return buffer_take(&line);
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(((const struct line *)left)->frames, ((const struct line *)right)->frames);
}

void folded_write(struct buffer *out, const struct snapshot *snapshot,
                  const struct report_options *options)
{
    (void)options;
    const struct query query = report_export_query(snapshot);
    struct stack_table table = stacks_of(snapshot, &query, STACKS_BY_THREAD_NAME);
    VEC(struct line) lines = {0};
    for (size_t i = 0; i < table.count; i++)
        vec_push(&lines,
                 (struct line){join_frames(snapshot, &table.rows[i]), table.rows[i].weight});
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
