/* Questions that are answered in the bottom row. */
#pragma once

#include "ui/dialogs/dialog.h"
#include "ui/view_state.h"

/* Filters as the user types. */
struct dialog *prompt_filter(struct scene *scene, enum filter filter);
struct dialog *prompt_event(struct scene *scene);
struct dialog *prompt_delay(struct scene *scene);

/* Says what came of it, and returns whether the events were added. */
bool request_events(struct scene *scene, const char *list);
