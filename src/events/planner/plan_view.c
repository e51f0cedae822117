#include "events/planner/plan_view.h"

static bool same_sampler(const struct sampler *a, const struct sampler *b)
{
    bool same = a->role == b->role && a->resolved == b->resolved;
    for (size_t i = 0; same && i < a->part_count; i++) {
        const struct perf_event_attr *x = &a->parts[i].attr;
        const struct perf_event_attr *y = &b->parts[i].attr;
        same = x->freq == y->freq && x->sample_period == y->sample_period &&
               x->pinned == y->pinned && x->precise_ip == y->precise_ip;
    }
    return same;
}

void plan_view_label(struct view_storage *out, struct revision *revision,
                     const struct revision *previous)
{
    vec_each (use, &revision->uses) {
        struct event *event = &use->resolved->event;
        event->id = event->id ? event->id : ++out->last_event_id;
        const struct listed_event *listed = plan_inputs_listed(&revision->inputs, use->resolved);
        if (!use->name)
            use->name = listed && listed->name ? listed->name : event->name;
        event->name = use->name;
        event->hidden = use->level != USE_SHOWN;
    }
    vec_each (group, &revision->groups)
        group->id = group->id ? group->id : ++out->last_group_id;
    vec_each (sampler, &revision->samplers) {
        vec_each (old, &previous->samplers)
            sampler->id = same_sampler(sampler, old) ? old->id : sampler->id;
        sampler->id = sampler->id ? sampler->id : ++out->last_sampler_id;
    }
}

static void publish_metric(struct view_storage *out, const struct revision *revision,
                           struct bound_metric *bound)
{
    const struct metric *metric = bound->metric;
    for (size_t i = 0; i < bound->name_count; i++) {
        if (bound->if_sampled && !revision_sampler(revision, bound->inputs[i]))
            return;
        bound->input_ids[i] = bound->inputs[i] ? bound->inputs[i]->event.id : 0;
    }
    vec_push(&out->metrics, (struct plan_metric){.name = metric->name,
                                                 .set = bound->set,
                                                 .label = metric->label,
                                                 .help = metric->help,
                                                 .unit = metric->unit,
                                                 .formula = metric->text,
                                                 .inputs = bound->input_ids,
                                                 .input_count = bound->name_count});
}

void plan_view_update(struct view_storage *out, struct revision *revision)
{
    for (size_t i = 0; i < revision->uses.count; i++)
        out->events[i] = &revision->uses.items[i].resolved->event;
    vec_each (sampler, &revision->samplers)
        out->samplers[sampler - revision->samplers.items] =
            (struct plan_sampler){.id = sampler->id,
                                  .role = sampler->role,
                                  .event = &sampler->resolved->event,
                                  .parts = sampler->parts,
                                  .part_count = sampler->part_count,
                                  .counts = sampler->counts,
                                  .user_only = sampler->parts[0].attr.exclude_kernel};
    out->metrics.count = 0;
    vec_each (bound, &revision->metrics)
        publish_metric(out, revision, bound);
    out->view = (struct plan_view){.events = out->events,
                                   .event_count = revision->uses.count,
                                   .groups = revision->groups.items,
                                   .group_count = revision->groups.count,
                                   .samplers = out->samplers,
                                   .sampler_count = revision->samplers.count,
                                   .metrics = out->metrics.items,
                                   .metric_count = out->metrics.count,
                                   .notices = revision->notices.items,
                                   .notice_count = revision->notices.count,
                                   .clock = &revision->clock->event,
                                   .fits = revision->fits,
                                   .conditions = revision->inputs.conditions,
                                   .abilities = out->view.abilities};
}
