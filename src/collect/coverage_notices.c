#include "collect/coverage_notices.h"

#include <inttypes.h>

/* Fewer missing samples than these do not mislead. */
enum {
    MISSING_SAMPLES = 30,
    MISSING_PERCENT = 20
};

static void describe_cpus(struct buffer *out, const struct cpuset *cpus)
{
    buffer_add_text(out, !cpus ? "all CPUs" : cpuset_count(cpus) == 1 ? "CPU " : "CPUs ");
    const char *separator = "";
    for (int last = -1, first; cpus && (first = cpuset_next(cpus, last)) >= 0; separator = ",") {
        for (last = first; cpuset_has(cpus, last + 1);)
            last++;
        buffer_printf(out, "%s%d", separator, first);
        if (last > first)
            buffer_printf(out, "-%d", last);
    }
}

static void describe_command(struct buffer *out, const struct session_target *target,
                             const struct tasks *tasks)
{
    if (target->scope == SCOPE_CGROUP) {
        buffer_printf(out, "cgroup %s", target->cgroup);
    } else if (target->scope == SCOPE_CPUS) {
        describe_cpus(out, target->cpus);
    } else if (target->command) {
        buffer_add_text(out, target->command);
    } else if (tasks->threads.count) {
        const struct thread *first = tasks->threads.items[0];
        if (!proc_command(first->process->pid, first->tid, out))
            buffer_printf(out, "[%s]", first->name);
    }
}

void describe_run(struct run_record *run, const struct session_config *config, struct watch *watch)
{
    const struct session_target *target = &config->target;
    struct buffer command = {0};
    describe_command(&command, target, &watch->tasks);
    int32_t *pids = feed_allocate(watch->feed, target->id_count * sizeof(*pids));
    size_t count = 0;
    for (size_t i = 0; !watch_is_per_cpu(watch) && i < target->id_count; i++) {
        const struct thread *thread = tasks_find(&watch->tasks, target->ids[i]);
        pids[count] = thread ? thread->process->pid : target->ids[i];
        size_t first = 0;
        while (pids[first] != pids[count])
            first++;
        count += first == count;
    }
    *run = (struct run_record){
        .scope = target->scope,
        .command = feed_copy_text(watch->feed, buffer_text(&command)),
        .tag = feed_copy_text(watch->feed, config->tag),
        .cpu_model = feed_copy_text(watch->feed, machine_cpu_model(watch->machine)),
        .cpu_count = (uint32_t)cpuset_count(&watch->layers.cpus),
        .pids = pids,
        .pid_count = count,
    };
    buffer_free(&command);
}

void describe_method(struct watch *watch)
{
    const bool looks = watch->off_cpu && !layers_find(&watch->layers, LAYER_BLOCKS);
    notices_set(&watch->notices, "waits",
                looks ? "where threads block is estimated from 100 looks a second, which can miss "
                        "rare, short waits; run as root to catch every wait"
                      : NULL);
    const bool estimates = watch_is_per_cpu(watch) && layers_find(&watch->layers, LAYER_SAMPLER);
    notices_set(&watch->notices, "estimates",
                estimates ? "process rows are estimated from samples; use -p PID for exact counts"
                          : NULL);
}

static void describe_coverage(struct watch *watch, const struct tick_record *tick,
                              struct thread_service service)
{
    const struct fd_budget *descriptors = &watch->layers.descriptors;
    const bool few_descriptors = fd_budget_spare(descriptors) < descriptors->allowed / 2;
    uint32_t denied = 0;
    for (size_t i = 0;
         tick->threads_covered < tick->threads_total && i < watch->tasks.threads.count; i++)
        denied += watch->tasks.threads.items[i]->process->outside;
    if (tick->threads_covered + denied < tick->threads_total && !watch->layers.clock->complete)
        notices_printf(&watch->notices, "coverage",
                       "only the busiest %" PRIu32 " of %" PRIu32 " threads are counted, for want "
                       "of file descriptors; raise the hard limit of %zu (ulimit -Hn)",
                       tick->threads_covered, tick->threads_total, descriptors->hard_limit);
    else if (service.rowless && few_descriptors)
        notices_printf(&watch->notices, "coverage",
                       "the totals are whole, but only the busiest threads have rows, for want of "
                       "file descriptors; raise the hard limit of %zu (ulimit -Hn)",
                       descriptors->hard_limit);
    else
        notices_set(&watch->notices, "coverage", NULL);

    if (!service.unsampled)
        notices_set(&watch->notices, "sampled", NULL);
    else if (few_descriptors)
        notices_printf(&watch->notices, "sampled",
                       "some threads ran unsampled, for want of file descriptors, and the busiest "
                       "come first; raise the hard limit of %zu (ulimit -Hn)",
                       descriptors->hard_limit);
    else
        notices_set(&watch->notices, "sampled",
                    "some threads ran unsampled, since rings go to the busiest first; name fewer "
                    "threads, or allow more locked memory (ulimit -l)");
}

/* A new thread's sampler starts with a whole period to go, so its last part is never sampled. */
static void describe_short_threads(struct watch *watch, const struct sample_yield *yield)
{
    const double missing = yield->due - yield->taken;
    const bool misleading = missing >= MISSING_SAMPLES &&
                            missing * 100 >= yield->due * MISSING_PERCENT &&
                            2 * yield->exits >= missing;
    notices_set(&watch->notices, "short-threads",
                misleading ? "much of the time is in threads that end before they are sampled, so "
                             "their functions are missing; sample more often, as with -F 9999"
                           : NULL);
}

void describe_service(struct watch *watch, const struct tick_record *tick,
                      struct thread_service service, struct sample_yield *yield)
{
    if (service.due_samples > 0 && !tick->lost && !tick->throttled) {
        yield->due += service.due_samples;
        yield->taken += (double)(watch->activity.split.user + watch->activity.split.kernel);
        yield->exits += (double)watch->activity.exits;
    }
    describe_short_threads(watch, yield);
    if (!watch_is_per_cpu(watch))
        describe_coverage(watch, tick, service);
    if (tick->lost)
        notices_set(&watch->notices, "lost",
                    "the kernel lost records because perftop could not read them in time; "
                    "sample less often (-F), or give perftop more CPU");
    if (tick->dropped && feed_pressure(watch->feed) >= FEED_TRIM)
        notices_set(&watch->notices, "dropped",
                    "samples were dropped because analysis or output fell behind; "
                    "sample less often (-F), or read the output faster");
    if (tick->throttled)
        notices_set(&watch->notices, "throttled",
                    "the kernel throttled sampling; sample less often (-F or -c)");
}
