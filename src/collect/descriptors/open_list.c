#include "collect/descriptors/open_list.h"

#include <sys/param.h>

#include "base/os/clock.h"
#include "collect/descriptors/registers.h"
#include "collect/syscalls/syscall_sets.h"
#include "kernel/decode.h"
#include "symbols/symbolizer.h"

/* The three usual rings fit the 516 KiB that any user may lock for each CPU. */
enum {
    TASK_RING = 128 << 10,
    WAKEUP_RING = 16 << 10,
    SWITCH_RING = 128 << 10,
    SAMPLE_RING = 128 << 10,
    BUSY_RING = 512 << 10,
    STACK_RING = 4 << 20,
    RING_SET_MOST = 128 << 20,
    THREAD_RING = 64 << 10,
    THREAD_STACK_RING = 1 << 20,

    SAMPLE_STACK = 32 << 10,
    BLOCK_STACK = 16 << 10, /* switches can be a hundred times as frequent as samples */
    WAKE_STACK = 4 << 10,
    WAKE_PERIOD = 5,
    COLUMN_STACK = 4 << 10, /* reaches from an interpreter's helpers to the running function */
    LEAST_STACK = 4 << 10,
    LEAF_STACK = 256, /* finds the caller of a leaf with no frame, which the chain skips */
    STACKS_IN_A_RING = 32,

    USUAL_FREQUENCY = 1000,
    /* At 999 Hz, samples take a second to move through a 1 kHz loop. At 984, they take 60 ms. */
    DETUNE_DIVISOR = 66,
    FORMAT_LOST = 1U << 4, /* PERF_FORMAT_LOST, which older headers lack */
};

enum call_graph call_graph_method(enum call_graph wanted)
{
    if (wanted != CALL_GRAPH_AUTO && wanted != CALL_GRAPH_DWARF)
        return wanted;
    return symbolizer_register_mask() ? CALL_GRAPH_DWARF : CALL_GRAPH_FP;
}

static void ask_for_stack(struct perf_event_attr *attr, uint32_t size)
{
    if (!symbolizer_register_mask())
        return;
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = symbolizer_register_mask();
    attr->sample_stack_user = size;
}

static void ask_for_callers(struct perf_event_attr *attr, enum call_graph method,
                            uint32_t stack_size)
{
    if (method == CALL_GRAPH_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    ask_for_stack(attr, method == CALL_GRAPH_DWARF ? stack_size : LEAF_STACK);
}

static struct event_set_config software_event_set(enum event_set_kind kind, enum ring_set ring_set,
                                                  uint64_t event)
{
    const bool records_only = event == PERF_COUNT_SW_DUMMY;
    struct event_set_config config = {.kind = kind, .ring_set = ring_set, .group.member_count = 1};
    config.group.members[0].part.attr = (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = event,
        .sample_period = !records_only,
        .exclude_kernel = records_only,
        .exclude_hv = records_only,
    };
    return config;
}

static struct event_set_config tracker_event_set(void)
{
    struct event_set_config config =
        software_event_set(SET_TRACKER, RINGS_TASKS, PERF_COUNT_SW_DUMMY);
    struct perf_event_attr *attr = &config.group.members[0].part.attr;
    /* No build_id: it would take the place of the inode, and some kernels then mislabel the
     * records that other tools watching the same process get. */
    attr->task = attr->comm = attr->comm_exec = attr->mmap = attr->mmap2 = 1;
    return config;
}

static struct event_set_config sampler_event_set(const struct plan_sampler *sampler,
                                                 struct sampling_choice choice)
{
    const enum call_graph method = choice.call_graph == CALL_GRAPH_NONE && choice.samples_per_read
                                       ? call_graph_method(CALL_GRAPH_AUTO)
                                       : choice.call_graph;
    struct event_set_config config = {
        .kind = SET_SAMPLER,
        .ring_set = RINGS_SAMPLES,
        .role = sampler->role,
        .counts = sampler->counts,
        .group = {.id = sampler->id, .member_count = MIN(sampler->part_count, PLAN_MAX_GROUP)},
    };
    for (size_t i = 0; i < config.group.member_count; i++) {
        config.group.members[i] =
            (struct plan_member){.event = sampler->event, .part = sampler->parts[i]};
        struct perf_event_attr *attr = &config.group.members[i].part.attr;
        /* A clock also fires on an idle CPU, where nothing runs. */
        attr->exclude_idle |= attr->type == PERF_TYPE_SOFTWARE;
        if (sampler->role == SAMPLER_LEADING)
            ask_for_callers(attr, method, SAMPLE_STACK);
        else if (sampler->role != SAMPLER_DATA && choice.samples_per_read)
            ask_for_stack(attr, COLUMN_STACK);
        if (sampler->role == SAMPLER_LEADING)
            attr->wakeup_events = choice.samples_per_read;
        if (sampler->role == SAMPLER_DATA) {
            attr->mmap2 = attr->mmap_data = 1;
            attr->sample_regs_user = REGISTER_MASK_STACK_POINTER;
            attr->sample_type |= attr->sample_regs_user ? PERF_SAMPLE_REGS_USER : 0;
        }
    }
    return config;
}

static bool copies_stack(const struct perf_event_attr *attr)
{
    return attr->sample_stack_user > LEAF_STACK;
}

static void add_ring_event_set(struct open_list *list, struct event_set_config config,
                               const struct plan_view *plan)
{
    size_t size = config.ring_set == RINGS_TASKS      ? TASK_RING
                  : config.ring_set == RINGS_SWITCHES ? SWITCH_RING
                                                      : SAMPLE_RING;
    for (size_t i = 0; i < config.group.member_count; i++) {
        struct perf_event_attr *attr = &config.group.members[i].part.attr;
        decode_prepare(attr);
        attr->read_format = plan->abilities.lost_counts ? FORMAT_LOST : 0;
        if (attr->pinned)
            attr->read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        const bool usual =
            !attr->sample_period || (attr->freq && attr->sample_freq <= USUAL_FREQUENCY);
        if (copies_stack(attr))
            size = STACK_RING;
        else if (!usual || attr->sample_type & PERF_SAMPLE_CALLCHAIN || attr->context_switch)
            size = BUSY_RING;
    }
    list->ring_size[config.ring_set] = MAX(list->ring_size[config.ring_set], size);
    vec_push(&list->sets, config);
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

static void add_switch_event_sets(struct open_list *list, const struct plan_view *plan,
                                  struct sampling_choice choice)
{
    if (choice.off_cpu || counts_switch_records(plan)) {
        struct event_set_config config =
            software_event_set(SET_SWITCHES, RINGS_SWITCHES, PERF_COUNT_SW_DUMMY);
        config.group.members[0].part.attr.context_switch = 1;
        add_ring_event_set(list, config, plan);
    }
    if (choice.off_cpu && plan->abilities.kernel_mode) {
        struct event_set_config config =
            software_event_set(SET_BLOCKS, RINGS_SAMPLES, PERF_COUNT_SW_CONTEXT_SWITCHES);
        const enum call_graph method = choice.call_graph == CALL_GRAPH_NONE
                                           ? call_graph_method(CALL_GRAPH_AUTO)
                                           : choice.call_graph;
        /* libuv's poll alone has a frame of 15 KiB, and a script's frames lie beyond it. */
        ask_for_callers(&config.group.members[0].part.attr, method,
                        choice.samples_per_read ? SAMPLE_STACK : BLOCK_STACK);
        /* No further record may come for as long as the wait lasts. */
        config.group.members[0].part.attr.wakeup_events = MIN(choice.samples_per_read, 1);
        add_ring_event_set(list, config, plan);
    }
    if (choice.off_cpu && plan->abilities.kernel_mode && choice.wake_tracepoint) {
        struct event_set_config config = {
            .kind = SET_WAKES, .ring_set = RINGS_SAMPLES, .group.member_count = 1};
        struct perf_event_attr *attr = &config.group.members[0].part.attr;
        *attr = (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT,
                                         .config = choice.wake_tracepoint,
                                         .sample_period = WAKE_PERIOD,
                                         .sample_type = PERF_SAMPLE_RAW};
        ask_for_callers(attr, call_graph_method(CALL_GRAPH_AUTO), WAKE_STACK);
        attr->exclude_callchain_kernel = 1;
        add_ring_event_set(list, config, plan);
    }
}

/* Minor faults are counted once they are served, when the page has a size. A kernel that counts
 * lost records is new enough to give that. */
static void add_faults(struct open_list *list, const struct plan_view *plan, uint32_t period)
{
    struct event_set_config config =
        software_event_set(SET_FAULTS, RINGS_SAMPLES, PERF_COUNT_SW_PAGE_FAULTS_MIN);
    struct perf_event_attr *attr = &config.group.members[0].part.attr;
    attr->sample_period = config.reopenings = period;
    attr->exclude_kernel = attr->exclude_hv = !plan->abilities.kernel_mode;
    attr->sample_type =
        PERF_SAMPLE_ADDR | (plan->abilities.lost_counts ? PERF_SAMPLE_DATA_PAGE_SIZE : 0);
    ask_for_callers(attr, call_graph_method(CALL_GRAPH_AUTO), BLOCK_STACK);
    add_ring_event_set(list, config, plan);
}

/* The rings keep their sizes while the wake-up event is closed, so that the tracker stays open. */
static void add_wakeup(struct open_list *list, const struct plan_view *plan,
                       struct sampling_choice choice)
{
    struct event_set_config config = tracker_event_set();
    config.ring_set = RINGS_WAKEUP;
    if (choice.wakeup == WAKEUP_OPEN) {
        add_ring_event_set(list, config, plan);
        list->sets.items[list->sets.count - 1].group.members[0].part.attr.read_format = 0;
    }
    if (choice.wakeup != WAKEUP_NONE)
        list->ring_size[RINGS_WAKEUP] = WAKEUP_RING;
    if (choice.wakeup != WAKEUP_NONE && choice.launched)
        list->ring_size[RINGS_TASKS] = BUSY_RING;
}

/* This comes after the rings are sized, since the samples in a second stay as many. */
static void tune_rate(struct event_set_config *config, unsigned boost)
{
    config->boost = event_set_is_timer(config) ? MAX(boost, 1) : 1;
    for (size_t i = 0; i < config->group.member_count; i++) {
        struct perf_event_attr *attr = &config->group.members[i].part.attr;
        if (!attr->freq) {
            attr->sample_period /= config->boost;
            continue;
        }
        attr->sample_freq *= config->boost;
        attr->sample_freq -= attr->sample_freq / DETUNE_DIVISOR;
    }
}

struct open_list open_list_make(const struct plan_view *plan, struct sampling_choice choice,
                                size_t cpu_count)
{
    struct open_list list = {0};
    add_ring_event_set(&list, tracker_event_set(), plan);
    add_wakeup(&list, plan, choice);
    add_switch_event_sets(&list, plan, choice);
    if (choice.faults)
        add_faults(&list, plan, choice.fault_period);
    if (choice.syscalls)
        syscall_sets_add(&list, choice.tracepoints);
    for (size_t i = 0; i < plan->sampler_count; i++)
        add_ring_event_set(&list, sampler_event_set(&plan->samplers[i], choice), plan);
    vec_each (config, &list.sets)
        tune_rate(config, choice.boost);
    for (size_t i = 1; i <= plan->group_count; i++)
        vec_push(&list.sets,
                 (struct event_set_config){.kind = SET_COUNTERS,
                                           .group = plan->groups[i % plan->group_count]});

    list.thread_ring_size =
        list.ring_size[RINGS_SAMPLES] == STACK_RING ? THREAD_STACK_RING : THREAD_RING;
    for (int ring_set = 0; ring_set < RING_SET_COUNT; ring_set++)
        while (list.ring_size[ring_set] > SAMPLE_RING &&
               list.ring_size[ring_set] * cpu_count > RING_SET_MOST)
            list.ring_size[ring_set] /= 2;
    return list;
}

void open_list_fit_stacks(struct open_list *list, const struct rings *rings)
{
    vec_each (config, &list->sets) {
        const size_t per_cpu = rings_size(rings, config->ring_set);
        const size_t ring_size = per_cpu ? per_cpu : list->thread_ring_size;
        const uint32_t most = (uint32_t)MAX(ring_size / STACKS_IN_A_RING, LEAST_STACK);
        for (size_t i = 0; i < config->group.member_count; i++) {
            struct perf_event_attr *attr = &config->group.members[i].part.attr;
            attr->sample_stack_user = MIN(attr->sample_stack_user, most);
        }
    }
}

bool event_set_copies_stacks(const struct event_set_config *config)
{
    return copies_stack(&config->group.members[0].part.attr);
}

bool event_set_is_wakeup(const struct event_set_config *config)
{
    return config->kind == SET_TRACKER && config->ring_set == RINGS_WAKEUP;
}

bool event_set_is_timer(const struct event_set_config *config)
{
    const struct perf_event_attr *attr = &config->group.members[0].part.attr;
    return config->kind == SET_SAMPLER && attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static uint64_t timer_frequency(const struct event_set_config *config)
{
    const struct perf_event_attr *attr = &config->group.members[0].part.attr;
    return attr->freq ? attr->sample_freq : NS_PER_S / attr->sample_period;
}

double event_set_timer_rate(const struct event_set_config *config)
{
    return (double)timer_frequency(config);
}

bool event_set_has_usual_rate(const struct event_set_config *config)
{
    return timer_frequency(config) <= USUAL_FREQUENCY;
}

unsigned event_set_most_boost(const struct event_set_config *config, const struct machine *machine)
{
    const long long allowed = machine_setting(machine, "perf_event_max_sample_rate", INT32_MAX);
    const uint64_t most = (uint64_t)MIN(MAX(allowed, 0) / 2, SAMPLER_BOOST * USUAL_FREQUENCY);
    const uint64_t boost = most / MAX(timer_frequency(config), 1);
    return (unsigned)MAX(MIN(boost, SAMPLER_BOOST), 1);
}

bool event_set_config_same(const struct event_set_config *a, const struct event_set_config *b)
{
    const struct perf_event_attr *first = &a->group.members[0].part.attr;
    const struct perf_event_attr *second = &b->group.members[0].part.attr;
    return a->kind == b->kind && a->group.id == b->group.id && a->boost == b->boost &&
           a->ring_set == b->ring_set && a->reopenings == b->reopenings &&
           (a->kind == SET_COUNTERS || (first->sample_type == second->sample_type &&
                                        first->wakeup_events == second->wakeup_events &&
                                        first->sample_stack_user == second->sample_stack_user));
}
