#include "causes.h"

#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum {
    QUEUE_LENGTH = 8,
    PARSE_STEPS = 200000,
    LOOKUP_US = 2000,
    REPLY_US = 1000,
    STALL_US = 200000,
    CALLS_PER_STALL = 1000,
    SESSION_BYTES = 200000,
    SESSION_US = 10000,
    MOST_SESSIONS = 2500,
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t not_full;
    pthread_cond_t not_empty;
    int records;
} queue = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};

/* Where results go, so that the compiler keeps the work and the calls. */
static _Thread_local volatile long result;

static NOINLINE void put_record(void)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.records == QUEUE_LENGTH)
        pthread_cond_wait(&queue.not_full, &queue.lock);
    queue.records++;
    pthread_cond_signal(&queue.not_empty);
    result = pthread_mutex_unlock(&queue.lock);
}

static NOINLINE void take_record(void)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.records == 0)
        pthread_cond_wait(&queue.not_empty, &queue.lock);
    queue.records--;
    pthread_cond_signal(&queue.not_full);
    result = pthread_mutex_unlock(&queue.lock);
}

void read_record(void)
{
    for (int step = 0; step < PARSE_STEPS; step++)
        result += step;
    put_record();
}

static NOINLINE void geo_lookup(void)
{
    result = usleep(LOOKUP_US);
}

void enrich_record(void)
{
    take_record();
    geo_lookup();
}

static NOINLINE void load_config(void)
{
    char text[64];
    const int fd = open("/etc/passwd", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        abort();
    result = read(fd, text, sizeof text);
    result = close(fd);
}

void handle_request(void)
{
    for (int request = 0; request < 1000; request++)
        load_config();
}

void convert_file(void)
{
    char program[] = "true";
    pid_t child = 0;
    if (posix_spawnp(&child, program, NULL, NULL, (char *[]){program, NULL}, environ) == 0)
        waitpid(child, NULL, 0);
}

static NOINLINE void await_reply(int call)
{
    result = usleep(call % CALLS_PER_STALL == CALLS_PER_STALL / 2 ? STALL_US : REPLY_US);
}

void call_backend(void)
{
    static int calls;
    await_reply(calls++ % CALLS_PER_STALL);
}

static NOINLINE void cache_session(void)
{
    static void *volatile sessions[MOST_SESSIONS];
    static size_t count;
    char *session = count < MOST_SESSIONS ? malloc(SESSION_BYTES) : NULL;
    if (session)
        sessions[count++] = memset(session, 1, SESSION_BYTES);
    result = sessions[0] != NULL;
}

void serve_session(void)
{
    cache_session();
    usleep(SESSION_US);
}
