#include "collect/coverage_notices.h"

#include <inttypes.h>

/* A profile that misses fewer samples, or a smaller share, does not mislead. */
enum {
    MISSING_SAMPLES = 30,
    MISSING_PERCENT = 20
};

#include "base/os/clock.h"

enum {
    MANY_THREADS = 10,
    LEAST_SAMPLES_IN_A_THREAD = 8, /* one of them is then an eighth of the profile at most */
};

enum {
    FAST_PERIOD_NS = 100000, /* a slower timer keeps up on any machine */
    FAST_SAMPLES_DUE = 10000,
    FAST_MISSING_PERCENT = 25,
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

static void describe_command(struct buffer *out, const struct session_target *named,
                             const struct tasks *tasks)
{
    if (named->scope == SCOPE_CGROUP) {
        buffer_printf(out, "cgroup %s", named->cgroup);
    } else if (named->scope == SCOPE_CPUS) {
        describe_cpus(out, named->cpus);
    } else if (named->command) {
        buffer_add_text(out, named->command);
    } else if (tasks->threads.count) {
        const struct thread *first = tasks->threads.items[0];
        if (!proc_command(first->process->pid, first->tid, out))
            buffer_printf(out, "[%s]", first->name);
    }
}

void describe_run(struct run_record *run, const struct session_config *config,
                  struct target_state *target)
{
    const struct session_target *named = &config->target;
    struct buffer command = {0};
    describe_command(&command, named, &target->tasks);
    int32_t *pids = queue_allocate(target->queue, named->id_count * sizeof(*pids));
    size_t count = 0;
    for (size_t i = 0; !target_is_per_cpu(target) && i < named->id_count; i++) {
        const struct thread *thread = tasks_find(&target->tasks, named->ids[i]);
        pids[count] = thread ? thread->process->pid : named->ids[i];
        size_t first = 0;
        while (pids[first] != pids[count])
            first++;
        count += first == count;
    }
    *run = (struct run_record){
        .scope = named->scope,
        .command = queue_copy_text(target->queue, buffer_text(&command)),
        .tag = queue_copy_text(target->queue, config->tag),
        .cpu_model = queue_copy_text(target->queue, machine_cpu_model(target->machine)),
        .cpu_count = (uint32_t)cpuset_count(&target->sets.cpus),
        .pids = pids,
        .pid_count = count,
    };
    buffer_free(&command);
}

void notice_estimates(struct target_state *target, bool off_cpu)
{
    const bool polled = off_cpu && !event_sets_find(&target->sets, SET_BLOCKS);
    notices_set(&target->notices, "waits",
                polled ? "where threads block is estimated from 100 looks a second, which can miss "
                         "rare, short waits; run as root to catch every wait"
                       : NULL);
    notices_set(&target->notices, "schedstat",
                target_is_per_cpu(target) || proc_keeps_schedules()
                    ? NULL
                    : "this kernel keeps no schedstat, so time in the queue for a CPU cannot be "
                      "told from time blocked; use a kernel with CONFIG_SCHED_INFO");
    const bool estimates = target_is_per_cpu(target) && event_sets_find(&target->sets, SET_SAMPLER);
    notices_set(&target->notices, "estimates",
                estimates ? "process rows are estimated from samples; use -p PID for exact counts"
                          : NULL);
}

static void notice_uncovered(struct target_state *target, const struct tick_record *tick,
                             struct thread_coverage coverage)
{
    const struct fd_budget *descriptors = &target->sets.descriptors;
    const bool few_descriptors = fd_budget_spare(descriptors) < descriptors->allowed / 2;
    uint32_t denied = 0;
    for (size_t i = 0;
         tick->threads_covered < tick->threads_total && i < target->tasks.threads.count; i++)
        denied += target->tasks.threads.items[i]->process->outside;
    if (tick->threads_covered + denied < tick->threads_total && !target->sets.clock->complete)
        notices_printf(&target->notices, "coverage",
                       "only the busiest %" PRIu32 " of %" PRIu32 " threads are counted, for want "
                       "of file descriptors; raise the hard limit of %zu (ulimit -Hn)",
                       tick->threads_covered, tick->threads_total, descriptors->hard_limit);
    else if (coverage.rowless && few_descriptors)
        notices_printf(&target->notices, "coverage",
                       "the totals are whole, but only the busiest threads have rows, for want of "
                       "file descriptors; raise the hard limit of %zu (ulimit -Hn)",
                       descriptors->hard_limit);
    else
        notices_set(&target->notices, "coverage", NULL);

    if (!coverage.unsampled)
        notices_set(&target->notices, "sampled", NULL);
    else if (few_descriptors)
        notices_printf(&target->notices, "sampled",
                       "some threads ran unsampled, for want of file descriptors, and the busiest "
                       "come first; raise the hard limit of %zu (ulimit -Hn)",
                       descriptors->hard_limit);
    else
        notices_set(&target->notices, "sampled",
                    "some threads ran unsampled, since rings go to the busiest first; name fewer "
                    "threads, or allow more locked memory (ulimit -l)");
}

/* A new thread's sampler starts with a whole period to go, so its last part is never sampled. */
static bool threads_end_unsampled(const struct sample_yield *yield)
{
    const double missing = yield->due - yield->taken;
    return missing >= MISSING_SAMPLES && missing * 100 >= yield->due * MISSING_PERCENT &&
           2 * yield->exits >= missing;
}

/* Threads that do the same are also sampled at the same places. A function can then gain or lose
 * one sample in each of them, and more threads do not even that out. */
static bool threads_have_few_samples(const struct sample_yield *yield)
{
    return yield->sampled_exits >= MANY_THREADS &&
           yield->samples < yield->sampled_exits * LEAST_SAMPLES_IN_A_THREAD;
}

static void notice_short_threads(struct target_state *target, const struct sample_yield *yield)
{
    const char *text = NULL;
    if (threads_end_unsampled(yield))
        text = "much of the time is in threads that end before they are sampled, so their "
               "functions get too little; sample more often, as with -F 9999";
    else if (threads_have_few_samples(yield))
        text = "threads end after a few samples, at the same places in each, so the shares of "
               "functions may be far off; sample more often, as with -F 9999";
    notices_set(&target->notices, "short-threads", text);
}

/* A timer skips the periods that pass while its interrupt is handled, and the kernel says nothing.
 * In a virtual machine that can be most of them. */
static void notice_rate(struct target_state *target, struct thread_coverage coverage,
                        struct sample_yield *yield)
{
    if (!coverage.period_ns || coverage.period_ns > FAST_PERIOD_NS) {
        yield->fast_due = yield->fast_taken = 0;
    } else if (!coverage.unsampled && coverage.due_samples > 2 * (double)target->exits) {
        yield->fast_due += coverage.due_samples;
        yield->fast_taken += coverage.taken_samples + (double)target->exits;
    }
    if (yield->fast_due < FAST_SAMPLES_DUE ||
        100 * yield->fast_taken > (100 - FAST_MISSING_PERCENT) * yield->fast_due) {
        notices_set(&target->notices, "rate", NULL);
        return;
    }
    const double asked_khz = (double)NS_PER_MS / (double)coverage.period_ns;
    notices_printf(&target->notices, "rate",
                   "sampling reaches about %.0f kHz of the %.0f kHz asked for; sample less often "
                   "(-F or -c)",
                   asked_khz * yield->fast_taken / yield->fast_due, asked_khz);
}

void notice_shortfalls(struct target_state *target, const struct tick_record *tick,
                       struct thread_coverage coverage, struct sample_yield *yield)
{
    if (coverage.due_samples > 0 && !tick->lost && !tick->throttled) {
        yield->due += coverage.due_samples;
        yield->taken += (double)coverage.taken_samples;
        yield->exits += (double)target->exits;
        yield->samples += coverage.samples;
        yield->sampled_exits += coverage.sampled_exits;
    }
    notice_short_threads(target, yield);
    if (!tick->lost && !tick->dropped)
        notice_rate(target, coverage, yield);
    if (!target_is_per_cpu(target))
        notice_uncovered(target, tick, coverage);
    if (tick->lost)
        notices_set(&target->notices, "lost",
                    "the kernel lost records because perftop could not read them in time; "
                    "sample less often (-F), or give perftop more CPU");
    if (tick->dropped && queue_pressure(target->queue) >= QUEUE_TRIM)
        notices_set(&target->notices, "dropped",
                    "samples were dropped because analysis or output fell behind; "
                    "sample less often (-F), or read the output faster");
    if (tick->throttled)
        notices_set(&target->notices, "throttled",
                    "the kernel throttled sampling; sample less often (-F or -c)");
}
