#include "tests/support/planned.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

struct planned planned_on(struct scripted_options options)
{
    return (struct planned){.scripted = scripted_create(options)};
}

bool planned_make(struct planned *planned, struct plan_request request)
{
    plan_destroy(planned->plan);
    planned->plan = plan_create(&request, scripted_machine(planned->scripted),
                                scripted_prober(planned->scripted), &planned->err);
    planned->view = planned->plan ? plan_view(planned->plan) : NULL;
    return planned->plan != NULL;
}

void planned_free(struct planned *planned)
{
    plan_destroy(planned->plan);
    scripted_destroy(planned->scripted);
    buffer_free(&planned->text);
}

const struct event *planned_event(const struct planned *planned, const char *name)
{
    for (size_t i = 0; i < planned->view->event_count; i++)
        if (strcmp(planned->view->events[i]->name, name) == 0)
            return planned->view->events[i];
    return NULL;
}

const struct plan_metric *planned_metric(const struct planned *planned, const char *name)
{
    for (size_t i = 0; i < planned->view->metric_count; i++)
        if (strcmp(planned->view->metrics[i].name, name) == 0)
            return &planned->view->metrics[i];
    return NULL;
}

static struct buffer *fresh_text(struct planned *planned)
{
    buffer_truncate(&planned->text, 0);
    return &planned->text;
}

const char *planned_error(struct planned *planned)
{
    buffer_printf(fresh_text(planned), "%s; %s", planned->err.cause, planned->err.remedy);
    return buffer_text(&planned->text);
}

const char *planned_groups(struct planned *planned)
{
    struct buffer *text = fresh_text(planned);
    for (size_t i = 0; i < planned->view->group_count; i++) {
        const struct plan_group *group = &planned->view->groups[i];
        for (size_t member = 0;
             group->hardware && !group->rows_only && member < group->member_count; member++) {
            const struct event *event = group->members[member].event;
            buffer_printf(text, "%s%s%s%s", text->size ? " " : "", member ? "" : "{",
                          event ? event->name : "-", member + 1 == group->member_count ? "}" : "");
        }
    }
    return buffer_text(text);
}

const char *planned_samplers(struct planned *planned)
{
    struct buffer *text = fresh_text(planned);
    for (size_t i = 0; i < planned->view->sampler_count; i++) {
        const struct plan_sampler *sampler = &planned->view->samplers[i];
        const struct perf_event_attr *attr = &sampler->parts[0].attr;
        buffer_printf(text, "%s%s@%s", i ? " " : "", sampler->event->name, attr->freq ? "f" : "");
        if (!attr->freq && attr->sample_period >= 103 && attr->sample_period <= 137)
            buffer_add_text(text, "usual");
        else
            buffer_printf(text, "%llu", attr->sample_period);
    }
    return buffer_text(text);
}

const char *planned_notices(struct planned *planned)
{
    struct buffer *text = fresh_text(planned);
    for (size_t i = 0; i < planned->view->notice_count; i++)
        buffer_printf(text, "%s\n", planned->view->notices[i].text);
    return buffer_text(text);
}

static bool has_event(const struct plan_view *view, uint32_t id)
{
    for (size_t i = 0; i < view->event_count; i++)
        if (view->events[i]->id == id)
            return true;
    return false;
}

static size_t count_places(const struct plan_view *view, const struct event *event)
{
    size_t places = 0;
    for (size_t i = 0; i < view->group_count; i++)
        for (size_t member = 0; member < view->groups[i].member_count; member++)
            places += view->groups[i].members[member].event == event && !view->groups[i].rows_only;
    for (size_t i = 0; i < view->sampler_count; i++)
        if (view->samplers[i].event == event && view->samplers[i].counts)
            places += view->samplers[i].part_count;
    return places;
}

static const char *event_fault(const struct plan_view *view, const struct event *event)
{
    const size_t places = count_places(view, event);
    const bool opened = event->status == STATUS_OK && event->source == SOURCE_PERF;
    if (!event->id)
        return "an event has no id";
    if ((event->status == STATUS_OK) != !*event->reason)
        return "a reason does not go with its status";
    if (!opened)
        return places ? "an event that is not opened is in a group" : NULL;
    return places == event->part_count || (event->hidden && !places)
               ? NULL
               : "an event's parts are not counted once each";
}

static const char *group_fault(const struct plan_view *view, const struct plan_group *group)
{
    size_t live = 0;
    for (size_t i = 0; i < group->member_count; i++) {
        const struct plan_member *member = &group->members[i];
        if (member->event && !has_event(view, member->event->id))
            return "a group holds an event that the plan does not";
        if (member->part.attr.pinned && i)
            return "a member that does not lead is pinned";
        live += member->event != NULL;
    }
    if (!group->hardware && group->member_count > 1)
        return "software events share a group";
    return live && group->id ? NULL : "a group is empty, or has no id";
}

const char *planned_fault(const struct plan_view *view)
{
    const char *fault = NULL;
    if (view->event_count > PLAN_MAX_EVENTS || view->sampler_count > PLAN_MAX_SAMPLERS)
        return "a limit is passed";
    if (view->groups[0].members[0].event != view->clock)
        return "the clock is not first";
    for (size_t i = 0; !fault && i < view->event_count; i++)
        fault = event_fault(view, view->events[i]);
    for (size_t i = 0; !fault && i < view->group_count; i++)
        fault = group_fault(view, &view->groups[i]);
    for (size_t i = 0; i < view->sampler_count; i++)
        if (!has_event(view, view->samplers[i].event->id))
            return "a sampler's event is not in the plan";
    for (size_t i = 0; i < view->metric_count; i++)
        for (size_t input = 0; input < view->metrics[i].input_count; input++)
            if (view->metrics[i].inputs[input] && !has_event(view, view->metrics[i].inputs[input]))
                return "a metric's input is not in the plan";
    return fault;
}

void assert_holds(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" does not hold \"%s\"", text, part);
}
