#include "collect/counting/multiplex_scaling.h"

#include <math.h>
#include <sys/param.h>

enum {
    WHOLE_TOLERANCE = 1000 /* the two times are read apart, so they may differ by 0.1% */
};

void counter_value_add(struct counter_value *sum, struct counter_value more)
{
    sum->raw += more.raw;
    sum->enabled += more.enabled;
    sum->running += more.running;
}

void counter_value_join(struct counter_value *whole, struct counter_value part)
{
    whole->raw += part.raw;
    whole->enabled = MAX(whole->enabled, part.enabled);
    whole->running = MIN(whole->running + part.running, whole->enabled);
}

bool counter_value_whole(struct counter_value value)
{
    return value.running + value.enabled / WHOLE_TOLERANCE >= value.enabled;
}

double counter_value_scaled(struct counter_value value)
{
    if (counter_value_whole(value))
        return (double)value.raw;
    if (!value.running)
        return NAN;
    return round((double)value.raw * (double)value.enabled / (double)value.running);
}
