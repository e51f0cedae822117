#include "symbols/runtimes/jit_dump.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/text/text.h"

enum {
    MAGIC = 0x4a695444,
    CODE_LOAD = 0,
    RECORDS_PER_READ = 1 << 15,
    NAME_LIMIT = 1024,
};

struct jit_dump_header {
    uint32_t magic;
    uint32_t version;
    uint32_t size;
};

/* Every kind of record begins with the first three fields. The code follows the name. */
struct jit_load_record {
    uint32_t kind;
    uint32_t size;
    uint64_t time;
    uint32_t pid;
    uint32_t tid;
    uint64_t mapped_address;
    uint64_t code_address;
    uint64_t code_size;
    uint64_t code_index;
    char name[NAME_LIMIT];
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

off_t jit_dump_read(struct jit_map *map, int fd, off_t offset, off_t size)
{
    struct buffer lines = {0};
    if (!offset)
        offset = first_record(fd);
    for (int count = 0; offset && count < RECORDS_PER_READ; count++) {
        struct jit_load_record record = {0};
        if (pread(fd, &record, sizeof(record) - 1, offset) <= 0 ||
            record.size < offsetof(struct jit_load_record, pid) || record.size > size - offset)
            break;
        if (record.kind == CODE_LOAD && record.size > offsetof(struct jit_load_record, name))
            buffer_printf(&lines, "%" PRIx64 " %" PRIx64 " %.*s\n", record.code_address,
                          record.code_size, (int)strcspn(record.name, "\n"), record.name);
        offset += record.size;
    }
    jit_map_add(map, buffer_text(&lines), lines.size);
    buffer_free(&lines);
    return offset;
}
