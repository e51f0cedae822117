#include "base/os/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "base/os/dir_listing.h"

static const char too_slow[] = "took too long";

/* perftop's own descriptors close on exec, but those that it inherited may not. */
static void close_inherited(posix_spawn_file_actions_t *files)
{
    struct dir_listing listing = {0};
    dir_listing_read(&listing, "/proc/self/fd");
    vec_each (name, &listing.names) {
        const int fd = (int)strtol(*name, NULL, 10);
        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            posix_spawn_file_actions_addclose(files, fd);
    }
    dir_listing_free(&listing);
}

/* Returns its process id, or -1. */
static pid_t spawn(const struct subprocess *program, int output)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (program->with_errors)
        posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    else
        posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    close_inherited(&files);

    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    pid_t pid = -1;
    const int failure =
        posix_spawn(&pid, program->path, &files, &attributes, (char *const *)program->arguments,
                    (char *const *)program->environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure ? -1 : pid;
}

static const char *read_to_end(int fd, size_t limit, uint64_t deadline_ns, struct buffer *out)
{
    char bytes[1 << 14];
    for (uint64_t now_ns = 0; (now_ns = clock_now()) < deadline_ns;) {
        const struct timespec left = clock_timespec(deadline_ns - now_ns);
        if (ppoll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, &left, NULL) <= 0)
            continue;
        const ssize_t size = read(fd, bytes, sizeof(bytes));
        if (size <= 0)
            return size ? "could not be read" : NULL;
        if (out->size + (size_t)size > limit)
            return "printed too much";
        buffer_add(out, bytes, (size_t)size);
    }
    return too_slow;
}

static const char *await_exit(pid_t pid, uint64_t deadline_ns)
{
    const struct timespec pause = clock_timespec(NS_PER_MS);
    int status = 0;
    /* With SIGCHLD ignored there is no status to be had, and the output must speak for itself. */
    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (clock_now() >= deadline_ns)
            return too_slow;
        nanosleep(&pause, NULL);
    }
    return status ? "failed" : NULL;
}

const char *subprocess_read(const struct subprocess *program, struct buffer *out)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return "could not be started";
    const uint64_t deadline_ns = clock_now() + program->timeout_ns;
    const pid_t pid = spawn(program, ends[1]);
    close(ends[1]);
    const char *problem = pid < 0 ? "could not be started"
                                  : read_to_end(ends[0], program->output_limit, deadline_ns, out);
    const char *ending = problem ? problem : await_exit(pid, deadline_ns);
    if (pid > 0 && (problem || ending == too_slow)) {
        killpg(pid, SIGKILL);
        await_exit(pid, clock_now() + NS_PER_S);
    }
    close(ends[0]);
    return ending;
}
