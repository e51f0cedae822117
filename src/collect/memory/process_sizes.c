#include "collect/memory/process_sizes.h"

#include "base/os/clock.h"
#include "collect/memory/size_trend.h"
#include "target/memory/proc_memory.h"

enum {
    EARLY_LOOK_MS = 100,
    EARLY_S = 4,
    LOOK_MS = 250,
    CALM_MS = 1200,     /* once no process has reached a new height for so long, */
    CALM_LOOK_MS = 950, /* the next wake-up after this serves, which is usually a tick's */
    CALM_WAKE_MS = 1100,
    LEAST_STEP = 128 << 10, /* slower growth takes many seconds to tell anyway */
    YOUNG_MS = 80,          /* a younger process is still loading, or soon gone */
    CLEANUP_MS = 600,       /* a process may free what it has gathered, just before it exits */
    LOOKED_AT_MOST = 64,
    PROCESSES_MOST = 1024,
};

struct sized_process {
    uint64_t born_ns;
    uint64_t steady_ns; /* when it was last seen to grow steadily */
    uint64_t peak_bytes;
    bool rising;
    struct size_history history;
};

static void forget_ended(struct process_sizes *sizes, const struct tasks *tasks)
{
    struct map kept = {0};
    sizes->rising = false;
    map_each (entry, &sizes->processes) {
        struct sized_process *sized = entry->pointer;
        const struct task_process *process = map_get_pointer(&tasks->processes, entry->key);
        if (process && process->born_ns == sized->born_ns) {
            map_put_pointer(&kept, entry->key, sized);
            sizes->rising |= sized->rising;
        } else {
            free(sized);
        }
    }
    map_free(&sizes->processes);
    sizes->processes = kept;
}

static void look_at(struct process_sizes *sizes, struct tasks *tasks,
                    const struct task_process *process, bool sampled)
{
    const struct thread *thread = tasks_find_live(tasks, process->pid);
    thread = thread ? thread : tasks_any_thread(tasks, process);
    struct sized_process *sized = map_get_pointer(&sizes->processes, (uint32_t)process->pid);
    struct proc_memory memory;
    if (!thread || (!sized && sizes->processes.count >= PROCESSES_MOST) ||
        !proc_memory(process->pid, thread->tid, &memory))
        return;
    if (!sized) {
        sized = xcalloc(1, sizeof(*sized));
        sized->born_ns = process->born_ns;
        map_put_pointer(&sizes->processes, (uint32_t)process->pid, sized);
    }
    const uint64_t now = clock_now();
    if (memory.anonymous_bytes >= sized->peak_bytes + LEAST_STEP) {
        sized->peak_bytes = memory.anonymous_bytes;
        sizes->grew_ns = now;
    }
    size_history_add(&sized->history, (double)now / NS_PER_S, (double)memory.anonymous_bytes);
    const struct size_trend trend = size_trend_of(&sized->history);
    sized->rising = trend.steady || size_is_rising(&sized->history);
    if (trend.steady)
        sized->steady_ns = now;
    else if (now - sized->steady_ns < CLEANUP_MS * NS_PER_MS)
        return;
    struct proc_stat stat;
    sampled = sampled && proc_process_stat(process->pid, &stat);
    queue_add(tasks->queue, QUEUE_SIZE)->size = (struct queue_size){
        .tid = thread->tid,
        .sampled = sampled,
        .faults = sampled ? stat.minor_faults : 0,
        .ns = now,
        .growth = {.pid = process->pid,
                   .name = queue_copy_text(tasks->queue, thread->name),
                   .resident_bytes = memory.resident_bytes,
                   .anonymous_bytes = memory.anonymous_bytes,
                   .bytes_per_s = trend.bytes_per_s,
                   .seconds = trend.seconds,
                   .steady = trend.steady},
    };
}

void process_sizes_look(struct process_sizes *sizes, struct tasks *tasks, bool sampled)
{
    const uint64_t now = clock_now();
    if (now < sizes->ready_ns)
        return;
    if (!sizes->first_ns)
        sizes->first_ns = sizes->grew_ns = now;
    const size_t count = tasks->processes.count;
    size_t position = 0;
    map_each (entry, &tasks->processes) {
        const struct task_process *process = entry->pointer;
        const bool its_turn = (position++ + sizes->next) % count < LOOKED_AT_MOST;
        if (its_turn && now >= process->born_ns + YOUNG_MS * NS_PER_MS)
            look_at(sizes, tasks, process, sampled);
    }
    sizes->next += LOOKED_AT_MOST;
    forget_ended(sizes, tasks);
    /* Pages can be checked only while their process lives. */
    if (sampled)
        queue_flush(tasks->queue);
    if (!sampled && !sizes->rising && now > sizes->grew_ns + CALM_MS * NS_PER_MS) {
        /* A look that took a wake-up of its own is out of step with the ticks. */
        sizes->ready_ns = now + (now >= sizes->due_ns ? EARLY_LOOK_MS : CALM_LOOK_MS) * NS_PER_MS;
        sizes->due_ns = now + CALM_WAKE_MS * NS_PER_MS;
        return;
    }
    /* At an even pace, a sawtooth of about that period would look like a slow ramp. */
    const uint64_t mean_ns =
        (now - sizes->first_ns < EARLY_S * NS_PER_S ? EARLY_LOOK_MS : LOOK_MS) * NS_PER_MS;
    sizes->ready_ns = sizes->due_ns = now + mean_ns / 2 + hash_number(++sizes->looks) % mean_ns;
}

void process_sizes_free(struct process_sizes *sizes)
{
    map_each (entry, &sizes->processes)
        free(entry->pointer);
    map_free(&sizes->processes);
}
