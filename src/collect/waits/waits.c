#include "collect/waits/waits.h"

#include <math.h>
#include <sys/param.h>

#include "base/number.h"
#include "base/os/clock.h"
#include "collect/descriptors/registers.h"
#include "target/proc_blocked.h"

enum {
    PROC_PERIOD_MS = 10,
    /* While samples are thinned out, a wait is looked up in /proc once it is PROC_AGE_MS old. It
     * then has a stack of its own by LONG_WAIT_MS, from when it stands for no other waits. */
    PROC_AGE_MS = 5,
    LONG_WAIT_MS = 20,
    PROC_READS_MOST = 128
};

static bool samples_blocks(const struct wait_tracker *waits)
{
    return event_sets_find(waits->sets, SET_BLOCKS);
}

static void restart(struct thread *thread, uint64_t now)
{
    struct proc_stat stat;
    const bool blocked =
        proc_thread_stat(thread->process->pid, thread->tid, &stat) && stat.state != 'R';
    thread->wait.since = blocked ? now : 0;
    thread->wait.blocked = thread->wait.proc_due = blocked;
    thread->wait.placed = thread->wait.woken = false;
    thread->wait.began = 0;
    thread->wait.uncharged_count += blocked;
    thread->wait.blocked_at = 0;
}

/* Returns the time that the thread has spent queued since the last call, or since its birth. */
static uint64_t read_runqueue(struct thread *thread)
{
    struct wait_state *wait = &thread->wait;
    struct proc_schedule schedule;
    if (!proc_schedule(thread->process->pid, thread->tid, &schedule))
        return 0;
    const bool known = wait->runqueue_read || thread->born_ns;
    const uint64_t gain = known ? saturating_sub(schedule.runqueue_ns, wait->runqueue_ns) : 0;
    wait->runqueue_ns = schedule.runqueue_ns;
    wait->runqueue_read = true;
    return gain;
}

void waits_start(struct wait_tracker *waits)
{
    const uint64_t now = clock_now();
    vec_each_pointer (thread, &waits->tasks->threads) {
        if (!waits->enabled || thread_exited(thread))
            continue;
        /* A command's wait to exec is perftop's doing. */
        if (!thread->process->in_exec)
            restart(thread, now);
        read_runqueue(thread);
        /* A thread for which the scheduler has no figures has yet to run, so it starts at 0. */
        thread->wait.runqueue_read = true;
    }
    waits->proc_due = waits->enabled;
}

void waits_forget(struct wait_tracker *waits)
{
    for (size_t i = 0; waits->enabled && i < waits->tasks->threads.count; i++) {
        struct wait_state *wait = &waits->tasks->threads.items[i]->wait;
        wait->since = 0;
        wait->blocked = false;
    }
}

void waits_birth(const struct wait_tracker *waits, struct thread *thread)
{
    if (waits->enabled && !waits->sets->paused)
        thread->wait.since = thread->born_ns;
}

static void charge(struct wait_tracker *waits, struct thread *thread, bool ongoing)
{
    struct wait_state *wait = &thread->wait;
    if (!wait->uncharged_ns || queue_pressure(waits->tasks->queue) == QUEUE_FULL)
        return;
    const uint32_t id = tasks_announce(waits->tasks, thread);
    queue_add(waits->tasks->queue, QUEUE_WAIT)->wait = (struct queue_wait){
        .thread = id,
        .placed = wait->placed,
        .count = wait->uncharged_count,
        .ns = wait->uncharged_ns,
        .ongoing = ongoing,
        .began_ns = ongoing ? saturating_sub(wait->blocked_at, waits->tasks->start_ns) : 0};
    wait->uncharged_ns = wait->uncharged_count = 0;
}

void waits_before_block(struct wait_tracker *waits, struct thread *thread, double weight)
{
    charge(waits, thread, false);
    thread->wait.weight = weight;
    thread->wait.placed = true;
    thread->wait.proc_due = false;
    thread->wait.sampled = true;
}

static double weight_at(const struct wait_state *wait, uint64_t now)
{
    return wait->began && now < wait->began + LONG_WAIT_MS * NS_PER_MS ? wait->weight : 1;
}

static void account(const struct wait_tracker *waits, struct wait_state *wait, uint64_t now)
{
    if (!wait->since || now <= wait->since)
        return;
    const uint64_t ns = now - wait->since;
    *(wait->blocked && !wait->woken ? &wait->blocked_ns : &wait->preempted_ns) += ns;
    if (wait->blocked && samples_blocks(waits)) {
        wait->unclaimed_ns += ns;
        const uint64_t weighted_ns = (uint64_t)((double)ns * weight_at(wait, now));
        const uint64_t claimed_ns = MIN(weighted_ns, wait->unclaimed_ns);
        wait->unclaimed_ns -= claimed_ns;
        wait->uncharged_ns += claimed_ns;
    }
    wait->since = now;
}

void waits_pause(struct wait_tracker *waits)
{
    const uint64_t now = clock_now();
    vec_each_pointer (thread, &waits->tasks->threads) {
        if (!waits->enabled || thread_exited(thread))
            continue;
        account(waits, &thread->wait, now);
        thread->wait.queued_ns += thread->activity.ran ? read_runqueue(thread) : 0;
    }
    waits_forget(waits);
}

uint32_t waits_count(const struct thread *thread, uint64_t now)
{
    return (uint32_t)lround(weight_at(&thread->wait, now));
}

void waits_switch(struct wait_tracker *waits, struct thread *thread,
                  const struct kernel_record *record)
{
    struct wait_state *wait = &thread->wait;
    if (!record->context_switch.out) {
        account(waits, wait, record->time);
        if (wait->began)
            wait->uncharged_count += waits_count(thread, record->time);
        wait->since = wait->began = 0;
        wait->blocked = wait->proc_due = false;
        return;
    }
    wait->since = record->time;
    wait->blocked = !record->context_switch.preempted;
    wait->blocked_at = record->time;
    wait->woken = false;
    if (wait->blocked && !wait->sampled) {
        if (samples_blocks(waits)) {
            charge(waits, thread, false);
            wait->placed = false;
        }
        wait->proc_due = waits->proc_due = true;
    }
    const struct event_set *blocks = event_sets_find(waits->sets, SET_BLOCKS);
    wait->began = wait->blocked && blocks && blocks->cycle ? record->time : 0;
    wait->weight = wait->sampled ? wait->weight : 0;
    wait->sampled = false;
    wait->uncharged_count += wait->blocked && !wait->began;
}

static bool sample_proc(struct wait_tracker *waits, struct thread *thread)
{
    struct proc_blocked blocked;
    if (queue_pressure(waits->tasks->queue) >= QUEUE_SHED ||
        !proc_blocked_read(thread->process->pid, thread->tid, &blocked))
        return false;
    if (blocked.denied)
        notices_set(waits->notices, "wait-stacks",
                    "the stacks of blocked threads cannot be read without the right to trace "
                    "them; run perftop as root, or let it launch the program");
    if (!samples_blocks(waits))
        charge(waits, thread, false);
    const uint64_t registers[] = {blocked.stack_pointer, blocked.program_counter};
    const uint32_t id = tasks_announce(waits->tasks, thread);
    struct queue_sample *sample = &queue_add(waits->tasks->queue, QUEUE_BLOCK)->sample;
    *sample = (struct queue_sample){
        .thread = id,
        .with_callers = true,
        .capture = {.pid = thread->process->pid,
                    .tid = thread->tid,
                    .ip = blocked.program_counter,
                    .registers = registers,
                    .register_mask = REGISTER_MASK_STACK_POINTER | REGISTER_MASK_PROGRAM_COUNTER,
                    .memory = blocked.stack,
                    .memory_size = blocked.stack_size},
        .detail = queue_copy_text(waits->tasks->queue, blocked.channel),
    };
    queue_copy_capture(waits->tasks->queue, &sample->capture);
    thread->wait.placed = true;
    thread->wait.proc_due = false;
    return true;
}

/* Uneven, so that the samples cannot fall in step with the target's own rhythm. */
static uint64_t next_proc_ns(uint64_t last_ns)
{
    const uint64_t period = PROC_PERIOD_MS * NS_PER_MS;
    return last_ns + period / 2 + hash_number(last_ns) % period;
}

uint64_t waits_sample_proc(struct wait_tracker *waits)
{
    const bool estimating = !samples_blocks(waits);
    if (!waits->enabled || waits->sets->paused || (!estimating && !waits->proc_due)) {
        waits->last_proc_ns = 0;
        return 0;
    }
    const uint64_t now = clock_now();
    if (now < next_proc_ns(waits->last_proc_ns))
        return next_proc_ns(waits->last_proc_ns);
    const uint64_t since_last = waits->last_proc_ns ? now - waits->last_proc_ns : 0;
    waits->last_proc_ns = now;

    size_t reads = 0;
    waits->proc_due = false;
    vec_each_pointer (thread, &waits->tasks->threads) {
        struct wait_state *wait = &thread->wait;
        if (thread_exited(thread) || !wait->blocked)
            continue;
        if (wait->proc_due && (now < wait->began + PROC_AGE_MS * NS_PER_MS ||
                               reads++ >= PROC_READS_MOST || !sample_proc(waits, thread)))
            waits->proc_due = true;
        if (estimating && wait->placed)
            wait->uncharged_ns += since_last;
    }
    return next_proc_ns(now);
}

void waits_end_interval(struct wait_tracker *waits, struct thread *thread, uint64_t now,
                        double idle_ns, bool switches_lost, struct counts_record *counts)
{
    struct wait_state *wait = &thread->wait;
    const uint64_t ended_ns = wait->blocked_ns;
    if (!thread_exited(thread))
        account(waits, wait, now);
    charge(waits, thread, wait->blocked && !thread_exited(thread));
    /* The thread has woken, but the kernel tells when only once it runs. Until then the wait
     * cannot be split, so it is left out of both figures. */
    if (wait->blocked && thread->activity.runnable) {
        wait->blocked_ns = ended_ns;
        wait->woken = true;
    }

    /* Records do not show the moment of waking, but the scheduler sums the delays after it. */
    if (thread->activity.ran && !waits->sets->paused)
        wait->queued_ns += read_runqueue(thread);
    const uint64_t woken_ns =
        MIN(saturating_sub(wait->queued_ns, wait->preempted_ns), wait->blocked_ns);
    /* If perftop is held up within a tick, records from after it may have been read already. */
    const double waited_ns = (double)(wait->blocked_ns + wait->preempted_ns);
    const double fit = waited_ns > idle_ns ? idle_ns / waited_ns : 1;
    counts->values[THREAD_BLOCKED_NS] = floor((double)(wait->blocked_ns - woken_ns) * fit);
    counts->values[THREAD_RUNQUEUE_NS] = floor((double)(wait->preempted_ns + woken_ns) * fit);
    wait->blocked_ns = wait->preempted_ns = wait->queued_ns = 0;
    if (switches_lost && !wait->since && !thread_exited(thread) && !waits->sets->paused) {
        restart(thread, now);
        waits->proc_due = true;
    }
}
