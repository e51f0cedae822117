/* The lines above a view's panes: the top-down bar, the multiplex ratios and the notices. Each
 * function that draws cuts the rows that it used off `area`. */
#pragma once

#include "ui/view_state.h"

enum notice_choice {
    NOTICES_PRESSING, /* one that is about this run, or that has a remedy */
    NOTICES_SOME,     /* a few, but not the lack of hardware counters, which the panes name */
    NOTICES_FIRST,    /* one of any kind */
    NOTICES_ALL,      /* a few of any kind */
};

void summary_draw_topdown(const struct view_state *state, struct canvas *canvas, struct rect *area);
void summary_draw_multiplexing(const struct view_state *state, struct canvas *canvas,
                               struct rect *area);
/* Each is wrapped rather than cut, since its remedy comes last. */
void summary_draw_notices(const struct view_state *state, struct canvas *canvas, struct rect *area,
                          enum notice_choice choice);

/* Adds a line for each notice and for any losses, the most pressing first. Returns how many. */
int summary_list_notices(const struct snapshot *snapshot, struct buffer *out);
