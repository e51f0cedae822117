/* CPUs or a cgroup as the target: each layer is opened once on each CPU. */
#pragma once

#include "collect/tasks/target_state.h"
#include "target/proc_machine.h"

struct watched_cpu {
    int cpu;
    int witness;          /* a dummy event whose time stops for good if the CPU goes offline */
    struct cpu_time last; /* from /proc/stat */
    struct cpu_time gain; /* while measuring, in this interval */
};

struct cpus {
    struct cpuset wanted;
    bool all;
    int cgroup; /* a descriptor, or -1 */
    VEC(struct watched_cpu) open;
    struct cpu_times times;
};

/* `wanted` and `cgroup` may be NULL. */
bool cpus_init(struct cpus *cpus, const struct machine *machine, const struct cpuset *wanted,
               const char *cgroup, struct error *err);
void cpus_free(struct cpus *cpus, struct layers *layers);

static inline bool cpus_wants(const struct cpus *cpus, int cpu)
{
    return cpus->all || cpuset_has(&cpus->wanted, cpu);
}

/* Opens whatever is not open on the online CPUs. */
bool cpus_attach(struct cpus *cpus, struct watch *watch, struct error *err);

/* Whether a CPU has been running unwatched, since it came online or came back. */
bool cpus_missed_any(const struct cpus *cpus, const struct watch *watch);
/* Closes the events of CPUs that have been offline, which never count again. */
void cpus_drop_dead(struct cpus *cpus, struct watch *watch);

/* Reads /proc/stat, and adds what has passed to each CPU's gain if `measured`. */
void cpus_read_times(struct cpus *cpus, const struct watch *watch, bool measured);
