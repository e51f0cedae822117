/* --format csv: RFC 4180, one figure to a row. */
#pragma once

#include "report/formats.h"

void csv_write_header(struct buffer *out, const struct report_options *options);
void csv_write(const struct report *report);
