/* The terminal, through ncurses: it shows a canvas and reads keys. A process has one. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "ui/input/keys.h"
#include "ui/term/canvas.h"

struct terminal;

bool terminal_usable(int fd, struct error *err);
/* The descriptors stay the caller's. */
struct terminal *terminal_open(int input_fd, int output_fd, struct error *err);
void terminal_close(struct terminal *terminal);

bool terminal_has_utf8(void);
/* Returns how many there are. */
int terminal_start_colors(void);
bool terminal_hung_up(struct terminal *terminal);

/* Asks for the terminal's size anew, and has the next canvas drawn in full. */
void terminal_resize(struct terminal *terminal);
void terminal_size(int *width, int *height);
void terminal_suspend(void);
void terminal_resume(void);
/* Whether Ctrl-C, Ctrl-Z and their like arrive as keys, and raise no signals. */
void terminal_set_raw(struct terminal *terminal, bool keys_only);

/* Sends the cells that differ from the last canvas. */
void terminal_show(struct terminal *terminal, const struct canvas *canvas);
/* False when nothing more was typed. The code is 0 for what means nothing to perftop. */
bool terminal_read(struct terminal *terminal, struct input *input);
