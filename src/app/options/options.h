/* Parses and checks the command line. */
#pragma once

#include "app/options/option_fields.h"

/* Call options_free afterwards, whether it succeeds or not. */
bool options_parse(struct options *options, int argc, char **argv, struct error *err);
void options_free(struct options *options);

/* False when the user has yet to pick a process. */
bool options_have_target(const struct options *options);
