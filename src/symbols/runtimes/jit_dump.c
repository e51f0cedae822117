#include "symbols/runtimes/jit_dump.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/map.h"
#include "base/text/text.h"

enum {
    MAGIC = 0x4a695444,
    CODE_LOAD = 0,
    CODE_MOVE = 1,
    CODE_DEBUG_INFO = 2,
    RECORDS_PER_READ = 1 << 15,
    NAME_LIMIT = 1024,
    SOURCE_MARK = '\x1f',
};

struct jit_dump_header {
    uint32_t magic;
    uint32_t version;
    uint32_t size;
};

struct jit_record {
    uint32_t kind;
    uint32_t size;
    uint64_t time;
    union {
        struct {
            uint64_t thread;
            uint64_t mapped_address;
            uint64_t address;
            uint64_t size;
            uint64_t index;
            char name[NAME_LIMIT]; /* the code follows */
        } load;
        struct {
            uint64_t thread;
            uint64_t mapped_address;
            uint64_t old_address;
            uint64_t address;
            uint64_t size;
        } move;
        struct { /* it comes before its code's load. Only the first entry is read */
            uint64_t address;
            uint64_t entry_count;
            uint64_t entry_address;
            uint32_t line;
            uint32_t discriminator;
            char file[NAME_LIMIT];
        } debug;
    };
};

/* The records of one read, as the lines of a perf map. */
struct jit_batch {
    const struct jit_map *map;
    struct buffer lines;
    struct map names;        /* an address, to where its name is in `lines` */
    struct jit_record debug; /* the latest, until a load follows */
    off_t debug_offset;      /* 0 without one */
};

bool jit_dump_is_named(const char *path)
{
    return text_starts_with(text_base_name(path), "jit-") && text_ends_with(path, ".dump");
}

static off_t first_record(int fd)
{
    struct jit_dump_header header;
    return pread(fd, &header, sizeof(header), 0) == sizeof(header) && header.magic == MAGIC
               ? header.size
               : 0;
}

static void add_code(struct jit_batch *batch, uint64_t address, uint64_t size, const char *name)
{
    buffer_printf(&batch->lines, "%" PRIx64 " %" PRIx64 " ", address, size);
    map_put(&batch->names, address, batch->lines.size);
    buffer_add(&batch->lines, name, strcspn(name, "\n"));
}

static void take_load(struct jit_batch *batch, const struct jit_record *record)
{
    add_code(batch, record->load.address, record->load.size, record->load.name);
    const struct jit_record *source = &batch->debug;
    if (batch->debug_offset && source->debug.address == record->load.address)
        buffer_printf(&batch->lines, "%c%" PRIu32 ":%.*s", SOURCE_MARK, source->debug.line,
                      (int)strcspn(source->debug.file, "\n"), source->debug.file);
    buffer_add_text(&batch->lines, "\n");
    batch->debug_offset = 0;
}

/* The old address keeps the name, for the samples that were taken there. */
static void take_move(struct jit_batch *batch, const struct jit_record *record)
{
    const uint64_t recent = map_get(&batch->names, record->move.old_address);
    struct jit_symbol symbol = {.name = buffer_text(&batch->lines) + recent};
    if (!recent && !jit_map_find(batch->map, record->move.old_address, &symbol))
        return;
    char *name = xstrndup(symbol.name, strcspn(symbol.name, "\n"));
    add_code(batch, record->move.address, record->move.size, name);
    buffer_add_text(&batch->lines, "\n");
    free(name);
}

off_t jit_dump_read(struct jit_map *map, int fd, off_t offset, off_t size)
{
    struct jit_batch batch = {.map = map};
    if (!offset)
        offset = first_record(fd);
    const off_t start = offset;
    int count = 0;
    for (; offset && count < RECORDS_PER_READ; count++) {
        struct jit_record record = {0};
        if (pread(fd, &record, offsetof(struct jit_record, debug.file) + NAME_LIMIT - 1, offset) <=
                0 ||
            record.size < offsetof(struct jit_record, load) || record.size > size - offset)
            break;
        if (record.kind == CODE_LOAD && record.size > offsetof(struct jit_record, load.name)) {
            take_load(&batch, &record);
        } else if (record.kind == CODE_MOVE &&
                   record.size >= offsetof(struct jit_record, move) + sizeof(record.move)) {
            take_move(&batch, &record);
        } else if (record.kind == CODE_DEBUG_INFO &&
                   record.size > offsetof(struct jit_record, debug.file)) {
            batch.debug = record;
            batch.debug_offset = offset;
        }
        offset += record.size;
    }
    jit_map_add(map, buffer_text(&batch.lines), batch.lines.size);
    buffer_free(&batch.lines);
    map_free(&batch.names);
    /* Lines whose code is yet to come are read again with it. */
    const bool stuck = batch.debug_offset == start && count == RECORDS_PER_READ;
    return batch.debug_offset && !stuck ? batch.debug_offset : offset;
}

struct jit_source jit_dump_source(const char *name)
{
    const char *mark = strchr(name, SOURCE_MARK);
    char *end = NULL;
    const unsigned long line = mark ? strtoul(mark + 1, &end, 10) : 0;
    if (!mark || *end != ':')
        return (struct jit_source){.name_size = strlen(name)};
    return (struct jit_source){(size_t)(mark - name), end[1] ? end + 1 : NULL, (uint32_t)line};
}
