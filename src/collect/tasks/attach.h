/* Opens new layers on the threads that exist now, exactly once each, while they go on spawning.
 *
 * A child inherits its parent's events early in a fork, and the FORK record comes late. So a child
 * whose fork overlapped the opening may hold all, some or none of them. If such a child stays
 * alive, its parent's taps are closed, which takes back whatever it got, and both are opened
 * again. */
#pragma once

#include "base/error.h"
#include "collect/tasks/target_state.h"

/* Deals with the layers that are marked `attaching`. Short of descriptors it serves the busiest
 * threads first. It fails if a named process cannot be measured at all. */
bool attach_layers(struct watch *watch, struct error *err);
