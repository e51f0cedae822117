/* CPython. */
#include "base/runtimes/python.h"

#include <string.h>

#include "base/runtimes/runtime.h"

static const struct wait_sign wait_signs[] = {
    {"take_gil", NATURE_GIL, "the GIL"},
    {"PyThread_acquire_lock", NATURE_LOCK_OR_WORK, "Lock.acquire"},
    {"Mutex_Lock", NATURE_LOCK_OR_WORK, "Lock.acquire"},
    {"threading.py:join", NATURE_WORK, "Thread.join"},
    {"threading.py:_shutdown", NATURE_WORK, "Thread.join"},
    {"threading.py:wait", NATURE_WORK, "Condition.wait"},
    {"_base.py:result", NATURE_WORK, "Future.result"},
    {"_queue_SimpleQueue", NATURE_WORK, "Queue.get"},
    {"queue.py:get", NATURE_WORK, "Queue.get"},
    {"queue.py:put", NATURE_WORK, "Queue.put"},
    {"queue.py:join", NATURE_WORK, "Queue.join"},
    {"py::Condition.wait", NATURE_WORK, "Condition.wait"},
    {"pysleep", NATURE_WORK, "time.sleep"},
    {"time_sleep", NATURE_WORK, "time.sleep"},
    {0},
};

const struct runtime runtime_python = {
    .wait_signs = wait_signs,
    .programs = NAMES("python"),
    .libraries = NAMES("libpython"),
    .own_parts = NAMES("/threading.py", "/queue.py"),
    .tier_prefixes = NAMES("py::"),
    .tier_marks = "",
    .samples_per_read = 4,
    .jit_files = NAMES("python3", "libpython3"),
    .jit_hint = "start python with -X perf",
};

bool python_owns_path(const char *path)
{
    return names_occur_in(NAMES("/lib/python3.", "/lib64/python3.", "<frozen "), path) &&
           !strstr(path, "-packages/");
}
