#include "model/classify/known_metric.h"

#include <string.h>

static const char *const names[METRIC_TOPDOWN] = {
    [METRIC_CPU_PERCENT] = "cpu_percent",
    [METRIC_USER_PERCENT] = "user_percent",
    [METRIC_KERNEL_PERCENT] = "kernel_percent",
    [METRIC_IPC] = "ipc",
};

enum known_metric known_metric_of(const struct snapshot_metric *metric)
{
    if (!metric)
        return METRIC_OTHER;
    for (enum known_metric known = METRIC_OTHER + 1; known < METRIC_TOPDOWN; known++)
        if (strcmp(metric->name, names[known]) == 0)
            return known;
    return strcmp(metric->set, "topdown") == 0 ? METRIC_TOPDOWN : METRIC_OTHER;
}

const struct snapshot_metric *known_metric_find(const struct snapshot *snapshot,
                                                enum known_metric known)
{
    for (size_t i = 0; i < snapshot->metric_count; i++)
        if (known_metric_of(&snapshot->metrics[i]) == known)
            return &snapshot->metrics[i];
    return NULL;
}
