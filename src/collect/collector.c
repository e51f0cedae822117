#include "collect/collector.h"

#include <errno.h>
#include <sys/param.h>

#include "base/os/clock.h"
#include "collect/counting/count_cpus.h"
#include "collect/counting/count_threads.h"
#include "collect/coverage_notices.h"
#include "collect/descriptors/reconfigure.h"
#include "collect/rings/ring_dispatch.h"
#include "collect/tasks/per_thread.h"
#include "collect/waits/waits.h"
#include "kernel/open_error.h"

enum {
    EXITED_KEPT = 4096,
    FIRST_SAMPLES_MS = 30,
};

struct collector {
    struct watch watch;
    struct plan *plan;
    struct sampling_choice choice;
    struct arrangement arrangement;
    struct declared declared;
    struct server server;
    struct thread_counting counting;
    struct sample_yield yield;
    struct cpus cpus;
    bool arranging;

    struct run_record *run; /* in the feed, until the start */
    uint64_t start_ns;
    uint64_t resumed_ns;  /* since when it has been measuring, within this interval */
    uint64_t measured_ns; /* before that */
    uint64_t delay_ns;
    uint64_t last_look_ns;
    uint64_t first_samples_ns;
    uint64_t lost_reported;
    size_t exited_kept;
};

static struct cpus *cpus_of(struct collector *collector)
{
    return watch_is_per_cpu(&collector->watch) ? &collector->cpus : NULL;
}

static void reload_maps(struct tasks *tasks)
{
    map_each (process, &tasks->processes)
        tasks_load_maps(tasks, tasks_any_thread(tasks, process->pointer));
    vec_each (thread, &tasks->threads) {
        (*thread)->stack_region = 0;
    }
}

static bool samples_anything(const struct collector *collector)
{
    return plan_view(collector->plan)->sampler_count || collector->choice.off_cpu;
}

/* A change takes effect at the start of an interval, so that no figure covers part of one. */
static bool follow_plan(struct collector *collector, struct error *err)
{
    struct watch *watch = &collector->watch;
    const struct plan_view *plan = plan_view(collector->plan);
    collector->arranging = true;
    const bool opened = arrange_begin(&collector->arrangement, watch, cpus_of(collector), plan,
                                      collector->choice, err);
    if (watch->measuring)
        collector_tick(collector);
    arrange_finish(&collector->arrangement, watch);
    collector->arranging = false;
    serve_newborns(&collector->server, watch, true);
    declare_plan(&collector->declared, watch, plan, collector->choice);

    watch->tasks.needs_maps |= samples_anything(collector);
    const bool starts_waits = collector->choice.off_cpu && !watch->off_cpu;
    watch->off_cpu = collector->choice.off_cpu;
    if (starts_waits && watch->measuring)
        waits_start(watch);
    describe_method(watch);
    return opened;
}

static bool find_target(struct collector *collector, const struct session_target *target,
                        struct error *err)
{
    struct watch *watch = &collector->watch;
    if (watch_is_per_cpu(watch))
        return cpus_init(&collector->cpus, watch->machine, target->cpus, target->cgroup, err);
    return sweep_add_named(watch, target->ids, target->id_count, err);
}

static bool measures_anything(const struct watch *watch, const struct session_target *target,
                              struct error *err)
{
    const struct layer *clock = watch->layers.clock;
    if (clock->own.count || clock->family_taps.count)
        return true;
    const bool short_of_descriptors =
        fd_budget_spare(&watch->layers.descriptors) < watch->layers.all.count;
    const struct perf_place place = {target->id_count ? target->ids[0] : 0, -1, -1};
    return open_error_explain(watch->machine, place, short_of_descriptors ? EMFILE : ESRCH, err);
}

struct collector *collector_open(const struct session_config *config, struct feed *feed,
                                 struct error *err)
{
    struct collector *collector = xcalloc(1, sizeof(*collector));
    struct watch *watch = &collector->watch;
    collector->plan = config->plan;
    collector->choice =
        (struct sampling_choice){recipe_call_graph(config->call_graph), config->off_cpu};
    collector->delay_ns = config->delay_ns;
    collector->cpus.cgroup = -1;
    collector->run = &feed_add_record(feed, RECORD_RUN)->run;

    watch_init(watch, config->kernel, feed);
    watch->scope = config->target.scope;
    watch->inherit = config->target.inherit;
    watch->machine = config->machine;
    watch->layers.paused = config->start_paused;
    watch->layers.before_exec = watch->scope == SCOPE_COMMAND;
    watch->layers.pin_rows = plan_view(config->plan)->fits;
    const bool opened = find_target(collector, &config->target, err) &&
                        follow_plan(collector, err) &&
                        measures_anything(watch, &config->target, err);
    if (!opened) {
        collector_destroy(collector);
        return NULL;
    }
    /* After the tracker is open, so that no mapping falls between the two. */
    if (!watch->layers.before_exec)
        reload_maps(&watch->tasks);
    describe_run(collector->run, config, watch);
    watch->layers.before_exec = false;
    return collector;
}

void collector_destroy(struct collector *collector)
{
    if (!collector)
        return;
    cpus_free(&collector->cpus, &collector->watch.layers);
    watch_free(&collector->watch);
    declared_free(&collector->declared);
    free(collector);
}

static void clear_activity(struct watch *watch)
{
    watch->activity = (struct ring_activity){0};
    vec_each (thread, &watch->tasks.threads) {
        (*thread)->activity = (struct thread_activity){0};
    }
}

uint64_t collector_start(struct collector *collector)
{
    struct watch *watch = &collector->watch;
    intake_drain(watch);
    clear_activity(watch);
    collector->start_ns = collector->resumed_ns = clock_now();
    collector->run->start_unix_ns = clock_read(CLOCK_REALTIME);
    collector->run = NULL;
    collector->lost_reported = watch->lost;
    if (cpus_of(collector))
        count_cpus_start(&collector->cpus, watch);
    else
        count_threads_start(&collector->counting, watch);
    if (!watch->layers.paused)
        waits_start(watch);
    return collector->start_ns;
}

struct rings *collector_rings(struct collector *collector)
{
    return collector->watch.layers.rings;
}

/* New code's first samples go ahead of the tick, since its debug file or JIT map may be in reach
 * only while its process lives. Returns when they are due, or 0. */
static uint64_t hand_over(struct collector *collector)
{
    const uint64_t now = clock_now();
    if (feed_flush_if_due(collector->watch.feed)) {
        collector->first_samples_ns = now + FIRST_SAMPLES_MS * NS_PER_MS;
    } else if (collector->first_samples_ns && now >= collector->first_samples_ns) {
        feed_flush(collector->watch.feed);
        collector->first_samples_ns = 0;
    }
    return collector->first_samples_ns;
}

/* Of two times, where 0 is never. */
static uint64_t earliest(uint64_t a, uint64_t b)
{
    return a && b ? MIN(a, b) : a + b;
}

uint64_t collector_work(struct collector *collector)
{
    struct watch *watch = &collector->watch;
    intake_drain(watch);
    const uint64_t serve_at = serve_newborns(&collector->server, watch, false);
    const uint64_t look_at = waits_look(watch, &collector->last_look_ns);
    if (watch->tasks.exited > collector->exited_kept + EXITED_KEPT) {
        watch_bury(watch, false);
        collector->exited_kept = watch->tasks.exited;
    }
    return earliest(earliest(serve_at, look_at), hand_over(collector));
}

void collector_sweep(struct collector *collector)
{
    struct process_sums sums;
    sweep_tasks(&collector->watch, false, &sums);
}

static void stop_stopwatch(struct collector *collector, uint64_t now)
{
    if (!collector->watch.layers.paused)
        collector->measured_ns += now - collector->resumed_ns;
    collector->resumed_ns = now;
}

static uint64_t newly_lost(struct collector *collector)
{
    struct watch *watch = &collector->watch;
    /* A ring that filled up as its writers ended never gets the record that tells of the loss. */
    const uint64_t asked = watch->loss_unreported ? layers_count_lost(&watch->layers) : 0;
    const uint64_t lost = MAX(MAX(watch->lost, asked), collector->lost_reported);
    const uint64_t more = lost - collector->lost_reported;
    watch->loss_unreported = false;
    collector->lost_reported = lost;
    return more;
}

static void follow_hotplug(struct collector *collector)
{
    struct watch *watch = &collector->watch;
    struct error err;
    if (collector->arranging)
        return;
    if (cpus_of(collector))
        cpus_drop_dead(&collector->cpus, watch);
    if (arrange_lacks_cpus(watch)) {
        arrange_begin(&collector->arrangement, watch, cpus_of(collector),
                      plan_view(collector->plan), collector->choice, &err);
        arrange_finish(&collector->arrangement, watch);
    } else if (cpus_of(collector)) {
        cpus_attach(&collector->cpus, watch, &err);
    }
}

void collector_tick(struct collector *collector)
{
    struct watch *watch = &collector->watch;
    intake_drain(watch);
    const uint64_t now = clock_now();
    stop_stopwatch(collector, now);
    struct tick_record tick = {
        .elapsed_ns = now - collector->start_ns,
        .interval_ns = collector->measured_ns,
        .delay_ns = collector->delay_ns,
        .paused = watch->layers.paused,
    };
    collector->measured_ns = 0;

    struct thread_service service = {0};
    if (cpus_of(collector))
        count_cpus(&collector->cpus, watch, &collector->declared, &tick);
    else
        service = count_threads(&collector->counting, watch, &collector->declared, &tick);
    vec_each (thread, &watch->tasks.threads)
        if ((*thread)->exited)
            tasks_announce_exit(&watch->tasks, *thread);
    tick.lost = newly_lost(collector);
    tick.dropped = watch->activity.dropped;
    tick.throttled = watch->activity.throttled;
    describe_service(watch, &tick, service, &collector->yield);
    feed_add_record(watch->feed, RECORD_TICK)->tick = tick;
    feed_flush(watch->feed);

    watch_bury(watch, true);
    collector->exited_kept = 0;
    if (!cpus_of(collector) && !collector->arranging) {
        serve_newborns(&collector->server, watch, false);
        serve_rebalance(&collector->server, watch, service.unexplained);
    }
    layers_end_interval(&watch->layers);
    clear_activity(watch);
    follow_hotplug(collector);
}

static void set_measuring(struct collector *collector, bool on)
{
    struct watch *watch = &collector->watch;
    if (watch->layers.paused != on)
        return;
    if (cpus_of(collector))
        cpus_read_times(&collector->cpus, watch, !on);
    stop_stopwatch(collector, clock_now());
    collector->counting.paused = true;
    layers_set_paused(&watch->layers, !on);
    intake_drain(watch);
    if (on)
        waits_start(watch);
    else
        waits_pause(watch);
}

static bool change_plan(struct collector *collector, enum request_kind request, const char *text,
                        uint64_t number, struct error *err)
{
    switch (request) {
    case REQUEST_ADD_EVENTS:
        return plan_add_events(collector->plan, text, err);
    case REQUEST_REMOVE_EVENT:
        return plan_remove_event(collector->plan, text, err);
    case REQUEST_METRIC_SETS:
        return plan_choose_metric_sets(collector->plan, text, err);
    case REQUEST_LEADING_EVENT:
        return plan_choose_leading(collector->plan, text, err);
    case REQUEST_TOGGLE_COLUMN:
        return plan_toggle_column(collector->plan, text, err);
    case REQUEST_DATA:
        return plan_sample_data(collector->plan, number, err);
    case REQUEST_CALL_GRAPH:
        collector->choice.call_graph = recipe_call_graph((enum call_graph)number);
        return true;
    case REQUEST_OFF_CPU:
        collector->choice.off_cpu = number;
        return true;
    default:
        return true;
    }
}

bool collector_request(struct collector *collector, enum request_kind request, const char *text,
                       uint64_t number, bool *ticked, struct error *err)
{
    struct watch *watch = &collector->watch;
    *ticked = false;
    if (request == REQUEST_NOTICE) {
        notices_set(&watch->notices, text, text);
    } else if (request == REQUEST_DELAY) {
        collector->delay_ns = number;
    } else if (request == REQUEST_MEASURE) {
        set_measuring(collector, number);
    } else if (request == REQUEST_ZERO) {
        collector_tick(collector);
        feed_add_record(watch->feed, RECORD_ZERO);
        *ticked = true;
    } else {
        const bool had_maps = watch->tasks.needs_maps;
        if (!change_plan(collector, request, text, number, err))
            return false;
        *ticked = true;
        const bool opened = follow_plan(collector, err);
        /* Until now, only code was tracked, or nothing at all. */
        if (request == REQUEST_DATA || !had_maps)
            reload_maps(&watch->tasks);
        return opened;
    }
    return true;
}

bool collector_target_gone(const struct collector *collector)
{
    return watch_target_gone(&collector->watch);
}
