#include "symbols/runtimes/runtime_table.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/runtimes/runtime.h"
#include "base/text/text.h"
#include "symbols/elf/binary.h"
#include "symbols/elf/elf_exports.h"
#include "symbols/runtimes/cpython/cpython.h"
#include "symbols/runtimes/hotspot/hotspot.h"
#include "symbols/runtimes/v8/v8_reader.h"

enum {
    MAX_DESCRIPTORS = 8, /* the collector needs the rest for its events */
    EAGER_OPENS = 256,   /* after so many, a runtime that has not started is asked once a tick */
    NOTICE_STACKS = 20,
    NOTICE_UNVERIFIED = 200, /* fewer are a program's start, whose imports are soon freed */
    NOTICE_PERCENT = 10,
    CAVEAT_PERCENT = 10,
};

static const struct runtime_reader *const readers[] = {
    &cpython_reader,
    &hotspot_reader,
    &v8_reader,
    NULL,
};

struct examined_process {
    struct open_runtime runtime; /* `reader` is NULL while no runtime is known */
    struct runtime_table *table;
    bool has_new_code;
    unsigned opens;
    int memory_fd;
    bool denied;
};

static void close_memory(struct examined_process *examined)
{
    examined->table->open_descriptors -= examined->memory_fd >= 0;
    file_close(&examined->memory_fd);
}

static bool open_memory(struct examined_process *examined)
{
    struct runtime_table *table = examined->table;
    if (examined->memory_fd >= 0)
        return true;
    if (table->open_descriptors >= MAX_DESCRIPTORS)
        map_each (slot, &table->processes)
            close_memory(slot->pointer);
    examined->memory_fd = target_open_memory(examined->runtime.process.pid);
    examined->denied = examined->memory_fd < 0 && (errno == EACCES || errno == EPERM);
    table->open_descriptors += examined->memory_fd >= 0;
    return examined->memory_fd >= 0;
}

static size_t read_memory(void *context, uint64_t address, void *out, size_t size)
{
    struct examined_process *examined = context;
    if (!open_memory(examined)) {
        examined->runtime.process.memory.reads_left = 0;
        return 0;
    }
    const ssize_t got = pread(examined->memory_fd, out, size, (off_t)address);
    return got > 0 ? (size_t)got : 0;
}

static void free_process(struct examined_process *examined)
{
    if (examined->runtime.state)
        examined->runtime.reader->close(examined->runtime.state);
    close_memory(examined);
    free(examined->runtime.process.refusal);
    free(examined);
}

void runtime_table_free(struct runtime_table *table)
{
    map_each (slot, &table->processes)
        free_process(slot->pointer);
    map_each (slot, &table->files) {
        struct runtime_file *file = slot->pointer;
        if (file->shared && file->reader->free_shared)
            file->reader->free_shared(file->shared);
        map_free(&file->exports);
        free(file);
    }
    map_free(&table->processes);
    map_free(&table->files);
    free(table->refusal);
}

void runtime_table_note_code(struct runtime_table *table, pid_t pid)
{
    struct examined_process *examined = map_get_pointer(&table->processes, (uint32_t)pid);
    if (examined)
        examined->has_new_code = true;
}

void runtime_table_forget(struct runtime_table *table, pid_t pid)
{
    struct examined_process *examined = map_get_pointer(&table->processes, (uint32_t)pid);
    if (!examined)
        return;
    map_remove(&table->processes, (uint32_t)pid);
    free_process(examined);
}

void runtime_table_refresh(struct runtime_table *table)
{
    VEC(pid_t) gone = {0};
    map_each (slot, &table->processes) {
        struct examined_process *examined = slot->pointer;
        struct open_runtime *runtime = &examined->runtime;
        runtime->process.memory.reads_left = REMOTE_READS_PER_STACK;
        if (!process_table_find(&table->locator->processes, runtime->process.pid))
            vec_push(&gone, runtime->process.pid);
        else if (runtime->state && runtime->reader->refresh)
            runtime->reader->refresh(runtime->state);
        examined->opens -= examined->opens == EAGER_OPENS;
    }
    vec_each (pid, &gone)
        runtime_table_forget(table, *pid);
    vec_free(&gone);
}

static void add_export(void *file, const char *name, uint64_t address)
{
    runtime_file_add_export(file, name, address);
}

static struct runtime_file *file_of(struct runtime_table *table, const struct module_info *module)
{
    struct runtime_file *file = map_get_pointer(&table->files, module->public.id);
    if (file)
        return file;
    file = xcalloc(1, sizeof(*file));
    file->module = module;
    map_put_pointer(&table->files, module->public.id, file);
    const struct elf_image *image = binary_image(module->binary);
    for (size_t i = 0; image->is_64 && !file->reader && readers[i]; i++)
        if (elf_exports_have(image, readers[i]->marker))
            file->reader = readers[i];
    if (file->reader)
        elf_exports_visit(image, add_export, file);
    return file;
}

static bool may_hold_runtime(const struct process_maps *maps, const struct region *region)
{
    if (!region->executable || !region->file || region->kind != MAPPING_FILE)
        return false;
    for (size_t i = 0; readers[i]; i++)
        if (names_start(readers[i]->libraries, text_base_name(region->file->path)))
            return true;
    return region->file == maps->program;
}

/* V8 maps a part of its file a second time, near the code that it compiles. */
static bool is_partial_copy(const struct process_maps *maps, const struct region *region)
{
    const struct region *other = NULL;
    for (int i = 1; (other = address_space_near(maps->space, 0, i)); i++)
        if (other->executable && other->file && other->offset < region->offset &&
            region->offset - other->offset < other->end - other->start &&
            strcmp(other->file->path, region->file->path) == 0)
            return true;
    return false;
}

static void find_runtime(struct examined_process *examined, const struct process_maps *maps)
{
    struct runtime_table *table = examined->table;
    struct open_runtime *runtime = &examined->runtime;
    struct region *region = NULL;
    for (int i = 1; !runtime->reader && (region = address_space_near(maps->space, 0, i)); i++) {
        if (!may_hold_runtime(maps, region) || is_partial_copy(maps, region))
            continue;
        const uint64_t start = region->start;
        const struct module_address where =
            locator_translate(table->locator, maps->pid, region, start);
        if (!where.module)
            continue;
        runtime->process.file = file_of(table, where.module);
        runtime->process.bias = start - where.address;
        runtime->reader = runtime->process.file->reader;
        table->locator->in_a_hurry |= runtime->reader != NULL;
    }
}

static void open_runtime(struct examined_process *examined)
{
    struct open_runtime *runtime = &examined->runtime;
    examined->opens++;
    runtime->process.memory.reads_left = REMOTE_READS_TO_OPEN;
    if (open_memory(examined))
        runtime->state = runtime->reader->open(&runtime->process);
    else if (examined->denied)
        runtime_refuse(&runtime->process,
                       "%s functions are not shown, since this user may not read the memory of "
                       "process %d; run as root or with CAP_SYS_PTRACE, or let perftop launch the "
                       "program",
                       runtime->reader->title, runtime->process.pid);
}

static struct examined_process *examine(struct runtime_table *table,
                                        const struct process_maps *maps)
{
    struct examined_process *examined = map_get_pointer(&table->processes, (uint32_t)maps->pid);
    if (!examined) {
        examined = xcalloc(1, sizeof(*examined));
        *examined =
            (struct examined_process){.runtime.process = {.pid = maps->pid,
                                                          .memory = {read_memory, examined, 0},
                                                          .registry = &table->locator->registry},
                                      .table = table,
                                      .has_new_code = true,
                                      .memory_fd = -1};
        map_put_pointer(&table->processes, (uint32_t)maps->pid, examined);
    }
    if (examined->has_new_code && !examined->runtime.reader)
        find_runtime(examined, maps);
    examined->has_new_code = false;
    return examined;
}

static void keep_refusal(struct runtime_table *table, const struct runtime_process *process)
{
    if (process->refusal && !table->refusal)
        table->refusal = xstrdup(process->refusal);
}

struct open_runtime *runtime_table_get(struct runtime_table *table, pid_t pid)
{
    const struct process_maps *maps =
        table->locator->reads_runtimes ? process_table_find(&table->locator->processes, pid) : NULL;
    struct examined_process *examined = maps ? examine(table, maps) : NULL;
    if (!examined || !examined->runtime.reader)
        return NULL;
    struct open_runtime *runtime = &examined->runtime;
    if (!runtime->state && !runtime->process.refusal && examined->opens < EAGER_OPENS)
        open_runtime(examined);
    keep_refusal(table, &runtime->process);
    runtime->process.memory.reads_left = REMOTE_READS_PER_STACK;
    return runtime->state && !runtime->process.refusal ? runtime : NULL;
}

void runtime_table_count(struct runtime_table *table, const struct open_runtime *runtime,
                         const struct runtime_stack *stack)
{
    table->stacks++;
    table->unverified += stack->unverified;
    table->caveats += stack->caveat != NULL;
    table->caveat = stack->caveat ? stack->caveat : table->caveat;
    if (stack->unverified)
        table->unverified_title = runtime->reader->title;
}

char *runtime_table_notice(const struct runtime_table *table)
{
    if (table->refusal)
        return xstrdup(table->refusal);
    if (table->caveats >= NOTICE_STACKS && table->caveats * 100 >= table->stacks * CAVEAT_PERCENT)
        return xasprintf("in %" PRIu64 "%% of stacks, %s", table->caveats * 100 / table->stacks,
                         table->caveat);
    if (table->unverified < NOTICE_UNVERIFIED ||
        table->unverified * 100 < table->stacks * NOTICE_PERCENT)
        return NULL;
    return xasprintf("%" PRIu64 "%% of stacks hold an [unverified %s frame], which had changed or "
                     "ended by the time it was read; --native-only shows the runtime's own "
                     "functions instead",
                     table->unverified * 100 / table->stacks, table->unverified_title);
}
