/* Any interval of a recording file, read again on demand, so that the dashboard can step through a
 * long one in bounded memory. */
#pragma once

#include "model/snapshot.h"

struct recall;

/* Borrows the descriptor, and leaves its position alone. */
struct recall *recall_create(int fd);
void recall_destroy(struct recall *recall); /* NULL is fine */

/* The caller releases it. NULL if the recording has no such tick. */
const struct snapshot *recall_tick(struct recall *recall, uint64_t sequence);
