#include "symbols/runtimes/jit_file.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "symbols/files/target_fs.h"
#include "symbols/runtimes/jit_dump.h"

enum {
    CHECK_EVERY_MS = 20,
    CHECK_ON_MISS_MS = 1, /* short, so that each batch of samples looks again */
    REST_FACTOR = 20,     /* reading takes at most this fraction of the time, */
    BURST_MS = 100,       /* beyond this much CPU time at once */
    READ_SIZE = 1 << 20,
    READ_LIMIT = 32 << 20, /* for one check; a longer file is caught up with later */
    LAST_CHECKS = 64,      /* for a file that will not be looked at again */
    EDGE_SIZE = 512,
    CLOCK_SLACK_S = 1,
};

struct followed_file {
    char *path; /* NULL if there is none */
    struct jit_map *map;
    struct stat seen;
    off_t offset;
    uint64_t edges; /* a digest of the first and last bytes before `offset` */
    bool behind;    /* the last read left some for the next */
};

struct jit_file {
    struct target_fs fs;
    int64_t start_time;
    uint64_t checked_ns;
    uint64_t rested_ns; /* when the CPU time of past checks is back within REST_FACTOR */
    bool refused;
    uint64_t version;
    struct followed_file text;
    struct followed_file dump;
};

/* Takes over `path`, which may be NULL. */
static void follow(struct followed_file *followed, char *path)
{
    free(followed->path);
    jit_map_free(followed->map);
    *followed = (struct followed_file){.path = path, .map = path ? jit_map_create() : NULL};
}

struct jit_file *jit_file_create(pid_t pid)
{
    struct jit_file *file = xcalloc(1, sizeof(*file));
    file->start_time = target_start_time(pid);
    if (!target_fs_init(&file->fs, pid)) {
        /* It ended before its records were read. Its map counts if it lies in our own /tmp and was
         * written while we watched. */
        target_fs_init(&file->fs, getpid());
        file->fs.inner_pid = pid;
        file->start_time = target_start_time(getpid());
    }
    follow(&file->text, xasprintf("/tmp/perf-%d.map", file->fs.inner_pid));
    return file;
}

struct jit_file *jit_file_create_recorded(const struct target_fs *root, pid_t pid)
{
    struct jit_file *file = xcalloc(1, sizeof(*file));
    file->fs = *root;
    follow(&file->text, root->root_path ? xasprintf("/tmp/perf-%d.map", pid) : NULL);
    return file;
}

void jit_file_free(struct jit_file *file)
{
    if (!file)
        return;
    follow(&file->text, NULL);
    follow(&file->dump, NULL);
    free(file);
}

void jit_file_add_dump(struct jit_file *file, const char *path)
{
    follow(&file->dump, xstrdup(path));
    jit_file_expire(file);
}

static bool is_plausible(struct jit_file *file, const struct stat *status)
{
    if (file->fs.root_path)
        return true;
    struct target_fs now; /* a server may have changed its user or root since it started */
    if (status->st_uid != file->fs.uid && target_fs_init(&now, file->fs.pid))
        file->fs = now;
    return (status->st_uid == file->fs.uid || status->st_uid == 0) && status->st_nlink == 1 &&
           status->st_mtim.tv_sec >= file->start_time - CLOCK_SLACK_S;
}

static uint64_t digest_edges(int fd, off_t end)
{
    char bytes[2 * EDGE_SIZE] = {0};
    const size_t size = end < EDGE_SIZE ? (size_t)end : EDGE_SIZE;
    if (pread(fd, bytes, size, 0) < 0 || pread(fd, bytes + size, size, end - (off_t)size) < 0)
        return 0;
    return hash_bytes(bytes, sizeof(bytes));
}

/* Returns where it stopped. */
static off_t read_lines(struct jit_map *map, int fd, off_t offset)
{
    char *text = xreallocarray(NULL, READ_SIZE, 1);
    ssize_t length = READ_SIZE;
    for (size_t total = 0; length == READ_SIZE && total < READ_LIMIT; total += READ_SIZE) {
        length = pread(fd, text, READ_SIZE, offset);
        const size_t used = length > 0 ? jit_map_add(map, text, (size_t)length) : 0;
        offset += used || length < READ_SIZE ? (off_t)used : READ_SIZE;
    }
    free(text);
    return offset;
}

static void catch_up(struct followed_file *followed, int fd, const struct stat *status,
                     bool is_dump)
{
    const bool grew = status->st_ino == followed->seen.st_ino &&
                      status->st_size > followed->offset &&
                      digest_edges(fd, followed->offset) == followed->edges;
    if (!grew)
        follow(followed, xstrdup(followed->path));
    const off_t before = followed->offset;
    followed->offset = is_dump ? jit_dump_read(followed->map, fd, before, status->st_size)
                               : read_lines(followed->map, fd, before);
    followed->edges = digest_edges(fd, followed->offset);
    followed->seen = *status;
    followed->behind = followed->offset > before && followed->offset < status->st_size;
    if (followed->offset > before) /* if there is more, the next check goes on */
        followed->seen.st_size = followed->offset;
}

static bool has_changed(const struct stat *seen, const struct stat *now)
{
    return seen->st_ino != now->st_ino || seen->st_size != now->st_size ||
           seen->st_mtim.tv_sec != now->st_mtim.tv_sec ||
           seen->st_mtim.tv_nsec != now->st_mtim.tv_nsec;
}

static void check_file(struct jit_file *file, struct followed_file *followed)
{
    int fd = followed->path ? target_fs_open(&file->fs, followed->path, ACCESS_NO_LINK) : -1;
    struct stat status;
    followed->behind = false;
    if (fd >= 0 && fstat(fd, &status) == 0) {
        file->refused = !is_plausible(file, &status);
        if (!file->refused && has_changed(&followed->seen, &status)) {
            catch_up(followed, fd, &status, followed == &file->dump);
            file->version++;
        }
    }
    file_close(&fd);
}

void jit_file_expire(struct jit_file *file)
{
    file->checked_ns = 0;
    file->rested_ns = 0;
}

/* The cost is counted in CPU time: being preempted in a check is no reason to put off the next. */
static bool check_if_due(struct jit_file *file, uint64_t now, uint64_t interval_ms)
{
    if (now - file->checked_ns < interval_ms * NS_PER_MS ||
        file->rested_ns > now + BURST_MS * NS_PER_MS * REST_FACTOR)
        return false;
    const uint64_t cpu_before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    check_file(file, &file->text);
    check_file(file, &file->dump);
    const uint64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
    file->checked_ns = now;
    file->rested_ns = MAX(file->rested_ns, now) + cost * REST_FACTOR;
    return true;
}

static bool look_up(const struct jit_file *file, uint64_t address, struct jit_symbol *out)
{
    return (file->dump.map && jit_map_find(file->dump.map, address, out)) ||
           (file->text.map && jit_map_find(file->text.map, address, out));
}

bool jit_file_find(struct jit_file *file, uint64_t address, struct jit_symbol *out)
{
    const uint64_t now = clock_now();
    check_if_due(file, now, CHECK_EVERY_MS);
    return look_up(file, address, out) ||
           (check_if_due(file, now, CHECK_ON_MISS_MS) && look_up(file, address, out));
}

bool jit_file_was_refused(const struct jit_file *file)
{
    return file->refused;
}

bool jit_file_is_behind(const struct jit_file *file)
{
    return file->text.behind || file->dump.behind;
}

uint64_t jit_file_update(struct jit_file *file, bool is_last)
{
    for (int checks = 0; checks < (is_last ? LAST_CHECKS : 1); checks++) {
        jit_file_expire(file);
        check_if_due(file, clock_now(), 0);
        if (!jit_file_is_behind(file))
            break;
    }
    return file->version;
}
