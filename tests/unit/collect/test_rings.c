/* Rings in plain memory, written as the kernel writes them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "collect/rings/rings.h"
#include "kernel/decode.h"

enum {
    CPUS = 3,
    RING_SIZE = 64 << 10,
    PID = 42
};

struct memory_kernel {
    struct kernel kernel;
    struct fd_budget descriptors;
    struct rings *rings;
    size_t largest; /* mapping that may be locked */
    int mapped;
    struct perf_event_mmap_page *pages[CPUS];
    size_t size;

    struct perf_event_attr attr;
    VEC(struct kernel_record) taken;
    int overflows;
};

static int open_as_cpu(void *context, const struct perf_event_attr *attr, struct perf_place place,
                       int leader)
{
    (void)context, (void)attr, (void)leader;
    return place.cpu;
}

static int map_memory(void *context, int fd, size_t size, void **out)
{
    struct memory_kernel *memory = context;
    memory->size = size - (size_t)getpagesize();
    if (memory->size > memory->largest)
        return -EPERM;
    *out = memory->pages[fd] = xcalloc(1, size);
    memory->mapped++;
    return 0;
}

static void unmap_memory(void *context, void *pages, size_t size)
{
    (void)size;
    ((struct memory_kernel *)context)->mapped--;
    free(pages);
}

static void close_nothing(void *context, int fd)
{
    (void)context, (void)fd;
}

static int open_ring_set(struct memory_kernel *memory, size_t size)
{
    struct cpuset cpus;
    assert_true(cpuset_parse(&cpus, "0-2"));
    return rings_open_set(memory->rings, RINGS_SAMPLES, &cpus, size);
}

static int set_up(void **state)
{
    struct memory_kernel *memory = *state = xcalloc(1, sizeof(*memory));
    memory->kernel = (struct kernel){.context = memory,
                                     .open = open_as_cpu,
                                     .map = map_memory,
                                     .unmap = unmap_memory,
                                     .close = close_nothing};
    memory->descriptors = (struct fd_budget){.kernel = &memory->kernel, .allowed = CPUS};
    memory->rings = rings_create(&memory->descriptors);
    memory->largest = RING_SIZE;
    memory->attr =
        (struct perf_event_attr){.sample_period = 7, .sample_type = PERF_SAMPLE_CALLCHAIN};
    decode_prepare(&memory->attr);
    return open_ring_set(memory, RING_SIZE);
}

static int tear_down(void **state)
{
    struct memory_kernel *memory = *state;
    rings_destroy(memory->rings);
    const int left = memory->mapped + (int)memory->descriptors.used;
    vec_free(&memory->taken);
    free(memory);
    return left;
}

static void put(struct memory_kernel *memory, int cpu, uint32_t type, uint64_t *words, size_t count)
{
    const struct perf_event_header header = {type, PERF_RECORD_MISC_USER,
                                             (uint16_t)(count * sizeof(*words))};
    memcpy(words, &header, sizeof(header));
    struct perf_event_mmap_page *page = memory->pages[cpu];
    for (size_t i = 0; i < count; i++, page->data_head += sizeof(*words))
        memcpy((char *)page + getpagesize() + page->data_head % memory->size, &words[i],
               sizeof(*words));
}

static void put_sample(struct memory_kernel *memory, int cpu, uint64_t time, uint64_t callers)
{
    uint64_t words[] = {0,       1, 0x1000 + time, (uint64_t)PID << 32 | PID, time, (uint64_t)cpu,
                        callers, 5, time};
    put(memory, cpu, PERF_RECORD_SAMPLE, words, COUNT_OF(words));
}

static void take(void *context, enum ring_set ring_set, const struct perf_event_header *header)
{
    struct memory_kernel *memory = context;
    struct kernel_record record;
    assert_int_equal(ring_set, RINGS_SAMPLES);
    if (!decode_record(header, &memory->attr, &record))
        return;
    if (record.type == KERNEL_SAMPLE)
        assert_int_equal(record.sample.chain[1], record.time);
    vec_push(&memory->taken, record);
}

static void note_overflow(void *context, enum ring_set ring_set)
{
    (void)ring_set;
    ((struct memory_kernel *)context)->overflows++;
}

static size_t drain(struct memory_kernel *memory)
{
    memory->taken.count = 0;
    rings_drain(memory->rings, &(struct ring_reader){take, note_overflow, memory});
    return memory->taken.count;
}

static void records_come_in_time_order_across_wrap_arounds(void **state)
{
    struct memory_kernel *memory = *state;
    uint64_t time = 0;
    for (int round = 0; round < 50; round++) {
        const uint64_t first = time;
        for (; time < first + 500; time++)
            put_sample(memory, (int)(time * time / 7 % CPUS), time, 2);
        assert_int_equal(drain(memory), 500);
        for (size_t i = 0; i < 500; i++) {
            assert_int_equal(memory->taken.items[i].time, first + i);
            assert_int_equal(memory->taken.items[i].sample.ip, 0x1000 + first + i);
            assert_int_equal(memory->taken.items[i].sample.period, 7);
        }
    }
    assert_true(memory->pages[0]->data_tail > 2 * memory->size);
    assert_int_equal(memory->pages[0]->data_tail, memory->pages[0]->data_head);
    assert_int_equal(memory->overflows, 0);
}

static void a_fork_is_about_the_child_and_precedes_its_samples(void **state)
{
    struct memory_kernel *memory = *state;
    put_sample(memory, 0, 20, 2);
    uint64_t fork[] = {
        0, (uint64_t)PID << 32 | 50, (uint64_t)43 << 32 | 50, 10, (uint64_t)43 << 32 | PID, 10, 2,
        1};
    put(memory, 2, PERF_RECORD_FORK, fork, COUNT_OF(fork));
    assert_int_equal(drain(memory), 2);
    const struct kernel_record *record = &memory->taken.items[0];
    assert_int_equal(record->type, KERNEL_FORK);
    assert_int_equal(record->tid, 50);
    assert_int_equal(record->parent.pid, PID);
    assert_int_equal(record->parent.tid, 43);
    assert_int_equal(record->cpu, 2);
}

static void damage_costs_only_what_was_written_so_far(void **state)
{
    struct memory_kernel *memory = *state;
    put_sample(memory, 0, 1, UINT64_MAX / 4);
    memory->pages[1]->data_head += 64;
    put_sample(memory, 1, 2, 2);
    assert_int_equal(drain(memory), 0);
    put_sample(memory, 1, 3, 2);
    assert_int_equal(drain(memory), 1);
}

static void a_full_ring_is_reported(void **state)
{
    struct memory_kernel *memory = *state;
    const size_t fitting = RING_SIZE / 72;
    for (uint64_t time = 0; time < fitting; time++)
        put_sample(memory, 1, time, 2);
    assert_int_equal(drain(memory), fitting);
    assert_int_equal(memory->overflows, 1);
}

static void rings_shrink_to_what_may_be_locked(void **state)
{
    struct memory_kernel *memory = *state;
    rings_close_set(memory->rings, RINGS_SAMPLES);
    assert_int_equal(open_ring_set(memory, 4 << 20), 0);
    assert_int_equal(rings_size(memory->rings, RINGS_SAMPLES), RING_SIZE);
    rings_close_set(memory->rings, RINGS_SAMPLES);
    memory->largest = 0;
    assert_int_equal(open_ring_set(memory, RING_SIZE), -ENOMEM);
    assert_int_equal(rings_size(memory->rings, RINGS_SAMPLES), 0);
}

static void data_sources_have_names(void **state)
{
    (void)state;
    assert_string_equal(decode_data_source(PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, L2)), "L2");
    assert_string_equal(decode_data_source(PERF_MEM_S(LVLNUM, RAM)), "RAM");
    assert_string_equal(decode_data_source(PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVL, L1)), "");
    assert_string_equal(decode_data_source(0), "");
    const uint64_t remote = PERF_MEM_S(LVL, HIT) | PERF_MEM_S(REMOTE, REMOTE);
    assert_string_equal(decode_data_source(remote | PERF_MEM_S(LVLNUM, RAM)), "remote RAM");
    assert_string_equal(decode_data_source(remote | PERF_MEM_S(LVL, L3) | PERF_MEM_S(LVLNUM, L3)),
                        "other cache");
}

static void a_guest_is_not_the_kernel(void **state)
{
    (void)state;
    static const struct {
        uint16_t mode;
        bool in_kernel;
        bool in_guest;
    } cases[] = {
        {PERF_RECORD_MISC_USER, false, false},
        {PERF_RECORD_MISC_KERNEL, true, false},
        {PERF_RECORD_MISC_GUEST_USER, false, true},
        {PERF_RECORD_MISC_GUEST_KERNEL, false, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct {
            struct perf_event_header header;
            uint64_t words[5];
        } raw = {.header = {PERF_RECORD_SAMPLE, cases[i].mode, sizeof(raw)}};
        struct kernel_record record;
        assert_true(decode_record(&raw.header, &(struct perf_event_attr){0}, &record));
        assert_int_equal(record.sample.in_kernel, cases[i].in_kernel);
        assert_int_equal(record.sample.in_guest, cases[i].in_guest);
    }
}

#define ring_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ring_test(records_come_in_time_order_across_wrap_arounds),
        ring_test(a_fork_is_about_the_child_and_precedes_its_samples),
        ring_test(damage_costs_only_what_was_written_so_far),
        ring_test(a_full_ring_is_reported),
        ring_test(rings_shrink_to_what_may_be_locked),
        cmocka_unit_test(data_sources_have_names),
        cmocka_unit_test(a_guest_is_not_the_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
