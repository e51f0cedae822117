#include "report/text/text_memory.h"

#include <math.h>
#include <stdlib.h>

#include "model/memory/memory.h"
#include "report/format_memory.h"
#include "report/text/text_layout.h"

void text_write_memory(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    const struct target_memory *memory = memory_of(snapshot);
    struct buffer text = {0};
    format_memory_size(&text, snapshot);
    text_line(report, LINE_HEADING, "Memory: %s", buffer_text(&text));
    buffer_free(&text);
    const struct retained_table table = memory_retained(snapshot, report->span, 0);
    text_line(report, LINE_FAINT, "%s",
              table.count ? "estimated from sampled page faults: who first touched the pages that "
                            "stay, not who allocated them"
                          : format_nothing_retained(snapshot));
    static const char *const headings[] = {"SHARE",   "RETAINED", "GAIN",
                                           "SAMPLES", "PID",      "FIRST TOUCHED IN"};
    struct grid grid = grid_start("rrrrrl", headings);
    const size_t shown = report_top(table.count, report->options);
    for (const struct retained_stack *row = table.rows; row && row < table.rows + shown; row++) {
        grid_add(&grid, format_percent(100 * row->bytes / table.bytes).text);
        grid_add(&grid, format_estimated_bytes(row->bytes).text);
        grid_add(&grid, format_gain(row->bytes_per_s).text);
        grid_add(&grid, format_count(row->samples).text);
        grid_add(&grid, format_id(memory->process_count > 1 ? (double)row->pid : NAN).text);
        format_touch_site(&text, snapshot, row->stack, true);
        grid_add_built(&grid, &text);
    }
    grid_write(report, &grid);
    if (shown < table.count)
        text_line(report, LINE_FAINT, "more stacks: %zu (--top 0 shows all)", table.count - shown);
    free(table.rows);
}
