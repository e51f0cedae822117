/* The lists that the user picks from. `selected` is a name to start at, or NULL. */
#pragma once

#include "ui/dialogs/dialog.h"
#include "ui/view_state.h"

struct dialog *choose_event(struct view_state *state);
struct dialog *choose_event_to_remove(struct view_state *state, const char *selected);
struct dialog *choose_sampled_event(struct view_state *state, const char *selected);
struct dialog *choose_metric_sets(struct view_state *state);
struct dialog *choose_thread_columns(struct view_state *state);
struct dialog *choose_function_columns(struct view_state *state);
