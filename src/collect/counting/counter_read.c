#include "collect/counting/counter_read.h"

static bool may_have_run(const struct watch *watch, uint32_t serial)
{
    const struct tap *clock = layer_row(watch->layers.clock, serial);
    if (!clock)
        clock = layer_family(watch->layers.clock, serial);
    return !clock || clock == watch->layers.clock->unknown_family || clock->advanced;
}

/* A family can be older than its owner's row, so its own clock has a say too. */
static bool may_have_moved(const struct watch *watch, const struct tap *family)
{
    const struct tap *clock = layer_family(watch->layers.clock, family->owner);
    return may_have_run(watch, family->owner) || (clock && clock->advanced);
}

static void harvest_families(struct watch *watch, const struct layer *layer, bool unconditional)
{
    vec_each (entry, &layer->family_taps) {
        struct tap *family = *entry;
        const bool always =
            family->shared || layer == watch->layers.clock || layer->warming || !watch->measuring;
        if (unconditional ? always : !always && may_have_moved(watch, family))
            tap_harvest(family, &watch->layers.descriptors);
    }
}

/* Each family is read before its rows. The other way round, what a thread did between the two
 * reads would count as unattributed now, and again in its row later. */
void harvest_threads(struct watch *watch)
{
    const struct layers *layers = &watch->layers;
    harvest_families(watch, layers->clock, true);
    vec_each (layer, &layers->all)
        if (layer_counts(&(*layer)->spec) && *layer != layers->clock)
            harvest_families(watch, *layer, true);
    map_each (own, &layers->clock->own)
        tap_harvest(own->pointer, &layers->descriptors);
    vec_each (layer, &layers->all) {
        if (!layer_counts(&(*layer)->spec) || *layer == layers->clock)
            continue;
        harvest_families(watch, *layer, false);
        map_each (own, &(*layer)->own)
            if (may_have_run(watch, (uint32_t)own->key))
                tap_harvest(own->pointer, &layers->descriptors);
    }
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
        if (active && !layer_family(tracker, thread->serial) &&
            layer_covers(watch->layers.clock, thread->serial))
            thread->process->unwatched = true;
    }
}
