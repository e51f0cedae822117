#include "model/memory/memory_totals.h"

enum {
    PROCESSES_MOST = 64,
    ENDED_MOST = 16,
    STACKS_MOST = 512,
    NAME_MOST = 64,
};

static void remove_process(struct memory_totals *totals, size_t at)
{
    struct reported_process *process = &totals->processes.items[at];
    free((char *)process->shown.name);
    vec_free(&process->stacks);
    memmove(process, process + 1, (--totals->processes.count - at) * sizeof(*process));
}

void memory_take_growth(struct memory_totals *totals, const struct growth_record *record)
{
    for (size_t i = totals->processes.count; i-- > 0;)
        if (totals->processes.items[i].shown.pid == record->pid)
            remove_process(totals, i);
    totals->open = totals->processes.count < (size_t)2 * PROCESSES_MOST;
    if (!totals->open)
        return;
    const struct process_memory shown = {
        .pid = record->pid,
        .name = xstrndup(record->name, NAME_MOST),
        .resident_bytes = (double)record->resident_bytes,
        .anonymous_bytes = (double)record->anonymous_bytes,
        .bytes_per_s = record->bytes_per_s,
        .seconds = record->seconds,
        .steady = record->steady && record->bytes_per_s > 0,
        .pages_denied = record->pages_denied,
        .faults_unseen = record->faults_unseen,
        .ended = record->ended,
    };
    vec_push(&totals->processes, (struct reported_process){.shown = shown, .fresh = true});
}

void memory_take_retained(struct memory_totals *totals, const struct dictionary *dictionary,
                          const struct retained_record *record)
{
    struct reported_process *process =
        totals->open ? &totals->processes.items[totals->processes.count - 1] : NULL;
    if (process && process->stacks.count < STACKS_MOST)
        vec_push(
            &process->stacks,
            (struct retained_stack){dictionary_check(dictionary, DICTIONARY_STACKS, record->stack),
                                    process->shown.pid,
                                    fmin((double)record->bytes, process->shown.anonymous_bytes),
                                    record->samples, record->bytes_per_s});
}

void memory_close(struct memory_totals *totals, uint64_t resident_bytes)
{
    bool any_fresh = false;
    double reported_bytes = 0;
    vec_each (process, &totals->processes) {
        any_fresh |= process->fresh;
        reported_bytes += process->fresh ? process->shown.resident_bytes : 0;
    }
    size_t ended = 0;
    for (size_t i = totals->processes.count; any_fresh && i-- > 0;) {
        struct reported_process *process = &totals->processes.items[i];
        process->shown.latest = process->fresh;
        process->fresh = false;
        const bool telling = process->shown.steady || process->stacks.count;
        if (!process->shown.latest && (!process->shown.ended || !telling || ++ended > ENDED_MOST))
            remove_process(totals, i);
    }
    totals->open = false;
    const double bytes = resident_bytes ? (double)resident_bytes : reported_bytes;
    if (bytes > 0) {
        totals->resident_bytes = bytes;
        trend_buffer_push(&totals->resident, &(float){(float)bytes}, sizeof(float));
    }
}

void memory_publish(const struct memory_totals *totals, struct snapshot_storage *storage)
{
    struct target_memory *memory = storage_allocate(storage, 1, sizeof(*memory));
    struct process_memory *out = storage_allocate(storage, totals->processes.count, sizeof(*out));
    *memory = (struct target_memory){
        .processes = out,
        .process_count = totals->processes.count,
        .resident_bytes = totals->resident_bytes > 0 ? totals->resident_bytes : NAN,
        .bytes_per_s = NAN,
        .resident = storage_trend(storage, &totals->resident),
    };
    vec_each (process, &totals->processes) {
        *out = process->shown;
        out->name = storage_text(storage, process->shown.name);
        out->stack_count = process->stacks.count;
        out->stacks =
            storage_copy(storage, process->stacks.items, out->stack_count, sizeof(*out->stacks));
        add_measured(&memory->bytes_per_s, out->latest ? out->bytes_per_s : NAN);
        out++;
    }
    storage->snapshot.memory = memory;
}

void memory_totals_free(struct memory_totals *totals)
{
    while (totals->processes.count)
        remove_process(totals, totals->processes.count - 1);
    vec_free(&totals->processes);
    trend_buffer_free(&totals->resident);
    *totals = (struct memory_totals){0};
}
