/* Symbols sorted by address, 24 bytes each. Names stay in their files until they are asked for. */
#pragma once

#include "base/vec.h"
#include "symbols/files/file_range.h"

enum {
    SYMBOL_INDEX_LIMIT = 4 << 20,
    SYMBOL_INDEX_MAX_SOURCES = 8,
};

/* Among aliases, a later one is a better name. */
enum symbol_rank {
    RANK_RESOLVER, /* an ifunc: it bears the name of the function that it selects */
    RANK_LOCAL,
    RANK_WEAK,
    RANK_GLOBAL,
};

struct symbol {
    uint64_t start;
    uint32_t size;
    uint32_t name; /* an offset in its source */
    uint32_t file; /* likewise: the file that a static function was compiled from, or 0 */
    uint8_t source;
    uint8_t rank;
    bool unsized;  /* `size` is only an upper bound */
    bool outdated; /* a version that is kept for old programs */
};

/* A zeroed one is empty. Add sources and symbols, then sort, then look up. */
struct symbol_index {
    VEC(struct symbol) symbols;
    struct file_range sources[SYMBOL_INDEX_MAX_SOURCES];
    unsigned source_count;
    bool sorted;
};

/* The names of the symbols that are added next. False when the table is full. */
bool symbol_index_add_source(struct symbol_index *table, struct file_range names);
void symbol_index_add(struct symbol_index *table, struct symbol symbol);
/* An unsized symbol ends at the next symbol, and is dropped if it lies within a sized one. */
void symbol_index_sort(struct symbol_index *table);
void symbol_index_free(struct symbol_index *table);

/* The innermost symbol that holds the address, or NULL. */
const struct symbol *symbol_index_find(const struct symbol_index *table, uint64_t address);
/* Narrows [*start, *end), which holds `address`, to the gap between the symbols around it. */
void symbol_index_gap(const struct symbol_index *table, uint64_t address, uint64_t *start,
                      uint64_t *end);
/* The alias that a programmer would have written, still mangled, without its version. Aliases
 * ranked below `lowest` are a last resort. The caller frees it. NULL if none can be read. */
char *symbol_index_name(const struct symbol_index *table, const struct symbol *symbol,
                        enum symbol_rank lowest);
