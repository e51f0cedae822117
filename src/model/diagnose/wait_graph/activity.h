/* What a thread that others wait for is doing, and the words for it. */
#pragma once

#include "model/diagnose/rules/finding.h"
#include "model/diagnose/wait_graph/heaviest.h"
#include "model/diagnose/wait_graph/wait_links.h"

struct activity {
    enum wait_reason reason;         /* REASON_NONE: it runs. REASON_UNKNOWN: nothing prevails */
    const struct function *function; /* or NULL */
    double percent;                  /* of the time */
};

/* Sums activities. A zeroed one is empty. */
struct activity_sums {
    VEC(struct activity) all;
};

/* What the other party of a link was doing at the time. */
void activity_add_link(struct activity_sums *tally, const struct inquiry *inquiry,
                       const struct wait_link *link);
/* What a thread does when it is not waiting for a lock or a queue. */
void activity_add_thread(struct activity_sums *tally, const struct inquiry *inquiry,
                         const struct snapshot_thread *thread);
/* The activity that makes up most of the tally, which is left empty. */
struct activity activity_take_dominant(struct activity_sums *tally);

/* The innermost function of a wait's stack that is not just a wrapper for waiting, or NULL. */
const struct function *wait_function(const struct snapshot *snapshot, uint32_t stack);
/* The site of one of the window's waits; an empty one for any other stack. */
const struct wait_site *site_at(const struct inquiry *inquiry, uint32_t stack);
/* Whether the site is a lock of the program's, as against its interpreter's. */
bool site_is_lock(const struct wait_site *site);
bool is_for_lock_or_disk(const struct thread_wait *wait);
double percent_of_window(const struct inquiry *inquiry, double ns);

/* " sleeps in flush_table" or " waits for the disk", after `lead`; nothing if it is not known. */
void phrase_activity(struct buffer *out, const char *lead, struct activity activity);
/* The other party's name, with its id unless it is a thread that its name identifies. */
void phrase_other(struct buffer *out, const struct snapshot *snapshot,
                  const struct wait_link *link);
/* "worker-1 waits" or "worker-1 and 2 more wait". */
void phrase_waiters(struct buffer *out, const struct snapshot *snapshot,
                    const struct snapshot_thread *first, size_t count);
/* A lock's name, an address, or the last part of a long path. */
void phrase_object(struct buffer *out, const char *object);
/* The same as a noun: "queue_lock", "the lock on a.db", "a lock". */
void phrase_lock(struct buffer *out, const char *object);
