#include "collect/budget/target_load.h"

#include "base/number.h"
#include "base/os/clock.h"

enum {
    LOOKS_MOST = 32, /* of the threads with samples, and again of those without */
    FEW_THREADS = 16,
    LEAST_SPAN_MS = 2,
    FRESH_US = 200,
};

/* A CPU is never idle between threads if one of them always runs or waits for it. */
#define ALWAYS_WANTED 0.9
#define ONE_CPU 1.1
#define LITTLE_CPU 0.5

/* Returns whether the thread's rates are known. One that has exited keeps its last. */
static bool update_rates(struct thread *thread, uint64_t now)
{
    struct thread_load *load = &thread->load;
    const uint64_t since = load->read_ns ? load->read_ns : thread->born_ns;
    struct proc_schedule read = thread->times.sums;
    /* A tick has often just read them. */
    const bool fresh = now < thread->times.read_ns + FRESH_US * NS_PER_US;
    if (thread_exited(thread) || (since && now < since + LEAST_SPAN_MS * NS_PER_MS) ||
        (!fresh && !proc_schedule(thread->process->pid, thread->tid, &read)))
        return true;
    if (since) {
        const double ns = (double)(now - since);
        load->running_s = (double)saturating_sub(read.running_ns, load->read.running_ns) / ns;
        load->queued_s = (double)saturating_sub(read.runqueue_ns, load->read.runqueue_ns) / ns;
        load->switches = (double)saturating_sub(read.switches, load->read.switches) / ns * NS_PER_S;
    }
    load->read = read;
    load->read_ns = now;
    return since;
}

static bool is_chosen(const struct thread *thread, bool sampled, bool all)
{
    return thread->load.sampled == sampled && (sampled || all || thread->activity.ran) &&
           (!thread_exited(thread) || thread->load.read_ns);
}

static void add_threads(struct target_load *sum, struct target_state *target, uint64_t now,
                        bool sampled, bool all)
{
    size_t count = 0;
    vec_each_pointer (thread, &target->tasks.threads)
        count += is_chosen(thread, sampled, all);
    size_t stride = 1;
    while (count > stride * LOOKS_MOST)
        stride *= 2;
    vec_each_pointer (thread, &target->tasks.threads) {
        if (!is_chosen(thread, sampled, all) || hash_number(thread->serial) % stride)
            continue;
        sum->unsure |= !update_rates(thread, now) && sampled;
        const double switches = thread->load.switches * (double)stride;
        sum->running_s += thread->load.running_s * (double)stride;
        sum->queued_s += thread->load.queued_s * (double)stride;
        sum->switches += switches;
        if (event_set_own(target->sets.clock, thread->serial) &&
            event_set_inherited(target->sets.clock, thread->serial))
            sum->doubled_switches += switches;
    }
}

static double count_swaps(const struct tasks *tasks)
{
    struct target_load swapped = {0};
    size_t count = 0;
    int cpu = -1;
    vec_each_pointer (thread, &tasks->threads) {
        const struct thread_load *load = &thread->load;
        if (!load->inherited_only || load->switches <= 0)
            continue;
        if (cpu >= 0 && thread->cpu >= 0 && thread->cpu != cpu)
            return 0;
        cpu = thread->cpu >= 0 ? thread->cpu : cpu;
        count++;
        swapped.running_s += load->running_s;
        swapped.queued_s += load->queued_s;
        swapped.switches += load->switches;
    }
    const bool hand_over = count > 1 && swapped.running_s < ONE_CPU &&
                           swapped.running_s + swapped.queued_s > ALWAYS_WANTED;
    return hand_over ? swapped.switches : 0;
}

struct target_load target_load_look(struct target_state *target, uint64_t now, bool blind)
{
    struct target_load load = {0};
    const bool all = blind && target->tasks.threads.count <= FEW_THREADS;
    add_threads(&load, target, now, true, all);
    add_threads(&load, target, now, false, all);
    load.swaps = count_swaps(&target->tasks);
    vec_each_pointer (thread, &target->tasks.threads) {
        if (thread_exited(thread))
            thread->load = (struct thread_load){0};
        thread->load.sampled = false;
    }
    return load;
}

bool target_load_is_starved(const struct target_load *load)
{
    return load->running_s < LITTLE_CPU && load->queued_s > load->running_s;
}
