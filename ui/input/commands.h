/* What the keys do that mean the same in every pane. */
#pragma once

#include "ui/display.h"

void command_run(struct display *display, const struct input *input);
