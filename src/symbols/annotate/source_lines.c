#include "symbols/annotate/source_lines.h"

#include <dwarf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "base/os/file.h"
#include "base/text/text.h"
#include "symbols/dwarf/dwarf_file.h"

enum {
    MAX_FILES = 1024,
    SOURCE_FILE_LIMIT = 32 << 20,
    SOURCE_LINE_LIMIT = 1024, /* longer lines are cut */
    TOTAL_LIMIT = 128 << 20,
    EDIT_SLACK_S = 2,
    FOLDERS_TRIED = 3, /* from the program's own upwards, as out of target/release */
};

struct source_file {
    const char *path; /* the listing's */
    char *text;       /* NULL if it cannot be read */
    bool edited;
    VEC(uint32_t) line_starts;
};

struct source_lines {
    struct dwarf_file *dwarf; /* one of these two may be NULL */
    const struct go_table *go;
    const char *program;
    const struct target_fs *fs;
    int64_t built;
    VEC(struct source_file) files;
    struct map by_path; /* to an index in `files`, counted from 1 */
    size_t total_size;
    uint64_t last; /* the file and line that were added last */
};

struct source_lines *source_lines_open(struct binary *binary, const char *path,
                                       const struct target_fs *fs, int64_t built)
{
    if (!binary)
        return NULL;
    const struct dwarf_origin origin = {binary_dwarf_image(binary), binary_shared_image(binary),
                                        path, fs};
    struct dwarf_file *dwarf = dwarf_file_open(&origin, DWARF_FOR_LINES);
    const struct go_table *go = binary_go_table(binary);
    if (!dwarf && !go)
        return NULL;
    struct source_lines *source = xcalloc(1, sizeof(*source));
    *source =
        (struct source_lines){.dwarf = dwarf, .go = go, .program = path, .fs = fs, .built = built};
    return source;
}

void source_lines_close(struct source_lines *source)
{
    if (!source)
        return;
    vec_each (file, &source->files) {
        free(file->text);
        vec_free(&file->line_starts);
    }
    vec_free(&source->files);
    map_free(&source->by_path);
    dwarf_file_close(source->dwarf);
    free(source);
}

static struct source_file read_source(struct source_lines *source, const char *path)
{
    struct source_file file = {.path = path};
    int fd = *path == '/' && source->total_size < TOTAL_LIMIT
                 ? target_fs_open(source->fs, path, ACCESS_TARGETS)
                 : -1;
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0) {
        struct file_range contents = file_range_of_file(fd);
        file.text = file_range_load(contents, SOURCE_FILE_LIMIT);
        file.edited = source->built && status.st_mtim.tv_sec > source->built + EDIT_SLACK_S;
        source->total_size += file.text ? contents.size : 0;
        file_range_release(&contents);
    }
    file_close(&fd);
    for (const char *line = file.text; line && *line;) {
        vec_push(&file.line_starts, (uint32_t)(line - file.text));
        line = strchr(line, '\n');
        line = line ? line + 1 : NULL;
    }
    return file;
}

/* Returns the path, for the caller to free, if the target's user can read a file there. */
static char *try_folder(const struct source_lines *source, const char *folder, size_t length,
                        const char *name)
{
    char *path = xasprintf("%.*s/%s", (int)length, folder, name);
    int fd = target_fs_open(source->fs, path, ACCESS_TARGETS);
    if (fd < 0) {
        free(path);
        return NULL;
    }
    file_close(&fd);
    return path;
}

/* A prefix map leaves a path relative to the root of the project. That is most likely a folder
 * that holds the program, or else the one that perftop runs in. The caller frees the result. */
static char *resolve_path(const struct source_lines *source, const char *given)
{
    if (*given == '/')
        return xstrdup(given);
    const char *name = text_starts_with(given, "./") ? given + 2 : given;
    const char *end = source->program + strlen(source->program);
    char *path = NULL;
    for (int i = 0; !path && i < FOLDERS_TRIED &&
                    (end = memrchr(source->program, '/', (size_t)(end - source->program)));
         i++)
        path = try_folder(source, source->program, (size_t)(end - source->program), name);
    char *own = path || !source->fs->shares_root ? NULL : getcwd(NULL, 0);
    if (own)
        path = try_folder(source, own, strlen(own), name);
    free(own);
    return path ? path : xstrdup(given);
}

/* Counted from 1; 0 past the limit. */
static uint32_t find_file(struct source_lines *source, struct listing *listing, const char *name)
{
    const uint64_t key = hash_bytes(name, strlen(name));
    if (!map_get(&source->by_path, key) && source->files.count < MAX_FILES) {
        char *path = resolve_path(source, name);
        vec_push(&listing->files, path);
        const struct source_file file = read_source(source, path);
        vec_push(&source->files, file);
        map_put(&source->by_path, key, source->files.count);
    }
    return (uint32_t)map_get(&source->by_path, key);
}

static char *text_of_line(const struct source_file *file, uint32_t number)
{
    if (number > file->line_starts.count)
        return xstrdup("");
    const char *line = file->text + file->line_starts.items[number - 1];
    char *text = xstrndup(line, SOURCE_LINE_LIMIT);
    text[strcspn(text, "\r\n")] = '\0';
    return text;
}

static void add_line(struct source_lines *source, struct listing *listing,
                     struct function_source position)
{
    const uint32_t index = position.file ? find_file(source, listing, position.file) : 0;
    if (!index || map_pair(index, position.line) == source->last)
        return;
    source->last = map_pair(index, position.line);
    const struct source_file *file = &source->files.items[index - 1];
    vec_push(&listing->lines, (struct listing_line){.kind = LISTING_SOURCE,
                                                    .text = text_of_line(file, position.line),
                                                    .file = file->path,
                                                    .line = position.line});
}

static struct function_source position_of_code(const struct source_lines *source, uint64_t address)
{
    Dwarf_Die unit;
    if (!source->dwarf || !dwarf_file_unit_at(source->dwarf, address, &unit))
        return go_table_line_at(source->go, address);
    Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
    const char *name = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    int line = 0;
    if (!name || dwarf_lineno(row, &line) != 0 || line <= 0)
        return (struct function_source){0};
    return (struct function_source){.file = dwarf_path_in_unit(&unit, name),
                                    .line = (uint32_t)line};
}

static struct function_source position_of_outermost_call(struct dwarf_file *dwarf, uint64_t address)
{
    Dwarf_Die call;
    Dwarf_Attribute attribute;
    Dwarf_Word line = 0;
    if (!dwarf || !dwarf_file_function_at(dwarf, address, &call) ||
        !dwarf_file_enter_inlined(dwarf, &call, address) ||
        dwarf_formudata(dwarf_attr(&call, DW_AT_call_line, &attribute), &line) != 0 || !line ||
        line > UINT32_MAX)
        return (struct function_source){0};
    return (struct function_source){
        .file = dwarf_file_path(dwarf, dwarf_attr(&call, DW_AT_call_file, &attribute)),
        .line = (uint32_t)line};
}

char *source_lines_add(struct source_lines *source, struct listing *listing, uint64_t address)
{
    const struct function_source own = position_of_code(source, address);
    const struct function_source call = position_of_outermost_call(source->dwarf, address);
    add_line(source, listing, call.file ? call : own);
    char *origin =
        call.file && own.file ? xasprintf("%s:%u", text_base_name(own.file), own.line) : NULL;
    free(own.file);
    free(call.file);
    return origin;
}

char *source_lines_note(const struct source_lines *source)
{
    if (!source->files.count && !source->dwarf)
        return xstrdup("this is C code in a stripped Go program; link without -ldflags=-s or -w");
    if (!source->files.count)
        return xstrdup("this function has no line information; build its file with -g");
    if (!source->files.items[0].text)
        return xasprintf("cannot read %s as the target's user; put the source there",
                         source->files.items[0].path);
    vec_each (file, &source->files)
        if (file->edited)
            return xasprintf("%s is newer than the program, so its lines may not match; rebuild",
                             file->path);
    return NULL;
}
