#include "collect/counting/count_scaling.h"

#include <math.h>
#include <sys/param.h>

#include "base/number.h"

/* Readings of the same time differ by less than these fractions of it. */
enum {
    WHOLE_TOLERANCE = 1000,
    SUM_TOLERANCE = 100
};

/* The rows on one side of the families' boundary. */
struct row_sum {
    struct reading reading;
    double count;
    uint64_t counted_ns; /* enabled time of the rows that have a count */
};

void reading_add(struct reading *sum, struct reading more)
{
    sum->raw += more.raw;
    sum->enabled += more.enabled;
    sum->running += more.running;
}

void reading_join_part(struct reading *whole, struct reading part)
{
    whole->raw += part.raw;
    whole->enabled = MAX(whole->enabled, part.enabled);
    whole->running = MIN(whole->running + part.running, whole->enabled);
}

static bool ran_throughout(struct reading reading)
{
    return reading.running + reading.enabled / WHOLE_TOLERANCE >= reading.enabled;
}

double reading_scaled(struct reading reading)
{
    if (ran_throughout(reading))
        return (double)reading.raw;
    if (!reading.running)
        return NAN;
    return round((double)reading.raw * (double)reading.enabled / (double)reading.running);
}

static double rate(struct reading reading)
{
    return reading.running ? (double)reading.raw / (double)reading.running : 0;
}

static struct row_sum scale_rows(const struct tally *tally, bool in_family)
{
    struct row_sum sum = {0};
    for (size_t i = 0; i < tally->row_count; i++) {
        struct tally_row *row = &tally->rows[i];
        if (row->in_family != in_family)
            continue;
        row->count = tally->unscaled ? (double)row->reading.raw : reading_scaled(row->reading);
        reading_add(&sum.reading, row->reading);
        if (!isnan(row->count)) {
            sum.count += row->count;
            sum.counted_ns += row->reading.enabled;
        }
    }
    return sum;
}

/* Estimated rows follow a total that rests on more measured time than they do. */
static void calibrate_rows(const struct tally *tally, struct row_sum *rows, double factor)
{
    rows->count = 0;
    for (size_t i = 0; i < tally->row_count; i++) {
        struct tally_row *row = &tally->rows[i];
        if (row->in_family && !isnan(row->count)) {
            row->count = floor(row->count * factor);
            rows->count += row->count;
        }
    }
}

/* Some kernels leave out enabled time when a thread exits while its inherited counter is displaced,
 * which would look as if both copies had run at once. The clock knows better. */
static struct reading mend_enabled(struct reading families, uint64_t rows_ns, uint64_t ran_ns)
{
    if (!ran_throughout(families))
        families.enabled = MAX(families.enabled, MIN(families.running + rows_ns, ran_ns));
    return families;
}

static struct tally_total tally_families(const struct tally *tally, struct row_sum *rows,
                                         uint64_t ran_ns)
{
    const struct reading families = mend_enabled(tally->families, rows->reading.running, ran_ns);
    const uint64_t slack = families.enabled / SUM_TOLERANCE + tally->skew_ns;
    const struct reading pooled = {families.raw + rows->reading.raw, families.enabled,
                                   families.running + rows->reading.running};
    const bool overlapped = pooled.running > pooled.enabled + slack;
    const bool exact_rows = ran_throughout(rows->reading);
    const uint64_t rowless_ns = saturating_sub(families.enabled, rows->counted_ns);
    const double rowless = (double)rowless_ns * rate(families.running ? families : rows->reading);

    struct tally_total total = {.reading = pooled};
    if (tally->software || ran_throughout(families) ||
        (tally->unscaled && families.running >= rows->reading.running)) {
        total.reading = families;
        total.count = tally->unscaled ? (double)families.raw : reading_scaled(families);
    } else if (tally->unscaled ||
               (!overlapped && pooled.running && pooled.running + slack >= pooled.enabled)) {
        total.reading.running = tally->unscaled ? pooled.running : pooled.enabled;
        total.count = (double)pooled.raw;
    } else if (overlapped || exact_rows) {
        if (overlapped)
            total.reading = families.running > rows->reading.running ? families : rows->reading;
        total.reading.enabled = families.enabled;
        total.count = rows->count + round(rowless);
        return total;
    } else {
        total.count = pooled.running ? reading_scaled(pooled) : 0;
    }
    if (!exact_rows && !tally->unscaled && rows->count > 0)
        calibrate_rows(tally, rows, total.count / (rows->count + rowless));
    return total;
}

struct tally_total tally_event(const struct tally *tally, double *carry)
{
    struct row_sum inside = scale_rows(tally, true);
    const struct row_sum outside = scale_rows(tally, false);
    const uint64_t ran_ns = saturating_sub(tally->ran_ns, outside.reading.enabled);
    struct tally_total total = tally_families(tally, &inside, ran_ns);

    const double surplus = total.count - inside.count - *carry;
    *carry = fmax(-surplus, 0);
    total.count = inside.count + fmax(surplus, 0) + outside.count;

    /* Time that no counter saw is filled in at the rate of the rest. */
    const uint64_t blind_ns = outside.reading.enabled - outside.counted_ns +
                              (total.reading.running ? 0 : total.reading.enabled);
    reading_add(&total.reading, outside.reading);
    if (ran_throughout(total.reading))
        total.reading.running = total.reading.enabled;
    if (tally->unscaled || total.reading.running == total.reading.enabled)
        total.reading.raw = (uint64_t)total.count;
    else if (!total.reading.running)
        total.count = NAN;
    else
        total.count += round((double)blind_ns * rate(total.reading));
    return total;
}
