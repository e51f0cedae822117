/* Follows system calls. With privileges it traces each one for as long as the budget lasts. Past
 * that it traces in bursts, and between them only counts; if even counting costs too much, it
 * counts for a part of the time. Without privileges it samples, as syscall_returns.h describes. */
#pragma once

#include "collect/syscalls/syscall_objects.h"
#include "collect/tasks/target_state.h"
#include "kernel/decode.h"

enum syscall_phase {
    PHASE_OFF,
    PHASE_TRACING,
    PHASE_COUNTING,
    PHASE_RESTING, /* the rate that was last counted is taken to hold */
    PHASE_SAMPLING,
};

struct syscall_tracer {
    struct target_state *target;
    double budget; /* the share of the target's time that it may cost; 0 for no limit */

    enum syscall_phase phase;
    double trace_share;  /* of the time, that tracing may cost */
    uint64_t phase_ns;   /* when it began */
    uint64_t settled_ns; /* the calls until then are accounted for */
    double phase_calls;
    double phase_cpu_ns;
    double cpu_ns_per_call; /* as last counted, less what counting costs */
    double bare_call_ns;    /* the cheapest call, before the tracepoints were opened */
    double open_cost_ns;    /* what they add to every call by being open */
    uint64_t opened_ns;
    uint64_t paid_ns; /* when the budget will have made up for all that it has cost */
    double credit_ns; /* what tracing may still cost */
    uint64_t credited_ns;
    uint64_t traced; /* since `settled_ns` */
    bool lost;       /* records, since then */
    struct map open_calls;
    struct map io;
    struct syscall_objects objects;
};

/* Call it before the sets are opened. */
struct syscall_tracepoints syscall_tracer_prepare(struct syscall_tracer *tracer);
/* Whether it has outrun the budget, so that its sets should be closed for now. */
bool syscall_tracer_must_close(const struct syscall_tracer *tracer);

/* Takes a sample of a set of kind SET_SYSCALLS. */
void syscall_tracer_take(struct syscall_tracer *tracer, const struct event_set *set,
                         struct thread *thread, const struct kernel_record *record);
void syscall_tracer_lose(struct syscall_tracer *tracer);
/* Call these two with the rings just drained. The first returns when to call it again, or 0. The
 * second accounts for all calls so far, as a tick needs. */
uint64_t syscall_tracer_work(struct syscall_tracer *tracer, uint32_t asked_evidence);
void syscall_tracer_settle(struct syscall_tracer *tracer);
void syscall_tracer_free(struct syscall_tracer *tracer);
