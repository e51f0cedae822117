/* A command that perftop starts. It is forked first and held, so that counters can be attached
 * before it executes. */
#pragma once

#include <signal.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128,
    LAUNCH_STREAMS = 3,
    LAUNCH_GRACE_S = 5, /* between SIGTERM and SIGKILL */
};

/* What perftop was started with and has changed for itself. The command gets it back. */
struct inheritance {
    sigset_t mask;
    bool ignores_children; /* SIGCHLD was ignored */
    struct rlimit descriptors;
};

struct launch_request {
    char *const *words;
    const struct inheritance *inheritance;
    int streams[LAUNCH_STREAMS];  /* what replaces each standard stream; -1 leaves it */
    int terminal;                 /* controls the command, in a session of its own; or -1 */
    int shared;                   /* one more descriptor to pass on, or -1 */
    const char *const *variables; /* NAME=VALUE, to add to the environment */
    size_t variable_count;
};

struct launch;

struct launch *launch_fork(const struct launch_request *request, struct error *err);
/* A command that is still held exits without having run. */
void launch_destroy(struct launch *launch);
pid_t launch_pid(const struct launch *launch);

/* Lets it execute. Returns 0, EXIT_CANNOT_RUN or EXIT_NOT_FOUND. */
int launch_release(struct launch *launch, struct error *err);

/* Reaps whatever has exited. Returns the command's exit code, or 128+signal; -1 while it runs. */
int launch_reap(struct launch *launch);
/* The most memory that the command, or any one child that it waited for, ever had. 0 until it has
 * been reaped. */
uint64_t launch_peak_resident_bytes(const struct launch *launch);

/* Signals the command's process group, unless that is perftop's own, or the command is gone. */
void launch_signal_group(const struct launch *launch, int signal);

enum launch_ending {
    LAUNCH_ASKED,     /* SIGTERM was sent */
    LAUNCH_LINGERING, /* and a moment later, something still runs */
    LAUNCH_KILLED,
};

/* Ends the command and all its descendants, and reaps them. It calls `meanwhile` every few
 * milliseconds. */
void launch_end(struct launch *launch, void (*meanwhile)(void *context, enum launch_ending ending),
                void *context);
