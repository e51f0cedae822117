/* Where a stack cannot tell a lock from an empty queue, the times can: behind a lock, just one of
 * the threads is away at any moment, however many there are. */
#pragma once

#include "model/diagnose/blocking_or_idle.h"

/* Ranks such waits as stalls, and sets their `convoy`. */
void lock_convoy_mark(struct judged_waits *judged);
