/*
 * A program with one thread for each kind of trouble that perftop finds. Together they use about
 * one CPU. `perftop-demo NAME...` runs only those threads, flat out; some troubles would drown the
 * rest, and run only then. It runs until it is stopped.
 */
#include "causes.h"
#include "troubles.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    FLAT_OUT = 100,
    BURST_US = 20000,
    REPORT_EVERY_S = 5,
    THREAD_NAME_BYTES = 16,
    MOST_COPIES = 4,
};

struct role {
    const char *name;
    void (*work)(void);
    int cpu_percent; /* 0: it runs only if it is named */
    int copies;
    const char *trouble;
};

static const struct role roles[] = {
    {"parser", parse_traffic, 45, 1, "one hot function, with two callers"},
    {"chaser", chase_pointers, 20, 1, "cache misses"},
    {"classifier", classify_packets, 15, 1, "unpredictable branches"},
    {"renderer", render_frame, 10, 1, "page faults on a global array"},
    {"logger", append_log, 10, 1, "time in the kernel, under write"},
    {"worker", update_account, FLAT_OUT, MOST_COPIES, "a queue for one mutex"},
    {"reader", read_record, 0, 1, "the first stage of a pipeline: name enricher too"},
    {"enricher", enrich_record, 0, 1, "its slow second stage"},
    {"handler", handle_request, 0, 1, "opens one file for every request"},
    {"spawner", convert_file, 0, 1, "starts a program for every file"},
    {"client", call_backend, 0, 1, "a rare stall"},
    {"cacher", serve_session, 0, 1, "memory that grows"},
};

enum {
    ROLE_COUNT = sizeof roles / sizeof roles[0]
};

struct job {
    const struct role *role;
    int cpu_percent; /* 0: not chosen */
    atomic_int started;
    atomic_ulong rounds;
};

static long thread_cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void name_thread(struct job *job)
{
    char name[THREAD_NAME_BYTES];
    snprintf(name, sizeof name, "%s-%d", job->role->name, ++job->started);
    pthread_setname_np(pthread_self(), job->role->copies > 1 ? name : job->role->name);
}

static void *run_job(void *data)
{
    struct job *job = data;
    name_thread(job);
    for (long start = thread_cpu_us();;) {
        job->role->work();
        job->rounds++;
        const long used = thread_cpu_us() - start;
        if (job->cpu_percent < FLAT_OUT && used >= BURST_US) {
            usleep((useconds_t)(used * (FLAT_OUT - job->cpu_percent) / job->cpu_percent));
            start += used;
        }
    }
    return NULL;
}

static bool choose_jobs(struct job *jobs, char **names)
{
    for (size_t i = 0; i < ROLE_COUNT; i++)
        jobs[i] = (struct job){.role = &roles[i], .cpu_percent = *names ? 0 : roles[i].cpu_percent};
    for (; *names; names++) {
        size_t i = 0;
        while (i < ROLE_COUNT && strcmp(roles[i].name, *names) != 0)
            i++;
        if (i == ROLE_COUNT)
            return false;
        jobs[i].cpu_percent = FLAT_OUT;
    }
    return true;
}

static bool start_job(struct job *job)
{
    for (int copy = 0; copy < job->role->copies; copy++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, run_job, job) != 0)
            return false;
    }
    return true;
}

static void report(struct job *jobs)
{
    printf("rounds:");
    for (size_t i = 0; i < ROLE_COUNT; i++)
        if (jobs[i].cpu_percent)
            printf(" %s %lu", jobs[i].role->name, atomic_exchange(&jobs[i].rounds, 0));
    printf("\n");
}

int main(int argc, char **argv)
{
    static struct job jobs[ROLE_COUNT];
    if (argc < 1 || !choose_jobs(jobs, argv + 1)) {
        fputs("usage: perftop-demo [NAME...]\n", stderr);
        for (size_t i = 0; i < ROLE_COUNT; i++)
            fprintf(stderr, "  %-12s%s\n", roles[i].name, roles[i].trouble);
        return EXIT_FAILURE;
    }

    bool started = troubles_prepare();
    for (size_t i = 0; started && i < ROLE_COUNT; i++)
        started = !jobs[i].cpu_percent || start_job(&jobs[i]);
    if (!started) {
        perror("perftop-demo: cannot start");
        return EXIT_FAILURE;
    }

    setlinebuf(stdout);
    printf("perftop-demo is running as process %d\n", getpid());
    for (;;) {
        sleep(REPORT_EVERY_S);
        report(jobs);
    }
}
