/* Reads the argument of one option into its field. */
#pragma once

#include "app/options/option_table.h"

/* Stores one argument. `typed` is the option as the user wrote it. */
bool option_store(const struct option_row *row, const char *typed, const char *text,
                  struct options *options, struct error *err);
