/* Words for the stream: what the target is, and where the measurement falls short. */
#pragma once

#include "collect/session.h"
#include "collect/watch.h"

/* All but the start time. */
void describe_run(struct run_record *run, const struct session_config *config, struct watch *watch);

/* Notices about which figures are estimates. */
void describe_method(struct watch *watch);
/* Notices about what one interval missed. `unsampled`: a thread ran without a sampler. */
void describe_service(struct watch *watch, const struct tick_record *tick, bool unsampled);
