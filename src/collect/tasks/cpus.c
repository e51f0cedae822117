#include "collect/tasks/cpus.h"

#include <errno.h>
#include <sys/param.h>

#include "base/number.h"
#include "base/os/file.h"
#include "collect/descriptors/event_set_open.h"
#include "kernel/open_error.h"

bool cpus_init(struct cpus *cpus, const struct cpuset *wanted, const char *cgroup,
               struct error *err)
{
    struct cpuset online;
    machine_online_cpus(cpus->machine, &online);
    cpus->wanted = wanted ? *wanted : online;
    cpus->all = !wanted;
    for (int cpu = -1; (cpu = cpuset_next(&cpus->wanted, cpu)) >= 0;)
        if (!cpuset_has(&online, cpu))
            return error_set(err, "/sys/devices/system/cpu/online lists those that are",
                             "CPU %d is not online", cpu);
    if (cgroup)
        cpus->cgroup = proc_open_cgroup(cgroup, err);
    return !cgroup || cpus->cgroup >= 0;
}

void cpus_free(struct cpus *cpus)
{
    vec_each (cpu, &cpus->open)
        fd_budget_close(&cpus->sets->descriptors, &cpu->probe_fd);
    vec_free(&cpus->open);
    vec_free(&cpus->times.cpus);
    file_close(&cpus->cgroup);
}

static struct target_cpu *find_cpu(const struct cpus *cpus, int number)
{
    vec_each (cpu, &cpus->open)
        if (cpu->cpu == number)
            return cpu;
    return NULL;
}

static int add_cpu(struct cpus *cpus, struct event_sets *sets, int cpu)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED};
    const int fd = fd_budget_open(&sets->descriptors, &attr, (struct perf_place){-1, cpu, -1}, -1);
    if (fd >= 0)
        vec_push(&cpus->open, (struct target_cpu){.cpu = cpu, .probe_fd = fd});
    return MIN(fd, 0);
}

static bool belongs_on(const struct cpus *cpus, const struct event_set *set, int cpu)
{
    /* A process may map its code while it runs on a CPU that is not measured. */
    return set->config.kind == SET_TRACKER || cpus_wants(cpus, cpu);
}

static int attach_cpu(struct cpus *cpus, struct event_sets *sets, int cpu)
{
    int result = find_cpu(cpus, cpu) ? 0 : add_cpu(cpus, sets, cpu);
    for (size_t i = 0; result == 0 && i < sets->all.count; i++) {
        struct event_set *set = sets->all.items[i];
        const struct event *event = set->config.group.members[0].event;
        const bool of_package = event && event->reach == REACH_PACKAGE;
        const struct perf_place place = {-1, cpu, of_package ? -1 : cpus->cgroup};
        if (belongs_on(cpus, set, cpu) && !event_set_own(set, (uint32_t)cpu))
            result = event_set_open_cpu(sets, set, place);
    }
    return result;
}

bool cpus_attach(struct cpus *cpus, struct error *err)
{
    struct cpuset online;
    machine_online_cpus(cpus->machine, &online);
    vec_each_pointer (set, &cpus->sets->all)
        set->attaching = false;
    const size_t known = cpus->open.count;
    for (int cpu = -1; (cpu = cpuset_next(&online, cpu)) >= 0;) {
        const int result = attach_cpu(cpus, cpus->sets, cpu);
        if (result < 0 && result != -ENODEV)
            return open_error_explain(cpus->machine, (struct perf_place){-1, cpu, cpus->cgroup},
                                      -result, err);
    }
    if (cpus->open.count > known)
        cpus_read_times(cpus, !cpus->sets->paused);
    return true;
}

static bool is_dead(const struct target_cpu *cpu, const struct kernel *kernel)
{
    enum {
        READS = 4 /* two reads in quick succession can give the same time */
    };
    uint64_t first[2] = {0};
    uint64_t later[2] = {0};
    kernel->read(kernel->context, cpu->probe_fd, first, sizeof(first));
    for (int i = 0; i < READS && later[1] <= first[1]; i++)
        kernel->read(kernel->context, cpu->probe_fd, later, sizeof(later));
    return later[1] <= first[1];
}

bool cpus_missed_any(const struct cpus *cpus)
{
    vec_each (online, &cpus->times.cpus) {
        const struct target_cpu *cpu = find_cpu(cpus, online->cpu);
        if (cpus_wants(cpus, online->cpu) && (!cpu || is_dead(cpu, cpus->sets->descriptors.kernel)))
            return true;
    }
    return false;
}

bool cpus_drop_dead(struct cpus *cpus)
{
    size_t kept = 0;
    vec_each (cpu, &cpus->open) {
        if (!is_dead(cpu, cpus->sets->descriptors.kernel)) {
            cpus->open.items[kept++] = *cpu;
            continue;
        }
        vec_each_pointer (set, &cpus->sets->all)
            event_sets_drop_own(cpus->sets, set, (uint32_t)cpu->cpu);
        fd_budget_close(&cpus->sets->descriptors, &cpu->probe_fd);
    }
    const bool dropped = kept < cpus->open.count;
    cpus->open.count = kept;
    return dropped;
}

void cpus_read_times(struct cpus *cpus, bool measured)
{
    proc_cpu_times(machine_root(cpus->machine), &cpus->times);
    vec_each (now, &cpus->times.cpus) {
        struct target_cpu *cpu = find_cpu(cpus, now->cpu);
        if (!cpu)
            continue;
        if (measured && (cpu->last.idle_ns || cpu->last.system_ns || cpu->last.user_ns)) {
            cpu->gain.user_ns += saturating_sub(now->user_ns, cpu->last.user_ns);
            cpu->gain.system_ns += saturating_sub(now->system_ns, cpu->last.system_ns);
            cpu->gain.idle_ns += saturating_sub(now->idle_ns, cpu->last.idle_ns);
        }
        cpu->last = *now;
    }
}
