/* The overview's top: the leading figures with their history, the top-down bar, the plain reading
 * and the notices. Each function cuts the rows that it used off `area`. */
#pragma once

#include "ui/term/canvas.h"
#include "ui/view_state.h"

/* `graph_height` rows of history for each figure, in a box if that is more than one. */
void header_draw_meters(struct scene *scene, struct canvas *canvas, struct rect *area,
                        int graph_height);
void header_draw_topdown(const struct scene *scene, struct canvas *canvas, struct rect *area);
void header_draw_reading(const struct scene *scene, struct canvas *canvas, struct rect *area);
void header_draw_notices(const struct scene *scene, struct canvas *canvas, struct rect *area,
                         int most_rows);

/* Adds a line for each notice and for any losses, the most pressing first. Returns how many
 * are about this run, rather than routine. */
int header_list_notices(const struct snapshot *snapshot, struct buffer *out);
