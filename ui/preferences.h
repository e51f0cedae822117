/* Checks what a settings file says about the screen. */
#pragma once

#include "ui/views/pane_layout.h"

bool preferences_check(const struct ui_preferences *preferences, struct error *err);
/* Once there is a snapshot: spells the sort columns as it does, and fails if it lacks a column that
 * the settings name. */
bool preferences_resolve_columns(struct pane_layout *layout, struct error *err);
