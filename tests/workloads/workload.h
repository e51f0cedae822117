/*
 * What the workloads share. They do a fixed amount of work, or run for a given CPU time, so that
 * their true values hold on a busy machine.
 *
 * With WORKLOAD_GATED set in the environment, a workload prints "ready" and waits for a line of
 * input before its work, then prints "done" and waits for the end of its input. A test attaches
 * in the first pause and reads the figures in the second.
 */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum {
    NS_PER_MS = 1000 * 1000,
    NS_PER_S = 1000 * 1000 * 1000,
    SMALL_STACK_BYTES = 256 * 1024,
};

static inline void require(bool succeeded, const char *what)
{
    if (!succeeded) {
        perror(what);
        _exit(EXIT_FAILURE);
    }
}

static inline long argument(int argc, char **argv, int index, long fallback)
{
    return index < argc ? strtol(argv[index], NULL, 10) : fallback;
}

static inline int64_t read_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline int64_t thread_cpu_ms(void)
{
    return read_clock_ns(CLOCK_THREAD_CPUTIME_ID) / NS_PER_MS;
}

/* Inlined, so that the time belongs to the caller. A round costs the same wherever it is put. */
ALWAYS_INLINE void spin(long rounds)
{
    uint64_t state = 1;
    for (long i = 0; i < rounds; i++) {
        state = state * state + 1;
        __asm__ volatile("" : "+r"(state));
    }
}

/* From `least` to half as much again. Turns whose lengths repeat can fall in step with a sampling
 * period, and their sampling errors then add up instead of cancelling. */
static inline long uneven_rounds(long least)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return least + (long)(state >> 33) % (least / 2);
}

/* Spins until the thread has used this much more CPU time; for ever if that is 0. */
ALWAYS_INLINE void spin_for_ms(long cpu_ms)
{
    const int64_t end = thread_cpu_ms() + cpu_ms;
    while (cpu_ms == 0 || thread_cpu_ms() < end)
        spin(200000);
}

static inline void name_thread(const char *name)
{
    prctl(PR_SET_NAME, name);
}

static inline pthread_t start_thread(void *(*body)(void *), void *data)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES);
    require(pthread_create(&thread, &attributes, body, data) == 0, "pthread_create");
    pthread_attr_destroy(&attributes);
    return thread;
}

static inline void stay_on_this_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)sched_getcpu(), &cpus);
    require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "sched_setaffinity");
}

static inline void print_elapsed(int64_t start_ns)
{
    printf("elapsed_ns %lld\n", (long long)(read_clock_ns(CLOCK_MONOTONIC) - start_ns));
}

static inline void say(const char *line)
{
    puts(line);
    fflush(stdout);
}

static inline void gate(const char *announcement, int last_character)
{
    if (!getenv("WORKLOAD_GATED"))
        return;
    say(announcement);
    int character = 0;
    while (character != last_character && character != EOF)
        character = getchar();
}

static inline void gate_before_work(void)
{
    gate("ready", '\n');
}

static inline void gate_after_work(void)
{
    gate("done", EOF);
}

#endif
