#include "collect/programs/commands.h"

#include <math.h>
#include <string.h>

#include "base/os/clock.h"

enum {
    READ_BURST = 64,  /* a token bucket: so many young processes are read at once, */
    READS_PER_S = 50, /* and so many a second after that */
    PROVING_MS = 20,  /* any other is read at this age */
    GIVE_UP_MS = 1000,
    REREADS_MOST = 64, /* of titles, which change, at each tick */
};

static bool read_command(struct task_process *process, pid_t tid)
{
    struct program_run *run = &process->run;
    struct buffer text = {0};
    const bool read = proc_command(process->pid, tid, &text);
    if (read && (!run->command || strcmp(run->command, buffer_text(&text)) != 0)) {
        free(run->command);
        run->command = xstrdup(buffer_text(&text));
        run->command_sent = false;
    }
    buffer_free(&text);
    return read;
}

/* False if it must be tried again: the line is empty until an exec is complete. */
static bool try_read(struct programs *programs, struct task_process *process, uint64_t now)
{
    const struct program_run *run = &process->run;
    if (now < run->began_ns + PROVING_MS * NS_PER_MS) {
        if (run->copy || programs->command_credit < 1)
            return false;
        programs->command_credit--;
    }
    return read_command(process, process->pid) || now > run->began_ns + GIVE_UP_MS * NS_PER_MS;
}

uint64_t commands_read_due(struct programs *programs, const struct tasks *tasks, uint64_t now)
{
    const double earned = (double)(now - programs->credited_ns) * READS_PER_S / NS_PER_S;
    programs->command_credit = fmin(READ_BURST, programs->command_credit + earned);
    programs->credited_ns = now;
    size_t kept = 0;
    vec_each (pid, &programs->commands_due) {
        struct task_process *process = map_get_pointer(&tasks->processes, (uint32_t)*pid);
        if (process && try_read(programs, process, now))
            process->run.command_due = false;
        else if (process)
            programs->commands_due.items[kept++] = *pid;
    }
    programs->commands_due.count = kept;
    return kept ? now + PROVING_MS * NS_PER_MS / 2 : 0;
}

void commands_end_interval(struct tasks *tasks, uint64_t now)
{
    const uint64_t turns = tasks->processes.count / REREADS_MOST + 1;
    const uint64_t turn = hash_number(now);
    vec_each_pointer (thread, &tasks->threads) {
        struct task_process *process = thread->process;
        struct program_run *run = &process->run;
        const bool leads = thread->tid == process->pid;
        if (!thread->id || !thread->counts.listed || (!leads && run->command_sent))
            continue;
        const bool stale = leads && thread->activity.ran && (thread->serial + turn) % turns == 0;
        if (!thread_exited(thread) && (stale || (!run->command && !run->command_sent)))
            read_command(process, thread->tid);
        /* An empty one takes back what a forked process showed before its exec. */
        if (!run->command_sent)
            queue_add_record(tasks->queue, RECORD_COMMAND)->command = (struct command_record){
                thread->id, queue_copy_text(tasks->queue, run->command ? run->command : "")};
        run->command_sent = true;
    }
}
