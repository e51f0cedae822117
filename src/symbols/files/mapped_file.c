#include "symbols/files/mapped_file.h"

#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/text/text.h"
#include "symbols/elf/elf_image.h"
#include "symbols/files/memory_image.h"
#include "symbols/process/maps.h"

enum {
    MAX_HELD_FILES = 16384,      /* each is one of perftop's own mappings */
    ARCHIVE_SEARCH = 64 << 20,   /* how far before its code an embedded library may begin */
    ARCHIVE_ALIGNMENT = 4 << 10, /* it is mapped in place, so it begins on a page */
    MAX_DESCRIPTORS_TRIED = 256,
    MAX_REBUILDS = 64, /* between sweeps; each reads the whole of the maps */
    OWN_MAPS_LIMIT = 8 << 20,
};

static const char deleted_mark[] = " (deleted)";

static uint64_t identity_key(const struct mapping *mapping, const char *path)
{
    const uint64_t parts[] = {
        map_pair(mapping->device_major, mapping->device_minor),
        mapping->inode,
        mapping->offset,
        hash_bytes(mapping->build_id, mapping->build_id_size),
        hash_bytes(path, strlen(path)),
    };
    return hash_bytes(parts, sizeof(parts));
}

static uint64_t version_of(const struct stat *status)
{
    const uint64_t parts[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
                              (uint64_t)status->st_mtim.tv_sec, (uint64_t)status->st_mtim.tv_nsec};
    return hash_bytes(parts, sizeof(parts));
}

static bool has_build_id(int fd, const struct mapping *mapping)
{
    char wanted[2 * BUILD_ID_MAX + 1];
    build_id_format(wanted, mapping->build_id, mapping->build_id_size);
    struct elf_image *image = elf_image_open(file_range_of_file(fd));
    const bool same = image && strcmp(image->build_id, wanted) == 0;
    elf_image_close(image);
    return same;
}

/* On overlayfs and btrfs, stat and the kernel's mapping records number a file differently. A
 * mapping of our own shows the numbers that the kernel would report. */
static bool maps_alike(int fd, const struct mapping *mapping)
{
    struct file_range ours = file_range_of_file(fd);
    struct buffer maps = {0};
    struct buffer path = {0};
    struct mapping line;
    bool same = false;
    file_read(&maps, OWN_MAPS_LIMIT, "/proc/self/maps");
    for (const char *text = buffer_text(&maps); !same && maps_next(&text, &line, &path);)
        same = line.start == file_range_address(ours) && line.inode == mapping->inode &&
               line.device_major == mapping->device_major &&
               line.device_minor == mapping->device_minor;
    buffer_free(&maps);
    buffer_free(&path);
    file_range_release(&ours);
    return same;
}

/* `in_its_root`: the file was reached through the process, so a layered file system's own device
 * numbers need not match. */
static bool is_mapped_file(int fd, const struct mapping *mapping, bool in_its_root)
{
    struct stat status;
    struct statfs system;
    if (fd < 0 || fstat(fd, &status) != 0 || fstatfs(fd, &system) != 0)
        return false;
    if (mapping->build_id_size)
        return has_build_id(fd, mapping);
    if (status.st_ino == mapping->inode &&
        status.st_dev == makedev(mapping->device_major, mapping->device_minor)) {
        long generation = 0; /* tells a reused inode number */
        return !mapping->inode_generation || system.f_type != EXT4_SUPER_MAGIC ||
               ioctl(fd, FS_IOC_GETVERSION, &generation) != 0 ||
               (uint32_t)generation == (uint32_t)mapping->inode_generation;
    }
    if (system.f_type != OVERLAYFS_SUPER_MAGIC && system.f_type != BTRFS_SUPER_MAGIC)
        return false;
    return (in_its_root && (uint32_t)status.st_ino == (uint32_t)mapping->inode) ||
           maps_alike(fd, mapping);
}

static int keep_if_mapped(int fd, const struct mapping *mapping, bool in_its_root)
{
    if (!is_mapped_file(fd, mapping, in_its_root))
        file_close(&fd);
    return fd;
}

static int open_mapped(const struct mapped_file *file, pid_t pid, const struct mapping *mapping)
{
    int fd = keep_if_mapped(target_fs_open(file->fs, file->path, ACCESS_OURS), mapping, true);
    char entry[64];
    snprintf(entry, sizeof(entry), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
             mapping->start + mapping->size);
    if (fd < 0)
        fd = keep_if_mapped(target_open_proc(pid, entry), mapping, true);
    if (fd < 0)
        fd = keep_if_mapped(target_open_proc(pid, "exe"), mapping, false);
    /* The maps of a chrooted process spell paths from our root. */
    if (fd < 0 && !file->fs->shares_root)
        fd = keep_if_mapped(target_fs_open_ours(file->path), mapping, false);
    /* map_files needs privilege, but a memfd is often still open. */
    const bool may_be_open = file->deleted && file->fs->pid == pid;
    for (int number = 0; fd < 0 && may_be_open && number < MAX_DESCRIPTORS_TRIED; number++) {
        struct stat status;
        snprintf(entry, sizeof(entry), "/proc/%d/fd/%d", pid, number);
        if (stat(entry, &status) == 0 && status.st_ino == mapping->inode)
            fd = keep_if_mapped(target_open_proc(pid, strstr(entry, "fd/")), mapping, false);
    }
    return fd;
}

static bool image_holds(int fd, struct file_range whole, uint64_t begin, uint64_t offset)
{
    char magic[SELFMAG];
    if (pread(fd, magic, SELFMAG, (off_t)begin) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
        return false;
    struct elf_image *image = elf_image_open(file_range_retain(file_range_from(whole, begin)));
    const bool holds = image && elf_segment_at_offset(image, offset - begin, 0);
    elf_image_close(image);
    return holds;
}

/* A library may be stored uncompressed in an archive, or appended to its launcher. */
static void hold_image(struct mapped_file *file, int fd)
{
    struct file_range whole = file_range_of_file(fd);
    uint64_t begin = 0;
    bool found = image_holds(fd, whole, 0, file->offset);
    const uint64_t reach =
        !file->executable || text_starts_with(file->path, "/memfd:") ? 0 : ARCHIVE_SEARCH;
    for (uint64_t back = 0; !found && back < file->offset && back < reach && whole.size;
         back += ARCHIVE_ALIGNMENT) {
        begin = file->offset - back;
        found = image_holds(fd, whole, begin, file->offset);
    }
    if (found) {
        file->contents = file_range_retain(file_range_from(whole, begin));
        file->image_offset = begin;
    }
    file_range_release(&whole);
}

/* A file written after it was mapped no longer holds the code that ran. A time in the future comes
 * from another machine's clock, and proves nothing. */
static bool written_since(const struct stat *status, const struct mapping *mapping)
{
    const uint64_t written =
        (uint64_t)status->st_mtim.tv_sec * NS_PER_S + (uint64_t)status->st_mtim.tv_nsec;
    return mapping->unix_ns && status->st_nlink && written > mapping->unix_ns &&
           written <= clock_read(CLOCK_REALTIME);
}

static void open_contents(struct mapped_files *files, struct mapped_file *file, pid_t pid,
                          pid_t relative, const struct mapping *mapping)
{
    if (!file->fs)
        file->fs = xcalloc(1, sizeof(*file->fs));
    if (!target_fs_init(file->fs, pid) && relative)
        target_fs_inherit(file->fs, relative);
    if (mapping_kind_of(file->path) == MAPPING_VDSO) {
        file->contents = memory_image_vdso(pid, mapping);
        file->opened = file->contents.size != 0;
        return;
    }
    int fd = open_mapped(file, pid, mapping);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && !written_since(&status, mapping)) {
        file->opened = true;
        file->version = version_of(&status);
        file->modified = status.st_mtim.tv_sec;
        hold_image(file, fd);
    } else if (files->rebuilds++ < MAX_REBUILDS) {
        file->contents = memory_image_rebuild(pid, mapping);
        file->opened = file->contents.size != 0;
        file->from_memory = file->opened;
        file->version = file->key;
    }
    file_close(&fd);
}

/* Without a build-id, a file of this machine must have the inode that was mapped, unwritten since.
 * One under --symfs stays unverified, unless it is the very file that has just failed that test. */
static int open_without_build_id(const struct recorded_files *recorded, struct mapped_file *file,
                                 const struct mapping *mapping)
{
    struct stat own = {0};
    struct stat copy;
    int fd =
        recorded_elsewhere(recorded) || !mapping->inode ? -1 : target_fs_open_ours(mapping->path);
    if (fd >= 0 && fstat(fd, &own) == 0 && is_mapped_file(fd, mapping, false) &&
        !written_since(&own, mapping))
        return fd;
    file_close(&fd);
    fd = target_fs_open(recorded_files_root(recorded), mapping->path, ACCESS_OURS);
    if (fd >= 0 &&
        (fstat(fd, &copy) != 0 || (copy.st_dev == own.st_dev && copy.st_ino == own.st_ino)))
        file_close(&fd);
    file->unverified = fd >= 0;
    return fd;
}

void mapped_files_disown(struct mapped_files *files, struct mapped_file *file)
{
    files->held_count -= file->contents.size != 0;
    file_range_release(&file->contents);
    if (file->module)
        file->module->users--;
    file->module = NULL;
    file->opened = file->unverified = false;
}

static void check_layout(struct mapped_files *files, struct mapped_file *file,
                         struct mapping mapping)
{
    struct elf_image *image = elf_image_open(file_range_retain(file->contents));
    mapping.offset -= file->image_offset;
    if (!build_check_mapping(&files->checks, file->version, image, &mapping))
        mapped_files_disown(files, file);
    elf_image_close(image);
}

static struct file_range own_vdso_if_same(const struct recorded_files *recorded,
                                          const struct mapping *mapping, const char *build_id)
{
    struct file_range vdso = memory_image_vdso(recorded_pid(0), mapping);
    struct elf_image *image = elf_image_open(file_range_retain(vdso));
    if (!image ||
        (*build_id ? strcmp(image->build_id, build_id) != 0 : !recorded_on_this_kernel(recorded)))
        file_range_release(&vdso);
    elf_image_close(image);
    return vdso;
}

void mapped_files_find_recorded(struct mapped_files *files, struct mapped_file *file)
{
    struct mapping mapping = *file->recorded;
    free(file->recorded);
    file->recorded = NULL;
    mapping.path = file->path;
    char own[2 * BUILD_ID_MAX + 1];
    build_id_format(own, mapping.build_id, mapping.build_id_size);
    char *listed = xasprintf("%s%s", file->path, file->deleted ? deleted_mark : "");
    const char *build_id = *own ? own : recorded_files_build_id(files->recorded, listed);
    free(listed);
    file->fs = xmemdup(recorded_files_root(files->recorded), sizeof(*file->fs));
    if (!build_id || files->held_count == MAX_HELD_FILES)
        return;
    if (mapping_kind_of(file->path) == MAPPING_VDSO)
        file->contents = own_vdso_if_same(files->recorded, &mapping, build_id);
    int fd = file->contents.size ? -1
             : *build_id         ? recorded_files_find(files->recorded, file->path, build_id)
                                 : open_without_build_id(files->recorded, file, &mapping);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0) {
        file->version = version_of(&status);
        file->modified = status.st_mtim.tv_sec;
        hold_image(file, fd);
    }
    file->opened = fd >= 0 || file->contents.size;
    file->missing_build_id = file->opened ? NULL : xstrdup(build_id);
    files->held_count += file->contents.size != 0;
    file_close(&fd);
    if (file->unverified)
        check_layout(files, file, mapping);
}

/* Copying over a library keeps its inode, so the size and time must be compared too. */
static bool was_rewritten(const struct mapped_file *file, pid_t pid, const struct mapping *mapping)
{
    if (!file->contents.size || !mapping->inode)
        return false;
    char *path =
        file->fs->shares_root ? xstrdup(file->path) : xasprintf("/proc/%d/root%s", pid, file->path);
    struct stat status;
    const bool rewritten = lstat(path, &status) == 0 && status.st_ino == mapping->inode &&
                           !file->from_memory && version_of(&status) != file->version;
    free(path);
    return rewritten;
}

struct mapped_file *mapped_files_get(struct mapped_files *files, pid_t pid, pid_t relative,
                                     const struct mapping *mapping, bool as_code)
{
    const bool deleted = text_ends_with(mapping->path, deleted_mark);
    char *path =
        xstrndup(mapping->path, strlen(mapping->path) - (deleted ? strlen(deleted_mark) : 0));
    const bool is_vdso = mapping_kind_of(path) == MAPPING_VDSO;
    /* 32-bit processes have a vdso of their own. */
    const uint64_t key = is_vdso ? mapping->start > UINT32_MAX : identity_key(mapping, path);
    struct mapped_file *file = map_get_pointer(&files->by_key, key);
    /* A file that could not be opened stays nameless, so a new mapping gets a fresh attempt. */
    if (file && as_code && !files->recorded &&
        (file->opened ? was_rewritten(file, pid, mapping) : !!file->module))
        file = NULL;
    if (file) {
        free(path);
    } else {
        file = xcalloc(1, sizeof(*file));
        *file = (struct mapped_file){
            .path = path, .offset = is_vdso ? 0 : mapping->offset, .key = key, .deleted = deleted};
        map_put_pointer(&files->by_key, key, file);
        vec_push(&files->all, file);
    }
    file->executable |= mapping->executable;
    if (files->recorded) {
        if (as_code && !file->fs && !file->recorded)
            file->recorded = xmemdup(mapping, sizeof(*mapping));
    } else if (as_code && !file->opened && files->held_count < MAX_HELD_FILES) {
        open_contents(files, file, pid, relative, mapping);
        files->held_count += file->contents.size != 0;
    }
    file->references++;
    return file;
}

static void mapped_file_free(struct mapped_file *file)
{
    file_range_release(&file->contents);
    free(file->recorded);
    free(file->missing_build_id);
    free(file->fs);
    free(file->path);
    free(file);
}

void mapped_files_sweep(struct mapped_files *files)
{
    files->rebuilds = 0;
    size_t kept = 0;
    vec_each (slot, &files->all) {
        struct mapped_file *file = *slot;
        if (file->references) {
            files->all.items[kept++] = file;
            continue;
        }
        if (map_get_pointer(&files->by_key, file->key) == file)
            map_remove(&files->by_key, file->key);
        if (file->module)
            file->module->users--;
        files->held_count -= file->contents.size != 0;
        mapped_file_free(file);
    }
    files->all.count = kept;
}

void mapped_files_free(struct mapped_files *files)
{
    vec_each (file, &files->all)
        mapped_file_free(*file);
    vec_free(&files->all);
    map_free(&files->by_key);
    build_checks_free(&files->checks);
    recorded_files_destroy(files->recorded);
}
