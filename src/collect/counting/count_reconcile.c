#include "collect/counting/count_reconcile.h"

#include <math.h>
#include <sys/param.h>

#include "base/number.h"

enum {
    SUM_TOLERANCE = 100 /* two times add up to a third if they are within 1% of it */
};

/* The rows that inherited counters cover too, or those that they do not. */
struct row_sum {
    struct counter_value value;
    double count;
    uint64_t counted_ns; /* enabled time of the rows that have a count */
};

static double rate(struct counter_value value)
{
    return value.running ? (double)value.raw / (double)value.running : 0;
}

static struct row_sum scale_rows(const struct scaling_input *input, bool also_inherited)
{
    struct row_sum sum = {0};
    for (size_t i = 0; i < input->row_count; i++) {
        struct scaled_row *row = &input->rows[i];
        if (row->also_inherited != also_inherited)
            continue;
        row->count = input->unscaled ? (double)row->value.raw : counter_value_scaled(row->value);
        counter_value_add(&sum.value, row->value);
        if (!isnan(row->count)) {
            sum.count += row->count;
            sum.counted_ns += row->value.enabled;
        }
    }
    return sum;
}

/* Estimated rows follow a total that rests on more measured time than they do. */
static void calibrate_rows(const struct scaling_input *input, struct row_sum *rows, double factor)
{
    rows->count = 0;
    for (size_t i = 0; i < input->row_count; i++) {
        struct scaled_row *row = &input->rows[i];
        if (row->also_inherited && !isnan(row->count)) {
            row->count = floor(row->count * factor);
            rows->count += row->count;
        }
    }
}

/* Some kernels leave out enabled time when a thread exits while its inherited counter is displaced,
 * which would look as if both copies had run at once, or, while events take turns, as if it had
 * never waited. The clock knows better. */
static struct counter_value mend_enabled(struct counter_value inherited, struct counter_value rows,
                                         uint64_t ran_ns)
{
    if (!counter_value_whole(rows) && inherited.enabled + ran_ns / SUM_TOLERANCE < ran_ns)
        inherited.enabled = ran_ns;
    else if (!counter_value_whole(inherited))
        inherited.enabled = MAX(inherited.enabled, MIN(inherited.running + rows.running, ran_ns));
    return inherited;
}

static struct scaled_total scale_inherited(const struct scaling_input *input, struct row_sum *rows,
                                           uint64_t ran_ns)
{
    const struct counter_value inherited = mend_enabled(input->inherited, rows->value, ran_ns);
    const uint64_t slack = inherited.enabled / SUM_TOLERANCE + input->skew_ns;
    const struct counter_value pooled = {inherited.raw + rows->value.raw, inherited.enabled,
                                         inherited.running + rows->value.running};
    const bool overlapped = pooled.running > pooled.enabled + slack;
    const bool exact_rows = counter_value_whole(rows->value);
    const uint64_t rowless_ns = saturating_sub(inherited.enabled, rows->counted_ns);
    const double rowless = (double)rowless_ns * rate(inherited.running ? inherited : rows->value);

    struct scaled_total total = {.value = pooled};
    if (input->software || counter_value_whole(inherited) ||
        (input->unscaled && inherited.running >= rows->value.running)) {
        total.value = inherited;
        total.count = input->unscaled ? (double)inherited.raw : counter_value_scaled(inherited);
    } else if (input->unscaled ||
               (!overlapped && pooled.running && pooled.running + slack >= pooled.enabled)) {
        total.value.running = input->unscaled ? pooled.running : pooled.enabled;
        total.count = (double)pooled.raw;
    } else if (overlapped || exact_rows) {
        if (overlapped)
            total.value = inherited.running > rows->value.running ? inherited : rows->value;
        total.value.enabled = inherited.enabled;
        total.count = rows->count + round(rowless);
        return total;
    } else {
        total.count = pooled.running ? counter_value_scaled(pooled) : 0;
    }
    if (!exact_rows && !input->unscaled && rows->count > 0)
        calibrate_rows(input, rows, total.count / (rows->count + rowless));
    return total;
}

/* In a short interval a thread's own counter may get no turn, or only a moment in which it
 * sees nothing, as when the thread exits. If next to nothing else ran, the inherited one has
 * measured that thread. */
static void fill_lone_row(const struct scaling_input *input, struct row_sum *rows,
                          struct scaled_total total)
{
    const uint64_t enabled = total.value.enabled;
    for (size_t i = 0; total.value.running && i < input->row_count; i++) {
        struct scaled_row *row = &input->rows[i];
        const bool unseen = !input->unscaled && !row->value.raw && !counter_value_whole(row->value);
        if (row->also_inherited && (unseen || isnan(row->count)) &&
            row->value.enabled + enabled / SUM_TOLERANCE >= enabled) {
            row->count = floor(fmax(total.count - rows->count, 0));
            rows->count += row->count;
        }
    }
}

struct scaled_total scale_event_counts(const struct scaling_input *input, double *carry)
{
    struct row_sum inside = scale_rows(input, true);
    const struct row_sum outside = scale_rows(input, false);
    const uint64_t ran_ns = saturating_sub(input->ran_ns, outside.value.enabled);
    struct scaled_total total = scale_inherited(input, &inside, ran_ns);
    fill_lone_row(input, &inside, total);

    const double surplus = total.count - inside.count - *carry;
    *carry = fmax(-surplus, 0);
    total.count = inside.count + fmax(surplus, 0) + outside.count;

    /* Time that no counter saw is filled in at the rate of the rest. */
    const uint64_t blind_ns = outside.value.enabled - outside.counted_ns +
                              (total.value.running ? 0 : total.value.enabled);
    counter_value_add(&total.value, outside.value);
    if (counter_value_whole(total.value))
        total.value.running = total.value.enabled;
    if (input->unscaled || total.value.running == total.value.enabled)
        total.value.raw = (uint64_t)total.count;
    else if (!total.value.running)
        total.count = NAN;
    else
        total.count += round((double)blind_ns * rate(total.value));
    return total;
}
