#include "base/os/optional_library.h"

#include <string.h>

static const struct {
    const char *name; /* as in the Makefile */
    const char *loss;
} libraries[OPTIONAL_LIBRARY_COUNT] = {
    [LIBRARY_CAPSTONE] = {"capstone", "arm64 code is not disassembled, and x86 code only by zydis"},
    [LIBRARY_DEBUGINFOD] = {"libdebuginfod", "debug information is not downloaded"},
    [LIBRARY_EVENT] = {"libevent", "--listen does not work"},
    [LIBRARY_IBERTY] = {"libiberty", "C++, Rust and D names stay mangled"},
    [LIBRARY_PFM] = {"libpfm", "the CPU's own event names come only from an installed perf"},
    [LIBRARY_TSM] = {"libtsm", "a program's output is shown only on exit"},
    [LIBRARY_ZYDIS] = {"zydis", "some AVX-512 instructions are not disassembled"},
};

bool optional_library_check(enum optional_library library, struct error *err)
{
    for (const char *const *absent = absent_libraries; *absent; absent++)
        if (strcmp(*absent, libraries[library].name) == 0)
            return error_set(
                err,
                linked_statically ? "use a perftop that is not linked statically"
                                  : "install its development package, and build perftop again",
                "perftop was built without %s, so %s", *absent, libraries[library].loss);
    return true;
}
