#include "ui/views/summary.h"

#include <math.h>
#include <string.h>

#include "base/text/text.h"
#include "ui/widgets/draw.h"
#include "ui/widgets/value_marks.h"

static const struct {
    const char *metric;
    const char *label;
    struct segment look;
} slots[] = {
    {"topdown_retiring", "retiring", {0, "█", ROLE_GOOD}},
    {"topdown_bad_speculation", "bad speculation", {0, "▓", ROLE_BAD}},
    {"topdown_frontend", "front end", {0, "▒", ROLE_KERNEL}},
    {"topdown_backend", "back end", {0, "░", ROLE_WARNING}},
    {"topdown_smt", "SMT", {0, "·", ROLE_ACCENT}},
};

void summary_draw_topdown(const struct view_state *state, struct canvas *canvas, struct rect *area)
{
    const struct snapshot *snapshot = state->snapshot;
    const ptrdiff_t first = snapshot_find_metric(snapshot, slots[0].metric);
    if (first < 0)
        return;
    struct rect bar = rect_inset(rect_take_top(area, 1), 1, 0);
    canvas_write(canvas, &bar, ROLE_ACCENT, "Top-down ");
    if (!snapshot->metrics[first].measurable) {
        canvas_printf(canvas, &bar, ROLE_FAINT, "unavailable: %s", snapshot->metrics[first].reason);
        return;
    }
    struct rect legend = rect_inset(rect_take_top(area, 1), 1, 0);
    struct segment segments[COUNT_OF(slots)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        const ptrdiff_t index = snapshot_find_metric(snapshot, slots[i].metric);
        if (index < 0 || !snapshot->metrics[index].measurable)
            continue;
        const double percent = snapshot->metrics[index].value[state->span];
        const char *mark = metric_mark(&snapshot->metrics[index], state->span);
        segments[count] = slots[i].look;
        segments[count].glyph = canvas->colored && canvas->utf8 ? "▆" : slots[i].look.glyph;
        segments[count].fraction = percent / 100;
        canvas_write(canvas, &legend, slots[i].look.role, segments[count++].glyph);
        canvas_printf(canvas, &legend, ROLE_PLAIN, " %s ", slots[i].label);
        if (isnan(percent))
            canvas_write(canvas, &legend, ROLE_FAINT, "- ");
        else
            canvas_printf(canvas, &legend, ROLE_STRONG, "%s%.0f%% ", mark ? mark : "", percent);
    }
    draw_stacked_bar(canvas, bar, segments, count);
}

static void add_line(struct buffer *out, const char *text)
{
    text_add_printable(out, text);
    buffer_add_text(out, "\n");
}

/* These describe the machine or the method, and stand on every run alike. */
static const char *const routine_keys[] = {"hardware",  "user-only",  "estimates", "leading",
                                           "precision", "data",       "waits",     "environment",
                                           "thinned",   "own-samples"};

static bool is_routine(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(routine_keys); i++)
        if (strcmp(key, routine_keys[i]) == 0)
            return true;
    return false;
}

static int count_lines(const struct buffer *text)
{
    int lines = 0;
    for (size_t i = 0; i < text->size; i++)
        lines += text->bytes[i] == '\n';
    return lines;
}

int summary_list_notices(const struct snapshot *snapshot, struct buffer *out)
{
    const struct sampling_figures *sampling = &snapshot->sampling[SPAN_TOTAL];
    if (sampling->lost || sampling->dropped || sampling->throttled)
        buffer_printf(out, "%s records lost, %s samples dropped, throttled %s times\n",
                      format_exact((double)sampling->lost).text,
                      format_exact((double)sampling->dropped).text,
                      format_exact((double)sampling->throttled).text);
    for (size_t i = snapshot->notice_count; i > 0; i--)
        if (!is_routine(snapshot->notices[i - 1].key))
            add_line(out, snapshot->notices[i - 1].text);
    const int urgent = count_lines(out);
    for (size_t i = 0; i < COUNT_OF(routine_keys); i++)
        if (snapshot_notice(snapshot, routine_keys[i]))
            add_line(out, snapshot_notice(snapshot, routine_keys[i]));
    return urgent;
}

void summary_draw_notices(const struct view_state *state, struct canvas *canvas, struct rect *area,
                          int most_rows)
{
    struct buffer notices = {0};
    const int urgent = summary_list_notices(state->snapshot, &notices);
    int left = count_lines(&notices);
    char *rest = notices.bytes;
    for (int row = 1; row <= most_rows && left > 0; row++) {
        struct rect line = rect_inset(rect_take_top(area, 1), 1, 0);
        const char *text = strsep(&rest, "\n");
        canvas_write(canvas, &line, ROLE_WARNING, "! ");
        if (--left && row == most_rows) {
            char *more = xasprintf(" %d more: press !", left);
            canvas_write_right(canvas, &line, ROLE_KEY, more);
            free(more);
        } else if (canvas_measure(canvas, text) > line.width) {
            canvas_write_right(canvas, &line, ROLE_KEY, " press !");
        }
        canvas_write(canvas, &line, row <= urgent ? ROLE_WARNING : ROLE_FAINT, text);
    }
    buffer_free(&notices);
}
