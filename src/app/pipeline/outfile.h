/* A file that perftop writes. It is opened early, so that a bad path is found before anything runs,
 * but what it held is touched only by outfile_commit, once the run has started. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum outfile_kind {
    OUTFILE_REPORT,
    OUTFILE_APPENDED_REPORT,
    OUTFILE_RECORDING, /* mode 0600; an earlier file is kept under another name */
};

struct outfile;

/* A NULL path, or "-", is standard output. A report never overwrites a recording. */
struct outfile *outfile_open(const char *path, enum outfile_kind kind, struct error *err);
bool outfile_commit(struct outfile *file, struct error *err);
/* Without a commit, it leaves everything as it was found. NULL is fine. */
void outfile_close(struct outfile *file);

int outfile_fd(const struct outfile *file);
/* Whether a report starts the file, and so needs its header. */
bool outfile_starts_empty(const struct outfile *file);
/* Whether it is a pipe or a socket, whose reader can hold a write up. */
bool outfile_has_reader(const struct outfile *file);
bool outfile_same(const struct outfile *file, const struct outfile *other);
/* The new name of the file that a recording displaced, or NULL. */
const char *outfile_displaced(const struct outfile *file);

/* Words a failed write. Returns false, like error_set. */
bool outfile_explain(const struct outfile *file, int error_number, struct error *err);
/* Prints a whole text on standard output, and returns the exit status. */
int outfile_print(const void *bytes, size_t size);
