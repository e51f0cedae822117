/* A semaphore or a bare futex may be a lock, or a queue of work. Behind a lock, the threads that
 * wait also wake one another, as each has its turn. The workers of an idle pool do not. */
#pragma once

#include "model/diagnose/wait_graph/wait_links.h"

bool site_is_semaphore_or_futex(const struct wait_site *site);
/* Sets `as_lock` in the links to those that serve as locks, by their wakes or by their names. */
void unowned_locks_mark(struct wait_links *links, const struct judged_waits *judged);
