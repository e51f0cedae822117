/* --format folded: "thread;outer;...;leaf WEIGHT". */
#pragma once

#include "report/formats.h"

void folded_write(const struct report *report);
void folded_add_stacks(struct buffer *out, const struct snapshot *snapshot,
                       const struct query *query);
