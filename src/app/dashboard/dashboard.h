/* The dashboard's loop: it carries keys, signals, snapshots and a command's output to the screen.
 */
#pragma once

#include "app/run.h"

/* The terminal to read keys from, or -1 if the dashboard cannot be shown, and `err` says why. */
int dashboard_open_keyboard(struct error *err);
/* Returns the exit status. */
int dashboard_run(struct run *run, int keyboard);
