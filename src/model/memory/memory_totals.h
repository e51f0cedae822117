/* Keeps the latest report of each process's memory, as GROWTH and RETAINED records arrive. */
#pragma once

#include "model/memory/memory.h"
#include "model/storage/snapshot_storage.h"

struct reported_process {
    struct process_memory shown; /* owns its name */
    VEC(struct retained_stack) stacks;
    bool fresh; /* reported within this interval */
};

/* A zeroed one is empty. */
struct memory_totals {
    VEC(struct reported_process) processes;
    bool open; /* RETAINED records belong to the last of them */
    double resident_bytes;
    struct trend_buffer resident;
};

void memory_take_growth(struct memory_totals *totals, const struct growth_record *record);
void memory_take_retained(struct memory_totals *totals, const struct dictionary *dictionary,
                          const struct retained_record *record);
/* `resident_bytes` is the tick's. */
void memory_close(struct memory_totals *totals, uint64_t resident_bytes);
void memory_publish(const struct memory_totals *totals, struct snapshot_storage *storage);
/* Leaves it empty. */
void memory_totals_free(struct memory_totals *totals);
