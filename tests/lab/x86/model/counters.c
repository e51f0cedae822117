#include "counters.h"

#include <asm/irq_regs.h>
#include <linux/hrtimer.h>
#include <linux/sched/clock.h>
#include <linux/version.h>

#include "events.h"

/* A real overflow is an NMI, and can follow the last one within a few instructions. A timer cannot,
 * so one interrupt waits for overflows that are this near, and then lets the CPU get on. */
#define NEAR_NS 2000
#define LONGEST_BURST 16
#define REST_NS 50000

struct cpu_counters {
    int core_type;
    struct model_task *task;
    enum mode mode;
    int disabled;
    u64 updated_ns;
    struct perf_event *events[MAX_EVENTS];
    int event_count;
    struct hrtimer timer;
    u64 timer_ns; /* when it will fire, or U64_MAX */
};

int counter_limit;
bool last_counter_is_dead;
typeof(perf_event_overflow) *report_overflow;

static DEFINE_PER_CPU(struct cpu_counters, cpus);

static int general_counters(const struct core_type *core)
{
    return min_not_zero(core->general_counters, counter_limit);
}

static const struct core_type *core_of(const struct cpu_counters *cpu)
{
    return &machine->core_types[cpu->core_type];
}

bool counters_assign(struct perf_event *const events[], int count, const struct core_type *core,
                     int assigned[])
{
    u64 present = ~GENERAL_COUNTERS | (BIT_ULL(general_counters(core)) - 1), used = 0;
    int weights[MAX_EVENTS];

    for (int i = 0; i < count; i++)
        weights[i] = hweight64(event_counters(events[i]) & present);
    /* The most constrained events choose first, and take a fixed counter if they can. */
    for (int weight = 0, left = count; left; weight++)
        for (int i = 0; i < count; i++) {
            u64 free = event_counters(events[i]) & present & ~used;

            if (weights[i] != weight)
                continue;
            if (!free)
                return false;
            assigned[i] = __ffs64(free & ~GENERAL_COUNTERS ?: free);
            used |= BIT_ULL(assigned[i]);
            left--;
        }
    return true;
}

static u64 rate_of(const struct cpu_counters *cpu, const struct perf_event *event)
{
    const struct core_type *core = core_of(cpu);
    const struct perf_event_attr *attr = &event->attr;

    if (!cpu->task || event->hw.state & PERF_HES_STOPPED || attr->exclude_host ||
        (cpu->mode == MODE_USER ? attr->exclude_user : attr->exclude_kernel))
        return 0;
    if (last_counter_is_dead && event->hw.idx == general_counters(core) - 1)
        return 0;
    if (event_config(event) == core->load_latency_config &&
        cpu->task->settings.of[cpu->mode][SETTING_LOAD_LATENCY] <= attr->config1)
        return 0;
    return event_own_rate(event)
               ?: cpu->task->rates[cpu->core_type][cpu->mode][event_quantity(event)];
}

void counters_update(void)
{
    struct cpu_counters *cpu = this_cpu_ptr(&cpus);
    u64 now = local_clock(), elapsed = now - cpu->updated_ns;

    cpu->updated_ns = now;
    if (cpu->disabled || !cpu->task)
        return;
    if (!cpu->task->ended)
        cpu->task->ns_at_these_rates[cpu->core_type][cpu->mode] += elapsed;
    for (int i = 0; i < cpu->event_count; i++) {
        struct perf_event *event = cpu->events[i];
        u64 thousandths = event_fraction(event) + elapsed * rate_of(cpu, event);

        event_fraction(event) = thousandths % 1000;
        local64_add(thousandths / 1000, &event->count);
        local64_sub(thousandths / 1000, &event->hw.period_left);
    }
}

static u64 ns_to_overflow(const struct cpu_counters *cpu)
{
    u64 soonest = U64_MAX;

    for (int i = 0; i < cpu->event_count; i++) {
        struct perf_event *event = cpu->events[i];
        s64 left = min_t(s64, local64_read(&event->hw.period_left), BIT_ULL(47));
        u64 rate;

        if (!is_sampling_event(event) || event->hw.state & PERF_HES_STOPPED)
            continue;
        if (left <= 0)
            return 0;
        rate = rate_of(cpu, event);
        if (rate)
            soonest = min(soonest, left * 1000 / rate + 1);
    }
    return soonest;
}

/* The timer is only ever brought forward. One that fires early finds nothing due. */
static void arm(struct cpu_counters *cpu, u64 at_least_ns)
{
    u64 delay = cpu->disabled ? U64_MAX : max(ns_to_overflow(cpu), at_least_ns);

    if (delay == U64_MAX || cpu->updated_ns + delay + NEAR_NS / 2 >= cpu->timer_ns)
        return;
    cpu->timer_ns = cpu->updated_ns + delay;
    hrtimer_start(&cpu->timer, delay, HRTIMER_MODE_REL_PINNED_HARD);
}

static void begin_period(struct hw_perf_event *hw)
{
    s64 left = local64_read(&hw->period_left);

    if (left > 0)
        return;
    local64_set(&hw->period_left,
                -left < hw->sample_period ? left + hw->sample_period : hw->sample_period);
    hw->last_period = hw->sample_period;
}

static void describe_access(struct perf_sample_data *data, const u64 settings[SETTING_COUNT],
                            bool load)
{
    u64 latency = load ? settings[SETTING_LOAD_LATENCY] : 0;

    data->addr = settings[SETTING_LOAD_ADDRESS];
    data->data_src.val = load ? settings[SETTING_LOAD_SOURCE]
                              : PERF_MEM_S(OP, STORE) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, L1);
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 1, 0)
    data->weight.full = latency;
    data->sample_flags |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_TYPE;
#else
    data->weight = latency;
#endif
}

static void take_sample(struct cpu_counters *cpu, struct perf_event *event, struct pt_regs regs)
{
    const struct core_type *core = core_of(cpu);
    bool load = event_config(event) == core->load_latency_config;
    struct perf_sample_data data;

    perf_sample_data_init(&data, 0, event->hw.last_period);
    begin_period(&event->hw);
    if (event->attr.precise_ip > 1)
        regs.flags |= PERF_EFLAGS_EXACT;
    if (event->attr.precise_ip && cpu->task && (load || event_config(event) == core->store_config))
        describe_access(&data, cpu->task->settings.of[cpu->mode], load);
    if (report_overflow(event, &data, &regs))
        counters_stop(event, 0);
}

static enum hrtimer_restart interrupt(struct hrtimer *timer)
{
    struct cpu_counters *cpu = container_of(timer, struct cpu_counters, timer);
    struct pt_regs *regs = get_irq_regs();
    int burst = 0;

    cpu->timer_ns = U64_MAX;
    /* The timer of a CPU that went offline fires on another. */
    if (cpu != this_cpu_ptr(&cpus) || !regs)
        return HRTIMER_NORESTART;
    counters_update();
    if (!user_mode(regs))
        cpu->mode = MODE_KERNEL;
    for (; burst < LONGEST_BURST && !cpu->disabled && ns_to_overflow(cpu) < NEAR_NS; burst++) {
        while (ns_to_overflow(cpu))
            counters_update();
        cpu->disabled++;
        for (int i = 0; i < cpu->event_count; i++) {
            struct perf_event *event = cpu->events[i];

            if (is_sampling_event(event) && !(event->hw.state & PERF_HES_STOPPED) &&
                local64_read(&event->hw.period_left) <= 0)
                take_sample(cpu, event, *regs);
        }
        counters_update();
        cpu->disabled--;
    }
    arm(cpu, burst == LONGEST_BURST ? REST_NS : 0);
    return HRTIMER_NORESTART;
}

void counters_init(void)
{
    for (int i = 0; i < nr_cpu_ids; i++) {
        struct cpu_counters *cpu = per_cpu_ptr(&cpus, i);

        cpu->core_type = machine_core_type_of(i);
        cpu->timer_ns = U64_MAX;
        hrtimer_init(&cpu->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
        cpu->timer.function = interrupt;
    }
}

struct model_task *counters_task(void)
{
    return this_cpu_read(cpus.task);
}

void counters_run(struct model_task *task, enum mode mode)
{
    struct cpu_counters *cpu = this_cpu_ptr(&cpus);
    unsigned long flags;

    local_irq_save(flags);
    counters_update();
    cpu->task = task;
    cpu->mode = mode;
    arm(cpu, 0);
    local_irq_restore(flags);
}

void counters_enter(enum mode mode)
{
    if (this_cpu_read(cpus.mode) != mode)
        counters_run(counters_task(), mode);
}

void counters_disable(struct pmu *pmu)
{
    counters_update();
    this_cpu_inc(cpus.disabled);
}

void counters_enable(struct pmu *pmu)
{
    counters_update();
    this_cpu_dec(cpus.disabled);
    arm(this_cpu_ptr(&cpus), 0);
}

int counters_add(struct perf_event *event, int flags)
{
    struct cpu_counters *cpu = this_cpu_ptr(&cpus);
    int assigned[MAX_EVENTS];

    cpu->events[cpu->event_count] = event;
    if (!counters_assign(cpu->events, cpu->event_count + 1, core_of(cpu), assigned))
        return -EINVAL;
    event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
    cpu->event_count++;
    for (int i = 0; i < cpu->event_count; i++)
        cpu->events[i]->hw.idx = assigned[i];
    if (flags & PERF_EF_START)
        counters_start(event, 0);
    return 0;
}

void counters_del(struct perf_event *event, int flags)
{
    struct cpu_counters *cpu = this_cpu_ptr(&cpus);
    int kept = 0;

    counters_stop(event, PERF_EF_UPDATE);
    for (int i = 0; i < cpu->event_count; i++)
        if (cpu->events[i] != event)
            cpu->events[kept++] = cpu->events[i];
    cpu->event_count = kept;
}

void counters_start(struct perf_event *event, int flags)
{
    counters_read(event);
    event->hw.state = 0;
    if (is_sampling_event(event))
        begin_period(&event->hw);
    arm(this_cpu_ptr(&cpus), 0);
}

void counters_stop(struct perf_event *event, int flags)
{
    counters_read(event);
    event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

void counters_read(struct perf_event *event)
{
    if (!this_cpu_read(cpus.disabled))
        counters_update();
}
