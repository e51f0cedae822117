/* CPUs or a cgroup as the target: each event set is opened once on each CPU. */
#pragma once

#include "collect/descriptors/event_sets.h"
#include "target/proc_machine.h"

struct target_cpu {
    int cpu;
    int probe_fd;         /* a dummy event whose time stops for good if the CPU goes offline */
    struct cpu_time last; /* from /proc/stat */
    struct cpu_time gain; /* while measuring, in this interval */
};

struct cpus {
    const struct machine *machine;
    struct event_sets *sets;
    struct cpuset wanted;
    bool all;
    int cgroup; /* a descriptor, or -1 */
    VEC(struct target_cpu) open;
    struct cpu_times times;
    uint64_t read_ns; /* how long it last took to read the counters */
};

/* Set `machine` and `sets` first. `wanted` and `cgroup` may be NULL. */
bool cpus_init(struct cpus *cpus, const struct cpuset *wanted, const char *cgroup,
               struct error *err);
void cpus_free(struct cpus *cpus);

static inline bool cpus_wants(const struct cpus *cpus, int cpu)
{
    return cpus->all || cpuset_has(&cpus->wanted, cpu);
}

/* Opens whatever is not open on the online CPUs. */
bool cpus_attach(struct cpus *cpus, struct error *err);

/* Whether a CPU has been running unmeasured, since it came online or came back. */
bool cpus_missed_any(const struct cpus *cpus);
/* Closes the events of CPUs that have been offline, which never count again. Returns whether there
 * were any. */
bool cpus_drop_dead(struct cpus *cpus);

/* Reads /proc/stat, and adds what has passed to each CPU's gain if `measured`. */
void cpus_read_times(struct cpus *cpus, bool measured);
