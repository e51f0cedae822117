/* Times, sizes and rates as the sentences of a reading give them. */
#pragma once

#include "base/buffer.h"

/* "0.25 ms", "40 ms" or "1.5 s". */
void phrase_wait_length(struct buffer *out, double ns);
/* The same for a run of a program: "40 ms", and from a tenth of a second "0.25 s". */
void phrase_run_length(struct buffer *out, double ns);
/* "1.5 MiB", in powers of 1024 as in the tables. */
void phrase_bytes(struct buffer *out, double bytes);
/* "950", "12,000" or "1.2 million". */
void phrase_rate(struct buffer *out, double rate);
