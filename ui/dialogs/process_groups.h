/* Servers with their workers, for the process picker. A worker is a process whose parent runs the
 * same program. A whole tree would put init first, and a server below its busy workers. */
#pragma once

#include "ui/backend.h"

struct grouped_process {
    const struct ui_process *process;
    const struct ui_process *leader; /* the process itself, unless it is a worker */
    double group_cpu_percent;        /* of the leader and all its workers */
    unsigned workers;                /* 0 for a worker */
};

/* One for each process, with each leader followed by its workers, the busiest first. They point
 * into `processes`. The caller frees the array. */
struct grouped_process *process_groups_of(const struct ui_process *processes, size_t count);
