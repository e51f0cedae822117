/* The fields of a comparison of two runs. */
#pragma once

#include "report/records/sections/section.h"

void diff_fields_write(struct field_writer *writer, const struct diff *diff);
