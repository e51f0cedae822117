#include "collect/rings/sample_coverage.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* A thread that exits loses half a sampling period on average. With fewer than SAMPLES_TO_AN_EXIT
 * samples for each exit, over a tenth of the time goes unsampled. */
enum {
    FEW_EXITS = 10,
    SAMPLES_TO_AN_EXIT = 5,
    MISSING_PERCENT = 20,
};

bool samples_split_time(const struct emitted_plan *emitted, const struct dispatcher *dispatcher)
{
    const uint64_t exits = dispatcher->target->exits;
    const struct event_set *sampler = event_sets_find(&dispatcher->target->sets, SET_SAMPLER);
    /* In a window, the samples see a cost that the rest of the time is spared. */
    return emitted->samples_all_time && !(sampler && sampler->cycle) &&
           (exits < FEW_EXITS ||
            exits * SAMPLES_TO_AN_EXIT <= dispatcher->activity.leading_samples);
}

/* What the CPU time should have yielded. */
static double due_by_time(const struct emitted_plan *emitted, struct mode_split time)
{
    if (!emitted->sample_period_ns || (!time.user && !time.kernel))
        return 0;
    const double share =
        emitted->samples_all_time ? 1 : (double)time.user / (double)(time.user + time.kernel);
    return emitted_plan_count(emitted, emitted->clock) * share / (double)emitted->sample_period_ns;
}

struct thread_coverage sample_coverage(const struct emitted_plan *emitted,
                                       const struct ring_activity *activity, struct mode_split time)
{
    struct thread_coverage coverage = {.taken_samples = (double)activity->leading_samples,
                                       .due_samples = due_by_time(emitted, time),
                                       .period_ns = emitted->sample_period_ns,
                                       .samples = activity->leading_samples,
                                       .sampled_exits = activity->sampled_exits};
    const double weight = (double)(activity->split.user + activity->split.kernel);
    const double count = emitted_plan_count(emitted, emitted->leading);
    /* A hardware event's periods vary, so it is their sum that must come up to the count. */
    if (count > 0 && emitted->leading->hardware) {
        if (emitted->sample_period)
            coverage.due_samples = count / (double)emitted->sample_period;
        coverage.taken_samples = coverage.due_samples * weight / count;
    }
    return coverage;
}

static struct event_set *find_column(const struct event_sets *sets, const struct event *event)
{
    vec_each_pointer (set, &sets->all)
        if (set->config.counts && set->config.role == SAMPLER_COLUMN && !set->warming &&
            set->config.group.members[0].event == event)
            return set;
    return NULL;
}

void notice_short_column(const struct dispatcher *dispatcher, const struct event *event,
                         double count)
{
    struct target_state *target = dispatcher->target;
    struct event_set *set = find_column(&target->sets, event);
    if (!set || isnan(count))
        return;
    const struct perf_event_attr *attr = &set->config.group.members[0].part.attr;
    set->column.counted += count;
    map_each (entry, &dispatcher->estimates)
        set->column.sampled += (uint32_t)entry->key == event->id ? (double)entry->number : 0;
    if (target->exits >= FEW_EXITS)
        set->column.at_exits +=
            attr->freq ? count : (double)target->exits * (double)attr->sample_period;
    /* Threads that do the same are sampled at the same places, so each may misplace a period. */
    if (event->hardware && !attr->freq && dispatcher->activity.sampled_exits >= FEW_EXITS)
        set->column.misplaced +=
            (double)dispatcher->activity.sampled_exits * (double)attr->sample_period;

    const double missing = fmin(set->column.counted - set->column.sampled, set->column.at_exits);
    char key[sizeof("short-threads 4294967295")];
    snprintf(key, sizeof(key), "short-threads %" PRIu32, event->id);
    if (fmax(missing, set->column.misplaced) * 100 > set->column.counted * MISSING_PERCENT)
        notices_printf(&target->notices, key,
                       "functions have no counts of %s, since threads end between its samples; "
                       "sample it more often, as with -e +%s@f9999",
                       event->name, event->name);
    else
        notices_set(&target->notices, key, NULL);
}
