/* Reads a function's source and disassembly in the background, since that can take seconds. One
 * job runs at a time; of those asked for meanwhile, only the last follows. Main thread only. */
#pragma once

#include "collect/session.h"
#include "model/snapshot.h"

struct annotator;

/* Without a session it serves a replay, and also looks for binaries under `symfs`, if given. */
struct annotator *annotator_create(struct session *session, const char *symfs, struct error *err);
/* Waits for the job under way. NULL is fine. */
void annotator_destroy(struct annotator *annotator);

/* In a replay, functions are those of the latest snapshot. NULL is fine for the annotator. */
void annotator_take_snapshot(struct annotator *annotator, const struct snapshot *snapshot);
void annotator_request(struct annotator *annotator, uint32_t function);
int annotator_wakeup_fd(const struct annotator *annotator);
/* The finished listing, which the caller frees, or NULL. */
struct listing *annotator_take(struct annotator *annotator, uint32_t *function);
