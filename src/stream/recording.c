#include "stream/recording.h"

#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/os/file.h"
#include "stream/codec.h"

enum {
    /* zstd sizes its tables by its input, so small frames keep it at a few hundred kilobytes. */
    FLUSH_SIZE = 64 * 1024,
    COMPRESSION_LEVEL = 3,
    PATIENCE_MS = RECORDING_PATIENCE_S * 1000,
    FRAME_HEADER_MAX = 18,
    FRAME_DESCRIPTOR = 4, /* the byte after the magic number */
    FRAME_HAS_CHECKSUM = 0x04,
};

struct recording_writer {
    int fd;
    int alarm; /* or -1 */
    ZSTD_CCtx *compressor;
    struct buffer records;
    struct buffer output;
};

struct recording_writer *recording_writer_create(int fd, uint32_t repeat)
{
    struct recording_writer *writer = xcalloc(1, sizeof(*writer));
    writer->fd = fd;
    writer->alarm = -1;
    struct recording_header header = {
        .version = htole32(RECORDING_VERSION),
        .repeat = htole32(repeat),
    };
    memcpy(header.signature, RECORDING_SIGNATURE, sizeof(header.signature));
    buffer_add(&writer->output, &header, sizeof(header));

    writer->compressor = ZSTD_createCCtx();
    if (writer->compressor) {
        ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
        ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    }
    return writer;
}

void recording_writer_destroy(struct recording_writer *writer)
{
    if (!writer)
        return;
    ZSTD_freeCCtx(writer->compressor);
    buffer_free(&writer->records);
    buffer_free(&writer->output);
    free(writer);
}

void recording_writer_set_alarm(struct recording_writer *writer, int alarm)
{
    writer->alarm = alarm;
}

static bool await_room(const struct recording_writer *writer)
{
    struct pollfd fds[] = {{writer->fd, POLLOUT, 0}, {writer->alarm, POLLIN, 0}};
    poll(fds, COUNT_OF(fds), -1);
    if (!fds[1].revents || poll(fds, 1, PATIENCE_MS) != 0)
        return true;
    errno = ETIMEDOUT;
    return false;
}

/* A pipe that has room takes PIPE_BUF bytes without blocking. */
static bool write_output(const struct recording_writer *writer, size_t size)
{
    if (writer->alarm < 0)
        return file_write_all(writer->fd, writer->output.bytes, size);
    for (size_t done = 0; done < size; done += PIPE_BUF)
        if (!await_room(writer) || !file_write_all(writer->fd, writer->output.bytes + done,
                                                   size - done < PIPE_BUF ? size - done : PIPE_BUF))
            return false;
    return true;
}

static bool write_frame(struct recording_writer *writer)
{
    const size_t start = writer->output.size;
    const size_t room = ZSTD_compressBound(writer->records.size);
    void *frame = buffer_extend(&writer->output, room);
    const size_t size = writer->compressor
                            ? ZSTD_compress2(writer->compressor, frame, room, writer->records.bytes,
                                             writer->records.size)
                            : 0;
    if (!size || ZSTD_isError(size)) {
        errno = ENOMEM;
        return false;
    }
    const bool written = write_output(writer, start + size);
    buffer_truncate(&writer->records, 0);
    buffer_truncate(&writer->output, 0);
    return written;
}

bool recording_write(struct recording_writer *writer, const struct record *record)
{
    codec_encode(&writer->records, record);
    const bool due = record->type == RECORD_RUN || record->type == RECORD_TICK ||
                     record->type == RECORD_END || writer->records.size >= FLUSH_SIZE;
    return !due || write_frame(writer);
}

/* Entry N turns a record of version N into one of version N + 1. NULL leaves it as it is. */
static record_upgrade *const upgrades[RECORDING_VERSION] = {NULL};

struct recording_reader {
    struct record_sink sink;
    uint32_t newest;
    record_upgrade *const *upgrades;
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
    recording_reader_set_versions(reader, RECORDING_VERSION, upgrades);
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

void recording_reader_set_versions(struct recording_reader *reader, uint32_t newest,
                                   record_upgrade *const *steps)
{
    reader->newest = newest;
    reader->upgrades = steps;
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
    struct record upgraded = *record;
    for (uint32_t version = reader->header.version; version < reader->newest; version++)
        if (reader->upgrades[version])
            reader->upgrades[version](&upgraded);
    reader->sink.take(reader->sink.context, &upgraded);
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
    if (!reader->header.version || reader->header.version > reader->newest)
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
