#include "app/selftest/counter_check.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>

#include "app/selftest/workloads.h"
#include "base/os/clock.h"
#include "events/catalog.h"
#include "report/format_units.h"

enum {
    MOST_COPIES = 40,
    WORK_MS = 20,
};

/* The copies are read one after another, so they differ by the work of reading. */
#define LEAST_AGREEMENT 0.9

struct event_copies {
    const struct kernel *kernel;
    int fds[MOST_COPIES];
    size_t count;
};

/* The event on this thread's type of core, untried: a trial would refuse one that reads 0. */
static bool find_attributes(const struct machine *machine, const char *name,
                            struct perf_event_attr *out)
{
    struct error ignored;
    struct resolved_event *resolved = catalog_resolve(machine, name, "event", NULL, &ignored);
    bool found = false;
    for (size_t i = 0; resolved && !found && i < resolved->event.part_count; i++) {
        const struct event_part *part = &resolved->event.parts[i];
        found = !part->cpus || cpuset_has(part->cpus, sched_getcpu());
        *out = part->attr;
    }
    resolved_event_free(resolved);
    return found;
}

/* NAN if the copy has no counter: a pinned event then reads as the end of a file. */
static double read_copy(const struct event_copies *copies, size_t index)
{
    const struct kernel *kernel = copies->kernel;
    struct {
        uint64_t count;
        uint64_t running_ns;
    } value = {0};
    const ssize_t size = kernel->read(kernel->context, copies->fds[index], &value, sizeof(value));
    return size > 0 && value.running_ns ? (double)value.count : NAN;
}

/* Opens copies until one gets no counter. */
static void fill_counters(struct event_copies *copies, struct perf_event_attr attr)
{
    const struct kernel *kernel = copies->kernel;
    const struct perf_place self = {.tid = 0, .cpu = -1, .cgroup = -1};
    attr.exclude_kernel = attr.exclude_hv = attr.pinned = 1;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    while (copies->count < MOST_COPIES) {
        const int fd = kernel->open(kernel->context, &attr, self, -1);
        if (fd == -EOPNOTSUPP && !attr.exclude_guest) {
            attr.exclude_guest = 1; /* Apple's PMU insists on it */
            continue;
        }
        if (fd < 0)
            return;
        copies->fds[copies->count++] = fd;
        if (isnan(read_copy(copies, copies->count - 1)))
            return;
    }
}

/* Returns how many copies kept a counter throughout, and what those counted. */
static size_t count_work(const struct event_copies *copies, double counts[MOST_COPIES])
{
    double before[MOST_COPIES];
    for (size_t i = 0; i < copies->count; i++)
        before[i] = read_copy(copies, i);
    const uint64_t end_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) + WORK_MS * NS_PER_MS;
    while (copies->count && clock_read(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        workload_loop.step(&(struct workload_state){0});
    size_t kept = 0;
    for (size_t i = 0; i < copies->count; i++) {
        counts[kept] = read_copy(copies, i) - before[i];
        if (!isnan(counts[kept]))
            kept++;
    }
    return kept;
}

static struct check_outcome compare_copies(const double *counts, size_t count, const char *event)
{
    size_t least = 0;
    size_t most = 0;
    for (size_t i = 0; i < count; i++) {
        least = counts[i] < counts[least] ? i : least;
        most = counts[i] > counts[most] ? i : most;
    }
    size_t agreeing = 0;
    for (size_t i = 0; i < count; i++)
        agreeing += counts[i] > LEAST_AGREEMENT * counts[most];

    struct check_outcome outcome = {.verdict = agreeing == count ? CHECK_RIGHT : CHECK_WRONG};
    snprintf(outcome.expected, sizeof(outcome.expected), "%zu counters agree", count);
    snprintf(outcome.measured, sizeof(outcome.measured), "%zu agree", agreeing);
    if (!agreeing)
        snprintf(outcome.note, sizeof(outcome.note), "dead counters: they open, but count no %s",
                 event);
    else if (agreeing < count)
        snprintf(outcome.note, sizeof(outcome.note),
                 "%s counter: number %zu of %zu counted %s %s, and another %s",
                 counts[least] > 0 ? "faulty" : "dead", least + 1, count,
                 format_exact(counts[least]).text, event, format_exact(counts[most]).text);
    return outcome;
}

struct check_outcome counter_check(const struct kernel *kernel, const struct capabilities *caps,
                                   const char *event)
{
    struct event_copies copies = {.kernel = kernel};
    struct perf_event_attr attr;
    double counts[MOST_COPIES];
    if (find_attributes(caps->machine, event, &attr))
        fill_counters(&copies, attr);
    const size_t count = count_work(&copies, counts);
    for (size_t i = 0; i < copies.count; i++)
        kernel->close(kernel->context, copies.fds[i]);

    if (count)
        return compare_copies(counts, count, event);
    if (copies.count)
        return outcome_unavailable("other programs hold all the counters");
    if (caps->health != PMU_WORKS)
        return outcome_unavailable("%s", capabilities_health_text(caps));
    return outcome_unavailable("this CPU cannot count %s", event);
}
