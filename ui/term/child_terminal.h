/* A launched program's own terminal. libtsm interprets its output, so that no escape sequence of
 * the program's reaches the real one. */
#pragma once

#include "ui/input/keys.h"
#include "ui/term/canvas.h"
#include "ui/ui.h"

struct program;

/* The host must outlive it. NULL if libtsm cannot start. */
struct program *program_create(const struct ui_backend *host);
void program_destroy(struct program *program); /* NULL is fine */

void program_resize(struct program *program, int width, int height);
void program_take_output(struct program *program, const char *bytes, size_t size);
bool program_has_output(const struct program *program);
/* Whether there was output since it was last drawn. */
bool program_has_news(const struct program *program);

/* While typing, every key is the program's. */
void program_set_typing(struct program *program, bool typing);
bool program_is_typing(const struct program *program); /* NULL is fine */
void program_type(struct program *program, uint32_t code);

/* Into what has scrolled off the top, if negative. */
void program_scroll(struct program *program, int lines);
void program_draw(struct program *program, struct canvas *canvas, struct rect area);
