/* CPython. */
#include "base/runtimes/runtime.h"

static const struct wait_sign wait_signs[] = {
    {"take_gil", NATURE_LOCK, "the GIL"},
    {"PyThread_acquire_lock", NATURE_LOCK_OR_WORK, "Lock.acquire"},
    {"py::Condition.wait", NATURE_WORK, "Condition.wait"},
    {"pysleep", NATURE_WORK, "time.sleep"},
    {0},
};

const struct runtime runtime_python = {
    .wait_signs = wait_signs,
    .programs = NAMES("python"),
    .libraries = NAMES("libpython"),
    .own_parts = NAMES("/threading.py", "/queue.py"),
    .samples_per_read = 1,
    .jit_files = NAMES("python3", "libpython3"),
    .jit_hint = "start python with -X perf",
};
