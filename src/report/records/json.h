/* --format json. docs/report.schema.json describes every field. Text becomes valid UTF-8 that is
 * safe on a terminal, and a number that is not finite becomes null.
 *
 * It is written straight into the buffer. For one interval of 5000 threads, building and dumping a
 * jansson tree took 67 ms and 18 MB, where direct writing took 9 ms and 2 MB. */
#pragma once

#include "report/formats.h"

void json_write(const struct report *report);
/* Adds the text with its quotes. */
void json_add_string(struct buffer *out, const char *text);
