#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "stream/codec.h"
#include "stream/recording.h"

enum {
    FRAME_HEADER_MAX = 18,
    FRAME_DESCRIPTOR = 4, /* the byte after the magic number */
    FRAME_HAS_CHECKSUM = 0x04,
};

struct recording_reader {
    struct record_sink sink;
    enum recording_state state;
    struct recording_header header; /* in this machine's byte order */
    ZSTD_DCtx *decompressor;
    struct buffer input; /* what does not yet make a whole frame */
    struct buffer records;
};

struct recording_reader *recording_reader_create(struct record_sink sink)
{
    struct recording_reader *reader = xcalloc(1, sizeof(*reader));
    reader->sink = sink;
    reader->decompressor = ZSTD_createDCtx();
    return reader;
}

void recording_reader_destroy(struct recording_reader *reader)
{
    if (!reader)
        return;
    ZSTD_freeDCtx(reader->decompressor);
    buffer_free(&reader->input);
    buffer_free(&reader->records);
    free(reader);
}

uint32_t recording_version(const struct recording_reader *reader)
{
    return reader->header.version;
}

uint32_t recording_repeat(const struct recording_reader *reader)
{
    return reader->header.repeat;
}

/* Passes a record on only where the stream's grammar allows it. */
static void take_in_order(void *context, const struct record *record)
{
    struct recording_reader *reader = context;
    const bool underway = reader->state == RECORDING_UNDERWAY;
    if (reader->state == RECORDING_DAMAGED || underway == (record->type == RECORD_RUN)) {
        reader->state = RECORDING_DAMAGED;
        return;
    }
    reader->state = record->type == RECORD_END ? RECORDING_WHOLE : RECORDING_UNDERWAY;
    reader->sink.take(reader->sink.context, record);
}

/* This and read_frame return the bytes used: 0 when more are needed, or after a fault. */
static size_t read_header(struct recording_reader *reader, const char *bytes, size_t size)
{
    struct recording_header header;
    const size_t known = size < sizeof(header.signature) ? size : sizeof(header.signature);
    if (memcmp(bytes, RECORDING_SIGNATURE, known) != 0) {
        reader->state = RECORDING_FOREIGN;
        return 0;
    }
    if (size < sizeof(header))
        return 0;
    memcpy(&header, bytes, sizeof(header));
    reader->header.version = le32toh(header.version);
    reader->header.repeat = le32toh(header.repeat);
    if (reader->header.version != RECORDING_VERSION)
        reader->state = reader->header.version ? RECORDING_NEWER : RECORDING_FOREIGN;
    return sizeof(header);
}

static bool decode_frame(struct recording_reader *reader, const char *frame, size_t size)
{
    /* "Unknown" and "error" are huge sizes too. */
    const unsigned long long content_size = ZSTD_getFrameContentSize(frame, size);
    if (content_size > RECORDING_MAX_FRAME || !(frame[FRAME_DESCRIPTOR] & FRAME_HAS_CHECKSUM) ||
        !reader->decompressor)
        return false;
    buffer_truncate(&reader->records, 0);
    void *content = buffer_extend(&reader->records, content_size);
    return ZSTD_decompressDCtx(reader->decompressor, content, content_size, frame, size) ==
               content_size &&
           codec_decode(content, content_size, (struct record_sink){take_in_order, reader});
}

static size_t read_frame(struct recording_reader *reader, const char *bytes, size_t size)
{
    const size_t frame_size = ZSTD_findFrameCompressedSize(bytes, size);
    if (!ZSTD_isError(frame_size) && decode_frame(reader, bytes, frame_size))
        return frame_size;
    const bool incomplete = ZSTD_getErrorCode(frame_size) == ZSTD_error_srcSize_wrong ||
                            (ZSTD_isError(frame_size) && size < FRAME_HEADER_MAX);
    if (!incomplete || size > RECORDING_MAX_FRAME)
        reader->state = RECORDING_DAMAGED;
    return 0;
}

enum recording_state recording_read(struct recording_reader *reader, const void *bytes, size_t size)
{
    struct buffer *input = &reader->input;
    if (reader->state >= RECORDING_DAMAGED || !size)
        return reader->state;
    buffer_add(input, bytes, size);
    size_t done = 0;
    for (size_t used = 1; used && done < input->size && reader->state < RECORDING_DAMAGED;
         done += used)
        used = (reader->header.version ? read_frame : read_header)(reader, input->bytes + done,
                                                                   input->size - done);
    if (done) {
        memmove(input->bytes, input->bytes + done, input->size - done);
        buffer_truncate(input, input->size - done);
    }
    return reader->state;
}
