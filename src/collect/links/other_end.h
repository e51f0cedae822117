/* Finds the process at the other end of a descriptor: of a pipe or socket, or the holder of a lock
 * on the same file. That takes a search of /proc, so answers are kept, and searches are rationed.
 */
#pragma once

#include "base/measure/link_kind.h"
#include "collect/links/blocked_call.h"
#include "collect/tasks/tasks.h"

enum {
    END_NAME_SIZE = 256
};

struct other_end {
    enum link_kind kind;
    char name[END_NAME_SIZE]; /* a path, an address, "pipe" or "socket" */
    pid_t pid;                /* 0 if it is not known, or is the waiting process itself */
};

/* A zeroed one is ready. */
struct end_finder {
    struct map known;   /* to a struct known_end */
    struct map crowded; /* tid → until when its polls are passed over, for their size */
    uint64_t spent_ns;  /* limits searching, which pauses while this is well past the present */
};

struct other_end other_end_find(struct end_finder *finder, const struct tasks *tasks,
                                const struct thread *thread, const struct blocked_call *call);
void end_finder_free(struct end_finder *finder);
