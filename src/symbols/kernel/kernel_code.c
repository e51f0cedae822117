#include "symbols/kernel/kernel_code.h"

#include <string.h>

#include "base/os/clock.h"
#include "base/os/thread.h"
#include "symbols/elf/demangle.h"

enum {
    CHECK_EVERY_MS = 200,
    REST_FACTOR = 50, /* reloading takes at most this fraction of the time */
};

static void *load(void *unused)
{
    (void)unused;
    return kallsyms_load(KALLSYMS_FIXED);
}

void kernel_code_prepare(struct kernel_code *code)
{
    if (!code->kallsyms && !code->loading && !code->recorded)
        code->loading =
            thread_start(&code->loader, "perftop-kernel", load, NULL, &(struct error){0});
}

static void finish_loading(struct kernel_code *code)
{
    void *kallsyms = NULL;
    if (code->loading && pthread_join(code->loader, &kallsyms) == 0)
        code->kallsyms = kallsyms;
    code->loading = false;
}

void kernel_code_await(struct kernel_code *code)
{
    finish_loading(code);
    if (!code->kallsyms)
        code->kallsyms = kallsyms_load(KALLSYMS_FIXED);
}

/* Modules and BPF programs come and go, and their addresses are used again. */
static void update_kallsyms(struct kernel_code *code, uint64_t address)
{
    kernel_code_await(code);
    if (kallsyms_is_fixed(code->kallsyms, address) || kallsyms_is_hidden(code->kallsyms))
        return;
    const uint64_t now = clock_now();
    if (now < code->next_check_ns)
        return;
    code->next_check_ns = now + CHECK_EVERY_MS * NS_PER_MS;
    const uint64_t cpu_before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (!kallsyms_update(&code->kallsyms))
        return;
    map_free(&code->functions);
    code->next_check_ns += (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before) * REST_FACTOR;
}

struct code_location kernel_code_locate(struct kernel_code *code, struct registry *registry,
                                        uint64_t address)
{
    if (code->recorded)
        return recorded_kernel_locate(code->recorded, registry, address);
    update_kallsyms(code, address);
    struct kernel_symbol symbol;
    if (!kallsyms_find(code->kallsyms, address, &symbol)) {
        struct module_info *kernel = registry_module(registry, MODULE_KERNEL, "[kernel]", "", 0);
        return function_location(registry_placeholder(registry, kernel, "[kernel]", true),
                                 kallsyms_is_hidden(code->kallsyms) ? 0 : address);
    }
    struct function_info *function = map_get_pointer(&code->functions, symbol.start);
    if (!function) {
        struct module_info *module = registry_module(registry, MODULE_KERNEL, symbol.module, "", 0);
        const uint64_t key = hash_bytes(symbol.name, strlen(symbol.name)) ^ symbol.start;
        function = module_function(module, key);
        if (!function)
            function = registry_add_function(
                registry, module, key, demangle(symbol.name),
                (struct function_info){.public.start = symbol.start, .code_size = symbol.size});
        map_put_pointer(&code->functions, symbol.start, function);
    }
    return function_location(function, address);
}

void kernel_code_free(struct kernel_code *code)
{
    finish_loading(code);
    recorded_kernel_destroy(code->recorded);
    kallsyms_free(code->kallsyms);
    map_free(&code->functions);
}
