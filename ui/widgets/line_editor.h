/* One line of typed text. A zeroed one is empty. */
#pragma once

#include <stddef.h>

#include "ui/term/canvas.h"

enum {
    EDITOR_SIZE = 256
};

struct editor {
    char text[EDITOR_SIZE];
    size_t cursor; /* in bytes */
};

void editor_set(struct editor *editor, const char *text);
/* Returns whether the key was one for editing. */
bool editor_input(struct editor *editor, uint32_t code);
/* Cuts what it used off the line. */
void editor_draw(const struct editor *editor, struct canvas *canvas, struct rect *line);
