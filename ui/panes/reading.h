/* The pane with the reading, and the way from any reading to its evidence. */
#pragma once

#include "model/diagnose/diagnosis.h"
#include "ui/views/pane.h"

extern const struct pane_kind reading_pane;

/* The rows that the pane needs. They never shrink, or the panes below would jump about. */
int reading_height(struct pane *pane, const struct canvas *canvas, int width);

/* Opens the view that shows the evidence. */
void reading_open(struct view_state *state, const struct diagnosis *diagnosis);
