#include "collect/evidence/signs.h"

#include <sys/param.h>

#include "base/number.h"
#include "base/os/clock.h"
#include "collect/waits/thread_times.h"

enum {
    THREADS_MOST = 32,
    PROCESSES_MOST = 16,
    LATELY_S = 2,
    LEAST_ACCOUNTED_MS = 50, /* /proc counts in steps of 10 ms */
};

#define BUSY_SHARE 0.8
#define HELPER_SHARE 0.05 /* an old thread that runs less is taken for a runtime's idle helper */
#define FADE 0.8

static bool is_runnable(const struct thread *thread)
{
    struct proc_stat stat;
    return proc_thread_stat(thread->process->pid, thread->tid, &stat) && stat.state == 'R';
}

/* `weight` is how many threads this one stands for. */
static void look_at_thread(struct thread *thread, double weight, struct signs *signs)
{
    struct proc_schedule gain;
    uint64_t wall_ns = 0;
    if (!thread_times_read(thread, &gain, &wall_ns))
        return;
    signs->cpus += weight * (double)gain.running_ns / (double)wall_ns;
    signs->switches_per_s += weight * (double)gain.switches * NS_PER_S / (double)wall_ns;
    /* A delay that has yet to end is not in the scheduler's sum. */
    if ((double)(gain.running_ns + gain.runqueue_ns) >= BUSY_SHARE * (double)wall_ns ||
        ((gain.runqueue_ns > gain.running_ns / 4 || !gain.switches) && is_runnable(thread)))
        signs->busy_threads++;
    else if (thread->tid == thread->process->pid
                 ? gain.switches > 0
                 : thread->born_ns || (double)gain.running_ns >= HELPER_SHARE * (double)wall_ns)
        signs->waiting_threads++;
}

/* Of many threads, only those that are known to have run lately are worth a look. */
static bool deserves_look(const struct tasks *tasks, const struct thread *thread, uint64_t now)
{
    return !thread_exited(thread) &&
           (tasks->threads.count - tasks->exited <= THREADS_MOST || thread->activity.ran ||
            thread->state == 'R' || now - thread->demand.last_ran_ns < LATELY_S * NS_PER_S);
}

static void look_at_threads(struct sign_reader *reader, struct tasks *tasks, uint64_t now,
                            struct signs *signs)
{
    const size_t count = tasks->threads.count;
    size_t deserving = 0;
    vec_each_pointer (thread, &tasks->threads)
        deserving += deserves_look(tasks, thread, now);
    const size_t wanted = MIN(deserving, THREADS_MOST);
    for (size_t tried = 0, taken = 0; tried < count && taken < wanted; tried++) {
        struct thread *thread = tasks->threads.items[reader->next_thread++ % count];
        if (!deserves_look(tasks, thread, now))
            continue;
        taken++;
        look_at_thread(thread, (double)deserving / (double)wanted, signs);
    }
}

/* The oldest processes, which in time account for the children that they reap. */
static void look_at_processes(struct sign_reader *reader, const struct tasks *tasks,
                              struct signs *signs)
{
    struct sign_reader sums = {0};
    size_t taken = 0;
    vec_each_pointer (thread, &tasks->threads) {
        struct proc_stat stat;
        if (thread->tid != thread->process->pid || thread_exited(thread) ||
            thread->born_ns > reader->looked_ns || taken++ >= PROCESSES_MOST ||
            !proc_process_stat(thread->tid, &stat))
            continue;
        process_add_accounted(&sums.accounted, &stat);
        sums.processes ^= hash_number(thread->serial);
    }
    if (sums.processes == reader->processes) {
        const uint64_t kernel = saturating_sub(sums.accounted.kernel, reader->accounted.kernel);
        const uint64_t all = kernel + saturating_sub(sums.accounted.user, reader->accounted.user);
        reader->recent_kernel_ns = FADE * reader->recent_kernel_ns + (double)kernel;
        reader->recent_cpu_ns = FADE * reader->recent_cpu_ns + (double)all;
        if (reader->recent_cpu_ns >= LEAST_ACCOUNTED_MS * NS_PER_MS)
            signs->kernel_share = reader->recent_kernel_ns / reader->recent_cpu_ns;
    }
    reader->accounted = sums.accounted;
    reader->processes = sums.processes;
}

bool signs_read(struct sign_reader *reader, struct tasks *tasks, struct signs *signs)
{
    const uint64_t now = clock_now();
    const double seconds = (double)(now - reader->looked_ns) / NS_PER_S;
    const bool first = !reader->looked_ns;
    *signs = (struct signs){.births_per_s = (tasks->last_serial - reader->last_serial) / seconds};
    if (!first)
        look_at_threads(reader, tasks, now, signs);
    look_at_processes(reader, tasks, signs);
    reader->last_serial = tasks->last_serial;
    reader->looked_ns = now;
    return !first;
}
