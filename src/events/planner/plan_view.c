#include "events/planner/plan_view.h"

#include <string.h>

static bool same_sampler(const struct sampler *a, const struct sampler *b)
{
    bool same = a->role == b->role && a->spec == b->spec;
    for (size_t i = 0; same && i < a->part_count; i++) {
        const struct perf_event_attr *x = &a->parts[i].attr;
        const struct perf_event_attr *y = &b->parts[i].attr;
        same = x->freq == y->freq && x->sample_period == y->sample_period &&
               x->pinned == y->pinned && x->precise_ip == y->precise_ip;
    }
    return same;
}

static void publish_samplers(struct publication *publication, struct draft *draft,
                             const struct draft *previous)
{
    struct plan_sampler *out = publication->samplers;
    vec_each (sampler, &draft->samplers) {
        vec_each (old, &previous->samplers)
            sampler->id = same_sampler(sampler, old) ? old->id : sampler->id;
        sampler->id = sampler->id ? sampler->id : ++publication->last_sampler_id;
        *out++ = (struct plan_sampler){.id = sampler->id,
                                       .role = sampler->role,
                                       .event = &sampler->spec->event,
                                       .parts = sampler->parts,
                                       .part_count = sampler->part_count,
                                       .user_only = sampler->parts[0].attr.exclude_kernel};
    }
}

static void publish_metric(struct publication *publication, const struct draft *draft,
                           struct bound_metric *bound)
{
    const struct metric *metric = bound->metric;
    const size_t count = formula_name_count(metric->formula);
    for (size_t i = 0; i < count; i++) {
        if (bound->if_sampled && !draft_sampler(draft, bound->inputs[i]))
            return;
        bound->input_ids[i] = bound->inputs[i] ? bound->inputs[i]->event.id : 0;
    }
    vec_push(&publication->metrics, (struct plan_metric){.name = metric->name,
                                                         .set = bound->set,
                                                         .label = metric->label,
                                                         .help = metric->help,
                                                         .unit = metric->unit,
                                                         .formula = metric->text,
                                                         .inputs = bound->input_ids,
                                                         .input_count = count});
}

void publication_update(struct publication *publication, struct draft *draft,
                        const struct draft *previous)
{
    for (size_t i = 0; i < draft->use_count; i++) {
        draft->uses[i].spec->event.hidden = !draft->uses[i].visible;
        publication->events[i] = &draft->uses[i].spec->event;
    }
    vec_each (group, &draft->groups)
        group->id = group->id ? group->id : ++publication->last_group_id;
    publish_samplers(publication, draft, previous);
    publication->metrics.count = 0;
    vec_each (bound, &draft->metrics)
        publish_metric(publication, draft, bound);
    publication->notices.count = 0;
    vec_each (notice, &draft->notices)
        vec_push(&publication->notices, (struct plan_notice){notice->key, notice->text});

    publication->view = (struct plan_view){.events = publication->events,
                                           .event_count = draft->use_count,
                                           .groups = draft->groups.items,
                                           .group_count = draft->groups.count,
                                           .samplers = publication->samplers,
                                           .sampler_count = draft->samplers.count,
                                           .metrics = publication->metrics.items,
                                           .metric_count = publication->metrics.count,
                                           .notices = publication->notices.items,
                                           .notice_count = publication->notices.count,
                                           .clock = &draft->clock->event,
                                           .fits = draft->fits,
                                           .abilities = publication->view.abilities};
}

void publication_free(struct publication *publication)
{
    vec_free(&publication->metrics);
    vec_free(&publication->notices);
}
