/* loader MODE CPU_MS [ARGUMENT...]: gets code into memory in one of several ways, and runs it.
 *
 *   library PATH       a plugin
 *   alternate A B      two plugins, loaded and unloaded in turn, for half of the time each
 *   memfd PATH         a plugin, from a copy in a memfd
 *   archive PATH AT    a plugin stored 64 KiB into a file, with run() AT bytes into the plugin
 *   remapped PATH      a plugin whose text has been moved onto anonymous memory
 *   reused PATH        generated code, where a plugin used to be
 *   orphan PATH        a plugin, on a thread that outlives the main thread
 *   jit                generated code, named jit_first and then, at the same address, jit_second
 *   clock              clock_gettime
 *   stub               a library call that does almost nothing
 *   unsized            assembly without .size or unwind information
 */
#include "../workload.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

enum {
    ROUNDS = 200000,
    TURN_MS = 50,
    ARCHIVE_OFFSET = 65536,
    LIBRARY_LIMIT = 1 << 20,
};

typedef void code(long rounds);

#if defined(__x86_64__)
#define COUNT_DOWN "1: dec %rdi; jnz 1b; ret\n"
#elif defined(__aarch64__)
#define COUNT_DOWN "1: subs x0, x0, #1; b.ne 1b; ret\n"
#endif

__asm__(".text; .p2align 4; .globl unsized_loop, after_loop\n"
        "unsized_loop: " COUNT_DOWN "after_loop: nop\n");
void unsized_loop(long rounds);
void after_loop(void);

static long cpu_ms;

static NOINLINE void run_for(code *body, long ms)
{
    for (const int64_t end = thread_cpu_ms() + ms; ms == 0 || thread_cpu_ms() < end;)
        body(ROUNDS);
}

static void work(code *body)
{
    gate_before_work();
    run_for(body, cpu_ms);
    gate_after_work();
}

static code *load(const char *path, void **handle)
{
    *handle = dlopen(path, RTLD_NOW);
    require(*handle, path);
    return (code *)dlsym(*handle, "run");
}

static code *load_for_good(const char *path)
{
    void *handle = NULL;
    return load(path, &handle);
}

static void *page_of(code *function)
{
    return (void *)((uintptr_t)function & -(uintptr_t)getpagesize());
}

/* Copies bytes to a new page of anonymous memory, at `page` unless that is NULL. */
static char *generate(void *page, size_t offset, const void *bytes, size_t size)
{
    const size_t length = (size_t)getpagesize();
    char *text = mmap(page, length, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | (page ? MAP_FIXED : 0), -1, 0);
    require(text != MAP_FAILED, "mmap");
    memcpy(text + offset, bytes, size);
    require(mprotect(text, length, PROT_READ | PROT_EXEC) == 0, "mprotect");
    __builtin___clear_cache(text, text + length);
    return text + offset;
}

static code *generate_loop(void *page, size_t offset)
{
    return (code *)generate(page, offset, (void *)unsized_loop,
                            (uintptr_t)after_loop - (uintptr_t)unsized_loop);
}

static void library(char **paths)
{
    work(load_for_good(paths[0]));
}

static void alternate(char **paths)
{
    for (long turn = 0; turn < cpu_ms / TURN_MS; turn++) {
        void *handle = NULL;
        run_for(load(paths[turn % 2], &handle), TURN_MS);
        dlclose(handle);
    }
}

static void memfd(char **paths)
{
    const int copy = memfd_create("plugin", 0);
    require(sendfile(copy, open(paths[0], O_RDONLY), NULL, LIBRARY_LIMIT) > 0, "sendfile");
    char path[64];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", copy);
    work(load_for_good(path));
}

static void archive(char **arguments)
{
    char *text = mmap(NULL, LIBRARY_LIMIT, PROT_READ | PROT_EXEC, MAP_PRIVATE,
                      open(arguments[0], O_RDONLY), ARCHIVE_OFFSET);
    require(text != MAP_FAILED, "mmap");
    work((code *)(text + strtol(arguments[1], NULL, 0)));
}

static void remapped(char **paths)
{
    code *run = load_for_good(paths[0]);
    const size_t size = (size_t)getpagesize();
    void *saved = malloc(size);
    require(saved, "malloc");
    generate(page_of(run), 0, memcpy(saved, page_of(run), size), size);
    free(saved);
    work(run);
}

static void reused(char **paths)
{
    void *handle = NULL;
    code *run = load(paths[0], &handle);
    dlclose(handle);
    work(generate_loop(page_of(run), (uintptr_t)run - (uintptr_t)page_of(run)));
}

static void *work_and_exit(void *body)
{
    work((code *)body);
    exit(EXIT_SUCCESS);
}

static void orphan(char **paths)
{
    start_thread(work_and_exit, (void *)load_for_good(paths[0]));
    pthread_exit(NULL);
}

/* Each name is written after a line of input, if gated. */
static void jit(char **unused)
{
    (void)unused;
    code *loop = generate_loop(NULL, 0);
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    for (int turn = 0; turn < 2; turn++) {
        gate_before_work();
        FILE *map = getenv("WORKLOAD_NO_MAP") ? NULL : fopen(path, "a");
        if (map) {
            fprintf(map, "%lx 10 %s\n", (unsigned long)loop, turn ? "jit_second" : "jit_first");
            fclose(map);
        }
        printf("at %lx\n", (unsigned long)loop);
        fflush(stdout);
        run_for(loop, cpu_ms);
    }
    gate_after_work();
}

static void read_clock(long rounds)
{
    for (long i = 0; i < rounds / 100; i++)
        read_clock_ns(CLOCK_MONOTONIC);
}

static void call_library(long rounds)
{
    for (long i = 0; i < rounds; i++)
        require(sched_getcpu() >= 0, "sched_getcpu");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*set_up)(char **arguments);
        code *body;
    } modes[] = {
        {"library", library, NULL},      {"alternate", alternate, NULL},
        {"memfd", memfd, NULL},          {"archive", archive, NULL},
        {"remapped", remapped, NULL},    {"reused", reused, NULL},
        {"orphan", orphan, NULL},        {"jit", jit, NULL},
        {"clock", NULL, read_clock},     {"stub", NULL, call_library},
        {"unsized", NULL, unsized_loop},
    };
    cpu_ms = argument(argc, argv, 2, 0);
    for (size_t i = 0; argc > 2 && i < sizeof(modes) / sizeof(modes[0]); i++) {
        if (strcmp(argv[1], modes[i].name) != 0)
            continue;
        if (modes[i].set_up)
            modes[i].set_up(argv + 3);
        else
            work(modes[i].body);
        return EXIT_SUCCESS;
    }
    return EXIT_FAILURE;
}
