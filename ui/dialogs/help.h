/* The dialogs that are there to be read. */
#pragma once

#include "ui/dialogs/dialog.h"
#include "ui/view_state.h"

struct dialog *help_open(const struct view_state *state);
struct dialog *notices_open(const struct view_state *state);
struct dialog *details_open(const struct view_state *state, pid_t pid);
