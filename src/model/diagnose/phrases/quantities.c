#include "model/diagnose/phrases/quantities.h"

#include <math.h>

#include "base/os/clock.h"

void phrase_wait_length(struct buffer *out, double ns)
{
    if (ns >= NS_PER_S)
        buffer_printf(out, "%.1f s", ns / NS_PER_S);
    else
        buffer_printf(out, "%.*f ms", ns < NS_PER_MS ? 2 : ns < 10 * NS_PER_MS, ns / NS_PER_MS);
}

void phrase_run_length(struct buffer *out, double ns)
{
    if (ns < NS_PER_S / 10.0)
        buffer_printf(out, "%.*f ms", ns < 10.0 * NS_PER_MS, ns / NS_PER_MS);
    else
        buffer_printf(out, "%.2f s", ns / NS_PER_S);
}

void phrase_bytes(struct buffer *out, double bytes)
{
    const char *prefix = "KMGT";
    double figure = bytes / 1024;
    for (; figure >= 999.5 && prefix[1]; prefix++)
        figure /= 1024;
    buffer_printf(out, "%.*f %ciB", figure < 9.95, figure, *prefix);
}

void phrase_rate(struct buffer *out, double rate)
{
    if (rate >= 1e6)
        buffer_printf(out, "%.1f million", rate / 1e6);
    else if (rate >= 1e4)
        buffer_printf(out, "%.0f,000", fmin(rate / 1e3, 999));
    else
        buffer_printf(out, "%.0f", rate);
}
