#include "import/file/perf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/file.h"
#include "import/file/time_order.h"

enum {
    PIPE_HEADER_SIZE = 16,
    COPY_SIZE = 64 << 10,
    MAX_PARTS = 1024,
    HELD_LIMIT = 256 << 20, /* bytes; past it, the oldest record is passed on whatever may follow */
    LAST_KERNEL_RECORD = 21, /* PERF_RECORD_AUX_OUTPUT_HW_ID */
};

/* perf record --threads writes a file for each ring, which is in time order by itself. */
struct perf_part {
    struct record_source *source;
    int fd; /* or -1, if it is borrowed */
    uint64_t newest;
};

struct perf_file {
    struct perf_header header;
    struct perf_omissions omissions;
    FILE *copy;
    VEC(struct perf_part) parts; /* those that have not ended */
    bool has_rounds;
    uint64_t round_newest;
    uint64_t passed_on;
    bool events_known;
    struct time_order order;
    uint64_t due; /* no record that is older is still to come */
    struct record_blocks blocks;
    struct record_block *current;
};

static void add_part(struct perf_file *file, const struct perf_input *input, int fd, uint64_t size,
                     bool owned)
{
    vec_push(&file->parts,
             (struct perf_part){record_source_create(&file->blocks, input->reader, fd, size),
                                owned ? fd : -1, 0});
}

static void end_part(struct perf_file *file, struct perf_part *part)
{
    file->omissions.state = MAX(file->omissions.state, record_source_state(part->source));
    record_source_destroy(part->source);
    file_close(&part->fd);
    *part = file->parts.items[--file->parts.count];
}

/* No record of the next round is older than the newest of the one before this. */
static void take_own_record(struct perf_file *file, const struct perf_part *part,
                            const struct perf_event_header *record)
{
    if (record->type == OWN_FINISHED_ROUND && file->has_rounds) {
        file->due = file->round_newest;
        file->round_newest = part->newest;
    }
    file->omissions.hardware_trace |= record->type == OWN_AUXTRACE;
    file->omissions.counter_values |= record->type == OWN_STAT;
    file->omissions.unknown += record->type > OWN_LAST_KNOWN;
    if (record->type != OWN_ATTR || !file->events_known)
        perf_header_take(&file->header, record);
}

/* Takes over the record if it returns true. */
static bool queue_record(struct perf_file *file, struct perf_part *part, struct held_record held)
{
    const struct perf_header *header = &file->header;
    const struct perf_event_header *record = held.header;
    file->events_known = true;
    if (record->type > LAST_KERNEL_RECORD || !header->events.count) {
        file->omissions.unknown++;
        return false;
    }
    /* The records that perf makes up for what existed before it started have the id 0. */
    const uint64_t id =
        header->events.count > 1 ? decode_any_source(record, &header->events.items->attr) : 0;
    const uint64_t number = map_get(&header->events_by_id, id);
    const size_t event = number ? (size_t)number - 1 : 0;
    struct kernel_record decoded;
    if ((id && !number && record->type == PERF_RECORD_SAMPLE) ||
        !decode_any_record(record, &header->events.items[event].attr, &decoded)) {
        file->omissions.malformed++;
        return false;
    }
    if (decoded.type == KERNEL_OTHER)
        return false;
    /* Unless every record has a time, only the file's own order relates samples to mappings. */
    const uint64_t time =
        decoded.time == UINT64_MAX || !header->events.items->attr.sample_id_all ? 0 : decoded.time;
    part->newest = MAX(part->newest, time);
    time_order_add(&file->order, held, time, event);
    return true;
}

static void read_record(struct perf_file *file)
{
    struct perf_part *part = file->parts.items;
    vec_each (other, &file->parts)
        part = other->newest < part->newest ? other : part;
    if (!file->has_rounds)
        file->due = part->newest;
    const struct held_record held = record_source_next(part->source);
    if (!held.header)
        end_part(file, part);
    else if (held.header->type >= OWN_ATTR)
        take_own_record(file, part, held.header);
    else if (queue_record(file, part, held))
        return;
    record_block_release(&file->blocks, held.block);
}

/* Each part keeps up to three blocks for itself. */
static bool is_full(const struct perf_file *file)
{
    return file->blocks.bytes_in_use + file->order.heap.count * sizeof(struct timed_record) >
           HELD_LIMIT + 3 * file->parts.count * RECORD_BLOCK_SIZE;
}

bool perf_file_next(struct perf_file *file, struct perf_file_record *out)
{
    record_block_release(&file->blocks, file->current);
    struct timed_record timed;
    for (;;) {
        timed = time_order_take(&file->order,
                                !file->parts.count || is_full(file) ? UINT64_MAX : file->due);
        if (timed.held.header || !file->parts.count)
            break;
        read_record(file);
    }
    file->current = timed.held.block;
    if (!timed.held.header)
        return false;
    file->omissions.late += timed.time && timed.time < file->passed_on;
    file->passed_on = MAX(file->passed_on, timed.time);
    out->event = timed.event;
    out->lost_in_all = timed.held.header->type == PERF_RECORD_LOST_SAMPLES && !timed.time;
    return decode_any_record(timed.held.header, &file->header.events.items[timed.event].attr,
                             &out->decoded);
}

/* The names and build-ids are at the end of the file, so one that is piped in must be stored. */
static bool copy_input(struct perf_file *file, const struct perf_input *input, uint64_t header_size,
                       struct error *err)
{
    file->copy = tmpfile();
    const int fd = file->copy ? fileno(file->copy) : -1;
    bool good = fd >= 0 && file_write_all(fd, PERF_FILE_MAGIC, PERF_MAGIC_SIZE) &&
                file_write_all(fd, &header_size, sizeof(header_size));
    char bytes[COPY_SIZE];
    for (size_t size = 1; good && size;) {
        size = input->reader.read(input->reader.context, input->fd, bytes, sizeof(bytes));
        good = file_write_all(fd, bytes, size);
    }
    return good || error_set(err, "name the file instead of piping it in",
                             "cannot keep a copy of %s in /tmp: %s", input->name, strerror(errno));
}

static bool open_parts(struct perf_file *file, const struct perf_input *input, struct error *err)
{
    if (input->directory < 0)
        return error_set(err, "name the directory that it is in",
                         "%s is only a part of what perf recorded", input->name);
    for (unsigned number = 0; number < MAX_PARTS; number++) {
        char name[sizeof("data.4294967295")];
        snprintf(name, sizeof(name), "data.%u", number);
        const int fd = openat(input->directory, name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
        if (fd < 0)
            return (errno == ENOENT && number) ||
                   error_set(err, "check that it is there, and may be read",
                             "cannot read %s/%s: %s", input->name, name, strerror(errno));
        add_part(file, input, fd, SOURCE_UNBOUNDED, true);
    }
    return error_set(err, "record it with fewer CPUs, or without --threads",
                     "%s has %d parts or more", input->name, MAX_PARTS);
}

static bool open_sections(struct perf_file *file, const struct perf_input *input,
                          uint64_t header_size, struct error *err)
{
    struct perf_header *header = &file->header;
    const bool in_place = lseek(input->fd, 0, SEEK_CUR) == PIPE_HEADER_SIZE;
    if (!in_place && !copy_input(file, input, header_size, err))
        return false;
    const int fd = in_place ? input->fd : fileno(file->copy);
    if (!perf_header_read(header, fd, input->name, err))
        return false;
    file->events_known = true;
    file->has_rounds = !header->is_directory;
    if (header->damaged || !header->data_size)
        file->omissions.state = SOURCE_CUT_SHORT;
    lseek(fd, (off_t)header->data_offset, SEEK_SET);
    add_part(file, input, fd, header->data_size ? header->data_size : SOURCE_UNBOUNDED, false);
    return !header->is_directory || open_parts(file, input, err);
}

static bool open_pipe(struct perf_file *file, const struct perf_input *input, struct error *err)
{
    file->has_rounds = true;
    add_part(file, input, input->fd, SOURCE_UNBOUNDED, false);
    while (file->parts.count && !file->events_known)
        read_record(file);
    return (file->header.events.count && !file->header.damaged) ||
           error_set(err, "see whether perf record printed an error",
                     "%s is perf's output, but ends or is damaged before it names its events",
                     input->name);
}

struct perf_file *perf_file_open(const struct perf_input *input, struct error *err)
{
    uint64_t header_size = 0;
    for (size_t size = 0, more = 1; more && size < sizeof(header_size); size += more)
        more = input->reader.read(input->reader.context, input->fd, (char *)&header_size + size,
                                  sizeof(header_size) - size);
    struct perf_file *file = xcalloc(1, sizeof(*file));
    if (header_size == PIPE_HEADER_SIZE ? open_pipe(file, input, err)
                                        : open_sections(file, input, header_size, err))
        return file;
    perf_file_close(file);
    return NULL;
}

void perf_file_close(struct perf_file *file)
{
    while (file->parts.count)
        end_part(file, file->parts.items);
    vec_free(&file->parts);
    vec_each (timed, &file->order.heap)
        record_block_release(&file->blocks, timed->held.block);
    vec_free(&file->order.heap);
    record_block_release(&file->blocks, file->current);
    record_blocks_free(&file->blocks);
    perf_header_free(&file->header);
    if (file->copy)
        fclose(file->copy);
    free(file);
}

const struct perf_header *perf_file_header(const struct perf_file *file)
{
    return &file->header;
}

const struct perf_omissions *perf_file_omissions(const struct perf_file *file)
{
    return &file->omissions;
}
