/* Intervals in which a stall ended: their marks on a graph, and the way back to them. */
#pragma once

#include "ui/term/canvas.h"
#include "ui/view_state.h"

/* Marks the top of their columns in a graph whose newest interval is on the right. */
void stalls_mark(const struct view_state *state, struct canvas *canvas, struct rect graph);
/* Shows the waits of the last such interval; from one of them, of the one before. */
void stalls_go_to_last(struct view_state *state);
