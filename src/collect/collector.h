/* Measures one target: keeps the open event sets in step with the plan, and closes intervals. It
 * has no thread and no timer of its own; the session drives it. */
#pragma once

#include "collect/analyser/analyser_queue.h"
#include "collect/rings/rings.h"
#include "collect/session_config.h"

struct collector;

struct collector *collector_open(const struct session_config *config, struct analyser_queue *queue,
                                 struct error *err);
void collector_destroy(struct collector *collector);

/* Discards what was counted while attaching. Returns the moment from which time is counted. */
uint64_t collector_start(struct collector *collector);

struct rings *collector_rings(struct collector *collector);
/* Reads the rings, and opens events on new threads. Returns when to call again at the latest, or 0.
 */
uint64_t collector_work(struct collector *collector);
/* Looks for tasks that came or went without a record, between ticks that are far apart. */
void collector_rescan(struct collector *collector);
void collector_tick(struct collector *collector);

struct collector_request {
    enum request_kind kind;
    const char *text;
    uint64_t number;
    struct error *err;
    bool ticked; /* set if the request closed the interval that was under way */
};

bool collector_request(struct collector *collector, struct collector_request *request);

/* A runtime's memory is read for each sample, soon after it comes. */
bool collector_reads_each_sample(const struct collector *collector);
/* After `collector_work`: for how long samples may gather all the same, or 0. */
uint64_t collector_batch_ns(struct collector *collector);
bool collector_target_gone(const struct collector *collector);
