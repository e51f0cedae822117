#include "stream/codec.h"

#include <endian.h>
#include <math.h>
#include <string.h>

#include "base/vec.h"
#include "stream/layout.h"

enum {
    VARINT_BITS = 7,
    VARINT_MORE = 0x80,
    VARINT_MAX_SIZE = 10,
};

/* A figure is one varint: nearly all are whole numbers, and take no more room than those. */
enum figure_tag {
    FIGURE_MISSING,
    FIGURE_BINARY64, /* eight bytes follow */
    FIGURE_FIRST_WHOLE,
};

#define LARGEST_EXACT_WHOLE 0x1p53

static size_t varint_store(uint8_t out[VARINT_MAX_SIZE], uint64_t number)
{
    size_t size = 0;
    for (; number >= VARINT_MORE; number >>= VARINT_BITS)
        out[size++] = (uint8_t)(number | VARINT_MORE);
    out[size++] = (uint8_t)number;
    return size;
}

static void put_number(struct buffer *out, uint64_t number)
{
    uint8_t bytes[VARINT_MAX_SIZE];
    buffer_add(out, bytes, varint_store(bytes, number));
}

static void put_figure(struct buffer *out, double figure)
{
    if (isnan(figure)) {
        put_number(out, FIGURE_MISSING);
    } else if (!signbit(figure) && figure < LARGEST_EXACT_WHOLE && figure == floor(figure)) {
        put_number(out, FIGURE_FIRST_WHOLE + (uint64_t)figure);
    } else {
        uint64_t bits = 0;
        memcpy(&bits, &figure, sizeof(bits));
        bits = htole64(bits);
        put_number(out, FIGURE_BINARY64);
        buffer_add(out, &bits, sizeof(bits));
    }
}

static void put_text(struct buffer *out, const char *text)
{
    if (text)
        buffer_add(out, text, strnlen(text, CODEC_MAX_TEXT));
    buffer_add(out, "", 1);
}

static void put_list(struct buffer *out, enum field_kind kind, const void *items, size_t count)
{
    count = count < CODEC_MAX_LIST ? count : CODEC_MAX_LIST;
    put_number(out, count);
    for (size_t i = 0; i < count; i++) {
        if (kind == FIELD_IDS) {
            put_number(out, ((const uint32_t *)items)[i]);
        } else {
            const struct event_count *item = (const struct event_count *)items + i;
            put_number(out, item->event);
            put_figure(out, item->count);
        }
    }
}

static void put_field(struct buffer *out, const struct record_field *field,
                      const struct record *record)
{
    const void *member = (const char *)record + field->offset;
    const void *length = (const char *)record + field->count_offset;
    switch (field->kind) {
    case FIELD_BOOL:
    case FIELD_CHAR:
        put_number(out, *(const uint8_t *)member);
        break;
    case FIELD_ENUM:
    case FIELD_U32:
    case FIELD_I32:
        put_number(out, *(const uint32_t *)member);
        break;
    case FIELD_U64:
        put_number(out, *(const uint64_t *)member);
        break;
    case FIELD_FIGURE:
        put_figure(out, *(const double *)member);
        break;
    case FIELD_WAIT_REASON:
        put_text(out, wait_reason_name(*(const enum wait_reason *)member));
        break;
    case FIELD_TEXT:
        put_text(out, *(const char *const *)member);
        break;
    case FIELD_IDS:
    case FIELD_COUNTS: {
        const void *items = NULL;
        memcpy(&items, member, sizeof(items));
        put_list(out, field->kind, items, *(const size_t *)length);
    }
    }
}

void codec_encode(struct buffer *out, const struct record *record)
{
    const struct record_layout *layout = layout_find(record->type);
    put_number(out, record->type);
    const size_t start = out->size;
    for (size_t i = 0; i < layout->count; i++)
        put_field(out, &layout->fields[i], record);

    const size_t size = out->size - start;
    uint8_t length[VARINT_MAX_SIZE];
    const size_t length_size = varint_store(length, size);
    buffer_extend(out, length_size);
    memmove(out->bytes + start + length_size, out->bytes + start, size);
    memcpy(out->bytes + start, length, length_size);
}

struct decode_cursor {
    const uint8_t *next;
    size_t left;
    bool malformed;
};

/* Room for a record's list; no record has two of a kind. */
struct decode_lists {
    VEC(uint32_t) ids;
    VEC(struct event_count) counts;
};

static const uint8_t *take_bytes(struct decode_cursor *in, uint64_t size)
{
    if (size > in->left) {
        in->malformed = true;
        return NULL;
    }
    in->next += size;
    in->left -= size;
    return in->next - size;
}

static uint64_t take_number(struct decode_cursor *in, uint64_t most)
{
    uint64_t number = 0;
    for (unsigned i = 0; i < VARINT_MAX_SIZE; i++) {
        const uint8_t *byte = take_bytes(in, 1);
        if (!byte)
            break;
        number |= (uint64_t)(*byte & (VARINT_MORE - 1)) << (i * VARINT_BITS);
        if (*byte < VARINT_MORE && number <= most)
            return number;
        if (*byte < VARINT_MORE)
            break;
    }
    in->malformed = true;
    return 0;
}

static double take_figure(struct decode_cursor *in)
{
    const uint64_t tag = take_number(in, UINT64_MAX);
    if (tag >= FIGURE_FIRST_WHOLE)
        return (double)(tag - FIGURE_FIRST_WHOLE);
    uint64_t bits = 0;
    double figure = NAN;
    const uint8_t *bytes = tag == FIGURE_BINARY64 ? take_bytes(in, sizeof(bits)) : NULL;
    if (bytes) {
        memcpy(&bits, bytes, sizeof(bits));
        bits = le64toh(bits);
        memcpy(&figure, &bits, sizeof(figure));
    }
    return figure;
}

static const char *take_text(struct decode_cursor *in)
{
    const uint8_t *text = take_bytes(in, strnlen((const char *)in->next, in->left) + 1);
    return text ? (const char *)text : "";
}

static const void *take_list(struct decode_cursor *in, enum field_kind kind,
                             struct decode_lists *lists, size_t *count)
{
    *count = take_number(in, in->left < CODEC_MAX_LIST ? in->left : CODEC_MAX_LIST);
    lists->ids.count = lists->counts.count = 0;
    for (size_t i = 0; i < *count; i++) {
        const uint32_t id = (uint32_t)take_number(in, UINT32_MAX);
        if (kind == FIELD_IDS) {
            vec_push(&lists->ids, id);
        } else {
            const double figure = take_figure(in);
            vec_push(&lists->counts, (struct event_count){id, figure});
        }
    }
    return kind == FIELD_IDS ? (const void *)lists->ids.items : (const void *)lists->counts.items;
}

static void take_field(struct decode_cursor *in, const struct record_field *field,
                       struct decode_lists *lists, struct record *record)
{
    void *member = (char *)record + field->offset;
    void *length = (char *)record + field->count_offset;
    switch (field->kind) {
    case FIELD_BOOL:
    case FIELD_CHAR:
        *(uint8_t *)member = (uint8_t)take_number(in, field->kind == FIELD_BOOL ? 1 : UINT8_MAX);
        break;
    case FIELD_ENUM:
    case FIELD_U32:
    case FIELD_I32:
        *(uint32_t *)member =
            (uint32_t)take_number(in, field->kind == FIELD_ENUM ? field->last : UINT32_MAX);
        break;
    case FIELD_U64:
        *(uint64_t *)member = take_number(in, UINT64_MAX);
        break;
    case FIELD_FIGURE:
        *(double *)member = take_figure(in);
        break;
    case FIELD_WAIT_REASON:
        *(enum wait_reason *)member = wait_reason_named(take_text(in));
        break;
    case FIELD_TEXT:
        *(const char **)member = take_text(in);
        break;
    case FIELD_IDS:
    case FIELD_COUNTS: {
        const void *items = take_list(in, field->kind, lists, length);
        memcpy(member, &items, sizeof(items));
    }
    }
}

static bool take_record(struct decode_cursor *in, const struct record_layout *layout,
                        struct decode_lists *lists, struct record *record)
{
    /* A field that an older writer lacked reads as a zero byte: 0, empty, or not measured. */
    static const uint8_t absent = 0;
    for (size_t i = 0; i < layout->count && !in->malformed; i++) {
        if (!in->left)
            *in = (struct decode_cursor){.next = &absent, .left = 1};
        take_field(in, &layout->fields[i], lists, record);
    }
    return !in->malformed;
}

bool codec_decode(const void *bytes, size_t size, struct record_sink sink)
{
    struct decode_cursor in = {.next = bytes, .left = size};
    struct decode_lists lists = {0};
    while (in.left && !in.malformed) {
        const uint64_t type = take_number(&in, UINT64_MAX);
        struct decode_cursor body = {.left = take_number(&in, SIZE_MAX)};
        body.next = take_bytes(&in, body.left);
        const struct record_layout *layout = layout_find(type);
        if (!layout || in.malformed)
            continue;
        struct record record;
        memset(&record, 0, sizeof(record));
        record.type = (enum record_type)type;
        in.malformed = !take_record(&body, layout, &lists, &record);
        if (!in.malformed)
            sink.take(sink.context, &record);
    }
    vec_free(&lists.ids);
    vec_free(&lists.counts);
    return !in.malformed;
}
