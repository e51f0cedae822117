/* --format svg: a flame graph in one file. It reads without its script, which adds zoom and
 * search, and which takes names only from the document's text, never as code. */
#pragma once

#include "report/formats.h"

void svg_write(const struct report *report);
/* A differential one, of waits if both runs measured those. */
void svg_write_diff(const struct report *report);
