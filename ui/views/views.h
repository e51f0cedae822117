/* The views: each arranges panes for the room that there is. */
#pragma once

#include "ui/views/pane_layout.h"

const char *view_title(enum view_id view);
void view_draw(struct stage *stage, struct canvas *canvas, struct rect area);
