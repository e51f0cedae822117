#include "collect/rings/ring_dispatch.h"

#include <string.h>

#include "base/os/clock.h"
#include "collect/tasks/proc_rescan.h"
#include "collect/waits/waits.h"
#include "kernel/decode.h"

enum {
    STACK_REGION_SHIFT = 16
};

static void note_loss(struct watch *watch, enum ring_bank bank)
{
    watch->layers.overflowed = watch->loss_unreported = true;
    if (bank == BANK_SWITCHES || bank == BANK_THREAD) {
        watch->activity.switches_lost = true;
        waits_forget(watch);
    }
    if (bank == BANK_TASKS)
        watch_lose_tasks(watch);
    watch->tasks_lost |= bank == BANK_THREAD;
}

/* A thread that we cannot place still names its samples. */
static struct thread *add_unknown(struct watch *watch, const struct kernel_record *record)
{
    struct tasks *tasks = &watch->tasks;
    struct thread *thread = watch_birth(watch, NULL, record->pid, record->tid, record->time);
    const struct thread *leader = tasks_find(tasks, record->pid);
    thread_rename(thread, record->tid == 0             ? "[idle or foreign]"
                          : leader && leader != thread ? leader->name
                                                       : "[exited]");
    watch_death(watch, thread);
    return thread;
}

static struct thread *thread_of(struct watch *watch, const struct kernel_record *record)
{
    struct thread *thread = tasks_find(&watch->tasks, record->tid);
    if (thread && thread->process->pid == record->pid)
        return thread;
    if (thread && !thread->exited)
        watch_death(watch, thread);
    thread = record->tid > 0 ? watch_adopt(watch, record->pid, record->tid, false) : NULL;
    return thread ? thread : add_unknown(watch, record);
}

static bool may_feed_mappings(struct watch *watch)
{
    const bool full = feed_pressure(watch->feed) == FEED_FULL;
    watch->tasks_lost |= full;
    return watch->tasks.needs_maps && !full;
}

static void take_fork(struct watch *watch, const struct kernel_record *record)
{
    const bool followed = watch->inherit || watch_is_per_cpu(watch);
    if (!followed && record->pid == record->parent.pid)
        notices_set(&watch->notices, "no-inherit",
                    "the target has started threads, which --no-inherit leaves out; "
                    "drop the option to count them");
    if (!followed || record->tid <= 0)
        return;
    struct thread *parent = tasks_find_live(&watch->tasks, record->parent.tid);
    if (!parent && watch_is_per_cpu(watch) && record->parent.tid > 0)
        parent = watch_adopt(watch, record->parent.pid, record->parent.tid, false);
    const bool found_already = tasks_find_live(&watch->tasks, record->tid);
    struct thread *child = watch_birth(watch, parent, record->pid, record->tid, record->time);
    waits_birth(watch, child);
    if (record->pid != record->parent.pid && !found_already && may_feed_mappings(watch)) {
        struct feed_space *space = &feed_add(watch->feed, FEED_FORK)->space;
        space->pid = record->pid;
        space->parent = record->parent.pid;
    }
}

static void take_exit(struct watch *watch, const struct kernel_record *record)
{
    struct thread *thread = tasks_find_live(&watch->tasks, record->tid);
    if (!thread)
        return;
    watch_death(watch, thread);
    if (!thread->process->live_threads && !watch_is_per_cpu(watch))
        sweep_after_last_exit(watch, thread, record->time);
}

static void take_comm(struct watch *watch, const struct kernel_record *record)
{
    struct thread *thread = tasks_find_live(&watch->tasks, record->tid);
    struct process *process = map_get_pointer(&watch->tasks.processes, (uint32_t)record->pid);
    if (record->comm.exec && process) {
        if (!thread && (thread = tasks_any_thread(&watch->tasks, process)))
            tasks_change_tid(&watch->tasks, thread, record->tid);
        process->in_exec = true;
        if (may_feed_mappings(watch))
            feed_add(watch->feed, FEED_EXEC)->space.pid = record->pid;
    }
    if (!thread)
        return;
    thread_rename(thread, record->comm.name);
    /* An open that met the exec may have missed the thread's id. */
    if (record->comm.exec)
        watch_want_row(watch, thread);
}

static void take_mmap(struct watch *watch, const struct kernel_record *record)
{
    struct process *process = map_get_pointer(&watch->tasks.processes, (uint32_t)record->pid);
    /* The mappings of a process that we meet later are read then. */
    if (!process)
        return;
    process->in_exec = false;
    if (!may_feed_mappings(watch))
        return;
    const struct kernel_mmap *mmap = &record->mmap;
    struct feed_space *space = &feed_add(watch->feed, FEED_MAP)->space;
    space->pid = record->pid;
    space->mapping = (struct mapping){
        .start = mmap->start,
        .size = mmap->size,
        .offset = mmap->offset,
        .path = feed_copy_text(watch->feed, mmap->path),
        .executable = mmap->executable,
        .device_major = mmap->device_major,
        .device_minor = mmap->device_minor,
        .inode = mmap->inode,
        .inode_generation = mmap->inode_generation,
        .build_id_size = mmap->build_id_size,
        .unix_ns = record->time + (clock_read(CLOCK_REALTIME) - clock_now()),
    };
    if (mmap->build_id_size)
        memcpy(space->mapping.build_id, mmap->build_id, mmap->build_id_size);
}

static void take_switch(struct watch *watch, const struct kernel_record *record)
{
    if (!watch->measuring || record->tid <= 0)
        return;
    struct thread *thread = thread_of(watch, record);
    const bool out = record->context_switch.out;
    const bool moved = !out && thread->cpu >= 0 && thread->cpu != record->cpu;
    thread->cpu = record->cpu;
    thread->activity.ran = true;
    thread->activity.switches += out;
    thread->activity.migrations += moved;
    watch->activity.switches += out;
    watch->activity.migrations += moved;
    if (watch->off_cpu)
        waits_switch(watch, thread, record);
}

static void note_thread_stack(struct watch *watch, struct thread *thread,
                              const struct kernel_sample *sample)
{
    if (!sample->register_mask ||
        sample->registers[0] >> STACK_REGION_SHIFT == thread->stack_region)
        return;
    thread->stack_region = sample->registers[0] >> STACK_REGION_SHIFT;
    struct feed_space *space = &feed_add(watch->feed, FEED_THREAD_STACK)->space;
    space->pid = thread->process->pid;
    space->stack_pointer = sample->registers[0];
    space->text = feed_copy_text(watch->feed, thread->name);
}

static void feed_sample(struct watch *watch, const struct layer_spec *spec, struct thread *thread,
                        const struct kernel_sample *sample)
{
    const struct plan_member *source = &spec->group.members[0];
    const enum feed_kind kind = spec->kind == LAYER_BLOCKS   ? FEED_BLOCK
                                : spec->role == SAMPLER_DATA ? FEED_ACCESS
                                                             : FEED_SAMPLE;
    if (kind == FEED_ACCESS)
        note_thread_stack(watch, thread, sample);
    const uint32_t id = tasks_announce(&watch->tasks, thread);
    struct feed_sample *out = &feed_add(watch->feed, kind)->sample;
    *out = (struct feed_sample){
        .thread = id,
        .event = source->event ? source->event->id : 0,
        .leading = kind == FEED_SAMPLE && spec->role == SAMPLER_LEADING,
        .with_callers = source->part.attr.sample_type & PERF_SAMPLE_CALLCHAIN,
        .period = sample->period,
        .capture = {.pid = thread->process->pid,
                    .ip = sample->ip,
                    .in_kernel = sample->in_kernel,
                    .chain = sample->chain,
                    .chain_length = sample->chain_length,
                    .copy_first = layer_copies_stacks(spec),
                    .registers = sample->registers,
                    .register_mask = sample->register_mask,
                    .abi_32 = sample->abi_32,
                    .memory = sample->stack,
                    .memory_size = sample->stack_size},
        .data_address = sample->address,
        .latency = sample->latency,
        .detail = kind == FEED_ACCESS ? decode_data_source(sample->data_source) : "",
    };
    feed_copy_capture(watch->feed, &out->capture);
}

static void weigh_sample(struct watch *watch, const struct layer_spec *spec, struct thread *thread,
                         const struct kernel_sample *sample)
{
    const bool idle = thread->tid == 0 && sample->in_kernel;
    thread->activity.ran = thread->tid != 0;
    if (spec->role == SAMPLER_LEADING && !idle) {
        (*(sample->in_kernel ? &thread->activity.split.kernel : &thread->activity.split.user))++;
        (*(sample->in_kernel ? &watch->activity.split.kernel : &watch->activity.split.user))++;
    }
    if (watch_is_per_cpu(watch) && spec->role != SAMPLER_DATA) {
        const uint64_t key = map_pair(idle ? 0 : thread->serial, spec->group.members[0].event->id);
        map_put(&watch->estimates, key, map_get(&watch->estimates, key) + sample->period);
    }
}

static void take_sample(struct watch *watch, const struct layer *layer,
                        const struct kernel_record *record)
{
    const struct layer_spec *spec = &layer->spec;
    const bool no_access = spec->role == SAMPLER_DATA && !record->sample.address;
    if (!watch->measuring || layer->warming || no_access)
        return;
    struct thread *thread = thread_of(watch, record);
    if (spec->kind == LAYER_SAMPLER)
        weigh_sample(watch, spec, thread, &record->sample);
    if (feed_pressure(watch->feed) >= FEED_SHED) {
        watch->activity.dropped++;
        return;
    }
    if (spec->kind == LAYER_BLOCKS)
        waits_before_block(watch, thread);
    feed_sample(watch, spec, thread, &record->sample);
}

static void take(void *context, enum ring_bank bank, const struct perf_event_header *header)
{
    struct watch *watch = context;
    const struct layer *layer = header->type == PERF_RECORD_SAMPLE
                                    ? map_get_pointer(&watch->layers.sources, decode_source(header))
                                    : NULL;
    struct kernel_record record;
    if (!decode_record(header, layer ? &layer->spec.group.members[0].part.attr : NULL, &record)) {
        watch->activity.dropped += header->type == PERF_RECORD_SAMPLE;
        return;
    }
    switch (record.type) {
    case KERNEL_SAMPLE:
        if (layer)
            take_sample(watch, layer, &record);
        break;
    case KERNEL_FORK:
        take_fork(watch, &record);
        break;
    case KERNEL_EXIT:
        take_exit(watch, &record);
        break;
    case KERNEL_COMM:
        take_comm(watch, &record);
        break;
    case KERNEL_MMAP:
        take_mmap(watch, &record);
        break;
    case KERNEL_SWITCH:
        take_switch(watch, &record);
        break;
    case KERNEL_LOST:
        watch->lost += record.lost;
        note_loss(watch, bank);
        break;
    case KERNEL_THROTTLE:
        watch->activity.throttled++;
        break;
    case KERNEL_OTHER:
        break;
    }
}

static void overflow(void *context, enum ring_bank bank)
{
    note_loss(context, bank);
}

void intake_drain(struct watch *watch)
{
    const struct ring_reader reader = {take, overflow, watch};
    rings_drain(watch->layers.rings, &reader);
}
