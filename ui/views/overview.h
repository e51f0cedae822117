/* The first screen: the reading, the meters, the table that holds the reading's evidence, and then
 * the threads and the functions. Rows go to whatever the reading is about. */
#pragma once

#include "ui/views/pane_layout.h"

void overview_arrange(struct pane_layout *layout, struct canvas *canvas, struct rect area);
