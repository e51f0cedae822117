/* Each thread's rates and true totals, and the two files in /proc/pmu-model that reach them. */
#pragma once

#include <linux/proc_fs.h>
#include <linux/sched.h>

#include "machines.h"
#include "rates.h"

/* One thread's run of one program. It outlives the thread, so that its totals can be read. */
struct model_task {
    struct list_head link;
    pid_t tid, pid, parent_pid;
    char name[TASK_COMM_LEN];
    bool ended;
    struct settings settings;
    u32 rates[MAX_CORE_TYPES][MODE_COUNT][QUANTITY_COUNT];
    u64 ns_at_these_rates[MAX_CORE_TYPES][MODE_COUNT];
    u64 earlier_thousandths[MAX_CORE_TYPES][MODE_COUNT][TOTAL_COUNT];
};

/* Hooks the kernel's tracepoints, and from then on tells counters.h what each CPU runs. */
int tasks_follow(struct proc_dir_entry *directory);
