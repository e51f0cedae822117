/* Tries events on perftop itself, for the planner, the event list and --doctor. */
#pragma once

#include "events/machine.h"
#include "events/prober.h"
#include "kernel/kernel.h"

/* Both must outlive the prober. */
struct prober *probe_create(const struct kernel *kernel, const struct machine *machine);
void probe_destroy(struct prober *prober);
