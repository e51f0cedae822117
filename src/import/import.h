/* Turns what perf record writes into the stream, through the decoder and the analyser of a live
 * run. See docs/perf-data.md. */
#pragma once

#include <stdatomic.h>

#include "import/file/perf_file.h"
#include "stream/record.h"

struct import_options {
    const char *symfs;          /* or NULL */
    const char *event;          /* the one that is to lead, or NULL */
    const atomic_bool *stopped; /* any thread may set it; may be NULL */
};

/* Whether the first PERF_MAGIC_SIZE bytes are those of a perf.data file, in either byte order. */
bool import_recognises(const char *magic);

struct import;

/* `magic` holds the bytes that were read from the input already. */
struct import *import_open(const struct perf_input *input, const char *magic,
                           const struct import_options *options, struct error *err);
/* NULL is fine. */
void import_close(struct import *import);

/* Delivers one whole run, from RUN to END. Returns false if the file was cut short or damaged. */
bool import_play(struct import *import, struct record_sink sink);
