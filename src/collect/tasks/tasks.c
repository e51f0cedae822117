#include "collect/tasks/tasks.h"

#include <string.h>

#include "base/os/clock.h"
#include "base/runtimes/runtime.h"
#include "base/text/text.h"

enum {
    ACCOUNTING_STEP_MS = 10
};

void tasks_release(struct tasks *tasks, struct thread *thread)
{
    if (tasks_find(tasks, thread->tid) == thread)
        map_remove(&tasks->by_tid, (uint32_t)thread->tid);
    map_remove(&tasks->by_serial, thread->serial);
    tasks->exited -= thread_exited(thread);
    if (--thread->process->threads == 0) {
        free(thread->process->run.command);
        free(thread->process);
    }
    free(thread);
}

void tasks_free(struct tasks *tasks)
{
    vec_each_pointer (thread, &tasks->threads)
        tasks_release(tasks, thread);
    vec_free(&tasks->threads);
    map_free(&tasks->by_tid);
    map_free(&tasks->by_serial);
    map_free(&tasks->processes);
}

struct task_process *tasks_process(struct tasks *tasks, pid_t pid)
{
    struct task_process *process = map_get_pointer(&tasks->processes, (uint32_t)pid);
    if (!process) {
        process = xcalloc(1, sizeof(*process));
        *process = (struct task_process){.pid = pid, .born_ns = clock_now(), .whole = true};
        map_put_pointer(&tasks->processes, (uint32_t)pid, process);
    }
    return process;
}

struct thread *tasks_add(struct tasks *tasks, struct task_process *process, pid_t tid)
{
    struct thread *thread = xcalloc(1, sizeof(*thread));
    thread->serial = ++tasks->last_serial;
    thread->tid = tid;
    thread->process = process;
    thread->state = 'R';
    thread->life = THREAD_LIVE;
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
    /* Both times are rounded down, and a later, finer figure must not pass for new work. */
    thread->demand.cpu_ns = stat.user_ns + stat.system_ns + 2 * ACCOUNTING_STEP_MS * NS_PER_MS;
    thread->life = THREAD_FOUND;
    if (thread->process->threads == 1) {
        thread->process->virtual_bytes = stat.virtual_bytes;
        tasks_load_maps(tasks, thread);
    }
    return thread;
}

void tasks_exit(struct tasks *tasks, struct thread *thread)
{
    struct task_process *process = thread->process;
    thread->life = THREAD_EXITED;
    thread->exited_ns = clock_now();
    tasks->exited++;
    if (--process->live_threads)
        return;
    map_remove(&tasks->processes, (uint32_t)process->pid);
    if (tasks->needs_maps && (thread->id || queue_pressure(tasks->queue) < QUEUE_FULL))
        queue_add(tasks->queue, QUEUE_EXIT)->space.pid = process->pid;
}

void tasks_change_tid(struct tasks *tasks, struct thread *thread, pid_t tid)
{
    map_remove(&tasks->by_tid, (uint32_t)thread->tid);
    map_put_pointer(&tasks->by_tid, (uint32_t)tid, thread);
    thread->tid = tid;
    thread->changed = true;
}

struct thread *tasks_any_thread(const struct tasks *tasks, const struct task_process *process)
{
    struct thread *leader = tasks_find_live(tasks, process->pid);
    if (leader)
        return leader;
    vec_each_pointer (thread, &tasks->threads)
        if (thread->process == process && !thread_exited(thread))
            return thread;
    return NULL;
}

void tasks_note_file(struct tasks *tasks, struct task_process *process, const char *path)
{
    if (!process->runtime && (process->runtime = runtime_read_from(path)))
        tasks->runtime_mapped = true;
}

void tasks_load_maps(struct tasks *tasks, const struct thread *thread)
{
    struct buffer maps = {0};
    if (thread && tasks->needs_maps && proc_maps(thread->process->pid, thread->tid, &maps)) {
        struct queue_space *space = &queue_add(tasks->queue, QUEUE_MAPS)->space;
        space->pid = thread->process->pid;
        space->text = queue_copy_text(tasks->queue, maps.bytes);
        char *rest = maps.bytes;
        for (char *line; (line = strsep(&rest, "\n"));)
            if (strchr(line, '/'))
                tasks_note_file(tasks, thread->process, line);
    }
    buffer_free(&maps);
}

bool process_started_by(const struct proc_stat *stat, uint64_t monotonic_ns)
{
    return stat->start_ns <= monotonic_ns + (clock_read(CLOCK_BOOTTIME) - clock_now()) + NS_PER_MS;
}

void process_add_accounted(struct mode_split *sum, const struct proc_stat *stat)
{
    sum->user += stat->user_ns + stat->reaped_user_ns;
    sum->kernel += stat->system_ns + stat->reaped_system_ns;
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
    thread->counts.accounted = (struct mode_split){stat->user_ns, stat->system_ns};
}

static void announce(struct tasks *tasks, struct thread *thread, bool exited)
{
    if (!thread->id)
        thread->id = ++tasks->last_id;
    thread->changed = false;
    queue_add_record(tasks->queue, RECORD_THREAD)->thread = (struct thread_record){
        .id = thread->id,
        .pid = thread->process->pid,
        .tid = thread->tid,
        .name = queue_copy_text(tasks->queue, thread->name),
        .state = (char)(exited ? 'X' : thread->state),
        .counted = thread->counts.counted,
        .exited = exited,
        .transient = !thread->counts.listed,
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
    if (thread->id || thread->counts.listed)
        announce(tasks, thread, true);
}
