/* usage: system_calls known | PATTERN SECONDS
 * `known` makes a known number of calls. It waits a little before it lets go of its names, since
 * perftop reads those afterwards. A pattern repeats one function, and prints its rate. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline)) static

static volatile long results;
static int log_file;
static int zeroes;
static int sockets[2];
static FILE *unbuffered;
static char block[1 << 18];

KEEP void log_byte(void)
{
    results += write(log_file, "x", 1);
}

KEEP void log_line(void)
{
    results += write(log_file, "a line\n", 7);
}

KEEP void load_config(void)
{
    const int fd = open("settings.conf", O_RDONLY);
    results += read(fd, block, 64);
    results += close(fd);
}

KEEP void find_plugin(void)
{
    results += open("missing.so", O_RDONLY);
}

KEEP void check_file(void)
{
    struct stat status;
    results += stat("settings.conf", &status);
}

KEEP void relay(void)
{
    results += send(sockets[0], "ping", 4, 0);
    results += recv(sockets[1], block, 4, 0);
}

KEEP void print_dot(void)
{
    results += fprintf(unbuffered, "%d.", (int)(results & 1));
}

KEEP void poll_inbox(void)
{
    results += poll(&(struct pollfd){sockets[1], POLLIN, 0}, 1, 0);
}

KEEP void spin_politely(void)
{
    results += sched_yield();
}

KEEP void use_scratch(void)
{
    char *scratch = mmap(NULL, sizeof(block), PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(scratch, 1, sizeof(block));
    results += munmap(scratch, sizeof(block));
}

KEEP void commit(void)
{
    results += write(log_file, "record\n", 7);
    results += fsync(log_file);
}

KEEP void copy_block(void)
{
    results += read(zeroes, block, sizeof(block));
    results += pwrite(log_file, block, sizeof(block), 0);
}

static const struct {
    const char *name;
    void (*step)(void);
    int known_runs;
} patterns[] = {
    {"log_byte", log_byte, 700},
    {"log_line", log_line, 300},
    {"load_config", load_config, 200},
    {"find_plugin", find_plugin, 150},
    {"check_file", check_file, 0},
    {"relay", relay, 100},
    {"print_dot", print_dot, 0},
    {"poll_inbox", poll_inbox, 0},
    {"use_scratch", use_scratch, 0},
    {"spin_politely", spin_politely, 0},
    {"commit", commit, 0},
    {"copy_block", copy_block, 0},
};

static double seconds_of(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void repeat(void (*step)(void), double seconds)
{
    const double start = seconds_of(CLOCK_MONOTONIC);
    long runs = 0;
    while (seconds_of(CLOCK_MONOTONIC) < start + seconds)
        for (int i = 0; i < 50; i++, runs++)
            step();
    fprintf(stderr, "runs %ld cpu %.3f\n", runs, seconds_of(CLOCK_PROCESS_CPUTIME_ID));
}

int main(int argc, char **argv)
{
    close(open("settings.conf", O_CREAT | O_WRONLY, 0644));
    log_file = open("tiny.log", O_CREAT | O_WRONLY | O_TRUNC, 0644);
    zeroes = open("/dev/zero", O_RDONLY);
    unbuffered = fdopen(log_file, "w");
    if (argc < 2 || !unbuffered || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0)
        return 2;
    setvbuf(unbuffered, NULL, _IONBF, 0);
    for (size_t i = 0; i < sizeof(patterns) / sizeof(*patterns); i++) {
        for (int run = 0; argc == 2 && run < patterns[i].known_runs; run++)
            patterns[i].step();
        if (argc > 2 && strcmp(argv[1], patterns[i].name) == 0)
            repeat(patterns[i].step, strtod(argv[2], NULL));
    }
    if (argc == 2)
        sleep(1);
    return 0;
}
