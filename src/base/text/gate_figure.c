#include "base/text/gate_figure.h"

#include <string.h>

#include "base/text/text.h"

static const char *const names[GATE_COUNT] = {
    [GATE_NONE] = "",
    [GATE_OFF_CPU_NS] = "off_cpu_ns",
    [GATE_RUNQUEUE_NS] = "runqueue_ns",
    [GATE_SAMPLES] = "samples",
    [GATE_LOST_SAMPLES] = "lost_samples",
    [GATE_PEAK_RESIDENT_BYTES] = "peak_resident_bytes",
    [GATE_SELF] = "self.",
    [GATE_TOTAL] = "total.",
    [GATE_SELF_PERCENT] = "self_percent.",
    [GATE_TOTAL_PERCENT] = "total_percent.",
};

const char *gate_figure_name(enum gate_figure figure)
{
    return names[figure];
}

enum gate_figure gate_figure_of(const char *name)
{
    for (enum gate_figure figure = GATE_NONE + 1; figure < GATE_COUNT; figure++)
        if (text_starts_with(name, names[figure]) &&
            (name[strlen(names[figure])] != '\0') == (figure >= GATE_SELF))
            return figure;
    return GATE_NONE;
}
