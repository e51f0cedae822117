/* --help, from the option table. */
#pragma once

#include "base/buffer.h"

void help_write(struct buffer *out);
