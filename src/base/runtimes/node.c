/* Node, and the V8 engine within it. */
#include "base/runtimes/runtime.h"

static const struct wait_sign wait_signs[] = {
    {"FutexEmulation::Wait", NATURE_WORK, "Atomics.wait"},
    {"SyncProcessRunner::", NATURE_WORK, "spawnSync"},
    {"PlatformWorkerThread", NATURE_HOUSEKEEPING, NULL},
    {"DelayedTaskScheduler::", NATURE_HOUSEKEEPING, NULL},
    {"StartIoThreadMain", NATURE_HOUSEKEEPING, NULL},
    {0},
};

const struct runtime runtime_node = {
    .wait_signs = wait_signs,
    .gc = {.functions = NAMES("v8::internal::Heap::CollectGarbage", "v8::internal::Scavenger",
                              "v8::internal::MarkCompact", "v8::internal::MinorMark",
                              "v8::internal::ConcurrentMarking", "v8::internal::IncrementalMarking",
                              "v8::internal::Sweeper", "v8::internal::Evacuat",
                              "v8::internal::PointersUpdatingJob"),
           .advice = "allocate less, keep less alive, or give young objects more room with "
                     "--max-semi-space-size=64"},
    .compilation = {.functions = NAMES("v8::internal::compiler::", "v8::internal::maglev::"),
                    .advice = "measure once it has warmed up; --trace-deopt shows what is compiled "
                              "again and again"},
    .programs = NAMES("node", "nodejs"),
    .libraries = NAMES("libnode.", "libuv."),
    .own_prefixes = NAMES("Builtin:", "BytecodeHandler:"),
    .own_parts = NAMES(" node:"),
    .script_parts = NAMES("Builtins_", "SyncProcessRunner::"),
    .tier_prefixes = NAMES("JS:", "LazyCompile:"),
    .tier_marks = "~^+*'",
    .samples_per_read = 2,
    .frames_on_stack = true,
    .jit_files = NAMES("node", "libnode.so"),
    .jit_hint = "start node with --perf-basic-prof",
};
