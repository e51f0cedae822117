/* Figures and phrases about memory, the same on the screen and in the text report. */
#pragma once

#include "report/format_units.h"

struct figure format_estimated_bytes(double bytes); /* "~12.3M" */
struct figure format_gain(double bytes_per_s);      /* "+19.1M/s" */

/* "58.0M resident, +19.1M/s, growing steadily" */
void format_memory_size(struct buffer *out, const struct snapshot *snapshot);
/* The function that first touched some memory, its callers and the leaf: "fill < main (memset)". */
void format_touch_site(struct buffer *out, const struct snapshot *snapshot, uint32_t stack,
                       bool ascii);
/* Why no stack has any memory to its name. */
const char *format_nothing_retained(const struct snapshot *snapshot);
