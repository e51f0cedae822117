#include "symbols/runtimes/jit_map.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text/text.h"
#include "symbols/address_search.h"

/* A part of one entry that no later entry has overwritten. */
struct jit_range {
    uint64_t start;
    uint64_t end;
    uint64_t entry_start;
    uint32_t entry_size;
    uint32_t name; /* an offset in `names` */
};

/* Sorted and disjoint. */
typedef VEC(struct jit_range) piece_list;

struct jit_map {
    piece_list pieces;
    struct buffer names;
    size_t compacted_size; /* of `names`, when it was last compacted */
};

struct jit_map *jit_map_create(void)
{
    return xcalloc(1, sizeof(struct jit_map));
}

void jit_map_free(struct jit_map *map)
{
    if (!map)
        return;
    vec_free(&map->pieces);
    buffer_free(&map->names);
    free(map);
}

static void add_part(piece_list *list, struct jit_range piece, uint64_t start, uint64_t end)
{
    piece.start = start > piece.start ? start : piece.start;
    piece.end = end < piece.end ? end : piece.end;
    if (piece.start < piece.end)
        vec_push(list, piece);
}

/* Lays `newer` over `older`, and frees both. */
static piece_list overlay(piece_list older, piece_list newer)
{
    piece_list merged = {0};
    vec_reserve(&merged, older.count + newer.count);
    size_t at = 0;
    uint64_t gap_start = 0;
    for (size_t i = 0; i <= newer.count; i++) {
        const uint64_t gap_end = i < newer.count ? newer.items[i].start : UINT64_MAX;
        for (; at < older.count; at++) {
            add_part(&merged, older.items[at], gap_start, gap_end);
            if (older.items[at].end > gap_end)
                break;
        }
        if (i < newer.count) {
            vec_push(&merged, newer.items[i]);
            gap_start = newer.items[i].end;
        }
    }
    vec_free(&older);
    vec_free(&newer);
    return merged;
}

static bool take_hex(char **text, uint64_t *out)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    *out = strtoull(*text, text, 16);
    const size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return blanks > 0;
}

static bool parse_line(struct jit_map *map, const char *text, size_t size, struct jit_range *piece)
{
    char line[JIT_MAP_MAX_LINE];
    size = size < sizeof(line) ? size : sizeof(line) - 1;
    memcpy(line, text, size);
    line[size] = '\0';
    char *rest = line;
    uint64_t start = 0;
    uint64_t length = 0;
    if (!take_hex(&rest, &start) || !take_hex(&rest, &length) || length > UINT32_MAX ||
        start + length <= start || !*(rest = text_trim(rest)))
        return false;
    *piece = (struct jit_range){start, start + length, start, (uint32_t)length,
                                (uint32_t)map->names.size};
    buffer_add(&map->names, rest, strlen(rest) + 1);
    return true;
}

/* Drops the names of replaced code. A map that is still past its limits starts afresh, since a
 * stale name is worse than none. */
static void enforce_limits(struct jit_map *map)
{
    enum {
        SLACK = 1 << 20
    };
    if (map->names.size > 2 * map->compacted_size + SLACK) {
        struct buffer live = {0};
        vec_each (piece, &map->pieces) {
            const char *name = map->names.bytes + piece->name;
            piece->name = (uint32_t)live.size;
            buffer_add(&live, name, strlen(name) + 1);
            if (live.size > JIT_MAP_MAX_NAME_BYTES)
                break;
        }
        buffer_free(&map->names);
        map->names = live;
        map->compacted_size = live.size;
    }
    if (map->pieces.count > JIT_MAP_MAX_ENTRIES || map->names.size > JIT_MAP_MAX_NAME_BYTES) {
        vec_free(&map->pieces);
        buffer_free(&map->names);
        map->compacted_size = 0;
    }
}

size_t jit_map_add(struct jit_map *map, const char *text, size_t size)
{
    /* A merge sort: lines in rising order form runs, which are laid over each other in pairs. */
    VEC(piece_list) runs = {0};
    size_t used = 0;
    for (const char *end; used < size && (end = memchr(text + used, '\n', size - used));
         used = (size_t)(end - text) + 1) {
        struct jit_range piece;
        if (!parse_line(map, text + used, (size_t)(end - text) - used, &piece))
            continue;
        const piece_list *last = runs.count ? &runs.items[runs.count - 1] : NULL;
        if (!last || last->items[last->count - 1].end > piece.start)
            vec_push(&runs, (piece_list){0});
        vec_push(&runs.items[runs.count - 1], piece);
    }
    for (size_t step = 1; step < runs.count; step *= 2)
        for (size_t i = 0; i + step < runs.count; i += 2 * step)
            runs.items[i] = overlay(runs.items[i], runs.items[i + step]);
    if (runs.count)
        map->pieces = overlay(map->pieces, runs.items[0]);
    vec_free(&runs);
    enforce_limits(map);
    return used;
}

bool jit_map_find(const struct jit_map *map, uint64_t address, struct jit_symbol *out)
{
    const size_t after = vec_count_up_to(&map->pieces, address);
    if (!after || address >= map->pieces.items[after - 1].end)
        return false;
    const struct jit_range *piece = &map->pieces.items[after - 1];
    *out =
        (struct jit_symbol){piece->entry_start, piece->entry_size, map->names.bytes + piece->name};
    return true;
}
