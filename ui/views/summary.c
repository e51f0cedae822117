#include "ui/views/summary.h"

#include <math.h>
#include <string.h>

#include "base/text/text.h"
#include "ui/widgets/draw.h"
#include "ui/widgets/value_marks.h"

enum {
    MOST_MULTIPLEX_ROWS = 2,
    FEW_NOTICES = 3,
    MOST_ROWS_OF_A_NOTICE = 4,
};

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

static bool is_on_a_counter(const struct snapshot_event *event, enum span span)
{
    return event->hardware && snapshot_lists_event(event, span) &&
           !isnan(event->figures[SPAN_TOTAL].coverage) && event_is_available(event) &&
           !event->from_samples;
}

/* Returns whether it fitted. The ratio keeps its width, so that the events stay put. */
static bool draw_ratio(struct canvas *canvas, struct rect *line, const struct snapshot_event *event,
                       enum span span)
{
    const struct event_figures *figures = &event->figures[span];
    if (canvas_measure(canvas, event->name) + (int)strlen(" 100%") > line->width)
        return false;
    canvas_write(canvas, line, ROLE_PLAIN, event->name);
    struct rect ratio = rect_take_left(line, (int)strlen(" 100% "));
    const enum role role = figures->coverage < 1 ? ROLE_WARNING : ROLE_GOOD;
    if (isnan(figures->coverage))
        canvas_write(canvas, &ratio, ROLE_FAINT, " -");
    else
        canvas_printf(canvas, &ratio, figures->low_coverage ? ROLE_BAD : role, " %.0f%%",
                      100 * figures->coverage);
    return true;
}

void summary_draw_multiplexing(const struct view_state *state, struct canvas *canvas,
                               struct rect *area)
{
    const struct snapshot *snapshot = state->snapshot;
    int left = 0;
    bool multiplexed = false;
    for (size_t i = 0; i < snapshot->event_count; i++) {
        const struct snapshot_event *event = &snapshot->events[i];
        const bool counted = is_on_a_counter(event, state->span);
        left += counted;
        multiplexed |= counted && event->figures[SPAN_TOTAL].coverage < 1;
    }
    if (!left)
        return;
    struct rect line = rect_inset(rect_take_top(area, 1), 1, 0);
    canvas_write(canvas, &line, ROLE_ACCENT, "Time on a counter (MUX) ");
    if (!multiplexed) {
        canvas_write(canvas, &line, ROLE_GOOD, "100%");
        canvas_write(canvas, &line, ROLE_FAINT, " for every hardware event");
        return;
    }
    struct rect more = {0};
    int rows = 1;
    for (size_t i = 0; i < snapshot->event_count; i++) {
        const struct snapshot_event *event = &snapshot->events[i];
        if (!is_on_a_counter(event, state->span))
            continue;
        bool drawn = draw_ratio(canvas, &line, event, state->span);
        if (!drawn && rows++ < MOST_MULTIPLEX_ROWS) {
            line = rect_inset(rect_take_top(area, 1), 1, 0);
            more = rect_take_right(&line, (int)strlen("+99 in view 8"));
            drawn = draw_ratio(canvas, &line, event, state->span);
        }
        left -= drawn;
    }
    if (left)
        canvas_printf(canvas, &more, ROLE_FAINT, "+%d in view %c", left,
                      state_find_view(state, VIEW_EVENTS)->key);
}

static void add_line(struct buffer *out, const char *text)
{
    text_add_printable(out, text);
    buffer_add_text(out, "\n");
}

/* The notices about the machine or the method rather than this run, in the order shown. */
static const char *const routine_keys[] = {
    "user-only",   "estimates", "leading",     "precision",    "data",    "waits",
    "environment", "thinned",   "own-samples", "sampled-rows", "hardware"};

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

/* Returns how many are about this run, rather than routine. */
static int list_notices(const struct snapshot *snapshot, struct buffer *out)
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

int summary_list_notices(const struct snapshot *snapshot, struct buffer *out)
{
    list_notices(snapshot, out);
    return count_lines(out);
}

void summary_draw_notices(const struct view_state *state, struct canvas *canvas, struct rect *area,
                          enum notice_choice choice)
{
    const struct snapshot *snapshot = state->snapshot;
    struct buffer notices = {0};
    const int urgent = list_notices(snapshot, &notices);
    const int all = count_lines(&notices);
    const int counts[] = {
        [NOTICES_PRESSING] = urgent || snapshot_notice(snapshot, "user-only"),
        [NOTICES_SOME] = all - (snapshot_notice(snapshot, "hardware") != NULL),
        [NOTICES_FIRST] = all > 0,
        [NOTICES_ALL] = all,
    };
    char *rest = notices.bytes;
    for (int i = 0; i < int_min(counts[choice], FEW_NOTICES); i++) {
        const char *text = strsep(&rest, "\n");
        const int needed = paragraph_height(canvas, text, area->width - (int)strlen(" !  "));
        const int most = int_clamp(area->height / 3, 1, MOST_ROWS_OF_A_NOTICE);
        struct rect lines = rect_inset(rect_take_top(area, int_min(needed, most)), 1, 0);
        canvas_write(canvas, &lines, ROLE_WARNING, "! ");
        draw_paragraph(canvas, &lines, i < urgent ? ROLE_WARNING : ROLE_FAINT, text);
    }
    buffer_free(&notices);
}
