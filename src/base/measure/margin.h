/* A margin is half the width of a 95% interval, in the unit of its figure. It is 0 for an exact
 * figure, and NAN where it is unknown. */
#pragma once

#include <math.h>

#define MARGIN_ERRORS 1.96 /* standard errors in a margin */

/* NAN if the figure is 0 and not exact. */
static inline double margin_percent(double margin, double value)
{
    if (isnan(value) || (margin != 0 && value == 0))
        return NAN;
    return margin == 0 ? 0 : 100 * margin / fabs(value);
}

struct weight_sums {
    double weight;
    double squares; /* of each sample's weight */
};

/* Of a share that was measured by samples of unequal weight, as a fraction of the whole, which
 * includes the part. NAN without samples. */
double share_margin(struct weight_sums part, struct weight_sums whole);
