#include "collect/tasks/target_state.h"

#include <sys/param.h>
#include <unistd.h>

#include "kernel/open_error.h"

static void queue_notice(void *context, const struct record *record)
{
    struct analyser_queue *queue = context;
    queue_add_record(queue, RECORD_NOTICE)->notice = (struct notice_record){
        queue_copy_text(queue, record->notice.key), queue_copy_text(queue, record->notice.text)};
}

void target_init(struct target_state *target, const struct kernel *kernel,
                 struct analyser_queue *queue)
{
    target->queue = target->tasks.queue = queue;
    target->notices.sink = (struct record_sink){queue_notice, queue};
    event_sets_init(&target->sets, kernel);
}

void target_free(struct target_state *target)
{
    outside_free(&target->outside);
    event_sets_free(&target->sets);
    tasks_free(&target->tasks);
    programs_free(&target->programs);
    notices_free(&target->notices);
    vec_free(&target->newborns);
}

void target_want_row(struct target_state *target, struct thread *thread)
{
    if (!thread->demand.queued && !target_is_per_cpu(target))
        vec_push(&target->newborns, thread->serial);
    thread->demand.queued = true;
}

/* For a thread that must have inherited its events, though it is not known from whom. */
static void assume_lineage(struct target_state *target, struct thread *thread)
{
    vec_each_pointer (set, &target->sets.all)
        /* If its FORK was lost, to count it again could count it twice. */
        if (!set->attaching && set->inherited_fds.count && !thread->process->outside &&
            (set->complete || target->lineage_doubted))
            event_set_inherit(set, thread->serial, set->unknown_inherited);
}

static void inherit_lineage(struct target_state *target, struct thread *parent,
                            struct thread *child, uint64_t time)
{
    const bool too_early = !fork_race_note(&target->race, parent->serial, child->serial, time);
    vec_each_pointer (set, &target->sets.all) {
        struct event_fds *inherited = event_set_inherited(set, parent->serial);
        struct event_fds *present = event_set_inherited(set, child->serial);
        if (set->attaching && (too_early || !inherited))
            continue;
        /* Found in /proc before its FORK came, it was opened needlessly. */
        const bool covered_twice = set->attaching && present && present->owner == child->serial;
        if (covered_twice)
            event_sets_drop_inherited(&target->sets, set, present);
        if (!present || covered_twice || present == set->unknown_inherited)
            event_set_inherit(set, child->serial,
                              inherited && inherited->inherit ? inherited : NULL);
    }
    target_want_row(target, parent);
}

struct thread *target_birth(struct target_state *target, struct thread *parent, pid_t pid,
                            pid_t tid, uint64_t time)
{
    struct thread *child = tasks_find_live(&target->tasks, tid);
    if (child && (child->life == THREAD_LIVE || child->process->pid != pid)) {
        target_death(target, child);
        child = NULL;
    }
    if (!child) {
        child = tasks_add(&target->tasks, tasks_process(&target->tasks, pid), tid);
        child->born_ns = time;
        if (parent)
            thread_rename(child, parent->name);
        if (parent && pid == tid)
            child->process->outside = parent->process->outside;
    }
    if (child->life == THREAD_FOUND)
        child->life = THREAD_LIVE;
    if (parent)
        inherit_lineage(target, parent, child, time);
    else
        assume_lineage(target, child);
    target_want_row(target, child);
    return child;
}

struct thread *target_adopt(struct target_state *target, pid_t pid, pid_t tid, bool outside)
{
    struct thread *thread = tasks_discover(&target->tasks, pid, tid);
    if (!thread)
        return NULL;
    thread->process->outside |= outside;
    assume_lineage(target, thread);
    if (target->measuring)
        target_want_row(target, thread);
    return thread;
}

void target_death(struct target_state *target, struct thread *thread)
{
    if (!target_is_per_cpu(target))
        event_sets_thread_exited(&target->sets, thread->serial);
    tasks_exit(&target->tasks, thread);
    target->exits++;
}

/* Returns whether any thread of the process lives on. */
static bool adopt_survivors(struct target_state *target, const struct thread *last,
                            const struct proc_stat *stat)
{
    const struct task_process *process = last->process;
    const bool detached = !stat->exiting && last->tid == process->pid;
    struct pid_list threads = {0};
    if (stat->threads > 1 || !stat->exiting)
        proc_threads(process->pid, &threads);
    bool found = false;
    vec_each (tid, &threads.ids) {
        struct thread *thread =
            target_adopt(target, process->pid, *tid, detached || process->outside);
        if (thread)
            thread->process->named = process->named;
        found |= thread != NULL;
    }
    vec_free(&threads.ids);
    return found;
}

void target_check_detached(struct target_state *target, const struct thread *last, uint64_t time)
{
    const struct task_process *process = last->process;
    struct proc_stat stat;
    /* Starts are rounded down to a tick, so a stranger's can seem to precede this exit. */
    const uint64_t known_ns = MIN(time, process->born_ns);
    if (proc_process_stat(process->pid, &stat) && process_started_by(&stat, known_ns)) {
        const bool lives =
            process->whole && target->inherit && adopt_survivors(target, last, &stat);
        /* Any other process hands its time to a parent that is measured. */
        if (!lives && process->named && target->scope != SCOPE_COMMAND)
            process_add_accounted(&target->departed, &stat);
    }
    /* The kernel detaches within the exec, before the program is mapped. */
    if (process->in_exec && !target->tasks_lost) {
        target->uncovered_exit = true;
        notices_set(
            &target->notices, "detached",
            geteuid() ? "the kernel stops measuring a program that is setuid or unreadable; "
                        "run perftop as root, or run a plain copy of the program"
                      : "the kernel stops measuring a setuid or setgid program as it starts, even "
                        "for root; attach to it with -p once it runs, or run a plain copy of it");
    }
}

static bool has_report(const struct target_state *target, const struct thread *thread)
{
    return thread->id || (!target_is_per_cpu(target) && target->sets.clock &&
                          event_set_row(target->sets.clock, thread->serial));
}

void target_free_exited(struct target_state *target, bool all)
{
    struct tasks *tasks = &target->tasks;
    size_t kept = 0;
    vec_each_pointer (thread, &tasks->threads) {
        if (!thread_exited(thread) || (!all && has_report(target, thread))) {
            tasks->threads.items[kept++] = thread;
            continue;
        }
        if (!target_is_per_cpu(target)) {
            target->uncovered_exit |= !event_set_covers(target->sets.clock, thread->serial);
            event_sets_forget(&target->sets, thread->serial);
        }
        tasks_release(tasks, thread);
    }
    tasks->threads.count = kept;
}

void target_lose_tasks(struct target_state *target)
{
    if (!target->tasks_lost || !target->lineage_doubted)
        event_sets_doubt_lineage(&target->sets);
    target->tasks_lost = target->lineage_doubted = true;
}

void target_note_denial(struct target_state *target, struct thread *thread, int error_number)
{
    thread->life = THREAD_DENIED;
    const struct event_set *clock = target->sets.clock;
    const struct event_fds *inherited = event_set_inherited(clock, thread->serial);
    if (inherited && inherited != clock->unknown_inherited)
        return;
    thread->process->outside = true;
    vec_each_pointer (set, &target->sets.all)
        event_set_inherit(set, thread->serial, NULL);

    struct error why;
    open_error_explain(target->machine, (struct perf_place){thread->tid, -1, -1}, error_number,
                       &why);
    char *text = error_text(&why);
    notices_set(&target->notices, "denied", text);
    free(text);
}

bool target_gone(const struct target_state *target)
{
    if (target->scope != SCOPE_PROCESSES && target->scope != SCOPE_THREADS)
        return false;
    map_each (entry, &target->tasks.processes)
        if (((const struct task_process *)entry->pointer)->named)
            return false;
    return true;
}
