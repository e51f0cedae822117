/* Turns the collector's feed into the stream: applies mappings in order, and names each sample. */
#pragma once

#include "collect/analyser/analyser_queue.h"

/* Returns once the feed is closed and empty. */
void analyser_run(struct feed *feed, struct symbolizer *symbolizer, struct record_sink sink);
