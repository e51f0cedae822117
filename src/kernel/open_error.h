/* Says why the kernel refuses perf events, and what mends it. */
#pragma once

#include "base/error.h"
#include "events/machine.h"
#include "kernel/kernel.h"

/* Words the failure of an open at `place` with `error_number` (positive): the paranoid level, a
 * seccomp filter, another user's process, a setuid program, no such process, too few descriptors.
 * Returns false, like error_set. */
bool open_error_explain(const struct machine *machine, struct perf_place place, int error_number,
                        struct error *err);

/* What decides whether this process may use perf events. */
struct privileges {
    long long paranoid;
    bool has_perf_events; /* the kernel was built with them */
    unsigned uid;
    /* Capabilities that the kernel honours for perf events: none in a user namespace. */
    bool perfmon;
    bool sys_admin;
    bool sys_ptrace;
    bool ipc_lock;
    bool user_namespace;
    bool seccomp; /* a filter is in force, which may or may not refuse perf events */
};

struct privileges privileges_read(const struct machine *machine);
