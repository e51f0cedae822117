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

struct queue_chunk {
    struct queue_chunk *older;
    uint64_t words[];
};

struct queue_batch {
    struct queue_batch *next;
    struct queue_item *first;
    struct queue_chunk *chunks;
    size_t bytes;
};

struct analyser_queue {
    /* The collector's. */
    struct queue_batch filling;
    struct queue_item *last;
    char *room;
    size_t room_size;
    bool has_mappings;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct queue_batch *waiting;
    struct queue_batch **waiting_end;
    bool closed;
    atomic_size_t backlog;
    _Atomic uint64_t unverified;

    struct queue_batch *taken; /* the analyser's */
};

struct analyser_queue *queue_create(void)
{
    struct analyser_queue *queue = xcalloc(1, sizeof(*queue));
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    queue->waiting_end = &queue->waiting;
    return queue;
}

void queue_destroy(struct analyser_queue *queue)
{
    queue_close(queue);
    while (queue_take(queue))
        continue;
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

static void *add_chunk(struct analyser_queue *queue, size_t size)
{
    struct queue_chunk *chunk = xreallocarray(NULL, 1, sizeof(*chunk) + size);
    chunk->older = queue->filling.chunks;
    queue->filling.chunks = chunk;
    queue->filling.bytes += size;
    return chunk->words;
}

void *queue_allocate(struct analyser_queue *queue, size_t size)
{
    size = roundup(size, sizeof(uint64_t));
    if (size > CHUNK_SIZE / 4)
        return add_chunk(queue, size);
    if (size > queue->room_size) {
        queue->room = add_chunk(queue, CHUNK_SIZE);
        queue->room_size = CHUNK_SIZE;
    }
    queue->room += size;
    queue->room_size -= size;
    return queue->room - size;
}

struct queue_item *queue_add(struct analyser_queue *queue, enum queue_kind kind)
{
    struct queue_item *item = memset(queue_allocate(queue, sizeof(*item)), 0, sizeof(*item));
    item->kind = kind;
    *(queue->last ? &queue->last->next : &queue->filling.first) = item;
    queue->last = item;
    queue->has_mappings |= kind == QUEUE_MAP || kind == QUEUE_MAPS;
    return item;
}

struct record *queue_add_record(struct analyser_queue *queue, enum record_type type)
{
    struct record *record = &queue_add(queue, QUEUE_RECORD)->record;
    record->type = type;
    return record;
}

void *queue_copy(struct analyser_queue *queue, const void *bytes, size_t size)
{
    return size ? memcpy(queue_allocate(queue, size), bytes, size) : NULL;
}

const char *queue_copy_text(struct analyser_queue *queue, const char *text)
{
    return text && *text ? queue_copy(queue, text, strlen(text) + 1) : "";
}

void queue_copy_capture(struct analyser_queue *queue, struct stack_capture *capture)
{
    const size_t registers = (size_t)__builtin_popcountll(capture->register_mask);
    if (queue_pressure(queue) >= QUEUE_TRIM)
        capture->memory_size = MIN(capture->memory_size, TRIMMED_STACK);
    capture->chain = queue_copy(queue, capture->chain, capture->chain_length * sizeof(uint64_t));
    capture->registers = queue_copy(queue, capture->registers, registers * sizeof(uint64_t));
    capture->memory = queue_copy(queue, capture->memory, capture->memory_size);
}

enum queue_pressure queue_pressure(const struct analyser_queue *queue)
{
    const size_t bytes =
        atomic_load_explicit(&queue->backlog, memory_order_relaxed) + queue->filling.bytes;
    return bytes > FULL_BYTES   ? QUEUE_FULL
           : bytes > SHED_BYTES ? QUEUE_SHED
           : bytes > TRIM_BYTES ? QUEUE_TRIM
                                : QUEUE_EASY;
}

void queue_flush(struct analyser_queue *queue)
{
    if (!queue->filling.first)
        return;
    struct queue_batch *batch = xmemdup(&queue->filling, sizeof(*batch));
    queue->filling = (struct queue_batch){0};
    queue->last = NULL;
    queue->room_size = 0;
    queue->has_mappings = false;

    pthread_mutex_lock(&queue->lock);
    queue->backlog += batch->bytes;
    *queue->waiting_end = batch;
    queue->waiting_end = &batch->next;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->changed);
}

bool queue_flush_if_due(struct analyser_queue *queue)
{
    const bool has_mappings = queue->has_mappings;
    if (has_mappings || queue->filling.bytes >= FLUSH_BYTES)
        queue_flush(queue);
    return has_mappings;
}

uint64_t queue_unverified(const struct analyser_queue *queue)
{
    return queue->unverified;
}

void queue_set_unverified(struct analyser_queue *queue, uint64_t stacks)
{
    queue->unverified = stacks;
}

void queue_close(struct analyser_queue *queue)
{
    queue_flush(queue);
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

static void release_taken(struct analyser_queue *queue)
{
    if (!queue->taken)
        return;
    for (struct queue_chunk *chunk = queue->taken->chunks, *older; chunk; chunk = older) {
        older = chunk->older;
        free(chunk);
    }
    queue->backlog -= queue->taken->bytes;
    free(queue->taken);
    queue->taken = NULL;
}

const struct queue_item *queue_take(struct analyser_queue *queue)
{
    release_taken(queue);
    pthread_mutex_lock(&queue->lock);
    while (!queue->waiting && !queue->closed)
        pthread_cond_wait(&queue->changed, &queue->lock);
    queue->taken = queue->waiting;
    if (queue->taken) {
        queue->waiting = queue->taken->next;
        if (!queue->waiting)
            queue->waiting_end = &queue->waiting;
    }
    pthread_mutex_unlock(&queue->lock);
    return queue->taken ? queue->taken->first : NULL;
}
