#include "collect/tasks/proc_rescan.h"

#include <errno.h>
#include <unistd.h>

#include "kernel/open_error.h"

/* With more threads, one pass over /proc is cheaper than asking each for its children. */
enum {
    CHILDREN_FILES_MOST = 64
};

enum listing_result {
    PROCESS_LISTED = 1,
    PROCESS_GONE
};

enum parent_kind {
    PARENT_COVERED = 1,
    PARENT_OUTSIDE
};

struct sighting {
    pid_t pid;
    pid_t tid;
    bool outside;
};

struct rescan {
    struct target_state *target;
    VEC(struct sighting) unknown;
    VEC(uint32_t) missing; /* serials */
    struct map listed;     /* pid → listing_result */
    struct map present;    /* the threads that were listed */
    struct map parents;    /* pids to find the children of → parent_kind */
    struct pid_list scratch;
    struct rescan_result result;
};

static void list_threads(struct rescan *rescan, pid_t pid, bool wanted, bool outside)
{
    map_put(&rescan->listed, (uint32_t)pid, PROCESS_LISTED);
    proc_threads(pid, &rescan->scratch);
    vec_each (tid, &rescan->scratch.ids) {
        map_put(&rescan->present, (uint32_t)*tid, 1);
        if (wanted && !tasks_find_live(&rescan->target->tasks, *tid))
            vec_push(&rescan->unknown, (struct sighting){pid, *tid, outside});
    }
}

static void rescan_process(struct rescan *rescan, struct task_process *process, bool thorough)
{
    struct target_state *target = rescan->target;
    const pid_t pid = process->pid;
    struct proc_stat stat;
    const bool read = proc_process_stat(pid, &stat);
    if (!read && errno != ENOENT && errno != ESRCH)
        return;
    if (!read || !process_started_by(&stat, process->born_ns) ||
        (stat.state == 'Z' && stat.threads <= 1)) {
        map_put(&rescan->listed, (uint32_t)pid, PROCESS_GONE);
        return;
    }
    process_add_accounted(&rescan->result.accounted, &stat);
    rescan->result.major_faults += stat.major_faults + stat.reaped_major_faults;
    rescan->result.resident_bytes += stat.resident_bytes;

    /* An exec ends whatever other threads there are. */
    const bool follows =
        target->inherit && process->whole && !process->in_exec && !target_is_per_cpu(target);
    const bool suspect = thorough || target->tasks_lost || process->untracked || process->outside;
    const unsigned threads = stat.threads - (stat.state == 'Z');
    if (suspect || (process->whole && threads != process->live_threads))
        list_threads(rescan, pid, follows, process->outside);
    if (suspect && follows)
        map_put(&rescan->parents, (uint32_t)pid,
                process->outside ? PARENT_OUTSIDE : PARENT_COVERED);
    if (stat.state == 'Z')
        map_remove(&rescan->present, (uint32_t)pid);

    const bool partly_seen =
        suspect || (!target_is_per_cpu(target) && threads != process->live_threads);
    if ((target->tasks_lost && queue_pressure(target->queue) < QUEUE_FULL) ||
        (partly_seen && stat.virtual_bytes != process->virtual_bytes))
        tasks_load_maps(&target->tasks, tasks_any_thread(&target->tasks, process));
    process->virtual_bytes = stat.virtual_bytes;
    process->untracked = false;
    process->in_exec &= !suspect;
}

/* Returns whether the child is new, and so a parent to look under in turn. */
static bool sight_child(struct rescan *rescan, pid_t parent, pid_t child)
{
    const uint64_t mark = map_get(&rescan->parents, (uint32_t)parent);
    if (!mark || child == getpid() || map_get(&rescan->parents, (uint32_t)child) ||
        map_get(&rescan->target->tasks.processes, (uint32_t)child))
        return false;
    map_put(&rescan->parents, (uint32_t)child, mark);
    list_threads(rescan, child, true, mark == PARENT_OUTSIDE);
    return true;
}

static bool ask_for_children(struct rescan *rescan)
{
    VEC(pid_t) pending = {0};
    struct pid_list threads = {0};
    struct pid_list children = {0};
    map_each (parent, &rescan->parents)
        vec_push(&pending, (pid_t)parent->key);
    const bool possible = proc_children(getpid(), getpid(), &children);
    while (possible && pending.count) {
        const pid_t pid = pending.items[--pending.count];
        proc_threads(pid, &threads);
        vec_each (tid, &threads.ids) {
            proc_children(pid, *tid, &children);
            vec_each (child, &children.ids)
                if (sight_child(rescan, pid, *child))
                    vec_push(&pending, *child);
        }
    }
    vec_free(&pending);
    vec_free(&threads.ids);
    vec_free(&children.ids);
    return possible;
}

static void search_for_children(struct rescan *rescan)
{
    struct pid_list all = {0};
    struct map parent_of = {0};
    proc_processes(&all);
    vec_each (pid, &all.ids) {
        struct proc_stat stat;
        if (!map_get(&rescan->target->tasks.processes, (uint32_t)*pid) &&
            proc_process_stat(*pid, &stat))
            map_put(&parent_of, (uint32_t)*pid, (uint32_t)stat.parent);
    }
    for (bool found = true; found;) {
        found = false;
        map_each (entry, &parent_of)
            found |= sight_child(rescan, (pid_t)entry->number, (pid_t)entry->key);
    }
    map_free(&parent_of);
    vec_free(&all.ids);
}

static void find_missing(struct rescan *rescan)
{
    vec_each_pointer (thread, &rescan->target->tasks.threads) {
        if (thread_exited(thread) || !map_get(&rescan->listed, (uint32_t)thread->process->pid) ||
            map_get(&rescan->present, (uint32_t)thread->tid))
            continue;
        /* A listing can skip a live thread while others exit. */
        struct proc_stat stat;
        if (map_get(&rescan->listed, (uint32_t)thread->process->pid) == PROCESS_GONE ||
            !proc_thread_stat(thread->process->pid, thread->tid, &stat) || stat.exiting)
            vec_push(&rescan->missing, thread->serial);
    }
}

static void apply(struct rescan *rescan)
{
    struct target_state *target = rescan->target;
    vec_each (serial, &rescan->missing) {
        struct thread *thread = map_get_pointer(&target->tasks.by_serial, *serial);
        if (thread && !thread_exited(thread))
            target_death(target, thread);
    }

    vec_each (sighting, &rescan->unknown)
        if (!tasks_find_live(&target->tasks, sighting->tid))
            rescan->result.found +=
                target_adopt(target, sighting->pid, sighting->tid, sighting->outside) != NULL;
}

struct rescan_result rescan_tasks(struct dispatcher *dispatcher, bool thorough)
{
    struct target_state *target = dispatcher->target;
    struct rescan rescan = {.target = target};
    dispatch_rings(dispatcher);
    rescan.result.accounted = target->departed;
    map_each (entry, &target->tasks.processes)
        rescan_process(&rescan, entry->pointer, thorough);
    target->tasks_lost &= queue_pressure(target->queue) == QUEUE_FULL;
    if (rescan.listed.count)
        find_missing(&rescan);
    if (rescan.parents.count &&
        (rescan.present.count > CHILDREN_FILES_MOST || !ask_for_children(&rescan)))
        search_for_children(&rescan);

    /* Records that explain what was just seen come first. */
    dispatch_rings(dispatcher);
    apply(&rescan);
    vec_free(&rescan.unknown);
    vec_free(&rescan.missing);
    vec_free(&rescan.scratch.ids);
    map_free(&rescan.listed);
    map_free(&rescan.present);
    map_free(&rescan.parents);
    return rescan.result;
}

bool rescan_add_named(struct target_state *target, pid_t id, struct error *err)
{
    const bool whole = target->scope != SCOPE_THREADS;
    const pid_t pid = proc_process_of(id);
    if (whole && pid && pid != id) {
        error_set(err, NULL, "%d is a thread of process %d", id, pid);
        return error_remedy(err, "use -p %d for the process, or -t %d for the thread", pid, id);
    }
    struct pid_list threads = {0};
    /* A command that waits to exec keeps only its main thread. */
    if (target->scope == SCOPE_PROCESSES)
        proc_threads(id, &threads);
    else
        vec_push(&threads.ids, id);
    struct task_process *process = NULL;
    vec_each (tid, &threads.ids) {
        const struct thread *thread = tasks_find_live(&target->tasks, *tid);
        if (thread || (thread = tasks_discover(&target->tasks, pid, *tid)))
            process = thread->process;
    }
    vec_free(&threads.ids);
    if (!process)
        return open_error_explain(target->machine, (struct perf_place){id, -1, -1}, ESRCH, err);
    process->named = true;
    process->whole = whole;
    process->in_exec = target->scope == SCOPE_COMMAND;
    return true;
}
