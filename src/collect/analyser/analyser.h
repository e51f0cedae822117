/* Turns the collector's queue into the stream: applies mappings in order, and names each sample. */
#pragma once

#include "collect/analyser/analyser_queue.h"

/* Returns once the queue is closed and empty. */
void analyser_run(struct analyser_queue *queue, struct symbolizer *symbolizer,
                  struct record_sink sink);
