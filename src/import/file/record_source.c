#include "import/file/record_source.h"

#include <string.h>
#include <sys/param.h>
#include <zstd.h>

#include "import/file/perf_header.h"

enum {
    LARGEST_RECORD = 64 << 10,
    MAX_RECORD_TYPE = 255, /* a higher one is taken for damage, not for a newer perf's */
};

struct byte_window {
    struct record_block *block; /* NULL until something is read */
    size_t start;
    size_t end;
};

struct record_source {
    struct record_blocks *blocks;
    struct byte_reader reader;
    int fd;
    uint64_t unread;
    bool bounded;
    enum source_state state;
    struct byte_window stored;
    /* All compressed records make one zstd stream, and a record may begin in one and end in the
     * next. */
    ZSTD_DCtx *decompressor;
    struct record_block *compressed; /* that `input` is in, or NULL */
    ZSTD_inBuffer input;
    struct byte_window unpacked;
};

struct record_source *record_source_create(struct record_blocks *blocks, struct byte_reader reader,
                                           int fd, uint64_t size)
{
    struct record_source *source = xcalloc(1, sizeof(*source));
    *source = (struct record_source){.blocks = blocks,
                                     .reader = reader,
                                     .fd = fd,
                                     .unread = size,
                                     .bounded = size != SOURCE_UNBOUNDED};
    return source;
}

void record_source_destroy(struct record_source *source)
{
    ZSTD_freeDCtx(source->decompressor);
    record_block_release(source->blocks, source->compressed);
    record_block_release(source->blocks, source->stored.block);
    record_block_release(source->blocks, source->unpacked.block);
    free(source);
}

enum source_state record_source_state(const struct record_source *source)
{
    return source->state;
}

static char *bytes_at(const struct byte_window *window, size_t offset)
{
    return (char *)window->block->words + offset;
}

/* The window holds less than a record. Afterwards it has room for the rest of any. */
static void make_room(struct record_source *source, struct byte_window *window)
{
    if (window->block && RECORD_BLOCK_SIZE - window->start > LARGEST_RECORD)
        return;
    const struct byte_window moved = {record_block_create(source->blocks, RECORD_BLOCK_SIZE), 0,
                                      window->end - window->start};
    if (window->block)
        memcpy(bytes_at(&moved, 0), bytes_at(window, window->start), moved.end);
    record_block_release(source->blocks, window->block);
    *window = moved;
}

/* None unless the window holds a whole record. */
static struct held_record take_whole(struct record_source *source, struct byte_window *window)
{
    struct perf_event_header header;
    if (window->end - window->start < sizeof(header))
        return (struct held_record){0};
    const void *start = bytes_at(window, window->start);
    memcpy(&header, start, sizeof(header));
    if (header.size < sizeof(header) || !header.type || header.type > MAX_RECORD_TYPE)
        source->state = SOURCE_DAMAGED;
    if (source->state != SOURCE_OPEN || header.size > window->end - window->start)
        return (struct held_record){0};
    const bool aligned = window->start % sizeof(uint64_t) == 0;
    window->start += header.size;
    if (aligned) {
        window->block->references++;
        return (struct held_record){start, window->block};
    }
    struct record_block *copy = record_block_create(source->blocks, header.size);
    return (struct held_record){memcpy(copy->words, start, header.size), copy};
}

static bool read_more(struct record_source *source)
{
    struct byte_window *window = &source->stored;
    make_room(source, window);
    const size_t wanted = (size_t)MIN(RECORD_BLOCK_SIZE - window->end, source->unread);
    const size_t size = wanted ? source->reader.read(source->reader.context, source->fd,
                                                     bytes_at(window, window->end), wanted)
                               : 0;
    window->end += size;
    source->unread -= size;
    if (size)
        return true;
    const bool midway =
        window->end > window->start || source->unpacked.end > source->unpacked.start;
    source->state = midway || (source->bounded && source->unread) ? SOURCE_CUT_SHORT : SOURCE_ENDED;
    return false;
}

static bool unpack_more(struct record_source *source)
{
    struct byte_window *window = &source->unpacked;
    if (!source->compressed)
        return false;
    make_room(source, window);
    ZSTD_outBuffer output = {bytes_at(window, 0), RECORD_BLOCK_SIZE, window->end};
    if (!source->decompressor ||
        ZSTD_isError(ZSTD_decompressStream(source->decompressor, &output, &source->input)))
        source->state = SOURCE_DAMAGED;
    window->end = output.pos;
    if (source->input.pos == source->input.size && output.pos < output.size) {
        record_block_release(source->blocks, source->compressed);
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

static void begin_unpacking(struct record_source *source, struct held_record held)
{
    const struct perf_event_header *record = held.header;
    if (!source->decompressor)
        source->decompressor = ZSTD_createDCtx();
    /* The newer kind is padded, and so says how much of it is data. */
    const bool padded = record->type == OWN_COMPRESSED_2;
    const size_t start = MIN(sizeof(*record) + (padded ? sizeof(uint64_t) : 0), record->size);
    const uint64_t size = padded ? first_field(record, sizeof(uint64_t)) : UINT64_MAX;
    source->compressed = held.block;
    source->input =
        (ZSTD_inBuffer){(const char *)record + start, MIN(size, record->size - start), 0};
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

struct held_record record_source_next(struct record_source *source)
{
    while (source->state == SOURCE_OPEN) {
        struct held_record held = take_whole(source, &source->unpacked);
        if (held.header)
            return held;
        if (source->state != SOURCE_OPEN || unpack_more(source))
            continue;
        held = take_whole(source, &source->stored);
        if (held.header &&
            (held.header->type == OWN_COMPRESSED || held.header->type == OWN_COMPRESSED_2)) {
            begin_unpacking(source, held);
        } else if (held.header) {
            skip_attachment(source, held.header);
            return held;
        } else if (source->state == SOURCE_OPEN) {
            read_more(source);
        }
    }
    return (struct held_record){0};
}
