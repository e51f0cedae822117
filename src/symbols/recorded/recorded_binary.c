#include "symbols/recorded/recorded_binary.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os/file.h"
#include "symbols/elf/binary.h"
#include "symbols/files/debug_file.h"
#include "symbols/files/recorded_files.h"

bool recorded_is_build_id(const char *text)
{
    const size_t length = strlen(text);
    return length > 2 && length % 2 == 0 && length / 2 <= ELF_BUILD_ID_LIMIT &&
           strspn(text, "0123456789abcdef") == length;
}

struct binary *recorded_binary_open(const struct code_module *module,
                                    const struct recorded_origin *origin, struct stat *status)
{
    if (!recorded_is_build_id(module->build_id))
        return NULL;
    struct recorded_files *files = recorded_files_create(origin);
    int fd = recorded_files_find(files, module->path, module->build_id);
    if (fd >= 0 && fstat(fd, status) != 0)
        file_close(&fd);
    struct elf_image *image = fd < 0 ? NULL : elf_image_open(file_range_of_file(fd));
    file_close(&fd);
    struct elf_image *debug = NULL;
    if (image && !elf_section_named(image, ".debug_info")) {
        char *rejected = NULL;
        debug = debug_file_find(image, module->path, recorded_files_root(files), &rejected);
        debug = debug ? debug : recorded_files_find_debug(files, module->build_id);
        free(rejected);
    }
    recorded_files_destroy(files);
    return image ? binary_create(image, debug) : NULL;
}

/* The names are there for anyone to read, even where the addresses are hidden. */
static bool kernel_defines(const char *name, function_matcher *is_named)
{
    FILE *symbols = fopen("/proc/kallsyms", "re");
    if (!symbols)
        return false;
    char type = 0;
    char function[512];
    bool found = false;
    while (!found && fscanf(symbols, "%*s %c %511s%*[^\n]", &type, function) == 2)
        found = strchr("tTwW", type) && is_named(function, name);
    fclose(symbols);
    return found;
}

enum function_presence recorded_binary_find_function(const struct code_module *module,
                                                     const struct recorded_origin *origin,
                                                     const char *name, function_matcher *is_named)
{
    if (module->kernel)
        return strcmp(module->path, "[kernel]") == 0 && kernel_defines(name, is_named)
                   ? FUNCTION_DEFINED
                   : FUNCTION_ABSENT;
    struct stat status;
    struct binary *binary = recorded_binary_open(module, origin, &status);
    if (!binary)
        return FUNCTION_ABSENT;
    const enum function_presence found = binary_find_function(binary, name, is_named);
    binary_free(binary);
    return found;
}
