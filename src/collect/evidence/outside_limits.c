#include "collect/evidence/outside_limits.h"

#include <sched.h>

#include "base/number.h"
#include "base/os/clock.h"

static const struct thread *oldest_thread(const struct tasks *tasks)
{
    vec_each_pointer (thread, &tasks->threads)
        if (!thread_exited(thread))
            return thread;
    return NULL;
}

static uint64_t busy_ns(const struct cpu_times *times, const struct cpuset *cpus)
{
    uint64_t sum = 0;
    vec_each (time, &times->cpus)
        sum += cpuset_has(cpus, time->cpu) ? time->user_ns + time->system_ns : 0;
    return sum;
}

void outside_read(struct outside_reader *reader, const struct tasks *tasks,
                  struct outside_limits *out)
{
    const struct thread *thread = oldest_thread(tasks);
    const bool moved = thread && proc_cgroup_follow(&reader->place, "", thread->tid);
    const struct cgroup_limits limits = proc_cgroup_limits(&reader->place);
    out->quota_cpus = limits.quota_cpus;
    if (!moved && limits.quota_cpus == reader->limits.quota_cpus)
        out->throttled_ns = saturating_sub(limits.throttled_ns, reader->limits.throttled_ns);
    if (!moved)
        out->memory_stall_ns =
            saturating_sub(limits.memory_stall_ns, reader->limits.memory_stall_ns);
    reader->limits = limits;

    struct cpuset allowed = {0};
    if (thread && sched_getaffinity(thread->tid, sizeof(allowed), (cpu_set_t *)&allowed) == 0)
        reader->allowed = allowed;
    const uint64_t before = busy_ns(&reader->times, &reader->allowed);
    if (proc_cpu_times("", &reader->times)) {
        out->allowed_cpus = (uint32_t)cpuset_count(&reader->allowed);
        out->busy_ns = saturating_sub(busy_ns(&reader->times, &reader->allowed), before);
    }
    const uint64_t perftop_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    out->perftop_ns = perftop_ns - reader->perftop_ns;
    reader->perftop_ns = perftop_ns;
}

void outside_free(struct outside_reader *reader)
{
    proc_cgroup_free(&reader->place);
    vec_free(&reader->times.cpus);
}
