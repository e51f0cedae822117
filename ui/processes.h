/* The process picker: every process, the busiest first, narrowing as the user types. */
#pragma once

#include "ui/dialog.h"
#include "ui/ui.h"

/* It closes once `*picked` is set. Both pointers must outlive it. */
struct dialog *processes_open(const struct ui_host *host, pid_t *picked);
