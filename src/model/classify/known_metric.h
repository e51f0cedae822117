/* The metrics that the screen and the text report treat specially. Any other is METRIC_OTHER. */
#pragma once

#include "model/snapshot.h"

enum known_metric {
    METRIC_OTHER,
    METRIC_CPU_PERCENT,
    METRIC_USER_PERCENT,
    METRIC_KERNEL_PERCENT,
    METRIC_IPC,
    METRIC_TOPDOWN, /* any of that set */
};

/* `metric` may be NULL. */
enum known_metric known_metric_of(const struct snapshot_metric *metric);
/* NULL if the snapshot has none. */
const struct snapshot_metric *known_metric_find(const struct snapshot *snapshot,
                                                enum known_metric known);
