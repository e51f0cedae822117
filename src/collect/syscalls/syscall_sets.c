#include "collect/syscalls/syscall_sets.h"

#include <unistd.h>

#include "base/number.h"
#include "base/os/clock.h"
#include "collect/syscalls/syscall_step.h"
#include "kernel/decode.h"
#include "kernel/tracefs.h"

enum {
    TRACE_RING = 8 << 20,
    RETURNS_RING = 1 << 20,
    WHOLE_STACK = 12 << 10, /* printf on an unbuffered stream alone takes 10 KiB */
    TRIALS = 16,
    CALLS_IN_A_TRIAL = 32,
    /* Primes, so that neither keeps step with a loop. */
    CALLS_PER_WHOLE_STACK = 1009,
    RETURNS_PERIOD_NS = 499979,
};

/* The kernel asks the same of a record of namespaces as of a tracepoint's data. Trying a
 * tracepoint itself would cost a grace period when it is closed. */
static bool may_trace(const struct machine *machine, struct fd_budget *descriptors)
{
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .disabled = 1, .namespaces = 1};
    int fd = fd_budget_open(descriptors, &attr, (struct perf_place){0, -1, -1}, -1);
    if (fd < 0)
        return machine_setting(machine, "perf_event_paranoid", 2) < 0;
    fd_budget_close(descriptors, &fd);
    return true;
}

struct syscall_tracepoints syscall_tracepoints_find(const struct machine *machine,
                                                    struct fd_budget *descriptors)
{
    const struct syscall_tracepoints found = {tracefs_event_id(machine, "raw_syscalls/sys_enter"),
                                              tracefs_event_id(machine, "raw_syscalls/sys_exit")};
    return found.enter && found.exit && may_trace(machine, descriptors)
               ? found
               : (struct syscall_tracepoints){0};
}

static void add_set(struct open_list *list, enum syscall_set which, struct perf_event_attr attr)
{
    if (attr.sample_stack_user && symbolizer_register_mask()) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr.sample_regs_user = symbolizer_register_mask();
    }
    decode_prepare(&attr);
    struct event_set_config config = {.kind = SET_SYSCALLS,
                                      .ring_set = RINGS_SYSCALLS,
                                      .group = {.id = which, .member_count = 1}};
    config.group.members[0].part.attr = attr;
    vec_push(&list->sets, config);
}

void syscall_sets_add(struct open_list *list, struct syscall_tracepoints tracepoints)
{
    list->ring_size[RINGS_SYSCALLS] = tracepoints.enter ? TRACE_RING : RETURNS_RING;
    if (!tracepoints.enter) {
        add_set(list, SYSCALL_SET_RETURNS,
                (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = RETURNS_PERIOD_NS,
                                         .sample_stack_user = WHOLE_STACK,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1});
        return;
    }
    add_set(
        list, SYSCALL_SET_CLOCK,
        (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK});
    struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT,
                                   .config = tracepoints.enter,
                                   .sample_period = CALLS_PER_WHOLE_STACK,
                                   .sample_stack_user = WHOLE_STACK};
    add_set(list, SYSCALL_SET_TOTAL, attr);
    attr.sample_period = 1;
    attr.sample_type = PERF_SAMPLE_RAW;
    attr.sample_stack_user = SYSCALL_STACK_TOP;
    add_set(list, SYSCALL_SET_ENTRIES, attr);
    attr.config = tracepoints.exit;
    attr.sample_stack_user = 0;
    add_set(list, SYSCALL_SET_EXITS, attr);
}

struct event_set *syscall_set_find(const struct event_sets *sets, enum syscall_set which)
{
    vec_each_pointer (set, &sets->all)
        if (set->config.kind == SET_SYSCALLS && set->config.group.id == which)
            return set;
    return NULL;
}

void syscall_set_switch(struct event_sets *sets, enum syscall_set which, bool on)
{
    struct event_set *set = syscall_set_find(sets, which);
    if (set)
        event_sets_rest(sets, set, !on);
}

static uint64_t read_gain(const struct kernel *kernel, struct event_fds *fds)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < fds->count; i++) {
        struct event_fd *slot = &fds->slots[i];
        uint64_t value = 0;
        if (slot->fd >= 0)
            kernel->read(kernel->context, slot->fd, &value, sizeof(value));
        const uint64_t gain = saturating_sub(value, slot->last.raw);
        slot->last.raw += gain;
        sum += gain;
    }
    return sum;
}

uint64_t syscall_set_count(const struct event_sets *sets, enum syscall_set which)
{
    const struct event_set *set = syscall_set_find(sets, which);
    uint64_t sum = 0;
    if (!set)
        return 0;
    vec_each_pointer (fds, &set->inherited_fds)
        sum += read_gain(sets->descriptors.kernel, fds);
    map_each (own, &set->own)
        sum += read_gain(sets->descriptors.kernel, own->pointer);
    return sum;
}

double syscall_measure_ns(void)
{
    uint64_t least = UINT64_MAX;
    for (int trial = 0; trial < TRIALS; trial++) {
        const uint64_t began = clock_now();
        for (int call = 0; call < CALLS_IN_A_TRIAL; call++)
            getppid();
        const uint64_t took = clock_now() - began;
        least = took < least ? took : least;
    }
    return (double)least / CALLS_IN_A_TRIAL;
}
