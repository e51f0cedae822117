/* Tells when the target runs a language runtime whose memory names its functions. Samples then need
 * registers and a copy of the stack, and must reach the analyser before that memory moves on.
 *
 * Wake-ups are most of what that costs. So where a runtime's frames are in the copy, samples gather
 * into batches, for as long as reading them late leaves no frame unverified. */
#pragma once

#include "collect/descriptors/sample_periods.h"
#include "collect/rings/ring_dispatch.h"

struct runtime_watch {
    bool enabled;
    unsigned samples_per_read; /* the fewest that any such runtime allows; 0 if there is none */
    uint64_t seen_ns;          /* when one was last alive */
    uint64_t looked_ns;
    bool frames_on_stack; /* for every such runtime */
    uint64_t mapped_ns;   /* when a process last mapped one */
    uint64_t unverified;  /* stacks, so far */
    uint64_t prompt_until_ns;
    uint64_t samples; /* the interval's, when a batch was last considered */
};

/* Before a command starts, so that its first samples are right. `command` holds its words. */
void runtime_watch_expect(struct runtime_watch *watch, const char *command, uint64_t now);
/* Returns whether `samples_per_read` changed. */
bool runtime_watch_look(struct runtime_watch *watch, struct tasks *tasks, uint64_t now);
/* After the rings were read: for how long samples may now gather without waking perftop, or 0. */
uint64_t runtime_watch_batch_ns(struct runtime_watch *watch, const struct dispatcher *dispatcher,
                                const struct sample_periods *periods, uint64_t now);
