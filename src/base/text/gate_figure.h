/* The names that a --fail-if formula knows besides events and metrics. A metric of the same name
 * comes first. */
#pragma once

enum gate_figure {
    GATE_NONE,
    GATE_OFF_CPU_NS,
    GATE_RUNQUEUE_NS,
    GATE_SAMPLES,
    GATE_LOST_SAMPLES,
    GATE_PEAK_RESIDENT_BYTES,
    /* The rest are prefixes of a function's name. */
    GATE_SELF,
    GATE_TOTAL,
    GATE_SELF_PERCENT,
    GATE_TOTAL_PERCENT,
    GATE_COUNT,
};

/* "lost_samples", "self." and so on. */
const char *gate_figure_name(enum gate_figure figure);
enum gate_figure gate_figure_of(const char *name);
