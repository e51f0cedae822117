/* Sums samples, waits, links, accesses and system calls into the buckets of each interval. */
#pragma once

#include "model/build/buckets/renamed_samples.h"
#include "model/build/buckets/wait_records.h"
#include "model/build/thread_registry.h"

struct bucket_builder {
    struct dictionary *dictionary;
    struct thread_registry *registry;
    struct bucket_table open;          /* of the interval under way */
    const struct bucket_block *closed; /* of the intervals before it; snapshots share them */
    size_t new_bytes;                  /* made for the last interval */
    double recent_seconds;
    struct renamed_samples renamed;
    struct slow_wait_log slow_waits;
};

void buckets_free(struct bucket_builder *builder);

/* `shallow` says that the sample was taken without its callers. */
void buckets_add_sample(struct bucket_builder *builder, const struct sample_record *sample,
                        uint32_t event_serial, bool shallow);
/* Estimated waits have a time but no count. */
void buckets_add_wait(struct bucket_builder *builder, const struct wait_record *wait,
                      bool estimated);
void buckets_add_link(struct bucket_builder *builder, const struct link_record *link);
/* `sequence` is that of the interval under way. */
void buckets_add_wait_end(struct bucket_builder *builder, const struct wait_end_record *end,
                          uint64_t sequence);
void buckets_add_access(struct bucket_builder *builder, const struct access_record *access);
void buckets_add_syscalls(struct bucket_builder *builder, const struct syscall_record *syscalls);

void buckets_close(struct bucket_builder *builder, const struct closed_interval *interval);
void buckets_zero(struct bucket_builder *builder);
void buckets_publish(struct bucket_builder *builder, struct snapshot_storage *storage);
