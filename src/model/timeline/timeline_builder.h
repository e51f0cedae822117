/* Makes a timeline from the stream. */
#pragma once

#include "model/storage/snapshot_storage.h"
#include "model/timeline/timeline.h"

struct timeline_builder;

/* The dictionary is borrowed. */
struct timeline_builder *timeline_builder_create(struct dictionary *dictionary);
void timeline_builder_destroy(struct timeline_builder *builder); /* NULL is fine */

/* Takes any record. After the END it takes no more, as the summary shares the timeline. */
void timeline_builder_take(struct timeline_builder *builder, const struct record *record);
/* Gives the timeline to a snapshot, if the END has come. */
void timeline_builder_publish(const struct timeline_builder *builder,
                              struct snapshot_storage *storage);
