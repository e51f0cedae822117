#include "model/diagnose/subject_figures.h"

#include "base/os/clock.h"
#include "base/text/text.h"
#include "model/diagnose/event_loop.h"
#include "model/diagnose/wait_graph/heaviest.h"
#include "model/storage/sample_scan.h"

#define LEAST_SAMPLES 30
#define PASSING_WAIT 0.1 /* of the time of the wait that it is compared with */
#define RUNNER_UP_LEAD 1.5
#define MOST_LOST_ONE_IN 50
#define LEAST_HOTTEST_SAMPLES 20
#define LEAST_LEAD 1.1 /* times the runner-up, however many samples there are */
#define Z_95 1.96
#define LEAST_CPU_NS 30e6
#define LEAST_ACCOUNTED_NS 80e6
#define LEAST_SECONDS 0.05
#define NOTABLE_OWN_PERCENT 2
#define WHOLE_SPAN 0.99
#define WHOLE_LIFE_PERCENT 90
#define LEAST_TARGET_ACTIVITY 60 /* percent of one CPU */

static double percent_of_time(double ns, double seconds)
{
    return seconds >= LEAST_SECONDS ? 100 * ns / NS_PER_S / seconds : NAN;
}

static double percent_off_cpu(const struct snapshot *snapshot, enum span span,
                              const struct snapshot_thread *thread, enum thread_value value)
{
    return thread ? percent_of_time(thread->values[value][span], snapshot->off_cpu_seconds[span])
                  : NAN;
}

/* NAN unless the event was counted well for the whole span. */
static double count_of(const struct snapshot *snapshot, enum span span,
                       const struct snapshot_thread *thread, enum known_event known)
{
    const ptrdiff_t index = snapshot_find_event(snapshot, known_event_name(known));
    if (index < 0)
        return NAN;
    const struct snapshot_event *event = &snapshot->events[index];
    /* A sum of periods is too low if samples were lost, or if its event took turns unseen. */
    if (event->from_samples && (event->hardware || event->figures[span].status != STATUS_OK))
        return NAN;
    if (event->figures[span].low_coverage ||
        event->seconds[span] < WHOLE_SPAN * snapshot->seconds[span])
        return NAN;
    return thread ? thread->counts[span][index] : event->figures[span].count;
}

double evidence_activity(const struct snapshot *snapshot, enum window window,
                         const struct snapshot_thread *thread)
{
    const enum span span = window_span(window);
    const double cpu_ns = cpu_ns_of(snapshot, thread->counts[span]);
    return fmax(percent_of_time(cpu_ns, snapshot->seconds[span]), 0) +
           fmax(percent_off_cpu(snapshot, span, thread, THREAD_RUNQUEUE_NS), 0);
}

static bool is_in_program(const struct wait_site *site)
{
    return site->frame_count && site->frames[0]->origin == ORIGIN_PROGRAM;
}

static bool awaits_end_of_work(const struct wait_site *site)
{
    return site->call && (strstr(site->call, "join") || text_starts_with(site->call, "Future."));
}

/* Threads that only wait for its work to end do not count. Nor do a runtime's own, which neither
 * work much nor wait in the program. */
static bool sleeps_alone(const struct judged_waits *judged, const struct thread_wait *wait)
{
    const struct snapshot *snapshot = judged->snapshot;
    if (!wait->is_sleep || !is_in_program(wait->site))
        return false;
    const bool in_runtime = wait_site_is_sleep(wait->site);
    bool awaited = false;
    vec_each (other, &judged->waits) {
        if (other->thread == wait->thread || other->row.weight < PASSING_WAIT * wait->row.weight)
            continue;
        if (awaits_end_of_work(other->site))
            awaited = true;
        else if (!in_runtime || is_in_program(other->site))
            return false;
    }
    double activity = 0;
    for (size_t i = 0; i < snapshot->thread_count; i++)
        if (&snapshot->threads[i] != wait->thread)
            activity += evidence_activity(snapshot, judged->window, &snapshot->threads[i]);
    return (awaited || in_runtime) && activity < LEAST_TARGET_ACTIVITY / 2.0;
}

/* What a lone thread waits for again and again is what the target waits for. */
static bool is_habit(const struct judged_waits *judged, const struct thread_wait *wait)
{
    const struct snapshot *snapshot = judged->snapshot;
    const enum span span = window_span(judged->window);
    const double count = snapshot->waits_estimated
                             ? count_of(snapshot, span, wait->thread, KNOWN_CONTEXT_SWITCHES)
                             : wait->row.samples;
    return count >= LEAST_SAMPLES && (wait->row.reason != REASON_POLL || wait->is_sleep) &&
           (snapshot->thread_count == 1 || sleeps_alone(judged, wait));
}

bool wait_holds_up_thread(const struct judged_waits *judged, const struct thread_wait *wait)
{
    return wait->thread && (wait->row.rank == WAIT_STALL || is_habit(judged, wait));
}

static void gather_waits(struct subject_figures *figures, const struct snapshot *snapshot,
                         enum span span, const struct judged_waits *judged)
{
    struct heaviest sites = {0};
    vec_each (wait, &judged->waits)
        if (wait->thread == figures->thread && wait_holds_up_thread(judged, wait))
            heaviest_add(&sites, wait_site_place(wait->site, wait->row.reason), wait,
                         wait->row.weight);
    figures->stall = heaviest_take(&sites, 0);
    /* A wait includes the time queued after waking, which is not the lock's doing. */
    const double blocked = percent_off_cpu(snapshot, span, figures->thread, THREAD_BLOCKED_NS);
    if (judged->seconds >= LEAST_SECONDS)
        figures->stalled = fmin(percent_of_time(sites.best_weight, judged->seconds),
                                figures->runqueue > blocked ? blocked : 100);
}

static void gather_life(struct subject_figures *figures, const struct snapshot *snapshot,
                        enum span span)
{
    const struct snapshot_thread *thread = figures->thread;
    const double ns = count_of(snapshot, span, thread, KNOWN_TASK_CLOCK) +
                      thread->values[THREAD_BLOCKED_NS][span] +
                      thread->values[THREAD_RUNQUEUE_NS][span];
    const double life = percent_of_time(ns, snapshot->off_cpu_seconds[span]);
    if (span == SPAN_TOTAL && life > 0 && life < WHOLE_LIFE_PERCENT) {
        figures->life = life;
        figures->life_s = ns / NS_PER_S;
    }
}

/* "write" for a stack that passes through __x64_sys_write, else NULL. */
static const char *system_call_of(const struct dictionary *dictionary, uint32_t stack)
{
    static const char *const prefixes[] = {"__x64_sys_", "__arm64_sys_", "__ia32_sys_",
                                           "__do_sys_",  "__se_sys_",    "ksys_"};
    const char *call = NULL;
    for (; stack; stack = dictionary_frame(dictionary, stack)->caller) {
        const struct function *function =
            dictionary_function(dictionary, dictionary_frame(dictionary, stack)->function);
        for (size_t i = 0; i < COUNT_OF(prefixes) && function->module->kernel; i++)
            if (text_starts_with(function->name, prefixes[i]))
                call = function->name + strlen(prefixes[i]);
    }
    return call;
}

/* A sampler's timer is started with interrupts off, so the samples that are due meanwhile land
 * where the task switch turns them on again. The switch's own part cannot be told from that. */
static bool is_own_cost(const struct snapshot *snapshot, enum span span,
                        const struct function *function)
{
    static const char *const prefixes[] = {"finish_task_switch", "finish_lock_switch", "__perf_",
                                           "perf_"};
    if (!function->module->kernel ||
        !(snapshot->overhead[span].own_samples_percent >= NOTABLE_OWN_PERCENT ||
          snapshot->overhead[span].percent >= 5 * NOTABLE_OWN_PERCENT))
        return false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(function->name, prefixes[i]))
            return true;
    return false;
}

/* All that measuring costs the target is time in the kernel. */
static double without_overhead(double kernel_percent, double overhead_percent)
{
    return overhead_percent > 0 && !isnan(kernel_percent)
               ? fmax(kernel_percent - (100 - kernel_percent) * overhead_percent / 100, 0)
               : kernel_percent;
}

/* Whether the heaviest function is ahead of the next by more than both their margins. */
static bool leads_clearly(const struct heaviest *functions, double whole, double samples)
{
    double first = 0;
    double second = 0;
    vec_each (weight, &functions->weights) {
        const double share = fmin(*weight / whole, 1);
        second = fmax(second, fmin(first, share));
        first = fmax(first, share);
    }
    const double margins =
        Z_95 * (sqrt(first * (1 - first) / samples) + sqrt(second * (1 - second) / samples));
    return first - second > margins && first >= LEAST_LEAD * second;
}

static void find_runner_up(struct subject_figures *figures, const struct heaviest *functions,
                           double whole)
{
    double second = 0;
    double third = 0;
    uintptr_t function = 0;
    if (!functions->weights.items)
        return;
    map_each (entry, &functions->index) {
        const double weight = functions->weights.items[entry->number - 1];
        if (entry->key == (uintptr_t)functions->best)
            continue;
        third = fmax(third, fmin(second, weight));
        function = weight > second ? entry->key : function;
        second = fmax(second, weight);
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): each function is its own key
    figures->runner_up =
        second >= RUNNER_UP_LEAD * third ? (const struct function *)function : NULL;
    figures->runner_up_share = percent_of(second, whole);
}

static double weight_in_callbacks(const struct snapshot *snapshot, const struct stack_sums *sums,
                                  const struct function *culprit)
{
    double weight = 0;
    vec_each (sum, &sums->stacks)
        if (stack_culprit(snapshot, sum->stack) == culprit &&
            stack_is_in_callback(snapshot, sum->stack))
            weight += sum->weight;
    return weight;
}

static void gather_samples(struct subject_figures *figures, const struct snapshot *snapshot,
                           const struct query *query)
{
    const struct dictionary *dictionary = storage_of(snapshot)->dictionary;
    struct stack_sums sums = scan_deepest_stacks(snapshot, query);
    struct heaviest functions = {0};
    struct heaviest users = {0};
    struct heaviest kernel_functions = {0};
    struct heaviest calls = {0};
    struct heaviest entries = {0}; /* into the kernel */
    double kernel = 0;
    vec_each (sum, &sums.stacks) {
        const struct function *owner = dictionary_owner(dictionary, sum->stack);
        const struct function *culprit = stack_culprit(snapshot, sum->stack);
        if (is_own_cost(snapshot, window_span(query->window), owner)) {
            sums.totals.weight -= sum->weight;
            continue;
        }
        heaviest_add_item(&functions, owner, sum->weight);
        if (culprit && !culprit->module->kernel)
            heaviest_add_item(&users, culprit, sum->weight);
        if (!owner->module->kernel)
            continue;
        kernel += sum->weight;
        if (culprit && !culprit->module->kernel)
            heaviest_add_item(&entries, culprit, sum->weight);
        /* The functions of perf events are busy only because perftop measures. */
        if (!owner->nameless && !text_starts_with(owner->name, "perf_"))
            heaviest_add_item(&kernel_functions, owner, sum->weight);
        heaviest_add_item(&calls, system_call_of(dictionary, sum->stack), sum->weight);
    }
    const double whole = sums.totals.samples >= LEAST_SAMPLES ? sums.totals.weight : INFINITY;
    figures->hottest_leads = leads_clearly(&functions, whole, sums.totals.samples);
    find_runner_up(figures, &functions, whole);
    figures->hottest = heaviest_take(&functions, isinf(whole) ? whole : 0);
    figures->hottest_user = heaviest_take(&users, whole / 2);
    figures->hottest_user_share = percent_of(users.best_weight, whole);
    figures->holds_loop =
        figures->hottest_user && figures->thread && figures->thread->tid == figures->thread->pid &&
        weight_in_callbacks(snapshot, &sums, figures->hottest_user) > users.best_weight / 2;
    figures->hottest_kernel = heaviest_take(&kernel_functions, whole / 10);
    figures->system_call = heaviest_take(&calls, kernel / 2);
    /* The rule about faults holds only when they are what the kernel's time goes on. */
    figures->fault_site.function = heaviest_take(&entries, isinf(whole) ? whole : kernel / 2);
    figures->fault_site.percent = percent_of(entries.best_weight, kernel);
    if (figures->hottest && !snapshot->samples_user_only)
        figures->kernel = percent_of(kernel, whole);
    if (sums.totals.samples * functions.best_weight / whole >= LEAST_HOTTEST_SAMPLES)
        figures->hottest_share = percent_of(functions.best_weight, whole);
    /* Without its binary, a whole module is one nameless function. */
    if (snapshot_is_import(snapshot) && figures->hottest && figures->hottest->nameless)
        figures->hottest_share = NAN;
    vec_free(&sums.stacks);
}

/* If the event is sampled, sets the function with most of its samples, and its share of them. */
static void find_site(const struct snapshot *snapshot, const struct query *query,
                      enum known_event known, struct hot_site *site)
{
    const ptrdiff_t event = snapshot_find_event(snapshot, known_event_name(known));
    if (event < 0 || !snapshot->events[event].sampled)
        return;
    struct heaviest sites = {0};
    struct sample_scan scan = scan_event(snapshot, query, (size_t)event);
    while (scan_next(&scan))
        heaviest_add_item(&sites, stack_culprit(snapshot, scan.bucket->key.stack), scan.weight);
    site->percent = percent_of(sites.best_weight, scan.totals.weight);
    site->function = heaviest_take(
        &sites, scan.totals.samples >= LEAST_SAMPLES ? scan.totals.weight / 2 : INFINITY);
}

/* Whether shares of the samples are shares of the CPU time, or at least of its user part. */
static bool samples_time(const struct snapshot *snapshot)
{
    const enum known_event known = snapshot->leading ? snapshot->leading->known : KNOWN_NONE;
    if (known != KNOWN_CPU_CLOCK && known != KNOWN_TASK_CLOCK && known != KNOWN_CYCLES)
        return false;
    /* Any other modifier narrows it down: to one CPU, say, or to guests. */
    const char *modifiers = strchrnul(snapshot->leading->canonical, ':');
    return !modifiers[strspn(modifiers, ":ukp")] &&
           (strchr(modifiers, 'u') || !strchr(modifiers, 'k'));
}

/* A perf.data file may have samples and no CPU time. Their shares hold unless some were lost, or
 * are of idle CPUs. */
static bool file_samples_hold(const struct snapshot *snapshot, enum span span,
                              const struct snapshot_thread *thread)
{
    const struct sampling_figures *sampling = &snapshot->sampling[span];
    return !sampling->throttled && sampling->lost * MOST_LOST_ONE_IN <= sampling->samples &&
           (thread ? thread->tid != 0 : !snapshot_notice(snapshot, "idle-samples"));
}

static void gather_crowding(struct subject_figures *figures, const struct snapshot *snapshot,
                            enum span span)
{
    const struct outside_limits *outside = &snapshot->outside[span];
    const double others_ns = (double)outside->busy_ns - (double)outside->perftop_ns -
                             count_of(snapshot, span, NULL, KNOWN_TASK_CLOCK);
    figures->perftop_cpu = percent_of_time((double)outside->perftop_ns, snapshot->seconds[span]);
    figures->others_cpu =
        outside->allowed_cpus ? percent_of_time(others_ns, snapshot->seconds[span]) : NAN;
    for (size_t i = 0; i < snapshot->thread_count; i++)
        figures->all_queued +=
            fmax(percent_off_cpu(snapshot, span, &snapshot->threads[i], THREAD_RUNQUEUE_NS), 0);
}

static bool has_cpu_to_spare(const struct subject_figures *figures, const struct snapshot *snapshot,
                             enum span span)
{
    const struct snapshot_thread *thread = figures->thread;
    if (thread)
        return percent_off_cpu(snapshot, span, thread, THREAD_BLOCKED_NS) >
               figures->cpu + figures->runqueue;
    return figures->cpu + figures->all_queued < LEAST_TARGET_ACTIVITY;
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

struct subject_figures evidence_gather(const struct judged_waits *judged,
                                       const struct snapshot_thread *thread)
{
    const struct snapshot *snapshot = judged->snapshot;
    const enum span span = window_span(judged->window);
    const struct query query = {.window = judged->window, .thread = thread ? thread->id : 0};
    double cpu_ns = count_of(snapshot, span, thread, KNOWN_TASK_CLOCK);
    cpu_ns = cpu_ns >= LEAST_CPU_NS ? cpu_ns : NAN;
    const double instructions = count_of(snapshot, span, thread, KNOWN_INSTRUCTIONS);
    struct subject_figures figures = {
        .thread = thread,
        .cpu = percent_of_time(cpu_ns, snapshot->seconds[span]),
        .runqueue = percent_off_cpu(snapshot, span, thread, THREAD_RUNQUEUE_NS),
        .life_s = NAN,
        .life = NAN,
        .stalled = NAN,
        .stall_estimated = snapshot_estimates_waits(snapshot),
        .user_only = snapshot->samples_user_only,
        .has_callers = snapshot->call_graph != CALL_GRAPH_NONE,
        .hottest_share = NAN,
        .kernel = NAN,
        .faults_per_s =
            ratio(count_of(snapshot, span, thread, KNOWN_PAGE_FAULTS), snapshot->seconds[span]),
        .ipc = ratio(instructions, count_of(snapshot, span, thread, KNOWN_CYCLES)),
        .cache_mpki =
            1000 * ratio(count_of(snapshot, span, thread, KNOWN_CACHE_MISSES), instructions),
        .branch_mpki =
            1000 * ratio(count_of(snapshot, span, thread, KNOWN_BRANCH_MISSES), instructions),
    };
    gather_crowding(&figures, snapshot, span);
    figures.cpu_to_spare = snapshot->thread_times && has_cpu_to_spare(&figures, snapshot, span);
    if (thread)
        gather_life(&figures, snapshot, span);
    if (thread && snapshot_has(snapshot, EVIDENCE_WAITS))
        gather_waits(&figures, snapshot, span, judged);
    /* Threads that end before their first sample leave the samples of the others misleading. */
    if (snapshot_is_import(snapshot)
            ? file_samples_hold(snapshot, span, thread)
            : !isnan(cpu_ns) && !snapshot_notice(snapshot, "short-threads")) {
        if (samples_time(snapshot))
            gather_samples(&figures, snapshot, &query);
        find_site(snapshot, &query, KNOWN_PAGE_FAULTS, &figures.fault_site);
        find_site(snapshot, &query, KNOWN_CACHE_MISSES, &figures.cache_miss_site);
        find_site(snapshot, &query, KNOWN_BRANCH_MISSES, &figures.branch_miss_site);
    }
    /* The kernel's own accounting is coarser than samples, but needs no privileges. */
    if (isnan(figures.kernel) && cpu_ns >= LEAST_ACCOUNTED_NS)
        figures.kernel =
            without_overhead(100 * count_of(snapshot, span, thread, KNOWN_SYSTEM_TIME) / cpu_ns,
                             snapshot->overhead[span].percent);
    figures.kernel = figures.kernel > 100 ? 100 : figures.kernel;
    return figures;
}
