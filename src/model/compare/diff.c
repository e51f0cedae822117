#include "model/compare/diff.h"

#include "model/classify/name_coverage.h"
#include "model/compare/diff_counts.h"
#include "model/compare/diff_samples.h"

/* Runs that were stopped count as equally long within this share. */
#define SAME_DURATION 0.02

static const char *symbol_obstacle(const struct snapshot *before, const struct snapshot *after)
{
    if (!before->leading || !after->leading)
        return "functions are not compared, since a run has no samples; record without --no-sample";
    const bool clocks =
        before->leading->unit.kind == UNIT_NS && after->leading->unit.kind == UNIT_NS;
    if (!clocks && strcmp(before->leading->canonical, after->leading->canonical) != 0)
        return "functions are not compared, since different events were sampled; use the same -s";
    if (before->samples_user_only != after->samples_user_only)
        return "functions are not compared, since only one run sampled the kernel; "
               "record both with the same privileges";
    return NULL;
}

static struct diff *compare(const struct comparison *comparison)
{
    struct diff *diff = xcalloc(1, sizeof(*diff));
    diff->before = snapshot_retain(comparison->sides[0]);
    diff->after = snapshot_retain(comparison->sides[1]);
    diff->per_second = comparison->per_second;
    diff->events = diff_events(comparison);
    diff->metrics = diff_metrics(comparison);
    diff->notice = symbol_obstacle(diff->before, diff->after);
    if (!diff->notice)
        diff->symbols = diff_symbols(comparison);
    return diff;
}

/* Whether the target itself decided how long the run was. */
static bool ran_to_its_end(const struct snapshot *summary)
{
    return summary->scope == SCOPE_COMMAND ? summary->exit_code >= 0 : summary->target_gone;
}

static bool durations_mislead(const struct snapshot *before, const struct snapshot *after)
{
    const double shorter = fmin(before->seconds[SPAN_TOTAL], after->seconds[SPAN_TOTAL]);
    const double longer = fmax(before->seconds[SPAN_TOTAL], after->seconds[SPAN_TOTAL]);
    return !(ran_to_its_end(before) && ran_to_its_end(after)) && shorter > 0 &&
           shorter < (1 - SAME_DURATION) * longer;
}

static void warn_of_run(struct diff *diff, const char *side, const struct snapshot *summary)
{
    const char *recording = snapshot_notice(summary, "recording");
    if (summary->exit_code > 0)
        vec_push(&diff->warnings, xasprintf("the %s run failed with exit status %d, so it may have "
                                            "done only part of the work; record it again",
                                            side, summary->exit_code));
    else if (recording)
        vec_push(&diff->warnings, xasprintf("in the %s run, %s", side, recording));
    else if (!(summary->seconds[SPAN_TOTAL] > 0))
        vec_push(&diff->warnings, xasprintf("the %s run measured nothing; record it again", side));
    if (summary->leading && diff_misses_samples(summary, SPAN_TOTAL))
        vec_push(&diff->warnings,
                 xasprintf("the %s run lost samples, so its functions are not comparable; record "
                           "it again, or sample less often (-F)",
                           side));
}

static void warn_of_names(struct diff *diff, const struct comparison *comparison)
{
    struct name_coverage coverage = name_coverage_of(comparison);
    for (size_t side = 0; side < 2; side++)
        if (coverage.lacking[side])
            vec_push(
                &diff->warnings,
                xasprintf("the %s run has no names for %s, so its functions are not comparable; "
                          "give --symfs, or record it with symbols",
                          side ? "new" : "old", coverage.lacking[side]));
    name_coverage_free(&coverage);
}

struct diff *diff_runs(const struct snapshot *before, const struct snapshot *after)
{
    const struct comparison comparison = {
        {before, after}, {.window = WINDOW_TOTAL}, SPAN_TOTAL, durations_mislead(before, after)};
    struct diff *diff = compare(&comparison);
    diff->times = diff_times(&comparison);
    if (before->off_cpu && after->off_cpu)
        diff->waits = diff_waits(&comparison);
    warn_of_run(diff, "old", before);
    warn_of_run(diff, "new", after);
    if (diff->per_second)
        vec_push(
            &diff->warnings,
            xasprintf(
                "the runs were watched for %.2f s and %.2f s, so they are compared per second; "
                "--fail-if still sees totals, so divide by old.elapsed_s and new.elapsed_s",
                before->seconds[SPAN_TOTAL], after->seconds[SPAN_TOTAL]));
    if (diff->notice)
        vec_push(&diff->warnings, xstrdup(diff->notice));
    else
        warn_of_names(diff, &comparison);
    return diff;
}

struct diff *diff_rates(const struct snapshot *before, const struct snapshot *after,
                        const struct query *query)
{
    const struct comparison comparison = {
        {before, after}, *query, window_span(query->window), true};
    struct diff *diff = compare(&comparison);
    if (!diff->notice)
        diff->modules = diff_modules(&comparison);
    return diff;
}

void diff_free(struct diff *diff)
{
    if (!diff)
        return;
    snapshot_release(diff->before);
    snapshot_release(diff->after);
    vec_each (warning, &diff->warnings)
        free(*warning);
    vec_free(&diff->warnings);
    free(diff->times.rows);
    free(diff->waits.rows);
    free(diff->events.rows);
    free(diff->metrics.rows);
    free(diff->symbols.rows);
    free(diff->modules.rows);
    free(diff);
}
