/* The evidence that perftop turns on by itself: one table says which sign calls for each kind, and
 * what it costs. Evidence comes on once its sign has lasted for two looks, and goes off once the
 * sign has been gone for some seconds, or as soon as it costs too much. While it is on, the
 * overhead budget thins it like anything else. */
#pragma once

#include "base/measure/evidence_kind.h"
#include "collect/descriptors/open_list.h"
#include "collect/evidence/signs.h"

/* The sets are of enum evidence_kind. */
struct automatic_evidence {
    uint32_t allowed; /* none with --no-auto; less what the user turned off or would not open */
    uint32_t on;
    uint32_t resting;                  /* kept off for now, since it has outrun the budget */
    uint32_t showing;                  /* the signs at the last look */
    uint64_t shown_ns[EVIDENCE_COUNT]; /* when each last showed twice running */
    struct sign_reader reader;
    bool memory_rises; /* the caller keeps this sign up to date */
    bool many_births;  /* at the last look */
    bool spawns;       /* so much that waits must do without their tracepoint */
    bool has_wakers;   /* it has had several threads, outside a storm of births */
    uint64_t spawns_until_ns;
    uint64_t trial_ends_ns; /* until then, evidence that costs too much may be on, */
    uint64_t next_trial_ns; /* and by this time that has been made up for */
    uint64_t first_ns;
    uint64_t ready_ns; /* a call after this looks, */
    uint64_t due_ns;   /* and one should come by this */
};

/* Looks at the target if a look is due. Returns whether `on` changed. `overhead_limit` is the
 * budget's: a slowdown such as 0.05, or 0 for none. */
bool automatic_look(struct automatic_evidence *automatic, struct tasks *tasks,
                    double overhead_limit);
/* The deciding half of a look. */
void automatic_decide(struct automatic_evidence *automatic, const struct signs *signs,
                      uint64_t now);
/* Whether the waits that it turns on take the tracepoint of wakes. A lone thread has nobody in the
 * target to wake it, and would pay for the tracepoint if it began to start threads. */
bool automatic_samples_wakes(const struct automatic_evidence *automatic);
void automatic_forbid(struct automatic_evidence *automatic, uint32_t kinds);

/* What to open: the choice that was asked for, with what each of these kinds needs. */
struct sampling_choice automatic_choice(struct sampling_choice asked, uint32_t kinds);
