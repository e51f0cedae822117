/* Tells when the target runs a language runtime whose memory names its functions. Samples then need
 * registers and a copy of the stack, and must reach the analyser before that memory moves on. */
#pragma once

#include "collect/tasks/tasks.h"

struct runtime_watch {
    bool enabled;
    unsigned samples_per_read; /* the fewest that any such runtime allows; 0 if there is none */
    uint64_t seen_ns;          /* when one was last alive */
    uint64_t looked_ns;
};

/* Before a command starts, so that its first samples are right. `command` holds its words. */
void runtime_watch_expect(struct runtime_watch *watch, const char *command, uint64_t now);
/* Returns whether `samples_per_read` changed. */
bool runtime_watch_look(struct runtime_watch *watch, struct tasks *tasks, uint64_t now);
