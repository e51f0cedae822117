#include "collect/budget/deferred/deferred_counters.h"

#include "base/os/clock.h"
#include "collect/budget/deferred/proc_rows.h"

enum {
    CLONES_MOST = 16,
    TRIAL_MS = 25,
    TRIAL_READ_MS = 3,
    READ_MS = 50, /* what a thread does between the last read and its exit is in no row */
    LEAST_SWAPS_PER_S = 5000,
};

static void add_clone(struct deferred_counters *clones, struct thread *thread)
{
    thread->load.clone = true;
    vec_push(&clones->serials, thread->serial);
}

static struct thread *clone_at(const struct deferred_counters *clones, size_t index)
{
    return map_get_pointer(&clones->target->tasks.by_serial, clones->serials.items[index]);
}

void deferred_counters_begin(struct deferred_counters *clones, struct target_state *target)
{
    *clones =
        (struct deferred_counters){.target = target, .last_serial = target->tasks.last_serial};
    if (target->scope != SCOPE_COMMAND || !target->inherit || target->sets.paused ||
        target->tasks.threads.count != 1 || !proc_rows_can_serve(&target->sets))
        return;
    struct thread *command = target->tasks.threads.items[0];
    vec_each_pointer (set, &target->sets.all)
        if (!event_set_inherited(set, command->serial))
            return;
    add_clone(clones, command);
    proc_rows_restart(command);
}

void deferred_counters_free(struct deferred_counters *clones)
{
    vec_free(&clones->serials);
    proc_switches_free(&clones->switches);
}

static void read_all(const struct deferred_counters *clones)
{
    for (size_t i = 0; clones->trial_ns && i < clones->serials.count; i++)
        if (clone_at(clones, i))
            proc_rows_read(clone_at(clones, i));
}

uint64_t deferred_counters_work(struct deferred_counters *clones, uint64_t now)
{
    proc_switches_follow(&clones->switches);
    if (!clones->serials.count || clones->target->tasks.last_serial == clones->serials.items[0])
        return 0;
    struct tasks *tasks = &clones->target->tasks;
    if (!clones->trial_ns)
        clones->trial_ns = now;
    while (deferred_counters_on_trial(clones, now) && clones->last_serial < tasks->last_serial) {
        struct thread *child = map_get_pointer(&tasks->by_serial, ++clones->last_serial);
        if (child && child->born_ns)
            add_clone(clones, child);
        if (clones->serials.count > CLONES_MOST)
            deferred_counters_release(clones);
    }
    if (now >= clones->read_due_ns) {
        read_all(clones);
        clones->read_due_ns =
            now + (deferred_counters_on_trial(clones, now) ? TRIAL_READ_MS : READ_MS) * NS_PER_MS;
    }
    return clones->read_due_ns;
}

bool deferred_counters_on_trial(const struct deferred_counters *clones, uint64_t now)
{
    return clones->serials.count && clones->trial_ns &&
           now < clones->trial_ns + TRIAL_MS * NS_PER_MS;
}

void deferred_counters_judge(struct deferred_counters *clones, const struct target_load *load,
                             uint64_t now)
{
    if (!clones->trial_ns || deferred_counters_on_trial(clones, now))
        return;
    if (load->swaps < LEAST_SWAPS_PER_S)
        deferred_counters_release(clones);
    else
        proc_switches_take_over(&clones->switches);
}

void deferred_counters_release(struct deferred_counters *clones)
{
    for (size_t i = 0; i < clones->serials.count; i++) {
        struct thread *thread = clone_at(clones, i);
        if (!thread)
            continue;
        proc_rows_read(thread);
        thread->load.clone = false;
        target_want_row(clones->target, thread);
    }
    clones->serials.count = 0;
    proc_switches_follow(&clones->switches);
}
