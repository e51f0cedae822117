/* A plan on a scripted machine, and its parts as text that a test can compare. */
#pragma once

#include "base/buffer.h"
#include "events/plan.h"
#include "tests/support/scripted.h"

/* Parts of a plan_request, each with one string. */
#define WITH_EVENTS(list) .event_lists = (const char *const[]){list}, .event_list_count = 1
#define WITH_SETS(list) .metric_sets = (const char *const[]){list}, .metric_set_count = 1
#define WITH_METRIC(text) .metrics = (const char *const[]){text}, .metric_count = 1
#define WITH_GATE(text) .gates = (const char *const[]){text}, .gate_count = 1

struct planned {
    struct scripted *scripted;
    struct plan *plan; /* NULL if it was refused */
    const struct plan_view *view;
    struct error err;
    struct buffer text;
};

struct planned planned_on(struct scripted_options options);
/* Replaces the plan. False if it is refused. */
bool planned_make(struct planned *planned, struct plan_request request);
void planned_free(struct planned *planned);

/* By name; NULL if there is none. */
const struct event *planned_event(const struct planned *planned, const char *name);
const struct plan_metric *planned_metric(const struct planned *planned, const char *name);

/* Each text lasts until the next is asked for. */
const char *planned_error(struct planned *planned);
/* "{cycles instructions} {branches}": the hardware groups, with "-" for a nameless member. */
const char *planned_groups(struct planned *planned);
/* "cycles@f999 page-faults@usual" */
const char *planned_samplers(struct planned *planned);
/* Every notice, a line each. */
const char *planned_notices(struct planned *planned);

/* The first promise of plan.h that the view breaks, or NULL. */
const char *planned_fault(const struct plan_view *view);

/* Fails the cmocka test, showing both. */
void assert_holds(const char *text, const char *part);
