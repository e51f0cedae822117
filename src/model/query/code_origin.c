#include "model/query/code_origin.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text/text.h"

static bool starts_with_any(const char *name, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

/* In "int java.util.Random.nextInt(int)", what follows the return type. */
static const char *past_return_type(const char *name)
{
    const char *space = strchr(name, ' ');
    const char *arguments = strchr(name, '(');
    return space && arguments && space < arguments ? space + 1 : name;
}

static enum origin origin_of_generated(const struct function *function)
{
    static const char *const own[] = {
        "java.",       "jdk.",         "sun.",     "Ljava/",           "Ljdk/",  "Lsun/",
        "Interpreter", "StubRoutines", "Builtin:", "BytecodeHandler:", "[stub] "};
    static const char *const libraries[] = {" node:", "/threading.py", "/queue.py", "$$Lambda"};
    if (function->nameless)
        return ORIGIN_SYSTEM;
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (strstr(function->name, libraries[i]))
            return ORIGIN_RUNTIME;
    return starts_with_any(past_return_type(function->name), own, COUNT_OF(own)) ? ORIGIN_RUNTIME
                                                                                 : ORIGIN_PROGRAM;
}

static bool is_runtime(const char *module)
{
    static const char *const libraries[] = {"libjvm.",   "libjava.", "libjli.", "libnio.",
                                            "libpython", "libnode.", "libuv."};
    static const char *const programs[] = {"java", "node", "nodejs", "python"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const char *version = module + strnlen(module, strlen(programs[i]));
        if (text_starts_with(module, programs[i]) && !version[strspn(version, "0123456789.")])
            return true;
    }
    return starts_with_any(module, libraries, COUNT_OF(libraries));
}

enum origin origin_of(const struct function *function)
{
    static const char *const modules[] = {"libc.so", "libc-",   "libpthread", "libstdc++", "libc++",
                                          "ld-",     "libgcc_", "librt",      "["};
    static const char *const scopes[] = {"std::", "__gthread_", "__gnu_cxx::", "core::", "["};
    const char *module = function->module->name;
    if (function->module->kernel)
        return ORIGIN_KERNEL;
    if (text_starts_with(module, "[jit"))
        return origin_of_generated(function);
    if (starts_with_any(module, modules, COUNT_OF(modules)) ||
        starts_with_any(function->name, scopes, COUNT_OF(scopes)))
        return ORIGIN_SYSTEM;
    return is_runtime(module) ? ORIGIN_RUNTIME : ORIGIN_PROGRAM;
}
