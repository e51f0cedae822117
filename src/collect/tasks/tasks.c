#include "collect/tasks/tasks.h"

#include <string.h>

#include "base/os/clock.h"
#include "base/text/text.h"

enum {
    ACCOUNTING_STEP_MS = 10
};

void tasks_release(struct tasks *tasks, struct thread *thread)
{
    if (tasks_find(tasks, thread->tid) == thread)
        map_remove(&tasks->by_tid, (uint32_t)thread->tid);
    map_remove(&tasks->by_serial, thread->serial);
    tasks->exited -= thread->exited;
    if (--thread->process->threads == 0)
        free(thread->process);
    free(thread);
}

void tasks_free(struct tasks *tasks)
{
    vec_each (thread, &tasks->threads)
        tasks_release(tasks, *thread);
    vec_free(&tasks->threads);
    map_free(&tasks->by_tid);
    map_free(&tasks->by_serial);
    map_free(&tasks->processes);
}

struct process *tasks_process(struct tasks *tasks, pid_t pid)
{
    struct process *process = map_get_pointer(&tasks->processes, (uint32_t)pid);
    if (!process) {
        process = xcalloc(1, sizeof(*process));
        *process = (struct process){.pid = pid, .born_ns = clock_now(), .whole = true};
        map_put_pointer(&tasks->processes, (uint32_t)pid, process);
    }
    return process;
}

struct thread *tasks_add(struct tasks *tasks, struct process *process, pid_t tid)
{
    struct thread *thread = xcalloc(1, sizeof(*thread));
    thread->serial = ++tasks->last_serial;
    thread->tid = tid;
    thread->process = process;
    thread->state = 'R';
    thread->cpu = -1;
    process->threads++;
    process->live_threads++;
    vec_push(&tasks->threads, thread);
    map_put_pointer(&tasks->by_tid, (uint32_t)tid, thread);
    map_put_pointer(&tasks->by_serial, thread->serial, thread);
    return thread;
}

struct thread *tasks_discover(struct tasks *tasks, pid_t pid, pid_t tid)
{
    struct proc_stat stat;
    if (!proc_thread_stat(pid, tid, &stat) || stat.exiting)
        return NULL;
    struct thread *thread = tasks_add(tasks, tasks_process(tasks, pid), tid);
    thread_take_stat(thread, &stat);
    /* Both are rounded down, which must not look like work at the next, finer look. */
    thread->running_ns = stat.user_ns + stat.system_ns + 2 * ACCOUNTING_STEP_MS * NS_PER_MS;
    thread->stray = true;
    if (thread->process->threads == 1) {
        thread->process->virtual_bytes = stat.virtual_bytes;
        tasks_load_maps(tasks, thread);
    }
    return thread;
}

void tasks_exit(struct tasks *tasks, struct thread *thread)
{
    struct process *process = thread->process;
    thread->exited = true;
    tasks->exited++;
    if (--process->live_threads)
        return;
    map_remove(&tasks->processes, (uint32_t)process->pid);
    if (tasks->needs_maps && (thread->id || feed_pressure(tasks->feed) < FEED_FULL))
        feed_add(tasks->feed, FEED_EXIT)->space.pid = process->pid;
}

void tasks_change_tid(struct tasks *tasks, struct thread *thread, pid_t tid)
{
    map_remove(&tasks->by_tid, (uint32_t)thread->tid);
    map_put_pointer(&tasks->by_tid, (uint32_t)tid, thread);
    thread->tid = tid;
    thread->changed = true;
}

struct thread *tasks_any_thread(const struct tasks *tasks, const struct process *process)
{
    struct thread *leader = tasks_find_live(tasks, process->pid);
    if (leader)
        return leader;
    vec_each (thread, &tasks->threads)
        if ((*thread)->process == process && !(*thread)->exited)
            return *thread;
    return NULL;
}

void tasks_load_maps(struct tasks *tasks, const struct thread *thread)
{
    struct buffer maps = {0};
    if (thread && tasks->needs_maps && proc_maps(thread->process->pid, thread->tid, &maps)) {
        struct feed_space *space = &feed_add(tasks->feed, FEED_MAPS)->space;
        space->pid = thread->process->pid;
        space->text = feed_copy_text(tasks->feed, maps.bytes);
    }
    buffer_free(&maps);
}

void thread_rename(struct thread *thread, const char *name)
{
    thread->changed |= strcmp(thread->name, name) != 0;
    text_copy(thread->name, sizeof(thread->name), name);
}

void thread_take_stat(struct thread *thread, const struct proc_stat *stat)
{
    thread_rename(thread, stat->name);
    thread->changed |= thread->state != stat->state;
    thread->state = stat->state;
    thread->accounted = (struct mode_split){stat->user_ns, stat->system_ns};
}

static void announce(struct tasks *tasks, struct thread *thread, bool exited)
{
    if (!thread->id)
        thread->id = ++tasks->last_id;
    thread->changed = false;
    feed_add_record(tasks->feed, RECORD_THREAD)->thread = (struct thread_record){
        .id = thread->id,
        .pid = thread->process->pid,
        .tid = thread->tid,
        .name = feed_copy_text(tasks->feed, thread->name),
        .state = (char)(exited ? 'X' : thread->state),
        .counted = thread->counted,
        .exited = exited,
        .transient = !thread->listed,
    };
}

uint32_t tasks_announce(struct tasks *tasks, struct thread *thread)
{
    if (!thread->id || thread->changed)
        announce(tasks, thread, false);
    return thread->id;
}

void tasks_announce_exit(struct tasks *tasks, struct thread *thread)
{
    if (thread->id || thread->listed)
        announce(tasks, thread, true);
}
