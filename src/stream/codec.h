/* Records as bytes: a type, a length, and the fields of layout.h. docs/recording.md has the
 * details. */
#pragma once

#include "base/buffer.h"
#include "stream/record.h"

enum {
    CODEC_MAX_TEXT = 512 * 1024, /* a longer string is cut */
    CODEC_MAX_LIST = 65536,
};

void codec_encode(struct buffer *out, const struct record *record);

/* Sends each record in `bytes` to the sink. Types and trailing fields that this version does not
 * know are skipped. Returns false at the first malformed record. */
bool codec_decode(const void *bytes, size_t size, struct record_sink sink);
