/* Gives the terminal back when perftop dies of a signal, or exits from anywhere, while the
 * dashboard holds it; and when a command dies of one in batch mode. */
#pragma once

#include <stdbool.h>
#include <termios.h>

/* Call it just before the dashboard takes the terminal. `spool` holds a launched command's output,
 * or is -1. */
void terminal_guard_arm(int terminal, int spool);
void terminal_guard_disarm(void);

struct saved_modes {
    bool saved;
    struct termios modes;
};

/* A shell resets the terminal after a job that died of a signal, but perftop exits in its command's
 * place. These do nothing in the background, or in a pipeline, where a pager may own the modes. */
struct saved_modes terminal_modes_save(void);
void terminal_modes_restore(const struct saved_modes *saved);
