#include "base/runtimes/runtime.h"

#include <string.h>

#include "base/text/text.h"

#define HINT_ONLY(hint, ...)                                                                       \
    &(const struct runtime)                                                                        \
    {                                                                                              \
        .jit_files = NAMES(__VA_ARGS__), .jit_hint = (hint)                                        \
    }

/* Where a process holds several, the first gives the hint. */
const struct runtime *const runtimes[] = {
    &runtime_java,
    &runtime_node,
    HINT_ONLY("start deno with --v8-flags=--perf-basic-prof", "deno"),
    HINT_ONLY("start it with DOTNET_PerfMapEnabled=1", "libcoreclr.so"),
    HINT_ONLY("start mono with --jitmap", "libmono"),
    HINT_ONLY("start erl with +JPperf map", "beam.smp"),
    &runtime_python,
    HINT_ONLY("start ruby, from 3.3, with --yjit-perf", "ruby", "libruby"),
    HINT_ONLY("start php with -d opcache.jit_debug=0x10", "php", "libphp"),
    HINT_ONLY("build LuaJIT with -DLUAJIT_USE_PERFTOOLS, or run `luajit -jp SCRIPT`", "luajit",
              "libluajit"),
    HINT_ONLY("start julia with ENABLE_JITPROFILING=1", "libjulia"),
    HINT_ONLY("start wasmtime with --profile=perfmap", "wasmtime"),
    NULL,
};

bool names_start(const char *const *prefixes, const char *name)
{
    while (prefixes && *prefixes && !text_starts_with(name, *prefixes))
        prefixes++;
    return prefixes && *prefixes;
}

bool names_occur_in(const char *const *parts, const char *name)
{
    while (parts && *parts && !strstr(name, *parts))
        parts++;
    return parts && *parts;
}

const struct wait_sign *wait_sign_find(const struct wait_sign *signs, const char *function)
{
    for (; signs && signs->part; signs++)
        if (strstr(function, signs->part))
            return signs;
    return NULL;
}

bool names_are_program(const char *const *programs, const char *name)
{
    for (const char *const *program = programs; program && *program; program++) {
        const char *version = name + strnlen(name, strlen(*program));
        if (text_starts_with(name, *program) && !version[strspn(version, "0123456789.")])
            return true;
    }
    return false;
}

bool runtime_owns_file(const char *name)
{
    for (const struct runtime *const *each = runtimes; *each; each++)
        if (names_are_program((*each)->programs, name) || names_start((*each)->libraries, name))
            return true;
    return false;
}

const struct runtime *runtime_read_from(const char *path)
{
    const char *name = text_base_name(path);
    for (const struct runtime *const *each = runtimes; *each; each++) {
        const bool is_core =
            names_start((*each)->libraries, name) && names_start((*each)->jit_files, name);
        if ((*each)->samples_per_read && (is_core || names_are_program((*each)->programs, name)))
            return *each;
    }
    return NULL;
}

bool runtime_owns_generated(const char *function)
{
    /* A return type may come first, as in "int java.util.Random.nextInt(int)". */
    const char *space = strchr(function, ' ');
    const char *arguments = strchr(function, '(');
    const char *name = space && arguments && space < arguments ? space + 1 : function;
    for (const struct runtime *const *each = runtimes; *each; each++)
        if (names_occur_in((*each)->own_parts, function) ||
            names_start((*each)->own_prefixes, name))
            return true;
    return false;
}

const char *runtime_past_tier(const char *function)
{
    for (const struct runtime *const *each = runtimes; *each; each++) {
        for (const char *const *prefix = (*each)->tier_prefixes; prefix && *prefix; prefix++) {
            const char *rest = function + strnlen(function, strlen(*prefix));
            if (text_starts_with(function, *prefix))
                return rest + strspn(rest, (*each)->tier_marks);
        }
    }
    return function;
}
