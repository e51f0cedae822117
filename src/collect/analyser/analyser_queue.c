#include "collect/analyser/analyser_queue.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"

enum {
    CHUNK_SIZE = 16 << 10,
    FLUSH_BYTES = 256 << 10,
    TRIM_BYTES = 32 << 20,
    SHED_BYTES = 48 << 20,
    FULL_BYTES = 64 << 20,
    TRIMMED_STACK = 1024,
};

struct chunk {
    struct chunk *older;
    uint64_t words[];
};

struct batch {
    struct batch *next;
    struct feed_item *first;
    struct chunk *chunks;
    size_t bytes;
};

struct feed {
    /* The collector's. */
    struct batch filling;
    struct feed_item *last;
    char *room;
    size_t room_size;
    bool has_mappings;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct batch *waiting;
    struct batch **waiting_end;
    bool closed;
    atomic_size_t backlog;

    struct batch *taken; /* the analyser's */
};

struct feed *feed_create(void)
{
    struct feed *feed = xcalloc(1, sizeof(*feed));
    pthread_mutex_init(&feed->lock, NULL);
    pthread_cond_init(&feed->changed, NULL);
    feed->waiting_end = &feed->waiting;
    return feed;
}

void feed_destroy(struct feed *feed)
{
    feed_close(feed);
    while (feed_take(feed))
        continue;
    pthread_cond_destroy(&feed->changed);
    pthread_mutex_destroy(&feed->lock);
    free(feed);
}

static void *add_chunk(struct feed *feed, size_t size)
{
    struct chunk *chunk = xreallocarray(NULL, 1, sizeof(*chunk) + size);
    chunk->older = feed->filling.chunks;
    feed->filling.chunks = chunk;
    feed->filling.bytes += size;
    return chunk->words;
}

void *feed_allocate(struct feed *feed, size_t size)
{
    size = roundup(size, sizeof(uint64_t));
    if (size > CHUNK_SIZE / 4)
        return add_chunk(feed, size);
    if (size > feed->room_size) {
        feed->room = add_chunk(feed, CHUNK_SIZE);
        feed->room_size = CHUNK_SIZE;
    }
    feed->room += size;
    feed->room_size -= size;
    return feed->room - size;
}

struct feed_item *feed_add(struct feed *feed, enum feed_kind kind)
{
    struct feed_item *item = memset(feed_allocate(feed, sizeof(*item)), 0, sizeof(*item));
    item->kind = kind;
    *(feed->last ? &feed->last->next : &feed->filling.first) = item;
    feed->last = item;
    feed->has_mappings |= kind == FEED_MAP || kind == FEED_MAPS;
    return item;
}

struct record *feed_add_record(struct feed *feed, enum record_type type)
{
    struct record *record = &feed_add(feed, FEED_RECORD)->record;
    record->type = type;
    return record;
}

void *feed_copy(struct feed *feed, const void *bytes, size_t size)
{
    return size ? memcpy(feed_allocate(feed, size), bytes, size) : NULL;
}

const char *feed_copy_text(struct feed *feed, const char *text)
{
    return text && *text ? feed_copy(feed, text, strlen(text) + 1) : "";
}

void feed_copy_capture(struct feed *feed, struct stack_capture *capture)
{
    const size_t registers = (size_t)__builtin_popcountll(capture->register_mask);
    if (feed_pressure(feed) >= FEED_TRIM)
        capture->memory_size = MIN(capture->memory_size, TRIMMED_STACK);
    capture->chain = feed_copy(feed, capture->chain, capture->chain_length * sizeof(uint64_t));
    capture->registers = feed_copy(feed, capture->registers, registers * sizeof(uint64_t));
    capture->memory = feed_copy(feed, capture->memory, capture->memory_size);
}

enum feed_pressure feed_pressure(const struct feed *feed)
{
    const size_t bytes =
        atomic_load_explicit(&feed->backlog, memory_order_relaxed) + feed->filling.bytes;
    return bytes > FULL_BYTES   ? FEED_FULL
           : bytes > SHED_BYTES ? FEED_SHED
           : bytes > TRIM_BYTES ? FEED_TRIM
                                : FEED_EASY;
}

void feed_flush(struct feed *feed)
{
    if (!feed->filling.first)
        return;
    struct batch *batch = xmemdup(&feed->filling, sizeof(*batch));
    feed->filling = (struct batch){0};
    feed->last = NULL;
    feed->room_size = 0;
    feed->has_mappings = false;

    pthread_mutex_lock(&feed->lock);
    feed->backlog += batch->bytes;
    *feed->waiting_end = batch;
    feed->waiting_end = &batch->next;
    pthread_mutex_unlock(&feed->lock);
    pthread_cond_signal(&feed->changed);
}

bool feed_flush_if_due(struct feed *feed)
{
    const bool has_mappings = feed->has_mappings;
    if (has_mappings || feed->filling.bytes >= FLUSH_BYTES)
        feed_flush(feed);
    return has_mappings;
}

void feed_close(struct feed *feed)
{
    feed_flush(feed);
    pthread_mutex_lock(&feed->lock);
    feed->closed = true;
    pthread_cond_signal(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
}

static void release_taken(struct feed *feed)
{
    if (!feed->taken)
        return;
    for (struct chunk *chunk = feed->taken->chunks, *older; chunk; chunk = older) {
        older = chunk->older;
        free(chunk);
    }
    feed->backlog -= feed->taken->bytes;
    free(feed->taken);
    feed->taken = NULL;
}

const struct feed_item *feed_take(struct feed *feed)
{
    release_taken(feed);
    pthread_mutex_lock(&feed->lock);
    while (!feed->waiting && !feed->closed)
        pthread_cond_wait(&feed->changed, &feed->lock);
    feed->taken = feed->waiting;
    if (feed->taken) {
        feed->waiting = feed->taken->next;
        if (!feed->waiting)
            feed->waiting_end = &feed->waiting;
    }
    pthread_mutex_unlock(&feed->lock);
    return feed->taken ? feed->taken->first : NULL;
}
