/*
 * waiting [MS=1000]: for that long, each thread waits in its own way. "holder" keeps a mutex that
 * "convoy" waits for in take_lock(); "piped" waits in read_pipe() and "socketed" in read_socket(),
 * each woken every 20 ms. "stuck" blocks in wait_for_ever() before the gate, and never wakes.
 */
#include <stdatomic.h>
#include <sys/socket.h>

#include "../workload.h"

enum {
    TURN_US = 20000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool finished;

static NOINLINE void take_lock(void)
{
    require(pthread_mutex_lock(&lock) == 0, "pthread_mutex_lock");
}

static void *convoy(void *unused)
{
    name_thread("convoy");
    while (!finished) {
        take_lock();
        pthread_mutex_unlock(&lock);
        spin(10000);
    }
    return unused;
}

static NOINLINE void *read_pipe(void *fd)
{
    name_thread("piped");
    for (char byte; read(*(int *)fd, &byte, 1) == 1;)
        continue;
    return NULL;
}

static NOINLINE void *read_socket(void *fd)
{
    name_thread("socketed");
    for (char byte; recv(*(int *)fd, &byte, 1, 0) == 1;)
        continue;
    return NULL;
}

static NOINLINE void *wait_for_ever(void *unused)
{
    name_thread("stuck");
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&own);
    require(pthread_mutex_lock(&own) != 0, "a deadlock ended");
    return unused;
}

int main(int argc, char **argv)
{
    int piped[2];
    int sockets[2];
    require(pipe(piped) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0, "pipe");
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    name_thread("holder");
    start_thread(wait_for_ever, NULL);
    usleep(TURN_US);
    gate_before_work();
    start_thread(convoy, NULL);
    start_thread(read_pipe, &piped[0]);
    start_thread(read_socket, &sockets[0]);
    for (long turns = argument(argc, argv, 1, 1000) * 1000 / TURN_US; turns > 0; turns--) {
        pthread_mutex_lock(&lock);
        usleep(TURN_US);
        pthread_mutex_unlock(&lock);
        require(write(piped[1], "", 1) == 1 && write(sockets[1], "", 1) == 1, "write");
    }
    finished = true;
    gate_after_work();
    return 0;
}
