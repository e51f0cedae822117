/* The links of a window: what each thread was seen to wait on, for whom, and who woke it. */
#pragma once

#include "base/measure/link_kind.h"
#include "model/diagnose/blocking_or_idle.h"

struct wait_link {
    const struct snapshot_thread *thread;
    uint32_t stack;
    enum link_kind kind;
    const char *object;
    int32_t other_tid; /* 0 if it is not known */
    const char *other_name;
    const struct snapshot_thread *other; /* NULL outside the target */
    uint32_t other_stack;
    enum wait_reason other_reason; /* REASON_NONE if it was running */
    bool as_lock;                  /* see unowned_locks.h */
    double ns;                     /* estimated; 0 for LINK_WAKE */
    double count;                  /* of looks, or of sampled wakes */
};

struct wait_links {
    VEC(struct wait_link) all;
    struct map wakers; /* thread and stack → the link to the thread that woke it most often */
};

struct wait_links wait_links_of(const struct snapshot *snapshot, enum window window);
void wait_links_free(struct wait_links *links);

/* Who usually ends a thread's waits at a stack, or NULL. */
const struct wait_link *wait_links_waker(const struct wait_links *links,
                                         const struct snapshot_thread *thread, uint32_t stack);
/* Equal for the links to one object. Only a file's name means the same in every process. */
uint64_t wait_link_object_key(const struct wait_link *link);
/* For how long the thread with this id was seen to wait on the object with this key. */
double wait_links_ns_on(const struct wait_links *links, uint32_t thread, uint64_t object);
/* How many of a thread's waits were seen to end in the window, by its id. The caller frees it. */
struct map waits_ended_by_thread(const struct snapshot *snapshot, enum window window);
