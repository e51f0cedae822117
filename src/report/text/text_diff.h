/* --diff, as text. */
#pragma once

#include "report/formats.h"

void text_write_diff(const struct report *report);
