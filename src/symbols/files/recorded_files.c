#include "symbols/files/recorded_files.h"

#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/map.h"
#include "base/os/file.h"
#include "base/text/text.h"
#include "symbols/files/debug_file.h"
#include "symbols/files/download_client.h"

struct noted_build_id {
    bool several;
    char text[2 * ELF_BUILD_ID_LIMIT + 1];
};

struct recorded_files {
    struct recorded_origin origin;
    struct target_fs root;
    struct utsname machine;
    VEC(char *) caches;
    struct map build_ids; /* by the path's hash */
};

static void add_cache(struct recorded_files *files, const char *start, const char *rest)
{
    char *spelled = start && *start ? xasprintf("%s%s", start, rest) : NULL;
    char *path = spelled ? realpath(spelled, NULL) : NULL;
    if (path)
        vec_push(&files->caches, path);
    free(spelled);
}

struct recorded_files *recorded_files_create(const struct recorded_origin *origin)
{
    struct recorded_files *files = xcalloc(1, sizeof(*files));
    files->origin = *origin;
    files->root = (struct target_fs){.uid = geteuid(), .root_path = origin->symfs};
    uname(&files->machine);
    add_cache(files, origin->symfs, "/.debug/.build-id");
    add_cache(files, origin->symfs, "/.build-id"); /* as perf archive packs it */
    add_cache(files, getenv("PERF_BUILDID_DIR"), "/.build-id");
    add_cache(files, getenv("HOME"), "/.debug/.build-id");
    return files;
}

void recorded_files_destroy(struct recorded_files *files)
{
    if (!files)
        return;
    vec_each (cache, &files->caches)
        free(*cache);
    vec_free(&files->caches);
    map_each (slot, &files->build_ids)
        free(slot->pointer);
    map_free(&files->build_ids);
    free(files);
}

const struct recorded_origin *recorded_files_origin(const struct recorded_files *files)
{
    return &files->origin;
}

const struct target_fs *recorded_files_root(const struct recorded_files *files)
{
    return &files->root;
}

bool recorded_elsewhere(const struct recorded_files *files)
{
    return files->origin.host && strcmp(files->origin.host, files->machine.nodename) != 0;
}

bool recorded_on_this_kernel(const struct recorded_files *files)
{
    return files->origin.host && !recorded_elsewhere(files) && files->origin.release &&
           strcmp(files->origin.release, files->machine.release) == 0;
}

void recorded_files_note(struct recorded_files *files, const char *path, const char *build_id)
{
    const uint64_t key = hash_bytes(path, strlen(path));
    struct noted_build_id *noted = map_get_pointer(&files->build_ids, key);
    if (!noted) {
        noted = xcalloc(1, sizeof(*noted));
        text_copy(noted->text, sizeof(noted->text), build_id);
        map_put_pointer(&files->build_ids, key, noted);
    }
    noted->several |= strcmp(noted->text, build_id) != 0;
}

const char *recorded_files_build_id(const struct recorded_files *files, const char *path)
{
    const struct noted_build_id *noted =
        map_get_pointer(&files->build_ids, hash_bytes(path, strlen(path)));
    return !noted ? "" : noted->several ? NULL : noted->text;
}

int recorded_files_open_cached(const struct recorded_files *files, const char *build_id,
                               const char *entry)
{
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < files->caches.count && strlen(build_id) > 2; i++) {
        char *path = xasprintf("%s/%.2s/%s%s%s", files->caches.items[i], build_id, build_id + 2,
                               *entry ? "/" : "", entry);
        fd = target_fs_open_ours(path);
        free(path);
    }
    return fd;
}

static bool is_stopped(void *context, long done, long total)
{
    (void)done, (void)total;
    const atomic_bool *stopped = context;
    return stopped && *stopped;
}

/* Unlike a live run, a file can wait for its names. */
static int download(const struct recorded_files *files, enum download_kind kind,
                    const char *build_id)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    struct download_client *client =
        servers && *servers ? download_client_open(is_stopped, (void *)files->origin.stopped)
                            : NULL;
    const int fd = client ? download_client_fetch(client, kind, build_id, NULL) : -1;
    download_client_close(client);
    return fd;
}

static int keep_if_built(int fd, const char *build_id)
{
    struct elf_image *image = fd < 0 ? NULL : elf_image_open(file_range_of_file(fd));
    if (!image || strcmp(image->build_id, build_id) != 0)
        file_close(&fd);
    elf_image_close(image);
    return fd;
}

int recorded_files_find(const struct recorded_files *files, const char *path, const char *build_id)
{
    /* Before Linux 4.8, the cache's link led to the file itself. */
    static const char *const entries[] = {"elf", "vdso", ""};
    if (!*build_id)
        return -1;
    int fd = keep_if_built(target_fs_open(&files->root, path, ACCESS_OURS), build_id);
    if (fd < 0)
        fd = keep_if_built(target_fs_open(&files->root, text_base_name(path), ACCESS_OURS),
                           build_id);
    if (fd < 0)
        fd = keep_if_built(target_fs_open_ours(path), build_id);
    for (size_t i = 0; fd < 0 && i < COUNT_OF(entries); i++)
        fd = keep_if_built(recorded_files_open_cached(files, build_id, entries[i]), build_id);
    return fd >= 0 ? fd : keep_if_built(download(files, DOWNLOAD_EXECUTABLE, build_id), build_id);
}

struct elf_image *recorded_files_find_debug(const struct recorded_files *files,
                                            const char *build_id)
{
    if (!*build_id)
        return NULL;
    struct elf_image *image =
        debug_file_open(recorded_files_open_cached(files, build_id, "debug"), build_id);
    return image ? image
                 : debug_file_open(download(files, DOWNLOAD_DEBUG_INFO, build_id), build_id);
}
