/* look_alikes CASE [MS=1500]: causes whose waits look like idling, and idling that looks like them.
 */
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include "../workload.h"

typedef void step(void);

static sem_t gate_count;
static atomic_flag taken = ATOMIC_FLAG_INIT;
static pthread_mutex_t book = PTHREAD_MUTEX_INITIALIZER;
static int client, server, events, quiet;
static volatile long calls; /* also keeps a call from becoming a jump */

static NOINLINE void save_index(void)
{
    usleep(20000);
    calls++;
}

static NOINLINE void enter(void)
{
    sem_wait(&gate_count);
    calls++;
}

static void compact(void)
{
    enter();
    save_index();
    sem_post(&gate_count);
    usleep(100);
}

static void post_job(void)
{
    usleep(10000);
    sem_post(&gate_count);
}

static NOINLINE void acquire_flag(void)
{
    while (atomic_flag_test_and_set(&taken))
        usleep(2000);
    calls++;
}

static void hold_flag(void)
{
    while (atomic_flag_test_and_set(&taken))
        continue;
    for (int i = 0; i < 5; i++)
        save_index();
    atomic_flag_clear(&taken);
    usleep(2000);
}

static void want_flag(void)
{
    acquire_flag();
    atomic_flag_clear(&taken);
    usleep(1000);
}

static NOINLINE void open_with_retry(void)
{
    while (access("no such file", F_OK) != 0)
        usleep(100000);
    calls++;
}

static NOINLINE void tick(void)
{
    usleep(100000);
    calls++;
}

static NOINLINE void rotate_log(void)
{
    usleep(150000);
    calls++;
}

static void handle(void)
{
    usleep(2000);
    if (++calls % 200 == 0)
        rotate_log();
}

static NOINLINE void pause_by_select(void)
{
    select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 150000});
    calls++;
}

static void handle_by_poll(void)
{
    poll(NULL, 0, 2);
    if (++calls % 200 == 0)
        pause_by_select();
}

static NOINLINE void backend_call(void)
{
    usleep(calls % 1200 == 600 ? 200000 : 1000);
    calls++;
}

static NOINLINE void rebuild(void)
{
    pthread_mutex_lock(&book);
    spin_for_ms(0);
}

static NOINLINE void read_book(void)
{
    usleep(10000);
    pthread_mutex_lock(&book);
    pthread_mutex_unlock(&book);
    calls++;
}

static void pass_byte(int fd, bool sends)
{
    char byte = 0;
    if ((sends ? write(fd, &byte, 1) : read(fd, &byte, 1)) != 1)
        _exit(0);
}

static void answer(void)
{
    pass_byte(server, false);
    pass_byte(server, true);
}

static void answer_slowly(void)
{
    pass_byte(server, false);
    save_index();
    pass_byte(server, true);
}

static void ask(void)
{
    pass_byte(client, true);
    pass_byte(client, false);
}

static void ask_by_epoll(void)
{
    pass_byte(client, true);
    epoll_wait(events, &(struct epoll_event){0}, 1, -1);
    pass_byte(client, false);
}

static void ask_by_poll(void)
{
    pass_byte(client, true);
    poll((struct pollfd[]){{quiet, POLLIN, 0}, {client, POLLIN, 0}}, 2, 500);
    pass_byte(client, false);
}

static void ask_by_select(void)
{
    fd_set wanted;
    FD_ZERO(&wanted);
    FD_SET(client, &wanted);
    pass_byte(client, true);
    select(client + 1, &wanted, NULL, NULL, NULL);
    pass_byte(client, false);
}

static void ask_on_a_timer(void)
{
    ask_by_epoll();
    epoll_wait(events, &(struct epoll_event){0}, 1, 100);
}

/* The kernel chooses the address. */
static void connect_at(struct sockaddr *address, socklen_t given, socklen_t size)
{
    const int listener = socket(address->sa_family, SOCK_STREAM, 0);
    client = socket(address->sa_family, SOCK_STREAM, 0);
    require(bind(listener, address, given) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, address, &size) == 0 && connect(client, address, size) == 0,
            "connect");
    server = accept(listener, NULL, NULL);
    events = epoll_create1(0);
    quiet = eventfd(0, 0);
    epoll_ctl(events, EPOLL_CTL_ADD, quiet, &(struct epoll_event){.events = EPOLLIN});
    epoll_ctl(events, EPOLL_CTL_ADD, client, &(struct epoll_event){.events = EPOLLIN});
}

static void by_tcp(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    connect_at((struct sockaddr *)&address, sizeof(address), sizeof(address));
}

static void by_unix(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    connect_at((struct sockaddr *)&address, sizeof(address.sun_family), sizeof(address));
}

static void by_pair(void)
{
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
    client = ends[0];
    server = ends[1];
}

static void open_gate(void)
{
    sem_post(&gate_count);
}

static const struct planted {
    const char *name;
    step *prepare;
    step *main;
    step *other;  /* a thread */
    step *worker; /* three threads */
    step *store;  /* a process */
} cases[] = {
    {"semaphore", open_gate, .worker = compact},
    {"semaphore-pool", .main = post_job, .worker = enter},
    {"sleeping-lock", .other = hold_flag, .worker = want_flag},
    {"retry", .other = open_with_retry},
    {"timer", .other = tick},
    {"rare-stall", .main = backend_call},
    {"stall-elsewhere", .main = handle},
    {"stall-in-select", .main = handle_by_poll},
    {"busy-holder", .main = rebuild, .other = read_book},
    {"epoll", by_tcp, ask_by_epoll, .store = answer_slowly},
    {"poll", by_unix, ask_by_poll, .store = answer_slowly},
    {"select", by_tcp, ask_by_select, .store = answer_slowly},
    {"pair", by_pair, ask, .store = answer_slowly},
    {"idle-tcp", by_tcp, ask_on_a_timer, .store = answer},
    {"idle-unix", by_unix, ask_on_a_timer, .store = answer},
};

static const struct planted *chosen;

static void repeat(const char *name, step *once)
{
    name_thread(name);
    for (;;)
        once();
}

static void *run_other(void *unused)
{
    repeat("other", chosen->other);
    return unused;
}

static void *run_worker(void *unused)
{
    repeat("worker", chosen->worker);
    return unused;
}

static void wait_for_the_end(void)
{
    pause();
}

static void finish(int signal_number)
{
    (void)signal_number;
    _exit(0);
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(*cases); i++)
        chosen = strcmp(cases[i].name, argv[1]) == 0 ? &cases[i] : chosen;
    require(chosen != NULL, "no such case");
    const long ms = argument(argc, argv, 2, 1500);
    sem_init(&gate_count, 0, 0);
    if (chosen->prepare)
        chosen->prepare();
    if (chosen->store && fork() == 0) {
        close(client);
        repeat("store", chosen->store);
    }
    if (chosen->store)
        close(server);
    signal(SIGALRM, finish);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {ms / 1000, ms % 1000 * 1000}}, NULL);
    if (chosen->other)
        start_thread(run_other, NULL);
    for (int i = 0; chosen->worker && i < 3; i++)
        start_thread(run_worker, NULL);
    repeat("main", chosen->main ? chosen->main : wait_for_the_end);
}
