#include "collect/emit_plan.h"

#include <math.h>
#include <string.h>

#include "base/os/clock.h"

static bool plan_has_event(const struct plan_view *plan, const struct event *event)
{
    for (size_t i = 0; i < plan->event_count; i++)
        if (plan->events[i] == event)
            return true;
    return false;
}

static void emit_events(struct emitted_plan *emitted, struct analyser_queue *queue,
                        const struct plan_view *plan)
{
    __typeof__(emitted->events) before = emitted->events;
    emitted->events = (__typeof__(before)){0};
    vec_each (old, &before)
        if (!plan_has_event(plan, old->event))
            queue_add_record(queue, RECORD_EVENT_REMOVED)->event.id = old->event->id;
    for (size_t i = 0; i < plan->event_count; i++) {
        const struct event *event = plan->events[i];
        struct emitted_event entry = {.event = event, .count = NAN};
        vec_each (old, &before)
            entry = old->event == event ? *old : entry;
        vec_push(&emitted->events, entry);
        queue_add_record(queue, RECORD_EVENT)->event = (struct event_record){
            .id = event->id,
            .name = queue_copy_text(queue, event->name),
            .canonical = queue_copy_text(queue, event->canonical),
            .unit = queue_copy_text(queue, event->unit),
            .status = event->status,
            .reason = queue_copy_text(queue, event->reason),
            .user_only = event->user_only,
            .hardware = event->hardware,
            .hidden = event->hidden,
            .fractional = event->scale != (double)(uint64_t)event->scale,
        };
    }
    vec_free(&before);
}

static void emit_metrics(struct emitted_plan *emitted, struct analyser_queue *queue,
                         const struct plan_view *plan)
{
    vec_each_pointer (name, &emitted->metrics) {
        bool stays = false;
        for (size_t i = 0; i < plan->metric_count; i++)
            stays |= strcmp(plan->metrics[i].name, name) == 0;
        if (!stays)
            queue_add_record(queue, RECORD_METRIC_REMOVED)->metric.name =
                queue_copy_text(queue, name);
        free(name);
    }
    emitted->metrics.count = 0;
    for (size_t i = 0; i < plan->metric_count; i++) {
        const struct plan_metric *metric = &plan->metrics[i];
        vec_push(&emitted->metrics, xstrdup(metric->name));
        queue_add_record(queue, RECORD_METRIC)->metric = (struct metric_record){
            .name = queue_copy_text(queue, metric->name),
            .set = queue_copy_text(queue, metric->set),
            .label = queue_copy_text(queue, metric->label),
            .help = queue_copy_text(queue, metric->help),
            .unit = metric->unit,
            .formula = queue_copy_text(queue, metric->formula),
            .inputs = queue_copy(queue, metric->inputs, metric->input_count * sizeof(uint32_t)),
            .input_count = metric->input_count,
        };
    }
}

static void emit_notices(struct emitted_plan *emitted, struct notices *notices,
                         const struct plan_view *plan)
{
    vec_each_pointer (key, &emitted->notice_keys) {
        bool stays = false;
        for (size_t i = 0; i < plan->notice_count; i++)
            stays |= strcmp(plan->notices[i].key, key) == 0;
        if (!stays)
            notices_set(notices, key, NULL);
        free(key);
    }
    emitted->notice_keys.count = 0;
    for (size_t i = 0; i < plan->notice_count; i++) {
        vec_push(&emitted->notice_keys, xstrdup(plan->notices[i].key));
        notices_set(notices, plan->notices[i].key, plan->notices[i].text);
    }
}

static bool measures_time(const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_HARDWARE)
        return (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static void emit_sampling(struct emitted_plan *emitted, struct analyser_queue *queue,
                          const struct plan_view *plan, struct sampling_record sampling)
{
    uint32_t events[PLAN_MAX_SAMPLERS];
    emitted->leading = NULL;
    emitted->samples_all_time = false;
    emitted->sample_period_ns = 0;
    for (size_t i = 0; i < plan->sampler_count; i++) {
        const struct plan_sampler *sampler = &plan->samplers[i];
        const struct perf_event_attr *attr = &sampler->parts[0].attr;
        if (sampler->role == SAMPLER_DATA)
            sampling.data_event = sampler->event->id;
        else if (sampling.event_count < COUNT_OF(events))
            events[sampling.event_count++] = sampler->event->id;
        if (sampler->role != SAMPLER_LEADING)
            continue;
        *(attr->freq ? &sampling.frequency : &sampling.period) = attr->sample_period;
        sampling.user_only = sampler->user_only;
        sampling.precision_known = true;
        sampling.precision = attr->type == PERF_TYPE_SOFTWARE ? 0 : attr->precise_ip;
        emitted->leading = sampler->event;
        if (measures_time(attr) && !attr->exclude_user)
            emitted->sample_period_ns = attr->freq                 ? NS_PER_S / attr->sample_freq
                                        : sampler->event->hardware ? 0
                                                                   : attr->sample_period;
        emitted->samples_all_time =
            measures_time(attr) && !attr->exclude_kernel && !attr->exclude_user;
    }
    emitted->sample_period = sampling.period;
    if (!emitted->leading)
        sampling.call_graph = CALL_GRAPH_NONE;
    sampling.events = queue_copy(queue, events, sampling.event_count * sizeof(events[0]));
    queue_add_record(queue, RECORD_SAMPLING)->sampling = sampling;
}

void emit_plan(struct emitted_plan *emitted, struct analyser_queue *queue, struct notices *notices,
               const struct plan_view *plan, struct sampling_record sampling)
{
    emitted->clock = plan->clock;
    emit_events(emitted, queue, plan);
    emit_metrics(emitted, queue, plan);
    emit_sampling(emitted, queue, plan, sampling);
    emit_notices(emitted, notices, plan);
}

double emitted_plan_count(const struct emitted_plan *emitted, const struct event *event)
{
    vec_each (entry, &emitted->events)
        if (entry->event == event)
            return entry->count;
    return NAN;
}

void emitted_plan_free(struct emitted_plan *emitted)
{
    vec_each_pointer (name, &emitted->metrics)
        free(name);
    vec_each_pointer (key, &emitted->notice_keys)
        free(key);
    vec_free(&emitted->metrics);
    vec_free(&emitted->notice_keys);
    vec_free(&emitted->events);
}
