#include "symbols/elf/overloads.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/text/text.h"
#include "symbols/address_search.h"

enum {
    CHUNK = 64 << 10, /* longer names are passed over */
    READ_LIMIT = 256 << 20,
};

/* A signature is a digest of a name in the upper half, and of its qualifiers and parameters in the
 * lower. */
typedef VEC(uint64_t) signature_list;

struct mangled_scan {
    const char *at;
    const char *end;
    int depth;         /* of the groups that end in "E"; the name itself is at 1 */
    int literal_depth; /* of the innermost literal whose type has a name, or 0 */
};

static size_t length_through(const char *at, char last)
{
    return (size_t)(strchrnul(at, last) - at) + 1;
}

/* The length of an identifier, a back-reference, a literal, an operator or one letter. */
static size_t read_token(struct mangled_scan *scan)
{
    const char *at = scan->at;
    const bool before_lower = islower((unsigned char)at[1]);
    if (isdigit((unsigned char)*at)) {
        size_t length = 0;
        for (; isdigit((unsigned char)*at) && length < CHUNK; at++)
            length = 10 * length + (size_t)(*at - '0');
        const bool is_value = scan->depth == scan->literal_depth && scan->at[-1] != 'L';
        return (size_t)(at - scan->at) + (is_value ? 0 : length);
    }
    switch (*at) {
    case 'E':
        if (scan->depth-- == scan->literal_depth)
            scan->literal_depth = 0;
        return 1;
    case 'L':
        if (before_lower)
            return length_through(at, 'E');
        if (scan->depth > 1) /* otherwise it marks a static function */
            scan->literal_depth = ++scan->depth;
        return 1;
    case 'N':
    case 'I':
    case 'J':
    case 'X':
    case 'F':
    case 'Z':
        scan->depth += at[-1] != '_' || at[-2] != 'L';
        return 1;
    case 'S':
    case 'T':
    case 'A':
        return before_lower ? 2 : length_through(at, '_');
    case 'U': /* a lambda's parameters */
        scan->depth += at[1] == 'l';
        return 2;
    case 'D': /* a decltype, among others */
        scan->depth += at[1] == 'T' || at[1] == 't';
        return 2;
    default:
        return scan->depth == 1 && *at != 'B' ? 2 : 1;
    }
}

/* It hashes a word at a time, since the first screen waits for megabytes of names. */
static uint32_t digest(const char *at, const char *end)
{
    uint64_t hash = 0;
    for (; end - at >= (ptrdiff_t)sizeof(hash); at += sizeof(hash))
        hash = hash_number(hash ^ address_of_item(at));
    return (uint32_t)(hash ^ hash_bytes(at, (size_t)(end - at)));
}

static uint32_t name_part(uint64_t signature)
{
    return (uint32_t)(signature >> 32);
}

/* Finds where the parameters begin, by nesting alone, since demangling every name of a large
 * program is too slow. A mistake only shows or hides a list of parameters. */
static bool read_signature(const char *mangled, uint64_t *out)
{
    if (mangled[0] != '_' || mangled[1] != 'Z' || strchr("TGZ", mangled[2]))
        return false; /* tables, thunks, guards and local names */
    const bool nested = mangled[2] == 'N';
    const char *name = mangled + 2 + nested;
    name += strspn(name, nested ? "rVKRO" : "L");
    struct mangled_scan scan = {.at = text_starts_with(name, "St") ? name + 2 : name,
                                .end = MIN(strchrnul(name, '.'), strchrnul(name, '@')),
                                .depth = 1};
    while (scan.at < scan.end) {
        const size_t length = read_token(&scan);
        scan.at += MIN(length, (size_t)(scan.end - scan.at));
        if (nested ? scan.depth == 0 : scan.depth <= 1 && *scan.at != 'I' && *scan.at != 'B')
            break;
    }
    *out = map_pair(digest(name, scan.at), digest(mangled, name) + digest(scan.at, scan.end));
    return scan.at < scan.end;
}

/* The linker stores a name only once if it is the tail of another, as it is of an initialiser's. */
static const char *past_initialiser(const char *name)
{
    static const char prefix[] = "_GLOBAL__sub_I_";
    return text_starts_with(name, prefix) ? name + strlen(prefix) : name;
}

static void read_names(signature_list *signatures, struct file_range names)
{
    char *chunk = xreallocarray(NULL, CHUNK, 1);
    for (uint64_t offset = 0; offset < MIN(names.size, READ_LIMIT);) {
        const size_t size = MIN(names.size - offset, CHUNK);
        if (!file_range_read(names, offset, chunk, size))
            break;
        size_t used = 0;
        uint64_t signature = 0;
        for (const char *end; used < size && (end = memchr(chunk + used, 0, size - used));
             used = (size_t)(end - chunk) + 1)
            if (signatures->count < SYMBOL_INDEX_LIMIT &&
                read_signature(past_initialiser(chunk + used), &signature))
                vec_push(signatures, signature);
        offset += used ? used : size;
    }
    free(chunk);
}

static void load(struct overloads *overloads, const struct symbol_index *table)
{
    signature_list signatures = {0};
    for (unsigned i = 0; i < table->source_count; i++)
        read_names(&signatures, table->sources[i]);
    vec_sort_by_start(&signatures, address_compare);
    for (size_t i = 1; i < signatures.count; i++) {
        const uint64_t *pair = &signatures.items[i - 1];
        if (pair[0] != pair[1] && name_part(pair[0]) == name_part(pair[1]))
            map_put(&overloads->names, name_part(pair[0]), 1);
    }
    vec_free(&signatures);
    overloads->loaded = true;
}

bool overloads_include(struct overloads *overloads, const struct symbol_index *table,
                       const char *mangled)
{
    uint64_t signature = 0;
    if (!read_signature(mangled, &signature))
        return false;
    if (!overloads->loaded)
        load(overloads, table);
    return map_get(&overloads->names, name_part(signature)) != 0;
}

void overloads_free(struct overloads *overloads)
{
    map_free(&overloads->names);
}
