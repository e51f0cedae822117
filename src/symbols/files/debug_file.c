#include "symbols/files/debug_file.h"

#include <limits.h>
#include <lzma.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/buffer.h"
#include "base/os/file.h"
#include "base/text/text.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

enum {
    LINK_LIMIT = 8192,
    BUILD_ID_TEXT_SIZE = 2 * ELF_BUILD_ID_LIMIT + 1,
    CHUNK = 256 << 10,
    CHECKSUM_LIMIT = 1 << 30,
    EMBEDDED_LIMIT = 64 << 20,
    DECODER_MEMORY_LIMIT = 128 << 20,
};

struct debug_search {
    const struct target_fs *fs;
    const char *build_id; /* if it is empty, the checksum decides */
    uint32_t checksum;
    const char *own_path; /* these two are NULL unless a rejected file is to be noted */
    char **rejected;
};

static bool has_checksum(struct file_range file, uint32_t expected)
{
    uint8_t *chunk = xreallocarray(NULL, CHUNK, 1);
    uLong checksum = 0;
    bool readable = file.size <= CHECKSUM_LIMIT;
    for (uint64_t at = 0; readable && at < file.size; at += CHUNK) {
        const uInt size = file.size - at < CHUNK ? (uInt)(file.size - at) : CHUNK;
        readable = file_range_read(file, at, chunk, size);
        if (readable)
            checksum = crc32(checksum, chunk, size);
    }
    free(chunk);
    return readable && checksum == expected;
}

static struct elf_image *open_if_wanted(int fd, const struct debug_search *search)
{
    struct elf_image *image = fd < 0 ? NULL : elf_image_open(file_range_of_file(fd));
    file_close(&fd);
    if (!image)
        return NULL;
    const bool useful = elf_section_named(image, ".symtab") ||
                        elf_section_named(image, ".debug_info") ||
                        elf_section_named(image, ".debug_str");
    if (useful && (*search->build_id ? strcmp(image->build_id, search->build_id) == 0
                                     : has_checksum(image->file, search->checksum)))
        return image;
    elf_image_close(image);
    return NULL;
}

struct elf_image *debug_file_open(int fd, const char *build_id)
{
    return open_if_wanted(fd, &(struct debug_search){.build_id = build_id});
}

/* Frees `path`. */
static struct elf_image *try_path(const struct debug_search *search, char *path)
{
    int fd = target_fs_open(search->fs, path, ACCESS_OURS);
    bool exists = fd >= 0;
    struct elf_image *image = open_if_wanted(fd, search);
    if (!image && !search->fs->shares_root) {
        fd = target_fs_open_ours(path);
        exists |= fd >= 0;
        image = open_if_wanted(fd, search);
    }
    if (!image && exists && search->rejected && !*search->rejected &&
        strcmp(path, search->own_path) != 0)
        *search->rejected = xstrdup(path);
    free(path);
    return image;
}

static struct elf_image *find_by_build_id(const struct debug_search *search)
{
    const char *id = search->build_id;
    return *id ? try_path(search, xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2))
               : NULL;
}

static struct elf_image *find_near_path(const struct debug_search *search, const char *path,
                                        const char *name)
{
    static const struct {
        const char *before;
        const char *after;
    } locations[] = {{"", ""}, {"", ".debug/"}, {DEBUG_DIRECTORY, ""}};
    const int directory = (int)(text_base_name(path) - path);
    struct elf_image *image = NULL;
    for (size_t i = 0; !image && i < COUNT_OF(locations); i++)
        image = try_path(search, xasprintf("%s%.*s%s%s", locations[i].before, directory, path,
                                           locations[i].after, name));
    /* Packages from before /lib and /bin moved into /usr. */
    const int usr = (int)strlen("/usr");
    if (!image && text_starts_with(path, "/usr/"))
        image = try_path(search,
                         xasprintf(DEBUG_DIRECTORY "%.*s%s", directory - usr, path + usr, name));
    return image;
}

/* What follows the target's root in `path`; or all of it. */
static const char *path_in_root(const struct target_fs *fs, const char *path)
{
    char link[sizeof("/proc/-2147483648/root")];
    char root[PATH_MAX] = "";
    snprintf(link, sizeof(link), "/proc/%d/root", fs->pid);
    const ssize_t length = fs->shares_root ? 0 : readlink(link, root, sizeof(root) - 1);
    return length > 1 && text_starts_with(path, root) && path[length] == '/' ? path + length : path;
}

/* The maps of a chrooted process spell paths from our root, and its debug files lie under its own.
 */
static struct elf_image *find_near(const struct debug_search *search, const char *path,
                                   const char *name)
{
    struct elf_image *image = find_near_path(search, path, name);
    const char *inner = image ? path : path_in_root(search->fs, path);
    return inner == path ? image : find_near_path(search, inner, name);
}

struct elf_image *debug_file_find(const struct elf_image *image, const char *path,
                                  const struct target_fs *fs, char **rejected)
{
    struct debug_search search = {
        .fs = fs, .build_id = image->build_id, .own_path = path, .rejected = rejected};
    struct elf_image *found = find_by_build_id(&search);
    if (found)
        return found;
    /* A name, padding, and a checksum. */
    const struct file_range link = elf_named_range(image, ".gnu_debuglink");
    char *name = file_range_load(link, LINK_LIMIT);
    if (name && *name && !strchr(name, '/') &&
        file_range_read(link, link.size - sizeof(uint32_t), &search.checksum, sizeof(uint32_t))) {
        found = find_near(&search, path, name);
    } else if (*image->build_id && *path == '/') {
        free(name);
        name = xasprintf("%s.debug", text_base_name(path));
        found = find_near(&search, path, name);
    }
    free(name);
    return found;
}

/* Returns the path, for the caller to free, or NULL. The build-id follows it in the section. */
static char *read_shared_link(const struct elf_image *image, char build_id[BUILD_ID_TEXT_SIZE])
{
    const struct file_range link = elf_named_range(image, ".gnu_debugaltlink");
    char *name = file_range_load(link, LINK_LIMIT);
    const size_t name_size = name ? strlen(name) + 1 : 0;
    if (name && name_size < link.size && link.size - name_size <= ELF_BUILD_ID_LIMIT) {
        build_id_format(build_id, (uint8_t *)name + name_size, link.size - name_size);
        return name;
    }
    free(name);
    return NULL;
}

char *debug_file_shared_id(const struct elf_image *image)
{
    char build_id[BUILD_ID_TEXT_SIZE] = "";
    free(image ? read_shared_link(image, build_id) : NULL);
    return *build_id ? xstrdup(build_id) : NULL;
}

struct elf_image *debug_file_find_shared(const struct elf_image *image, const char *path,
                                         const struct target_fs *fs)
{
    char build_id[BUILD_ID_TEXT_SIZE];
    char *name = read_shared_link(image, build_id);
    if (!name)
        return NULL;
    const struct debug_search search = {.fs = fs, .build_id = build_id};
    struct elf_image *found = find_by_build_id(&search);
    if (!found)
        found = *name == '/' ? try_path(&search, xstrdup(name)) : find_near(&search, path, name);
    free(name);
    return found;
}

struct elf_image *debug_file_open_split(const struct target_fs *fs, const char *path)
{
    int fd = target_fs_open(fs, path, ACCESS_OURS);
    if (fd < 0 && !fs->shares_root)
        fd = target_fs_open_ours(path);
    struct elf_image *image = fd < 0 ? NULL : elf_image_open(file_range_of_file(fd));
    file_close(&fd);
    return image;
}

struct elf_image *debug_file_embedded(const struct elf_image *image)
{
    const struct file_range stored = elf_named_range(image, ".gnu_debugdata");
    uint8_t *packed = file_range_load(stored, EMBEDDED_LIMIT);
    if (!packed)
        return NULL;
    struct buffer plain = {0};
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, DECODER_MEMORY_LIMIT, 0);
    stream.next_in = packed;
    stream.avail_in = stored.size;
    while (status == LZMA_OK && plain.size < EMBEDDED_LIMIT) {
        stream.next_out = buffer_extend(&plain, CHUNK);
        stream.avail_out = CHUNK;
        status = lzma_code(&stream, LZMA_FINISH);
        buffer_truncate(&plain, plain.size - stream.avail_out);
    }
    lzma_end(&stream);
    free(packed);
    const size_t size = status == LZMA_STREAM_END ? plain.size : 0;
    return elf_image_open(file_range_of_memory(buffer_take(&plain), size));
}
