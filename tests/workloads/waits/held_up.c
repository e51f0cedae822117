/* Planted causes of waiting, and programs with nothing wrong. usage: held_up CASE SECONDS */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <signal.h>

#if __has_attribute(noipa)
#define KEPT __attribute__((noinline, noipa)) static
#else
#define KEPT __attribute__((noinline)) static
#endif

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t filled;
    pthread_cond_t drained;
    int count;
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t *index_lock;
static struct queue raw, done;
static int ends[2];
static struct sockaddr_un address = {AF_UNIX, "store.sock"};
static volatile long calls; /* keeps a call from becoming a jump */

static void spin(long rounds)
{
    for (volatile long i = 0; i < rounds; i++)
        continue;
}

static void *repeat(void *step)
{
    for (;;)
        (*(void (**)(void))step)();
    return NULL;
}

/* Starts a thread that takes this step for ever. */
static void start(const char *name, void (*step)(void))
{
    static void (*steps[8])(void);
    static size_t count;
    pthread_t thread;
    steps[count] = step;
    pthread_create(&thread, NULL, repeat, (void *)&steps[count++]);
    pthread_setname_np(thread, name);
}

static void start_process(const char *name, void (*step)(void))
{
    if (fork() != 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, name);
    repeat((void *)&step);
}

/* clang-format off */
KEPT void flush_table(void) { usleep(50000); calls++; }
KEPT void geo_lookup(void) { usleep(4000); calls++; }
KEPT void await_tick(void) { usleep(10000); calls++; }
KEPT void backend_call(void) { usleep(calls % 150 == 100 ? 200000 : 1000); calls++; }
/* clang-format on */

static void flusher(void)
{
    pthread_mutex_lock(&table_lock);
    flush_table();
    pthread_mutex_unlock(&table_lock);
    usleep(2000);
}

KEPT void lookup(void)
{
    pthread_mutex_lock(&table_lock);
    pthread_mutex_unlock(&table_lock);
    usleep(200);
    calls++;
}

static void indexer(void)
{
    pthread_rwlock_wrlock(index_lock);
    flush_table();
    pthread_rwlock_unlock(index_lock);
    usleep(2000);
}

KEPT void search(void)
{
    pthread_rwlock_rdlock(index_lock);
    pthread_rwlock_unlock(index_lock);
    usleep(200);
    calls++;
}

KEPT void lock_file(void (*work)(void), useconds_t pause_us)
{
    const int fd = open("state.lock", O_RDWR | O_CREAT, 0600);
    flock(fd, LOCK_EX);
    if (work)
        work();
    close(fd);
    usleep(pause_us);
}

KEPT void put(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->count == 4)
        pthread_cond_wait(&queue->drained, &queue->lock);
    queue->count++;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->filled);
}

KEPT void get(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->count == 0)
        pthread_cond_wait(&queue->filled, &queue->lock);
    queue->count--;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->drained);
}

KEPT void transfer(int fd, int writes, size_t size)
{
    static char bytes[4096];
    if ((writes ? write(fd, bytes, size) : read(fd, bytes, size)) <= 0)
        _exit(0);
}

static int call_store(void)
{
    const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    return connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0 ? fd : -1;
}

static void connect_ends(void)
{
    const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    unlink(address.sun_path);
    if (bind(listener, (const struct sockaddr *)&address, sizeof(address)) != 0 ||
        listen(listener, 1) != 0)
        exit(1);
    ends[0] = call_store();
    ends[1] = accept(listener, NULL, NULL);
}

/* clang-format off */
static void file_holder(void) { lock_file(flush_table, 2000); }
static void file_waiter(void) { lock_file(NULL, 200); }
static void reader(void) { spin(200000); put(&raw); }
static void enrich(void) { get(&raw); geo_lookup(); put(&done); }
static void writer(void) { get(&done); spin(60000); }
static void timer(void) { await_tick(); put(&raw); }
static void relay(void) { get(&raw); spin(60000); put(&done); }
static void feed(void) { transfer(ends[1], 1, 4096); }
static void drain(void) { transfer(ends[0], 0, 4096); geo_lookup(); }
static void ask(void) { transfer(ends[0], 1, 1); transfer(ends[0], 0, 1); }
static void ask_rarely(void) { ask(); flush_table(); }
static void answer(void) { transfer(ends[1], 0, 1); transfer(ends[1], 1, 1); }
static void answer_slowly(void) { transfer(ends[1], 0, 1); flush_table(); transfer(ends[1], 1, 1); }
/* clang-format on */

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const char *name = argv[1];
    if (strcmp(name, "mutex") == 0) {
        start("flusher", flusher);
        start("backup", await_tick);
        start("worker-1", lookup);
        start("worker-2", lookup);
    } else if (strcmp(name, "rwlock") == 0) {
        index_lock = malloc(sizeof(*index_lock));
        pthread_rwlock_init(index_lock, NULL);
        start("indexer", indexer);
        start("searcher", search);
    } else if (strcmp(name, "flock") == 0) {
        start_process("holder", file_holder);
        start("waiter", file_waiter);
    } else if (strcmp(name, "queues") == 0) {
        start("reader", reader);
        start("enrich", enrich);
        start("writer", writer);
    } else if (strcmp(name, "pipe") == 0 && pipe(ends) == 0) {
        start_process("drain", drain);
        start("feed", feed);
    } else if (strcmp(name, "slow-server") == 0 || strcmp(name, "idle-server") == 0) {
        connect_ends();
        start_process("store", *name == 's' ? answer_slowly : answer);
        start("client", *name == 's' ? ask : ask_rarely);
    } else if (strcmp(name, "stall") == 0) {
        start("caller", backend_call);
    } else if (strcmp(name, "idle-pool") == 0) {
        start("timer", timer);
        start("pool-1", relay);
        start("pool-2", relay);
        start("writer", writer);
    } else {
        return 2;
    }
    usleep((useconds_t)(strtod(argv[2], NULL) * 1e6));
    _exit(0);
}
