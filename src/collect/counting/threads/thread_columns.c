#include "collect/counting/threads/thread_columns.h"

#include <math.h>
#include <string.h>

#include "collect/budget/deferred/proc_rows.h"
#include "collect/counting/count_core_types.h"
#include "collect/counting/count_reconcile.h"
#include "collect/counting/count_sampled.h"

static bool leaves_threads_out(const struct target_state *target, const struct event_set *set)
{
    if (target->uncovered_exit || (!set->complete && target->lineage_doubted))
        return true;
    if (set->inherited.count < target->tasks.threads.count)
        vec_each_pointer (thread, &target->tasks.threads)
            if (!event_set_covers(set, thread->serial))
                return true;
    return false;
}

/* What the inherited counters hold, apart from those that serve as a row. */
static struct counter_value sum_inherited(struct counter_site site, bool *broken)
{
    struct counter_value sum = {0};
    vec_each_pointer (inherited, &site.set->inherited_fds) {
        *broken |= inherited->broken;
        if (inherited->advanced && event_set_row(site.set, inherited->owner) != inherited)
            counter_value_add(&sum, matrix_site_value(site, inherited));
    }
    return sum;
}

static bool read_row(const struct counter_sites *where, const struct thread *thread,
                     struct scaled_row *row, struct counter_value *by_site, bool *broken)
{
    *row = (struct scaled_row){0};
    vec_each (site, &where->sites) {
        const struct event_fds *fds = event_set_row(site->set, thread->serial);
        const struct event_fds *inherited = event_set_inherited(site->set, thread->serial);
        if (!fds || fds->broken) {
            *broken |= fds && !inherited;
            return thread->counts.counted && !thread->activity.ran;
        }
        row->also_inherited = inherited && inherited != fds;
        *by_site = matrix_site_value(*site, fds);
        counter_value_join(&row->value, *by_site++);
    }
    return true;
}

static void count_perf_event(struct thread_interval *interval, size_t column,
                             struct emitted_event *entry)
{
    const struct target_state *target = interval->target;
    const struct event_set *sampler = counting_sampler(&target->sets, entry->event);
    if (sampler) {
        const struct sampled_threads rows = {interval->dispatcher, interval->rows.items,
                                             interval->rows.count, interval->skew_ns,
                                             leaves_threads_out(target, sampler)};
        count_sampled(&interval->matrix, column, sampler, &rows, entry->carry);
        return;
    }
    struct counter_sites where = {0};
    matrix_find_sites(&target->sets, entry->event, &where);
    struct scaling_input input = {
        .rows = xcalloc(interval->rows.count, sizeof(*input.rows)),
        .ran_ns = interval->matrix.totals[interval->matrix.clock].enabled_ns,
        .skew_ns = target->sets.pin_rows ? interval->skew_ns : 0,
        .software = !entry->event->hardware,
        .unscaled = entry->event->reach == REACH_SOME_CPUS,
    };
    size_t *places = xcalloc(interval->rows.count, sizeof(*places));
    const size_t sites = where.sites.count;
    struct counter_value *inherited =
        xcalloc((1 + interval->rows.count) * sites, sizeof(*inherited));
    struct counter_value *by_site = inherited + sites;
    const bool by_core_type =
        core_types_timed(&interval->matrix, &where) && !(input.unscaled && target->sets.pin_rows);
    input.unscaled &= !by_core_type;
    bool partial = input.unscaled && entry->event->hardware && !target->sets.pin_rows;
    bool open = false;
    vec_each (site, &where.sites) {
        inherited[site - where.sites.items] = sum_inherited(*site, &partial);
        counter_value_join(&input.inherited, inherited[site - where.sites.items]);
        partial |= leaves_threads_out(target, site->set);
        open |=
            site->set->own.count || site->set->inherited_fds.count || !target->tasks.threads.count;
    }
    for (size_t i = 0; where.sites.count && i < interval->rows.count; i++)
        if (read_row(&where, interval->rows.items[i], &input.rows[input.row_count],
                     &by_site[input.row_count * sites], &partial))
            places[input.row_count++] = i;

    const struct core_type_counts types = {column, &where, inherited, by_site, places};
    struct scaled_total total = by_core_type ? core_types_scale(&interval->matrix, &input, &types)
                                             : scale_event_counts(&input, entry->carry);
    /* Time on CPUs where the event does not exist is not time that it missed. */
    if (input.unscaled && !partial)
        total.value.running = total.value.enabled;
    const bool counts_switches = strcmp(entry->event->canonical, "context-switches") == 0;
    for (size_t i = 0; i < input.row_count; i++) {
        *matrix_at(&interval->matrix, places[i], column) = input.rows[i].count;
        if (counts_switches)
            interval->rows.items[places[i]]->activity.switches = (uint32_t)input.rows[i].value.raw;
    }
    /* With threads left out and none that ran, 0 would say nothing true. */
    const bool blind = !open || (partial && !total.value.enabled && target->uncovered_exit);
    if (where.sites.count)
        matrix_set_total(&interval->matrix, column, blind ? NAN : total.count, total.value,
                         partial);
    proc_rows_fill(&interval->matrix, column, interval->rows.items, interval->rows.count);
    free(places);
    free(inherited);
    free(input.rows);
    vec_free(&where.sites);
}

static void count_mode_time(struct thread_interval *interval, size_t column,
                            const struct event *event)
{
    struct count_matrix *matrix = &interval->matrix;
    const struct total_record *clock = &matrix->totals[matrix->clock];
    double rest_ns = clock->count;
    double sum = 0;
    for (size_t row = 0; row < interval->rows.count; row++) {
        const struct mode_split own = interval->rows.items[row]->activity.split;
        const double ns = *matrix_at(matrix, row, matrix->clock);
        const double part = matrix_mode_time(event, ns, split_known(own) ? own : interval->split);
        *matrix_at(matrix, row, column) = part;
        if (!isnan(part)) {
            rest_ns -= ns;
            sum += part;
        }
    }
    matrix_set_derived_total(matrix, column,
                             sum + matrix_mode_time(event, rest_ns, interval->split),
                             clock->status == STATUS_PARTIAL);
}

static void count_switch_records(struct thread_interval *interval, size_t column,
                                 const struct event *event)
{
    const struct target_state *target = interval->target;
    const struct event_set *set = event_sets_find(&target->sets, SET_SWITCHES);
    if (!set || set->warming)
        return;
    const bool switches = event->source == SOURCE_SWITCH_RECORDS;
    bool partial = interval->activity->switches_lost || target->uncovered_exit;
    vec_each_pointer (thread, &target->tasks.threads)
        partial |= (thread->activity.ran || !thread->counts.counted) &&
                   !event_set_covers(set, thread->serial);
    for (size_t row = 0; row < interval->rows.count; row++) {
        const struct thread *thread = interval->rows.items[row];
        if (thread->counts.counted &&
            (!thread->activity.ran || event_set_covers(set, thread->serial)))
            *matrix_at(&interval->matrix, row, column) =
                switches ? thread->activity.switches : thread->activity.migrations;
    }
    const uint64_t total = switches ? interval->activity->switches : interval->activity->migrations;
    matrix_set_derived_total(&interval->matrix, column, partial && !total ? NAN : (double)total,
                             partial);
}

void thread_columns_fill(struct thread_interval *interval, struct emitted_plan *emitted)
{
    const size_t clock = interval->matrix.clock;
    count_perf_event(interval, clock, &emitted->events.items[clock]);
    vec_each (entry, &emitted->events)
        if (is_core_type_clock(entry->event))
            count_perf_event(interval, (size_t)(entry - emitted->events.items), entry);
    for (size_t column = 0; column < emitted->events.count; column++) {
        struct emitted_event *entry = &emitted->events.items[column];
        if (column == clock || is_core_type_clock(entry->event) ||
            entry->event->status != STATUS_OK)
            continue;
        switch (entry->event->source) {
        case SOURCE_PERF:
            count_perf_event(interval, column, entry);
            break;
        case SOURCE_USER_TIME:
        case SOURCE_SYSTEM_TIME:
            count_mode_time(interval, column, entry->event);
            break;
        case SOURCE_SWITCH_RECORDS:
        case SOURCE_MIGRATION_RECORDS:
            count_switch_records(interval, column, entry->event);
            break;
        case SOURCE_CORE_TYPE_PART:
            core_types_finish_part(&interval->matrix, column);
            break;
        }
    }
}
