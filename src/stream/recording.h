/* Recordings: a header, then the stream in checksummed zstd frames, one or more for each tick. A
 * repeated command's recording holds one stream after another. See docs/recording.md. */
#pragma once

#include "stream/record.h"

enum {
    RECORDING_VERSION = 1,
    RECORDING_MAX_FRAME = 4 * 1024 * 1024, /* before and after compression */
    RECORDING_PATIENCE_S = 2,
};

/* A zstd skippable frame, so that `zstd -d` and `zstd -t` work on a recording. */
#define RECORDING_SIGNATURE "\x5e\x2a\x4d\x18\x10\0\0\0perftop\0"

struct recording_header {
    char signature[sizeof(RECORDING_SIGNATURE) - 1];
    uint32_t version; /* little-endian, like `repeat` */
    uint32_t repeat;  /* the runs that were asked for with -r, else 0 */
};

struct recording_writer;

/* Borrows the descriptor, and writes nothing before the first record. */
struct recording_writer *recording_writer_create(int fd, uint32_t repeat);
void recording_writer_destroy(struct recording_writer *writer);
/* For a pipe or a socket: once `alarm` is readable, a write fails with ETIMEDOUT if the reader
 * takes nothing for RECORDING_PATIENCE_S. Borrows the descriptor. */
void recording_writer_set_alarm(struct recording_writer *writer, int alarm);
/* Returns false, with errno set, when a write fails. The writer is then of no more use. */
bool recording_write(struct recording_writer *writer, const struct record *record);

enum recording_state {
    RECORDING_EMPTY,    /* no run has begun */
    RECORDING_UNDERWAY, /* a run has begun and not ended */
    RECORDING_WHOLE,
    /* After any of these, further input is ignored. */
    RECORDING_DAMAGED,
    RECORDING_FOREIGN,
    RECORDING_NEWER,
};

struct recording_reader;

/* Reads every version up to RECORDING_VERSION. The sink gets records in their newest form, from
 * whole, verified frames only, and always RUN first. */
struct recording_reader *recording_reader_create(struct record_sink sink);
void recording_reader_destroy(struct recording_reader *reader);
/* Lets a test stand in for a later perftop. `steps` replaces the table of upgrades. */
typedef void record_upgrade(struct record *record);
void recording_reader_set_versions(struct recording_reader *reader, uint32_t newest,
                                   record_upgrade *const *steps);
/* Takes the next bytes of a recording, cut anywhere. */
enum recording_state recording_read(struct recording_reader *reader, const void *bytes,
                                    size_t size);
/* Both are 0 until the header has been read. */
uint32_t recording_version(const struct recording_reader *reader);
uint32_t recording_repeat(const struct recording_reader *reader);
