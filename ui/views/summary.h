/* The lines above a view's panes: the top-down bar and the notices. Each function
 * that draws cuts the rows that it used off `area`. */
#pragma once

#include "ui/view_state.h"

void summary_draw_topdown(const struct view_state *state, struct canvas *canvas, struct rect *area);
void summary_draw_notices(const struct view_state *state, struct canvas *canvas, struct rect *area,
                          int most_rows);

/* Adds a line for each notice and for any losses, the most pressing first. Returns how many
 * are about this run, rather than routine. */
int summary_list_notices(const struct snapshot *snapshot, struct buffer *out);
