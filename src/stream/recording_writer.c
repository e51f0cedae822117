#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "base/os/file.h"
#include "stream/codec.h"
#include "stream/recording.h"

enum {
    /* zstd sizes its tables by its input, so small frames keep it at a few hundred kilobytes. */
    FLUSH_SIZE = 64 * 1024,
    COMPRESSION_LEVEL = 3,
    PATIENCE_MS = RECORDING_PATIENCE_S * 1000,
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
    struct pollfd watched[] = {{writer->fd, POLLOUT, 0}, {writer->alarm, POLLIN, 0}};
    poll(watched, COUNT_OF(watched), -1);
    if (!watched[1].revents || poll(watched, 1, PATIENCE_MS) != 0)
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
