#include "symbols/unwind/unwind.h"

#include <linux/perf_event.h>

#include "symbols/unwind/walk/callchain.h"
#include "symbols/unwind/walk/stack_copy.h"

void unwind_stack(struct unwind_cache *cache, struct open_runtime *runtime,
                  struct runtime_stack *stack)
{
    if (cache->entries.count >= UNWIND_CACHE_LIMIT)
        unwind_cache_clear(cache);
    struct locator *locator = cache->locator;
    const struct stack_capture *capture = stack->capture;
    struct stack_walk walk = {.locator = locator,
                              .cache = cache,
                              .process = process_table_find(&locator->processes, capture->pid),
                              .runtime = runtime,
                              .stack = *stack};
    callchain_add_kernel(&walk, capture);
    walk.stack.first_user = walk.stack.count;
    if (runtime && runtime->reader->begin)
        runtime->reader->begin(runtime->state, &walk.stack);
    const struct callchain chain = callchain_of(capture, (uint64_t)PERF_CONTEXT_USER);
    struct frame_state state;
    if ((capture->copy_first || !chain.length) && frame_step_start(&state, capture)) {
        stack_copy_unwind(&walk, capture, &state);
    } else if (chain.length) {
        callchain_follow(&walk, capture, chain);
    } else if (!capture->in_kernel) {
        walk_add_address(&walk, capture->ip, false);
        walk.stack.truncated = true;
    }
    if (runtime && runtime->reader->finish)
        runtime->reader->finish(runtime->state, &walk.stack);
    *stack = walk.stack;
    if (stack->truncated || !stack->count)
        stack->frames[stack->count++] = &registry_truncated(&locator->registry)->public;
}
