/* What the keys do that mean the same in every pane. */
#pragma once

#include "ui/dashboard.h"

void command_run(struct dashboard *dashboard, const struct input *input);
