#include "import/file/perf_header.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"

enum {
    SECTION_LIMIT = 64 << 20,
    MAX_IDS = 1 << 22,
    MAX_BUILD_IDS = 1 << 18,
    TEXT_LIMIT = 4096,
    FEATURE_BITS = 256,
    BUILD_ID_FIELD = 24,
    BUILD_ID_HAS_SIZE = 1 << 15,
    UPDATE_NAME = 2,
};

enum perf_feature {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_RELEASE = 4,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_MODEL = 8,
    FEATURE_COMMAND = 11,
    FEATURE_EVENTS = 12,
    FEATURE_SAMPLE_TIMES = 21,
    FEATURE_DIRECTORY = 24,
    FEATURE_WALL_CLOCK = 29,
};

struct perf_section {
    uint64_t offset;
    uint64_t size;
};

struct perf_file_start {
    char magic[PERF_MAGIC_SIZE];
    uint64_t size;
    uint64_t attr_size;
    struct perf_section attrs;
    struct perf_section data;
    struct perf_section event_types;
    uint8_t features[FEATURE_BITS / NBBY];
};

/* Unaligned bytes. A read past their end gives zeros. */
struct header_bytes {
    const char *at;
    size_t left;
    bool overrun;
};

static struct header_bytes take_part(struct header_bytes *bytes, uint64_t size)
{
    bytes->overrun |= size > bytes->left;
    const struct header_bytes part = {bytes->at, bytes->overrun ? 0 : (size_t)size, bytes->overrun};
    bytes->at += part.left;
    bytes->left = bytes->overrun ? 0 : bytes->left - part.left;
    return part;
}

static uint64_t take_number(struct header_bytes *bytes, size_t size)
{
    uint64_t number = 0;
    const struct header_bytes part = take_part(bytes, size);
    memcpy(&number, part.at, part.left);
    return number;
}

static void set_text(char **text, struct header_bytes bytes)
{
    free(*text);
    *text = bytes.left && *bytes.at ? xstrndup(bytes.at, MIN(bytes.left, TEXT_LIMIT)) : NULL;
}

static void take_text(struct header_bytes *bytes, char **text)
{
    set_text(text, take_part(bytes, take_number(bytes, sizeof(uint32_t))));
}

/* Takes an id, and gives its event's index plus 1; or 0. */
static uint64_t take_event_number(const struct perf_header *header, struct header_bytes *bytes)
{
    return map_get(&header->events_by_id, take_number(bytes, sizeof(uint64_t)));
}

static void add_event(struct perf_header *header, struct header_bytes attr, struct header_bytes ids)
{
    if (attr.left < PERF_ATTR_SIZE_VER0 || header->events.count == PERF_MAX_EVENTS) {
        header->damaged = true;
        return;
    }
    struct perf_file_event event = {0};
    memcpy(&event.attr, attr.at, MIN(attr.left, sizeof(event.attr)));
    vec_push(&header->events, event);
    while (ids.left >= sizeof(uint64_t) && header->events_by_id.count < MAX_IDS)
        map_put(&header->events_by_id, take_number(&ids, sizeof(uint64_t)), header->events.count);
}

static void take_build_id(struct perf_header *header, struct header_bytes *bytes)
{
    take_number(bytes, sizeof(uint32_t));
    const uint64_t misc = take_number(bytes, sizeof(uint16_t));
    const uint64_t size = take_number(bytes, sizeof(uint16_t));
    struct header_bytes body = take_part(bytes, size - sizeof(struct perf_event_header));
    take_number(&body, sizeof(int32_t));
    const struct header_bytes field = take_part(&body, BUILD_ID_FIELD);
    const uint64_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (!body.left || header->build_ids.count == MAX_BUILD_IDS ||
        mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    struct perf_build_id id = {.path = xstrndup(body.at, body.left), .size = BUILD_ID_MAX};
    memcpy(id.bytes, field.at, BUILD_ID_MAX);
    if (misc & BUILD_ID_HAS_SIZE)
        id.size = MIN((uint8_t)field.at[BUILD_ID_MAX], BUILD_ID_MAX);
    /* Older versions pad a shorter one with zeros. */
    while (!(misc & BUILD_ID_HAS_SIZE) && id.size &&
           memcmp(id.bytes + id.size - sizeof(uint32_t), &(uint32_t){0}, sizeof(uint32_t)) == 0)
        id.size -= sizeof(uint32_t);
    vec_push(&header->build_ids, id);
}

static void take_command(struct perf_header *header, struct header_bytes *bytes)
{
    struct buffer line = {0};
    char *word = NULL;
    for (uint64_t left = take_number(bytes, sizeof(uint32_t));
         left && !bytes->overrun && line.size < TEXT_LIMIT; left--) {
        take_text(bytes, &word);
        buffer_printf(&line, "%s%s", line.size ? " " : "", word ? word : "");
    }
    set_text(&header->command, (struct header_bytes){.at = line.bytes, .left = line.size});
    free(word);
    buffer_free(&line);
}

static void take_event_names(struct perf_header *header, struct header_bytes *bytes)
{
    const uint64_t count = take_number(bytes, sizeof(uint32_t));
    const uint64_t attr_size = take_number(bytes, sizeof(uint32_t));
    for (size_t i = 0; i < count && i < header->events.count && !bytes->overrun; i++) {
        take_part(bytes, attr_size);
        const uint64_t id_count = take_number(bytes, sizeof(uint32_t));
        const struct header_bytes name = take_part(bytes, take_number(bytes, sizeof(uint32_t)));
        struct header_bytes ids = take_part(bytes, id_count * sizeof(uint64_t));
        const uint64_t number = take_event_number(header, &ids);
        set_text(&header->events.items[number ? number - 1 : i].name, name);
    }
}

static void take_feature(struct perf_header *header, uint64_t feature, struct header_bytes bytes)
{
    switch (feature) {
    case FEATURE_BUILD_IDS:
        while (bytes.left)
            take_build_id(header, &bytes);
        break;
    case FEATURE_HOST:
        take_text(&bytes, &header->host);
        break;
    case FEATURE_RELEASE:
        take_text(&bytes, &header->release);
        break;
    case FEATURE_ARCHITECTURE:
        take_text(&bytes, &header->architecture);
        break;
    case FEATURE_CPU_COUNT: /* those that are available, then those that are online */
        take_number(&bytes, sizeof(uint32_t));
        header->cpu_count = (uint32_t)take_number(&bytes, sizeof(uint32_t));
        break;
    case FEATURE_CPU_MODEL:
        take_text(&bytes, &header->cpu_model);
        break;
    case FEATURE_COMMAND:
        take_command(header, &bytes);
        break;
    case FEATURE_EVENTS:
        take_event_names(header, &bytes);
        break;
    case FEATURE_SAMPLE_TIMES: /* the first, then the last */
        take_number(&bytes, sizeof(uint64_t));
        header->last_sample_time = take_number(&bytes, sizeof(uint64_t));
        break;
    case FEATURE_DIRECTORY:
        header->is_directory = true;
        break;
    case FEATURE_WALL_CLOCK: /* a version and a clock, then one moment by both clocks */
        take_number(&bytes, sizeof(uint64_t));
        header->wall_clock_offset = take_number(&bytes, sizeof(uint64_t));
        header->wall_clock_offset -= take_number(&bytes, sizeof(uint64_t));
        header->has_wall_clock = !bytes.overrun;
        break;
    default:
        break;
    }
}

void perf_header_take(struct perf_header *header, const struct perf_event_header *record)
{
    struct header_bytes whole = {.at = (const char *)record, .left = record->size};
    struct header_bytes body = whole;
    take_part(&body, sizeof(*record));
    if (record->type == OWN_ATTR) {
        struct header_bytes start = body;
        take_number(&start, sizeof(uint32_t));
        const struct header_bytes attr = take_part(&body, take_number(&start, sizeof(uint32_t)));
        add_event(header, attr, body);
    } else if (record->type == OWN_BUILD_ID) {
        take_build_id(header, &whole);
    } else if (record->type == OWN_FEATURE) {
        const uint64_t feature = take_number(&body, sizeof(uint64_t));
        take_feature(header, feature, body);
    } else if (record->type == OWN_THREAD_MAP) {
        take_number(&body, sizeof(uint64_t));
        header->system_wide = (int32_t)take_number(&body, sizeof(uint64_t)) == -1;
    } else if (record->type == OWN_EVENT_UPDATE) {
        const uint64_t kind = take_number(&body, sizeof(uint64_t));
        const uint64_t number = take_event_number(header, &body);
        if (number && kind == UPDATE_NAME)
            set_text(&header->events.items[number - 1].name, body);
    }
}

/* Reads sections, which together are no larger than the file unless they overlap. */
struct section_reader {
    int fd;
    uint64_t allowance;
};

/* The bytes last until `storage` changes. They have overrun if the section is not all there. */
static struct header_bytes read_section(struct section_reader *reader, struct perf_section section,
                                        struct buffer *storage)
{
    const struct header_bytes none = {.at = "", .overrun = true};
    if (section.size > MIN(reader->allowance, SECTION_LIMIT) || section.offset > INT64_MAX)
        return none;
    const size_t size = (size_t)section.size;
    reader->allowance -= size;
    buffer_truncate(storage, 0);
    char *bytes = buffer_extend(storage, size);
    return pread(reader->fd, bytes, size, (off_t)section.offset) == (ssize_t)size
               ? (struct header_bytes){.at = bytes, .left = size}
               : none;
}

static struct perf_section take_section(struct header_bytes *bytes)
{
    const uint64_t offset = take_number(bytes, sizeof(uint64_t));
    return (struct perf_section){offset, take_number(bytes, sizeof(uint64_t))};
}

static void read_events(struct perf_header *header, struct section_reader *reader,
                        const struct perf_file_start *start)
{
    struct buffer table_storage = {0};
    struct buffer id_storage = {0};
    struct header_bytes table = read_section(reader, start->attrs, &table_storage);
    while (table.left && !header->damaged) {
        const struct header_bytes attr =
            take_part(&table, start->attr_size - sizeof(struct perf_section));
        const struct header_bytes ids = read_section(reader, take_section(&table), &id_storage);
        header->damaged |= table.overrun || ids.overrun;
        add_event(header, attr, ids);
    }
    buffer_free(&table_storage);
    buffer_free(&id_storage);
}

static void read_features(struct perf_header *header, struct section_reader *reader,
                          const struct perf_file_start *start)
{
    struct buffer storage = {0};
    struct perf_section entry = {start->data.offset + start->data.size, sizeof(entry)};
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        if (!isset(start->features, feature))
            continue;
        struct header_bytes place = read_section(reader, entry, &storage);
        const struct perf_section section = take_section(&place);
        entry.offset += sizeof(entry);
        const struct header_bytes bytes = read_section(reader, section, &storage);
        if (!place.overrun && !bytes.overrun)
            take_feature(header, feature, bytes);
        header->damaged |= place.overrun || (bytes.overrun && section.size <= SECTION_LIMIT);
    }
    buffer_free(&storage);
}

bool perf_header_read(struct perf_header *header, int fd, const char *name, struct error *err)
{
    struct perf_file_start start = {0};
    struct stat status;
    const bool whole = fstat(fd, &status) == 0 &&
                       pread(fd, &start, sizeof(start), 0) == (ssize_t)sizeof(start) &&
                       start.size == sizeof(start) && start.data.offset >= sizeof(start) &&
                       start.data.offset <= (uint64_t)status.st_size;
    struct section_reader reader = {fd, whole ? (uint64_t)status.st_size : 0};
    read_events(header, &reader, &start);
    if (!whole || header->damaged || !header->events.count)
        return error_set(err, "copy or record it again",
                         "%s is a perf.data file whose header is cut short or damaged", name);
    header->data_offset = start.data.offset;
    header->data_size = start.data.size;
    if (start.data.size)
        read_features(header, &reader, &start);
    return true;
}

void perf_header_free(struct perf_header *header)
{
    vec_each (event, &header->events)
        free(event->name);
    vec_free(&header->events);
    map_free(&header->events_by_id);
    vec_each (id, &header->build_ids)
        free(id->path);
    vec_free(&header->build_ids);
    free(header->host);
    free(header->release);
    free(header->architecture);
    free(header->cpu_model);
    free(header->command);
}
