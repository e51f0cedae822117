#include "symbols/annotate/script_listing.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/file.h"
#include "symbols/files/file_range.h"

enum {
    FILE_LIMIT = 32 << 20,
    LINE_LIMIT = 1024, /* longer lines are cut */
    MOST_LINES = 20000,
    EDIT_SLACK_S = 2,
};

/* How far a function's text has been followed. */
struct extent {
    size_t indent;
    bool whole_file;
    bool in_body; /* past its decorators and its first line */
    bool in_string;
};

static bool belongs(struct extent *extent, const char *line)
{
    const size_t indent = strspn(line, " \t");
    const bool continues = extent->whole_file || extent->in_string || !extent->in_body ||
                           indent > extent->indent || strchr("#)]}\r", line[indent]);
    extent->in_body |= indent <= extent->indent && line[indent] != '@' && line[indent] != ')';
    for (const char *at = line; *at; at++)
        if (strncmp(at, "\"\"\"", 3) == 0 || strncmp(at, "'''", 3) == 0) {
            extent->in_string = !extent->in_string;
            at += 2;
        }
    return continues;
}

static void add_lines(struct listing *listing, const struct code_function *function, char *text)
{
    struct extent extent = {.whole_file = strstr(function->name, "<module>") != NULL};
    size_t kept = 0;
    uint32_t number = 0;
    vec_push(&listing->files, xstrdup(function->file));
    for (char *line; listing->lines.count < MOST_LINES && (line = strsep(&text, "\n"));) {
        if (++number < function->line)
            continue;
        if (!listing->lines.count)
            extent.indent = strspn(line, " \t");
        if (!belongs(&extent, line))
            break;
        vec_push(&listing->lines,
                 (struct listing_line){.text = xstrndup(line, MIN(strcspn(line, "\r"), LINE_LIMIT)),
                                       .file = listing->files.items[0],
                                       .kind = LISTING_SOURCE,
                                       .line = number,
                                       .address = number,
                                       .size = 1});
        kept = line[strspn(line, " \t\r")] ? listing->lines.count : kept;
    }
    while (listing->lines.count > kept)
        free(listing->lines.items[--listing->lines.count].text);
}

/* A Java class knows only its package and its file's name, so the usual roots under perftop's own
 * folder are tried. */
static int open_source(const struct code_function *function, const struct target_fs *fs)
{
    static const char *const roots[] = {".", "src", "src/main/java", "src/test/java"};
    if (*function->file == '/')
        return target_fs_open(fs, function->file, ACCESS_TARGETS);
    char *folder = function->language == LANGUAGE_JAVA && fs->shares_root ? getcwd(NULL, 0) : NULL;
    int fd = -1;
    for (size_t i = 0; folder && fd < 0 && i < COUNT_OF(roots); i++) {
        char *path = xasprintf("%s/%s/%s", folder, roots[i], function->file);
        fd = target_fs_open(fs, path, ACCESS_TARGETS);
        free(path);
    }
    free(folder);
    return fd;
}

void script_listing_fill(struct listing *listing, const struct code_function *function,
                         const struct target_fs *fs, int64_t started)
{
    int fd = open_source(function, fs);
    struct stat status = {0};
    struct file_range contents =
        fd >= 0 && fstat(fd, &status) == 0 ? file_range_of_file(fd) : (struct file_range){0};
    char *text = file_range_load(contents, FILE_LIMIT);
    file_range_release(&contents);
    file_close(&fd);
    if (text)
        add_lines(listing, function, text);
    if (!listing->lines.count)
        listing->note = xasprintf("the source of this function is not to be found in %s, so only "
                                  "the numbers of its lines are shown",
                                  function->file);
    else if (started && status.st_mtim.tv_sec > started + EDIT_SLACK_S)
        listing->note = xasprintf("%s was edited after the program started, so its lines may have "
                                  "moved; run the program again",
                                  function->file);
    free(text);
}
