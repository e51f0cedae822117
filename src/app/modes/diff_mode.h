/* --diff: two recordings, side by side. */
#pragma once

#include "app/options/options.h"

/* Returns the exit status. */
int compare_run(const struct options *options);
