#include "collect/programs/child_waits.h"

#include <sys/param.h>

#include "base/os/clock.h"
#include "base/text/text.h"
#include "collect/waits/wait_classifier.h"
#include "target/proc_blocked.h"

enum {
    LOOK_MS = 23, /* out of step with round periods */
    CALM_LOOK_MS = 101,
    CALM_AFTER_MS = 1000,
    DEEPEST = 16,
    SIBLINGS_MOST = 8,
    PROCESSES_MOST = 1024,
};

/* REASON_NONE if it is running. */
static enum wait_reason reason_now(pid_t pid, pid_t tid)
{
    char channel[WAIT_CHANNEL_SIZE];
    return proc_wait_channel(pid, tid, channel) ? wait_reason_of(channel) : REASON_NONE;
}

/* A parent that polls, or reads a pipe, waits for a child only if it takes the child's output.
 * One that sleeps does so only if it starts each child as soon as the last has ended. */
static bool waits_for(const struct task_process *parent, const struct task_process *child)
{
    const struct program_run *run = &child->run;
    const enum wait_reason reason = reason_now(run->parent, run->parent_tid);
    if (reason == REASON_PIPE || (reason == REASON_POLL && !run->copy))
        return proc_has_own_output_pipe(child->pid, run->parent);
    if (reason == REASON_SLEEP)
        return parent->run.prompt && !run->copy;
    return reason == REASON_CHILD || (reason == REASON_SIGNAL && !run->copy);
}

static const struct task_process *newest_child(const struct tasks *tasks, pid_t parent,
                                               uint64_t before_ns)
{
    const struct task_process *newest = NULL;
    map_each (slot, &tasks->processes) {
        const struct task_process *process = slot->pointer;
        if (process->run.parent == parent && process->run.began_ns < before_ns &&
            (!newest || process->run.began_ns > newest->run.began_ns))
            newest = process;
    }
    return newest;
}

/* A stage of a pipeline that waits at its pipe is held up by another, so it is passed over. */
static const struct task_process *awaited_child(const struct tasks *tasks,
                                                const struct task_process *parent)
{
    const struct task_process *newest = newest_child(tasks, parent->pid, UINT64_MAX);
    if (!newest || !waits_for(parent, newest))
        return NULL;
    const struct task_process *child = newest;
    for (int i = 0; child && i < SIBLINGS_MOST; i++) {
        if (reason_now(child->pid, child->pid) != REASON_PIPE ||
            newest_child(tasks, child->pid, UINT64_MAX))
            return child;
        child = newest_child(tasks, parent->pid, child->run.began_ns);
    }
    return newest;
}

static bool follow(struct programs *programs, const struct tasks *tasks,
                   const struct task_process *root, uint64_t ns)
{
    const struct task_process *last = root;
    const struct task_process *child = NULL;
    bool in_sequence = false;
    for (int depth = 0; depth < DEEPEST && (child = awaited_child(tasks, last)); depth++) {
        in_sequence |= last->run.in_sequence;
        last = child;
    }
    if (last == root || !reason_now(last->pid, last->pid))
        return last != root;
    struct program_tally *tally = programs_tally(programs, last->run.name);
    const struct thread *waiter = tasks_any_thread(tasks, root);
    text_copy(tally->waiter, sizeof(tally->waiter), waiter ? waiter->name : "");
    tally->figures.waited_ns += ns;
    tally->figures.in_sequence |= in_sequence;
    return true;
}

uint64_t child_waits_look(struct programs *programs, const struct tasks *tasks, uint64_t now)
{
    const bool calm = now > programs->changed_ns + CALM_AFTER_MS * NS_PER_MS;
    if (programs->paused || (calm && !programs->waited) ||
        tasks->processes.count > PROCESSES_MOST) {
        programs->looked_ns = 0;
        return 0;
    }
    const uint64_t period_ns = (calm ? CALM_LOOK_MS : LOOK_MS) * NS_PER_MS;
    if (!programs->looked_ns)
        programs->looked_ns = now;
    if (now < programs->looked_ns + period_ns)
        return programs->looked_ns + period_ns;
    /* After a long gap, what is seen now says little about most of it. */
    const uint64_t ns = MIN(now - programs->looked_ns, 2 * (CALM_LOOK_MS * NS_PER_MS));
    programs->looked_ns = now;
    programs->waited = false;
    map_each (slot, &tasks->processes) {
        const struct task_process *process = slot->pointer;
        if (process->named && !programs->waited)
            programs->waited = follow(programs, tasks, process, ns);
    }
    return now + period_ns;
}
