#include "collect/collector.h"

#include <errno.h>
#include <sys/param.h>

#include "base/os/clock.h"
#include "collect/budget/budget.h"
#include "collect/contention.h"
#include "collect/counting/count_cpus.h"
#include "collect/counting/count_threads.h"
#include "collect/coverage_notices.h"
#include "collect/descriptors/reconfigure.h"
#include "collect/evidence/automatic.h"
#include "collect/evidence/runtime_watch.h"
#include "collect/links/wakes.h"
#include "collect/margins/subtotals.h"
#include "collect/memory/process_sizes.h"
#include "collect/programs/child_waits.h"
#include "collect/programs/commands.h"
#include "collect/tasks/per_thread.h"
#include "collect/tasks/proc_rescan.h"
#include "collect/waits/thread_times.h"
#include "kernel/open_error.h"

enum {
    EXITED_KEPT = 4096, /* after so many exits, those with nothing to report are freed early */
    FIRST_SAMPLES_MS = 30,
};

struct collector {
    struct target_state target;
    struct dispatcher dispatcher;
    struct wait_tracker waits;
    struct syscall_tracer syscalls;
    struct link_tracker links;
    struct plan *plan;
    struct sampling_choice choice; /* as asked for */
    uint32_t asked_evidence;
    struct automatic_evidence automatic;
    struct runtime_watch runtimes;
    struct process_sizes sizes;
    struct reconfiguration change;
    struct emitted_plan emitted;
    struct row_budget budget;
    struct overhead_budget overhead;
    struct thread_counting counting;
    struct subtotals subtotals;
    struct sample_yield yield;
    struct cpus cpus;
    struct contention contention;
    bool changing;

    struct run_record *run; /* in the queue, until the start */
    uint64_t start_ns;
    uint64_t resumed_ns;  /* since when it has been measuring, within this interval */
    uint64_t measured_ns; /* before that */
    uint64_t delay_ns;
    uint64_t first_samples_ns;
    size_t exited_kept;
};

static void reload_maps(struct tasks *tasks)
{
    map_each (process, &tasks->processes)
        tasks_load_maps(tasks, tasks_any_thread(tasks, process->pointer));
    vec_each_pointer (thread, &tasks->threads)
        thread->stack_region = 0;
}

static struct sampling_choice whole_choice(const struct collector *collector)
{
    struct sampling_choice asked = collector->choice;
    /* One interpreter somewhere on the machine is no reason to copy every CPU's stacks. */
    if (collector->target.scope != SCOPE_CPUS || asked.call_graph != CALL_GRAPH_NONE)
        asked.samples_per_read = collector->runtimes.samples_per_read;
    asked.fault_period = fault_period_now(&collector->dispatcher.faults);
    if (collector->automatic.spawns)
        asked.wake_tracepoint = 0;
    return automatic_choice(asked, collector->asked_evidence | collector->automatic.on);
}

static bool open_plan(struct collector *collector, struct error *err)
{
    if (whole_choice(collector).syscalls && !collector->choice.tracepoints.enter)
        collector->choice.tracepoints = syscall_tracer_prepare(&collector->syscalls);
    return reconfigure_begin(&collector->change, plan_view(collector->plan),
                             whole_choice(collector), err);
}

static bool same_conditions(struct plan_conditions a, struct plan_conditions b)
{
    return a.sharing == b.sharing && a.count_apart == b.count_apart;
}

/* Samplers need a descriptor for each CPU. Where those run short, plain counters give the totals.
 */
static bool begin_change(struct collector *collector, struct error *err)
{
    if (!open_plan(collector, err))
        return false;
    struct plan_conditions conditions = plan_view(collector->plan)->conditions;
    if (!reconfigure_leaves_threads_uncounted(&collector->change))
        return true;
    reconfigure_cancel(&collector->change);
    conditions.count_apart = true;
    plan_adapt(collector->plan, conditions, err);
    return open_plan(collector, err);
}

/* Pinned events on whole CPUs would take the counters that the planner's trials look for. */
static void yield_to_trials(struct collector *collector, bool yield)
{
    if (target_is_per_cpu(&collector->target))
        event_sets_switch_pinned(&collector->target.sets, !yield);
}

/* False if the plan is as it was. */
static bool adapt_plan(struct collector *collector, struct plan_conditions conditions)
{
    struct error ignored;
    if (same_conditions(conditions, plan_view(collector->plan)->conditions))
        return false;
    yield_to_trials(collector, true);
    const bool changed = plan_adapt(collector->plan, conditions, &ignored);
    yield_to_trials(collector, false);
    return changed;
}

/* The stacks that a runtime needs give callers too, which the reading may use. */
static uint32_t automatic_kinds(const struct collector *collector)
{
    const uint32_t callers =
        whole_choice(collector).samples_per_read ? evidence_bit(EVIDENCE_CALL_GRAPHS) : 0;
    return collector->automatic.on | (callers & collector->automatic.allowed);
}

static void put_in_force(struct collector *collector, uint64_t into_interval_ns)
{
    struct target_state *target = &collector->target;
    const struct plan_view *plan = plan_view(collector->plan);
    const bool off_cpu = whole_choice(collector).off_cpu;
    reconfigure_finish(&collector->change);
    budget_follow_sets(&collector->overhead);
    per_thread_open_queued(&collector->budget, target, true);
    emit_plan(&collector->emitted, target->queue, &target->notices, plan,
              (struct sampling_record){.call_graph = collector->choice.call_graph,
                                       .off_cpu = collector->choice.off_cpu,
                                       .waits_estimated = off_cpu && !plan->abilities.kernel_mode,
                                       .thread_times = !target_is_per_cpu(target),
                                       .asked = collector->asked_evidence,
                                       .automatic = automatic_kinds(collector),
                                       .into_interval_ns = into_interval_ns});

    target->tasks.needs_maps |= plan->sampler_count || off_cpu || whole_choice(collector).faults ||
                                whole_choice(collector).syscalls;
    const bool starts_waits = off_cpu && !collector->waits.enabled;
    collector->waits.enabled = off_cpu;
    if (starts_waits && target->measuring)
        waits_start(&collector->waits);
    if (collector->waits.gives_times && !collector->choice.off_cpu)
        thread_times_start(&target->tasks);
    collector->waits.gives_times = collector->choice.off_cpu;
    notice_estimates(target, collector->choice.off_cpu);
    contention_follow(&collector->contention, plan);
}

/* A change takes effect at the start of an interval, so that no figure covers part of one. */
static void finish_change(struct collector *collector)
{
    collector->changing = true;
    if (collector->target.measuring)
        collector_tick(collector);
    collector->changing = false;
    put_in_force(collector, 0);
}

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
    collector->plan = config->plan;
    collector->choice =
        (struct sampling_choice){.call_graph = call_graph_method(config->call_graph),
                                 .off_cpu = config->off_cpu,
                                 .boost = 1,
                                 .launched = config->target.scope == SCOPE_COMMAND};
    collector->asked_evidence = config->evidence;
    collector->delay_ns = config->delay_ns;
    collector->cpus =
        (struct cpus){.machine = config->machine, .sets = &target->sets, .cgroup = -1};
    collector->waits = (struct wait_tracker){
        .tasks = &target->tasks, .sets = &target->sets, .notices = &target->notices};
    collector->dispatcher = (struct dispatcher){.target = target, .waits = &collector->waits};
    collector->links = (struct link_tracker){.tasks = &target->tasks, .notices = &target->notices};
    collector->dispatcher.links = &collector->links;
    collector->choice.wake_tracepoint = wakes_tracepoint(config->machine);
    collector->syscalls =
        (struct syscall_tracer){.target = target, .budget = config->overhead_percent / 100};
    collector->dispatcher.syscalls = &collector->syscalls;
    collector->change.dispatcher = collector->counting.dispatcher = &collector->dispatcher;
    collector->subtotals = (struct subtotals){.target = target, .emitted = &collector->emitted};
    collector->run = &queue_add_record(queue, RECORD_RUN)->run;

    target_init(target, config->kernel, queue);
    target->scope = config->target.scope;
    target->inherit = config->target.inherit;
    target->machine = config->machine;
    target->sets.paused = target->programs.paused = config->start_paused;
    target->sets.before_exec = target->scope == SCOPE_COMMAND;
    collector->contention.target = target;
    adapt_plan(collector, contention_at_start(&collector->contention, config->plan));
    target->sets.pin_rows = plan_view(config->plan)->fits;
    collector->automatic.allowed = config->automatic && !target_is_per_cpu(target) ? UINT32_MAX : 0;
    collector->change.cpus = target_is_per_cpu(target) ? &collector->cpus : NULL;
    collector->runtimes.enabled = !config->native_only;
    if (config->target.command)
        runtime_watch_expect(&collector->runtimes, config->target.command, clock_now());
    const bool found = find_target(collector, &config->target, err);
    budget_init(&collector->overhead, &collector->dispatcher, config->overhead_percent);
    collector->overhead.delay_ns = config->delay_ns;
    collector->choice.wakeup = collector->overhead.wakeup.wanted;
    const bool opened = found && begin_change(collector, err);
    if (opened && config->overhead_percent > 0)
        deferred_counters_begin(&collector->overhead.clones, target);
    if (opened)
        finish_change(collector);
    if (!opened || !measures_anything(target, &config->target, err)) {
        collector_destroy(collector);
        return NULL;
    }
    /* After the tracker is open, so that no mapping falls between the two. */
    if (!target->sets.before_exec)
        reload_maps(&target->tasks);
    describe_run(collector->run, config, target);
    target->sets.before_exec = false;
    return collector;
}

void collector_destroy(struct collector *collector)
{
    if (!collector)
        return;
    subtotals_free(&collector->subtotals);
    budget_free(&collector->overhead);
    cpus_free(&collector->cpus);
    syscall_tracer_free(&collector->syscalls);
    links_free(&collector->links);
    vec_free(&collector->change.list.sets);
    vec_free(&collector->change.periods.all);
    map_free(&collector->dispatcher.estimates);
    process_sizes_free(&collector->sizes);
    target_free(&collector->target);
    emitted_plan_free(&collector->emitted);
    free(collector);
}

static void clear_activity(struct collector *collector)
{
    struct target_state *target = &collector->target;
    collector->dispatcher.activity = (struct ring_activity){0};
    map_free(&collector->dispatcher.estimates);
    target->exits = 0;
    target->uncovered_exit = false;
    vec_each_pointer (thread, &target->tasks.threads) {
        thread->activity = (struct thread_activity){0};
        thread->proc_row = (struct proc_row){.last = thread->proc_row.last};
    }
}

uint64_t collector_start(struct collector *collector)
{
    struct target_state *target = &collector->target;
    dispatch_rings(&collector->dispatcher);
    clear_activity(collector);
    collector->start_ns = collector->resumed_ns = clock_now();
    collector->run->start_unix_ns = clock_read(CLOCK_REALTIME);
    collector->run = NULL;
    target->tasks.start_ns = collector->start_ns;
    collector->dispatcher.lost_reported = collector->dispatcher.lost;
    target->measuring = true;
    if (target_is_per_cpu(target))
        count_cpus_start(&collector->cpus);
    else
        count_threads_start(&collector->counting);
    if (!target->sets.paused)
        waits_start(&collector->waits);
    budget_start(&collector->overhead, collector->start_ns);
    return collector->start_ns;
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

/* 0 stands for never. */
static uint64_t earliest(uint64_t a, uint64_t b)
{
    return a && b ? MIN(a, b) : a + b;
}

/* Opens what the same plan needs now, without ending the interval. */
static void reopen(struct collector *collector)
{
    struct error ignored;
    if (collector->overhead.clones.trial_ns)
        deferred_counters_release(&collector->overhead.clones);
    begin_change(collector, &ignored);
    reconfigure_finish(&collector->change);
    budget_follow_sets(&collector->overhead);
}

static uint64_t keep_to_budget(struct collector *collector)
{
    const uint64_t again = budget_work(&collector->overhead);
    /* A sampler that is due to be replaced must keep its counts until the tick. */
    if (collector->change.periods.reopen)
        return again;
    const struct sampling_choice before = collector->choice;
    collector->choice.boost = collector->overhead.boost;
    collector->choice.wakeup = collector->overhead.wakeup.wanted;
    if (collector->choice.boost != before.boost || collector->choice.wakeup > before.wakeup)
        reopen(collector);
    return again;
}

/* Opening a tracepoint can wait hundreds of milliseconds for a lock in the kernel, and a sampler
 * that is being replaced takes no samples meanwhile. So new evidence comes on without them first.
 */
static void open_without_new_tracepoints(struct collector *collector, uint32_t before)
{
    const uint32_t wanted = collector->automatic.on;
    const uint64_t wake_tracepoint = collector->choice.wake_tracepoint;
    const uint32_t syscalls = evidence_bit(EVIDENCE_SYSCALLS);
    struct error ignored;
    if (!(wanted & ~before & ~syscalls) || (before & ~wanted))
        return;
    collector->automatic.on = wanted & (before | ~syscalls);
    if (!collector->waits.enabled)
        collector->choice.wake_tracepoint = 0;
    if (begin_change(collector, &ignored))
        put_in_force(collector, collector->measured_ns + clock_now() - collector->resumed_ns);
    else
        reconfigure_cancel(&collector->change);
    collector->automatic.on = wanted;
    collector->choice.wake_tracepoint = wake_tracepoint;
}

/* It closes no interval, so that intervals keep the length that was asked for. Returns when to
 * call again, or 0. */
static uint64_t follow_signs(struct collector *collector)
{
    struct automatic_evidence *automatic = &collector->automatic;
    const uint32_t before = automatic->on;
    struct error err;
    /* Waits that were asked for must also learn when the target spawns. */
    const bool wakes = collector->choice.off_cpu && collector->choice.wake_tracepoint &&
                       !target_is_per_cpu(&collector->target);
    if ((!automatic->allowed && !wakes) || collector->target.sets.paused ||
        collector->change.periods.reopen)
        return 0;
    automatic->resting =
        syscall_tracer_must_close(&collector->syscalls) ? evidence_bit(EVIDENCE_SYSCALLS) : 0;
    const bool spawned = automatic->spawns;
    const bool changed =
        automatic_look(automatic, &collector->target.tasks, collector->overhead.limit);
    if (!changed && !(wakes && automatic->spawns != spawned))
        return automatic->due_ns;
    if (wakes && automatic->spawns)
        notices_set(&collector->target.notices, "wakers",
                    "wakers are not sampled while the target starts 100 threads or processes a "
                    "second, since that would slow each start; --overhead 0 samples them");
    syscall_tracer_settle(&collector->syscalls);
    /* Closing a tracepoint takes a while, in which nothing is gathered. */
    const uint64_t closed_ns = before & ~automatic->on ? clock_now() : 0;
    if (collector->overhead.clones.trial_ns)
        deferred_counters_release(&collector->overhead.clones);
    open_without_new_tracepoints(collector, before);
    if (!begin_change(collector, &err)) {
        reconfigure_cancel(&collector->change);
        automatic_forbid(automatic, automatic->on & ~before);
        begin_change(collector, &err);
    }
    put_in_force(collector,
                 collector->measured_ns + earliest(closed_ns, clock_now()) - collector->resumed_ns);
    return automatic->due_ns;
}

static void follow_runtimes(struct collector *collector)
{
    struct error ignored;
    if (collector->change.periods.reopen ||
        !runtime_watch_look(&collector->runtimes, &collector->target.tasks, clock_now()))
        return;
    if (collector->overhead.clones.trial_ns)
        deferred_counters_release(&collector->overhead.clones);
    begin_change(collector, &ignored);
    put_in_force(collector, collector->target.measuring
                                ? collector->measured_ns + clock_now() - collector->resumed_ns
                                : 0);
}

/* Returns when to call again, or 0. */
static uint64_t follow_memory(struct collector *collector)
{
    struct fault_period *faults = &collector->dispatcher.faults;
    const bool paused = collector->target.sets.paused;
    const bool sampled = whole_choice(collector).faults;
    if (!sampled || paused)
        faults->since_ns = 0;
    else if (fault_period_review(faults, clock_now()))
        reopen(collector);
    if (paused || !(sampled || evidence_in(collector->automatic.allowed, EVIDENCE_MEMORY)))
        return 0;
    process_sizes_look(&collector->sizes, &collector->target.tasks, sampled);
    collector->automatic.memory_rises = collector->sizes.rising;
    return collector->sizes.due_ns;
}

static uint64_t follow_programs(struct target_state *target)
{
    const uint64_t now = clock_now();
    return earliest(commands_read_due(&target->programs, &target->tasks, now),
                    child_waits_look(&target->programs, &target->tasks, now));
}

uint64_t collector_work(struct collector *collector)
{
    struct target_state *target = &collector->target;
    dispatch_rings(&collector->dispatcher);
    if (whole_choice(collector).samples_per_read)
        queue_flush(target->queue);
    follow_runtimes(collector);
    const uint64_t budget_at = keep_to_budget(collector);
    const uint64_t size_at = follow_memory(collector);
    const uint64_t signs_at = earliest(follow_signs(collector), size_at);
    const uint64_t look_at =
        earliest(signs_at, syscall_tracer_work(&collector->syscalls, collector->asked_evidence));
    const uint64_t open_at = earliest(per_thread_open_queued(&collector->budget, target, false),
                                      follow_programs(target));
    const uint64_t placed_at = waits_sample_proc(&collector->waits);
    const uint64_t sample_at = earliest(
        placed_at, links_look(&collector->links, collector->waits.enabled && !target->sets.paused));
    /* What a thread waits for in a runtime is read from its memory, and must still be there. */
    if (whole_choice(collector).samples_per_read)
        queue_flush(target->queue);
    const uint64_t read_at = subtotals_work(&collector->subtotals, collector->delay_ns);
    if (target->tasks.exited > collector->exited_kept + EXITED_KEPT) {
        target_free_exited(target, false);
        collector->exited_kept = target->tasks.exited;
    }
    return earliest(earliest(earliest(open_at, look_at), sample_at),
                    earliest(earliest(read_at, budget_at), hand_over(collector)));
}

void collector_rescan(struct collector *collector)
{

    rescan_tasks(&collector->dispatcher, false);
}

static void stop_stopwatch(struct collector *collector, uint64_t now)
{
    if (!collector->target.sets.paused)
        collector->measured_ns += now - collector->resumed_ns;
    collector->resumed_ns = now;
}

static void follow_hotplug(struct collector *collector)
{
    struct target_state *target = &collector->target;
    struct error err;
    target->tasks_lost |= cpus_drop_dead(&collector->cpus);
    if (reconfigure_lacks_cpus(target)) {
        reopen(collector);
    } else if (target_is_per_cpu(target)) {
        cpus_attach(&collector->cpus, &err);
    }
}

/* True if the plan or a sampler changed, which closes the interval. */
static bool follow_conditions(struct collector *collector)
{
    const struct plan_view *plan = plan_view(collector->plan);
    const struct plan_conditions before = plan->conditions;
    const bool throttled = collector->dispatcher.activity.throttled;
    struct error ignored;
    if (!adapt_plan(collector, contention_review(&collector->contention, plan, throttled)) &&
        !collector->change.periods.reopen)
        return false;
    if (!begin_change(collector, &ignored)) {
        reconfigure_cancel(&collector->change);
        adapt_plan(collector, before);
        begin_change(collector, &ignored);
    }
    finish_change(collector);
    return true;
}

void collector_tick(struct collector *collector)
{
    struct target_state *target = &collector->target;
    dispatch_rings(&collector->dispatcher);
    if (!collector->changing && follow_conditions(collector))
        return;
    syscall_tracer_settle(&collector->syscalls);
    deferred_counters_work(&collector->overhead.clones, clock_now());
    proc_switches_end_interval(&collector->overhead.clones.switches);
    const uint64_t now =
        target_is_per_cpu(target) ? clock_now() : count_threads_read(&collector->counting);
    stop_stopwatch(collector, now);
    struct tick_record tick = {
        .elapsed_ns = now - collector->start_ns,
        .interval_ns = collector->measured_ns,
        .delay_ns = collector->delay_ns,
        .paused = target->sets.paused,
    };
    collector->measured_ns = 0;

    struct thread_coverage coverage = {0};
    if (target_is_per_cpu(target))
        count_cpus(&collector->cpus, &collector->dispatcher, &collector->emitted, &tick);
    else
        coverage = count_threads(&collector->counting, &collector->emitted, &tick);
    subtotals_end_interval(&collector->subtotals);
    commands_end_interval(&target->tasks, now);
    programs_end_interval(&target->programs, &target->tasks, target->lineage_doubted);
    vec_each_pointer (thread, &target->tasks.threads)
        if (thread_exited(thread))
            tasks_announce_exit(&target->tasks, thread);
    tick.lost = dispatch_take_lost(&collector->dispatcher);
    tick.dropped = collector->dispatcher.activity.dropped;
    tick.throttled = collector->dispatcher.activity.throttled;
    budget_end_interval(&collector->overhead, &tick,
                        evidence_in(collector->asked_evidence, EVIDENCE_SYSCALLS));
    notice_shortfalls(target, &tick, coverage, &collector->yield);
    queue_add_record(target->queue, RECORD_TICK)->tick = tick;
    queue_flush(target->queue);

    target_free_exited(target, true);
    collector->exited_kept = 0;
    if (!target_is_per_cpu(target) && !collector->changing) {
        per_thread_open_queued(&collector->budget, target, false);
        per_thread_rebalance(&collector->budget, target, coverage.unexplained);
    }
    sample_periods_calibrate(&collector->change.periods, &target->sets, &collector->emitted,
                             collector->dispatcher.activity.split);
    event_sets_end_interval(&target->sets);
    clear_activity(collector);
    if (!collector->changing)
        follow_hotplug(collector);
}

/* /proc knows of no pause, and has no figure for most events. */
static void release_deferred_counters(struct collector *collector)
{
    deferred_counters_release(&collector->overhead.clones);
    per_thread_open_queued(&collector->budget, &collector->target, true);
}

static void set_measuring(struct collector *collector, bool on)
{
    struct target_state *target = &collector->target;
    if (target->sets.paused != on)
        return;
    release_deferred_counters(collector);
    if (target_is_per_cpu(target))
        cpus_read_times(&collector->cpus, !on);
    stop_stopwatch(collector, clock_now());
    collector->counting.paused = true;
    event_sets_set_paused(&target->sets, !on);
    dispatch_rings(&collector->dispatcher);
    target->programs.paused = !on;
    if (on)
        waits_start(&collector->waits);
    else
        waits_pause(&collector->waits);
}

static bool edit_plan(struct plan *plan, const struct collector_request *request)
{
    switch (request->kind) {
    case REQUEST_ADD_EVENTS:
        return plan_add_events(plan, request->text, request->err);
    case REQUEST_REMOVE_EVENT:
        return plan_remove_event(plan, request->text, request->err);
    case REQUEST_METRIC_SETS:
        return plan_choose_metric_sets(plan, request->text, request->err);
    case REQUEST_LEADING_EVENT:
        return plan_choose_leading(plan, request->text, request->err);
    case REQUEST_TOGGLE_COLUMN:
        return plan_toggle_column(plan, request->text, request->err);
    default:
        return request->kind != REQUEST_DATA ||
               plan_sample_data(plan, request->number, request->err);
    }
}

static bool change_plan(struct collector *collector, const struct collector_request *request)
{
    yield_to_trials(collector, true);
    const bool changed = edit_plan(collector->plan, request);
    yield_to_trials(collector, false);
    return changed;
}

/* A change that cannot be opened is taken back whole, and measuring goes on as before. */
static bool apply_change(struct collector *collector, struct collector_request *request)
{
    release_deferred_counters(collector);
    const struct sampling_choice before = collector->choice;
    if (request->kind == REQUEST_CALL_GRAPH)
        collector->choice.call_graph = call_graph_method((enum call_graph)request->number);
    else if (request->kind == REQUEST_OFF_CPU)
        collector->choice.off_cpu = request->number;
    else if (!change_plan(collector, request))
        return false;
    /* What the user turns off stays off. */
    if (!request->number &&
        (request->kind == REQUEST_CALL_GRAPH || request->kind == REQUEST_OFF_CPU))
        automatic_forbid(
            &collector->automatic,
            evidence_bit(request->kind == REQUEST_OFF_CPU ? EVIDENCE_WAITS : EVIDENCE_CALL_GRAPHS));
    const bool opened = begin_change(collector, request->err);
    if (!opened) {
        struct error ignored;
        reconfigure_cancel(&collector->change);
        collector->choice = before;
        if (request->kind != REQUEST_CALL_GRAPH && request->kind != REQUEST_OFF_CPU)
            plan_undo(collector->plan);
        begin_change(collector, &ignored);
    }
    const bool had_maps = collector->target.tasks.needs_maps;
    finish_change(collector);
    request->ticked = true;
    /* Mappings of data were not followed until now, nor were any unless something was sampled. */
    if (request->kind == REQUEST_DATA || !had_maps)
        reload_maps(&collector->target.tasks);
    return opened;
}

bool collector_request(struct collector *collector, struct collector_request *request)
{
    struct target_state *target = &collector->target;

    if (request->kind == REQUEST_NOTICE) {
        notices_set(&target->notices, request->text, request->text);
    } else if (request->kind == REQUEST_DELAY) {
        collector->delay_ns = collector->overhead.delay_ns = request->number;
    } else if (request->kind == REQUEST_MEASURE) {
        set_measuring(collector, request->number);
    } else if (request->kind == REQUEST_ZERO) {
        collector_tick(collector);
        queue_add_record(target->queue, RECORD_ZERO);
        request->ticked = true;
    } else {
        return apply_change(collector, request);
    }
    return true;
}

bool collector_reads_each_sample(const struct collector *collector)
{
    return whole_choice(collector).samples_per_read > 0;
}

bool collector_target_gone(const struct collector *collector)
{
    return target_gone(&collector->target);
}
