/* Gives links and ended waits their stacks, and locks their names. */
#pragma once

#include "collect/analyser/analyser_queue.h"
#include "collect/analyser/emit_symbols.h"

/* Where each thread was last seen. The analyser keeps the first two up to date. */
struct thread_places {
    struct map blocked; /* thread → the stack where it last blocked, paired with the reason */
    struct map running; /* thread → the stack of its last leading sample */
    struct map ids;     /* tid → thread, of those that live */
    struct map tids;    /* and back */
    struct map objects; /* the names that links have had, by their hashes */
};

void thread_places_update(struct thread_places *places, const struct thread_record *thread);
void emit_link(struct emitted_symbols *emitted, struct thread_places *places,
               const struct queue_link *seen);
void emit_wait_end(const struct emitted_symbols *emitted, const struct thread_places *places,
                   struct record record);
void thread_places_free(struct thread_places *places);
