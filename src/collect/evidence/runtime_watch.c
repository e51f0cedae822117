#include "collect/evidence/runtime_watch.h"

#include <string.h>
#include <sys/param.h>

#include "base/os/clock.h"
#include "base/runtimes/runtime.h"

enum {
    LINGER_S = 5, /* a build starts one script after another */
    BATCH_MS = 50,
    LEAST_BATCH_MS = 10,
    AGE_DIVISOR = 100, /* the last batch is read after the process has ended, so it must be small */
    PROMPT_MS = 250,   /* for each unverified stack, which keeps those of batches a small share */
    PROMPT_MOST_S = 10,
    PERIOD_BURST = 2,        /* a fixed period follows its event's rate only at the next tick */
    SAMPLE_FIELDS = 2 << 10, /* a sample's bytes besides its stack, at most */
};

void runtime_watch_expect(struct runtime_watch *watch, const char *command, uint64_t now)
{
    char *program = xstrndup(command, strcspn(command, " "));
    const struct runtime *runtime = watch->enabled ? runtime_read_from(program) : NULL;
    watch->samples_per_read = runtime ? runtime->samples_per_read : 0;
    watch->seen_ns = now;
    free(program);
}

bool runtime_watch_look(struct runtime_watch *watch, struct tasks *tasks, uint64_t now)
{
    const unsigned before = watch->samples_per_read;
    const bool due = tasks->runtime_mapped || (before && now - watch->looked_ns >= NS_PER_S);
    if (!watch->enabled || !due)
        return false;
    if (tasks->runtime_mapped)
        watch->mapped_ns = now;
    tasks->runtime_mapped = false;
    watch->frames_on_stack = true;
    watch->looked_ns = now;
    if (now - watch->seen_ns > LINGER_S * NS_PER_S)
        watch->samples_per_read = 0;
    map_each (slot, &tasks->processes) {
        const struct runtime *runtime = ((const struct task_process *)slot->pointer)->runtime;
        if (!runtime)
            continue;
        watch->seen_ns = now;
        watch->frames_on_stack &= runtime->frames_on_stack;
        if (!watch->samples_per_read || runtime->samples_per_read < watch->samples_per_read)
            watch->samples_per_read = runtime->samples_per_read;
    }
    return watch->samples_per_read != before;
}

/* The time in which a CPU can fill half of its ring. It is 0 if anything writes to it that keeps to
 * no frequency, such as waits. */
static uint64_t half_ring_ns(const struct event_sets *sets, const struct sample_periods *periods)
{
    uint64_t bytes_per_s = 0;
    vec_each_pointer (set, &sets->all) {
        const struct perf_event_attr *attr = &set->config.group.members[0].part.attr;
        if (set->config.kind == SET_COUNTERS || set->config.ring_set != RINGS_SAMPLES)
            continue;
        const uint64_t frequency =
            sample_periods_frequency(periods, &set->config) * (attr->freq ? 1 : PERIOD_BURST);
        if (!frequency)
            return 0;
        bytes_per_s += frequency * (attr->sample_stack_user + SAMPLE_FIELDS);
    }
    return bytes_per_s ? rings_size(sets->rings, RINGS_SAMPLES) / 2 * NS_PER_S / bytes_per_s : 0;
}

uint64_t runtime_watch_batch_ns(struct runtime_watch *watch, const struct dispatcher *dispatcher,
                                const struct sample_periods *periods, uint64_t now)
{
    const struct target_state *target = dispatcher->target;
    const bool idle = watch->samples == dispatcher->activity.leading_samples;
    watch->samples = dispatcher->activity.leading_samples;
    if (idle || !watch->samples_per_read || !watch->frames_on_stack)
        return 0;
    const uint64_t more = queue_unverified(target->queue) - watch->unverified;
    watch->unverified += more;
    watch->prompt_until_ns = MIN(MAX(watch->prompt_until_ns, now) + more * PROMPT_MS * NS_PER_MS,
                                 now + PROMPT_MOST_S * NS_PER_S);
    const uint64_t by_age = MIN((now - watch->mapped_ns) / AGE_DIVISOR, BATCH_MS * NS_PER_MS);
    const uint64_t length = MIN(by_age, half_ring_ns(&target->sets, periods));
    return now < watch->prompt_until_ns || length < LEAST_BATCH_MS * NS_PER_MS ? 0 : length;
}
