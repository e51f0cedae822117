/* Gives modules and functions their numbers, and keeps them as long as the symbolizer lives. */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "base/vec.h"
#include "symbols/code.h"
#include "symbols/files/target_fs.h"

enum {
    REGISTRY_MAX_MODULES = 1 << 16,
    REGISTRY_MAX_FUNCTIONS = 1 << 20,
};

enum module_kind {
    MODULE_UNKNOWN,
    MODULE_ELF,
    MODULE_UNREADABLE, /* a file that could not be opened */
    MODULE_OPAQUE,     /* a file that is not ELF, or a page of the kernel's */
    MODULE_JIT,
    MODULE_KERNEL,
};

struct module_info {
    struct code_module public; /* first, so that either pointer leads to the other */
    enum module_kind kind;
    struct map functions;
    size_t users;            /* how many mapped files refer to it */
    struct map unwind_index; /* by address; the unwind cache owns them */
    struct inlines *inlines;
    bool download_requested;
    /* Why it may lack names, other than by being stripped. */
    bool cut_short;
    bool from_memory;
    char *rejected_debug_file; /* may be NULL */
    /* The registry's lock guards changes to these, since annotation reads them. */
    struct binary *binary; /* NULL unless it is ELF and loaded */
    struct target_fs fs;
    int64_t built; /* when the file was written, in seconds since 1970, or 0 */
};

struct function_info {
    struct code_function public;
    /* Where its bytes are. JIT code moves, so the lock guards these too. */
    uint64_t code_start;
    uint64_t code_size;
    pid_t pid;
    char *found_file; /* its file, if that was found after it was added */
};

struct registry {
    pthread_mutex_t lock; /* also held while `functions` grows */
    VEC(struct module_info *) modules;
    VEC(struct function_info *) functions;
    struct map modules_by_key;
};

void registry_init(struct registry *registry);
/* The modules must have been unloaded. */
void registry_free(struct registry *registry);

/* Finds or adds one. `variant` tells apart those of one path. Past the limit, it is "[unknown]". */
struct module_info *registry_module(struct registry *registry, enum module_kind kind,
                                    const char *path, const char *build_id, uint64_t variant);

static inline struct function_info *module_function(const struct module_info *module, uint64_t key)
{
    return map_get_pointer(&module->functions, key);
}

static inline struct code_location function_location(const struct function_info *function,
                                                     uint64_t address)
{
    return (struct code_location){&function->public, address};
}

/* Takes over `name`. Past the limit, it returns "[unknown]". */
struct function_info *registry_add_function(struct registry *registry, struct module_info *module,
                                            uint64_t key, char *name,
                                            struct function_info description);
/* Finds or adds one that stands for code of which only a label is known, such as "[kernel]". */
struct function_info *registry_placeholder(struct registry *registry, struct module_info *module,
                                           const char *name, bool nameless);
/* Finds or adds "module+0xSTART". */
struct function_info *registry_nameless(struct registry *registry, struct module_info *module,
                                        uint64_t start, uint64_t size);
struct function_info *registry_unknown(struct registry *registry);
struct function_info *registry_truncated(struct registry *registry);
