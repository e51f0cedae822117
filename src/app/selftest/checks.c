#include "app/selftest/checks.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/selftest/counter_check.h"
#include "app/selftest/experiment.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "events/catalog.h"
#include "model/query/flat_profile.h"

#define MIB ((size_t)1 << 20)
#define CLOCK_TOLERANCE 0.02
#define EXACT_TOLERANCE 0.001
#define SCALED_TOLERANCE 0.1
/* Past either of these, a count that was never scaled could pass. */
#define MOST_SCALED_TOLERANCE 0.2
#define MOST_SHARED_COVERAGE 0.75
#define SPLIT_SIGMAS 5

enum {
    /* CPU time. The long checks need many samples, or many turns on the counters. */
    SHORT_MS = 100,
    LONG_MS = 500,
    HANDSHAKE_INSTRUCTIONS = 100000, /* what the child may do around its work */
    SMALL_SET_BYTES = 8192,
    SPLIT_HZ = 3000,
    LEAST_SPLIT_HZ = 500,
    LEAST_SPLIT_SAMPLES = 100,
    /* Raw events that only take up counters. What they count does not matter. */
    FIRST_FILLER = 0x21,
    MOST_FILLERS = 40,
};

/* One event's total over a workload. Unless `measured`, only `refusal` is set. */
struct counted_work {
    bool measured;
    struct check_outcome refusal;
    double count;
    double coverage;
    struct workload_truth truth;
};

static struct counted_work refuse_count(const char *reason)
{
    return (struct counted_work){.refusal = outcome_unavailable("%s", reason)};
}

/* The cause leaves out the event's name, so that it fits in a row. */
static bool can_count(const struct check_context *context, const char *name, struct error *err)
{
    struct resolved_event *resolved = catalog_try(&context->capabilities, name, err);
    const bool available = resolved && (resolved_event_is_available(resolved) ||
                                        error_set(err, NULL, "%s", resolved->event.reason));
    resolved_event_free(resolved);
    return available;
}

static struct counted_work take_count(const struct snapshot *summary, const char *name,
                                      const struct workload_truth *truth)
{
    const ptrdiff_t index = snapshot_find_event(summary, name);
    if (index < 0)
        return refuse_count("the event was left out of the plan");
    const struct snapshot_event *event = &summary->events[index];
    const struct event_figures *total = &event->figures[SPAN_TOTAL];
    if (total->status != STATUS_OK)
        return refuse_count(snapshot_event_flaw(summary, event, SPAN_TOTAL));
    return (struct counted_work){
        .measured = true, .count = total->count, .coverage = total->coverage, .truth = *truth};
}

/* Counts the event, beside `others`, which is empty or starts with a comma. */
static struct counted_work count_among(const struct check_context *context, const char *event,
                                       const char *others, struct experiment experiment)
{
    struct error err;
    struct workload_truth truth;
    char *options = xasprintf("--no-sample -e %s%s", event, others);
    experiment.options = options;
    const struct snapshot *summary =
        can_count(context, event, &err)
            ? experiment_run(&experiment, context->signals, &truth, &err)
            : NULL;
    const struct counted_work work = summary
                                         ? take_count(summary, event, &truth)
                                         : (struct counted_work){.refusal = outcome_of_error(&err)};
    snapshot_release(summary);
    free(options);
    return work;
}

static struct counted_work count_alone(const struct check_context *context, const char *event,
                                       const struct workload *workload, unsigned cpu_ms)
{
    return count_among(context, event, "",
                       (struct experiment){.workload = workload, .cpu_ms = cpu_ms});
}

static struct check_outcome check_cpu_time(const struct check_context *context)
{
    const struct counted_work work = count_alone(context, "task-clock", &workload_loop, SHORT_MS);
    if (!work.measured)
        return work.refusal;
    const double least = work.truth.inner.cpu_ns * (1 - CLOCK_TOLERANCE);
    const double most = (work.truth.outer.cpu_ns + work.truth.stolen_ns) * (1 + CLOCK_TOLERANCE);
    return outcome_of_figure(work.count / NS_PER_MS, least / NS_PER_MS, most / NS_PER_MS, 1, " ms");
}

static struct check_outcome check_page_faults(const struct check_context *context)
{
    const struct counted_work work = count_alone(context, "page-faults", &workload_faults, 0);
    if (!work.measured)
        return work.refusal;
    if (!(work.truth.units > 0))
        return outcome_unavailable("the workload could not map its pages");
    return outcome_of_count(work.count, work.truth.units, work.truth.outer.faults);
}

static struct check_outcome check_context_switches(const struct check_context *context)
{
    const struct counted_work work = count_alone(context, "context-switches", &workload_sleeps, 0);
    if (!work.measured)
        return work.refusal;
    return outcome_of_count(work.count, work.truth.inner.switches, work.truth.outer.switches);
}

/* The function's share of the profile is known to within the binomial error of its samples. */
static struct check_outcome judge_split(const struct snapshot *summary)
{
    struct symbol_table table =
        flat_profile_by_function(summary, &(struct query){.window = WINDOW_TOTAL});
    double heavy = 0;
    double both = 0;
    double samples = 0;
    for (const struct symbol_row *row = table.rows; row && row < table.rows + table.count; row++) {
        const bool is_heavy = row->function->start == workload_heavy_start();
        if (!is_heavy && row->function->start != workload_light_start())
            continue;
        heavy += is_heavy ? row->self : 0;
        both += row->self;
        samples += row->samples;
    }
    const bool enough = samples >= LEAST_SPLIT_SAMPLES && both > table.totals.weight / 2;
    const double margin = SPLIT_SIGMAS * sqrt(HEAVY_PERCENT * (100 - HEAVY_PERCENT) /
                                              fmax(samples, LEAST_SPLIT_SAMPLES));
    struct check_outcome outcome = outcome_of_figure(
        both > 0 ? 100 * heavy / both : 0, HEAVY_PERCENT - margin, HEAVY_PERCENT + margin, 1, "%");
    if (!enough)
        outcome.verdict = CHECK_WRONG;
    snprintf(outcome.note, sizeof(outcome.note),
             "%s%.0f of %.0f samples of %s are in the two functions", enough ? "" : "only ",
             samples, table.totals.samples, summary->leading->name);
    symbol_table_free(&table);
    return outcome;
}

/* A lack of samples is a fault, unless a limit explains it. */
static struct check_outcome check_split(const struct check_context *context)
{
    const long long most_hz =
        machine_setting(context->capabilities.machine, "perf_event_max_sample_rate", SPLIT_HZ);
    if (most_hz < LEAST_SPLIT_HZ)
        return outcome_unavailable("kernel.perf_event_max_sample_rate is only %lld", most_hz);
    char options[64];
    snprintf(options, sizeof(options), "-e task-clock -F %d", SPLIT_HZ);
    struct error err;
    struct workload_truth truth;
    const struct experiment experiment = {
        .workload = &workload_split, .cpu_ms = LONG_MS, .options = options};
    const struct snapshot *summary = experiment_run(&experiment, context->signals, &truth, &err);
    if (!summary)
        return outcome_of_error(&err);
    const char *gap = summary->leading ? snapshot_notice(summary, "sampled") : "nothing is sampled";
    const struct check_outcome outcome =
        gap ? outcome_unavailable("%s", gap) : judge_split(summary);
    snapshot_release(summary);
    return outcome;
}

/* Cycles and instructions each have a counter of their own on some CPUs, so both are tried. */
static struct check_outcome check_cycle_counters(const struct check_context *context)
{
    return counter_check(kernel_linux(), &context->capabilities, "cycles");
}

static struct check_outcome check_instruction_counters(const struct check_context *context)
{
    return counter_check(kernel_linux(), &context->capabilities, "instructions");
}

/* Interrupts add an instruction each. A count that had to be scaled is also an estimate, which
 * suffers if the time that was stolen fell unevenly on the event's turns. */
static struct check_outcome judge_loop(const struct counted_work *work, double per_round)
{
    if (!workload_loop_is_exact)
        return outcome_unavailable("there is no exact loop for this architecture");
    const double truth = work->truth.units * per_round;
    const double stolen = work->truth.stolen_ns / work->truth.inner.cpu_ns;
    const double unseen = 1 - work->coverage;
    const double scaling = fmin(unseen, SCALED_TOLERANCE + stolen / work->coverage);
    if (scaling > MOST_SCALED_TOLERANCE)
        return outcome_unavailable("a hypervisor or interrupts took too much of the time");
    return outcome_of_estimate(work->count, truth,
                               EXACT_TOLERANCE + HANDSHAKE_INSTRUCTIONS / truth + scaling);
}

static struct check_outcome check_instructions(const struct check_context *context)
{
    const struct counted_work work =
        count_alone(context, "instructions:u", &workload_loop, SHORT_MS);
    return work.measured ? judge_loop(&work, LOOP_INSTRUCTIONS) : work.refusal;
}

/* Branches stand in where instructions keep a counter to themselves. */
static struct check_outcome check_multiplexing(const struct check_context *context)
{
    static const struct {
        const char *event;
        double per_round;
    } known[] = {{"instructions:u", LOOP_INSTRUCTIONS}, {"branches:u", 1}};
    const size_t counters = capabilities_count_counters(&context->capabilities, context->core).free;
    struct buffer fillers = {0};
    for (size_t i = 0; i <= 2 * counters && i < MOST_FILLERS; i++)
        buffer_printf(&fillers, ",r%zx:u", FIRST_FILLER + i);

    struct check_outcome outcome = {.verdict = CHECK_UNAVAILABLE};
    for (size_t i = 0; i < COUNT_OF(known) && outcome.verdict == CHECK_UNAVAILABLE; i++) {
        const struct counted_work work =
            count_among(context, known[i].event, buffer_text(&fillers),
                        (struct experiment){.workload = &workload_loop, .cpu_ms = LONG_MS});
        if (!work.measured) {
            outcome = work.refusal;
        } else if (work.coverage > MOST_SHARED_COVERAGE) {
            outcome = outcome_unavailable("the events never had to take turns");
        } else {
            outcome = judge_loop(&work, known[i].per_round);
            if (outcome.verdict != CHECK_UNAVAILABLE)
                snprintf(outcome.note, sizeof(outcome.note), "%s had a counter %.0f%% of the time",
                         known[i].event, 100 * work.coverage);
        }
    }
    buffer_free(&fillers);
    return outcome;
}

/* Misses for each of the workload's branches or loads. */
static struct check_outcome judge_misses(struct counted_work work, double least, double most)
{
    return work.measured
               ? outcome_of_figure(work.count / work.truth.units, least, most, 2, " misses")
               : work.refusal;
}

static struct check_outcome check_predictable_branches(const struct check_context *context)
{
    return judge_misses(count_alone(context, "branch-misses:u", &workload_predictable, SHORT_MS), 0,
                        0.02);
}

/* Half are missed. Arm's event also counts misses on a path that is then abandoned. */
static struct check_outcome check_random_branches(const struct check_context *context)
{
    return judge_misses(count_alone(context, "branch-misses:u", &workload_random, SHORT_MS), 0.4,
                        1);
}

static struct counted_work count_cache_misses(const struct check_context *context, size_t bytes)
{
    return count_among(
        context, "cache-misses:u", "",
        (struct experiment){.workload = &workload_chase, .bytes = bytes, .cpu_ms = SHORT_MS});
}

static struct check_outcome check_small_working_set(const struct check_context *context)
{
    return judge_misses(count_cache_misses(context, SMALL_SET_BYTES), 0, 0.02);
}

/* At least twice the cache that cache-misses is about. On AMD that is L2, and on Arm L1. */
static size_t huge_set_bytes(const struct machine *machine)
{
    const enum cpu_vendor vendor = machine_cpu(machine)->vendor;
    size_t bytes = 64 * MIB;
    char text[32];
    for (int index = 0;
         vendor != VENDOR_AMD && vendor != VENDOR_ARM &&
         file_read_start(text, sizeof(text), "/sys/devices/system/cpu/cpu%d/cache/index%d/size",
                         sched_getcpu(), index);
         index++)
        while (bytes / 2 < strtoull(text, NULL, 10) * 1024) /* sysfs gives KiB */
            bytes *= 2;
    return bytes;
}

/* The cache may keep half of the set, and a prefetch of the neighbouring line may hide half of the
 * rest. Prefetches and page walks also miss, so one load may count several times. */
static struct check_outcome check_huge_working_set(const struct check_context *context)
{
    const size_t bytes = huge_set_bytes(context->capabilities.machine);
    const size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
    if (bytes > memory / 4 && context->capabilities.health == PMU_WORKS)
        return outcome_unavailable("%zu MiB is too much of this machine's memory", bytes / MIB);
    return judge_misses(count_cache_misses(context, bytes), 0.25, 10);
}

static const struct selftest_check checks[] = {
    {"CPU time", check_cpu_time, false},
    {"Page faults", check_page_faults, false},
    {"Context switches", check_context_switches, false},
    {"75/25 split", check_split, true},
    {"Counters: cycles", check_cycle_counters, true},
    {"Counters: instructions", check_instruction_counters, true},
    {"Instructions", check_instructions, true},
    {"Multiplexing", check_multiplexing, true},
    {"Predictable branch", check_predictable_branches, true},
    {"Random branch", check_random_branches, true},
    {"Small working set", check_small_working_set, true},
    {"Huge working set", check_huge_working_set, true},
};

const struct selftest_check *selftest_checks(size_t *count)
{
    *count = COUNT_OF(checks);
    return checks;
}
