/* The table of views, each of which arranges panes in the room that there is. */
#pragma once

#include "ui/views/pane_layout.h"

/* In the order of their tabs, up to a row without a title. The screen starts on the first. */
extern const struct view views[];
/* Keys and settings act on these two panes from any view. */
extern const struct pane_kind threads_pane, functions_pane;

void view_draw(struct pane_layout *layout, struct canvas *canvas, struct rect area);
