/* Reads a function's source and disassembly in the background, since that can take seconds. One
 * job runs at a time; of those asked for meanwhile, only the last follows. Main thread only. */
#pragma once

#include "collect/session.h"

struct annotator;

struct annotator *annotator_create(struct session *session, struct error *err);
/* Waits for the job under way. NULL is fine. */
void annotator_destroy(struct annotator *annotator);

void annotator_request(struct annotator *annotator, uint32_t function);
int annotator_wakeup_fd(const struct annotator *annotator);
/* The finished listing, which the caller frees, or NULL. */
struct listing *annotator_take(struct annotator *annotator, uint32_t *function);
