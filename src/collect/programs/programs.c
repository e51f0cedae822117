#include "collect/programs/programs.h"

#include <string.h>

#include "base/number.h"
#include "base/os/clock.h"
#include "base/text/text.h"

enum {
    PROMPT_MS = 110 /* a parent that polls for its child's end often sleeps for 100 ms */
};

static void free_tallies(struct programs *programs)
{
    map_each (slot, &programs->tallies) {
        struct program_tally *tally = slot->pointer;
        free(tally->longest_command);
        free(tally);
    }
    map_free(&programs->tallies);
}

void programs_free(struct programs *programs)
{
    free_tallies(programs);
    vec_free(&programs->commands_due);
}

struct program_tally *programs_tally(struct programs *programs, const char *name)
{
    if (programs->tallies.count >= PROGRAMS_MOST &&
        !map_get_pointer(&programs->tallies, hash_bytes(name, strlen(name))))
        name = OTHER_PROGRAMS;
    const uint64_t key = hash_bytes(name, strlen(name));
    struct program_tally *tally = map_get_pointer(&programs->tallies, key);
    if (!tally) {
        tally = xcalloc(1, sizeof(*tally));
        text_copy(tally->name, sizeof(tally->name), name);
        map_put_pointer(&programs->tallies, key, tally);
    }
    return tally;
}

static void count_run(struct programs *programs, struct program_run *run, const char *name)
{
    text_copy(run->name, sizeof(run->name), *name ? name : OTHER_PROGRAMS);
    run->counted = !programs->paused;
    if (run->counted)
        programs_tally(programs, run->name)->figures.runs++;
}

static void take_back(struct programs *programs, const struct program_run *run)
{
    if (!run->counted)
        return;
    struct program_record *figures = &programs_tally(programs, run->name)->figures;
    figures->runs--;
    figures->forks -= run->copy && run->began_ns;
}

static void count_fork(struct programs *programs, const struct program_run *run)
{
    if (run->counted && run->began_ns)
        programs_tally(programs, run->name)->figures.forks++;
}

static void want_command(struct programs *programs, struct task_process *process)
{
    if (!process->run.command_due)
        vec_push(&programs->commands_due, process->pid);
    process->run.command_due = true;
}

void programs_fork(struct programs *programs, const struct thread *parent,
                   const struct thread *child, uint64_t time)
{
    struct program_run *run = &child->process->run;
    if (*run->name)
        return;
    run->copy = true;
    run->began_ns = programs->changed_ns = time;
    if (parent) {
        run->parent = parent->process->pid;
        run->parent_tid = parent->tid;
        struct program_run *above = &parent->process->run;
        /* A parent that was there before perftop may have had children that were not seen. */
        above->in_sequence = above->child_ended_ns || !above->began_ns;
        above->prompt = time < above->child_ended_ns + PROMPT_MS * NS_PER_MS;
    }
    count_run(programs, run, child->name);
    count_fork(programs, run);
    want_command(programs, child->process);
}

static void end_run(struct programs *programs, const struct program_run *run, uint64_t time)
{
    if (!run->counted || !run->began_ns || programs->paused)
        return;
    struct program_tally *tally = programs_tally(programs, run->name);
    struct program_record *figures = &tally->figures;
    const uint64_t ns = saturating_sub(time, run->began_ns);
    figures->ended++;
    figures->life_ns += ns;
    figures->varied |=
        run->command && tally->longest_command && strcmp(run->command, tally->longest_command) != 0;
    if (ns <= figures->longest_ns)
        return;
    figures->longest_ns = ns;
    free(tally->longest_command);
    tally->longest_command = run->command ? xstrdup(run->command) : NULL;
}

void programs_rename(struct programs *programs, const struct thread *thread, const char *name,
                     bool exec, uint64_t time)
{
    struct program_run *run = &thread->process->run;
    if (!exec && !*run->name)
        return;
    if (exec && !run->copy) {
        end_run(programs, run, time);
        run->began_ns = time;
    } else {
        take_back(programs, run);
    }
    count_run(programs, run, name);
    if (run->copy && !exec)
        count_fork(programs, run);
    else if (run->copy && run->counted)
        programs_tally(programs, run->name)->figures.spawns++;
    if (exec) {
        free(run->command);
        run->command = NULL;
        run->copy = run->command_sent = false;
    }
    want_command(programs, thread->process);
}

void programs_exit(struct programs *programs, const struct tasks *tasks, const struct thread *last,
                   uint64_t time)
{
    struct program_run *run = &last->process->run;
    struct task_process *parent = map_get_pointer(&tasks->processes, (uint32_t)run->parent);
    if (parent)
        parent->run.child_ended_ns = time;
    programs->changed_ns = time;
    end_run(programs, run, time);
    run->counted = false;
}

/* Counts the processes that were found in /proc. Returns whether there were any. */
static bool count_found(struct programs *programs, const struct tasks *tasks)
{
    bool found = false;
    vec_each_pointer (thread, &tasks->threads) {
        struct task_process *process = thread->process;
        if (*process->run.name || process->pid <= 0 || process->in_exec ||
            (thread_exited(thread) && thread->born_ns))
            continue;
        const struct thread *leader = tasks_find(tasks, process->pid);
        count_run(programs, &process->run, (leader ? leader : thread)->name);
        found = true;
    }
    return found;
}

void programs_end_interval(struct programs *programs, struct tasks *tasks, bool incomplete)
{
    incomplete |= count_found(programs, tasks) && programs->started;
    /* Send a record even if no run was seen: it tells the model that runs are being counted, and
     * whether the count is incomplete. */
    if (incomplete || (!programs->started && !programs->tallies.count))
        programs_tally(programs, OTHER_PROGRAMS);
    map_each (slot, &programs->tallies) {
        const struct program_tally *tally = slot->pointer;
        struct program_record *record = &queue_add_record(tasks->queue, RECORD_PROGRAM)->program;
        *record = tally->figures;
        record->name = queue_copy_text(tasks->queue, tally->name);
        record->waiter = queue_copy_text(tasks->queue, tally->waiter);
        record->longest_command =
            queue_copy_text(tasks->queue, tally->longest_command ? tally->longest_command : "");
        record->incomplete = incomplete;
    }
    free_tallies(programs);
    programs->started = true;
}
