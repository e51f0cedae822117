/* The process picker: every process, the busiest first, narrowing as the user types. */
#pragma once

#include "ui/backend.h"
#include "ui/dialogs/dialog.h"

/* It closes once `*picked` is set. Both pointers must outlive it. */
struct dialog *process_picker_open(const struct ui_backend *backend, pid_t *picked);
