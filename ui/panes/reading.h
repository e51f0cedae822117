/* The pane with the reading, and the way from any reading to its evidence. */
#pragma once

#include "model/diagnose/diagnosis.h"
#include "ui/views/pane.h"

/* Cuts the rows that the pane needs off `area`. They are slow to shrink, or the panes below would
 * jump about. */
struct rect reading_take_rows(struct pane *pane, const struct canvas *canvas, struct rect *area);
enum pane_border reading_border(const struct canvas *canvas);
/* Where the evidence is for the reading of the whole target. It follows a change only once that
 * has held for two intervals. */
enum diagnosis_view reading_subject(struct pane *pane);

/* Opens the view that shows the evidence. */
void reading_open(struct view_state *state, const struct diagnosis *diagnosis);
