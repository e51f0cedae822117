/* Any interval of a recording file, read again on demand, so that the dashboard can step through a
 * long one in bounded memory. */
#pragma once

#include "model/snapshot.h"

struct replay_seek;

/* Borrows the descriptor, and leaves its position alone. */
struct replay_seek *replay_seek_create(int fd);
void replay_seek_destroy(struct replay_seek *seek); /* NULL is fine */

/* The caller releases it. NULL if the recording has no such tick. */
const struct snapshot *replay_seek_tick(struct replay_seek *seek, uint64_t sequence);
