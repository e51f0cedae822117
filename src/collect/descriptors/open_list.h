/* What to open: the plan and the user's choices, as a list of event sets. A set is one thing that
 * is opened on every thread or CPU of the target, and that comes and goes without touching the
 * rest.
 */
#pragma once

#include "collect/rings/rings.h"
#include "events/plan.h"

enum event_set_kind {
    SET_TRACKER, /* forks, exits, names and mappings */
    SET_SWITCHES,
    SET_BLOCKS, /* the stack at each context switch */
    SET_WAKES,  /* some of the wakes, with the waker's stack */
    SET_SYSCALLS,
    SET_FAULTS, /* some page faults, with their addresses and stacks */
    SET_SAMPLER,
    SET_COUNTERS,
};

enum {
    SAMPLER_BOOST = 20 /* the most that a timer sampler's rate is multiplied by */
};

struct event_set_config {
    enum event_set_kind kind;
    enum ring_set ring_set; /* all but counters */
    enum sampler_role role;
    uint32_t reopenings; /* of a sampler, to change its period */
    bool counts;         /* a sampler that gives its event's total */
    unsigned boost;      /* above 1, a timer sampler runs so much faster, and only in windows */
    /* A group of counters, or one ring event's part on each PMU. Counters keep their group's id
     * when a member goes; a ring event that changes is a new set. */
    struct plan_group group;
};

/* See task_wakeup.h. */
enum wakeup_state {
    WAKEUP_NONE,
    WAKEUP_CLOSED,
    WAKEUP_OPEN,
};

struct syscall_tracepoints {
    uint64_t enter;
    uint64_t exit;
};

struct sampling_choice {
    enum call_graph call_graph; /* never AUTO */
    bool off_cpu;
    unsigned boost; /* for timer samplers; see budget.h */
    enum wakeup_state wakeup;
    bool launched;            /* a program may map thousands of pages as it starts */
    uint64_t wake_tracepoint; /* its id; 0 if wakes cannot be sampled */
    bool syscalls;
    struct syscall_tracepoints tracepoints; /* without them, calls are sampled */
    bool faults;
    uint32_t fault_period;
    unsigned samples_per_read; /* see runtime_watch.h */
};

struct open_list {
    VEC(struct event_set_config) sets; /* the tracker first, and the clock last */
    size_t ring_size[RING_SET_COUNT];  /* 0 for a ring set that nothing writes to */
    size_t thread_ring_size;
};

enum call_graph call_graph_method(enum call_graph wanted);
struct open_list open_list_make(const struct plan_view *plan, struct sampling_choice choice,
                                size_t cpu_count);
/* Shrinks the stack copies, so that a ring smaller than planned still holds enough samples. */
void open_list_fit_stacks(struct open_list *list, const struct rings *rings);

/* Its stack copies are for unwinding, and do not only mend a chain of frame pointers. */
bool event_set_copies_stacks(const struct event_set_config *config);
bool event_set_is_wakeup(const struct event_set_config *config);
/* A sampler of a software clock, whose timer is started and cancelled at each context switch. */
bool event_set_is_timer(const struct event_set_config *config);
/* A timer's samples for each second of CPU time while it is on, with its boost. */
double event_set_timer_rate(const struct event_set_config *config);
bool event_set_has_usual_rate(const struct event_set_config *config);
/* The highest boost that the kernel would not throttle. */
unsigned event_set_most_boost(const struct event_set_config *config, const struct machine *machine);
bool event_set_config_same(const struct event_set_config *a, const struct event_set_config *b);
