/* A workload for the x86 lab, which runs phases at given rates.
 *
 *   phases [-r ROUNDS] PHASE... [+ PHASE...]...
 *
 * A PHASE is KIND:MILLISECONDS[:SETTINGS], as in alpha:30:instructions=500,cache-misses=20.
 * KIND alpha, beta or gamma spins in user mode, in the function phase_KIND; kernel reads /dev/zero;
 * sleep sleeps. Settings last until they are changed. Each + starts the phases of a further thread,
 * named phases-1, phases-2 and so on. Each thread runs its phases ROUNDS times.
 *
 * Lengths are the thread's CPU time, to about 50 microseconds. The model has the true counts. */
#include <pthread.h>
#include <stdint.h>
#include <time.h>

#include "lab_rates.h"

enum {
    MAX_THREADS = 64,
    SPINS_PER_STEP = 4000,
    MOST_STEPS = 32,
    /* More than a step takes at the default speed, so that a phase does not overrun. */
    STEP_NS = 100000,
};

struct thread {
    pthread_t id;
    int number;
    char **phases; /* up to a "+" or the end */
};

static long rounds = 1;

static int64_t cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Reading the clock is a system call, so it is done rarely until the end is near. */
static inline __attribute__((always_inline)) void spin(int64_t ns)
{
    int64_t end = cpu_ns() + ns;

    for (int64_t left = ns; left > 0; left = end - cpu_ns()) {
        int64_t steps = left / STEP_NS < MOST_STEPS ? left / STEP_NS + 1 : MOST_STEPS;

        for (int64_t i = steps * SPINS_PER_STEP; i > 0; i--)
            __asm__ volatile("nop; nop");
    }
}

static __attribute__((noinline)) void phase_alpha(int64_t ns)
{
    spin(ns);
}

static __attribute__((noinline)) void phase_beta(int64_t ns)
{
    spin(ns);
}

static __attribute__((noinline)) void phase_gamma(int64_t ns)
{
    spin(ns);
}

static void phase_kernel(int64_t ns)
{
    static _Thread_local char buffer[65536];
    int64_t end = cpu_ns() + ns;
    int zero = open("/dev/zero", O_RDONLY);

    while (cpu_ns() < end)
        if (read(zero, buffer, sizeof(buffer)) < 0)
            abort();
    close(zero);
}

static void phase_sleep(int64_t ns)
{
    nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
}

static void run_phase(const char *phase)
{
    static const struct {
        const char *prefix;
        void (*run)(int64_t ns);
    } kinds[] = {{"alpha:", phase_alpha},
                 {"beta:", phase_beta},
                 {"gamma:", phase_gamma},
                 {"kernel:", phase_kernel},
                 {"sleep:", phase_sleep}};

    for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++) {
        size_t length = strlen(kinds[i].prefix);
        char *rest;

        if (strncmp(phase, kinds[i].prefix, length) != 0)
            continue;
        double milliseconds = strtod(phase + length, &rest);
        if (*rest)
            lab_rates(rest + 1);
        kinds[i].run((int64_t)(milliseconds * 1e6));
        return;
    }
    fprintf(stderr, "phases: not a phase: %s\n", phase);
    exit(2);
}

static void *run_thread(void *argument)
{
    const struct thread *thread = argument;
    char name[32];

    snprintf(name, sizeof(name), "phases-%d", thread->number);
    if (thread->number)
        pthread_setname_np(pthread_self(), name);
    for (long round = 0; round < rounds; round++)
        for (char **phase = thread->phases; *phase && strcmp(*phase, "+") != 0; phase++)
            run_phase(*phase);
    return NULL;
}

int main(int argc, char **argv)
{
    static struct thread threads[MAX_THREADS];
    int first = 1, count = 1;

    if (argc > 2 && strcmp(argv[1], "-r") == 0) {
        rounds = strtol(argv[2], NULL, 10);
        first = 3;
    }
    threads[0].phases = argv + first;
    for (int i = first; i < argc && count < MAX_THREADS; i++)
        if (strcmp(argv[i], "+") == 0) {
            threads[count] = (struct thread){.number = count, .phases = argv + i + 1};
            pthread_create(&threads[count].id, NULL, run_thread, &threads[count]);
            count++;
        }
    run_thread(&threads[0]);
    while (--count)
        pthread_join(threads[count].id, NULL);
    return 0;
}
