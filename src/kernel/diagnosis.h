/* Says why the kernel refuses perf events, and what mends it. */
#pragma once

#include "base/error.h"
#include "events/machine.h"
#include "kernel/kernel.h"

/* Words the failure of an open at `place` with `error_number` (positive): the paranoid level, a
 * seccomp filter, another user's process, a setuid program, no such process, too few descriptors.
 * Returns false, like error_set. */
bool diagnosis_explain(const struct machine *machine, struct perf_place place, int error_number,
                       struct error *err);
