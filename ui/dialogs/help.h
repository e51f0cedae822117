/* The dialogs that are there to be read. */
#pragma once

#include "ui/dialogs/dialog.h"
#include "ui/views/pane.h"

/* `pane` is the one with the focus, or NULL. */
struct dialog *help_open(const struct view_state *state, const struct pane *pane);
struct dialog *notices_open(const struct view_state *state);
struct dialog *details_open(const struct view_state *state, pid_t pid);
