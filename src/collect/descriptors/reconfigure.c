#include "collect/descriptors/reconfigure.h"

#include <errno.h>

#include "collect/rings/ring_dispatch.h"
#include "collect/tasks/attach.h"
#include "kernel/open_error.h"

/* Leaves descriptors for the events that would write to the rings. */
enum {
    DESCRIPTORS_FOR_EACH_RING = 3
};

static const struct layer_spec *find_spec(const struct recipe *recipe, const struct layer *layer)
{
    vec_each (spec, &recipe->layers)
        if (layer_spec_same(spec, &layer->spec))
            return spec;
    return NULL;
}

static bool is_open(const struct layers *layers, const struct layer_spec *spec)
{
    vec_each (layer, &layers->all)
        if (layer_spec_same(spec, &(*layer)->spec))
            return true;
    return false;
}

bool arrange_lacks_cpus(const struct watch *watch)
{
    struct cpuset online;
    machine_online_cpus(watch->machine, &online);
    for (int cpu = -1; (cpu = cpuset_next(&online, cpu)) >= 0;)
        if (!cpuset_has(&watch->layers.cpus, cpu))
            return true;
    return false;
}

static void close_bank(struct watch *watch, enum ring_bank bank)
{
    struct layers *layers = &watch->layers;
    for (size_t i = layers->all.count; i-- > 0;) {
        struct layer *layer = layers->all.items[i];
        if (layer_counts(&layer->spec) || layer->spec.bank != bank)
            continue;
        layers_remove(layers, layer);
        watch->activity.switches_lost |= bank == BANK_SWITCHES;
        if (bank == BANK_TASKS)
            watch_lose_tasks(watch);
    }
    rings_close_bank(layers->rings, bank);
}

static int arrange_banks(struct arrangement *arrangement, struct watch *watch, bool rebuild)
{
    struct layers *layers = &watch->layers;
    const size_t *sizes = arrangement->recipe.bank_size;
    for (enum ring_bank bank = 0; bank < BANK_COUNT; bank++)
        if (rebuild || sizes[bank] != arrangement->asked_size[bank]) {
            close_bank(watch, bank);
            arrangement->asked_size[bank] = 0;
        }
    size_t rings = 0;
    for (enum ring_bank bank = 0; bank < BANK_COUNT; bank++)
        rings += sizes[bank] && !arrangement->asked_size[bank] ? cpuset_count(&layers->cpus) : 0;
    int result =
        rings * DESCRIPTORS_FOR_EACH_RING > fd_budget_spare(&layers->descriptors) ? -EMFILE : 0;
    for (enum ring_bank bank = 0; bank < BANK_COUNT; bank++) {
        if (result == 0 && sizes[bank] && !arrangement->asked_size[bank])
            result = rings_open_bank(layers->rings, bank, &layers->cpus, sizes[bank]);
        arrangement->asked_size[bank] = sizes[bank];
    }
    return result;
}

static void drop_stale(struct layers *layers, const struct recipe *recipe, bool counters)
{
    for (size_t i = layers->all.count; i-- > 0;) {
        struct layer *layer = layers->all.items[i];
        const struct layer_spec *spec = find_spec(recipe, layer);
        if (layer_counts(&layer->spec) != counters)
            continue;
        if (!spec)
            layers_remove(layers, layer);
        else if (counters)
            layers_retire_members(layers, layer, &spec->group);
    }
}

/* Meanwhile the families' counters take over, so the totals stay whole. */
static void close_hardware_rows(struct layers *layers)
{
    vec_each (layer, &layers->all) {
        if (!(*layer)->spec.group.hardware)
            continue;
        map_each (own, &(*layer)->own) {
            tap_harvest(own->pointer, &layers->descriptors);
            layers_close_tap(layers, *layer, own->pointer);
        }
    }
}

static void add_layers(struct watch *watch, const struct recipe *recipe)
{
    struct layers *layers = &watch->layers;
    vec_each (spec, &recipe->layers) {
        if (is_open(layers, spec))
            continue;
        struct layer *layer = layers_add(layers, spec);
        layer->attaching = true;
        layer->warming = watch->measuring;
    }
    if (!layers->clock)
        layers->clock = layers->all.items[layers->all.count - 1];
}

bool arrange_begin(struct arrangement *arrangement, struct watch *watch, struct cpus *cpus,
                   const struct plan_view *plan, struct sampling_choice choice, struct error *err)
{
    struct layers *layers = &watch->layers;
    const bool more_cpus = arrange_lacks_cpus(watch);
    struct cpuset online;
    machine_online_cpus(watch->machine, &online);
    for (int cpu = -1; (cpu = cpuset_next(&online, cpu)) >= 0;)
        cpuset_add(&layers->cpus, cpu);

    intake_drain(watch);
    arrangement->recipe = recipe_make(plan, choice, cpuset_count(&layers->cpus));
    arrangement->fits = plan->fits;
    layers->thread_ring_size = arrangement->recipe.thread_ring_size;
    /* Without banks, threads get rings of their own. CPUs have no such way out. */
    const int result = arrange_banks(arrangement, watch, more_cpus);
    const size_t ring_size = rings_bank_size(layers->rings, BANK_SAMPLES);
    recipe_fit_stacks(&arrangement->recipe, ring_size ? ring_size : layers->thread_ring_size);
    drop_stale(layers, &arrangement->recipe, false);
    if (layers->pin_rows != plan->fits && !cpus)
        close_hardware_rows(layers);

    add_layers(watch, &arrangement->recipe);
    if (!cpus)
        return attach_layers(watch, err);
    if (result < 0)
        return open_error_explain(watch->machine, (struct perf_place){0, -1, -1}, -result, err);
    return cpus_attach(cpus, watch, err);
}

void arrange_finish(struct arrangement *arrangement, struct watch *watch)
{
    struct layers *layers = &watch->layers;
    const bool repin = layers->pin_rows != arrangement->fits && !watch_is_per_cpu(watch);
    layers->pin_rows = arrangement->fits;
    drop_stale(layers, &arrangement->recipe, true);
    vec_free(&arrangement->recipe.layers);
    vec_each (layer, &layers->all) {
        (*layer)->warming = false;
        for (size_t i = 0; repin && (*layer)->spec.group.hardware && i < watch->tasks.threads.count;
             i++)
            layers_drop_own(layers, *layer, watch->tasks.threads.items[i]->serial);
    }
    vec_each (thread, &watch->tasks.threads)
        if (layer_own(layers->clock, (*thread)->serial))
            watch_want_row(watch, *thread);
}
