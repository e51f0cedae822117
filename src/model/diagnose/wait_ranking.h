/* Waits, in the order in which they deserve a look: by rank, and within a rank the longest first.
 * A stall too short to matter ranks as a plain wait. */
#pragma once

#include "model/diagnose/wait_site.h"
#include "model/query/stacks.h"

/* One row for each site and reason, which carries the heaviest of its stacks. The query's source
 * is ignored. */
struct stack_table waits_of(const struct snapshot *snapshot, const struct query *query,
                            enum stack_grouping grouping);
/* One row for each whole stack and reason. */
struct stack_table waits_by_stack(const struct snapshot *snapshot, const struct query *query);

/* A wait lasts until its thread runs again. This is the percentage of the query's waits that was
 * spent queued for a CPU after waking, or NAN if that is too little to mention. */
double waits_queued_percent(const struct snapshot *snapshot, const struct query *query);

/* A rank for each of the snapshot's threads, which the caller frees. */
enum wait_rank *wait_ranks_of_threads(const struct snapshot *snapshot, enum span span);
