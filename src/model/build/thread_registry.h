/* The threads and the CPUs, each with its counts. Private to the model. */
#pragma once

#include "base/map.h"
#include "model/build/task_counts.h"

struct roster_thread;
struct roster_cpu;

/* A zeroed one is empty. */
struct roster {
    VEC(struct roster_thread *) threads; /* by rising id */
    VEC(struct roster_cpu *) cpus;       /* by number; NULL for one that was never seen */
    uint32_t exits;                      /* in the total span, before its last interval */
    uint32_t covered_exits;
    struct map pids; /* those with a row, while cells are being folded */
};

void roster_define(struct roster *roster, const struct thread_record *record);
void roster_take_thread(struct roster *roster, const struct tally *tally,
                        const struct counts_record *record);
void roster_take_cpu(struct roster *roster, const struct tally *tally,
                     const struct counts_record *record);
void roster_forget_event(struct roster *roster, size_t event);
void roster_free(struct roster *roster);

/* A key with the thread, its process and its name filled in. */
struct cell_key roster_key(struct roster *roster, struct dictionary *dictionary, uint32_t id);
/* Merges the chain, leaving only their names to the cells of threads that lost their rows. */
const struct cell_block *roster_merge_cells(struct roster *roster, const struct cell_block *newest);

/* Before the tally closes. */
void roster_close(struct roster *roster, struct tally *tally, const struct interval *interval,
                  bool off_cpu);
void roster_zero(struct roster *roster);
/* After the tally has published its events. */
void roster_publish(const struct roster *roster, const struct tally *tally, struct store *store);
