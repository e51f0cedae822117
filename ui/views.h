/* The views: each arranges panes for the room that there is. */
#pragma once

#include "ui/stage.h"

const char *view_title(enum view_id view);
void view_draw(struct stage *stage, struct canvas *canvas, struct rect area);
