#include "model/memory/memory.h"

#include "base/runtimes/runtime.h"
#include "model/query/stacks.h"
#include "model/storage/snapshot_storage.h"

static const char *const *const allocator_files =
    NAMES("libjemalloc", "libtcmalloc", "libmimalloc");
/* These serve every part of a program, and may be linked into it. */
static const char *const *const allocator_names =
    NAMES("malloc", "calloc", "realloc", "xmalloc", "xcalloc", "xrealloc", "xstrdup", "sysmalloc",
          "_int_malloc", "_int_realloc", "__libc_", "memset", "memcpy", "memmove", "__mem",
          "operator new", "je_", "_rjem_",
          "tcmalloc::", "alloc::", "<alloc::", "hashbrown::", "__rust_", "__rdl_", "_start");

const struct target_memory *memory_of(const struct snapshot *snapshot)
{
    static const struct target_memory unknown = {.resident_bytes = NAN, .bytes_per_s = NAN};
    return snapshot->memory ? snapshot->memory : &unknown;
}

static int compare_stacks(const void *left, const void *right)
{
    const struct retained_stack *a = left;
    const struct retained_stack *b = right;
    if (a->bytes != b->bytes)
        return COMPARE(b->bytes, a->bytes);
    return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->stack, b->stack);
}

struct retained_table memory_retained(const struct snapshot *snapshot, enum span span, int32_t pid)
{
    const struct target_memory *memory = memory_of(snapshot);
    VEC(struct retained_stack) rows = {0};
    double bytes = 0;
    for (size_t i = 0; i < memory->process_count; i++) {
        const struct process_memory *process = &memory->processes[i];
        if (!memory_in_span(process, span) || (pid && process->pid != pid))
            continue;
        for (size_t j = 0; j < process->stack_count; j++) {
            if (process->stacks[j].bytes > 0)
                vec_push(&rows, process->stacks[j]);
            bytes += process->stacks[j].bytes;
        }
    }
    vec_sort(&rows, compare_stacks);
    return (struct retained_table){rows.items, rows.count, bytes};
}

static enum code_origin origin_of(const struct function *function)
{
    const bool allocates = names_start(allocator_names, function->name) ||
                           names_start(allocator_files, function->module->name);
    return allocates && function->origin > ORIGIN_SYSTEM ? ORIGIN_SYSTEM : function->origin;
}

const struct function *memory_toucher(const struct snapshot *snapshot, uint32_t stack)
{
    const struct function *frames[STACK_MAX_DEPTH];
    const struct function *toucher = NULL;
    for (size_t depth = stack_frames(snapshot, stack, frames); depth--;)
        if (!toucher || origin_of(frames[depth]) > origin_of(toucher))
            toucher = frames[depth];
    return toucher;
}
