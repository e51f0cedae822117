#include "collect/harvest.h"

static bool may_have_run(const struct watch *watch, uint32_t serial)
{
    const struct tap *clock = layer_row(watch->layers.clock, serial);
    if (!clock)
        clock = layer_family(watch->layers.clock, serial);
    return !clock || clock == watch->layers.clock->unknown_family || clock->advanced;
}

/* Rows before families, so that a family's count includes all that its rows hold. */
static void harvest_layer(struct watch *watch, const struct layer *layer)
{
    const bool all = layer == watch->layers.clock;
    map_each (own, &layer->own)
        if (all || may_have_run(watch, (uint32_t)own->key))
            tap_harvest(own->pointer, &watch->layers.descriptors);
    vec_each (family, &layer->family_taps)
        if (all || (*family)->shared || may_have_run(watch, (*family)->owner))
            tap_harvest(*family, &watch->layers.descriptors);
}

void harvest_threads(struct watch *watch)
{
    harvest_layer(watch, watch->layers.clock);
    vec_each (layer, &watch->layers.all)
        if (layer_counts(&(*layer)->spec) && *layer != watch->layers.clock)
            harvest_layer(watch, *layer);
    harvest_classify(watch);
}

void harvest_classify(struct watch *watch)
{
    const struct layer *tracker = layers_find(&watch->layers, LAYER_TRACKER);
    vec_each (entry, &watch->tasks.threads) {
        struct thread *thread = *entry;
        const bool active = may_have_run(watch, thread->serial);
        const bool has_row = layer_row(watch->layers.clock, thread->serial);
        const bool counted = has_row || !active;
        thread->changed |= thread->counted != counted;
        thread->counted = counted;
        thread->activity.ran |= has_row && active;
        if (active && !layer_family(tracker, thread->serial))
            thread->process->unwatched = true;
    }
}
