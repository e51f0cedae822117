#include "model/build/buckets/bucket_builder.h"

#include "model/query/data.h"
#include "model/syscalls/syscall_buckets.h"

void buckets_free(struct bucket_builder *builder)
{
    slow_waits_free(&builder->slow_waits);
    renamed_samples_free(&builder->renamed);
    bucket_table_free(&builder->open);
    refcount_release(builder->closed);
}

static struct bucket make_bucket(struct bucket_builder *builder, enum bucket_kind kind,
                                 uint32_t thread, uint32_t stack, uint64_t weight, double count)
{
    struct bucket bucket = {
        .key = thread_registry_key(builder->registry, builder->dictionary, thread),
        .weight = (double)weight,
        .count = count,
        .squares = (double)weight * (double)weight,
        .recent_weight = (float)weight,
        .recent_count = (float)count,
        .recent_squares = (float)weight * (float)weight,
    };
    bucket.key.kind = (uint16_t)kind;
    bucket.key.stack = dictionary_check(builder->dictionary, DICTIONARY_STACKS, stack);
    return bucket;
}

void buckets_add_sample(struct bucket_builder *builder, const struct sample_record *sample,
                        uint32_t event_serial, bool shallow)
{
    struct bucket bucket =
        make_bucket(builder, BUCKET_SAMPLE, sample->thread, sample->stack, sample->period, 1);
    bucket.key.subject = event_serial;
    bucket.key.address = sample->address;
    bucket.key.shallow = shallow;
    bucket_table_add(&builder->open, &bucket);
    if (sample->callers) {
        bucket = make_bucket(builder, BUCKET_CALLERS, sample->thread, sample->callers,
                             sample->period, 1);
        bucket_table_add(&builder->open, &bucket);
    }
}

void buckets_add_wait(struct bucket_builder *builder, const struct wait_record *wait,
                      bool estimated)
{
    const double count = estimated ? NAN : (double)wait->count;
    struct bucket bucket =
        make_bucket(builder, BUCKET_WAIT, wait->thread, wait->stack, wait->ns, count);
    bucket.key.subject = wait->reason;
    bucket_table_add(&builder->open, &bucket);
}

void buckets_add_link(struct bucket_builder *builder, const struct link_record *link)
{
    struct bucket bucket =
        make_bucket(builder, BUCKET_LINK, link->thread, link->stack, link->ns, 1);
    link_fill_bucket(&bucket, builder->dictionary, link);
    bucket_table_add(&builder->open, &bucket);
}

void buckets_add_wait_end(struct bucket_builder *builder, const struct wait_end_record *end,
                          uint64_t sequence)
{
    struct bucket bucket =
        make_bucket(builder, BUCKET_WAIT_END, end->thread, end->stack, end->ns, end->count);
    wait_end_fill_bucket(&bucket, end);
    bucket_table_add(&builder->open, &bucket);
    slow_waits_take(&builder->slow_waits, &bucket, end, sequence);
}

void buckets_add_access(struct bucket_builder *builder, const struct access_record *access)
{
    struct bucket bucket =
        make_bucket(builder, BUCKET_ACCESS, access->thread, access->stack, access->period, 1);
    bucket.key.subject = dictionary_check(builder->dictionary, DICTIONARY_OBJECTS, access->object);
    bucket.key.address = access->address - access->address % DATA_LINE_BYTES;
    bucket.key.source = (uint16_t)dictionary_add_label(builder->dictionary, access->source);
    bucket.latency = (float)access->latency;
    bucket.timed = access->latency ? 1 : 0;
    bucket_table_add(&builder->open, &bucket);
}

void buckets_add_syscalls(struct bucket_builder *builder, const struct syscall_record *syscalls)
{
    syscall_buckets_add(
        &builder->open, builder->dictionary,
        thread_registry_key(builder->registry, builder->dictionary, syscalls->thread), syscalls);
}

void buckets_close(struct bucket_builder *builder, const struct closed_interval *interval)
{
    size_t new_buckets = builder->open.buckets.count;
    new_buckets += renamed_samples_apply(&builder->renamed, &builder->open, &builder->closed);
    if (builder->closed && bucket_chain_is_long(builder->closed)) {
        const struct bucket_block *merged =
            thread_registry_merge_buckets(builder->registry, builder->closed);
        refcount_release(builder->closed);
        builder->closed = merged;
        new_buckets += merged->count;
    }
    builder->closed = bucket_block_create(&builder->open, builder->closed, interval->decay);
    builder->new_bytes = sizeof(struct bucket_block) + new_buckets * sizeof(struct bucket);
    builder->recent_seconds = builder->recent_seconds * interval->decay + interval->seconds;
}

void buckets_zero(struct bucket_builder *builder)
{
    refcount_release(builder->closed);
    builder->closed = NULL;
    builder->slow_waits.slow.count = 0;
    builder->recent_seconds = 0;
}

void buckets_publish(struct bucket_builder *builder, struct snapshot_storage *storage)
{
    storage_set_samples(storage, builder->dictionary, builder->closed);
    storage->size += builder->new_bytes;
    storage->recent_seconds = builder->recent_seconds;
    slow_waits_publish(&builder->slow_waits, storage);
}
