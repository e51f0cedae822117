#include "collect/descriptors/open_spec.h"

#include <sys/param.h>

#include "collect/descriptors/registers.h"
#include "kernel/decode.h"
#include "symbols/symbolizer.h"

/* The three usual rings fit the 516 KiB that any user may lock for each CPU. */
enum {
    TASK_RING = 128 << 10,
    SWITCH_RING = 128 << 10,
    SAMPLE_RING = 128 << 10,
    BUSY_RING = 512 << 10,
    STACK_RING = 4 << 20,
    BANK_MOST = 128 << 20,
    THREAD_RING = 64 << 10,
    THREAD_STACK_RING = 1 << 20,

    SAMPLE_STACK = 32 << 10,
    BLOCK_STACK = 16 << 10, /* switches can be a hundred times as frequent as samples */
    LEAST_STACK = 4 << 10,
    LEAF_STACK = 256, /* finds the caller of a leaf with no frame, which the chain skips */
    STACKS_IN_A_RING = 32,

    USUAL_FREQUENCY = 1000,
    FORMAT_LOST = 1U << 4, /* PERF_FORMAT_LOST, which older headers lack */
};

enum call_graph recipe_call_graph(enum call_graph wanted)
{
    if (wanted != CALL_GRAPH_AUTO && wanted != CALL_GRAPH_DWARF)
        return wanted;
    return symbolizer_register_mask() ? CALL_GRAPH_DWARF : CALL_GRAPH_FP;
}

static void ask_for_callers(struct perf_event_attr *attr, enum call_graph method,
                            uint32_t stack_size)
{
    if (method == CALL_GRAPH_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    if (symbolizer_register_mask()) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user = symbolizer_register_mask();
        attr->sample_stack_user = method == CALL_GRAPH_DWARF ? stack_size : LEAF_STACK;
    }
}

static struct layer_spec software_layer(enum layer_kind kind, enum ring_bank bank, uint64_t config)
{
    const bool records_only = config == PERF_COUNT_SW_DUMMY;
    struct layer_spec spec = {.kind = kind, .bank = bank, .group.member_count = 1};
    spec.group.members[0].part.attr = (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = config,
        .sample_period = !records_only,
        .exclude_kernel = records_only,
        .exclude_hv = records_only,
    };
    return spec;
}

static struct layer_spec tracker_layer(void)
{
    struct layer_spec spec = software_layer(LAYER_TRACKER, BANK_TASKS, PERF_COUNT_SW_DUMMY);
    struct perf_event_attr *attr = &spec.group.members[0].part.attr;
    /* No build_id: it would take the place of the inode, and some kernels then mislabel the
     * records that other tools watching the same process get. */
    attr->task = attr->comm = attr->comm_exec = attr->mmap = attr->mmap2 = 1;
    return spec;
}

static struct layer_spec sampler_layer(const struct plan_sampler *sampler, enum call_graph method)
{
    struct layer_spec spec = {
        .kind = LAYER_SAMPLER,
        .bank = BANK_SAMPLES,
        .role = sampler->role,
        .group = {.id = sampler->id, .member_count = MIN(sampler->part_count, PLAN_MAX_GROUP)},
    };
    for (size_t i = 0; i < spec.group.member_count; i++) {
        spec.group.members[i] = (struct plan_member){sampler->event, sampler->parts[i]};
        struct perf_event_attr *attr = &spec.group.members[i].part.attr;
        /* A clock also fires on an idle CPU, where nothing runs. */
        attr->exclude_idle |= attr->type == PERF_TYPE_SOFTWARE;
        if (sampler->role == SAMPLER_LEADING)
            ask_for_callers(attr, method, SAMPLE_STACK);
        if (sampler->role == SAMPLER_DATA) {
            attr->mmap2 = attr->mmap_data = 1;
            attr->sample_regs_user = REGISTER_MASK_STACK_POINTER;
            attr->sample_type |= attr->sample_regs_user ? PERF_SAMPLE_REGS_USER : 0;
        }
    }
    return spec;
}

static bool copies_stack(const struct perf_event_attr *attr)
{
    return attr->sample_stack_user > LEAF_STACK;
}

static void add_ring_layer(struct recipe *recipe, struct layer_spec spec,
                           const struct plan_view *plan)
{
    size_t size = spec.bank == BANK_TASKS      ? TASK_RING
                  : spec.bank == BANK_SWITCHES ? SWITCH_RING
                                               : SAMPLE_RING;
    for (size_t i = 0; i < spec.group.member_count; i++) {
        struct perf_event_attr *attr = &spec.group.members[i].part.attr;
        decode_prepare(attr);
        attr->read_format = plan->abilities.lost_counts ? FORMAT_LOST : 0;
        const bool usual =
            !attr->sample_period || (attr->freq && attr->sample_freq <= USUAL_FREQUENCY);
        if (copies_stack(attr))
            size = STACK_RING;
        else if (!usual || attr->sample_type & PERF_SAMPLE_CALLCHAIN || attr->context_switch)
            size = BUSY_RING;
    }
    recipe->bank_size[spec.bank] = MAX(recipe->bank_size[spec.bank], size);
    vec_push(&recipe->layers, spec);
}

static bool counts_switch_records(const struct plan_view *plan)
{
    for (size_t i = 0; i < plan->event_count; i++) {
        const struct event *event = plan->events[i];
        if (event->status == STATUS_OK &&
            (event->source == SOURCE_SWITCH_RECORDS || event->source == SOURCE_MIGRATION_RECORDS))
            return true;
    }
    return false;
}

static void add_switch_layers(struct recipe *recipe, const struct plan_view *plan,
                              struct sampling_choice choice)
{
    if (choice.off_cpu || counts_switch_records(plan)) {
        struct layer_spec spec = software_layer(LAYER_SWITCHES, BANK_SWITCHES, PERF_COUNT_SW_DUMMY);
        spec.group.members[0].part.attr.context_switch = 1;
        add_ring_layer(recipe, spec, plan);
    }
    if (choice.off_cpu && plan->abilities.kernel_mode) {
        struct layer_spec spec =
            software_layer(LAYER_BLOCKS, BANK_SAMPLES, PERF_COUNT_SW_CONTEXT_SWITCHES);
        const enum call_graph method = choice.call_graph == CALL_GRAPH_NONE
                                           ? recipe_call_graph(CALL_GRAPH_AUTO)
                                           : choice.call_graph;
        ask_for_callers(&spec.group.members[0].part.attr, method, BLOCK_STACK);
        add_ring_layer(recipe, spec, plan);
    }
}

struct recipe recipe_make(const struct plan_view *plan, struct sampling_choice choice,
                          size_t cpu_count)
{
    struct recipe recipe = {0};
    add_ring_layer(&recipe, tracker_layer(), plan);
    add_switch_layers(&recipe, plan, choice);
    for (size_t i = 0; i < plan->sampler_count; i++)
        add_ring_layer(&recipe, sampler_layer(&plan->samplers[i], choice.call_graph), plan);
    for (size_t i = 1; i <= plan->group_count; i++)
        vec_push(&recipe.layers, (struct layer_spec){.kind = LAYER_COUNTERS,
                                                     .group = plan->groups[i % plan->group_count]});

    recipe.thread_ring_size =
        recipe.bank_size[BANK_SAMPLES] == STACK_RING ? THREAD_STACK_RING : THREAD_RING;
    for (int bank = 0; bank < BANK_COUNT; bank++)
        while (recipe.bank_size[bank] > SAMPLE_RING &&
               recipe.bank_size[bank] * cpu_count > BANK_MOST)
            recipe.bank_size[bank] /= 2;
    return recipe;
}

void recipe_fit_stacks(struct recipe *recipe, size_t ring_size)
{
    const uint32_t most = (uint32_t)MAX(ring_size / STACKS_IN_A_RING, LEAST_STACK);
    vec_each (spec, &recipe->layers)
        for (size_t i = 0; i < spec->group.member_count; i++) {
            struct perf_event_attr *attr = &spec->group.members[i].part.attr;
            attr->sample_stack_user = MIN(attr->sample_stack_user, most);
        }
}

bool layer_copies_stacks(const struct layer_spec *spec)
{
    return copies_stack(&spec->group.members[0].part.attr);
}

bool layer_spec_same(const struct layer_spec *a, const struct layer_spec *b)
{
    const struct perf_event_attr *first = &a->group.members[0].part.attr;
    const struct perf_event_attr *second = &b->group.members[0].part.attr;
    return a->kind == b->kind && a->group.id == b->group.id &&
           (layer_counts(a) || (first->sample_type == second->sample_type &&
                                first->sample_stack_user == second->sample_stack_user));
}
