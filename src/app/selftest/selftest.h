/* --selftest: measures workloads with known answers, and prints expected beside measured. */
#pragma once

#include "app/signals.h"

enum {
    EXIT_SELFTEST_FAILED = 3
};

/* Returns the exit status. */
int selftest_run(struct signals *signals);
