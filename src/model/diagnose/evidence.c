#include "model/diagnose/evidence.h"

#include "base/os/clock.h"
#include "base/text/text.h"
#include "model/query/stacks.h"
#include "model/storage/sample_scan.h"

#define LEAST_SAMPLES 30
#define LEAST_HOTTEST_SAMPLES 20
#define LEAST_CPU_NS 30e6
#define LEAST_ACCOUNTED_NS 80e6
#define LEAST_SECONDS 0.05
#define WHOLE_LIFE_PERCENT 90

/* Sums weights by key, and follows which is heaviest. */
struct poll {
    struct map index;
    VEC(double) weights;
    double best_weight;
    const void *best;
};

/* Returns whether the key now leads. */
static bool poll_add(struct poll *poll, uint64_t key, double weight)
{
    const size_t at = index_of_key(&poll->index, key, poll->weights.count);
    if (at >= poll->weights.count)
        vec_push(&poll->weights, 0);
    poll->weights.items[at] += weight;
    if (poll->weights.items[at] <= poll->best_weight)
        return false;
    poll->best_weight = poll->weights.items[at];
    return true;
}

static void poll_vote(struct poll *poll, const void *candidate, double weight)
{
    if (poll_add(poll, (uintptr_t)candidate, weight))
        poll->best = candidate;
}

/* The winner, if it has at least this weight. */
static const void *poll_close(struct poll *poll, double least)
{
    map_free(&poll->index);
    vec_free(&poll->weights);
    return poll->best_weight >= least ? poll->best : NULL;
}

static double percent_of_time(double ns, double seconds)
{
    return seconds >= LEAST_SECONDS ? 100 * ns / NS_PER_S / seconds : NAN;
}

/* NAN unless the event was counted well for the whole span. */
static double count_of(const struct snapshot *snapshot, enum span span,
                       const struct snapshot_thread *thread, const char *name)
{
    const ptrdiff_t index = snapshot_find_event(snapshot, name);
    if (index < 0)
        return NAN;
    const struct snapshot_event *event = &snapshot->events[index];
    if (event->figures[span].low_coverage || event->seconds[span] < 0.99 * snapshot->seconds[span])
        return NAN;
    return thread ? thread->counts[span][index] : event->figures[span].count;
}

double evidence_activity(const struct snapshot *snapshot, enum window window,
                         const struct snapshot_thread *thread)
{
    const enum span span = window_span(window);
    const ptrdiff_t clock = snapshot_find_clock(snapshot);
    const double cpu_ns = clock < 0 ? NAN : thread->counts[span][clock];
    return fmax(percent_of_time(cpu_ns, snapshot->seconds[span]), 0) +
           fmax(percent_of_time(thread->values[THREAD_RUNQUEUE_NS][span],
                                snapshot->off_cpu_seconds[span]),
                0);
}

/* What a lone thread waits for again and again is what the target waits for. */
static bool is_habit(const struct snapshot *snapshot, enum span span,
                     const struct thread_wait *wait)
{
    const double count = snapshot->waits_estimated
                             ? count_of(snapshot, span, wait->thread, "context-switches")
                             : wait->row.samples;
    return snapshot->thread_count == 1 && count >= LEAST_SAMPLES && wait->row.reason != REASON_POLL;
}

static void gather_waits(struct evidence *evidence, const struct snapshot *snapshot, enum span span,
                         const struct judged_waits *judged)
{
    struct poll sites = {0};
    vec_each (wait, &judged->waits) {
        if (wait->thread != evidence->thread ||
            (wait->row.rank != WAIT_STALL && !is_habit(snapshot, span, wait)))
            continue;
        const struct wait_site *site = &judged->sites.items[wait->site];
        if (poll_add(&sites, wait_site_place(site, wait->row.reason), wait->row.weight)) {
            evidence->stall_site = site;
            evidence->stall_reason = wait_reason_name(wait->row.reason);
            evidence->convoy = wait->convoy;
        }
    }
    poll_close(&sites, 0);
    /* A wait includes the time queued after waking, which is not the lock's doing. */
    const double queued = percent_of_time(evidence->thread->values[THREAD_RUNQUEUE_NS][span],
                                          snapshot->off_cpu_seconds[span]);
    const double blocked = percent_of_time(evidence->thread->values[THREAD_BLOCKED_NS][span],
                                           snapshot->off_cpu_seconds[span]);
    if (judged->seconds >= LEAST_SECONDS)
        evidence->stalled = fmin(percent_of_time(sites.best_weight, judged->seconds),
                                 queued > blocked ? blocked : 100);
}

static void gather_identity(struct evidence *evidence, const struct snapshot *snapshot,
                            enum span span)
{
    const struct snapshot_thread *thread = evidence->thread;
    for (size_t i = 0; i < snapshot->thread_count; i++)
        evidence->namesakes |=
            &snapshot->threads[i] != thread && strcmp(snapshot->threads[i].name, thread->name) == 0;
    const double ns = count_of(snapshot, span, thread, "task-clock") +
                      thread->values[THREAD_BLOCKED_NS][span] +
                      thread->values[THREAD_RUNQUEUE_NS][span];
    const double life = percent_of_time(ns, snapshot->off_cpu_seconds[span]);
    if (span == SPAN_TOTAL && life > 0 && life < WHOLE_LIFE_PERCENT) {
        evidence->life = life;
        evidence->life_s = ns / NS_PER_S;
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

static void gather_samples(struct evidence *evidence, const struct snapshot *snapshot,
                           const struct query *query)
{
    const struct dictionary *dictionary = store_of(snapshot)->dictionary;
    struct stack_sums sums = scan_stacks(snapshot, query);
    struct poll functions = {0};
    struct poll users = {0};
    struct poll kernel_functions = {0};
    struct poll calls = {0};
    struct poll entries = {0}; /* into the kernel */
    double kernel = 0;
    vec_each (sum, &sums.stacks) {
        const struct function *owner =
            dictionary_function(dictionary, dictionary_frame(dictionary, sum->stack)->owner);
        const struct function *culprit = stack_culprit(snapshot, sum->stack);
        poll_vote(&functions, owner, sum->weight);
        if (culprit && !culprit->module->kernel)
            poll_vote(&users, culprit, sum->weight);
        if (!owner->module->kernel)
            continue;
        kernel += sum->weight;
        if (culprit && !culprit->module->kernel)
            poll_vote(&entries, culprit, sum->weight);
        if (!owner->nameless)
            poll_vote(&kernel_functions, owner, sum->weight);
        poll_vote(&calls, system_call_of(dictionary, sum->stack), sum->weight);
    }
    const double whole = sums.totals.samples >= LEAST_SAMPLES ? sums.totals.weight : INFINITY;
    evidence->hottest = poll_close(&functions, isinf(whole) ? whole : 0);
    evidence->hottest_user = poll_close(&users, whole / 2);
    evidence->hottest_kernel = poll_close(&kernel_functions, whole / 10);
    evidence->system_call = poll_close(&calls, kernel / 2);
    /* The rule about faults holds only when they are what the kernel's time goes on. */
    evidence->fault_site = poll_close(&entries, isinf(whole) ? whole : kernel / 2);
    if (evidence->hottest && !snapshot->samples_user_only)
        evidence->kernel = percent_of(kernel, whole);
    if (sums.totals.samples * functions.best_weight / whole >= LEAST_HOTTEST_SAMPLES)
        evidence->hottest_share = percent_of(functions.best_weight, whole);
    vec_free(&sums.stacks);
}

/* The function with most of an event's samples, if that event is sampled. */
static const struct function *site_of(const struct snapshot *snapshot, const struct query *query,
                                      const char *name, const struct function *otherwise)
{
    const ptrdiff_t event = snapshot_find_event(snapshot, name);
    if (event < 0 || !snapshot->events[event].sampled)
        return otherwise;
    struct poll sites = {0};
    struct scan scan = scan_event(snapshot, query, (size_t)event);
    while (scan_next(&scan))
        poll_vote(&sites, stack_culprit(snapshot, scan.cell->key.stack), scan.weight);
    return poll_close(&sites,
                      scan.totals.samples >= LEAST_SAMPLES ? scan.totals.weight / 2 : INFINITY);
}

/* Whether shares of the samples are shares of the CPU time, or at least of its user part. */
static bool samples_time(const struct snapshot *snapshot)
{
    static const char *const clocks[] = {"cpu-clock", "task-clock", "cycles", "cpu-cycles"};
    const char *canonical = snapshot->leading ? snapshot->leading->canonical : "";
    const size_t length = strcspn(canonical, ":");
    const char *modifiers = canonical + length;
    /* Any other modifier narrows it down: to one CPU, say, or to guests. */
    if (modifiers[strspn(modifiers, ":ukp")] || (strchr(modifiers, 'k') && !strchr(modifiers, 'u')))
        return false;
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        if (strlen(clocks[i]) == length && text_starts_with(canonical, clocks[i]))
            return true;
    return false;
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

struct evidence evidence_gather(const struct snapshot *snapshot, enum window window,
                                const struct judged_waits *judged,
                                const struct snapshot_thread *thread)
{
    const enum span span = window_span(window);
    const struct query query = {.window = window, .thread = thread ? thread->id : 0};
    double cpu_ns = count_of(snapshot, span, thread, "task-clock");
    cpu_ns = cpu_ns >= LEAST_CPU_NS ? cpu_ns : NAN;
    const double instructions = count_of(snapshot, span, thread, "instructions");
    struct evidence evidence = {
        .thread = thread,
        .cpu = percent_of_time(cpu_ns, snapshot->seconds[span]),
        .runqueue = thread ? percent_of_time(thread->values[THREAD_RUNQUEUE_NS][span],
                                             snapshot->off_cpu_seconds[span])
                           : NAN,
        .life_s = NAN,
        .life = NAN,
        .stalled = NAN,
        .stall_estimated = snapshot->waits_estimated,
        .user_only = snapshot->samples_user_only,
        .hottest_share = NAN,
        .kernel = NAN,
        .faults_per_s =
            ratio(count_of(snapshot, span, thread, "page-faults"), snapshot->seconds[span]),
        .ipc = ratio(instructions, count_of(snapshot, span, thread, "cycles")),
        .cache_mpki = 1000 * ratio(count_of(snapshot, span, thread, "cache-misses"), instructions),
        .branch_mpki =
            1000 * ratio(count_of(snapshot, span, thread, "branch-misses"), instructions),
    };
    if (thread)
        gather_identity(&evidence, snapshot, span);
    if (thread && snapshot->off_cpu)
        gather_waits(&evidence, snapshot, span, judged);
    /* Threads that end before their first sample leave the samples of the others misleading. */
    if (!isnan(cpu_ns) && !snapshot_notice(snapshot, "short-threads")) {
        if (samples_time(snapshot))
            gather_samples(&evidence, snapshot, &query);
        evidence.fault_site = site_of(snapshot, &query, "page-faults", evidence.fault_site);
        evidence.cache_miss_site = site_of(snapshot, &query, "cache-misses", NULL);
        evidence.branch_miss_site = site_of(snapshot, &query, "branch-misses", NULL);
    }
    /* The kernel's own accounting is coarser than samples, but needs no privileges. */
    if (isnan(evidence.kernel) && cpu_ns >= LEAST_ACCOUNTED_NS)
        evidence.kernel = 100 * count_of(snapshot, span, thread, "system_time") / cpu_ns;
    evidence.kernel = evidence.kernel > 100 ? 100 : evidence.kernel;
    return evidence;
}
