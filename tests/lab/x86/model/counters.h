/* The hardware: each CPU's counters, which advance with its clock at the rates of what it runs,
 * and interrupt when a period ends. Every function acts on the CPU that calls it. */
#pragma once

#include <linux/perf_event.h>

#include "machines.h"
#include "tasks.h"

/* Module parameters, which may change at any time: a limit on the general counters, or 0, and
 * whether the last of them is dead. */
extern int counter_limit;
extern bool last_counter_is_dead;

/* The address of perf_event_overflow, which the kernel does not export. */
extern typeof(perf_event_overflow) *report_overflow;

#define MAX_EVENTS 24

void counters_init(void);

/* Gives each event a counter as x86's driver does, or returns false if they do not fit. */
bool counters_assign(struct perf_event *const events[], int count, const struct core_type *core,
                     int assigned[]);

/* What the CPU runs. NULL is the idle task. */
struct model_task *counters_task(void);
void counters_run(struct model_task *task, enum mode mode);
void counters_enter(enum mode mode);

/* Brings counts and true totals up to now. Interrupts must be off. */
void counters_update(void);

/* The operations of struct pmu. While the PMU is disabled, the true totals stand still too. */
void counters_disable(struct pmu *pmu);
void counters_enable(struct pmu *pmu);
int counters_add(struct perf_event *event, int flags);
void counters_del(struct perf_event *event, int flags);
void counters_start(struct perf_event *event, int flags);
void counters_stop(struct perf_event *event, int flags);
void counters_read(struct perf_event *event);
