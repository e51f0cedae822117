/* What a rule is given and what it makes, and the phrases that rules share. */
#pragma once

#include "base/buffer.h"
#include "model/diagnose/diagnosis.h"
#include "model/diagnose/subject_figures.h"
#include "model/diagnose/wait_graph/wait_links.h"

/* Percentages of the time. */
#define LEAST_WAITING 30
#define CPU_BOUND 80

struct inquiry {
    const struct snapshot *snapshot;
    enum window window;
    enum span span; /* the one whose counters go with the window */
    const struct judged_waits *judged;
    const struct subject_figures *whole; /* the figures of the whole target */
    const struct wait_links *links;
    const struct snapshot_thread *main_thread; /* NULL if there are no threads */
    uint32_t kinds_found; /* a set of KIND(): what the causes earlier in the table have found */
};

/* A reading as it is written. See struct diagnosis. */
struct finding {
    const struct snapshot_thread *thread;
    int32_t pid; /* of the process that it is about, if it is about no single thread */
    const struct function *function;
    uint64_t wait; /* the wait_site_place() of the wait that it tells of, or 0 */
    uint64_t lock; /* the wait_link_object_key() of the lock that it tells of, or 0 */
    double weight;
    uint32_t alike;
    bool aside; /* it holds, but is not the cause of the symptoms that its rule explains */
    struct buffer text;
    struct buffer next;
    struct buffer unseen;
};

struct findings {
    VEC(struct finding) all;
};

/* Adds one with empty texts. The pointer lasts until the next is added. `thread` may be NULL. */
struct finding *findings_add(struct findings *findings, const struct snapshot_thread *thread,
                             double weight);
void finding_free(struct finding *finding);

/* The thread's name, with its tid if others share the name; "the target" for NULL. */
void phrase_subject(struct buffer *out, const struct snapshot *snapshot,
                    const struct snapshot_thread *thread);
/* "71% of the time", or "95% of its 1.0 s" for a thread that saw only part of the span. */
void phrase_share(struct buffer *out, const struct subject_figures *figures, double percent);
/* `lead` and the function's name, if there is a function. */
void phrase_place(struct buffer *out, const char *lead, const struct function *function);
