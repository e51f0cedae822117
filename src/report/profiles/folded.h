/* --format folded: "thread;outer;...;leaf WEIGHT". */
#pragma once

#include "report/formats.h"

void folded_write(const struct report *report);
