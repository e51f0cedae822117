/* The terminal of a command launched under the dashboard. What the command writes goes to the
 * screen's pane and to a spool file, which is played to the real terminal afterwards. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define PROGRAM_TTY_MAX_SPOOL (UINT64_C(1) << 30)

struct program_tty;

/* It starts with the modes and size of `real`, less the rows that the dashboard takes. */
struct program_tty *program_tty_open(int real, unsigned rows_taken, struct error *err);
void program_tty_close(struct program_tty *tty); /* NULL is fine */

/* The command's side, perftop's side to poll, and the spool. */
int program_tty_far_fd(const struct program_tty *tty);
int program_tty_fd(const struct program_tty *tty);
int program_tty_spool_fd(const struct program_tty *tty);

/* Spools what is waiting, and returns it until the next call. 0 if there is nothing. */
size_t program_tty_read(struct program_tty *tty, const char **bytes);
void program_tty_write(struct program_tty *tty, const char *bytes, size_t size);
void program_tty_resize(struct program_tty *tty, unsigned rows, unsigned columns);

/* Once the dashboard is gone: writes to the real terminal all that it has not had yet. */
void program_tty_flush(struct program_tty *tty);
/* The last flush, which also resets the modes that the command's output has left on. */
void program_tty_finish(struct program_tty *tty);
/* The same from the spool alone, for a signal handler. */
void program_tty_rescue(int spool, int real);
