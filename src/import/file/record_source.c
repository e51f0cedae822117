#include "import/file/record_source.h"

#include <string.h>
#include <sys/param.h>
#include <zstd.h>

#include "import/file/perf_header.h"

enum {
    WINDOW_SIZE = 256 << 10, /* several of the largest records, and within a core's cache */
    MAX_RECORD_TYPE = 255,   /* a higher one is taken for damage, not for a newer perf's */
};

struct byte_window {
    char *bytes;
    size_t start;
    size_t end;
};

struct record_source {
    struct byte_reader reader;
    int fd;
    uint64_t unread;
    bool bounded;
    enum source_state state;
    struct byte_window stored;
    /* All compressed records make one zstd stream, and a record may begin in one and end in the
     * next. */
    ZSTD_DCtx *decompressor;
    struct perf_event_header *compressed;
    ZSTD_inBuffer input;
    struct byte_window unpacked;
};

struct record_source *record_source_create(struct byte_reader reader, int fd, uint64_t size)
{
    struct record_source *source = xcalloc(1, sizeof(*source));
    *source = (struct record_source){.reader = reader,
                                     .fd = fd,
                                     .unread = size,
                                     .bounded = size != SOURCE_UNBOUNDED,
                                     .stored.bytes = xreallocarray(NULL, WINDOW_SIZE, 1)};
    return source;
}

void record_source_destroy(struct record_source *source)
{
    ZSTD_freeDCtx(source->decompressor);
    free(source->compressed);
    free(source->stored.bytes);
    free(source->unpacked.bytes);
    free(source);
}

enum source_state record_source_state(const struct record_source *source)
{
    return source->state;
}

static void make_room(struct byte_window *window)
{
    if (window->start)
        memmove(window->bytes, window->bytes + window->start, window->end - window->start);
    window->end -= window->start;
    window->start = 0;
}

/* NULL unless the window holds a whole record. */
static struct perf_event_header *take_whole(struct record_source *source,
                                            struct byte_window *window)
{
    struct perf_event_header header;
    if (window->end - window->start < sizeof(header))
        return NULL;
    memcpy(&header, window->bytes + window->start, sizeof(header));
    if (header.size < sizeof(header) || !header.type || header.type > MAX_RECORD_TYPE)
        source->state = SOURCE_DAMAGED;
    if (source->state != SOURCE_OPEN || header.size > window->end - window->start)
        return NULL;
    window->start += header.size;
    return xmemdup(window->bytes + window->start - header.size, header.size);
}

static bool read_more(struct record_source *source)
{
    struct byte_window *window = &source->stored;
    make_room(window);
    const size_t wanted = (size_t)MIN(WINDOW_SIZE - window->end, source->unread);
    const size_t size = wanted ? source->reader.read(source->reader.context, source->fd,
                                                     window->bytes + window->end, wanted)
                               : 0;
    window->end += size;
    source->unread -= size;
    if (size)
        return true;
    const bool midway = window->end || source->unpacked.end > source->unpacked.start;
    source->state = midway || (source->bounded && source->unread) ? SOURCE_CUT_SHORT : SOURCE_ENDED;
    return false;
}

static bool unpack_more(struct record_source *source)
{
    struct byte_window *window = &source->unpacked;
    if (!source->compressed)
        return false;
    make_room(window);
    ZSTD_outBuffer output = {window->bytes, WINDOW_SIZE, window->end};
    if (!source->decompressor ||
        ZSTD_isError(ZSTD_decompressStream(source->decompressor, &output, &source->input)))
        source->state = SOURCE_DAMAGED;
    window->end = output.pos;
    if (source->input.pos == source->input.size && output.pos < output.size) {
        free(source->compressed);
        source->compressed = NULL;
    }
    return true;
}

/* The number that follows the header, or 0. */
static uint64_t first_field(const struct perf_event_header *record, size_t size)
{
    uint64_t number = 0;
    if (record->size >= sizeof(*record) + size)
        memcpy(&number, record + 1, size);
    return number;
}

static void begin_unpacking(struct record_source *source, struct perf_event_header *record)
{
    if (!source->unpacked.bytes) {
        source->unpacked.bytes = xreallocarray(NULL, WINDOW_SIZE, 1);
        source->decompressor = ZSTD_createDCtx();
    }
    /* The newer kind is padded, and so says how much of it is data. */
    const bool padded = record->type == OWN_COMPRESSED_2;
    const size_t start = MIN(sizeof(*record) + (padded ? sizeof(uint64_t) : 0), record->size);
    const uint64_t size = padded ? first_field(record, sizeof(uint64_t)) : UINT64_MAX;
    source->compressed = record;
    source->input = (ZSTD_inBuffer){(char *)record + start, MIN(size, record->size - start), 0};
}

/* Two kinds of record are followed by data that their size leaves out. */
static void skip_attachment(struct record_source *source, const struct perf_event_header *record)
{
    uint64_t left = record->type == OWN_AUXTRACE       ? first_field(record, sizeof(uint64_t))
                    : record->type == OWN_TRACING_DATA ? first_field(record, sizeof(uint32_t))
                                                       : 0;
    struct byte_window *window = &source->stored;
    do {
        const size_t size = (size_t)MIN(left, window->end - window->start);
        window->start += size;
        left -= size;
    } while (left && read_more(source));
    if (left)
        source->state = SOURCE_CUT_SHORT;
}

struct perf_event_header *record_source_next(struct record_source *source)
{
    while (source->state == SOURCE_OPEN) {
        struct perf_event_header *record = take_whole(source, &source->unpacked);
        if (record)
            return record;
        if (source->state != SOURCE_OPEN || unpack_more(source))
            continue;
        record = take_whole(source, &source->stored);
        if (record && (record->type == OWN_COMPRESSED || record->type == OWN_COMPRESSED_2)) {
            begin_unpacking(source, record);
        } else if (record) {
            skip_attachment(source, record);
            return record;
        } else if (source->state == SOURCE_OPEN) {
            read_more(source);
        }
    }
    return NULL;
}
