#include "kernel/probe.h"

#include <sched.h>
#include <stdlib.h>

#include "kernel/open_error.h"

enum {
    WORK_STEPS = 512,
    MOST_COUNTERS = 32,
    NEVER_REACHED = INT32_MAX, /* a precise event fits fewer counters, and must have a period */
    CPU_SETS = CPUSET_LIMIT / CPU_SETSIZE,
};

struct probe {
    struct prober prober;
    const struct kernel *kernel;
    const struct machine *machine;
};

static struct perf_place place_of(const struct probe *probe, const struct event_part *part,
                                  bool per_cpu)
{
    if (!per_cpu)
        return (struct perf_place){.tid = 0, .cpu = -1, .cgroup = -1};
    struct cpuset online;
    machine_online_cpus(probe->machine, &online);
    int cpu = cpuset_next(&online, -1);
    while (cpu >= 0 && part && part->cpus && !cpuset_has(part->cpus, cpu))
        cpu = cpuset_next(&online, cpu);
    return (struct perf_place){.tid = -1, .cpu = cpu, .cgroup = -1};
}

struct probe_trial {
    const struct kernel *kernel;
    const struct probe_member *members;
    int *fds;
    size_t opened;
};

struct trial_value {
    uint64_t count;
    uint64_t running;
};

/* With `run`, a group is pinned, so that it gets counters at once or is seen to fail. */
static int trial_open(struct probe_trial *trial, size_t count, struct perf_place place, bool run)
{
    trial->fds = xreallocarray(trial->fds, count, sizeof(*trial->fds));
    int leader = -1;
    for (; trial->opened < count; trial->opened++) {
        const struct probe_member *member = &trial->members[trial->opened];
        struct perf_event_attr attr = member->part.attr;
        attr.disabled = member->leads && !run;
        if (run) {
            attr = (struct perf_event_attr){.type = attr.type,
                                            .config = attr.config,
                                            .config1 = attr.config1,
                                            .config2 = attr.config2,
                                            .exclude_user = attr.exclude_user,
                                            .exclude_kernel = attr.exclude_kernel,
                                            .exclude_hv = attr.exclude_hv,
                                            .exclude_guest = attr.exclude_guest,
                                            .precise_ip = attr.precise_ip,
                                            .sample_period = attr.precise_ip ? NEVER_REACHED : 0,
                                            .pinned = member->leads && !member->flexible,
                                            .disabled = member->leads,
                                            .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING};
        }
        const int fd =
            trial->kernel->open(trial->kernel->context, &attr, place, member->leads ? -1 : leader);
        if (fd < 0)
            return -fd;
        trial->fds[trial->opened] = fd;
        leader = member->leads ? fd : leader;
    }
    return 0;
}

static void trial_close(struct probe_trial *trial)
{
    while (trial->opened)
        trial->kernel->close(trial->kernel->context, trial->fds[--trial->opened]);
    free(trial->fds);
}

/* A few microseconds of instructions, and of branches that no predictor can learn. */
static void do_work(void)
{
    volatile uint32_t taken = 0;
    uint32_t random = 1;
    for (int step = 0; step < WORK_STEPS; step++) {
        random = random * 1664525 + 1013904223;
        if (random >> 31)
            taken = taken + 1;
    }
}

/* False if its group is pinned and has no counters. */
static bool trial_read(const struct probe_trial *trial, size_t member, struct trial_value *out)
{
    return trial->kernel->read(trial->kernel->context, trial->fds[member], out, sizeof(*out)) > 0;
}

/* Away from the PMU's cores nothing runs, so only the opens could be judged. */
static enum probe_outcome trial_run(const struct probe_trial *trial, bool on_its_cores)
{
    const struct kernel *kernel = trial->kernel;
    for (size_t i = 0; i < trial->opened; i++)
        if (trial->members[i].leads)
            kernel->ioctl(kernel->context, trial->fds[i], PERF_EVENT_IOC_ENABLE, 0);
    do_work();
    enum probe_outcome outcome = PROBE_COUNTING;
    for (size_t i = 0; i < trial->opened; i++) {
        struct trial_value value = {0};
        if (!trial->members[i].leads)
            continue;
        if (!trial_read(trial, i, &value) || (on_its_cores && !value.running))
            return PROBE_STARVED;
        if (i == 0 && value.running && !value.count)
            outcome = PROBE_SILENT;
    }
    return outcome;
}

static int probe_open(void *context, const struct probe_member *members, size_t count, bool per_cpu)
{
    const struct probe *probe = context;
    struct probe_trial trial = {.kernel = probe->kernel, .members = members};
    const int error_number =
        trial_open(&trial, count, place_of(probe, &members[0].part, per_cpu), false);
    trial_close(&trial);
    return error_number;
}

static bool move_to(const struct cpuset *cpus, cpu_set_t before[CPU_SETS])
{
    cpu_set_t wanted[CPU_SETS];
    CPU_ZERO_S(sizeof(wanted), wanted);
    for (int cpu = cpuset_next(cpus, -1); cpu >= 0; cpu = cpuset_next(cpus, cpu))
        CPU_SET_S((size_t)cpu, sizeof(wanted), wanted);
    return sched_getaffinity(0, sizeof(wanted), before) == 0 &&
           sched_setaffinity(0, sizeof(wanted), wanted) == 0;
}

static enum probe_outcome probe_run(void *context, const struct probe_member *members, size_t count)
{
    const struct probe *probe = context;
    /* One core type's events count only while this thread runs on such a core. */
    const struct cpuset *cpus = members[0].part.cpus;
    cpu_set_t before[CPU_SETS];
    const bool moved = cpus && move_to(cpus, before);
    struct probe_trial trial = {.kernel = probe->kernel, .members = members};
    const enum probe_outcome outcome = trial_open(&trial, count, place_of(probe, NULL, false), true)
                                           ? PROBE_REFUSED
                                           : trial_run(&trial, moved || !cpus);
    trial_close(&trial);
    if (moved)
        sched_setaffinity(0, sizeof(before), before);
    return outcome;
}

static struct counter_census probe_fill(void *context, const struct event_part *part)
{
    const struct probe *probe = context;
    const struct kernel *kernel = probe->kernel;
    cpu_set_t before[CPU_SETS];
    const bool moved = part->cpus && move_to(part->cpus, before);
    struct probe_member copies[MOST_COUNTERS];
    struct probe_trial trial = {.kernel = kernel, .members = copies};
    struct counter_census census = {0};
    struct trial_value value = {0};
    for (; census.free < MOST_COUNTERS; census.free++) {
        copies[census.free] = (struct probe_member){.part = *part, .leads = true};
        if (trial_open(&trial, census.free + 1, place_of(probe, NULL, false), true) ||
            kernel->ioctl(kernel->context, trial.fds[census.free], PERF_EVENT_IOC_ENABLE, 0) < 0 ||
            !trial_read(&trial, census.free, &value))
            break;
    }
    do_work();
    while (census.working < census.free && trial_read(&trial, census.working, &value) &&
           value.count)
        census.working++;
    trial_close(&trial);
    if (moved)
        sched_setaffinity(0, sizeof(before), before);
    return census;
}

static void probe_explain(void *context, int error_number, bool per_cpu, struct error *err)
{
    const struct probe *probe = context;
    open_error_explain(probe->machine, place_of(probe, NULL, per_cpu), error_number, err);
}

struct prober *probe_create(const struct kernel *kernel, const struct machine *machine)
{
    struct probe *probe = xcalloc(1, sizeof(*probe));
    *probe = (struct probe){
        .prober = {.context = probe,
                   .open = probe_open,
                   .run = probe_run,
                   .fill = probe_fill,
                   .explain = probe_explain},
        .kernel = kernel,
        .machine = machine,
    };
    return &probe->prober;
}

void probe_destroy(struct prober *prober)
{
    if (prober)
        free(prober->context);
}
