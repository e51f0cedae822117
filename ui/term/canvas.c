#include "ui/term/canvas.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#include "base/text/text.h"

enum {
    ELLIPSIS = 0x2026,
    ASCII_END = 0x7f,
    LONGEST_LINE = 1024,
};

struct rect rect_take_top(struct rect *area, int height)
{
    const struct rect strip = {area->x, area->y, area->width, int_clamp(height, 0, area->height)};
    area->y += strip.height;
    area->height -= strip.height;
    return strip;
}

struct rect rect_take_bottom(struct rect *area, int height)
{
    height = int_clamp(height, 0, area->height);
    area->height -= height;
    return (struct rect){area->x, area->y + area->height, area->width, height};
}

struct rect rect_take_left(struct rect *area, int width)
{
    const struct rect strip = {area->x, area->y, int_clamp(width, 0, area->width), area->height};
    area->x += strip.width;
    area->width -= strip.width;
    return strip;
}

struct rect rect_take_right(struct rect *area, int width)
{
    width = int_clamp(width, 0, area->width);
    area->width -= width;
    return (struct rect){area->x + area->width, area->y, width, area->height};
}

struct rect rect_inset(struct rect area, int sides, int ends)
{
    return (struct rect){area.x + sides, area.y + ends, int_max(0, area.width - 2 * sides),
                         int_max(0, area.height - 2 * ends)};
}

struct rect rect_centre(struct rect area, int width, int height)
{
    width = int_clamp(width, 0, area.width);
    height = int_clamp(height, 0, area.height);
    return (struct rect){area.x + (area.width - width) / 2, area.y + (area.height - height) / 2,
                         width, height};
}

bool rect_contains(struct rect area, int x, int y)
{
    return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
}

void canvas_set_theme(struct canvas *canvas, enum theme theme, int colors)
{
    theme_styles(theme, colors, canvas->styles);
    canvas->colored = canvas->styles[ROLE_GOOD].ink != DEFAULT_COLOR;
}

struct rect canvas_reset(struct canvas *canvas, int width, int height)
{
    const size_t count = (size_t)width * (size_t)height;
    if (width != canvas->width || height != canvas->height)
        canvas->cells = xreallocarray(canvas->cells, count + 1, sizeof(*canvas->cells));
    canvas->width = width;
    canvas->height = height;
    const struct canvas_cell blank = {' ', 0, canvas->styles[ROLE_PLAIN]};
    for (size_t i = 0; i < count; i++)
        canvas->cells[i] = blank;
    return (struct rect){0, 0, width, height};
}

void canvas_free(struct canvas *canvas)
{
    free(canvas->cells);
    *canvas = (struct canvas){0};
}

static uint32_t ascii_for(uint32_t character)
{
    static const wchar_t glyphs[] = L"─│╭╮╰╯▏┃━╸▁▂▃▄▅▆▇█▓▒░…·•▸▾▴←→↑↓✓±";
    static const char plain[] = "-|++++|#||__.-=+*#%=:~.*>v^<>^vx~";
    _Static_assert(COUNT_OF(glyphs) == COUNT_OF(plain), "one substitute for each glyph");
    const wchar_t *found = wcschr(glyphs, (wchar_t)character);
    return found ? (uint32_t)plain[found - glyphs] : '?';
}

/* Replaces a character that this terminal cannot show, and returns its width. */
static int shape(const struct canvas *canvas, uint32_t *character)
{
    if (*character >= ' ' && *character < ASCII_END)
        return 1;
    if (!canvas->utf8) {
        *character = *character ? ascii_for(*character) : '?';
        return 1;
    }
    /* Lines and blocks fill much of the screen, and wcwidth is slow. */
    if (*character >= L'\u2500' && *character <= L'\u259f')
        return 1;
    const int width = text_is_printable(*character) ? wcwidth((wchar_t)*character) : -1;
    if (width < 0)
        *character = '?';
    return abs(width);
}

static struct canvas_cell *cell_at(const struct canvas *canvas, int x, int y)
{
    const bool inside = x >= 0 && x < canvas->width && y >= 0 && y < canvas->height;
    return inside ? &canvas->cells[(ptrdiff_t)y * canvas->width + x] : NULL;
}

int canvas_put(struct canvas *canvas, int x, int y, uint32_t character, struct style style)
{
    const int width = shape(canvas, &character);
    struct canvas_cell *cell = cell_at(canvas, width ? x : x - 1, y);
    if (!cell || x + width > canvas->width)
        return width;
    if (width == 0) {
        (cell->character ? cell : cell - 1)->mark = character;
        return 0;
    }
    /* Half of a wide character cannot stay. */
    if (!cell->character)
        cell[-1].character = ' ';
    if (x + width < canvas->width && !cell[width].character)
        cell[width].character = ' ';
    cell[0] = (struct canvas_cell){character, 0, style};
    if (width == 2)
        cell[1] = (struct canvas_cell){0, 0, style};
    return width;
}

void canvas_fill(struct canvas *canvas, struct rect area, const char *glyph, enum role role)
{
    const uint32_t character = text_next(&glyph);
    for (int y = area.y; y < area.y + area.height; y++)
        for (int x = area.x; x < area.x + area.width; x++)
            canvas_put(canvas, x, y, character, canvas->styles[role]);
}

void canvas_restyle(struct canvas *canvas, int x, int y, struct style style)
{
    struct canvas_cell *cell = cell_at(canvas, x, y);
    if (cell)
        cell->style = style;
}

void canvas_paste(struct canvas *canvas, int x, int y, const struct canvas *part)
{
    for (int row = 0; row < part->height; row++) {
        for (int column = 0; column < part->width; column++) {
            const struct canvas_cell *cell = cell_at(part, column, row);
            if (cell->character)
                canvas_put(canvas, x + column, y + row, cell->character, cell->style);
        }
    }
}

int canvas_measure(const struct canvas *canvas, const char *text)
{
    int width = 0;
    while (*text) {
        uint32_t character = text_next(&text);
        width += shape(canvas, &character);
    }
    return width;
}

size_t canvas_fit(const struct canvas *canvas, const char *text, int width)
{
    const char *end = text;
    for (const char *next = text; *next; end = next) {
        uint32_t character = text_next(&next);
        width -= shape(canvas, &character);
        if (width < 0)
            break;
    }
    return (size_t)(end - text);
}

void canvas_write(struct canvas *canvas, struct rect *line, enum role role, const char *text)
{
    if (line->width <= 0 || line->height <= 0)
        return;
    const char *end = text + canvas_fit(canvas, text, line->width);
    const bool cut = *end != '\0';
    if (cut)
        end = text + canvas_fit(canvas, text, line->width - 1);
    int x = line->x;
    while (text < end)
        x += canvas_put(canvas, x, line->y, text_next(&text), canvas->styles[role]);
    if (cut)
        x += canvas_put(canvas, x, line->y, ELLIPSIS, canvas->styles[role]);
    rect_take_left(line, x - line->x);
}

void canvas_write_right(struct canvas *canvas, struct rect *line, enum role role, const char *text)
{
    struct rect end = rect_take_right(line, canvas_measure(canvas, text));
    canvas_write(canvas, &end, role, text);
}

void canvas_printf(struct canvas *canvas, struct rect *line, enum role role, const char *format,
                   ...)
{
    char text[LONGEST_LINE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    canvas_write(canvas, line, role, text);
}

void canvas_export(const struct canvas *canvas, struct buffer *out)
{
    for (int y = 0; y < canvas->height; y++) {
        const struct canvas_cell *row = &canvas->cells[(ptrdiff_t)y * canvas->width];
        int length = canvas->width;
        while (length && row[length - 1].character == ' ')
            length--;
        for (int x = 0; x < length; x++) {
            if (row[x].character)
                text_add_character(out, row[x].character);
            if (row[x].mark)
                text_add_character(out, row[x].mark);
        }
        buffer_add_text(out, "\n");
    }
}
