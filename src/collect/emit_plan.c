#include "collect/emit_plan.h"

#include <string.h>

#include "base/os/clock.h"

static bool plan_has_event(const struct plan_view *plan, const struct event *event)
{
    for (size_t i = 0; i < plan->event_count; i++)
        if (plan->events[i] == event)
            return true;
    return false;
}

static void declare_events(struct declared *declared, struct feed *feed,
                           const struct plan_view *plan)
{
    __typeof__(declared->events) before = declared->events;
    declared->events = (__typeof__(before)){0};
    vec_each (old, &before)
        if (!plan_has_event(plan, old->event))
            feed_add_record(feed, RECORD_EVENT_REMOVED)->event.id = old->event->id;
    for (size_t i = 0; i < plan->event_count; i++) {
        const struct event *event = plan->events[i];
        struct declared_event entry = {.event = event};
        vec_each (old, &before)
            entry = old->event == event ? *old : entry;
        vec_push(&declared->events, entry);
        feed_add_record(feed, RECORD_EVENT)->event = (struct event_record){
            .id = event->id,
            .name = feed_copy_text(feed, event->name),
            .canonical = feed_copy_text(feed, event->canonical),
            .unit = feed_copy_text(feed, event->unit),
            .status = event->status,
            .reason = feed_copy_text(feed, event->reason),
            .user_only = event->user_only,
            .hardware = event->hardware,
            .hidden = event->hidden,
            .fractional = event->scale != (double)(uint64_t)event->scale,
        };
    }
    vec_free(&before);
}

static void declare_metrics(struct declared *declared, struct feed *feed,
                            const struct plan_view *plan)
{
    vec_each (name, &declared->metrics) {
        bool stays = false;
        for (size_t i = 0; i < plan->metric_count; i++)
            stays |= strcmp(plan->metrics[i].name, *name) == 0;
        if (!stays)
            feed_add_record(feed, RECORD_METRIC_REMOVED)->metric.name = feed_copy_text(feed, *name);
        free(*name);
    }
    declared->metrics.count = 0;
    for (size_t i = 0; i < plan->metric_count; i++) {
        const struct plan_metric *metric = &plan->metrics[i];
        vec_push(&declared->metrics, xstrdup(metric->name));
        feed_add_record(feed, RECORD_METRIC)->metric = (struct metric_record){
            .name = feed_copy_text(feed, metric->name),
            .set = feed_copy_text(feed, metric->set),
            .label = feed_copy_text(feed, metric->label),
            .help = feed_copy_text(feed, metric->help),
            .unit = metric->unit,
            .formula = feed_copy_text(feed, metric->formula),
            .inputs = feed_copy(feed, metric->inputs, metric->input_count * sizeof(uint32_t)),
            .input_count = metric->input_count,
        };
    }
}

static void declare_notices(struct declared *declared, struct notices *notices,
                            const struct plan_view *plan)
{
    vec_each (key, &declared->notice_keys) {
        bool stays = false;
        for (size_t i = 0; i < plan->notice_count; i++)
            stays |= strcmp(plan->notices[i].key, *key) == 0;
        if (!stays)
            notices_set(notices, *key, NULL);
        free(*key);
    }
    declared->notice_keys.count = 0;
    for (size_t i = 0; i < plan->notice_count; i++) {
        vec_push(&declared->notice_keys, xstrdup(plan->notices[i].key));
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

static void declare_sampling(struct declared *declared, struct feed *feed,
                             const struct plan_view *plan, struct sampling_choice choice)
{
    uint32_t events[PLAN_MAX_SAMPLERS];
    struct sampling_record sampling = {.off_cpu = choice.off_cpu,
                                       .waits_estimated =
                                           choice.off_cpu && !plan->abilities.kernel_mode};
    declared->leading = NULL;
    declared->samples_all_time = false;
    declared->sample_period_ns = 0;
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
        sampling.call_graph = choice.call_graph;
        declared->leading = sampler->event;
        if (measures_time(attr) && !attr->exclude_user)
            declared->sample_period_ns = attr->freq                 ? NS_PER_S / attr->sample_freq
                                         : sampler->event->hardware ? 0
                                                                    : attr->sample_period;
        declared->samples_all_time =
            measures_time(attr) && !attr->exclude_kernel && !attr->exclude_user;
    }
    sampling.events = feed_copy(feed, events, sampling.event_count * sizeof(events[0]));
    feed_add_record(feed, RECORD_SAMPLING)->sampling = sampling;
}

void declare_plan(struct declared *declared, struct watch *watch, const struct plan_view *plan,
                  struct sampling_choice choice)
{
    declared->clock = plan->clock;
    declare_events(declared, watch->feed, plan);
    declare_metrics(declared, watch->feed, plan);
    declare_sampling(declared, watch->feed, plan, choice);
    declare_notices(declared, &watch->notices, plan);
}

void declared_free(struct declared *declared)
{
    vec_each (name, &declared->metrics)
        free(*name);
    vec_each (key, &declared->notice_keys)
        free(*key);
    vec_free(&declared->metrics);
    vec_free(&declared->notice_keys);
    vec_free(&declared->events);
}
