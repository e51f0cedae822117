/* Turns the stream into snapshots. No I/O and no clock: the same records give the same snapshots.
 * Records may come from a damaged file, so unknown ids are ignored and every table is bounded. */
#pragma once

#include "model/snapshot.h"
#include "stream/record.h"

struct model;

struct model *model_create(void);
void model_destroy(struct model *model);

/* From now on only the END gives a snapshot, which spares a run that prints totals alone. */
void model_skip_intervals(struct model *model);
/* The same, until the tick with this sequence number. */
void model_skip_to(struct model *model, uint64_t sequence);

/* Before the first record: the summary is to have a timeline. See model/timeline/timeline.h. */
void model_keep_timeline(struct model *model);

/* Returns a new snapshot for a TICK or the END, which the caller releases; else NULL. Snapshots
 * may outlive the model. */
const struct snapshot *model_apply(struct model *model, const struct record *record);
