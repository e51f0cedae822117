#include "base/measure/margin.h"

/* As in Agresti and Coull's interval, the part and the rest each get so many more samples of the
 * usual weight. Without them a share of 0% or 100% would look exact. */
#define ADDED_SAMPLES 2

double share_margin(struct weight_sums part, struct weight_sums whole)
{
    if (!(whole.weight > 0))
        return NAN;
    const double usual = whole.squares / whole.weight;
    const double weight = whole.weight + 2 * ADDED_SAMPLES * usual;
    const double share = (part.weight + ADDED_SAMPLES * usual) / weight;
    const double inside = part.squares + ADDED_SAMPLES * usual * usual;
    const double outside = fmax(whole.squares - part.squares, 0) + ADDED_SAMPLES * usual * usual;
    const double error = sqrt(pow(1 - share, 2) * inside + pow(share, 2) * outside) / weight;
    return MARGIN_ERRORS * error;
}
