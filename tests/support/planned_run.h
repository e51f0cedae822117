/* A real session that follows a plan on its scripted machine. The target is an idle process of one
 * thread, and intervals end only when the plan changes or the run does. */
#pragma once

#include "collect/session.h"
#include "tests/support/planned.h"

struct planned_run {
    struct session *session;
    pid_t target;
};

/* Returns once it is measuring. Fails the cmocka test if it cannot. */
struct planned_run planned_run_start(struct planned *planned, struct record_sink sink);
/* Returns once the sink has taken the END. */
void planned_run_finish(struct planned_run run);
