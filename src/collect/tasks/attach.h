/* Opens new event sets on the threads that exist now, exactly once each, while they go on spawning.
 *
 * A child inherits its parent's events early in a fork, and the FORK record comes late. So a child
 * whose fork overlapped the opening may hold all, some or none of them. If such a child stays
 * alive, its parent's events are closed, which takes back whatever it got, and both are opened
 * again. */
#pragma once

#include "collect/rings/ring_dispatch.h"

/* Opens the sets that are marked `attaching`. Short of descriptors it serves the busiest
 * threads first. It fails if a named process cannot be measured at all. */
bool attach_event_sets(struct dispatcher *dispatcher, struct error *err);
