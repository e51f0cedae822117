#include "symbols/symbolizer.h"

#include "symbols/annotate/annotate.h"
#include "symbols/files/debuginfod.h"
#include "symbols/missing_symbols_hint.h"
#include "symbols/process/data_objects.h"
#include "symbols/process/definitions.h"
#include "symbols/unwind/unwind.h"

struct symbolizer {
    struct locator locator;
    struct unwind_cache unwind_cache;
    struct data_objects data_objects;
    struct runtime_table runtimes;
};

struct symbolizer *symbolizer_create(void)
{
    struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));
    locator_init(&symbolizer->locator);
    symbolizer->unwind_cache.locator = &symbolizer->locator;
    symbolizer->runtimes.locator = &symbolizer->locator;
    return symbolizer;
}

struct symbolizer *symbolizer_create_recorded(const struct recorded_origin *origin)
{
    struct symbolizer *symbolizer = symbolizer_create();
    struct locator *locator = &symbolizer->locator;
    locator->processes.files.recorded = recorded_files_create(origin);
    locator->kernel.recorded = recorded_kernel_create(locator->processes.files.recorded);
    return symbolizer;
}

void symbolizer_note_build_id(struct symbolizer *symbolizer, const char *path, const uint8_t *bytes,
                              size_t size)
{
    char build_id[2 * BUILD_ID_MAX + 1];
    build_id_format(build_id, bytes, size);
    recorded_files_note(symbolizer->locator.processes.files.recorded, path, build_id);
}

void symbolizer_map_kernel(struct symbolizer *symbolizer, const struct mapping *mapping,
                           bool is_function)
{
    recorded_kernel_map(symbolizer->locator.kernel.recorded, mapping, is_function);
}

const char *symbolizer_unverified(const struct symbolizer *symbolizer)
{
    return symbolizer->locator.processes.files.checks.accepted;
}

const char *symbolizer_refused(const struct symbolizer *symbolizer)
{
    return symbolizer->locator.processes.files.checks.refused;
}

void symbolizer_read_runtimes(struct symbolizer *symbolizer)
{
    symbolizer->locator.reads_runtimes = true;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    runtime_table_free(&symbolizer->runtimes);
    data_objects_free(&symbolizer->data_objects);
    unwind_cache_clear(&symbolizer->unwind_cache);
    locator_free(&symbolizer->locator);
    free(symbolizer);
}

void symbolizer_load_maps(struct symbolizer *symbolizer, pid_t pid, const char *maps)
{
    process_table_load_maps(&symbolizer->locator.processes, pid, maps);
    runtime_table_note_code(&symbolizer->runtimes, pid);
}

void symbolizer_map(struct symbolizer *symbolizer, pid_t pid, const struct mapping *mapping)
{
    process_table_map(&symbolizer->locator.processes, pid, mapping);
    if (mapping->executable && mapping_kind_of(mapping->path) == MAPPING_FILE)
        runtime_table_note_code(&symbolizer->runtimes, pid);
}

void symbolizer_fork(struct symbolizer *symbolizer, pid_t parent, pid_t child)
{
    process_table_fork(&symbolizer->locator.processes, parent, child);
    if (child != parent)
        runtime_table_forget(&symbolizer->runtimes, child);
}

void symbolizer_exec(struct symbolizer *symbolizer, pid_t pid)
{
    process_table_exec(&symbolizer->locator.processes, pid);
    runtime_table_forget(&symbolizer->runtimes, pid);
}

void symbolizer_exit(struct symbolizer *symbolizer, pid_t pid)
{
    process_table_exit(&symbolizer->locator.processes, pid);
}

void symbolizer_expect_kernel(struct symbolizer *symbolizer)
{
    kernel_code_prepare(&symbolizer->locator.kernel);
}

void symbolizer_await_kernel(struct symbolizer *symbolizer)
{
    kernel_code_await(&symbolizer->locator.kernel);
}

void symbolizer_refresh(struct symbolizer *symbolizer)
{
    locator_refresh(&symbolizer->locator);
    runtime_table_refresh(&symbolizer->runtimes);
}

struct code_location symbolizer_locate(struct symbolizer *symbolizer, pid_t pid, uint64_t address,
                                       bool in_kernel)
{
    struct locator *locator = &symbolizer->locator;
    return in_kernel ? locator_kernel(locator, address)
                     : locator_user(locator, process_table_find(&locator->processes, pid), address);
}

const struct code_module *symbolizer_module(const struct symbolizer *symbolizer, uint32_t id)
{
    const struct registry *registry = &symbolizer->locator.registry;
    return id && id <= registry->modules.count ? &registry->modules.items[id - 1]->public : NULL;
}

void symbolizer_find_definition(struct symbolizer *symbolizer, uint32_t function)
{
    struct locator *locator = &symbolizer->locator;
    definitions_find(locator, locator->registry.functions.items[function - 1]);
}

const struct code_function *symbolizer_function(const struct symbolizer *symbolizer, uint32_t id)
{
    const struct registry *registry = &symbolizer->locator.registry;
    return id && id <= registry->functions.count ? &registry->functions.items[id - 1]->public
                                                 : NULL;
}

static struct runtime_stack unwind(struct symbolizer *symbolizer, struct open_runtime *runtime,
                                   const struct stack_capture *capture,
                                   const struct code_function **frames)
{
    struct runtime_stack stack = {.capture = capture, .frames = frames, .address = capture->ip};
    unwind_stack(&symbolizer->unwind_cache, runtime, &stack);
    return stack;
}

static struct open_runtime *runtime_of(struct symbolizer *symbolizer,
                                       const struct stack_capture *capture)
{
    return capture->abi_32 ? NULL : runtime_table_get(&symbolizer->runtimes, capture->pid);
}

size_t symbolizer_unwind(struct symbolizer *symbolizer, const struct stack_capture *capture,
                         const struct code_function *frames[STACK_MAX_FRAMES])
{
    return unwind(symbolizer, runtime_of(symbolizer, capture), capture, frames).count;
}

size_t symbolizer_place_sample(struct symbolizer *symbolizer, const struct stack_capture *capture,
                               bool with_callers, struct code_location *location,
                               const struct code_function *frames[STACK_MAX_FRAMES])
{
    struct open_runtime *runtime = runtime_of(symbolizer, capture);
    struct runtime_stack stack = {0};
    symbolizer->locator.unnamed.count = 0;
    if (!capture->in_kernel)
        locator_check_sample(&symbolizer->locator, capture->pid, capture->ip);
    if (with_callers || (runtime && !capture->in_kernel))
        stack = unwind(symbolizer, runtime, capture, frames);
    if (runtime && stack.count)
        runtime_table_count(&symbolizer->runtimes, runtime, &stack);
    if (runtime && !capture->in_kernel) {
        size_t own = 0;
        while (own + 1 < stack.count && frames[own]->inlined)
            own++;
        *location = (struct code_location){frames[own], stack.address};
    } else {
        *location = symbolizer_locate(symbolizer, capture->pid, capture->ip, capture->in_kernel);
    }
    if (with_callers)
        return stack.count;
    frames[0] = location->function;
    return 1;
}

size_t symbolizer_unnamed(const struct symbolizer *symbolizer, const struct code_location **out)
{
    *out = symbolizer->locator.unnamed.items;
    return symbolizer->locator.unnamed.count;
}

bool symbolizer_update_generated(struct symbolizer *symbolizer, pid_t pid, uint64_t *version)
{
    const struct process_maps *process = process_table_find(&symbolizer->locator.processes, pid);
    if (!process || !process->jit)
        return false;
    const uint64_t latest = jit_file_update(process->jit, process->exited);
    if (!jit_file_is_behind(process->jit))
        *version = latest;
    return !process->exited;
}

const struct code_function *symbolizer_generated_function(struct symbolizer *symbolizer, pid_t pid,
                                                          uint64_t address)
{
    struct process_maps *process = process_table_find(&symbolizer->locator.processes, pid);
    const struct function_info *function =
        process ? locator_generated(&symbolizer->locator, process, address) : NULL;
    return function ? &function->public : NULL;
}

bool symbolizer_awaited_lock(struct symbolizer *symbolizer, pid_t pid, pid_t tid,
                             struct runtime_lock *lock)
{
    const struct open_runtime *runtime = runtime_table_get(&symbolizer->runtimes, pid);
    return runtime && runtime->reader->awaited_lock &&
           runtime->reader->awaited_lock(runtime->state, tid, lock);
}

uint64_t symbolizer_unverified_stacks(const struct symbolizer *symbolizer)
{
    return symbolizer->runtimes.unverified;
}

char *symbolizer_runtime_notice(const struct symbolizer *symbolizer)
{
    return runtime_table_notice(&symbolizer->runtimes);
}

const struct code_function *symbolizer_truncated(struct symbolizer *symbolizer)
{
    return &registry_truncated(&symbolizer->locator.registry)->public;
}

const struct code_function *symbolizer_guest(struct symbolizer *symbolizer)
{
    struct registry *registry = &symbolizer->locator.registry;
    struct module_info *module = registry_module(registry, MODULE_UNKNOWN, "[guest]", "", 0);
    return &registry_placeholder(registry, module, "[guest]", false)->public;
}

uint64_t symbolizer_register_mask(void)
{
    return abi_register_mask();
}

void symbolizer_note_stack(struct symbolizer *symbolizer, pid_t pid, uint64_t stack_pointer,
                           const char *thread_name)
{
    data_objects_note_stack(process_table_find(&symbolizer->locator.processes, pid), stack_pointer,
                            thread_name);
}

const struct data_object *symbolizer_locate_data(struct symbolizer *symbolizer, pid_t pid,
                                                 uint64_t address)
{
    struct locator *locator = &symbolizer->locator;
    return data_objects_locate(&symbolizer->data_objects, locator,
                               process_table_find(&locator->processes, pid), address);
}

char *symbolizer_advice(struct symbolizer *symbolizer, const struct code_module *module)
{
    return missing_symbols_hint(&symbolizer->locator, (const struct module_info *)module);
}

bool symbolizer_is_reading_map(const struct symbolizer *symbolizer)
{
    const struct locator *locator = &symbolizer->locator;
    const struct process_maps *process =
        process_table_find(&locator->processes, locator->jit_nameless_pid);
    return process && process->jit && jit_file_is_behind(process->jit);
}

char *symbolizer_progress(struct symbolizer *symbolizer)
{
    if (symbolizer_is_reading_map(symbolizer))
        return xstrdup(
            "reading a long JIT map; the samples so far get their names once it is read");
    struct downloads *downloads = symbolizer->locator.downloads;
    return downloads ? downloads_progress(downloads) : NULL;
}

struct listing *symbolizer_annotate(struct symbolizer *symbolizer, uint32_t function)
{
    return annotate_function(&symbolizer->locator.registry, function);
}
