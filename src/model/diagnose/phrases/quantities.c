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
    const char *unit = bytes < 1e6 ? "kB" : bytes < 1e9 ? "MB" : "GB";
    const double figure = bytes / (bytes < 1e6 ? 1e3 : bytes < 1e9 ? 1e6 : 1e9);
    buffer_printf(out, "%.*f %s", figure < 9.95, figure, unit);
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
