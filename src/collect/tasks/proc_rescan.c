#include "collect/tasks/proc_rescan.h"

#include <errno.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "collect/rings/ring_dispatch.h"
#include "kernel/open_error.h"

/* With more threads, one pass over /proc is cheaper than asking each for its children. */
enum {
    CHILDREN_FILES_MOST = 64
};

enum listing_result {
    PROCESS_LISTED = 1,
    PROCESS_GONE
};

struct sighting {
    pid_t pid;
    pid_t tid;
    bool outside;
};

struct survey {
    struct watch *watch;
    VEC(struct sighting) unknown;
    VEC(uint32_t) missing; /* serials */
    struct map listed;     /* pid → listing_result */
    struct map present;    /* the threads that were listed */
    struct map parents;    /* pids to find the children of → 1 + whether they are outside */
    struct pid_list scratch;
};

/* False if the pid now belongs to another process. */
static bool started_by(const struct proc_stat *stat, uint64_t monotonic_ns)
{
    return stat->start_ns <= monotonic_ns + (clock_read(CLOCK_BOOTTIME) - clock_now()) + NS_PER_MS;
}

static void add_accounted(struct mode_split *sum, const struct proc_stat *stat)
{
    sum->user += stat->user_ns + stat->reaped_user_ns;
    sum->kernel += stat->system_ns + stat->reaped_system_ns;
}

static void list_threads(struct survey *survey, pid_t pid, bool wanted, bool outside)
{
    map_put(&survey->listed, (uint32_t)pid, PROCESS_LISTED);
    proc_threads(pid, &survey->scratch);
    vec_each (tid, &survey->scratch.ids) {
        map_put(&survey->present, (uint32_t)*tid, 1);
        if (wanted && !tasks_find_live(&survey->watch->tasks, *tid))
            vec_push(&survey->unknown, (struct sighting){pid, *tid, outside});
    }
}

static void survey_process(struct survey *survey, struct process *process, bool thorough,
                           struct process_sums *sums)
{
    struct watch *watch = survey->watch;
    const pid_t pid = process->pid;
    struct proc_stat stat;
    const bool read = proc_process_stat(pid, &stat);
    if (!read && errno != ENOENT && errno != ESRCH)
        return;
    if (!read || !started_by(&stat, process->born_ns) || (stat.state == 'Z' && stat.threads <= 1)) {
        map_put(&survey->listed, (uint32_t)pid, PROCESS_GONE);
        return;
    }
    add_accounted(&sums->accounted, &stat);
    sums->resident_bytes += stat.resident_bytes;

    /* An exec ends whatever other threads there are. */
    const bool follows =
        watch->inherit && process->whole && !process->in_exec && !watch_is_per_cpu(watch);
    const bool suspect = thorough || watch->tasks_lost || process->unwatched || process->outside;
    const unsigned threads = stat.threads - (stat.state == 'Z');
    if (suspect || (process->whole && threads != process->live_threads))
        list_threads(survey, pid, follows, process->outside);
    if (suspect && follows)
        map_put(&survey->parents, (uint32_t)pid, 1 + process->outside);
    if (stat.state == 'Z')
        map_remove(&survey->present, (uint32_t)pid);

    const bool partly_seen =
        suspect || (!watch_is_per_cpu(watch) && threads != process->live_threads);
    if ((watch->tasks_lost && feed_pressure(watch->feed) < FEED_FULL) ||
        (partly_seen && stat.virtual_bytes != process->virtual_bytes))
        tasks_load_maps(&watch->tasks, tasks_any_thread(&watch->tasks, process));
    process->virtual_bytes = stat.virtual_bytes;
    process->unwatched = false;
    process->in_exec &= !suspect;
}

/* Returns whether the child is new, and so a parent to look under in turn. */
static bool sight_child(struct survey *survey, pid_t parent, pid_t child)
{
    const uint64_t mark = map_get(&survey->parents, (uint32_t)parent);
    if (!mark || child == getpid() || map_get(&survey->parents, (uint32_t)child) ||
        map_get(&survey->watch->tasks.processes, (uint32_t)child))
        return false;
    map_put(&survey->parents, (uint32_t)child, mark);
    list_threads(survey, child, true, mark > 1);
    return true;
}

static bool ask_for_children(struct survey *survey)
{
    VEC(pid_t) pending = {0};
    struct pid_list threads = {0};
    struct pid_list children = {0};
    map_each (parent, &survey->parents)
        vec_push(&pending, (pid_t)parent->key);
    const bool possible = proc_children(getpid(), getpid(), &children);
    while (possible && pending.count) {
        const pid_t pid = pending.items[--pending.count];
        proc_threads(pid, &threads);
        vec_each (tid, &threads.ids) {
            proc_children(pid, *tid, &children);
            vec_each (child, &children.ids)
                if (sight_child(survey, pid, *child))
                    vec_push(&pending, *child);
        }
    }
    vec_free(&pending);
    vec_free(&threads.ids);
    vec_free(&children.ids);
    return possible;
}

static void search_for_children(struct survey *survey)
{
    struct pid_list all = {0};
    struct map parent_of = {0};
    proc_processes(&all);
    vec_each (pid, &all.ids) {
        struct proc_stat stat;
        if (!map_get(&survey->watch->tasks.processes, (uint32_t)*pid) &&
            proc_process_stat(*pid, &stat))
            map_put(&parent_of, (uint32_t)*pid, (uint32_t)stat.parent);
    }
    for (bool found = true; found;) {
        found = false;
        map_each (entry, &parent_of)
            found |= sight_child(survey, (pid_t)entry->number, (pid_t)entry->key);
    }
    map_free(&parent_of);
    vec_free(&all.ids);
}

static void find_missing(struct survey *survey)
{
    vec_each (entry, &survey->watch->tasks.threads) {
        const struct thread *thread = *entry;
        if (thread->exited || !map_get(&survey->listed, (uint32_t)thread->process->pid) ||
            map_get(&survey->present, (uint32_t)thread->tid))
            continue;
        /* A listing can skip a live thread while others exit. */
        struct proc_stat stat;
        if (map_get(&survey->listed, (uint32_t)thread->process->pid) == PROCESS_GONE ||
            !proc_thread_stat(thread->process->pid, thread->tid, &stat) || stat.exiting)
            vec_push(&survey->missing, thread->serial);
    }
}

static size_t apply(struct survey *survey)
{
    struct watch *watch = survey->watch;
    vec_each (serial, &survey->missing) {
        struct thread *thread = map_get_pointer(&watch->tasks.by_serial, *serial);
        if (thread && !thread->exited)
            watch_death(watch, thread);
    }
    size_t found = 0;
    vec_each (sighting, &survey->unknown)
        if (!tasks_find_live(&watch->tasks, sighting->tid))
            found += watch_adopt(watch, sighting->pid, sighting->tid, sighting->outside) != NULL;
    return found;
}

size_t sweep_tasks(struct watch *watch, bool thorough, struct process_sums *sums)
{
    struct survey survey = {.watch = watch};
    intake_drain(watch);
    *sums = (struct process_sums){.accounted = watch->departed};
    map_each (entry, &watch->tasks.processes)
        survey_process(&survey, entry->pointer, thorough, sums);
    watch->tasks_lost &= feed_pressure(watch->feed) == FEED_FULL;
    if (survey.listed.count)
        find_missing(&survey);
    if (survey.parents.count &&
        (survey.present.count > CHILDREN_FILES_MOST || !ask_for_children(&survey)))
        search_for_children(&survey);

    /* Records that explain what was just seen come first. */
    intake_drain(watch);
    const size_t found = apply(&survey);
    vec_free(&survey.unknown);
    vec_free(&survey.missing);
    vec_free(&survey.scratch.ids);
    map_free(&survey.listed);
    map_free(&survey.present);
    map_free(&survey.parents);
    return found;
}

static bool add_named(struct watch *watch, pid_t id, struct error *err)
{
    const bool whole = watch->scope != SCOPE_THREADS;
    const pid_t pid = proc_process_of(id);
    if (whole && pid && pid != id) {
        error_set(err, NULL, "%d is a thread of process %d", id, pid);
        return error_remedy(err, "use -p %d for the process, or -t %d for the thread", pid, id);
    }
    struct pid_list threads = {0};
    /* A command that waits to exec keeps only its main thread. */
    if (watch->scope == SCOPE_PROCESSES)
        proc_threads(id, &threads);
    else
        vec_push(&threads.ids, id);
    struct process *process = NULL;
    vec_each (tid, &threads.ids) {
        const struct thread *thread = tasks_find_live(&watch->tasks, *tid);
        if (thread || (thread = tasks_discover(&watch->tasks, pid, *tid)))
            process = thread->process;
    }
    vec_free(&threads.ids);
    if (!process)
        return open_error_explain(watch->machine, (struct perf_place){id, -1, -1}, ESRCH, err);
    process->named = true;
    process->whole = whole;
    process->in_exec = watch->scope == SCOPE_COMMAND;
    return true;
}

bool sweep_add_named(struct watch *watch, const pid_t *ids, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!add_named(watch, ids[i], err))
            return false;
    return true;
}

/* Returns whether any thread of the process lives on. */
static bool adopt_survivors(struct watch *watch, const struct thread *last,
                            const struct proc_stat *stat)
{
    const struct process *process = last->process;
    const bool detached = !stat->exiting && last->tid == process->pid;
    struct pid_list threads = {0};
    if (stat->threads > 1 || !stat->exiting)
        proc_threads(process->pid, &threads);
    bool found = false;
    vec_each (tid, &threads.ids) {
        struct thread *thread =
            watch_adopt(watch, process->pid, *tid, detached || process->outside);
        if (thread)
            thread->process->named = process->named;
        found |= thread != NULL;
    }
    vec_free(&threads.ids);
    return found;
}

void sweep_after_last_exit(struct watch *watch, const struct thread *last, uint64_t time)
{
    const struct process *process = last->process;
    struct proc_stat stat;
    if (proc_process_stat(process->pid, &stat) && started_by(&stat, time)) {
        const bool lives = process->whole && watch->inherit && adopt_survivors(watch, last, &stat);
        /* Any other process hands its time to a parent that we watch. */
        if (!lives && process->named && watch->scope != SCOPE_COMMAND)
            add_accounted(&watch->departed, &stat);
    }
    /* That happens within the exec, before the program is mapped. */
    if (process->in_exec && !watch->tasks_lost) {
        watch->activity.uncovered_exit = true;
        notices_set(&watch->notices, "detached",
                    "the kernel stops measuring a program that is setuid or unreadable; "
                    "run perftop as root, or run a plain copy of the program");
    }
}
