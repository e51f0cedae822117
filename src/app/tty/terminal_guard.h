/* Gives the terminal back when perftop dies of a signal, or exits from anywhere, while the
 * dashboard holds it. */
#pragma once

/* Call it just before the dashboard takes the terminal. `spool` holds a launched command's output,
 * or is -1. */
void terminal_guard_arm(int terminal, int spool);
void terminal_guard_disarm(void);
