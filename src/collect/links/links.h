/* Follows waits to whoever can end them. Some fifty times a second it looks at the blocked threads
 * through /proc: what each waits on, who holds that or is at its other end, and what that one is
 * doing at the same moment. Each look stands for the time since the last. It runs no code in the
 * target, sees at most 64 threads at a time, and slows down as looks grow costly. */
#pragma once

#include "collect/links/other_end.h"
#include "collect/notices.h"
#include "kernel/decode.h"

struct link_tracker {
    struct tasks *tasks;
    struct notices *notices;
    struct end_finder ends;
    uint64_t looked_ns;
    uint64_t due_ns;
    size_t next_thread;
};

/* Call it with the rings just drained. Returns when to call again, or 0 if it is not `on`. */
uint64_t links_look(struct link_tracker *links, bool on);
/* Reports the length of the wait that the thread is in, which ends at this time. */
void links_end_wait(struct link_tracker *links, struct thread *thread, uint64_t now);
void links_free(struct link_tracker *links);

/* Starts a link in the queue, for the caller to complete. `other` may be 0. */
struct queue_link *links_add(struct tasks *tasks, struct thread *waiter, enum link_kind kind,
                             pid_t other);
