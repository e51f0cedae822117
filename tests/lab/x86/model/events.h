/* What an event counts and where it may, and the rules by which x86's driver refuses one. */
#pragma once

#include <linux/perf_event.h>

#include "machines.h"

/* The fields of hw_perf_event that are the driver's own, by what the model keeps in them. */
#define event_config(event) ((event)->hw.config)
#define event_counters(event) ((event)->hw.event_base)
#define event_quantity(event) ((event)->hw.event_base_rdpmc)
/* The rate of an event that is in no table, which depends on its encoding alone; or else 0. */
#define event_own_rate(event) ((event)->hw.config_base)
/* Thousandths of a count. */
#define event_fraction(event) ((event)->hw.last_tag)

/* The address of the kernel's perf_event_paranoid. */
extern const int *paranoid_level;

/* Fills in the fields above. Returns 0, or the error that perf_event_open would give. */
int event_configure(struct perf_event *event, const struct core_type *core);
