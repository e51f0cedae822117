/* The table of views, each of which arranges panes in the room that there is. */
#pragma once

#include "ui/panes/pane_kinds.h"
#include "ui/views/pane_layout.h"

/* In the order of their tabs, up to a row without a title. The screen starts on the first. */
extern const struct view views[];

void view_draw(struct pane_layout *layout, struct canvas *canvas, struct rect area);
