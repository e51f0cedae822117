#include "symbols/files/target_fs.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/text/text.h"

enum {
    PROC_PATH_SIZE = 128,
    STATUS_LIMIT = 1 << 20,
    MAX_LINKS = 16,
    MAX_THREADS_TRIED = 3,
    NOBODY = 65534,
    STAT_FIELDS_BEFORE_START = 20, /* counted from the end of the name */
};

/* Once the main thread has exited, only the other threads have a root, an exe and memory. */
static int open_through_any_thread(pid_t pid, const char *entry, int flags)
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/%s", pid, entry);
    int fd = open(path, flags | O_CLOEXEC);
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    DIR *threads = fd < 0 ? opendir(path) : NULL;
    if (!threads)
        return fd;
    const struct dirent *thread = NULL;
    for (int tries = 0; fd < 0 && tries < MAX_THREADS_TRIED && (thread = readdir(threads));) {
        const long tid = strtol(thread->d_name, NULL, 10);
        if (tid <= 0 || tid == pid)
            continue;
        snprintf(path, sizeof(path), "/proc/%ld/%s", tid, entry);
        fd = open(path, flags | O_CLOEXEC);
        tries++;
    }
    closedir(threads);
    return fd;
}

/* Turns an O_PATH descriptor into a readable one. Opening a FIFO or a device has effects, so the
 * type is checked first. */
static int reopen_regular(int handle)
{
    struct stat status;
    int fd = -1;
    if (handle >= 0 && fstat(handle, &status) == 0 && S_ISREG(status.st_mode)) {
        char path[PROC_PATH_SIZE];
        snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
        fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    }
    file_close(&handle);
    return fd;
}

static size_t parse_numbers(const char *status, const char *label, unsigned *out, size_t most)
{
    const char *at = strstr(status, label);
    size_t count = 0;
    for (at = at ? at + strlen(label) : ""; count < most; count++) {
        at += strspn(at, " \t");
        if (*at < '0' || *at > '9')
            break;
        char *end = NULL;
        out[count] = (unsigned)strtoul(at, &end, 10);
        at = end;
    }
    return count;
}

static void parse_status(struct target_fs *fs, const char *status)
{
    enum {
        ID_KINDS = 4, /* real, effective, saved, file system */
        MAX_NAMESPACES = 33
    };
    unsigned numbers[MAX_NAMESPACES];
    if (parse_numbers(status, "\nUid:", numbers, ID_KINDS) == ID_KINDS)
        fs->uid = numbers[ID_KINDS - 1];
    if (parse_numbers(status, "\nGid:", numbers, ID_KINDS) == ID_KINDS) {
        fs->groups[0] = numbers[ID_KINDS - 1];
        fs->group_count =
            1 + parse_numbers(status, "\nGroups:", fs->groups + 1, TARGET_MAX_GROUPS - 1);
    }
    const size_t depth = parse_numbers(status, "\nNSpid:", numbers, MAX_NAMESPACES);
    fs->inner_pid = depth ? (pid_t)numbers[depth - 1] : fs->pid;
}

static bool shares_mounts(pid_t pid)
{
    struct stat ours;
    struct stat theirs;
    int fd = open_through_any_thread(pid, "ns/mnt", O_PATH);
    const bool same = stat("/proc/self/ns/mnt", &ours) != 0 ||
                      (fd >= 0 && fstat(fd, &theirs) == 0 && ours.st_ino == theirs.st_ino);
    file_close(&fd);
    return same;
}

bool target_fs_init(struct target_fs *fs, pid_t pid)
{
    *fs = (struct target_fs){.uid = NOBODY};
    struct buffer status = {0};
    struct stat root;
    struct stat our_root;
    int fd = open_through_any_thread(pid, "root", O_PATH);
    const bool alive = fd >= 0 && fstat(fd, &root) == 0 && stat("/", &our_root) == 0;
    file_close(&fd);
    if (alive && file_read(&status, STATUS_LIMIT, "/proc/%d/status", pid)) {
        fs->pid = pid;
        fs->root_device = root.st_dev;
        fs->root_inode = root.st_ino;
        fs->shares_root =
            root.st_dev == our_root.st_dev && root.st_ino == our_root.st_ino && shares_mounts(pid);
        parse_status(fs, buffer_text(&status));
    }
    buffer_free(&status);
    return fs->pid != 0;
}

void target_fs_inherit(struct target_fs *fs, pid_t relative)
{
    target_fs_init(fs, relative);
    fs->uid = geteuid() ? geteuid() : NOBODY;
    fs->group_count = 0;
}

int64_t target_start_time(pid_t pid)
{
    char text[1024];
    const char *at =
        file_read_start(text, sizeof(text), "/proc/%d/stat", pid) ? strrchr(text, ')') : NULL;
    for (int field = 0; at && field < STAT_FIELDS_BEFORE_START; field++)
        at = strchr(at + 1, ' ');
    if (!at)
        return 0;
    const uint64_t boot = (clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME)) / NS_PER_S;
    return (int64_t)boot + strtoll(at, NULL, 10) / sysconf(_SC_CLK_TCK);
}

/* `wanted` is S_IROTH or S_IXOTH. */
static bool may_access(const struct target_fs *fs, int handle, const struct stat *file,
                       mode_t wanted)
{
    if (!fs || fs->uid == 0 || fs->uid == geteuid())
        return true;
    if (file->st_uid == fs->uid)
        return file->st_mode & wanted << 6;
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
    if (getxattr(path, "system.posix_acl_access", NULL, 0) > 0)
        return false; /* the mode bits do not tell */
    for (size_t i = 0; i < fs->group_count; i++)
        if (fs->groups[i] == file->st_gid)
            return file->st_mode & wanted << 3;
    return file->st_mode & wanted;
}

struct path_walk {
    int root;
    const struct target_fs *checked; /* whose rights apply, or NULL */
    bool follow_last;
    char path[PATH_MAX];
};

/* Replaces the part of the path from `first` up to `rest`. */
static bool splice_path(struct path_walk *walk, size_t first, const char *middle, const char *rest)
{
    char spliced[PATH_MAX];
    if (snprintf(spliced, sizeof(spliced), "%.*s/%s%s", (int)first, walk->path, middle, rest) >=
        (int)sizeof(spliced))
        return false;
    text_copy(walk->path, sizeof(walk->path), spliced);
    return true;
}

static bool splice_link(struct path_walk *walk, int handle, size_t first, const char *rest)
{
    char link[PATH_MAX] = "";
    return readlinkat(handle, "", link, sizeof(link) - 1) > 0 &&
           splice_path(walk, link[0] == '/' ? 0 : first, link, rest);
}

/* Returns a handle on the file, or -1. A link or ".." rewrites the path and sets `again`, so the
 * kernel never resolves either, and a directory moved meanwhile cannot lead out of the root. */
static int walk_once(struct path_walk *walk, bool *again)
{
    int at = fcntl(walk->root, F_DUPFD_CLOEXEC, 0);
    size_t parent = 0;
    for (size_t first = strspn(walk->path, "/"); at >= 0 && walk->path[first];) {
        const size_t length = strcspn(walk->path + first, "/");
        const char *rest = walk->path + first + length;
        char name[PATH_MAX];
        text_copy(name, length + 1, walk->path + first);
        int next = -1;
        struct stat status;
        if (strcmp(name, "..") == 0)
            *again = splice_path(walk, parent, "", rest);
        else
            next = openat(at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        file_close(&at);
        const bool exists = next >= 0 && fstat(next, &status) == 0;
        const bool is_link = exists && S_ISLNK(status.st_mode);
        if (is_link && (*rest || walk->follow_last))
            *again = splice_link(walk, next, first, rest);
        if (!exists || is_link ||
            !may_access(walk->checked, next, &status, *rest ? S_IXOTH : S_IROTH))
            file_close(&next);
        at = next;
        parent = strcmp(name, ".") == 0 ? parent : first;
        first += length + strspn(rest, "/");
    }
    return at;
}

/* Closes `root`. */
static int open_under(int root, const char *path, const struct target_fs *checked, bool follow_last)
{
    struct path_walk walk = {.root = root, .checked = checked, .follow_last = follow_last};
    text_copy(walk.path, sizeof(walk.path), path);
    int handle = -1;
    bool again = root >= 0 && strlen(path) < sizeof(walk.path);
    for (int turn = 0; again && turn <= 2 * MAX_LINKS; turn++) {
        again = false;
        handle = walk_once(&walk, &again);
    }
    file_close(&root);
    return reopen_regular(handle);
}

static int open_root(const struct target_fs *fs)
{
    if (fs->shares_root || fs->root_path)
        return open(fs->root_path ? fs->root_path : "/", O_PATH | O_CLOEXEC);
    int root = fs->pid ? open_through_any_thread(fs->pid, "root", O_PATH) : -1;
    struct stat status;
    if (root >= 0 && (fstat(root, &status) != 0 || status.st_dev != fs->root_device ||
                      status.st_ino != fs->root_inode))
        file_close(&root); /* the number belongs to another process now */
    return root;
}

int target_fs_open(const struct target_fs *fs, const char *path, enum target_access access)
{
    return open_under(open_root(fs), path, access == ACCESS_TARGETS ? fs : NULL,
                      access != ACCESS_NO_LINK);
}

int target_fs_open_ours(const char *path)
{
    return open_under(open("/", O_PATH | O_CLOEXEC), path, NULL, true);
}

int target_open_proc(pid_t pid, const char *entry)
{
    return reopen_regular(open_through_any_thread(pid, entry, O_PATH));
}

/* Unlike process_vm_readv, this file never waits for the target's userfaultfd. */
int target_open_memory(pid_t pid)
{
    return open_through_any_thread(pid, "mem", O_RDONLY);
}

bool target_read_memory(pid_t pid, uint64_t address, void *out, size_t size)
{
    int fd = address <= INT64_MAX ? target_open_memory(pid) : -1;
    const bool complete = fd >= 0 && pread(fd, out, size, (off_t)address) == (ssize_t)size;
    file_close(&fd);
    return complete;
}
