/* The lists that the user picks from. `selected` is a name to start at, or NULL. */
#pragma once

#include "ui/dialogs/dialog.h"
#include "ui/view_state.h"

struct dialog *choose_event(struct scene *scene);
struct dialog *choose_event_to_remove(struct scene *scene, const char *selected);
struct dialog *choose_sampled_event(struct scene *scene, const char *selected);
struct dialog *choose_metric_sets(struct scene *scene);
struct dialog *choose_thread_columns(struct scene *scene);
struct dialog *choose_function_columns(struct scene *scene);
