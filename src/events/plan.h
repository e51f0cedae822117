/* The plan: which events are counted, in which groups, which are sampled, and which metrics follow
 * from them. Everything in it was tried on the kernel. The collector opens what it lists, and
 * after a change compares ids to see what came and went. */
#pragma once

#include "events/plan_types.h"

struct plan;

/* The machine and the prober must outlive the plan. */
struct plan *plan_create(const struct plan_request *request, const struct machine *machine,
                         const struct prober *prober, struct error *err);
void plan_destroy(struct plan *plan);

const struct plan_view *plan_view(const struct plan *plan);

/* Whether the name is any event's or metric's, in use or not. If not, it is an unknown `what`. */
bool plan_check_name(const struct plan *plan, const char *name, const char *what,
                     struct error *err);

/* A change that fails leaves the plan as it was. */
bool plan_add_events(struct plan *plan, const char *list, struct error *err);
bool plan_remove_event(struct plan *plan, const char *name, struct error *err);
bool plan_choose_metric_sets(struct plan *plan, const char *sets, struct error *err);
bool plan_choose_leading(struct plan *plan, const char *name, struct error *err);
/* Starts or stops sampling a counted event for a column of its own. */
bool plan_toggle_column(struct plan *plan, const char *name, struct error *err);
bool plan_sample_data(struct plan *plan, bool on, struct error *err);

/* Plans the same request for other conditions. This is not a change that plan_undo takes back. */
bool plan_adapt(struct plan *plan, struct plan_conditions conditions, struct error *err);
/* Whether events that other programs count on whole CPUs keep a group off the counters now. */
bool plan_is_crowded_out(struct plan *plan);

/* Takes back the last successful change, for when it cannot be opened: the view has its earlier
 * events, names and ids again. Only one change is remembered, so a second call does nothing. */
void plan_undo(struct plan *plan);
