/* The shapes that views are made of. */
#pragma once

#include "model/snapshot.h"
#include "ui/term/canvas.h"

/* A rounded frame around a blank area, which it returns. The title may be NULL. */
struct rect draw_box(struct canvas *canvas, struct rect area, const char *title, bool focused);
/* A box in the middle of `body`, over which the rest fades. */
struct rect draw_dialog_box(struct canvas *canvas, struct rect body, int width, int height,
                            const char *title);
/* A bar over `fraction` of the line. */
void draw_bar(struct canvas *canvas, struct rect line, double fraction, enum role role);

/* A part of a stacked bar. Its glyph tells it from the others where there is no colour. */
struct segment {
    double fraction;
    const char *glyph;
    enum role role;
};

void draw_stacked_bar(struct canvas *canvas, struct rect line, const struct segment *segments,
                      size_t count);
/* Recent values as columns, the newest on the right. `top` fills the area's height. */
void draw_trend(struct canvas *canvas, struct rect area, struct trend trend, double top,
                enum role role);
/* Recolours the part of a graph that `part` makes up, to the nearest cell. */
void draw_trend_part(struct canvas *canvas, struct rect area, struct trend part, double top,
                     enum role role);
/* Keeps a steady figure from filling its graph, or touching the row above. */
#define TREND_HEADROOM 1.3
/* The greatest of the last `count` values, or 0. */
double trend_peak(struct trend trend, int count);
/* The thumb for `visible` of `total` rows, from `first`. Nothing when all are visible. */
void draw_scrollbar(struct canvas *canvas, struct rect track, int first, int visible, int total);

/* A function's name. What does not fit folds first, so that the method's own name stays. */
void draw_name(struct canvas *canvas, struct rect *line, enum role role, const char *name);
/* Wraps the text at spaces and newlines, and cuts the rows that it used off `area`. */
void draw_paragraph(struct canvas *canvas, struct rect *area, enum role role, const char *text);
int paragraph_height(const struct canvas *canvas, const char *text, int width);
/* The length of a paragraph's first row. `rest` is where the next one starts. */
size_t paragraph_row(const struct canvas *canvas, const char *text, int width, const char **rest);
/* Says, in the middle of an area, why it is empty and what to do. */
void draw_empty_message(struct canvas *canvas, struct rect area, const char *headline,
                        const char *advice);

/* The colour of a share between 0 and 1. */
enum role heat_role(double share);
