#include "model/snapshot.h"

#include "model/storage/snapshot_storage.h"

const struct snapshot *snapshot_retain(const struct snapshot *snapshot)
{
    refcount_retain(snapshot);
    return snapshot;
}

void snapshot_release(const struct snapshot *snapshot)
{
    refcount_release(snapshot);
}

size_t snapshot_size(const struct snapshot *snapshot)
{
    return storage_of(snapshot)->size;
}

ptrdiff_t snapshot_find_event(const struct snapshot *snapshot, const char *name)
{
    ptrdiff_t best = -1;
    int best_score = -1;
    for (size_t i = 0; i < snapshot->event_count; i++) {
        const struct snapshot_event *event = &snapshot->events[i];
        const bool exact = strcmp(event->name, name) == 0;
        const int score = 4 * !event->removed + 2 * !event->hidden + exact;
        if ((exact || strcmp(event->canonical, name) == 0) && score > best_score) {
            best = (ptrdiff_t)i;
            best_score = score;
        }
    }
    return best;
}

ptrdiff_t snapshot_find_metric(const struct snapshot *snapshot, const char *name)
{
    for (size_t i = 0; i < snapshot->metric_count; i++)
        if (strcmp(snapshot->metrics[i].name, name) == 0)
            return (ptrdiff_t)i;
    return -1;
}

const struct snapshot_thread *snapshot_main_thread(const struct snapshot *snapshot)
{
    for (size_t i = 0; snapshot->pid_count && i < snapshot->thread_count; i++)
        if (snapshot->threads[i].tid == snapshot->pids[0])
            return &snapshot->threads[i];
    return snapshot->thread_count ? snapshot->threads : NULL;
}

ptrdiff_t snapshot_find_thread(const struct snapshot *snapshot, uint32_t id)
{
    size_t low = 0;
    for (size_t high = snapshot->thread_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (snapshot->threads[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < snapshot->thread_count && snapshot->threads[low].id == id ? (ptrdiff_t)low : -1;
}

ptrdiff_t snapshot_find_clock(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->event_count; i++)
        if (event_is_clock(&snapshot->events[i]))
            return (ptrdiff_t)i;
    return -1;
}

const char *snapshot_notice(const struct snapshot *snapshot, const char *key)
{
    for (size_t i = 0; i < snapshot->notice_count; i++)
        if (strcmp(snapshot->notices[i].key, key) == 0)
            return snapshot->notices[i].text;
    return NULL;
}

const struct snapshot_program *snapshot_program(const struct snapshot *snapshot, const char *name)
{
    for (size_t i = 0; i < snapshot->program_count; i++)
        if (strcmp(snapshot->programs[i].name, name) == 0)
            return &snapshot->programs[i];
    return NULL;
}

const struct function *snapshot_function(const struct snapshot *snapshot, uint32_t id)
{
    const struct snapshot_storage *storage = storage_of(snapshot);
    return id && id < storage->function_count ? dictionary_function(storage->dictionary, id) : NULL;
}

bool snapshot_lists_event(const struct snapshot_event *event, enum span span)
{
    return !event->hidden && !(event->removed && isnan(event->figures[span].count));
}

const char *snapshot_event_flaw(const struct snapshot *snapshot, const struct snapshot_event *event,
                                enum span span)
{
    const enum measure_status status = event->figures[span].status;
    if (status == STATUS_OK)
        return "";
    if (*event->reason || status == STATUS_PARTIAL)
        return event->reason;
    if (status != STATUS_NOT_COUNTED)
        return status == STATUS_DENIED ? "permission denied" : "not supported";
    if (!(snapshot->seconds[span] > 0))
        return "measuring was paused";
    return event->hardware ? "never given a counter" : "could not be measured";
}

double snapshot_rate(const struct snapshot_event *event, double count, enum span span)
{
    return event->seconds[span] > 0 ? count / event->seconds[span] : NAN;
}

bool snapshot_metric_uses(const struct snapshot *snapshot, size_t metric, size_t event)
{
    return event_mask_has(&storage_of(snapshot)->formulas[metric].events, event);
}

/* Where other rows have CPU time, one without holds only what is left over from reading counters
 * one after another. */
static bool is_leftover(const struct snapshot *snapshot, size_t metric, const double *counts,
                        enum span span)
{
    bool timeless = false;
    bool hardware = false;
    for (size_t i = 0; i < snapshot->event_count; i++) {
        timeless |= snapshot->events[i].known == KNOWN_TASK_CLOCK && counts[i] == 0 &&
                    snapshot->events[i].figures[span].count > 0;
        hardware |= snapshot->events[i].hardware && counts[i] > 0 &&
                    snapshot_metric_uses(snapshot, metric, i);
    }
    return timeless && hardware;
}

double snapshot_evaluate(const struct snapshot *snapshot, size_t metric, const double *counts,
                         enum span span)
{
    const struct bound_formula *formulas = storage_of(snapshot)->formulas;
    if (is_leftover(snapshot, metric, counts, span))
        return NAN;
    if (span == SPAN_INTERVAL)
        return bound_formula_evaluate(formulas, metric, counts, snapshot->seconds[span]);
    return formulas[metric].aligned
               ? bound_formula_evaluate(formulas, metric, counts, formulas[metric].seconds)
               : NAN;
}
