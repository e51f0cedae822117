#include "model/compare/comparison.h"

#define SIGNIFICANT_ERRORS 3.0 /* standard errors */
#define TOLERABLE_LOSS 0.05    /* of the samples */

bool diff_misses_samples(const struct snapshot *snapshot, enum span span)
{
    const struct sampling_figures *figures = &snapshot->sampling[span];
    return (double)(figures->lost + figures->dropped) > TOLERABLE_LOSS * (double)figures->samples;
}

void diff_set_change(struct diff_row *row, struct estimate before, struct estimate after)
{
    const double change = after.value - before.value;
    row->before = before.value;
    row->after = after.value;
    row->change_percent = change == 0         ? 0
                          : before.value != 0 ? 100 * change / fabs(before.value)
                                              : NAN;
    row->significant =
        !row->partial && fabs(change) > SIGNIFICANT_ERRORS * hypot(before.error, after.error);
}

double error_of_mean(double stddev, uint32_t runs)
{
    return stddev / sqrt(runs) * (1 + 2.0 / (runs - 1));
}
