#include "collect/rings/sample_coverage.h"

/* An exit loses half a period on average. With fewer samples to each, that is over a tenth. */
enum {
    FEW_EXITS = 10,
    SAMPLES_TO_AN_EXIT = 5,
};

bool samples_split_time(const struct emitted_plan *emitted, const struct dispatcher *dispatcher)
{
    const uint64_t exits = dispatcher->target->exits;
    return emitted->samples_all_time &&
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
                                       .due_samples = due_by_time(emitted, time)};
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
