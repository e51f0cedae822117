/* What the threads of a Firefox profile share: strings, libraries, functions and stacks. The format
 * stores each table as an object of columns. */
#pragma once

#include "base/map.h"
#include "report/formats.h"

/* The first are numbered as enum code_origin, one up. */
enum firefox_category {
    CATEGORY_OTHER,
    CATEGORY_WAIT = ORIGIN_PROGRAM + 2,
    CATEGORY_COUNT,
};

struct firefox_stack {
    uint32_t frame;
    uint32_t prefix_plus_one;
};

/* Set `snapshot`, and leave the rest zeroed. Each map gives an index plus one. */
struct firefox_tables {
    const struct snapshot *snapshot;
    struct buffer strings;
    struct map string_index;
    VEC(const struct module *) modules;
    struct map module_index;
    VEC(uint32_t) sources; /* the strings of their paths */
    struct map source_index;
    VEC(const struct function *) functions; /* each has one frame, of the same index */
    struct map function_index;
    VEC(struct firefox_stack) stacks;
    struct map stack_index; /* by prefix and frame */
    struct map stream_stacks;
};

/* These find or add an entry, and return its index. */
uint32_t firefox_string(struct firefox_tables *tables, const char *text);
uint32_t firefox_stack(struct firefox_tables *tables, uint32_t stack);

/* Adds the member "categories". */
void firefox_add_categories(struct buffer *out);
/* Adds the members "libs" and "shared", and frees the tables. */
void firefox_tables_finish(struct firefox_tables *tables, struct buffer *out);

/* Adds `"name":[...],`, with the statement run for each `index` below `count`. */
#define firefox_column(out, name, index, count, ...)                                               \
    do {                                                                                           \
        buffer_add_text(out, "\"" name "\":[");                                                    \
        for (size_t index = 0; index < (count); index++) {                                         \
            buffer_add(out, ",", index > 0);                                                       \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        buffer_add_text(out, "],");                                                                \
    } while (0)

/* Ends a table whose columns have been added, with a comma. */
void firefox_end_table(struct buffer *out, size_t count);
