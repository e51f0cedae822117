#include "collect/rings/ring_dispatch.h"

#include <string.h>
#include <sys/param.h>

#include "base/number.h"
#include "base/os/clock.h"
#include "collect/analyser/from_kernel.h"
#include "collect/links/wakes.h"

enum {
    STACK_REGION_SHIFT = 16 /* the analyser hears of a stack pointer once for each 64 KiB */
};

static void note_loss(void *context, enum ring_set ring_set)
{
    struct dispatcher *dispatcher = context;
    struct target_state *target = dispatcher->target;
    if (ring_set == RINGS_WAKEUP)
        return;
    if (ring_set == RINGS_SYSCALLS || ring_set == RINGS_THREAD)
        syscall_tracer_lose(dispatcher->syscalls);
    if (ring_set == RINGS_SYSCALLS)
        return;
    target->sets.overflowed = dispatcher->overflowed = true;
    if (ring_set == RINGS_SWITCHES || ring_set == RINGS_THREAD) {
        dispatcher->activity.switches_lost = true;
        waits_forget(dispatcher->waits);
    }
    if (ring_set == RINGS_TASKS)
        target_lose_tasks(target);
    target->tasks_lost |= ring_set == RINGS_THREAD;
}

/* A thread that is gone from /proc gets an entry all the same, so that its samples have a name. */
static struct thread *add_unknown(struct target_state *target, const struct kernel_record *record)
{
    struct tasks *tasks = &target->tasks;
    struct thread *thread = target_birth(target, NULL, record->pid, record->tid, record->time);
    const struct thread *leader = tasks_find(tasks, record->pid);
    thread_rename(thread, record->tid == 0             ? "[idle or foreign]"
                          : leader && leader != thread ? leader->name
                                                       : "[exited]");
    target_death(target, thread);
    return thread;
}

static struct thread *thread_of(struct target_state *target, const struct kernel_record *record)
{
    struct thread *thread = tasks_find(&target->tasks, record->tid);
    if (thread && thread->process->pid == record->pid)
        return thread;
    if (thread && !thread_exited(thread))
        target_death(target, thread);
    thread = record->tid > 0 ? target_adopt(target, record->pid, record->tid, false) : NULL;
    return thread ? thread : add_unknown(target, record);
}

static bool may_queue_mappings(struct target_state *target)
{
    const bool full = queue_pressure(target->queue) == QUEUE_FULL;
    target->tasks_lost |= full;
    return target->tasks.needs_maps && !full;
}

static void take_fork(struct dispatcher *dispatcher, const struct kernel_record *record)
{
    struct target_state *target = dispatcher->target;
    const bool followed = target->inherit || target_is_per_cpu(target);
    if (!followed && record->pid == record->parent.pid)
        notices_set(&target->notices, "no-inherit",
                    "the target has started threads, which --no-inherit leaves out; "
                    "drop the option to count them");
    if (!followed || record->tid <= 0)
        return;
    struct thread *parent = tasks_find_live(&target->tasks, record->parent.tid);
    if (!parent && target_is_per_cpu(target) && record->parent.tid > 0)
        parent = target_adopt(target, record->parent.pid, record->parent.tid, false);
    const bool found_already = tasks_find_live(&target->tasks, record->tid);
    struct thread *child = target_birth(target, parent, record->pid, record->tid, record->time);
    if (parent && !child->process->runtime)
        child->process->runtime = parent->process->runtime;
    waits_birth(dispatcher->waits, child);
    if (record->pid != record->parent.pid)
        programs_fork(&target->programs, parent, child, record->time);
    if (record->pid != record->parent.pid && !found_already && may_queue_mappings(target)) {
        struct queue_space *space = &queue_add(target->queue, QUEUE_FORK)->space;
        space->pid = record->pid;
        space->parent = record->parent.pid;
    }
}

static void take_exit(struct dispatcher *dispatcher, const struct kernel_record *record)
{
    struct target_state *target = dispatcher->target;
    struct thread *thread = tasks_find_live(&target->tasks, record->tid);
    if (!thread)
        return;
    /* A whole CPU's sampler does not start anew with each thread. */
    dispatcher->activity.sampled_exits +=
        thread->born_ns && thread->sampled && !target_is_per_cpu(target);
    target_death(target, thread);
    thread->exited_ns = record->time;
    if (!thread->process->live_threads && !target_is_per_cpu(target))
        target_check_detached(target, thread, record->time);
}

/* A process may have been found gone, by an open that failed, before its last records came. */
static void count_runs(struct target_state *target, const struct kernel_record *record)
{
    const struct thread *thread = tasks_find(&target->tasks, record->tid);
    if (!thread || thread->process->pid != record->pid)
        return;
    if (record->type == KERNEL_EXIT && !thread->process->live_threads)
        programs_exit(&target->programs, &target->tasks, thread, record->time);
    else if (record->type == KERNEL_COMM && record->tid == record->pid)
        programs_rename(&target->programs, thread, record->comm.name, record->comm.exec,
                        record->time);
}

static void take_comm(struct target_state *target, const struct kernel_record *record)
{
    struct thread *thread = tasks_find_live(&target->tasks, record->tid);
    struct task_process *process = map_get_pointer(&target->tasks.processes, (uint32_t)record->pid);
    if (record->comm.exec && process) {
        if (!thread && (thread = tasks_any_thread(&target->tasks, process)))
            tasks_change_tid(&target->tasks, thread, record->tid);
        process->in_exec = true;
        process->runtime = NULL;
        if (may_queue_mappings(target))
            queue_add(target->queue, QUEUE_EXEC)->space.pid = record->pid;
    }
    if (!thread)
        return;
    thread_rename(thread, record->comm.name);
    /* An open that met the exec may have missed the thread's id. */
    if (record->comm.exec)
        target_want_row(target, thread);
}

static void take_mmap(struct target_state *target, const struct kernel_record *record)
{
    struct task_process *process = map_get_pointer(&target->tasks.processes, (uint32_t)record->pid);
    /* The mappings of a process that we meet later are read then. */
    if (!process)
        return;
    process->in_exec = false;
    if (!may_queue_mappings(target))
        return;
    const struct kernel_mmap *mmap = &record->mmap;
    if (mmap->executable)
        tasks_note_file(&target->tasks, process, mmap->path);
    struct queue_space *space = &queue_add(target->queue, QUEUE_MAP)->space;
    space->pid = record->pid;
    space->mapping =
        mapping_from_kernel(mmap, record->time + (clock_read(CLOCK_REALTIME) - clock_now()));
    space->mapping.path = queue_copy_text(target->queue, mmap->path);
}

static void take_switch(struct dispatcher *dispatcher, const struct kernel_record *record)
{
    struct target_state *target = dispatcher->target;
    if (!target->measuring || record->tid <= 0)
        return;
    struct thread *thread = thread_of(target, record);
    const bool out = record->context_switch.out;
    const bool moved = !out && thread->cpu >= 0 && thread->cpu != record->cpu;
    thread->cpu = record->cpu;
    thread->activity.ran = true;
    thread->activity.switches += out;
    thread->activity.migrations += moved;
    dispatcher->activity.switches += out;
    dispatcher->activity.migrations += moved;
    if (!out)
        links_end_wait(dispatcher->links, thread, record->time);
    if (dispatcher->waits->enabled)
        waits_switch(dispatcher->waits, thread, record);
}

static void note_thread_stack(struct target_state *target, struct thread *thread,
                              const struct kernel_sample *sample)
{
    if (!sample->register_mask ||
        sample->registers[0] >> STACK_REGION_SHIFT == thread->stack_region)
        return;
    thread->stack_region = sample->registers[0] >> STACK_REGION_SHIFT;
    struct queue_space *space = &queue_add(target->queue, QUEUE_THREAD_STACK)->space;
    space->pid = thread->process->pid;
    space->stack_pointer = sample->registers[0];
    space->text = queue_copy_text(target->queue, thread->name);
}

static void queue_sample(struct target_state *target, const struct event_set *set,
                         struct thread *thread, const struct kernel_record *record)
{
    const struct kernel_sample *sample = &record->sample;
    const struct event_set_config *config = &set->config;
    const struct plan_member *source = &config->group.members[0];
    const enum queue_kind kind = config->kind == SET_BLOCKS     ? QUEUE_BLOCK
                                 : config->kind == SET_FAULTS   ? QUEUE_FAULT
                                 : config->role == SAMPLER_DATA ? QUEUE_ACCESS
                                                                : QUEUE_SAMPLE;
    if (kind == QUEUE_ACCESS)
        note_thread_stack(target, thread, sample);
    const uint32_t id = tasks_announce(&target->tasks, thread);
    struct queue_sample *out = &queue_add(target->queue, kind)->sample;
    *out = (struct queue_sample){
        .thread = id,
        .event = source->event ? source->event->id : 0,
        .leading = kind == QUEUE_SAMPLE && config->role == SAMPLER_LEADING,
        .in_guest = sample->in_guest,
        .with_callers = source->part.attr.sample_type & PERF_SAMPLE_CALLCHAIN,
        .period = sample->period,
        .time_ns = MAX(saturating_sub(record->time, target->tasks.start_ns), 1),
        .cpu_plus_one = (uint32_t)(record->cpu + 1),
        .duty = set->cycle ? set->cycle->duty : 1,
        .capture = {.pid = thread->process->pid,
                    .tid = thread->tid,
                    .time_ns = record->time,
                    .ip = sample->ip,
                    .in_kernel = sample->in_kernel,
                    .chain = sample->chain,
                    .chain_length = sample->chain_length,
                    .copy_first = event_set_copies_stacks(config),
                    .registers = sample->registers,
                    .register_mask = sample->register_mask,
                    .abi_32 = sample->abi_32,
                    .memory = sample->stack,
                    .memory_size = sample->stack_size},
        .data_address = sample->address,
        .page_size = sample->page_size,
        .ns = kind == QUEUE_FAULT ? clock_now() : 0,
        .latency = sample->latency,
        .detail = kind == QUEUE_ACCESS ? decode_data_source(sample->data_source) : "",
    };
    queue_copy_capture(target->queue, &out->capture);
}

static void add_to_split(struct mode_split *split, const struct kernel_sample *sample)
{
    *(sample->in_kernel ? &split->kernel : &split->user) += sample->period;
}

static void weigh_sample(struct dispatcher *dispatcher, const struct event_set_config *config,
                         struct thread *thread, const struct kernel_sample *sample)
{
    struct target_state *target = dispatcher->target;
    const bool idle = thread->tid == 0 && sample->in_kernel;
    thread->activity.ran = thread->tid != 0;
    if (config->role == SAMPLER_LEADING && !idle) {
        dispatcher->activity.leading_samples++;
        thread->sampled = true;
        add_to_split(&thread->activity.split, sample);
        add_to_split(&dispatcher->activity.split, sample);
    }
    if (config->counts || (target_is_per_cpu(target) && config->role != SAMPLER_DATA)) {
        const uint64_t key =
            map_pair(idle ? 0 : thread->serial, config->group.members[0].event->id);
        map_put(&dispatcher->estimates, key, map_get(&dispatcher->estimates, key) + sample->period);
    }
}

static void take_sample(struct dispatcher *dispatcher, struct event_set *set,
                        struct kernel_record *record)
{
    struct target_state *target = dispatcher->target;
    const struct event_set_config *config = &set->config;
    const bool no_access =
        config->role == SAMPLER_DATA && (!record->sample.address || record->sample.in_guest);
    const double weight = event_set_weight(set, record->time);
    set->records++;
    if (!target->measuring || set->warming || no_access || weight <= 0)
        return;
    if (set->cycle)
        record->sample.period = (uint64_t)((double)record->sample.period * weight);
    struct thread *thread = thread_of(target, record);
    if (config->kind == SET_SYSCALLS) {
        syscall_tracer_take(dispatcher->syscalls, set, thread, record);
        return;
    }
    thread->load.sampled = true;
    if (!event_sets_find(&target->sets, SET_SWITCHES))
        thread->cpu = record->cpu;
    if (config->kind == SET_SAMPLER)
        weigh_sample(dispatcher, config, thread, &record->sample);
    dispatcher->faults.samples += config->kind == SET_FAULTS;
    if (queue_pressure(target->queue) >= QUEUE_SHED) {
        dispatcher->activity.dropped++;
        return;
    }
    if (config->kind == SET_BLOCKS)
        waits_before_block(dispatcher->waits, thread, weight);
    queue_sample(target, set, thread, record);
}

/* Only samples say which set wrote them. */
static void count_record(const struct event_sets *sets, const struct kernel_record *record)
{
    struct event_set *set =
        event_sets_find(sets, record->type == KERNEL_SWITCH ? SET_SWITCHES : SET_TRACKER);
    if (set && record->type != KERNEL_SAMPLE)
        set->records++;
}

static void take(void *context, enum ring_set ring_set, const struct perf_event_header *header)
{
    struct dispatcher *dispatcher = context;
    struct target_state *target = dispatcher->target;
    dispatcher->task_records += ring_set == RINGS_TASKS;
    dispatcher->wakeup_records += ring_set == RINGS_WAKEUP;
    if (ring_set == RINGS_WAKEUP)
        return;
    struct event_set *set = header->type == PERF_RECORD_SAMPLE
                                ? map_get_pointer(&target->sets.sources, decode_source(header))
                                : NULL;
    struct kernel_record record;
    if (!decode_record(header, set ? &set->config.group.members[0].part.attr : NULL, &record)) {
        dispatcher->activity.dropped += header->type == PERF_RECORD_SAMPLE;
        return;
    }
    count_record(&target->sets, &record);
    switch (record.type) {
    case KERNEL_SAMPLE:
        if (set && set->config.kind == SET_WAKES)
            wakes_take(&target->tasks, &record);
        else if (set)
            take_sample(dispatcher, set, &record);
        break;
    case KERNEL_FORK:
        take_fork(dispatcher, &record);
        break;
    case KERNEL_EXIT:
        take_exit(dispatcher, &record);
        count_runs(target, &record);
        break;
    case KERNEL_COMM:
        take_comm(target, &record);
        count_runs(target, &record);
        break;
    case KERNEL_MMAP:
        take_mmap(target, &record);
        break;
    case KERNEL_SWITCH:
        take_switch(dispatcher, &record);
        break;
    case KERNEL_LOST:
        /* Lost system calls are still counted, and their figures are marked as estimates. */
        dispatcher->lost += ring_set == RINGS_SYSCALLS ? 0 : record.lost;
        note_loss(dispatcher, ring_set);
        break;
    case KERNEL_THROTTLE:
        dispatcher->activity.throttled++;
        break;
    case KERNEL_OTHER:
        break;
    }
}

void dispatch_rings(struct dispatcher *dispatcher)
{
    rings_drain(dispatcher->target->sets.rings, &(struct ring_reader){take, note_loss, dispatcher});
}

uint64_t dispatch_take_lost(struct dispatcher *dispatcher)
{
    /* A ring that filled up as its writers ended never gets the record that tells of the loss. */
    const uint64_t asked =
        dispatcher->overflowed ? event_sets_count_lost(&dispatcher->target->sets) : 0;
    const uint64_t more = saturating_sub(MAX(dispatcher->lost, asked), dispatcher->lost_reported);
    dispatcher->overflowed = false;
    dispatcher->lost_reported += more;
    return more;
}
