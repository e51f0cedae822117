#include "symbols/dwarf/inlines.h"

#include <dwarf.h>
#include <pthread.h>

#include "base/map.h"
#include "base/os/clock.h"
#include "base/os/thread.h"
#include "symbols/dwarf/dwarf_file.h"
#include "symbols/dwarf/dwarf_name.h"

enum {
    PATIENCE_MS = 150 /* how long the first lookup waits for the loader */
};

struct inlines {
    uint64_t size;
    bool loading;
    pthread_t loader; /* it owns the rest until it is joined */
    struct elf_image *image;
    struct target_fs fs;
    char *path;
    struct dwarf_file *dwarf;
    struct map names; /* by the address of the function's entry */
};

static void *load(void *context)
{
    struct inlines *inlines = context;
    inlines->dwarf =
        dwarf_file_open(inlines->image, inlines->path, &inlines->fs, DWARF_FOR_INLINES);
    return NULL;
}

struct inlines *inlines_open(const struct elf_image *image, const struct target_fs *fs,
                             const char *path, uint64_t in_use)
{
    struct inlines *inlines = xcalloc(1, sizeof(*inlines));
    const uint64_t size = image ? dwarf_file_size(image, DWARF_FOR_INLINES) : 0;
    if (!size || in_use + size > INLINES_MEMORY_LIMIT)
        return inlines;
    *inlines = (struct inlines){
        .size = size, .image = elf_image_reopen(image), .fs = *fs, .path = xstrdup(path)};
    const struct timespec deadline =
        clock_timespec(clock_read(CLOCK_REALTIME) + PATIENCE_MS * NS_PER_MS);
    inlines->loading =
        inlines->image &&
        thread_start(&inlines->loader, "perftop-dwarf", load, inlines, &(struct error){0}) &&
        pthread_timedjoin_np(inlines->loader, NULL, &deadline) != 0;
    return inlines;
}

void inlines_free(struct inlines *inlines)
{
    if (!inlines)
        return;
    if (inlines->loading)
        pthread_join(inlines->loader, NULL);
    map_each (slot, &inlines->names)
        free(slot->pointer);
    map_free(&inlines->names);
    dwarf_file_close(inlines->dwarf);
    elf_image_close(inlines->image);
    free(inlines->path);
    free(inlines);
}

uint64_t inlines_size(const struct inlines *inlines)
{
    return inlines ? inlines->size : 0;
}

bool inlines_are_ready(struct inlines *inlines)
{
    inlines->loading = inlines->loading && pthread_tryjoin_np(inlines->loader, NULL) != 0;
    return !inlines->loading;
}

/* Finding the scopes walks the unit, so it is done once for all the copies of a function. */
static const char *name_of(struct inlines *inlines, Dwarf_Die *copy)
{
    Dwarf_Attribute link;
    Dwarf_Die origin;
    if (!dwarf_formref_die(dwarf_attr(copy, DW_AT_abstract_origin, &link), &origin))
        origin = *copy;
    char *name = map_get_pointer(&inlines->names, (uintptr_t)origin.addr);
    if (!name && (name = dwarf_name_of(&origin)))
        map_put_pointer(&inlines->names, (uintptr_t)origin.addr, name);
    return name;
}

size_t inlines_at(struct inlines *inlines, uint64_t address, const char *names[INLINES_MAX_DEPTH])
{
    Dwarf_Die scope;
    size_t count = 0;
    if (!inlines->dwarf || !dwarf_file_function_at(inlines->dwarf, address, &scope))
        return 0;
    while (count < INLINES_MAX_DEPTH && dwarf_file_enter_inlined(&scope, address)) {
        const char *name = name_of(inlines, &scope);
        if (name)
            names[count++] = name;
    }
    return count;
}
