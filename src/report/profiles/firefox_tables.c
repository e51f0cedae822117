#include "report/profiles/firefox_tables.h"

#include <string.h>

#include "report/records/json.h"

enum {
    RESOURCE_LIBRARY = 1
};

static const struct {
    const char *name;
    const char *color;
} categories[CATEGORY_COUNT] = {
    [CATEGORY_OTHER] = {"Other", "grey"},          [ORIGIN_KERNEL + 1] = {"Kernel", "orange"},
    [ORIGIN_SYSTEM + 1] = {"System", "lightblue"}, [ORIGIN_RUNTIME + 1] = {"Runtime", "green"},
    [ORIGIN_PROGRAM + 1] = {"Program", "yellow"},  [CATEGORY_WAIT] = {"Wait", "purple"},
};

/* Numbers keys in order of first use. Returns whether this one is new. */
static bool enter(struct map *map, uint64_t key, uint32_t *index)
{
    const uint64_t known = map_get(map, key);
    *index = (uint32_t)(known ? known - 1 : map->count);
    if (!known)
        map_put(map, key, (uint64_t)*index + 1);
    return !known;
}

uint32_t firefox_string(struct firefox_tables *tables, const char *text)
{
    uint32_t index;
    if (enter(&tables->string_index, hash_bytes(text, strlen(text)), &index)) {
        buffer_add(&tables->strings, ",", index > 0);
        json_add_string(&tables->strings, text);
    }
    return index;
}

static uint32_t module_of(struct firefox_tables *tables, const struct function *function)
{
    uint32_t index;
    if (enter(&tables->module_index, function->module->id, &index))
        vec_push(&tables->modules, function->module);
    return index;
}

static uint32_t frame_of(struct firefox_tables *tables, const struct function *function)
{
    uint32_t index;
    if (enter(&tables->function_index, function->id, &index))
        vec_push(&tables->functions, function);
    return index;
}

uint32_t firefox_stack(struct firefox_tables *tables, uint32_t stack)
{
    if (!map_get(&tables->stream_stacks, stack)) {
        const struct function *frames[STACK_MAX_DEPTH];
        size_t depth = stack_frames(tables->snapshot, stack, frames);
        static const struct module nowhere = {
            .path = "[unknown]", .name = "[unknown]", .build_id = ""};
        static const struct function unknown = {
            .name = "[unknown]", .module = &nowhere, .file = "", .origin = ORIGIN_SYSTEM};
        if (!depth)
            frames[depth++] = &unknown;
        uint32_t prefix_plus_one = 0;
        for (size_t i = 0; i < depth; i++) {
            const struct firefox_stack entry = {frame_of(tables, frames[i]), prefix_plus_one};
            uint32_t index;
            if (enter(&tables->stack_index, map_pair(prefix_plus_one, entry.frame), &index))
                vec_push(&tables->stacks, entry);
            prefix_plus_one = index + 1;
        }
        map_put(&tables->stream_stacks, stack, prefix_plus_one);
    }
    return (uint32_t)map_get(&tables->stream_stacks, stack) - 1;
}

/* The same, for a column in which every cell is `value`. */
static void add_constant(struct buffer *out, const char *name, size_t count, const char *value)
{
    buffer_printf(out, "\"%s\":[", name);
    for (size_t i = 0; i < count; i++) {
        buffer_add(out, ",", i > 0);
        buffer_add_text(out, value);
    }
    buffer_add_text(out, "],");
}

void firefox_end_table(struct buffer *out, size_t count)
{
    buffer_printf(out, "\"length\":%zu},", count);
}

void firefox_add_categories(struct buffer *out)
{
    firefox_column(out, "categories", i, CATEGORY_COUNT,
                   buffer_printf(out,
                                 "{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
                                 categories[i].name, categories[i].color));
}

static void add_index_or_null(struct buffer *out, uint32_t plus_one)
{
    if (plus_one)
        report_add_count(out, plus_one - 1);
    else
        buffer_add_text(out, "null");
}

static void add_source_of(struct firefox_tables *tables, struct buffer *out,
                          const struct function *function)
{
    uint32_t index = 0;
    if (*function->file) {
        const uint32_t path = firefox_string(tables, function->file);
        if (enter(&tables->source_index, path, &index))
            vec_push(&tables->sources, path);
    }
    add_index_or_null(out, *function->file ? index + 1 : 0);
}

/* The profiler's "JavaScript" filter then hides the runtime, whichever language it runs. */
static bool runs_in_a_runtime(const struct function *function)
{
    return function->language == LANGUAGE_JAVASCRIPT || function->language == LANGUAGE_PYTHON ||
           function->language == LANGUAGE_JAVA;
}

static void add_functions(struct firefox_tables *tables, struct buffer *out)
{
    const struct function **all = tables->functions.items;
    const size_t count = tables->functions.count;
    buffer_add_text(out, "\"funcTable\":{");
    firefox_column(out, "name", i, count,
                   report_add_count(out, firefox_string(tables, all[i]->name)));
    firefox_column(out, "isJS", i, count,
                   buffer_add_text(out, runs_in_a_runtime(all[i]) ? "true" : "false"));
    firefox_column(out, "resource", i, count, report_add_count(out, module_of(tables, all[i])));
    firefox_column(out, "source", i, count, add_source_of(tables, out, all[i]));
    firefox_column(out, "lineNumber", i, count,
                   add_index_or_null(out, all[i]->line ? all[i]->line + 1 : 0));
    add_constant(out, "columnNumber", count, "null");
    add_constant(out, "relevantForJS", count, "false");
    firefox_end_table(out, count);
}

static void add_frames(const struct firefox_tables *tables, struct buffer *out)
{
    const struct function **all = tables->functions.items;
    const size_t count = tables->functions.count;
    buffer_add_text(out, "\"frameTable\":{");
    firefox_column(out, "func", i, count, report_add_count(out, (double)i));
    firefox_column(out, "category", i, count, report_add_count(out, all[i]->origin + 1));
    firefox_column(out, "inlineDepth", i, count, report_add_count(out, all[i]->inlined));
    add_constant(out, "address", count, "-1");
    add_constant(out, "subcategory", count, "0");
    add_constant(out, "innerWindowID", count, "0");
    add_constant(out, "nativeSymbol", count, "null");
    add_constant(out, "line", count, "null");
    add_constant(out, "column", count, "null");
    firefox_end_table(out, count);
}

static void add_stacks(const struct firefox_tables *tables, struct buffer *out)
{
    const struct firefox_stack *all = tables->stacks.items;
    const size_t count = tables->stacks.count;
    buffer_add_text(out, "\"stackTable\":{");
    firefox_column(out, "frame", i, count, report_add_count(out, all[i].frame));
    firefox_column(out, "prefix", i, count, add_index_or_null(out, all[i].prefix_plus_one));
    firefox_end_table(out, count);
}

static void add_resources(struct firefox_tables *tables, struct buffer *out)
{
    const size_t count = tables->modules.count;
    buffer_add_text(out, "\"resourceTable\":{");
    firefox_column(out, "lib", i, count, report_add_count(out, (double)i));
    firefox_column(out, "name", i, count,
                   report_add_count(out, firefox_string(tables, tables->modules.items[i]->name)));
    firefox_column(out, "type", i, count, report_add_count(out, RESOURCE_LIBRARY));
    add_constant(out, "host", count, "null");
    firefox_end_table(out, count);
}

static void add_sources(const struct firefox_tables *tables, struct buffer *out)
{
    const size_t count = tables->sources.count;
    buffer_add_text(out, "\"sources\":{");
    firefox_column(out, "filename", i, count, report_add_count(out, tables->sources.items[i]));
    add_constant(out, "id", count, "null");
    add_constant(out, "startLine", count, "1");
    add_constant(out, "startColumn", count, "1");
    add_constant(out, "sourceMapURL", count, "null");
    firefox_end_table(out, count);
}

static void add_library(struct buffer *out, const struct module *module)
{
    const char *const members[][2] = {{"name", module->name},
                                      {"debugName", module->name},
                                      {"path", module->path},
                                      {"debugPath", module->path},
                                      {"codeId", module->build_id}};
    buffer_add_text(out, "{\"arch\":\"\",\"breakpadId\":\"\"");
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        buffer_printf(out, ",\"%s\":", members[i][0]);
        json_add_string(out, members[i][1]);
    }
    buffer_add_text(out, "}");
}

void firefox_tables_finish(struct firefox_tables *tables, struct buffer *out)
{
    buffer_add_text(out, "\"shared\":{");
    add_stacks(tables, out);
    add_frames(tables, out);
    add_functions(tables, out);
    add_resources(tables, out);
    add_sources(tables, out);
    buffer_printf(out,
                  "\"nativeSymbols\":{\"libIndex\":[],\"address\":[],\"name\":[],"
                  "\"functionSize\":[],\"length\":0},\"stringArray\":[%s]},",
                  buffer_text(&tables->strings));
    firefox_column(out, "libs", i, tables->modules.count,
                   add_library(out, tables->modules.items[i]));
    buffer_free(&tables->strings);
    map_free(&tables->string_index);
    vec_free(&tables->modules);
    map_free(&tables->module_index);
    vec_free(&tables->sources);
    map_free(&tables->source_index);
    vec_free(&tables->functions);
    map_free(&tables->function_index);
    vec_free(&tables->stacks);
    map_free(&tables->stack_index);
    map_free(&tables->stream_stacks);
}
