/* Which options exclude, need and imply each other. */
#pragma once

#include "app/options/option_table.h"

/* Refuses what cannot be combined, and fills in what follows from the rest. `typed` holds each
 * row's spelling on the command line, or an empty string. */
bool options_settle(struct options *options, char typed[][OPTION_MAX_SPELLING], struct error *err);
