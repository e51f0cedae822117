#include "ui/widgets/draw.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/format_units.h"

enum {
    EIGHTHS = 8,
    LOWEST_BLOCK = 0x2581,
    EMPTY_MESSAGE_WIDTH = 64,
};

struct rect draw_box(struct canvas *canvas, struct rect area, const char *title, bool focused)
{
    const enum role role = focused ? ROLE_ACCENT : ROLE_BORDER;
    struct rect inside = area;
    struct rect top = rect_take_top(&inside, 1);
    struct rect bottom = rect_take_bottom(&inside, 1);
    canvas_fill(canvas, rect_take_left(&inside, 1), "│", role);
    canvas_fill(canvas, rect_take_right(&inside, 1), "│", role);
    canvas_fill(canvas, inside, " ", ROLE_PLAIN);
    canvas_write(canvas, &bottom, role, "╰");
    canvas_write_right(canvas, &bottom, role, "╯");
    canvas_fill(canvas, bottom, "─", role);
    canvas_write(canvas, &top, role, "╭");
    canvas_write_right(canvas, &top, role, "╮");
    canvas_fill(canvas, top, "─", role);
    top = rect_inset(top, 1, 0);
    if (title)
        canvas_printf(canvas, &top, focused ? ROLE_KEY : ROLE_STRONG, " %s ", title);
    return inside;
}

struct rect draw_dialog_box(struct canvas *canvas, struct rect body, int width, int height,
                            const char *title)
{
    for (int y = body.y; y < body.y + body.height; y++)
        for (int x = body.x; x < body.x + body.width; x++)
            canvas_restyle(canvas, x, y, canvas->styles[ROLE_BORDER]);
    return draw_box(canvas, rect_centre(body, width, height), title, true);
}

/* How many of `steps` a fraction fills. Anything above zero shows. */
static int steps_filled(double fraction, int steps)
{
    if (!(fraction > 0))
        return 0;
    return int_max(1, (int)lround(fmin(fraction, 1) * steps));
}

void draw_bar(struct canvas *canvas, struct rect line, double fraction, enum role role)
{
    const int halves = steps_filled(fraction, 2 * line.width);
    canvas_fill(canvas, rect_take_left(&line, halves / 2), "━", role);
    canvas_fill(canvas, rect_take_left(&line, halves % 2), "╸", role);
}

double trend_peak(struct trend trend, int count)
{
    double peak = 0;
    for (size_t age = 0; age < trend.count && (int)age < count; age++)
        peak = fmax(peak, trend.values[trend.count - 1 - age]);
    return peak;
}

void draw_trend(struct canvas *canvas, struct rect area, struct trend trend, double top,
                enum role role)
{
    if (area.height <= 0)
        return;
    const int bottom = area.y + area.height - 1;
    for (int age = 0; age < area.width; age++) {
        const int x = area.x + area.width - 1 - age;
        const double value =
            (size_t)age < trend.count ? trend.values[trend.count - 1 - (size_t)age] : NAN;
        int level = top > 0 ? steps_filled(value / top, EIGHTHS * area.height) : 0;
        /* Zero is a faint low block, so that it differs from the dot for no measurement. */
        if (level == 0)
            canvas_fill(canvas, (struct rect){x, bottom, 1, 1}, isnan(value) ? "·" : "▁",
                        ROLE_BORDER);
        for (int y = bottom; level > 0; y--, level -= EIGHTHS)
            canvas_put(canvas, x, y, LOWEST_BLOCK - 1 + (uint32_t)int_min(level, EIGHTHS),
                       canvas->styles[role]);
    }
}

void draw_trend_part(struct canvas *canvas, struct rect area, struct trend part, double top,
                     enum role role)
{
    for (int age = 0; age < area.width && (size_t)age < part.count; age++) {
        const double cells = part.values[part.count - 1 - (size_t)age] / top * area.height;
        for (int level = 0; level < area.height && level + 0.5 < cells; level++)
            canvas_restyle(canvas, area.x + area.width - 1 - age, area.y + area.height - 1 - level,
                           canvas->styles[role]);
    }
}

void draw_scrollbar(struct canvas *canvas, struct rect track, int first, int visible, int total)
{
    if (total <= visible)
        return;
    const int size = steps_filled((double)visible / total, track.height);
    rect_take_top(&track, (int)lround((double)first / (total - visible) * (track.height - size)));
    canvas_fill(canvas, rect_take_top(&track, size), "┃", ROLE_FAINT);
}

void draw_name(struct canvas *canvas, struct rect *line, enum role role, const char *name)
{
    struct buffer folded = {0};
    if (line->width > 0 && name[canvas_fit(canvas, name, line->width)]) {
        fit_symbol(&folded, name, (size_t)line->width, !canvas->utf8);
        name = buffer_text(&folded);
    }
    canvas_write(canvas, line, role, name);
    buffer_free(&folded);
}

void draw_stacked_bar(struct canvas *canvas, struct rect line, const struct segment *segments,
                      size_t count)
{
    const struct rect whole = line;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += segments[i].fraction > 0 ? segments[i].fraction : 0;
        const int end = whole.x + (int)lround(fmin(sum, 1) * whole.width);
        canvas_fill(canvas, rect_take_left(&line, end - line.x), segments[i].glyph,
                    segments[i].role);
    }
}

size_t paragraph_row(const struct canvas *canvas, const char *text, int width, const char **rest)
{
    size_t length = canvas_fit(canvas, text, int_max(width, 2));
    const char *end = memchr(text, '\n', length);
    if (!end && text[length] && text[length] != '\n')
        end = memrchr(text, ' ', length + 1);
    if (end)
        length = (size_t)(end - text);
    *rest = text + length + (text[length] == ' ' || text[length] == '\n');
    return length;
}

void draw_paragraph(struct canvas *canvas, struct rect *area, enum role role, const char *text)
{
    while (*text && area->height > 0) {
        const char *start = text;
        const size_t length = paragraph_row(canvas, start, area->width, &text);
        /* The last row takes all the rest, and so ends in an ellipsis. */
        char *row = xstrndup(start, area->height > 1 ? length : strcspn(start, "\n"));
        struct rect line = rect_take_top(area, 1);
        canvas_write(canvas, &line, role, row);
        free(row);
    }
}

int paragraph_height(const struct canvas *canvas, const char *text, int width)
{
    int height = 0;
    for (; *text; height++)
        paragraph_row(canvas, text, width, &text);
    return height;
}

void draw_empty_message(struct canvas *canvas, struct rect area, const char *headline,
                        const char *advice)
{
    const int widest = int_max(canvas_measure(canvas, headline), canvas_measure(canvas, advice));
    const int width = int_min(int_min(widest, EMPTY_MESSAGE_WIDTH), area.width - 2);
    const int height =
        paragraph_height(canvas, headline, width) + paragraph_height(canvas, advice, width);
    area = rect_centre(area, width, height);
    draw_paragraph(canvas, &area, ROLE_STRONG, headline);
    draw_paragraph(canvas, &area, ROLE_FAINT, advice);
}

enum role heat_role(double share)
{
    static const double hot = 0.25;
    static const double warm = 0.05;
    if (share >= hot)
        return ROLE_BAD;
    return share >= warm ? ROLE_WARNING : ROLE_GOOD;
}
