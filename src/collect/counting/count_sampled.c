#include "collect/counting/count_sampled.h"

#include <math.h>

#include "collect/counting/count_core_types.h"
#include "collect/rings/sample_coverage.h"

enum {
    CLOCK_TOLERANCE = 50 /* the clock and a counter are switched in and out apart: allow 2% */
};

const struct event_set *counting_sampler(const struct event_sets *sets, const struct event *event)
{
    vec_each_pointer (set, &sets->all)
        if (set->config.counts && !set->warming && set->config.group.members[0].event == event)
            return set;
    return NULL;
}

struct counter_value sampler_value_over(struct counter_value value, uint64_t clock_ns,
                                        uint64_t skew_ns)
{
    const uint64_t slack = clock_ns / CLOCK_TOLERANCE + skew_ns;
    /* Without its counter a sampler cannot be read, and what it held then comes too late. */
    if (value.running > clock_ns + slack)
        value.raw = (uint64_t)((double)value.raw * (double)clock_ns / (double)value.running);
    if (value.running && value.running + slack >= clock_ns)
        value.running = clock_ns;
    value.enabled = clock_ns;
    return value;
}

static struct counter_value sum_sampler(const struct event_set *sampler)
{
    struct counter_value sum = sampler->carried;
    vec_each_pointer (inherited, &sampler->inherited_fds)
        if (inherited->advanced)
            counter_value_add(&sum, event_fds_joined(inherited));
    map_each (own, &sampler->own)
        counter_value_add(&sum, event_fds_joined(own->pointer));
    return sum;
}

void sampler_carry_over(struct event_sets *sets, const struct event_set *retired)
{
    vec_each_pointer (set, &sets->all)
        if (set->config.counts && !set->retired &&
            set->config.group.members[0].event == retired->config.group.members[0].event)
            set->carried = sum_sampler(retired);
}

static void add_by_member(struct counter_value *sums, const struct event_fds *fds)
{
    for (size_t i = 0; fds->advanced && i < fds->count; i++)
        counter_value_add(&sums[fds->slots[i].member], fds->slots[i].delta);
}

/* Each core type is taken to have lost the same share of its time as the whole. */
static void set_core_type_parts(struct count_matrix *matrix, const struct event_set *sampler,
                                double scale)
{
    const struct plan_group *group = &sampler->config.group;
    struct counter_value sums[PLAN_MAX_GROUP] = {0};
    vec_each_pointer (inherited, &sampler->inherited_fds)
        add_by_member(sums, inherited);
    map_each (own, &sampler->own)
        add_by_member(sums, own->pointer);
    for (size_t i = 0; i < group->member_count; i++) {
        sums[i].enabled = (uint64_t)((double)sums[i].running * scale);
        core_types_set_part(matrix, group->members[i].event, group->members[i].part.cpus,
                            (struct scaled_total){counter_value_scaled(sums[i]), sums[i]});
    }
}

/* NAN if no descriptor holds this thread's count alone. */
static double counted_row(const struct event_set *sampler, const struct counter_sites *where,
                          const struct thread *thread, uint64_t ran_ns, uint64_t skew_ns)
{
    const struct event_fds *alone = event_set_row(sampler, thread->serial);
    if (alone)
        return counter_value_scaled(sampler_value_over(event_fds_joined(alone), ran_ns, skew_ns));
    struct counter_value value = {0};
    vec_each (site, &where->sites) {
        const struct event_fds *own = event_set_own(site->set, thread->serial);
        if (!own || own->broken)
            return NAN;
        counter_value_join(&value, matrix_site_value(*site, own));
    }
    return where->sites.count ? counter_value_scaled(value) : NAN;
}

void count_sampled(struct count_matrix *matrix, size_t column, const struct event_set *sampler,
                   const struct sampled_threads *rows, double *carry)
{
    const struct event *event = sampler->config.group.members[0].event;
    const uint64_t clock_ns = matrix->totals[matrix->clock].enabled_ns;
    struct counter_value total = sampler_value_over(sum_sampler(sampler), clock_ns, rows->skew_ns);
    struct counter_sites where = {0};
    matrix_find_sites(&rows->dispatcher->target->sets, event, &where);
    double *periods = xcalloc(rows->count, sizeof(*periods));
    double counted = 0;
    double sampled = 0;
    double rowless_ns = (double)clock_ns;
    for (size_t row = 0; row < rows->count; row++) {
        const struct thread *thread = rows->threads[row];
        const double ran_ns = *matrix_at(matrix, row, matrix->clock);
        if (isnan(ran_ns))
            continue;
        const double count =
            ran_ns > 0 ? counted_row(sampler, &where, thread, (uint64_t)ran_ns, rows->skew_ns) : 0;
        if (isnan(count))
            periods[row] =
                (double)map_get(&rows->dispatcher->estimates, map_pair(thread->serial, event->id));
        *matrix_at(matrix, row, column) = count;
        counted += fmax(count, 0);
        sampled += periods[row];
        rowless_ns -= !isnan(count) || periods[row] > 0 ? ran_ns : 0;
    }

    const double whole = counter_value_scaled(total);
    const double surplus = isnan(whole) ? 0 : whole - counted - *carry;
    const double rest = fmax(surplus, 0);
    *carry = fmax(-surplus, 0);
    /* Samples miss each thread's last, unfinished period. If the rows hold all the time, that is
     * theirs too. */
    const double scale = total.running ? (double)total.enabled / (double)total.running : 1;
    const bool takes_rest =
        rowless_ns * CLOCK_TOLERANCE <= (double)clock_ns || sampled * scale > rest;
    for (size_t row = 0; row < rows->count; row++)
        if (periods[row] > 0)
            *matrix_at(matrix, row, column) =
                floor(periods[row] * (takes_rest ? rest / sampled : scale));
    if (sampled > 0)
        notices_set(
            &rows->dispatcher->target->notices, "sampled-rows",
            "threads' counts of sampled events are estimates, but totals are not; no counter is "
            "left for them, and --no-sample frees one");
    if (total.running == total.enabled)
        total.raw = (uint64_t)(counted + rest);
    set_core_type_parts(matrix, sampler, scale);
    notice_short_column(rows->dispatcher, event, whole);
    /* A throttled sampler stops counting, though its times go on. */
    matrix_set_total(matrix, column, isnan(whole) ? NAN : counted + rest, total,
                     rows->partial || rows->dispatcher->activity.throttled);
    free(periods);
    vec_free(&where.sites);
}
