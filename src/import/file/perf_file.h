/* A perf.data file, directory or pipe, as decoded records in time order. */
#pragma once

#include "import/file/perf_header.h"
#include "import/file/record_source.h"
#include "kernel/decode.h"

struct perf_input {
    const char *name;
    int fd;        /* borrowed; the magic number has been read from it */
    int directory; /* borrowed: the one whose file "data" that is, or -1 */
    struct byte_reader reader;
};

/* What was left out, so far. */
struct perf_omissions {
    enum source_state state;
    uint64_t malformed;
    uint64_t unknown;
    uint64_t late; /* records that came after newer ones had been passed on */
    bool hardware_trace;
    bool counter_values; /* of perf stat record */
};

struct perf_file_record {
    struct kernel_record decoded;
    size_t event;     /* an index in the header's */
    bool lost_in_all; /* a loss that perf added up at the end, which repeats the others */
};

struct perf_file;

/* A pipe is read up to its first record from the kernel, so that its header is known. */
struct perf_file *perf_file_open(const struct perf_input *input, struct error *err);
void perf_file_close(struct perf_file *file);

/* Names and build-ids may be added to it as records are read. */
const struct perf_header *perf_file_header(const struct perf_file *file);
const struct perf_omissions *perf_file_omissions(const struct perf_file *file);

/* False at the end. The record's pointers hold until the next call. */
bool perf_file_next(struct perf_file *file, struct perf_file_record *out);
