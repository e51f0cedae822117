#include "collect/control/requests.h"

static bool edit_plan(struct plan *plan, const struct collector_request *request)
{
    switch (request->kind) {
    case REQUEST_ADD_EVENTS:
        return plan_add_events(plan, request->text, request->err);
    case REQUEST_REMOVE_EVENT:
        return plan_remove_event(plan, request->text, request->err);
    case REQUEST_METRIC_SETS:
        return plan_choose_metric_sets(plan, request->text, request->err);
    case REQUEST_LEADING_EVENT:
        return plan_choose_leading(plan, request->text, request->err);
    case REQUEST_TOGGLE_COLUMN:
        return plan_toggle_column(plan, request->text, request->err);
    default:
        return request->kind != REQUEST_DATA ||
               plan_sample_data(plan, request->number, request->err);
    }
}

static bool change_plan(struct active_plan *active, const struct collector_request *request)
{
    active_plan_yield_to_trials(active, true);
    const bool changed = edit_plan(active->plan, request);
    active_plan_yield_to_trials(active, false);
    return changed;
}

/* A change that cannot be opened is taken back whole, and measuring goes on as before. */
static bool apply_change(struct intervals *intervals, struct collector_request *request)
{
    struct active_plan *active = intervals->active;
    active_plan_release_deferred(active);
    const struct sampling_choice before = active->choice;
    if (request->kind == REQUEST_CALL_GRAPH)
        active->choice.call_graph = call_graph_method((enum call_graph)request->number);
    else if (request->kind == REQUEST_OFF_CPU)
        active->choice.off_cpu = request->number;
    else if (!change_plan(active, request))
        return false;
    /* What the user turns off stays off. */
    if (!request->number &&
        (request->kind == REQUEST_CALL_GRAPH || request->kind == REQUEST_OFF_CPU))
        automatic_forbid(
            &active->automatic,
            evidence_bit(request->kind == REQUEST_OFF_CPU ? EVIDENCE_WAITS : EVIDENCE_CALL_GRAPHS));
    const bool opened = active_plan_begin_change(active, request->err);
    if (!opened) {
        struct error ignored;
        reconfigure_cancel(&active->change);
        active->choice = before;
        if (request->kind != REQUEST_CALL_GRAPH && request->kind != REQUEST_OFF_CPU)
            plan_undo(active->plan);
        active_plan_begin_change(active, &ignored);
    }
    const bool had_maps = active->target->tasks.needs_maps;
    intervals_finish_change(intervals);
    request->ticked = true;
    /* Mappings of data were not followed until now, nor were any unless something was sampled. */
    if (request->kind == REQUEST_DATA || !had_maps)
        active_plan_reload_maps(active);
    return opened;
}

bool request_apply(struct intervals *intervals, struct collector_request *request)
{
    struct active_plan *active = intervals->active;
    struct target_state *target = active->target;

    if (request->kind == REQUEST_NOTICE) {
        notices_set(&target->notices, request->text, request->text);
    } else if (request->kind == REQUEST_DELAY) {
        intervals->delay_ns = active->overhead.delay_ns = request->number;
    } else if (request->kind == REQUEST_MEASURE) {
        intervals_set_measuring(intervals, request->number);
    } else if (request->kind == REQUEST_ZERO) {
        intervals_tick(intervals);
        queue_add_record(target->queue, RECORD_ZERO);
        request->ticked = true;
    } else {
        return apply_change(intervals, request);
    }
    return true;
}
