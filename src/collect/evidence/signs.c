#include "collect/evidence/signs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/number.h"
#include "base/os/clock.h"
#include "base/os/kept_file.h"
#include "collect/links/lock_owner.h"
#include "collect/waits/thread_times.h"

enum {
    THREADS_MOST = 32,
    PROCESSES_MOST = 16,
    LATELY_S = 2,
    IDLE_LOOKS_UNCHECKED = 8,
    LEAST_ACCOUNTED_MS = 50, /* /proc counts in steps of 10 ms */
};

#define BUSY_SHARE 0.8
#define HELPER_SHARE 0.05      /* a runtime's idle helper runs less than this, */
#define HELPER_WAKES_PER_S 150 /* and wakes less often */
#define MANY_SWITCHES_PER_S 100
/* Bytes written for each switch. A flush writes a page or a few, in up to three waits. */
#define LEAST_FLUSHED 1024
#define MOST_FLUSHED 16384
/* The sums of recent CPU time are multiplied by FADE at each look. They fade less if neither FADE_S
 * has passed nor FADE_CPU_NS been used since the last. */
#define FADE 0.8
#define FADE_S 0.5
#define FADE_CPU_NS 100e6

static bool is_runnable(const struct thread *thread)
{
    struct proc_stat stat;
    return proc_thread_stat(thread->process->pid, thread->tid, &stat) && stat.state == 'R';
}

static bool waits_for_lock(const struct thread *thread)
{
    const pid_t pid = thread->process->pid;
    const struct blocked_call call = blocked_call_read(pid, thread->tid);
    return call.subject == CALL_FILE_LOCK ||
           (call.subject == CALL_FUTEX && lock_owner_read(pid, thread->tid, &call).tid);
}

/* For a thread that is not busy. Runtimes start idle helpers, and main threads often only wait for
 * the end; neither calls for evidence. */
static bool has_work(const struct thread *thread, struct proc_schedule gain, uint64_t wall_ns)
{
    if (thread->tid == thread->process->pid)
        return gain.switches > 0;
    return thread->born_ns || (double)gain.running_ns >= HELPER_SHARE * (double)wall_ns ||
           (double)gain.switches * NS_PER_S >= HELPER_WAKES_PER_S * (double)wall_ns ||
           waits_for_lock(thread);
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
    /* An idle helper that has not run since is still in the same wait. */
    const unsigned idle_looks = gain.switches || gain.running_ns ? 0 : thread->idle_looks;
    thread->idle_looks = 0;
    if (idle_looks % IDLE_LOOKS_UNCHECKED) {
        thread->idle_looks = idle_looks + 1;
        return;
    }
    /* A delay that has yet to end is not in the scheduler's sum. */
    if ((double)(gain.running_ns + gain.runqueue_ns) >= BUSY_SHARE * (double)wall_ns ||
        ((gain.runqueue_ns > gain.running_ns / 4 || !gain.switches) && is_runnable(thread)))
        signs->busy_threads++;
    else if (has_work(thread, gain, wall_ns))
        signs->waiting_threads++;
    else
        thread->idle_looks = 1;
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

static uint64_t written_bytes(pid_t pid)
{
    static const char field[] = "\nwrite_bytes:";
    char text[256];
    const char *at =
        kept_file_read(text, sizeof(text), "/proc/%d/io", pid) ? strstr(text, field) : NULL;
    return at ? strtoull(at + strlen(field), NULL, 10) : 0;
}

double signs_kernel_share(struct sign_reader *reader, struct mode_split gain, double seconds)
{
    const double all = (double)gain.user + (double)gain.kernel;
    const double kept = pow(FADE, fmin(fmax(seconds / FADE_S, all / FADE_CPU_NS), 1));
    reader->recent_kernel_ns = kept * reader->recent_kernel_ns + (double)gain.kernel;
    reader->recent_cpu_ns = kept * reader->recent_cpu_ns + all;
    return reader->recent_cpu_ns >= LEAST_ACCOUNTED_MS * NS_PER_MS
               ? reader->recent_kernel_ns / reader->recent_cpu_ns
               : 0;
}

/* The oldest processes, which in time account for the children that they reap. */
static void look_at_processes(struct sign_reader *reader, const struct tasks *tasks, double seconds,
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
        if (signs->switches_per_s >= MANY_SWITCHES_PER_S)
            sums.written_bytes += written_bytes(thread->tid);
        sums.processes ^= hash_number(thread->serial);
    }
    if (sums.processes == reader->processes) {
        const struct mode_split gain = {
            .user = saturating_sub(sums.accounted.user, reader->accounted.user),
            .kernel = saturating_sub(sums.accounted.kernel, reader->accounted.kernel)};
        const double flushed = (double)saturating_sub(sums.written_bytes, reader->written_bytes) /
                               fmax(signs->switches_per_s * seconds, 1);
        signs->flushes =
            reader->written_bytes && flushed >= LEAST_FLUSHED && flushed <= MOST_FLUSHED;
        signs->kernel_share = signs_kernel_share(reader, gain, seconds);
    }
    reader->accounted = sums.accounted;
    reader->written_bytes = sums.written_bytes;
    reader->processes = sums.processes;
}

bool signs_read(struct sign_reader *reader, struct tasks *tasks, struct signs *signs)
{
    const uint64_t now = clock_now();
    const double seconds = (double)(now - reader->looked_ns) / NS_PER_S;
    const bool first = !reader->looked_ns;
    *signs = (struct signs){.births_per_s = (tasks->last_serial - reader->last_serial) / seconds,
                            .several_threads = tasks->threads.count - tasks->exited > 1};
    if (!first)
        look_at_threads(reader, tasks, now, signs);
    look_at_processes(reader, tasks, seconds, signs);
    reader->last_serial = tasks->last_serial;
    reader->looked_ns = now;
    return !first;
}
