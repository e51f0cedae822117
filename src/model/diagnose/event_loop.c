#include "model/diagnose/event_loop.h"

#include "base/text/text.h"
#include "model/query/stacks.h"

/* Before 3.11, Python gives a method no class. */
static bool is_asyncio_handle(const struct function *function)
{
    return function->language == LANGUAGE_PYTHON && function->origin == ORIGIN_RUNTIME &&
           strcmp(function->module->name, "events.py") == 0 &&
           (strcmp(function->name, "Handle._run") == 0 || strcmp(function->name, "_run") == 0);
}

bool stack_is_in_callback(const struct snapshot *snapshot, uint32_t stack)
{
    const struct function *frames[STACK_MAX_DEPTH];
    const size_t depth = stack_frames(snapshot, stack, frames);
    bool under_libuv = false;
    bool in_callback = false;
    for (size_t i = 0; i < depth; i++) {
        const struct function *function = frames[i];
        const bool is_javascript = function->language == LANGUAGE_JAVASCRIPT;
        /* Node loads modules from its loop, but their own statements are not callbacks. */
        if (is_javascript && text_starts_with(function->name, "(top level)"))
            return false;
        under_libuv |= strcmp(function->name, "uv_run") == 0;
        in_callback |= (under_libuv && is_javascript) || is_asyncio_handle(function);
    }
    return in_callback;
}
