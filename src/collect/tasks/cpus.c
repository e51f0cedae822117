#include "collect/tasks/cpus.h"

#include <errno.h>
#include <sys/param.h>

#include "base/number.h"
#include "base/os/file.h"
#include "kernel/open_error.h"

bool cpus_init(struct cpus *cpus, const struct machine *machine, const struct cpuset *wanted,
               const char *cgroup, struct error *err)
{
    struct cpuset online;
    machine_online_cpus(machine, &online);
    *cpus = (struct cpus){.wanted = wanted ? *wanted : online, .all = !wanted, .cgroup = -1};
    for (int cpu = -1; (cpu = cpuset_next(&cpus->wanted, cpu)) >= 0;)
        if (!cpuset_has(&online, cpu))
            return error_set(err, "/sys/devices/system/cpu/online lists those that are",
                             "CPU %d is not online", cpu);
    if (cgroup)
        cpus->cgroup = proc_open_cgroup(cgroup, err);
    return !cgroup || cpus->cgroup >= 0;
}

void cpus_free(struct cpus *cpus, struct layers *layers)
{
    vec_each (cpu, &cpus->open)
        fd_budget_close(&layers->descriptors, &cpu->witness);
    vec_free(&cpus->open);
    vec_free(&cpus->times.cpus);
    file_close(&cpus->cgroup);
}

static struct watched_cpu *find_cpu(const struct cpus *cpus, int number)
{
    vec_each (cpu, &cpus->open)
        if (cpu->cpu == number)
            return cpu;
    return NULL;
}

static int add_cpu(struct cpus *cpus, struct layers *layers, int cpu)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED};
    const int fd =
        fd_budget_open(&layers->descriptors, &attr, (struct perf_place){-1, cpu, -1}, -1);
    if (fd >= 0)
        vec_push(&cpus->open, (struct watched_cpu){.cpu = cpu, .witness = fd});
    return MIN(fd, 0);
}

static bool belongs_on(const struct cpus *cpus, const struct layer *layer, int cpu)
{
    /* A process may map its code while it runs on a CPU that is not watched. */
    return layer->spec.kind == LAYER_TRACKER || cpus_wants(cpus, cpu);
}

static int attach_cpu(struct cpus *cpus, struct layers *layers, int cpu)
{
    int result = find_cpu(cpus, cpu) ? 0 : add_cpu(cpus, layers, cpu);
    for (size_t i = 0; result == 0 && i < layers->all.count; i++) {
        struct layer *layer = layers->all.items[i];
        const struct event *event = layer->spec.group.members[0].event;
        const bool of_package = event && event->reach == REACH_PACKAGE;
        const struct perf_place place = {-1, cpu, of_package ? -1 : cpus->cgroup};
        if (belongs_on(cpus, layer, cpu) && !layer_own(layer, (uint32_t)cpu))
            result = layers_open_cpu(layers, layer, place);
    }
    return result;
}

bool cpus_attach(struct cpus *cpus, struct watch *watch, struct error *err)
{
    struct cpuset online;
    machine_online_cpus(watch->machine, &online);
    vec_each (layer, &watch->layers.all) {
        (*layer)->attaching = false;
    }
    const size_t known = cpus->open.count;
    for (int cpu = -1; (cpu = cpuset_next(&online, cpu)) >= 0;) {
        const int result = attach_cpu(cpus, &watch->layers, cpu);
        if (result < 0 && result != -ENODEV)
            return open_error_explain(watch->machine, (struct perf_place){-1, cpu, cpus->cgroup},
                                      -result, err);
    }
    if (cpus->open.count > known)
        cpus_read_times(cpus, watch, !watch->layers.paused);
    return true;
}

static bool is_dead(const struct watched_cpu *cpu, const struct kernel *kernel)
{
    enum {
        LOOKS = 4
    };
    uint64_t first[2] = {0};
    uint64_t later[2] = {0};
    kernel->read(kernel->context, cpu->witness, first, sizeof(first));
    for (int look = 0; look < LOOKS && later[1] <= first[1]; look++)
        kernel->read(kernel->context, cpu->witness, later, sizeof(later));
    return later[1] <= first[1];
}

bool cpus_missed_any(const struct cpus *cpus, const struct watch *watch)
{
    vec_each (online, &cpus->times.cpus) {
        const struct watched_cpu *cpu = find_cpu(cpus, online->cpu);
        if (cpus_wants(cpus, online->cpu) &&
            (!cpu || is_dead(cpu, watch->layers.descriptors.kernel)))
            return true;
    }
    return false;
}

void cpus_drop_dead(struct cpus *cpus, struct watch *watch)
{
    size_t kept = 0;
    vec_each (cpu, &cpus->open) {
        if (!is_dead(cpu, watch->layers.descriptors.kernel)) {
            cpus->open.items[kept++] = *cpu;
            continue;
        }
        vec_each (layer, &watch->layers.all)
            layers_drop_own(&watch->layers, *layer, (uint32_t)cpu->cpu);
        fd_budget_close(&watch->layers.descriptors, &cpu->witness);
        watch->tasks_lost = true;
    }
    cpus->open.count = kept;
}

void cpus_read_times(struct cpus *cpus, const struct watch *watch, bool measured)
{
    proc_cpu_times(machine_root(watch->machine), &cpus->times);
    vec_each (now, &cpus->times.cpus) {
        struct watched_cpu *cpu = find_cpu(cpus, now->cpu);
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
