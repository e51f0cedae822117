/* Batch mode: reports instead of the dashboard. */
#pragma once

#include "app/run.h"

enum {
    BATCH_STALL_LIMIT_S = 2 /* how long a reader that takes nothing is waited for, after a signal */
};

/* Returns the exit status. */
int batch_run(struct run *run);
