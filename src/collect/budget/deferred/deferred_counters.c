#include "collect/budget/deferred/deferred_counters.h"

#include "base/os/clock.h"
#include "collect/budget/deferred/proc_rows.h"

enum {
    DEFERRED_MOST = 16,
    TRIAL_MS = 25,
    TRIAL_READ_MS = 3,
    READ_MS = 50, /* what a thread does between the last read and its exit is in no row */
    LEAST_SWAPS_PER_S = 5000,
};

static void defer_thread(struct deferred_counters *deferred, struct thread *thread)
{
    thread->load.inherited_only = true;
    vec_push(&deferred->serials, thread->serial);
}

static struct thread *thread_at(const struct deferred_counters *deferred, size_t index)
{
    return map_get_pointer(&deferred->target->tasks.by_serial, deferred->serials.items[index]);
}

void deferred_counters_begin(struct deferred_counters *deferred, struct target_state *target)
{
    *deferred =
        (struct deferred_counters){.target = target, .last_serial = target->tasks.last_serial};
    if (target->scope != SCOPE_COMMAND || !target->inherit || target->sets.paused ||
        target->tasks.threads.count != 1 || !proc_rows_can_serve(&target->sets))
        return;
    struct thread *command = target->tasks.threads.items[0];
    vec_each_pointer (set, &target->sets.all)
        if (!event_set_inherited(set, command->serial))
            return;
    defer_thread(deferred, command);
    proc_rows_restart(command);
}

void deferred_counters_free(struct deferred_counters *deferred)
{
    vec_free(&deferred->serials);
    proc_switches_free(&deferred->switches);
}

static void read_all(const struct deferred_counters *deferred)
{
    for (size_t i = 0; deferred->trial_ns && i < deferred->serials.count; i++)
        if (thread_at(deferred, i))
            proc_rows_read(thread_at(deferred, i));
}

uint64_t deferred_counters_work(struct deferred_counters *deferred, uint64_t now)
{
    proc_switches_follow(&deferred->switches);
    if (!deferred->serials.count ||
        deferred->target->tasks.last_serial == deferred->serials.items[0])
        return 0;
    struct tasks *tasks = &deferred->target->tasks;
    if (!deferred->trial_ns)
        deferred->trial_ns = now;
    while (deferred_counters_on_trial(deferred, now) &&
           deferred->last_serial < tasks->last_serial) {
        struct thread *child = map_get_pointer(&tasks->by_serial, ++deferred->last_serial);
        if (child && child->born_ns)
            defer_thread(deferred, child);
        if (deferred->serials.count > DEFERRED_MOST)
            deferred_counters_release(deferred);
    }
    if (now >= deferred->read_due_ns) {
        read_all(deferred);
        deferred->read_due_ns =
            now + (deferred_counters_on_trial(deferred, now) ? TRIAL_READ_MS : READ_MS) * NS_PER_MS;
    }
    return deferred->read_due_ns;
}

bool deferred_counters_on_trial(const struct deferred_counters *deferred, uint64_t now)
{
    return deferred->serials.count && deferred->trial_ns &&
           now < deferred->trial_ns + TRIAL_MS * NS_PER_MS;
}

void deferred_counters_judge(struct deferred_counters *deferred, const struct target_load *load,
                             uint64_t now)
{
    if (!deferred->trial_ns || deferred_counters_on_trial(deferred, now))
        return;
    if (load->swaps < LEAST_SWAPS_PER_S)
        deferred_counters_release(deferred);
    else
        proc_switches_take_over(&deferred->switches);
}

void deferred_counters_release(struct deferred_counters *deferred)
{
    for (size_t i = 0; i < deferred->serials.count; i++) {
        struct thread *thread = thread_at(deferred, i);
        if (!thread)
            continue;
        proc_rows_read(thread);
        thread->load.inherited_only = false;
        target_want_row(deferred->target, thread);
    }
    deferred->serials.count = 0;
    proc_switches_follow(&deferred->switches);
}
