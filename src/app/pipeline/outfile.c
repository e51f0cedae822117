#include "app/pipeline/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/stderr_message.h"
#include "base/os/file.h"
#include "import/import.h"
#include "stream/recording.h"

enum {
    WRITING = O_WRONLY | O_CLOEXEC | O_NOCTTY,
    REPORT_MODE = 0666,
    RECORDING_MODE = 0600,
};

struct outfile {
    const char *path; /* NULL: standard output */
    enum outfile_kind kind;
    int fd;
    struct stat found; /* of what `path` named once it was opened */
    char *created;     /* to remove unless it is committed; a temporary, if it is not `path` */
    char *displaced;
    bool committed;
};

bool outfile_explain(const struct outfile *file, int error_number, struct error *err)
{
    const char *remedy = "check the path and its permissions";
    if (error_number == ENOSPC || error_number == EDQUOT)
        remedy = "free some space, or write elsewhere";
    else if (error_number == EFBIG)
        remedy = "raise ulimit -f, or write elsewhere";
    else if (error_number == ENOENT)
        remedy = "create its folder first";
    else if (error_number == ETIMEDOUT)
        remedy = "its reader has stalled, so what it holds is cut short";
    else if (!file->path)
        remedy = "check the redirection";
    return error_set(err, remedy, "cannot write %s: %s",
                     file->path ? file->path : "standard output", strerror(error_number));
}

static bool holds_data(const struct outfile *file)
{
    return S_ISREG(file->found.st_mode) && file->found.st_size > 0;
}

static bool is_recording(const char *path)
{
    char start[sizeof(RECORDING_SIGNATURE)] = {0};
    return file_read_start(start, sizeof(start), "%s", path) &&
           (memcmp(start, RECORDING_SIGNATURE, sizeof(start)) == 0 || import_recognises(start));
}

static bool open_path(struct outfile *file, struct error *err)
{
    const int flags = WRITING | (file->kind == OUTFILE_APPENDED_REPORT ? O_APPEND : 0);
    const mode_t mode = file->kind == OUTFILE_RECORDING ? RECORDING_MODE : REPORT_MODE;
    file->fd = open(file->path, flags | O_CREAT | O_EXCL, mode);
    if (file->fd >= 0)
        file->created = xstrdup(file->path);
    else if (errno == EEXIST)
        file->fd = open(file->path, flags | O_CREAT, mode);
    return (file->fd >= 0 && fstat(file->fd, &file->found) == 0) ||
           outfile_explain(file, errno, err);
}

static bool open_beside(struct outfile *file, struct error *err)
{
    struct stat link;
    if (lstat(file->path, &link) == 0 && S_ISLNK(link.st_mode))
        return error_set(err, "record to another name", "%s is a link to a file that holds data",
                         file->path);
    char *temporary = xasprintf("%s.XXXXXX", file->path);
    file_close(&file->fd);
    file->fd = mkostemp(temporary, O_CLOEXEC);
    if (file->fd < 0) {
        outfile_explain(file, errno, err);
        free(temporary);
        return false;
    }
    file->created = temporary;
    return true;
}

static bool protect_contents(struct outfile *file, struct error *err)
{
    if (!holds_data(file))
        return true;
    if (file->kind == OUTFILE_RECORDING)
        return open_beside(file, err);
    return !is_recording(file->path) ||
           error_set(err, "write the report to another file, or remove this one first",
                     "%s holds a recording", file->path);
}

struct outfile *outfile_open(const char *path, enum outfile_kind kind, struct error *err)
{
    struct outfile *file = xcalloc(1, sizeof(*file));
    *file = (struct outfile){.kind = kind, .fd = STDOUT_FILENO};
    file->path = path && strcmp(path, "-") != 0 ? path : NULL;
    if (!file->path)
        fstat(file->fd, &file->found);
    else if (!open_path(file, err) || !protect_contents(file, err)) {
        outfile_close(file);
        return NULL;
    }
    return file;
}

/* Renames the old file to the first free one of FILE.old, FILE.old.2... */
static bool displace(struct outfile *file)
{
    struct stat taken;
    file->displaced = xasprintf("%s.old", file->path);
    for (unsigned number = 2; lstat(file->displaced, &taken) == 0; number++) {
        free(file->displaced);
        file->displaced = xasprintf("%s.old.%u", file->path, number);
    }
    return rename(file->path, file->displaced) == 0 && rename(file->created, file->path) == 0;
}

/* The file may be one that can be written but not read: then it is left as it is. */
static bool end_last_line(const struct outfile *file)
{
    char last = '\n';
    int reader = open(file->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    const bool known = reader >= 0 && pread(reader, &last, 1, lseek(reader, 0, SEEK_END) - 1) == 1;
    file_close(&reader);
    return !known || last == '\n' || file_write_all(file->fd, "\n", 1);
}

bool outfile_commit(struct outfile *file, struct error *err)
{
    bool done = true;
    if (file->committed || !file->path || !S_ISREG(file->found.st_mode))
        return true;
    if (file->kind == OUTFILE_REPORT)
        done = ftruncate(file->fd, 0) == 0;
    else if (file->kind == OUTFILE_APPENDED_REPORT)
        done = end_last_line(file);
    else if (holds_data(file))
        done = displace(file);
    else
        fchmod(file->fd, RECORDING_MODE); /* some file systems have no modes */
    file->committed = done;
    return done || outfile_explain(file, errno, err);
}

void outfile_close(struct outfile *file)
{
    if (!file)
        return;
    if (file->created && !file->committed)
        unlink(file->created);
    if (file->path)
        file_close(&file->fd);
    free(file->created);
    free(file->displaced);
    free(file);
}

int outfile_fd(const struct outfile *file)
{
    return file->fd;
}

bool outfile_starts_empty(const struct outfile *file)
{
    return file->kind != OUTFILE_APPENDED_REPORT || !holds_data(file);
}

bool outfile_has_reader(const struct outfile *file)
{
    return S_ISFIFO(file->found.st_mode) || S_ISSOCK(file->found.st_mode);
}

bool outfile_same(const struct outfile *file, const struct outfile *other)
{
    return !S_ISCHR(file->found.st_mode) && file->found.st_dev == other->found.st_dev &&
           file->found.st_ino == other->found.st_ino;
}

const char *outfile_displaced(const struct outfile *file)
{
    return file->committed ? file->displaced : NULL;
}

int outfile_print(const void *bytes, size_t size)
{
    struct error err;
    if (file_write_all(STDOUT_FILENO, bytes, size) || errno == EPIPE)
        return EXIT_SUCCESS;
    outfile_explain(&(struct outfile){0}, errno, &err);
    return stderr_error(&err);
}
