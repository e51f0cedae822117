#include "symbols/elf/symbol_index.h"

#include <string.h>

#include "base/text/text.h"
#include "symbols/address_search.h"

enum {
    MAX_NESTING = 32, /* how far back an enclosing symbol is looked for */
    MAX_ALIASES = 32,
    MAX_MARKERS = 1 << 16, /* each costs a read */
};

bool symbol_index_add_source(struct symbol_index *table, struct file_range names)
{
    if (!names.size || table->source_count == SYMBOL_INDEX_MAX_SOURCES)
        return false;
    table->sources[table->source_count++] = file_range_retain(names);
    return true;
}

void symbol_index_add(struct symbol_index *table, struct symbol symbol)
{
    symbol.source = (uint8_t)(table->source_count - 1);
    if (symbol.size && symbol.start + symbol.size > symbol.start &&
        table->symbols.count < SYMBOL_INDEX_LIMIT)
        vec_push(&table->symbols, symbol);
}

/* Of aliases, the sized come first, and the best ranked last. */
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    if (a->unsized != b->unsized)
        return COMPARE(a->unsized, b->unsized);
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->size, b->size);
}

/* Arm marks the starts of code and data with "$x" and "$d". */
static bool is_marker(const struct symbol_index *table, const struct symbol *symbol)
{
    char first = 0;
    return symbol->rank == RANK_LOCAL &&
           (!file_range_read(table->sources[symbol->source], symbol->name, &first, 1) ||
            first == '$');
}

void symbol_index_sort(struct symbol_index *table)
{
    vec_sort_by_start(&table->symbols, compare_symbols);
    table->sorted = true;
    struct symbol *symbols = table->symbols.items;
    size_t kept = 0;
    size_t checked = 0;
    uint64_t covered = 0;
    vec_each (symbol, &table->symbols) {
        if (symbol->unsized &&
            (symbol->start < covered || (checked++ < MAX_MARKERS && is_marker(table, symbol))))
            continue;
        if (!symbol->unsized && symbol->start + symbol->size > covered)
            covered = symbol->start + symbol->size;
        symbols[kept++] = *symbol;
    }
    table->symbols.count = kept;
    uint64_t next = UINT64_MAX;
    for (size_t i = kept; i-- > 0;) {
        if (i + 1 < kept && symbols[i + 1].start != symbols[i].start)
            next = symbols[i + 1].start;
        if (symbols[i].unsized && symbols[i].size > next - symbols[i].start)
            symbols[i].size = (uint32_t)(next - symbols[i].start);
    }
}

void symbol_index_free(struct symbol_index *table)
{
    vec_free(&table->symbols);
    while (table->source_count)
        file_range_release(&table->sources[--table->source_count]);
}

const struct symbol *symbol_index_find(const struct symbol_index *table, uint64_t address)
{
    size_t at = vec_count_up_to(&table->symbols, address);
    for (int step = 0; at > 0 && step < MAX_NESTING; step++) {
        const struct symbol *symbol = &table->symbols.items[--at];
        if (address - symbol->start < symbol->size)
            return symbol;
    }
    return NULL;
}

void symbol_index_gap(const struct symbol_index *table, uint64_t address, uint64_t *start,
                      uint64_t *end)
{
    const size_t at = vec_count_up_to(&table->symbols, address);
    if (at < table->symbols.count && table->symbols.items[at].start < *end)
        *end = table->symbols.items[at].start;
    if (at == 0)
        return;
    const struct symbol *before = &table->symbols.items[at - 1];
    if (before->start + before->size > *start && before->start + before->size <= address)
        *start = before->start + before->size;
}

/* Higher is better: `free` beats `cfree@GLIBC_2.2.5`, `__libc_free` and `__GI___libc_free`. */
static int alias_score(const struct symbol *symbol, const char *name, enum symbol_rank lowest)
{
    enum {
        GLOBAL = 1,
        PER_UNDERSCORE = 2,
        CURRENT_VERSION = 16,
        EXPORTED = 32,
        RANKED = 64,
    };
    const char *version = strchr(name, '@');
    /* The vdso's plain aliases would look like the C library's functions. */
    const size_t underscores = text_starts_with(name, "__vdso_") ? 0 : strspn(name, "_");
    return (symbol->rank >= lowest) * RANKED + (symbol->rank != RANK_LOCAL) * EXPORTED +
           (!symbol->outdated && (!version || version[1] == '@')) * CURRENT_VERSION -
           (underscores < 4 ? (int)underscores : 4) * PER_UNDERSCORE +
           (symbol->rank == RANK_GLOBAL) * GLOBAL;
}

static bool is_plainer(const char *name, const char *other)
{
    return strlen(name) != strlen(other) ? strlen(name) < strlen(other) : strcmp(name, other) < 0;
}

char *symbol_index_name(const struct symbol_index *table, const struct symbol *symbol,
                        enum symbol_rank lowest)
{
    char *best = NULL;
    int best_score = 0;
    size_t at = vec_count_up_to(&table->symbols, symbol->start);
    for (int step = 0; at > 0 && step < MAX_ALIASES; step++) {
        const struct symbol *alias = &table->symbols.items[--at];
        if (alias->start != symbol->start)
            break;
        char *name = file_range_string(table->sources[alias->source], alias->name);
        if (!name)
            continue;
        const int score = alias_score(alias, name, lowest);
        char *version = strchr(name + 1, '@');
        if (version && strcmp(version, "@plt") != 0)
            *version = '\0';
        if (!best || score > best_score || (score == best_score && is_plainer(name, best))) {
            free(best);
            best = name;
            best_score = score;
        } else {
            free(name);
        }
    }
    return best;
}
