#include "target/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/map.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/vec.h"
#include "target/process_list.h"
#include "target/session_leader.h"

#define END_CHECK_NS (5 * NS_PER_MS)
#define END_RESCAN_NS (250 * NS_PER_MS)
#define END_AFTER_KILL_NS (2 * NS_PER_S) /* a setuid or stuck process may never die */

struct launch {
    const char *name;
    pid_t pid;
    int gate; /* a byte lets the command go; an errno comes back, or the end of file at exec */
    int exit_code;
    long peak_resident_kib;
    struct session_leader leader;
    struct map unrelated; /* the session leader, and earlier children, as from a shell's >(...) */
};

static bool has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* Maps each of perftop's descendants to its generation, from 1, leaving out `unrelated`. */
static void find_descendants(const struct map *unrelated, struct map *out)
{
    if (!has_children())
        return;
    struct process_list *list = process_list_create();
    size_t count = 0;
    const struct process_entry *entries = process_list_scan(list, 0, &count);
    const pid_t self = getpid();
    for (size_t known = SIZE_MAX; known != out->count;) {
        known = out->count;
        for (const struct process_entry *entry = entries; entry && entry < entries + count; entry++)
            if ((entry->parent == self || map_get(out, (uint64_t)entry->parent)) &&
                !map_get(unrelated, (uint64_t)entry->pid))
                map_put(out, (uint64_t)entry->pid, map_get(out, (uint64_t)entry->parent) + 1);
    }
    process_list_destroy(list);
}

static bool is_replaced(const char *variable, const struct launch_request *request)
{
    for (size_t i = 0; i < request->variable_count; i++)
        if (strncmp(variable, request->variables[i], strcspn(request->variables[i], "=") + 1) == 0)
            return true;
    return false;
}

/* The strings are borrowed. */
static char **build_environment(const struct launch_request *request)
{
    VEC(char *) all = {0};
    for (char **variable = environ; variable && *variable; variable++)
        if (!is_replaced(*variable, request))
            vec_push(&all, *variable);
    for (size_t i = 0; i < request->variable_count; i++)
        vec_push(&all, (char *)request->variables[i]);
    vec_push(&all, NULL);
    return all.items;
}

/* Other threads may have held locks at the fork, so this keeps to async-signal-safe calls. */
static _Noreturn void become_command(const struct launch_request *request, char **environment,
                                     int gate)
{
    for (int fd = 0; fd < LAUNCH_STREAMS; fd++)
        if (request->streams[fd] >= 0)
            dup2(request->streams[fd], fd);
    if (request->shared >= 0)
        fcntl(request->shared, F_SETFD, 0);
    setrlimit(RLIMIT_NOFILE, &request->inheritance->descriptors);
    if (request->inheritance->ignores_children)
        signal(SIGCHLD, SIG_IGN);

    char go = 0;
    if (read(gate, &go, 1) != 1)
        _exit(EXIT_PERFTOP_FAILED);
    sigprocmask(SIG_SETMASK, &request->inheritance->mask, NULL);
    execvpe(request->words[0], request->words, environment);
    const int failure = errno;
    send(gate, &failure, sizeof(failure), MSG_NOSIGNAL);
    _exit(EXIT_CANNOT_RUN);
}

struct launch *launch_fork(const struct launch_request *request, struct error *err)
{
    struct launch *launch = xcalloc(1, sizeof(*launch));
    *launch = (struct launch){
        .name = request->words[0], .pid = -1, .exit_code = -1, .leader.channel = -1};
    /* Orphans come to perftop, so that it can still find them when it has to end the command. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    find_descendants(&(struct map){0}, &launch->unrelated);

    char **environment = build_environment(request);
    int gate[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) == 0)
        launch->pid = request->terminal >= 0
                          ? session_leader_fork(&launch->leader, request->terminal)
                          : fork();
    if (launch->pid == 0) {
        close(gate[0]);
        become_command(request, environment, gate[1]);
    }
    if (launch->pid < 0)
        error_set(err, "check the limits on processes and open files (ulimit -u, ulimit -n)",
                  "cannot start %s: %s", launch->name, strerror(errno));
    if (launch->leader.pid > 0)
        map_put(&launch->unrelated, (uint64_t)launch->leader.pid, true);
    free(environment);
    file_close(&gate[1]);
    launch->gate = gate[0];
    if (launch->pid > 0)
        return launch;
    launch_destroy(launch);
    return NULL;
}

void launch_destroy(struct launch *launch)
{
    if (!launch)
        return;
    const bool held = launch->gate >= 0 && launch->pid > 0;
    file_close(&launch->gate);
    if (held)
        waitpid(launch->pid, NULL, 0);
    session_leader_end(&launch->leader);
    map_free(&launch->unrelated);
    free(launch);
}

pid_t launch_pid(const struct launch *launch)
{
    return launch->pid;
}

static void explain_not_found(const char *name, struct error *err)
{
    const bool here = access(name, F_OK) == 0;
    error_set(err, "check its name, and PATH", "command not found: %s", *name ? name : "''");
    if (here && strchr(name, '/'))
        error_set(err, "check its #! line, or the loader that it asks for",
                  "cannot run %s: its interpreter is missing", name);
    else if (here)
        error_remedy(err, "to run the file in this folder, write ./%s", name);
    else if (name[0] && !name[strspn(name, "0123456789")])
        error_remedy(err, "to attach to that process, write -p %s", name);
    else if (strchr(name, ' '))
        error_remedy(err, "give the command and its arguments as separate words, or use sh -c");
}

int launch_release(struct launch *launch, struct error *err)
{
    int failure = 0;
    send(launch->gate, "", 1, MSG_NOSIGNAL);
    const bool failed = recv(launch->gate, &failure, sizeof(failure), MSG_WAITALL) > 0;
    file_close(&launch->gate);
    if (!failed)
        return 0;
    waitpid(launch->pid, NULL, 0);
    launch->exit_code = failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    if (failure == ENOENT)
        explain_not_found(launch->name, err);
    else
        error_set(err, "check that it is a program and may be executed (chmod +x)",
                  "cannot run %s: %s", launch->name, strerror(failure));
    return launch->exit_code;
}

int launch_reap(struct launch *launch)
{
    int status = 0;
    struct rusage usage;
    for (pid_t pid = 0; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
        map_remove(&launch->unrelated, (uint64_t)pid);
        if (pid != launch->pid || launch->exit_code >= 0)
            continue;
        launch->exit_code =
            WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
        launch->peak_resident_kib = usage.ru_maxrss;
    }
    if (launch->exit_code >= 0)
        session_leader_end(&launch->leader);
    return launch->exit_code;
}

uint64_t launch_peak_resident_bytes(const struct launch *launch)
{
    return (uint64_t)launch->peak_resident_kib * 1024;
}

void launch_signal_group(const struct launch *launch, int signal)
{
    const pid_t group = launch->exit_code < 0 ? getpgid(launch->pid) : -1;
    if (group > 1 && group != getpgrp())
        killpg(group, signal);
}

/* Signals the command and its descendants, or with 0 only looks. Returns whether there were any.
 * Parents come first: a shell that saw its child die would go on to its next line. */
static bool signal_descendants(const struct launch *launch, int signal)
{
    struct map members = {0};
    find_descendants(&launch->unrelated, &members);
    if (launch->exit_code < 0)
        map_put(&members, (uint64_t)launch->pid, 1);
    for (size_t generation = 1, left = members.count; left; generation++) {
        map_each (member, &members) {
            if (member->number != generation)
                continue;
            left--;
            kill((pid_t)member->key, signal);
            if (signal == SIGTERM)
                kill((pid_t)member->key, SIGCONT); /* a stopped process would not see it */
        }
    }
    const bool any = members.count > 0;
    map_free(&members);
    return any;
}

void launch_end(struct launch *launch, void (*meanwhile)(void *context, enum launch_ending ending),
                void *context)
{
    const uint64_t kill_ns = clock_now() + LAUNCH_GRACE_S * NS_PER_S;
    uint64_t scan_ns = clock_now() + END_RESCAN_NS;
    enum launch_ending ending = LAUNCH_ASKED;
    /* Only once: what a handler starts in order to clean up must be left to finish. */
    bool any = signal_descendants(launch, SIGTERM);
    while (any) {
        const struct timespec pause = clock_timespec(END_CHECK_NS);
        nanosleep(&pause, NULL);
        meanwhile(context, ending);
        launch_reap(launch);
        const uint64_t now_ns = clock_now();
        any = has_children() && now_ns < kill_ns + END_AFTER_KILL_NS;
        if (any && now_ns >= scan_ns) {
            any = signal_descendants(launch, now_ns >= kill_ns ? SIGKILL : 0);
            ending = now_ns >= kill_ns ? LAUNCH_KILLED : LAUNCH_LINGERING;
            scan_ns = now_ns + END_RESCAN_NS;
        }
    }
}
