/* Questions that are answered in the bottom row. */
#pragma once

#include "ui/dialogs/dialog.h"
#include "ui/view_state.h"

/* Filters as the user types. */
struct dialog *prompt_filter(struct view_state *state, enum filter filter);
struct dialog *prompt_event(struct view_state *state);
struct dialog *prompt_delay(struct view_state *state);

/* Says what came of it, and returns whether the events were added. */
bool request_events(struct view_state *state, const char *list);
