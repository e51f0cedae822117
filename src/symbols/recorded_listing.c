#include "symbols/recorded_listing.h"

#include <string.h>
#include <sys/stat.h>

#include "base/os/file.h"
#include "base/text/text.h"
#include "symbols/annotate/annotate.h"
#include "symbols/elf/binary.h"
#include "symbols/recorded/recorded_binary.h"

enum {
    EDIT_SLACK_S = 2
};

static struct listing *no_listing(char *note)
{
    struct listing *listing = xcalloc(1, sizeof(*listing));
    listing->note = note;
    return listing;
}

/* NULL if there is nothing against looking for the binary. */
static const char *obstacle_of(const struct code_function *function)
{
    if (function->inlined)
        return "an inlined function has no code of its own; annotate its caller";
    if (function->module->kernel)
        return "a recording does not hold the kernel's code; annotate it in a live run";
    if (recorded_is_build_id(function->module->build_id))
        return NULL;
    return *function->module->path == '/'
               ? "no build-id was recorded for this code, so no file is known to match; link with "
                 "-Wl,--build-id, or annotate it in a live run"
               : "this code came from no file; annotate it in a live run";
}

/* When the file was last written; 0 if it cannot be read. */
static int64_t source_time(const struct target_fs *fs, const char *path)
{
    struct stat status;
    int fd = target_fs_open(fs, path, ACCESS_TARGETS);
    const int64_t written = fd >= 0 && fstat(fd, &status) == 0 ? status.st_mtim.tv_sec : 0;
    file_close(&fd);
    return written;
}

static void withhold_source(struct listing *listing, const char *path)
{
    vec_each (line, &listing->lines)
        if (line->file == path)
            *line->text = '\0';
}

/* Source has no build-id, so its age must tell whether it matches. Long after a run, a file that is
 * newer than the program has most likely been edited. */
static void check_sources(struct listing *listing, const struct module_info *module,
                          int64_t recorded_s)
{
    char *note = NULL;
    vec_each_pointer (path, &listing->files) {
        const int64_t written = source_time(&module->fs, path);
        if (written > module->built + EDIT_SLACK_S) {
            withhold_source(listing, path);
            free(note);
            note = xasprintf(
                "%s is newer than the program, so its text is left out; restore it, and rebuild",
                path);
        } else if (!note && written > recorded_s + EDIT_SLACK_S) {
            note = xasprintf("%s is newer than the recording, so check that it is the same version",
                             path);
        }
    }
    if (!note)
        return;
    free(listing->note);
    listing->note = note;
}

/* Annotation works on a registry, so it is given one that holds this function alone. */
static struct listing *list_range(const struct code_function *function, struct binary *binary,
                                  struct symbol_range range, const struct stat *status,
                                  const char *symfs, int64_t recorded_s)
{
    struct registry registry;
    registry_init(&registry);
    struct module_info *module = registry_module(&registry, MODULE_ELF, function->module->path,
                                                 function->module->build_id, 0);
    module->binary = binary;
    module->built = status->st_mtim.tv_sec;
    module->fs =
        (struct target_fs){.uid = status->st_uid, .root_path = symfs, .shares_root = !symfs};
    const uint32_t id = registry_nameless(&registry, module, range.start, range.size)->public.id;
    struct listing *listing = annotate_function(&registry, id);
    if (symfs && listing->files.count && !source_time(&module->fs, listing->files.items[0])) {
        listing_free(listing);
        module->fs = (struct target_fs){.uid = status->st_uid, .shares_root = true};
        listing = annotate_function(&registry, id);
    }
    check_sources(listing, module, recorded_s);
    module->binary = NULL;
    registry_free(&registry);
    return listing;
}

struct listing *recorded_listing(const struct code_function *function,
                                 const struct recorded_origin *origin, int64_t recorded_s)
{
    if (obstacle_of(function))
        return no_listing(xstrdup(obstacle_of(function)));
    struct stat status = {0};
    struct binary *binary = recorded_binary_open(function->module, origin, &status);
    if (!binary)
        return no_listing(xasprintf("no copy of %s with the recorded build-id was found; give the "
                                    "folder of one with --symfs, or set DEBUGINFOD_URLS",
                                    text_base_name(function->module->path)));
    const struct symbol_range range = binary_function_at(binary, function->start);
    struct listing *listing =
        range.start == function->start && function->start
            ? list_range(function, binary, range, &status, origin->symfs, recorded_s)
            : no_listing(xstrdup(
                  "the binary has no function at the recorded address; install its debug file"));
    binary_free(binary);
    return listing;
}
