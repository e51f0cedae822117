#include "tests/support/scripted/scripted_events.h"

#include <errno.h>
#include <string.h>

#include "base/os/clock.h"

enum {
    INTEL_SLOTS = 0x400,
    FORMAT_LOST = 1 << 4,
    MOST_SAMPLE_RATE = 100000,
    TURNS = 2520, /* in each run; it divides evenly among up to ten groups */
};

struct counters {
    unsigned general;
    unsigned fixed; /* a bit for each that is taken */
};

static bool is_slots_metric(const struct scripted_event *event)
{
    return event->core && event->core->fixed[3] == INTEL_SLOTS && (event->code & 0xf8ff) == 0x8000;
}

static bool take_counter(struct counters *used, const struct scripted_event *event)
{
    if (!event->core || is_slots_metric(event))
        return true;
    for (unsigned i = 0; i < SCRIPTED_FIXED; i++) {
        if (event->code && event->core->fixed[i] == event->code && !(used->fixed >> i & 1)) {
            used->fixed |= 1U << i;
            return true;
        }
    }
    const bool only_fixed = event->code == INTEL_SLOTS || event->code == 0x300;
    return !only_fixed && used->general++ < event->core->general;
}

/* All of them, or none. */
static bool take_counters(struct counters *used, const struct scripted_event *first)
{
    struct counters after = *used;
    for (const struct scripted_event *event = first; event; event = event->next)
        if (!take_counter(&after, event))
            return false;
    *used = after;
    return true;
}

static int check_group(const struct scripted_world *world, const struct scripted_event *event)
{
    const struct scripted_event *leader = event->leader;
    if (is_slots_metric(event) && (leader->code != INTEL_SLOTS || event->attr.sample_period))
        return EINVAL;
    if (leader == event)
        return 0;
    if (event->attr.pinned || leader->place.tid != event->place.tid ||
        leader->place.cpu != event->place.cpu || leader->attr.inherit != event->attr.inherit ||
        (leader->core && event->core && leader->core != event->core))
        return EINVAL;
    /* As Linux does, this forgets the watchdog, and on Arm a disabled leader too. */
    const bool forgets_leader = world->description->vendor == VENDOR_ARM && !leader->enabled;
    struct counters used = {0};
    return take_counters(&used, forgets_leader ? leader->next : leader) &&
                   take_counter(&used, event)
               ? 0
               : EINVAL;
}

static int admit_hardware(const struct scripted_world *world, struct scripted_event *event)
{
    const struct scripted_description *description = world->description;
    const struct perf_event_attr *attr = &event->attr;
    const bool generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    const uint64_t type = generic ? attr->config >> 32 : attr->type;
    for (size_t i = SCRIPTED_MOST_CORES; i-- > 0;)
        if (description->cores[i].name &&
            (description->cores[i].type == type || !type || type == PERF_TYPE_RAW))
            event->core = &description->cores[i];
    if (!event->core || (event->place.cpu >= 0 &&
                         event->core != &description->cores[scripted_core_of(
                                            description, world->options.cpus, event->place.cpu)]))
        return ENOENT;
    const struct scripted_code *row = scripted_find_code(
        event->core, attr->config,
        generic ? GENERIC_KEY(attr->type, attr->config & UINT32_MAX) : NOT_GENERIC);
    if (generic && !row)
        return ENOENT;
    if (attr->precise_ip > event->core->most_precise)
        return EOPNOTSUPP;
    if (attr->precise_ip && !attr->sample_period)
        return EINVAL;
    event->code = row ? row->code : attr->config;
    event->per_ms = row && !description->dead ? row->per_us * 1000 : 0;
    return 0;
}

static uint64_t software_rate(const struct perf_event_attr *attr)
{
    static const uint64_t per_ms[] = {
        [PERF_COUNT_SW_CPU_CLOCK] = NS_PER_MS, [PERF_COUNT_SW_TASK_CLOCK] = NS_PER_MS,
        [PERF_COUNT_SW_PAGE_FAULTS] = 5,       [PERF_COUNT_SW_CONTEXT_SWITCHES] = 2,
        [PERF_COUNT_SW_CPU_MIGRATIONS] = 1,    [PERF_COUNT_SW_PAGE_FAULTS_MIN] = 5,
    };
    const bool in_kernel = attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                           attr->config == PERF_COUNT_SW_CPU_MIGRATIONS;
    return attr->config < COUNT_OF(per_ms) && !(in_kernel && attr->exclude_kernel)
               ? per_ms[attr->config]
               : 0;
}

static int admit_kind(const struct scripted_world *world, struct scripted_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    const bool filtered = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
    event->per_ms = 1;
    switch (attr->type) {
    case PERF_TYPE_SOFTWARE:
        event->per_ms = software_rate(attr);
        return 0;
    case PERF_TYPE_TRACEPOINT:
    case PERF_TYPE_BREAKPOINT:
        return 0;
    case SCRIPTED_MSR_TYPE:
        return filtered || attr->sample_period ? EINVAL : 0;
    case SCRIPTED_POWER_TYPE:
    case SCRIPTED_MEMORY_TYPE:
    case SCRIPTED_MEMORY_TYPE + 1:
        return filtered || attr->sample_period || event->place.tid >= 0 ? EINVAL : 0;
    case SCRIPTED_IBS_TYPE: /* it follows threads only from Linux 6.2 on */
        return filtered ||
                       (event->place.tid >= 0 && strverscmp(world->description->release, "6.2") < 0)
                   ? EINVAL
                   : 0;
    default:
        return admit_hardware(world, event);
    }
}

int scripted_admit(const struct scripted_world *world, struct scripted_event *event)
{
    const struct scripted_options *options = &world->options;
    const struct perf_event_attr *attr = &event->attr;
    const int paranoid = options->unprivileged ? options->paranoid : -1;
    if (options->model == SCRIPTED_LINUX_4_18 &&
        (attr->build_id || attr->ksymbol || attr->bpf_event || attr->cgroup ||
         attr->inherit_thread || attr->remove_on_exec || attr->read_format & FORMAT_LOST))
        return EINVAL;
    if (paranoid > 2 || (paranoid > 1 && !attr->exclude_kernel) ||
        (paranoid > 0 && event->place.tid < 0))
        return EACCES;
    if ((attr->freq && attr->sample_freq > MOST_SAMPLE_RATE) ||
        event->place.cpu >= (int)options->cpus || (event->place.tid < 0 && event->place.cpu < 0))
        return EINVAL;
    const int error_number = admit_kind(world, event);
    return error_number ? error_number : check_group(world, event);
}

/* The groups of one thread or CPU, while it runs on one CPU. */
struct stint {
    VEC(struct scripted_event *) flexible;
    struct counters used;
};

static void credit(struct scripted_event *leader, uint64_t enabled_ns, uint64_t running_ns)
{
    for (struct scripted_event *event = leader; event; event = event->next) {
        event->enabled_ns += event->enabled ? enabled_ns : 0;
        event->running_ns += event->enabled ? running_ns : 0;
    }
}

/* As in Linux, the first group that does not fit ends a turn, and then the list rotates. */
static void take_turns(const struct stint *stint, uint64_t ns)
{
    const size_t count = stint->flexible.count;
    for (uint64_t turn = 0; count && turn < TURNS; turn++) {
        struct counters used = stint->used;
        for (size_t i = 0; i < count; i++) {
            struct scripted_event *leader = stint->flexible.items[(turn + i) % count];
            if (!take_counters(&used, leader))
                break;
            credit(leader, 0, ns * (turn + 1) / TURNS - ns * turn / TURNS);
        }
    }
}

static void run_stint(const struct scripted_world *world, struct scripted_event **leaders,
                      size_t count, int cpu, uint64_t ns)
{
    const struct scripted_description *description = world->description;
    const struct scripted_core *core =
        &description->cores[scripted_core_of(description, world->options.cpus, cpu)];
    struct stint stint = {.used.fixed = description->watchdog};
    for (size_t i = 0; i < count; i++) {
        struct scripted_event *leader = leaders[i];
        const bool here = (leader->place.cpu < 0 || leader->place.cpu == cpu) &&
                          (!leader->core || leader->core == core);
        if (leader->lost_pin)
            continue;
        credit(leader, ns, 0);
        if (!here)
            continue;
        if (leader->core && !leader->attr.pinned)
            vec_push(&stint.flexible, leader);
        else if (take_counters(&stint.used, leader))
            credit(leader, 0, ns);
        else
            leader->lost_pin = true;
    }
    take_turns(&stint, ns);
    vec_free(&stint.flexible);
}

static void run_owner(const struct scripted_world *world, struct scripted_event **leaders,
                      size_t count, uint64_t ns)
{
    const struct perf_place place = leaders[0]->place;
    const uint64_t on_small = place.tid >= 0 && world->description->cores[1].name ? ns / 4 : 0;
    run_stint(world, leaders, count, place.tid < 0 ? place.cpu : 0, ns - on_small);
    if (on_small)
        run_stint(world, leaders, count, (int)world->options.cpus / 2, on_small);
}

static int owner_of(const struct scripted_event *event)
{
    return event->place.tid < 0 ? -1 - event->place.cpu : event->place.tid;
}

static int compare_leaders(const void *left, const void *right)
{
    const struct scripted_event *a = *(struct scripted_event *const *)left;
    const struct scripted_event *b = *(struct scripted_event *const *)right;
    return owner_of(a) != owner_of(b) ? COMPARE(owner_of(a), owner_of(b)) : COMPARE(a->id, b->id);
}

void scripted_run(const struct scripted_world *world, bool self, uint64_t ns)
{
    VEC(struct scripted_event *) leaders = {0};
    vec_each (event, &world->by_fd)
        if (*event && (*event)->leader == *event && (*event)->enabled &&
            ((*event)->place.tid == 0) == self)
            vec_push(&leaders, *event);
    vec_sort(&leaders, compare_leaders);
    for (size_t first = 0, end = 0; first < leaders.count; first = end) {
        while (end < leaders.count &&
               owner_of(leaders.items[end]) == owner_of(leaders.items[first]))
            end++;
        run_owner(world, leaders.items + first, end - first, ns);
    }
    vec_free(&leaders);
}
