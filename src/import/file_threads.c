#include "import/file_threads.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/os/cpuset.h"
#include "base/text/text.h"

static void emit(const struct file_threads *threads, struct record record)
{
    analyser_take(threads->analyser, &(struct queue_item){.kind = QUEUE_RECORD, .record = record});
}

static void announce(const struct file_threads *threads, const struct file_thread *thread)
{
    static const char states[] = {[SWITCH_UNKNOWN] = '?',
                                  [SWITCH_RUNNING] = 'R',
                                  [SWITCH_PREEMPTED] = 'R',
                                  [SWITCH_BLOCKED] = 'S'};
    if (thread->id)
        emit(threads, (struct record){.type = RECORD_THREAD,
                                      .thread = {.id = thread->id,
                                                 .pid = thread->pid,
                                                 .tid = thread->tid,
                                                 .name = thread->name,
                                                 .state = states[thread->state],
                                                 .counted = true,
                                                 .exited = thread->exited}});
}

static struct file_thread *find_thread(const struct file_threads *threads, pid_t tid)
{
    return map_get_pointer(&threads->by_tid, (uint32_t)tid);
}

static void free_thread(struct file_thread *thread)
{
    free(thread->counts);
    free(thread);
}

static void activate(struct file_threads *threads, struct file_thread *thread)
{
    if (!thread->listed)
        vec_push(&threads->active, thread);
    thread->listed = true;
}

/* Returns how many threads its process has left. It is still sampled for a moment, so it stays
 * until the end of the interval. */
static uint64_t end_thread(struct file_threads *threads, struct file_thread *thread)
{
    const uint64_t left = saturating_sub(map_get(&threads->live_counts, (uint32_t)thread->pid), 1);
    if (left)
        map_put(&threads->live_counts, (uint32_t)thread->pid, left);
    else
        map_remove(&threads->live_counts, (uint32_t)thread->pid);
    thread->exited = true;
    thread->state = SWITCH_UNKNOWN;
    activate(threads, thread);
    return left;
}

static struct file_thread *add_thread(struct file_threads *threads, pid_t pid, pid_t tid,
                                      const struct file_thread *relative)
{
    struct file_thread *thread = xcalloc(1, sizeof(*thread));
    *thread = (struct file_thread){.pid = pid, .tid = tid, .cpu = -1};
    text_copy(thread->name, sizeof(thread->name),
              !tid                        ? "[idle or foreign]"
              : relative && relative->tid ? relative->name
                                          : "[unknown]");
    struct file_thread *earlier = find_thread(threads, tid);
    if (earlier && !earlier->exited)
        end_thread(threads, earlier);
    map_put_pointer(&threads->by_tid, (uint32_t)tid, thread);
    map_put(&threads->live_counts, (uint32_t)pid,
            map_get(&threads->live_counts, (uint32_t)pid) + 1);
    return thread;
}

static struct file_thread *thread_of(struct file_threads *threads,
                                     const struct kernel_record *record)
{
    struct file_thread *thread = find_thread(threads, record->tid);
    return thread && thread->pid == record->pid
               ? thread
               : add_thread(threads, record->pid, record->tid, find_thread(threads, record->pid));
}

static void define(struct file_threads *threads, struct file_thread *thread)
{
    thread->id = ++threads->last_id;
    thread->counts = xcalloc(threads->events->all.count + 1, sizeof(double));
    threads->alive++;
    announce(threads, thread);
}

struct file_thread *file_threads_measured(struct file_threads *threads,
                                          const struct kernel_record *record)
{
    struct file_thread *thread = thread_of(threads, record);
    /* A process goes by the name of its main thread, which may have no samples. */
    struct file_thread *first = thread->id ? NULL : find_thread(threads, thread->pid);
    if (first && !first->id) {
        define(threads, first);
        activate(threads, first);
    }
    if (!thread->id)
        define(threads, thread);
    activate(threads, thread);
    return thread;
}

void file_threads_count(struct file_threads *threads, struct file_thread *thread, int cpu,
                        uint32_t event, double count)
{
    thread->counts[event] += count;
    threads->totals[event] += count;
    if (cpu < 0 || cpu >= CPUSET_LIMIT)
        return;
    while (threads->cpus.count <= (size_t)cpu)
        vec_push(&threads->cpus, NULL);
    if (!threads->cpus.items[cpu])
        threads->cpus.items[cpu] = xcalloc(threads->events->all.count + 1, sizeof(double));
    threads->cpus.items[cpu][event] += count;
}

/* Adds up the time that the thread has spent in its state. */
static void account(struct file_threads *threads, struct file_thread *thread, uint64_t now,
                    bool ongoing)
{
    const uint64_t ns = saturating_sub(now, thread->since_ns);
    thread->since_ns = now;
    if (thread->state == SWITCH_RUNNING)
        file_threads_count(threads, thread, thread->cpu, threads->events->cpu_time, (double)ns);
    if (thread->state == SWITCH_PREEMPTED)
        thread->values[THREAD_RUNQUEUE_NS] += (double)ns;
    if (thread->state != SWITCH_BLOCKED)
        return;
    thread->values[THREAD_BLOCKED_NS] += (double)ns;
    if (threads->events->has_waits)
        analyser_take(threads->analyser,
                      &(struct queue_item){.kind = QUEUE_WAIT,
                                           .wait = {.thread = thread->id,
                                                    .placed = thread->placed,
                                                    .count = !thread->wait_counted,
                                                    .ongoing = ongoing,
                                                    .ns = ns,
                                                    .began_ns = thread->blocked_at_ns}});
    thread->wait_counted = true;
}

void file_threads_fork(struct file_threads *threads, const struct kernel_record *record)
{
    add_thread(threads, record->pid, record->tid, find_thread(threads, record->parent.tid));
}

void file_threads_rename(struct file_threads *threads, const struct kernel_record *record,
                         uint64_t now)
{
    struct file_thread *thread = thread_of(threads, record);
    /* Another thread's exec takes over the id of the main thread, which has exited. */
    if (thread->exited && record->comm.exec)
        thread = add_thread(threads, record->pid, record->tid, NULL);
    text_copy(thread->name, sizeof(thread->name), record->comm.name);
    /* Recording starts in a command's exec, so no record says that it was switched in. */
    if (record->comm.exec && threads->events->has_switches && thread->state == SWITCH_UNKNOWN) {
        file_threads_measured(threads, record);
        thread->state = SWITCH_RUNNING;
        thread->switched = true;
        thread->since_ns = now;
        thread->cpu = record->cpu;
    }
    announce(threads, thread);
}

bool file_threads_exit(struct file_threads *threads, const struct kernel_record *record,
                       uint64_t now)
{
    struct file_thread *thread = find_thread(threads, record->tid);
    if (!thread || thread->exited)
        return false;
    account(threads, thread, now, false);
    return !end_thread(threads, thread);
}

void file_threads_switch(struct file_threads *threads, const struct kernel_record *record,
                         uint64_t now)
{
    if (record->tid <= 0 || !threads->events->has_switches)
        return;
    struct file_thread *thread = file_threads_measured(threads, record);
    if (thread->exited)
        return;
    account(threads, thread, now, false);
    const bool out = record->context_switch.out;
    /* When it was woken is not in the file, so no part of the wait is certain not to be a queue. */
    if (thread->state == SWITCH_BLOCKED && thread->placed && threads->events->has_waits)
        emit(threads, (struct record){.type = RECORD_WAIT_END,
                                      .wait_end = {.thread = thread->id,
                                                   .ns = now - thread->blocked_at_ns,
                                                   .began_ns = thread->blocked_at_ns,
                                                   .count = 1,
                                                   .cpu_plus_one = (uint32_t)thread->cpu + 1}});
    thread->switched = true;
    if (out)
        file_threads_count(threads, thread, record->cpu, threads->events->switch_count, 1);
    thread->state = !out                               ? SWITCH_RUNNING
                    : record->context_switch.preempted ? SWITCH_PREEMPTED
                                                       : SWITCH_BLOCKED;
    thread->cpu = record->cpu;
    thread->blocked_at_ns = now;
    thread->wait_counted = false;
    thread->placed &= out;
}

void file_threads_forget_switches(struct file_threads *threads)
{
    for (size_t i = 0; threads->events->has_switches && i < threads->active.count; i++)
        threads->active.items[i]->state = SWITCH_UNKNOWN;
}

/* Zeroes `counts`. `values` may be NULL. */
static void emit_counts(const struct file_threads *threads, enum record_type type, uint32_t owner,
                        double *counts, const double *values)
{
    struct event_count list[IMPORT_MAX_EVENTS];
    struct record record = {.type = type, .counts = {.owner = owner, .counts = list}};
    for (uint32_t id = 1; id <= threads->events->all.count; id++) {
        if (!threads->events->all.items[id - 1].absence)
            list[record.counts.count++] = (struct event_count){id, counts[id]};
        counts[id] = 0;
    }
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
        record.counts.values[i] = NAN;
    /* A file's switches give these two, and no other. */
    if (values) {
        record.counts.values[THREAD_BLOCKED_NS] = values[THREAD_BLOCKED_NS];
        record.counts.values[THREAD_RUNQUEUE_NS] = values[THREAD_RUNQUEUE_NS];
    }
    emit(threads, record);
}

/* Returns whether the thread stays active. */
static bool close_thread(struct file_threads *threads, struct file_thread *thread, uint64_t now)
{
    if (thread->id) {
        account(threads, thread, now, true);
        const bool timed = threads->events->has_thread_times && thread->switched;
        emit_counts(threads, RECORD_THREAD_COUNTS, thread->id, thread->counts,
                    timed ? thread->values : NULL);
        memset(thread->values, 0, sizeof(thread->values));
    }
    if (thread->exited || threads->events->has_thread_times)
        announce(threads, thread);
    /* With switches, the model takes a thread without counts to have slept. */
    if (!thread->exited)
        return thread->listed = threads->events->has_switches;
    threads->alive -= thread->id != 0;
    if (find_thread(threads, thread->tid) == thread)
        map_remove(&threads->by_tid, (uint32_t)thread->tid);
    free_thread(thread);
    return false;
}

void file_threads_close(struct file_threads *threads, enum measure_status status,
                        struct tick_record *tick)
{
    tick->threads_total = tick->threads_covered = threads->alive;
    size_t kept = 0;
    vec_each_pointer (thread, &threads->active)
        if (close_thread(threads, thread, tick->elapsed_ns))
            threads->active.items[kept++] = thread;
    threads->active.count = kept;
    for (uint32_t cpu = 0; cpu < threads->cpus.count; cpu++)
        if (threads->cpus.items[cpu])
            emit_counts(threads, RECORD_CPU_COUNTS, cpu, threads->cpus.items[cpu], NULL);
    for (uint32_t id = 1; id <= threads->events->all.count; id++) {
        const double count = threads->totals[id];
        threads->totals[id] = 0;
        if (!threads->events->all.items[id - 1].absence)
            emit(threads, (struct record){.type = RECORD_TOTAL,
                                          .total = {id, status, count, count, tick->interval_ns,
                                                    tick->interval_ns}});
    }
}

void file_threads_free(struct file_threads *threads)
{
    vec_each_pointer (thread, &threads->active)
        if (find_thread(threads, thread->tid) != thread)
            free_thread(thread);
    map_each (slot, &threads->by_tid)
        free_thread(slot->pointer);
    vec_each (counts, &threads->cpus)
        free(*counts);
    map_free(&threads->by_tid);
    map_free(&threads->live_counts);
    vec_free(&threads->active);
    vec_free(&threads->cpus);
}
