/* Turns the collector's queue into the stream: applies mappings in order, and names each sample. */
#pragma once

#include "collect/analyser/analyser_queue.h"

struct analyser;

/* For a source that can wait, and so needs no queue. An item is borrowed for the call. */
struct analyser *analyser_create(struct symbolizer *symbolizer, struct record_sink sink);
void analyser_take(struct analyser *analyser, const struct queue_item *item);
void analyser_destroy(struct analyser *analyser);

/* Returns once the queue is closed and empty. */
void analyser_run(struct analyser_queue *queue, struct symbolizer *symbolizer,
                  struct record_sink sink);
