/* The threads and the CPUs, each with its counts. */
#pragma once

#include "model/build/task_counts.h"

struct registered_thread;

/* A zeroed one is empty. */
struct thread_registry {
    VEC(struct registered_thread) threads; /* by rising id */
    VEC(struct task_counts) cpus;          /* by number */
    uint32_t exits;                        /* in the total span, before its last interval */
    uint32_t covered_exits;
    struct map pids; /* the processes that have a row; used only while buckets are merged */
};

void thread_registry_define(struct thread_registry *registry, const struct thread_record *record);
void thread_registry_take_thread(struct thread_registry *registry,
                                 const struct event_totals *totals,
                                 const struct counts_record *record);
void thread_registry_take_command(struct thread_registry *registry,
                                  const struct command_record *record);
void thread_registry_take_cpu(struct thread_registry *registry, const struct event_totals *totals,
                              const struct counts_record *record);
void thread_registry_forget_event(struct thread_registry *registry, size_t event);
void thread_registry_free(struct thread_registry *registry);

/* A key with the thread, its process and its name filled in. */
struct bucket_key thread_registry_key(struct thread_registry *registry,
                                      struct dictionary *dictionary, uint32_t id);
/* Merges the chain, leaving only their names to the buckets of threads that lost their rows. */
const struct bucket_block *thread_registry_merge_buckets(struct thread_registry *registry,
                                                         const struct bucket_block *newest);

/* Call it before totals_close, since it sets the row sums. It adds to the lifetime values
 * of the next snapshot. */
void thread_registry_close(struct thread_registry *registry, struct event_totals *totals,
                           const struct closed_interval *interval, struct snapshot *next);
void thread_registry_zero(struct thread_registry *registry);
/* Call it after totals_publish. */
void thread_registry_publish(const struct thread_registry *registry,
                             const struct event_totals *totals, struct snapshot_storage *storage);
