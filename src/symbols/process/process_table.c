#include "symbols/process/process_table.h"

#include <string.h>

#include "symbols/runtimes/jit_dump.h"

enum {
    HUGE_PAGE = 2 << 20
};

struct process_maps *process_table_find(const struct process_table *processes, pid_t pid)
{
    return map_get_pointer(&processes->by_pid, (uint32_t)pid);
}

static void process_clear(struct process_maps *process)
{
    address_space_release(process->space);
    jit_file_free(process->jit);
    map_each (slot, &process->stacks)
        free(slot->pointer);
    map_free(&process->stacks);
    *process = (struct process_maps){.pid = process->pid, .parent = process->parent};
}

static struct process_maps *find_or_add(struct process_table *processes, pid_t pid)
{
    struct process_maps *process = process_table_find(processes, pid);
    if (!process) {
        process = xcalloc(1, sizeof(*process));
        process->pid = pid;
        map_put_pointer(&processes->by_pid, (uint32_t)pid, process);
    }
    return process;
}

void process_table_free(struct process_table *processes)
{
    map_each (slot, &processes->by_pid) {
        process_clear(slot->pointer);
        free(slot->pointer);
    }
    map_free(&processes->by_pid);
    mapped_files_free(&processes->files);
}

void process_table_expect_jit(const struct process_table *processes, struct process_maps *process)
{
    const struct recorded_files *recorded = processes->files.recorded;
    if (!process->jit)
        process->jit = recorded ? jit_file_create_recorded(recorded_files_root(recorded),
                                                           process->pid - RECORDED_PID_FLAG)
                                : jit_file_create(process->pid);
}

/* Code that no ELF file accounts for. */
static bool is_foreign_code(const struct region *region)
{
    return region->executable && region->kind != MAPPING_SPECIAL && region->kind != MAPPING_VDSO &&
           (!region->file || !region->file->contents.size);
}

static struct region region_for(struct process_table *processes, struct process_maps *process,
                                const struct mapping *mapping)
{
    struct region region = {.start = mapping->start,
                            .end = mapping->start + mapping->size,
                            .offset = mapping->offset,
                            .kind = mapping_kind_of(mapping->path),
                            .executable = mapping->executable};
    if (region.kind == MAPPING_VDSO)
        region.offset = 0;
    if (region.kind == MAPPING_FILE || region.kind == MAPPING_VDSO ||
        region.kind == MAPPING_SPECIAL)
        region.file = mapped_files_get(&processes->files, process->pid, process->parent, mapping,
                                       region.executable && region.kind != MAPPING_SPECIAL);
    if (region.executable && region.kind == MAPPING_FILE && !process->program)
        process->program = region.file;
    if (is_foreign_code(&region))
        process_table_expect_jit(processes, process);
    if (is_foreign_code(&region) && jit_dump_is_named(mapping->path))
        jit_file_add_dump(process->jit, mapping->path);
    return region;
}

/* Takes over a reference to `file`. */
static void suspect_copy(struct region *region, struct mapped_file *file, uint64_t offset,
                         enum region_copy copy)
{
    if (region->file)
        region->file->references--;
    region->file = file;
    region->offset = offset;
    region->copy = copy;
}

void process_table_map(struct process_table *processes, pid_t pid, const struct mapping *mapping)
{
    if (mapping->start + mapping->size <= mapping->start)
        return;
    struct process_maps *process = find_or_add(processes, pid);
    struct region region = region_for(processes, process, mapping);
    const struct region *old = address_space_find(process->space, region.start);
    /* Unloading is not reported, so this may also be new code where a library used to be. The
     * program itself is never unloaded. A copy is writable at first, and executable later. */
    if (old && old->file && old->file->contents.size && region.end <= old->end &&
        (is_foreign_code(&region) || region.kind == MAPPING_ANONYMOUS) &&
        (old->executable || old->copy)) {
        old->file->references++;
        suspect_copy(&region, old->file, old->offset + (region.start - old->start),
                     old->file == process->program ? COPY_LIKELY : COPY_POSSIBLE);
    }
    if (region.kind != MAPPING_STACK) { /* a new mapping is no longer the old thread's stack */
        free(map_get_pointer(&process->stacks, region.end));
        map_remove(&process->stacks, region.end);
    }
    address_space_insert(&process->space, region);
}

void process_table_load_maps(struct process_table *processes, pid_t pid, const char *maps)
{
    struct process_maps *process = find_or_add(processes, pid);
    /* A listing ends early if the process exits or execs meanwhile. The stack is listed last. */
    if (strstr(maps, " [stack]\n")) {
        address_space_release(process->space);
        process->space = NULL;
        process->program = NULL;
    }
    process->exited = false;
    struct buffer path = {0};
    struct buffer previous_path = {0};
    struct mapping mapping;
    struct mapping previous = {0};
    while (maps_next(&maps, &mapping, &path)) {
        struct region region = region_for(processes, process, &mapping);
        if (is_foreign_code(&region) && previous.size &&
            mapping.start - (previous.start + previous.size) <= HUGE_PAGE &&
            strcmp(mapping.path, previous.path) != 0) {
            struct mapped_file *file = mapped_files_get(&processes->files, pid, 0, &previous, true);
            if (file->contents.size)
                suspect_copy(&region, file, previous.offset + (mapping.start - previous.start),
                             COPY_LIKELY);
            else
                file->references--;
        } else if (region.kind == MAPPING_FILE) {
            buffer_truncate(&previous_path, 0);
            buffer_add_text(&previous_path, mapping.path);
            previous = mapping;
            previous.path = buffer_text(&previous_path);
        }
        address_space_insert(&process->space, region);
    }
    buffer_free(&path);
    buffer_free(&previous_path);
}

void process_table_fork(struct process_table *processes, pid_t parent, pid_t child)
{
    if (parent == child)
        return;
    const struct process_maps *source = process_table_find(processes, parent);
    struct process_maps *process = find_or_add(processes, child);
    process_clear(process);
    process->parent = parent;
    if (source) {
        process->space = address_space_share(source->space);
        process->program = source->program;
    }
}

void process_table_exec(struct process_table *processes, pid_t pid)
{
    process_clear(find_or_add(processes, pid));
}

static void forget_if_exited(struct process_table *processes, pid_t pid)
{
    struct process_maps *process = process_table_find(processes, pid);
    if (!process || !process->exited)
        return;
    map_remove(&processes->by_pid, (uint32_t)pid);
    process_clear(process);
    free(process);
}

void process_table_exit(struct process_table *processes, pid_t pid)
{
    pid_t *slot = &processes->lingering[processes->exit_count++ % PROCESSES_LINGERING];
    forget_if_exited(processes, *slot);
    *slot = pid;
    struct process_maps *process = process_table_find(processes, pid);
    if (process)
        process->exited = true;
}

void process_table_refresh(struct process_table *processes)
{
    for (size_t i = 0; i < PROCESSES_LINGERING; i++)
        forget_if_exited(processes, processes->lingering[i]);
    map_each (slot, &processes->by_pid) {
        const struct process_maps *process = slot->pointer;
        if (process->jit)
            jit_file_expire(process->jit);
    }
}
