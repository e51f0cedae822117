/* A grid of styled cells that views draw on. Everything is clipped, so no size is too small, and
 * any bytes may be drawn: what a terminal would obey becomes '?'. Draw UTF-8 always; without it,
 * the canvas substitutes ASCII. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "ui/term/theme.h"

struct rect {
    int x;
    int y;
    int width;
    int height;
};

struct canvas_cell {
    uint32_t character; /* 0 in the second half of a wide one */
    uint32_t mark;      /* a combining character, or 0 */
    struct style style;
};

struct canvas {
    int width;
    int height;
    struct canvas_cell *cells;
    bool utf8;
    bool colored;
    struct style styles[ROLE_COUNT];
};

static inline int int_min(int a, int b)
{
    return a < b ? a : b;
}

static inline int int_max(int a, int b)
{
    return a > b ? a : b;
}

/* `least` wins when the bounds cross. */
static inline int int_clamp(int value, int least, int most)
{
    return int_max(least, int_min(value, most));
}

/* Each cuts a strip off `area`, as much as it has, and returns the strip. */
struct rect rect_take_top(struct rect *area, int height);
struct rect rect_take_bottom(struct rect *area, int height);
struct rect rect_take_left(struct rect *area, int width);
struct rect rect_take_right(struct rect *area, int width);
struct rect rect_inset(struct rect area, int sides, int ends);
struct rect rect_centre(struct rect area, int width, int height);
bool rect_contains(struct rect area, int x, int y);

void canvas_set_theme(struct canvas *canvas, enum theme theme, int colors);
/* Blanks the canvas at this size, and returns all of it. */
struct rect canvas_reset(struct canvas *canvas, int width, int height);
void canvas_free(struct canvas *canvas);

/* Returns the columns that the character takes. */
int canvas_put(struct canvas *canvas, int x, int y, uint32_t character, struct style style);
void canvas_fill(struct canvas *canvas, struct rect area, const char *glyph, enum role role);
void canvas_restyle(struct canvas *canvas, int x, int y, struct style style);
void canvas_paste(struct canvas *canvas, int x, int y, const struct canvas *part);

int canvas_measure(const struct canvas *canvas, const char *text);
/* How many bytes of the text fit in so many columns. */
size_t canvas_fit(const struct canvas *canvas, const char *text, int width);

/* These write at one end of the first row of `line`, and cut what they used off it. Text that does
 * not fit ends in an ellipsis. */
void canvas_write(struct canvas *canvas, struct rect *line, enum role role, const char *text);
void canvas_write_right(struct canvas *canvas, struct rect *line, enum role role, const char *text);
void canvas_printf(struct canvas *canvas, struct rect *line, enum role role, const char *format,
                   ...) PRINTF_LIKE(4, 5);

/* Adds the canvas as plain UTF-8, a line for each row. */
void canvas_export(const struct canvas *canvas, struct buffer *out);
