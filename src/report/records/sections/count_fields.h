/* The fields that come from counters: of the target, and of its threads, programs and CPUs. */
#pragma once

#include "report/records/sections/section.h"

field_section target_section;
field_section events_section;
field_section metrics_section;
field_section metric_margins_section;
field_section threads_section;
field_section programs_section;
field_section unattributed_section;
field_section cpus_section;

/* Writes a field for each event. `counts` is in the order of the snapshot's events. */
void counts_write(struct field_writer *writer, const double *counts, bool sampled_only);
