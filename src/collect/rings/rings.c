#include "collect/rings/rings.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/map.h"
#include "kernel/decode.h"
#include "kernel/ring.h"

enum {
    LEAST_SIZE = 16 << 10,
    THREAD_RINGS_BYTES = 64 << 20,
    THREAD_RINGS_MOST = 512,
    FULL_DIVISOR = 16, /* with less than this part free, a ring may have refused a record */
};

struct mapped_ring {
    struct ring ring;
    int fd;
    enum ring_set ring_set;
    uint64_t key;
    uint64_t mark; /* the head when this drain began */
    uint64_t next_time;
    size_t poll_index; /* 0 when it is not polled */
    bool hung_up;
    bool released;
};

struct rings {
    struct fd_budget *descriptors;
    VEC(struct mapped_ring *) all;
    struct map by_key; /* ring set, and CPU or thread */
    size_t ring_size[RING_SET_COUNT];
    enum ring_set prompt_set;
    size_t thread_rings;
    VEC(struct mapped_ring *) heap; /* the earliest next record first */
    void *scratch;
    bool draining;
};

struct rings *rings_create(struct fd_budget *descriptors)
{
    struct rings *rings = xcalloc(1, sizeof(*rings));
    rings->descriptors = descriptors;
    rings->prompt_set = RINGS_TASKS;
    rings->scratch = xreallocarray(NULL, RING_MAX_RECORD, 1);
    return rings;
}

void rings_wake_at_once(struct rings *rings, enum ring_set ring_set)
{
    rings->prompt_set = ring_set;
}

static void release(struct rings *rings, struct mapped_ring *ring)
{
    if (!ring->released)
        map_remove(&rings->by_key, ring->key);
    ring->released = true;
}

static void unmap_released(struct rings *rings, bool even_unread)
{
    const struct kernel *kernel = rings->descriptors->kernel;
    size_t kept = 0;
    vec_each_pointer (ring, &rings->all) {
        if (ring->released)
            ring_refresh(&ring->ring);
        if (!ring->released || (ring->ring_set == RINGS_THREAD && !even_unread &&
                                ring->ring.tail != ring->ring.head)) {
            rings->all.items[kept++] = ring;
            continue;
        }
        rings->thread_rings -= ring->ring_set == RINGS_THREAD;
        kernel->unmap(kernel->context, ring->ring.control, ring->ring.size + (size_t)getpagesize());
        fd_budget_close(rings->descriptors, &ring->fd);
        free(ring);
    }
    rings->all.count = kept;
}

void rings_destroy(struct rings *rings)
{
    vec_each_pointer (ring, &rings->all)
        release(rings, ring);
    unmap_released(rings, true);
    vec_free(&rings->all);
    vec_free(&rings->heap);
    map_free(&rings->by_key);
    free(rings->scratch);
    free(rings);
}

static int open_ring(struct rings *rings, enum ring_set ring_set, uint32_t owner,
                     struct perf_place place, size_t size)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .watermark = 1,
        .wakeup_watermark = ring_set == rings->prompt_set ? 1 : (uint32_t)(size / 4),
    };
    decode_prepare(&attr);
    int fd = fd_budget_open(rings->descriptors, &attr, place, -1);
    if (fd < 0)
        return fd;
    const struct kernel *kernel = rings->descriptors->kernel;
    const size_t page = (size_t)getpagesize();
    void *memory = NULL;
    const int failure = kernel->map(kernel->context, fd, page + size, &memory);
    if (failure) {
        fd_budget_close(rings->descriptors, &fd);
        return failure == -EPERM ? -ENOMEM : failure;
    }
    struct mapped_ring *ring = xcalloc(1, sizeof(*ring));
    *ring = (struct mapped_ring){.fd = fd, .ring_set = ring_set, .key = map_pair(ring_set, owner)};
    ring_init(&ring->ring, memory, (char *)memory + page, size);
    vec_push(&rings->all, ring);
    map_put_pointer(&rings->by_key, ring->key, ring);
    return fd;
}

static size_t least_size(void)
{
    return MAX(LEAST_SIZE, (size_t)getpagesize());
}

int rings_open_set(struct rings *rings, enum ring_set ring_set, const struct cpuset *cpus,
                   size_t size)
{
    int result = -ENOMEM;
    for (size = MAX(size, least_size()); result == -ENOMEM && size >= least_size(); size /= 2) {
        result = 0;
        for (int cpu = cpuset_next(cpus, -1); result >= 0 && cpu >= 0; cpu = cpuset_next(cpus, cpu))
            result =
                open_ring(rings, ring_set, (uint32_t)cpu, (struct perf_place){0, cpu, -1}, size);
        rings->ring_size[ring_set] = size;
        if (result < 0)
            rings_close_set(rings, ring_set);
    }
    return MIN(result, 0);
}

void rings_close_set(struct rings *rings, enum ring_set ring_set)
{
    vec_each_pointer (ring, &rings->all)
        if (ring->ring_set == ring_set)
            release(rings, ring);
    unmap_released(rings, false);
    rings->ring_size[ring_set] = 0;
}

size_t rings_size(const struct rings *rings, enum ring_set ring_set)
{
    return rings->ring_size[ring_set];
}

int rings_cpu_output(const struct rings *rings, enum ring_set ring_set, int cpu)
{
    const struct mapped_ring *ring =
        map_get_pointer(&rings->by_key, map_pair(ring_set, (uint32_t)cpu));
    return ring ? ring->fd : -1;
}

int rings_thread_output(struct rings *rings, uint32_t thread, pid_t tid, size_t size)
{
    const struct mapped_ring *ring =
        map_get_pointer(&rings->by_key, map_pair(RINGS_THREAD, thread));
    if (ring)
        return ring->fd;
    if (rings->thread_rings >= MIN(THREAD_RINGS_MOST, THREAD_RINGS_BYTES / size))
        return -ENOMEM;
    int result = -ENOMEM;
    for (size = MAX(size, least_size()); result == -ENOMEM && size >= least_size(); size /= 2)
        result = open_ring(rings, RINGS_THREAD, thread, (struct perf_place){tid, -1, -1}, size);
    rings->thread_rings += result >= 0;
    return result;
}

void rings_release_thread(struct rings *rings, uint32_t thread)
{
    struct mapped_ring *ring = map_get_pointer(&rings->by_key, map_pair(RINGS_THREAD, thread));
    if (ring)
        release(rings, ring);
    if (ring && !rings->draining)
        unmap_released(rings, false);
}

void rings_prepare_poll(struct rings *rings, struct poll_list *list, bool with_samples)
{
    vec_each_pointer (ring, &rings->all) {
        const bool polled = !ring->hung_up && (with_samples || ring->ring_set != RINGS_SAMPLES);
        if (polled)
            vec_push(&list->fds, (struct pollfd){.fd = ring->fd, .events = POLLIN});
        ring->poll_index = polled ? list->fds.count : 0;
    }
}

void rings_finish_poll(struct rings *rings, const struct poll_list *list)
{
    /* The ring of a thread that has exited would end every poll at once. */
    vec_each_pointer (ring, &rings->all)
        if (ring->poll_index && list->fds.items[ring->poll_index - 1].revents & ~POLLIN)
            ring->hung_up = true;
}

static void sift_down(struct rings *rings, size_t at)
{
    struct mapped_ring **heap = rings->heap.items;
    for (size_t child; (child = 2 * at + 1) < rings->heap.count; at = child) {
        child +=
            child + 1 < rings->heap.count && heap[child + 1]->next_time < heap[child]->next_time;
        if (heap[at]->next_time <= heap[child]->next_time)
            return;
        struct mapped_ring *later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

/* Whatever caused a record below a mark was complete before that mark was read, so the second
 * look at every ring finds it. Returns how many rings have records below their marks. */
static size_t begin_drain(struct rings *rings, const struct ring_reader *reader)
{
    size_t behind = 0;
    vec_each_pointer (ring, &rings->all) {
        ring_refresh(&ring->ring);
        ring->mark = ring->ring.head;
    }
    rings->heap.count = 0;
    vec_each_pointer (ring, &rings->all) {
        ring_refresh(&ring->ring);
        if (ring->ring.head - ring->ring.tail > ring->ring.size - ring->ring.size / FULL_DIVISOR)
            reader->overflow(reader->context, ring->ring_set);
        if (!ring_next_time(&ring->ring, &ring->next_time))
            continue;
        vec_push(&rings->heap, ring);
        behind += ring->ring.tail < ring->mark;
    }
    for (size_t at = rings->heap.count / 2; at-- > 0;)
        sift_down(rings, at);
    return behind;
}

void rings_drain(struct rings *rings, const struct ring_reader *reader)
{
    rings->draining = true;
    for (size_t behind = begin_drain(rings, reader); behind;) {
        struct mapped_ring *ring = rings->heap.items[0];
        const bool was_behind = ring->ring.tail < ring->mark;
        reader->take(reader->context, ring->ring_set, ring_peek(&ring->ring, rings->scratch));
        ring_consume(&ring->ring);
        const bool more = ring_next_time(&ring->ring, &ring->next_time);
        behind -= was_behind && (!more || ring->ring.tail >= ring->mark);
        if (!more)
            rings->heap.items[0] = rings->heap.items[--rings->heap.count];
        sift_down(rings, 0);
    }
    rings->draining = false;
    unmap_released(rings, false);
}
