#include "symbols/process/maps.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text/text.h"

/* A number that is followed by one of `separators`, or by the end of the text. */
static bool take_number(const char **text, int base, const char *separators, uint64_t *out)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    char *end = NULL;
    *out = strtoull(*text, &end, base);
    *text = end + (*end && *end != '\n');
    return strchr(separators, *end) != NULL;
}

/* The kernel escapes newlines, and nothing else. */
static void take_path(const char *text, struct buffer *path)
{
    static const char newline[] = "\\012";
    buffer_truncate(path, 0);
    for (text += strspn(text, " "); *text && *text != '\n' && path->size < PATH_MAX;) {
        const bool escaped = *text == '\\' && text_starts_with(text, newline);
        const size_t length = escaped ? strlen(newline) : 1 + strcspn(text + 1, "\\\n");
        buffer_add(path, escaped ? "\n" : text, escaped ? 1 : length);
        text += length;
    }
}

/* "start-end rwxp offset major:minor inode path" */
static bool parse_line(const char *text, struct mapping *mapping, struct buffer *path)
{
    const size_t permissions = strlen("rwxp");
    uint64_t end = 0;
    uint64_t major = 0;
    uint64_t minor = 0;
    *mapping = (struct mapping){0};
    if (!take_number(&text, 16, "-", &mapping->start) || !take_number(&text, 16, " ", &end) ||
        end <= mapping->start || strcspn(text, " \n") != permissions || text[permissions] != ' ')
        return false;
    mapping->executable = text[2] == 'x';
    text += permissions + 1;
    if (!take_number(&text, 16, " ", &mapping->offset) || !take_number(&text, 16, ":", &major) ||
        !take_number(&text, 16, " ", &minor) || !take_number(&text, 10, " \n", &mapping->inode))
        return false;
    take_path(text, path);
    mapping->size = end - mapping->start;
    mapping->device_major = (uint32_t)major;
    mapping->device_minor = (uint32_t)minor;
    mapping->path = buffer_text(path);
    return true;
}

bool maps_next(const char **text, struct mapping *mapping, struct buffer *path)
{
    while (**text) {
        const char *line = *text;
        const char *end = strchrnul(line, '\n');
        *text = end + (*end != '\0');
        if (parse_line(line, mapping, path))
            return true;
    }
    return false;
}

enum mapping_kind mapping_kind_of(const char *path)
{
    static const struct {
        const char *prefix;
        enum mapping_kind kind;
    } kinds[] = {
        {"//anon", MAPPING_ANONYMOUS},    {"/anon_hugepage", MAPPING_ANONYMOUS},
        {"/dev/zero", MAPPING_ANONYMOUS}, {"/SYSV", MAPPING_ANONYMOUS},
        {"[anon", MAPPING_ANONYMOUS},     {"[heap]", MAPPING_HEAP},
        {"[stack", MAPPING_STACK},        {"[vdso]", MAPPING_VDSO},
        {"[", MAPPING_SPECIAL},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_starts_with(path, kinds[i].prefix))
            return kinds[i].kind;
    return *path ? MAPPING_FILE : MAPPING_ANONYMOUS;
}
