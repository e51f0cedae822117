#include "symbols/runtimes/runtime_reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    REFUSAL_SIZE = 512,
    LABEL_SIZE = 64,
};

static uint64_t hash_text(const char *text)
{
    return text ? hash_bytes(text, strlen(text)) : 0;
}

uint64_t runtime_export(const struct runtime_process *process, const char *name)
{
    const uint64_t address = map_get(&process->file->exports, hash_text(name));
    return address ? address + process->bias : 0;
}

void runtime_file_add_export(struct runtime_file *file, const char *name, uint64_t address)
{
    if (address)
        map_put(&file->exports, hash_text(name), address);
}

void runtime_refuse(struct runtime_process *process, const char *format, ...)
{
    char text[REFUSAL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    free(process->refusal);
    process->refusal = xstrdup(text);
}

static struct module_info *module_named(const struct runtime_process *process, const char *path)
{
    /* Its sources are looked for under the root of the first process that ran it. */
    const struct module_info *host = process->file->module;
    struct module_info *module =
        registry_module(process->registry, MODULE_JIT, path ? path : process->file->reader->module,
                        "", host && !host->fs.shares_root ? host->fs.root_inode : 0);
    if (host && module->kind == MODULE_JIT && !module->built) {
        pthread_mutex_lock(&process->registry->lock);
        if (!target_fs_init(&module->fs, process->pid))
            module->fs = host->fs;
        const int64_t started = target_start_time(process->pid);
        module->built = started ? started : time(NULL);
        pthread_mutex_unlock(&process->registry->lock);
    }
    return module;
}

const struct code_function *runtime_intern(struct runtime_process *process,
                                           const struct runtime_function *function)
{
    struct module_info *module = module_named(process, function->module);
    const uint64_t parts[] = {hash_text(function->name), hash_text(function->file), function->line,
                              function->inlined};
    const uint64_t key = hash_bytes(parts, sizeof(parts));
    const struct function_info *known = module_function(module, key);
    if (known)
        return &known->public;
    const struct function_info description = {
        .public = {.inlined = function->inlined,
                   .file = function->file,
                   .line = function->line,
                   .language = process->file->reader->language}};
    return &registry_add_function(process->registry, module, key, xstrdup(function->name),
                                  description)
                ->public;
}

void runtime_add(struct runtime_stack *stack, const struct code_function *function)
{
    if (stack->count < STACK_MAX_FRAMES - 1)
        stack->frames[stack->count++] = function;
    else
        stack->truncated = true;
}

void runtime_add_unverified(struct runtime_process *process, struct runtime_stack *stack)
{
    char label[LABEL_SIZE];
    snprintf(label, sizeof(label), "[unverified %s frame]", process->file->reader->title);
    const struct code_function *mark =
        &registry_placeholder(process->registry, module_named(process, NULL), label, false)->public;
    if (!stack->count || stack->frames[stack->count - 1] != mark)
        runtime_add(stack, mark);
    stack->unverified = true;
}
