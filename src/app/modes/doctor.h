/* --doctor: what works on this machine, what does not, and the command that mends each. */
#pragma once

#include "base/buffer.h"
#include "events/machine.h"
#include "kernel/kernel.h"

/* Adds the report to `out`. Returns false if perf events cannot be used at all. */
bool doctor_report(const struct machine *machine, const struct kernel *kernel, struct buffer *out);
