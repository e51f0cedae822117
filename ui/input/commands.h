/* What the keys do that mean the same in every pane. */
#pragma once

#include "ui/dialogs/dialog.h"
#include "ui/views/pane_layout.h"

/* Returns the dialog that the key opens, or NULL. `screen` is what a saved snapshot shows. */
struct dialog *command_run(struct pane_layout *layout, const struct canvas *screen,
                           const struct input *input);
