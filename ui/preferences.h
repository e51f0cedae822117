/* Checks what a settings file says about the screen. ui_check_preferences is here too. */
#pragma once

#include "ui/views/pane_layout.h"

/* Once there is a snapshot: spells the sort columns as it does, and fails if it lacks a column that
 * the settings name. */
bool preferences_resolve_columns(struct pane_layout *layout, struct error *err);
