#include "base/os/kept_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/os/file.h"
#include "base/text/text.h"

enum {
    FILES_MOST = 64,
    LIMIT_DIVISOR = 64,
};

struct kept_file {
    char *path; /* NULL in a free slot */
    uint64_t hash;
    uint64_t last_read;
    int fd;
};

static _Thread_local struct {
    struct kept_file *files;
    size_t count;
    uint64_t reads;
    uint64_t reads_at_last_close;
} kept;

void kept_files_begin(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    kept.count = MIN(limit.rlim_cur / LIMIT_DIVISOR, FILES_MOST);
    kept.files = xcalloc(FILES_MOST, sizeof(*kept.files));
}

static void release(struct kept_file *file)
{
    if (file->path)
        file_close(&file->fd);
    free(file->path);
    *file = (struct kept_file){0};
}

void kept_files_end(void)
{
    while (kept.count)
        release(&kept.files[--kept.count]);
    free(kept.files);
    kept.files = NULL;
}

void kept_files_close_unused(void)
{
    for (size_t i = 0; i < kept.count; i++)
        if (kept.files[i].last_read <= kept.reads_at_last_close)
            release(&kept.files[i]);
    kept.reads_at_last_close = kept.reads;
}

/* The slot that holds the path, or else the one that was read longest ago, emptied. */
static struct kept_file *slot_for(const char *path, uint64_t hash)
{
    struct kept_file *oldest = kept.files;
    for (struct kept_file *file = kept.files; file < kept.files + kept.count; file++) {
        if (file->path && file->hash == hash && strcmp(file->path, path) == 0)
            return file;
        oldest = file->last_read < oldest->last_read ? file : oldest;
    }
    release(oldest);
    return oldest;
}

static bool read_or_release(struct kept_file *file, char *out, size_t size)
{
    const ssize_t length = file->fd < 0 ? -1 : pread(file->fd, out, size - 1, 0);
    out[length <= 0 ? 0 : length - (out[length - 1] == '\n')] = '\0';
    file->last_read = ++kept.reads;
    if (length < 0)
        release(file);
    return length >= 0;
}

bool kept_file_read(char *out, size_t size, const char *path, ...)
{
    char name[PATH_MAX + 1]; /* a name that is cut short is still too long to open */
    va_list args;
    va_start(args, path);
    vsnprintf(name, sizeof(name), path, args);
    va_end(args);
    /* Any other file could be replaced while its old contents stay readable. */
    if (!kept.count || !(text_starts_with(name, "/proc/") || text_starts_with(name, "/sys/")))
        return file_read_start(out, size, "%s", name);
    const uint64_t hash = hash_bytes(name, strlen(name));
    struct kept_file *file = slot_for(name, hash);
    if (file->path && read_or_release(file, out, size))
        return true;
    file->path = xstrdup(name);
    file->hash = hash;
    file->fd = open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    return read_or_release(file, out, size);
}
