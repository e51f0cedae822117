/* --diff: two recordings, side by side. */
#pragma once

#include "app/options/options.h"

/* Returns the exit status. */
int diff_mode_run(const struct options *options);
