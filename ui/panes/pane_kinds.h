/* The kinds of pane that views arrange. Each is defined by a file in this folder or below it. */
#pragma once

#include "ui/views/pane.h"

extern const struct pane_kind annotate_pane, callees_pane, callers_pane, cpus_pane, data_pane,
    diagnoses_pane, events_above_threads_pane, events_beside_threads_pane, events_pane, flame_pane,
    functions_pane, metrics_pane, output_pane, programs_pane, reading_pane, resident_pane,
    retained_pane, syscalls_pane, threads_pane, timeline_pane, tree_pane, waits_pane;
