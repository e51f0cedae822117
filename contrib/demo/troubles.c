#include "troubles.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum {
    MESSAGE_BYTES = 256 << 10,
    CACHE_LINE_BYTES = 64,
    NODE_COUNT = 1 << 20,
    LARGEST_PAGE_BYTES = 64 << 10,
    FRAME_BYTES = 4 << 20,
    RECORD_BYTES = 4096,
    STEPS_PER_CALL = 8192,
    PACKETS_PER_CALL = 200000,
    RECORDS_PER_CALL = 1024,
    COMMIT_US = 4000,
    BETWEEN_UPDATES_US = 200,
};

struct node {
    _Alignas(CACHE_LINE_BYTES) const struct node *next;
};

/* Globals, so that `perftop --data` has names to show. */
static _Alignas(LARGEST_PAGE_BYTES) volatile char frame_buffer[FRAME_BYTES];
static volatile unsigned char message[MESSAGE_BYTES];
static struct node nodes[NODE_COUNT];
static pthread_mutex_t account_lock = PTHREAD_MUTEX_INITIALIZER;
static int log_fd;

/* Where results go, so that the compiler keeps the work. */
static _Thread_local volatile uint64_t result;

static inline __attribute__((always_inline)) uint64_t next_random(uint64_t state)
{
    return state * 6364136223846793005U + 1442695040888963407U;
}

bool troubles_prepare(void)
{
    madvise((void *)frame_buffer, sizeof frame_buffer, MADV_NOHUGEPAGE);
    log_fd = memfd_create("demo.log", MFD_CLOEXEC);
    return log_fd >= 0;
}

static NOINLINE uint64_t checksum(void)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < MESSAGE_BYTES; i++)
        sum = (sum ^ message[i]) * 1099511628211U;
    return sum;
}

static NOINLINE void parse_request(void)
{
    for (int part = 0; part < 3; part++)
        result = checksum();
}

static NOINLINE void parse_reply(void)
{
    result = checksum();
}

void parse_traffic(void)
{
    parse_request();
    parse_reply();
}

/* Modulo a power of two, the generator visits every number once before it repeats. */
static NOINLINE const struct node *link_nodes(void)
{
    for (size_t i = 0; i < NODE_COUNT; i++)
        nodes[i].next = &nodes[next_random(i) % NODE_COUNT];
    return nodes;
}

void chase_pointers(void)
{
    static const struct node *position;
    const struct node *node = position ? position : link_nodes();
    for (int step = 0; step < STEPS_PER_CALL; step++)
        node = node->next;
    position = node;
}

void classify_packets(void)
{
    uint64_t packet = result;
    volatile unsigned accepted = 0;
    volatile unsigned refused = 0;
    for (int i = 0; i < PACKETS_PER_CALL; i++) {
        packet = next_random(packet);
        if (packet > UINT64_MAX / 2)
            accepted++;
        else
            refused++;
    }
    result = packet + accepted + refused;
}

void render_frame(void)
{
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t offset = 0; offset < FRAME_BYTES; offset += page_bytes)
        frame_buffer[offset] = 1;
    madvise((void *)frame_buffer, sizeof frame_buffer, MADV_DONTNEED);
}

void append_log(void)
{
    static const char record[RECORD_BYTES];
    lseek(log_fd, 0, SEEK_SET);
    for (int i = 0; i < RECORDS_PER_CALL; i++)
        result = (uint64_t)write(log_fd, record, sizeof record);
}

static NOINLINE void take_lock(void)
{
    if (pthread_mutex_lock(&account_lock) != 0)
        abort();
}

static NOINLINE void commit_slowly(void)
{
    result = (uint64_t)usleep(COMMIT_US);
}

void update_account(void)
{
    take_lock();
    commit_slowly();
    pthread_mutex_unlock(&account_lock);
    /* Without a pause, the same thread would take the lock again at once. */
    usleep(BETWEEN_UPDATES_US);
}
