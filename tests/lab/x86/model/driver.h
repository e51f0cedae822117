/* Presents the model to the kernel's perf core, which schedules, inherits and samples as ever. */
#pragma once

/* Registers a PMU for each of the machine's types of core. */
int driver_add_pmus(void);
