#include "collect/waits/waits.h"

#include <sys/param.h>

#include "base/number.h"
#include "base/os/clock.h"
#include "collect/descriptors/registers.h"
#include "target/proc_blocked.h"

enum {
    LOOK_PERIOD_MS = 10,
    LOOKS_MOST = 128
};

static bool samples_blocks(const struct watch *watch)
{
    return layers_find(&watch->layers, LAYER_BLOCKS);
}

static void restart(struct thread *thread, uint64_t now)
{
    struct proc_stat stat;
    const bool blocked =
        proc_thread_stat(thread->process->pid, thread->tid, &stat) && stat.state != 'R';
    thread->wait.since = blocked ? now : 0;
    thread->wait.blocked = thread->wait.look_due = blocked;
    thread->wait.placed = thread->wait.woken = false;
    thread->wait.uncharged_count += blocked;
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

void waits_start(struct watch *watch)
{
    const uint64_t now = clock_now();
    vec_each (thread, &watch->tasks.threads) {
        if (!watch->off_cpu || (*thread)->exited)
            continue;
        /* A command's wait to exec is perftop's doing. */
        if (!(*thread)->process->in_exec)
            restart(*thread, now);
        read_runqueue(*thread);
        /* Where there are figures at all, a thread without any has yet to run. */
        (*thread)->wait.runqueue_read = true;
    }
    watch->looks_due = watch->off_cpu;
}

void waits_forget(struct watch *watch)
{
    for (size_t i = 0; watch->off_cpu && i < watch->tasks.threads.count; i++) {
        struct wait_state *wait = &watch->tasks.threads.items[i]->wait;
        wait->since = 0;
        wait->blocked = false;
    }
}

void waits_birth(const struct watch *watch, struct thread *thread)
{
    if (watch->off_cpu && !watch->layers.paused)
        thread->wait.since = thread->born_ns;
}

static void charge(struct watch *watch, struct thread *thread)
{
    struct wait_state *wait = &thread->wait;
    if (!wait->uncharged_ns || feed_pressure(watch->feed) == FEED_FULL)
        return;
    const uint32_t id = tasks_announce(&watch->tasks, thread);
    feed_add(watch->feed, FEED_WAIT)->wait = (struct feed_wait){.thread = id,
                                                                .placed = wait->placed,
                                                                .count = wait->uncharged_count,
                                                                .ns = wait->uncharged_ns};
    wait->uncharged_ns = wait->uncharged_count = 0;
}

void waits_before_block(struct watch *watch, struct thread *thread)
{
    charge(watch, thread);
    thread->wait.placed = true;
    thread->wait.look_due = false;
    thread->wait.sampled = true;
}

static void account(const struct watch *watch, struct wait_state *wait, uint64_t now)
{
    if (!wait->since || now <= wait->since)
        return;
    const uint64_t ns = now - wait->since;
    *(wait->blocked && !wait->woken ? &wait->blocked_ns : &wait->preempted_ns) += ns;
    wait->uncharged_ns += wait->blocked && samples_blocks(watch) ? ns : 0;
    wait->since = now;
}

void waits_pause(struct watch *watch)
{
    const uint64_t now = clock_now();
    vec_each (thread, &watch->tasks.threads) {
        if (!watch->off_cpu || (*thread)->exited)
            continue;
        account(watch, &(*thread)->wait, now);
        (*thread)->wait.queued_ns += (*thread)->activity.ran ? read_runqueue(*thread) : 0;
    }
    waits_forget(watch);
}

void waits_switch(struct watch *watch, struct thread *thread, const struct kernel_record *record)
{
    struct wait_state *wait = &thread->wait;
    if (!record->context_switch.out) {
        account(watch, wait, record->time);
        wait->since = 0;
        wait->blocked = wait->look_due = false;
        return;
    }
    wait->since = record->time;
    wait->blocked = !record->context_switch.preempted;
    wait->woken = false;
    if (wait->blocked && !wait->sampled) {
        if (samples_blocks(watch)) {
            charge(watch, thread);
            wait->placed = false;
        }
        wait->look_due = watch->looks_due = true;
    }
    wait->sampled = false;
    wait->uncharged_count += wait->blocked;
}

static bool look_at(struct watch *watch, struct thread *thread)
{
    struct proc_blocked blocked;
    if (feed_pressure(watch->feed) >= FEED_SHED ||
        !proc_blocked_read(thread->process->pid, thread->tid, &blocked))
        return false;
    if (blocked.denied)
        notices_set(&watch->notices, "wait-stacks",
                    "the stacks of blocked threads cannot be read without the right to trace "
                    "them; run perftop as root, or let it launch the program");
    if (!samples_blocks(watch))
        charge(watch, thread);
    const uint64_t registers[] = {blocked.stack_pointer, blocked.program_counter};
    const uint32_t id = tasks_announce(&watch->tasks, thread);
    struct feed_sample *sample = &feed_add(watch->feed, FEED_BLOCK)->sample;
    *sample = (struct feed_sample){
        .thread = id,
        .with_callers = true,
        .capture = {.pid = thread->process->pid,
                    .ip = blocked.program_counter,
                    .registers = registers,
                    .register_mask = REGISTER_MASK_STACK_POINTER | REGISTER_MASK_PROGRAM_COUNTER,
                    .memory = blocked.stack,
                    .memory_size = blocked.stack_size},
        .detail = feed_copy_text(watch->feed, blocked.channel),
    };
    feed_copy_capture(watch->feed, &sample->capture);
    thread->wait.placed = true;
    thread->wait.look_due = false;
    return true;
}

/* Uneven, so that the looks cannot fall in step with the target's own rhythm. */
static uint64_t next_look(uint64_t last_ns)
{
    const uint64_t period = LOOK_PERIOD_MS * NS_PER_MS;
    return last_ns + period / 2 + hash_number(last_ns) % period;
}

uint64_t waits_look(struct watch *watch, uint64_t *last_look_ns)
{
    const bool estimating = !samples_blocks(watch);
    if (!watch->off_cpu || watch->layers.paused || (!estimating && !watch->looks_due)) {
        *last_look_ns = 0;
        return 0;
    }
    const uint64_t now = clock_now();
    if (now < next_look(*last_look_ns))
        return next_look(*last_look_ns);
    const uint64_t since_last = *last_look_ns ? now - *last_look_ns : 0;
    *last_look_ns = now;

    size_t looks = 0;
    watch->looks_due = false;
    vec_each (entry, &watch->tasks.threads) {
        struct thread *thread = *entry;
        struct wait_state *wait = &thread->wait;
        if (thread->exited || !wait->blocked)
            continue;
        if (wait->look_due && (looks++ >= LOOKS_MOST || !look_at(watch, thread)))
            watch->looks_due = true;
        if (estimating && wait->placed)
            wait->uncharged_ns += since_last;
    }
    return next_look(now);
}

void waits_end_interval(struct watch *watch, struct thread *thread, uint64_t now,
                        struct counts_record *counts)
{
    struct wait_state *wait = &thread->wait;
    const uint64_t ended_ns = wait->blocked_ns;
    if (!thread->exited)
        account(watch, wait, now);
    charge(watch, thread);
    /* It has woken, at a moment that nothing tells yet: its last wait is in neither figure. */
    if (wait->blocked && thread->activity.runnable) {
        wait->blocked_ns = ended_ns;
        wait->woken = true;
    }

    /* Records do not show the moment of waking, but the scheduler sums the delays after it. */
    if (thread->activity.ran && !watch->layers.paused)
        wait->queued_ns += read_runqueue(thread);
    const uint64_t woken_ns =
        MIN(saturating_sub(wait->queued_ns, wait->preempted_ns), wait->blocked_ns);
    counts->values[THREAD_BLOCKED_NS] = (double)(wait->blocked_ns - woken_ns);
    counts->values[THREAD_RUNQUEUE_NS] = (double)(wait->preempted_ns + woken_ns);
    wait->blocked_ns = wait->preempted_ns = wait->queued_ns = 0;
    if (watch->activity.switches_lost && !wait->since && !thread->exited && !watch->layers.paused) {
        restart(thread, now);
        watch->looks_due = true;
    }
}
