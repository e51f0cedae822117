#include "collect/collector.h"

#include <errno.h>

#include "base/os/clock.h"
#include "collect/control/adjustments.h"
#include "collect/control/requests.h"
#include "collect/links/wakes.h"
#include "collect/programs/child_waits.h"
#include "collect/programs/commands.h"
#include "collect/tasks/proc_rescan.h"
#include "kernel/open_error.h"

enum {
    FIRST_SAMPLES_MS = 30
};

/* It owns the parts and connects them. No other file sees them all. */
struct collector {
    struct target_state target;
    struct cpus cpus;
    struct dispatcher dispatcher;
    struct wait_tracker waits;
    struct syscall_tracer syscalls;
    struct link_tracker links;
    struct process_sizes sizes;
    struct active_plan active;
    struct intervals intervals;
    struct run_record *run; /* in the queue, until the start */
    uint64_t first_samples_ns;
};

static bool find_target(struct collector *collector, const struct session_target *named,
                        struct error *err)
{
    struct target_state *target = &collector->target;
    if (target_is_per_cpu(target))
        return cpus_init(&collector->cpus, named->cpus, named->cgroup, err);
    for (size_t i = 0; i < named->id_count; i++)
        if (!rescan_add_named(target, named->ids[i], err))
            return false;
    return true;
}

static bool measures_anything(const struct target_state *target, const struct session_target *named,
                              struct error *err)
{
    const struct event_set *clock = target->sets.clock;
    if (clock->own.count || clock->inherited_fds.count)
        return true;
    const bool short_of_descriptors =
        fd_budget_spare(&target->sets.descriptors) < target->sets.all.count;
    const struct perf_place place = {named->id_count ? named->ids[0] : 0, -1, -1};
    return open_error_explain(target->machine, place, short_of_descriptors ? EMFILE : ESRCH, err);
}

struct collector *collector_open(const struct session_config *config, struct analyser_queue *queue,
                                 struct error *err)
{
    struct collector *collector = xcalloc(1, sizeof(*collector));
    struct target_state *target = &collector->target;
    struct active_plan *active = &collector->active;
    active->target = target;
    active->dispatcher = &collector->dispatcher;
    active->plan = config->plan;
    active->choice = (struct sampling_choice){.call_graph = call_graph_method(config->call_graph),
                                              .off_cpu = config->off_cpu,
                                              .boost = 1,
                                              .launched = config->target.scope == SCOPE_COMMAND};
    active->asked_evidence = config->evidence;
    collector->intervals = (struct intervals){
        .active = active, .cpus = &collector->cpus, .delay_ns = config->delay_ns};
    collector->cpus =
        (struct cpus){.machine = config->machine, .sets = &target->sets, .cgroup = -1};
    collector->waits = (struct wait_tracker){
        .tasks = &target->tasks, .sets = &target->sets, .notices = &target->notices};
    collector->dispatcher = (struct dispatcher){.target = target, .waits = &collector->waits};
    collector->links = (struct link_tracker){.tasks = &target->tasks, .notices = &target->notices};
    collector->dispatcher.links = &collector->links;
    active->choice.wake_tracepoint = wakes_tracepoint(config->machine);
    collector->syscalls =
        (struct syscall_tracer){.target = target, .budget = config->overhead_percent / 100};
    collector->dispatcher.syscalls = &collector->syscalls;
    active->change.dispatcher = collector->intervals.counting.dispatcher = &collector->dispatcher;
    collector->intervals.subtotals =
        (struct subtotals){.target = target, .emitted = &active->emitted};
    collector->run = &queue_add_record(queue, RECORD_RUN)->run;

    target_init(target, config->kernel, queue);
    target->scope = config->target.scope;
    target->inherit = config->target.inherit;
    target->machine = config->machine;
    target->sets.paused = target->programs.paused = config->start_paused;
    target->sets.before_exec = target->scope == SCOPE_COMMAND;
    active->contention.target = target;
    active_plan_adapt(active, contention_at_start(&active->contention, config->plan));
    target->sets.pin_rows = plan_view(config->plan)->fits;
    active->automatic.allowed = config->automatic && !target_is_per_cpu(target) ? UINT32_MAX : 0;
    active->change.cpus = target_is_per_cpu(target) ? &collector->cpus : NULL;
    active->runtimes.enabled = !config->native_only;
    if (config->target.command)
        runtime_watch_expect(&active->runtimes, config->target.command, clock_now());
    const bool found = find_target(collector, &config->target, err);
    budget_init(&active->overhead, &collector->dispatcher, config->overhead_percent);
    active->overhead.delay_ns = config->delay_ns;
    active->choice.wakeup = active->overhead.wakeup.wanted;
    const bool opened = found && active_plan_begin_change(active, err);
    if (opened && config->overhead_percent > 0)
        deferred_counters_begin(&active->overhead.deferred, target);
    if (opened)
        intervals_finish_change(&collector->intervals);
    if (!opened || !measures_anything(target, &config->target, err)) {
        collector_destroy(collector);
        return NULL;
    }
    /* After the tracker is open, so that no mapping falls between the two. */
    if (!target->sets.before_exec)
        active_plan_reload_maps(active);
    describe_run(collector->run, config, target);
    target->sets.before_exec = false;
    return collector;
}

void collector_destroy(struct collector *collector)
{
    if (!collector)
        return;
    subtotals_free(&collector->intervals.subtotals);
    active_plan_free(&collector->active);
    cpus_free(&collector->cpus);
    syscall_tracer_free(&collector->syscalls);
    links_free(&collector->links);
    map_free(&collector->dispatcher.estimates);
    process_sizes_free(&collector->sizes);
    target_free(&collector->target);
    free(collector);
}

uint64_t collector_start(struct collector *collector)
{
    dispatch_rings(&collector->dispatcher);
    collector->run->start_unix_ns = clock_read(CLOCK_REALTIME);
    collector->run = NULL;
    intervals_start(&collector->intervals);
    return collector->intervals.start_ns;
}

struct rings *collector_rings(struct collector *collector)
{
    return collector->target.sets.rings;
}

/* New code's first samples go ahead of the tick, since its debug file or JIT map may be in reach
 * only while its process lives. Returns when they are due, or 0. */
static uint64_t hand_over(struct collector *collector)
{
    const uint64_t now = clock_now();
    if (queue_flush_if_due(collector->target.queue)) {
        collector->first_samples_ns = now + FIRST_SAMPLES_MS * NS_PER_MS;
    } else if (collector->first_samples_ns && now >= collector->first_samples_ns) {
        queue_flush(collector->target.queue);
        collector->first_samples_ns = 0;
    }
    return collector->first_samples_ns;
}

static uint64_t follow_programs(struct target_state *target)
{
    const uint64_t now = clock_now();
    return earliest_due(commands_read_due(&target->programs, &target->tasks, now),
                        child_waits_look(&target->programs, &target->tasks, now));
}

uint64_t collector_work(struct collector *collector)
{
    struct target_state *target = &collector->target;
    struct active_plan *active = &collector->active;
    dispatch_rings(&collector->dispatcher);
    if (active_plan_choice(active).samples_per_read)
        queue_flush(target->queue);
    adjust_to_runtimes(active, &collector->intervals);
    const uint64_t budget_at = adjust_to_budget(active);
    const uint64_t size_at = adjust_to_memory(active, &collector->sizes);
    const uint64_t signs_at = earliest_due(adjust_to_signs(active, &collector->intervals), size_at);
    const uint64_t look_at =
        earliest_due(signs_at, syscall_tracer_work(&collector->syscalls, active->asked_evidence));
    const uint64_t open_at =
        earliest_due(per_thread_open_queued(&active->rows, target, false), follow_programs(target));
    const uint64_t placed_at = waits_sample_proc(&collector->waits);
    const uint64_t sample_at = earliest_due(
        placed_at, links_look(&collector->links, collector->waits.enabled && !target->sets.paused));
    /* What a thread waits for in a runtime is read from its memory, and must still be there. */
    if (active_plan_choice(active).samples_per_read)
        queue_flush(target->queue);
    const uint64_t read_at =
        subtotals_work(&collector->intervals.subtotals, collector->intervals.delay_ns);
    intervals_trim_exited(&collector->intervals);
    return earliest_due(earliest_due(earliest_due(open_at, look_at), sample_at),
                        earliest_due(earliest_due(read_at, budget_at), hand_over(collector)));
}

void collector_rescan(struct collector *collector)
{
    rescan_tasks(&collector->dispatcher, false);
}

void collector_tick(struct collector *collector)
{
    intervals_tick(&collector->intervals);
}

bool collector_request(struct collector *collector, struct collector_request *request)
{
    return request_apply(&collector->intervals, request);
}

bool collector_reads_each_sample(const struct collector *collector)
{
    return active_plan_choice(&collector->active).samples_per_read > 0;
}

uint64_t collector_batch_ns(struct collector *collector)
{
    return runtime_watch_batch_ns(&collector->active.runtimes, &collector->dispatcher,
                                  &collector->active.change.periods, clock_now());
}

bool collector_target_gone(const struct collector *collector)
{
    return target_gone(&collector->target);
}
