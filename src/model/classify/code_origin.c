#include "model/classify/code_origin.h"

#include "base/runtimes/runtime.h"
#include "base/text/text.h"

static const char *const *const system_files =
    NAMES("libc.so", "libc-", "libpthread", "libstdc++", "libc++", "ld-", "libgcc_", "librt", "[");
static const char *const *const generated_code = NAMES("[jit", "[java]");
/* Standard libraries that are compiled into the program: C++'s, Rust's, and Go's way to the kernel.
 */
static const char *const *const system_scopes =
    NAMES("std::", "absl::", "AbslInternal", "__gthread_",
          "__gnu_cxx::", "core::", "<std::", "<&std::", "<core::", "syscall.",
          "runtime/internal/syscall.", "internal/runtime/syscall", "internal/poll.", "os.(*File).",
          "net.(*conn).", "[");

enum code_origin code_origin_of(const char *function, bool nameless, const char *file)
{
    if (names_start(generated_code, file) && !text_starts_with(function, "[unverified ")) {
        const bool own = text_starts_with(function, "[stub] ") || runtime_owns_generated(function);
        return nameless ? ORIGIN_SYSTEM : own ? ORIGIN_RUNTIME : ORIGIN_PROGRAM;
    }
    if (names_start(system_files, file) || names_start(system_scopes, function))
        return ORIGIN_SYSTEM;
    return runtime_owns_file(file) ? ORIGIN_RUNTIME : ORIGIN_PROGRAM;
}
