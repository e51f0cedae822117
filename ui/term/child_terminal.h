/* A launched program's own terminal. libtsm interprets its output, so that no escape sequence of
 * the program's reaches the real one. */
#pragma once

#include "ui/backend.h"
#include "ui/term/canvas.h"

struct child_terminal;

/* The backend must outlive it. NULL if libtsm cannot start. */
struct child_terminal *child_create(const struct ui_backend *backend);
void child_destroy(struct child_terminal *child); /* NULL is fine */

void child_resize(struct child_terminal *child, int width, int height);
void child_take_output(struct child_terminal *child, const char *bytes, size_t size);
bool child_has_output(const struct child_terminal *child);
/* Whether there was output since it was last drawn. */
bool child_has_news(const struct child_terminal *child);

/* While typing, every key is the program's. */
void child_set_typing(struct child_terminal *child, bool typing);
bool child_is_typing(const struct child_terminal *child); /* NULL is fine */
void child_type(struct child_terminal *child, uint32_t code);

/* Into what has scrolled off the top, if negative. */
void child_scroll(struct child_terminal *child, int lines);
void child_draw(struct child_terminal *child, struct canvas *canvas, struct rect area);
