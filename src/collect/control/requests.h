/* What the user asks for during a run: a pause, a new delay, or other events and samples. */
#pragma once

#include "collect/collector.h"
#include "collect/control/intervals.h"

/* False, with the request's `err` set, if it was refused. Measuring then goes on as before. */
bool request_apply(struct intervals *intervals, struct collector_request *request);
