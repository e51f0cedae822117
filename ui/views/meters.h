/* The leading figures, each with its history. What cannot be measured gives up its place. */
#pragma once

#include "ui/view_state.h"

/* Cuts the rows that it used off `area`. A graph of more than one row gets a box. */
void meters_draw(struct view_state *state, struct canvas *canvas, struct rect *area,
                 int graph_height);
