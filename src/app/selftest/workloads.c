#include "app/selftest/workloads.h"

#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/os/clock.h"

/* A sanitizer's checks would add loads, branches and faults of their own. */
#define UNINSTRUMENTED __attribute__((no_sanitize("address", "thread", "undefined")))
/* Equal loops run equally fast only if they lie alike in the instruction cache. */
#define OWN_FUNCTION __attribute__((noinline, aligned(64)))

enum {
    LOOP_ROUNDS = 1000000,
    BRANCHES = 500000,
    LOADS = 100000,
    SPLIT_ROUNDS = 1 << 15,
    PAGES = 1000,
    SLEEPS = 100,
    SLEEP_US = 200,
    LINE_BYTES = 64,
    FILL_LIMIT_MS = 1500,
    FILL_CHECK_BYTES = 4 << 20,
};

/* Modulo any power of two, this generator visits every value once before it repeats. */
#define NEXT_RANDOM(value) ((value)*UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407))

/* The loop waits for its multiplications, so a busy sibling thread hardly changes its speed. */
#if defined(__x86_64__)
#define LOOP "1: imul %1, %1\n imul %1, %1\n sub $1, %0\n jnz 1b"
#elif defined(__aarch64__)
#define LOOP "1: mul %1, %1, %1\n mul %1, %1, %1\n subs %0, %0, #1\n b.ne 1b"
#endif

#ifdef LOOP
const bool workload_loop_is_exact = true;
#else
const bool workload_loop_is_exact = false;
#endif

UNINSTRUMENTED __attribute__((always_inline)) static inline void loop(uint64_t rounds)
{
    uint64_t product = 3;
#ifdef LOOP
    __asm__ volatile(LOOP : "+r"(rounds), "+r"(product) : : "cc");
#else
    while (rounds--) {
        product *= product;
        __asm__ volatile("" : "+r"(product));
    }
#endif
}

UNINSTRUMENTED static uint64_t step_loop(struct workload_state *state)
{
    (void)state;
    loop(LOOP_ROUNDS);
    return LOOP_ROUNDS;
}

/* The assembly hides the mask from the compiler, and keeps the branch from becoming a select. */
UNINSTRUMENTED static uint64_t branch_on(struct workload_state *state, uint64_t mask)
{
    uint64_t random = state->random;
    __asm__ volatile("" : "+r"(mask));
    for (int i = 0; i < BRANCHES; i++) {
        random = NEXT_RANDOM(random);
        if (random & mask)
            __asm__ volatile("nop");
    }
    state->random = random;
    return BRANCHES;
}

static uint64_t step_predictable(struct workload_state *state)
{
    return branch_on(state, 0);
}

static uint64_t step_random(struct workload_state *state)
{
    return branch_on(state, UINT64_C(1) << 63);
}

static char *map_memory(size_t bytes, int advice)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, bytes, advice);
    return memory;
}

/* Each page gets contents of its own, or the kernel could back them all with one. */
UNINSTRUMENTED static void touch_pages(char *memory, size_t bytes)
{
    const size_t page = (size_t)getpagesize();
    for (char *at = memory; at < memory + bytes; at += page)
        ((volatile uintptr_t *)at)[1] = (uintptr_t)at;
}

static bool prepare_chase(struct workload_state *state, struct error *err)
{
    const size_t mib = state->bytes >> 20;
    state->memory = map_memory(state->bytes, MADV_HUGEPAGE);
    if (!state->memory)
        return error_set(err, NULL, "cannot map %zu MiB: %s", mib, strerror(errno));
    const size_t part = state->bytes < FILL_CHECK_BYTES ? state->bytes : FILL_CHECK_BYTES;
    for (size_t done = 0; done < state->bytes; done += part) {
        if (clock_read(CLOCK_THREAD_CPUTIME_ID) > FILL_LIMIT_MS * NS_PER_MS)
            return error_set(err, NULL, "filling %zu MiB takes too long", mib);
        touch_pages(state->memory + done, part);
    }
    return true;
}

/* Each load reads 0, but the next address depends on it, as when chasing pointers. So no
 * prefetcher can run ahead, and a line is read again only after all the others. */
UNINSTRUMENTED static uint64_t step_chase(struct workload_state *state)
{
    const char *memory = state->memory;
    const uint64_t mask = state->bytes / LINE_BYTES - 1;
    uint64_t line = state->random;
    for (int i = 0; i < LOADS; i++)
        line = NEXT_RANDOM(line) + *(const volatile uint8_t *)(memory + (line & mask) * LINE_BYTES);
    state->random = line;
    return LOADS;
}

UNINSTRUMENTED OWN_FUNCTION static void heavy(uint64_t rounds)
{
    loop(rounds * HEAVY_PERCENT / 100);
}

UNINSTRUMENTED OWN_FUNCTION static void light(uint64_t rounds)
{
    loop(rounds * (100 - HEAVY_PERCENT) / 100);
}

/* Calls through these reach the functions themselves, and never a copy that the compiler made. */
static void (*const volatile call_heavy)(uint64_t rounds) = heavy;
static void (*const volatile call_light)(uint64_t rounds) = light;

/* Turns are short, so that a change of clock speed hits both functions alike, and of random length,
 * so that they cannot keep step with the samples. */
static uint64_t step_split(struct workload_state *state)
{
    uint64_t done = 0;
    while (done < LOOP_ROUNDS) {
        state->random = NEXT_RANDOM(state->random);
        const uint64_t rounds = SPLIT_ROUNDS + (state->random >> 32) % (4 * (uint64_t)SPLIT_ROUNDS);
        call_heavy(rounds);
        call_light(rounds);
        done += rounds;
    }
    return done;
}

static uint64_t step_faults(struct workload_state *state)
{
    (void)state;
    const size_t bytes = PAGES * (size_t)getpagesize();
    char *memory = map_memory(bytes, MADV_NOHUGEPAGE);
    if (!memory)
        return 0;
    touch_pages(memory, bytes);
    munmap(memory, bytes);
    return PAGES;
}

static uint64_t step_sleeps(struct workload_state *state)
{
    (void)state;
    const struct timespec pause = clock_timespec(SLEEP_US * NS_PER_US);
    for (int i = 0; i < SLEEPS; i++)
        nanosleep(&pause, NULL);
    return SLEEPS;
}

const struct workload workload_loop = {NULL, step_loop};
const struct workload workload_predictable = {NULL, step_predictable};
const struct workload workload_random = {NULL, step_random};
const struct workload workload_chase = {prepare_chase, step_chase};
const struct workload workload_split = {NULL, step_split};
const struct workload workload_faults = {NULL, step_faults};
const struct workload workload_sleeps = {NULL, step_sleeps};

/* The first object is the program itself. */
static int subtract_load_bias(struct dl_phdr_info *object, size_t size, void *address)
{
    (void)size;
    *(uint64_t *)address -= object->dlpi_addr;
    return 1;
}

static uint64_t start_in_file(void (*function)(uint64_t rounds))
{
    uint64_t address = (uintptr_t)function;
    dl_iterate_phdr(subtract_load_bias, &address);
    return address;
}

uint64_t workload_heavy_start(void)
{
    return start_in_file(heavy);
}

uint64_t workload_light_start(void)
{
    return start_in_file(light);
}
