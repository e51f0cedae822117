#include "symbols/dwarf/inlines.h"

#include <dwarf.h>
#include <pthread.h>

#include "base/map.h"
#include "base/os/clock.h"
#include "base/os/thread.h"
#include "symbols/dwarf/dwarf_name.h"

enum {
    PATIENCE_MS = 150 /* how long the first lookup waits for the loader */
};

struct inlines {
    uint64_t size;
    bool loading;
    pthread_t loader; /* it owns the rest until it is joined */
    struct elf_image *image;
    struct elf_image *shared;
    struct target_fs fs;
    char *path;
    struct dwarf_file *dwarf;
    struct map inlined; /* by the address of the function's entry */
};

static void *load(void *context)
{
    struct inlines *inlines = context;
    const struct dwarf_origin origin = {inlines->image, inlines->shared, inlines->path,
                                        &inlines->fs};
    inlines->dwarf = dwarf_file_open(&origin, DWARF_FOR_FUNCTIONS);
    return NULL;
}

struct inlines *inlines_open(const struct dwarf_origin *origin, uint64_t in_use, bool may_wait)
{
    struct inlines *inlines = xcalloc(1, sizeof(*inlines));
    const uint64_t size = origin->image ? dwarf_copy_size(origin->image, DWARF_FOR_FUNCTIONS) : 0;
    if (!size || in_use + size > INLINES_MEMORY_LIMIT)
        return inlines;
    *inlines = (struct inlines){.size = size,
                                .image = elf_image_reopen(origin->image),
                                .shared = elf_image_reopen(origin->shared),
                                .fs = *origin->fs,
                                .path = xstrdup(origin->path)};
    const struct timespec deadline =
        clock_timespec(clock_read(CLOCK_REALTIME) + (may_wait ? PATIENCE_MS * NS_PER_MS : 0));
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
    map_each (slot, &inlines->inlined) {
        struct inlined_function *function = slot->pointer;
        free(function->name);
        free(function->source.file);
        free(function);
    }
    map_free(&inlines->inlined);
    dwarf_file_close(inlines->dwarf);
    elf_image_close(inlines->image);
    elf_image_close(inlines->shared);
    free(inlines->path);
    free(inlines);
}

uint64_t inlines_size(const struct inlines *inlines)
{
    return inlines ? inlines->size : 0;
}

void inlines_await(struct inlines *inlines)
{
    inlines->loading = inlines->loading && pthread_join(inlines->loader, NULL) != 0;
}

bool inlines_are_ready(struct inlines *inlines)
{
    inlines->loading = inlines->loading && pthread_tryjoin_np(inlines->loader, NULL) != 0;
    return !inlines->loading;
}

static enum language language_of(Dwarf_Die *function)
{
    static const struct {
        int code;
        enum language language;
    } codes[] = {
        {DW_LANG_C89, LANGUAGE_C},
        {DW_LANG_C, LANGUAGE_C},
        {DW_LANG_C99, LANGUAGE_C},
        {DW_LANG_C11, LANGUAGE_C},
        {DW_LANG_C_plus_plus, LANGUAGE_CPP},
        {DW_LANG_C_plus_plus_03, LANGUAGE_CPP},
        {DW_LANG_C_plus_plus_11, LANGUAGE_CPP},
        {DW_LANG_C_plus_plus_14, LANGUAGE_CPP},
        {DW_LANG_Rust, LANGUAGE_RUST},
        {DW_LANG_Go, LANGUAGE_GO},
        {DW_LANG_Fortran77, LANGUAGE_FORTRAN},
        {DW_LANG_Fortran90, LANGUAGE_FORTRAN},
        {DW_LANG_Fortran95, LANGUAGE_FORTRAN},
        {DW_LANG_Fortran03, LANGUAGE_FORTRAN},
        {DW_LANG_Fortran08, LANGUAGE_FORTRAN},
    };
    /* After link-time optimisation, only the unit with the name has the right language. */
    Dwarf_Attribute name;
    Dwarf_Die unit;
    int code = -1;
    if (dwarf_attr_integrate(function, DW_AT_name, &name) &&
        dwarf_cu_die(name.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
        code = dwarf_srclang(&unit);
    if (code < 0 && dwarf_diecu(function, &unit, NULL, NULL))
        code = dwarf_srclang(&unit);
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i].code == code)
            return codes[i].language;
    return LANGUAGE_UNKNOWN;
}

static struct function_source source_of(struct inlines *inlines, Dwarf_Die *function)
{
    Dwarf_Die placed = dwarf_placed_entry(function);
    Dwarf_Attribute attribute;
    struct function_source source = {
        .file = dwarf_file_path(inlines->dwarf,
                                dwarf_attr_integrate(&placed, DW_AT_decl_file, &attribute)),
        .language = language_of(function)};
    Dwarf_Word line = 0;
    if (source.file &&
        dwarf_formudata(dwarf_attr_integrate(&placed, DW_AT_decl_line, &attribute), &line) == 0 &&
        line <= UINT32_MAX)
        source.line = (uint32_t)line;
    return source;
}

/* Finding the scopes walks the unit, so it is done once for all the copies of a function. */
static struct inlined_function *describe(struct inlines *inlines, Dwarf_Die *copy)
{
    Dwarf_Attribute link;
    Dwarf_Die origin;
    if (!dwarf_formref_die(dwarf_attr(copy, DW_AT_abstract_origin, &link), &origin))
        origin = *copy;
    struct inlined_function *function = map_get_pointer(&inlines->inlined, (uintptr_t)origin.addr);
    char *name = function ? NULL : dwarf_name_of(&origin);
    if (name) {
        function = xcalloc(1, sizeof(*function));
        *function = (struct inlined_function){.name = name, .source = source_of(inlines, copy)};
        map_put_pointer(&inlines->inlined, (uintptr_t)origin.addr, function);
    }
    return function;
}

size_t inlines_at(struct inlines *inlines, uint64_t address,
                  struct inlined_function *found[INLINES_MAX_DEPTH])
{
    Dwarf_Die scope;
    size_t count = 0;
    if (!inlines->dwarf || !dwarf_file_function_at(inlines->dwarf, address, &scope))
        return 0;
    while (count < INLINES_MAX_DEPTH && dwarf_file_enter_inlined(inlines->dwarf, &scope, address)) {
        found[count] = describe(inlines, &scope);
        count += found[count] != NULL;
    }
    return count;
}

struct function_source inlines_source_at(struct inlines *inlines, uint64_t address)
{
    Dwarf_Die function;
    return inlines->dwarf && dwarf_file_function_at(inlines->dwarf, address, &function)
               ? source_of(inlines, &function)
               : (struct function_source){0};
}
