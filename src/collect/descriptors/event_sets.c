#include "collect/descriptors/event_sets.h"

void layers_init(struct layers *layers, const struct kernel *kernel)
{
    *layers = (struct layers){0};
    fd_budget_init(&layers->descriptors, kernel);
    layers->rings = rings_create(&layers->descriptors);
}

void layers_free(struct layers *layers)
{
    layers->overflowed = false;
    while (layers->all.count)
        layers_remove(layers, layers->all.items[layers->all.count - 1]);
    vec_free(&layers->all);
    map_free(&layers->sources);
    rings_destroy(layers->rings);
}

struct layer *layers_add(struct layers *layers, const struct layer_spec *spec)
{
    struct layer *layer = xcalloc(1, sizeof(*layer));
    layer->spec = *spec;
    layer->unknown_family = tap_create(0, 0);
    layer->unknown_family->inherited = layer->unknown_family->shared = true;
    vec_push(&layers->all, layer);
    return layer;
}

void layers_remove(struct layers *layers, struct layer *layer)
{
    map_each (own, &layer->own)
        layers_destroy_tap(layers, layer, own->pointer);
    vec_each (family, &layer->family_taps)
        layers_destroy_tap(layers, layer, *family);
    map_free(&layer->own);
    map_free(&layer->families);
    vec_free(&layer->family_taps);
    free(layer->unknown_family);

    size_t kept = 0;
    vec_each (entry, &layers->all)
        if (*entry != layer)
            layers->all.items[kept++] = *entry;
    layers->all.count = kept;
    free(layer);
}

struct layer *layers_find(const struct layers *layers, enum layer_kind kind)
{
    vec_each (layer, &layers->all)
        if ((*layer)->spec.kind == kind)
            return *layer;
    return NULL;
}

void layers_retire_members(struct layers *layers, struct layer *layer,
                           const struct plan_group *group)
{
    layer->spec.group = *group;
    for (size_t i = 1; i < group->member_count; i++) {
        if (group->members[i].event)
            continue;
        map_each (own, &layer->own)
            fd_budget_close(&layers->descriptors, &((struct tap *)own->pointer)->slots[i].fd);
        vec_each (family, &layer->family_taps)
            fd_budget_close(&layers->descriptors, &(*family)->slots[i].fd);
    }
}

void layers_drop_family(struct layers *layers, struct layer *layer, struct tap *family)
{
    VEC(uint64_t) threads = {0};
    if (family->users == 1 && layer_family(layer, family->owner) == family && !family->shared)
        vec_push(&threads, family->owner);
    else
        map_each (entry, &layer->families)
            if (entry->pointer == family)
                vec_push(&threads, entry->key);
    vec_each (thread, &threads)
        map_remove(&layer->families, *thread);
    vec_free(&threads);

    for (size_t i = layer->family_taps.count; i-- > 0;)
        if (layer->family_taps.items[i] == family) {
            layer->family_taps.items[i] = layer->family_taps.items[--layer->family_taps.count];
            break;
        }
    layers_destroy_tap(layers, layer, family);
}

void layers_drop_own(struct layers *layers, struct layer *layer, uint32_t owner)
{
    layers_destroy_tap(layers, layer, layer_own(layer, owner));
    map_remove(&layer->own, owner);
}

void layer_join_family(struct layer *layer, uint32_t thread, struct tap *family)
{
    struct tap *before = layer_family(layer, thread);
    if (before)
        before->users--;
    map_put_pointer(&layer->families, thread, family);
    if (family) {
        family->users++;
        family->shared |= family->owner != thread;
    }
}

static void finish_tap(struct layers *layers, const struct layer *layer, struct tap *tap)
{
    if (layer_counts(&layer->spec))
        tap_harvest(tap, &layers->descriptors);
    layers_close_tap(layers, layer, tap);
}

void layers_thread_exited(struct layers *layers, uint32_t thread)
{
    vec_each (entry, &layers->all) {
        struct tap *own = layer_own(*entry, thread);
        struct tap *family = layer_family(*entry, thread);
        if (own)
            finish_tap(layers, *entry, own);
        if (family && --family->users == 0 && family->tracked)
            finish_tap(layers, *entry, family);
    }
    rings_release_thread(layers->rings, thread);
}

void layers_forget(struct layers *layers, uint32_t thread)
{
    vec_each (layer, &layers->all) {
        layers_drop_own(layers, *layer, thread);
        map_remove(&(*layer)->families, thread);
    }
}

void layers_doubt_lineage(struct layers *layers)
{
    vec_each (layer, &layers->all)
        vec_each (entry, &(*layer)->family_taps) {
            struct tap *family = *entry;
            if (family->inherited && family->users) {
                family->shared = true;
                family->tracked = false;
            }
        }
}

static void switch_tap(const struct layers *layers, const struct layer *layer,
                       const struct tap *tap)
{
    const size_t leaders = layer_counts(&layer->spec) ? 1 : tap->count;
    for (size_t i = 0; i < leaders; i++)
        if (tap->slots[i].fd >= 0)
            fd_budget_control(&layers->descriptors, tap->slots[i].fd,
                              layers->paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

static void switch_taps(const struct layers *layers, bool families)
{
    vec_each (entry, &layers->all) {
        const struct layer *layer = *entry;
        if (layer->spec.kind == LAYER_TRACKER)
            continue;
        if (families)
            vec_each (family, &layer->family_taps)
                switch_tap(layers, layer, *family);
        else
            map_each (own, &layer->own)
                switch_tap(layers, layer, own->pointer);
    }
}

void layers_set_paused(struct layers *layers, bool paused)
{
    layers->paused = paused;
    /* A row never counts while its family does not. */
    switch_taps(layers, !paused);
    switch_taps(layers, paused);
}

void layers_end_interval(struct layers *layers)
{
    vec_each (entry, &layers->all) {
        struct layer *layer = *entry;
        size_t kept = 0;
        vec_each (family, &layer->family_taps) {
            tap_reset(*family);
            if ((*family)->users || !(*family)->tracked)
                layer->family_taps.items[kept++] = *family;
            else
                layers_destroy_tap(layers, layer, *family);
        }
        layer->family_taps.count = kept;
        map_each (own, &layer->own)
            tap_reset(own->pointer);
    }
}

uint64_t layers_count_lost(struct layers *layers)
{
    vec_each (entry, &layers->all) {
        if (layer_counts(&(*entry)->spec))
            continue;
        vec_each (family, &(*entry)->family_taps)
            layers->lost += tap_newly_lost(*family, &layers->descriptors);
        map_each (own, &(*entry)->own)
            layers->lost += tap_newly_lost(own->pointer, &layers->descriptors);
    }
    return layers->lost;
}
