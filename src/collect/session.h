/* One measurement, from attaching to the end. A collector thread reads the kernel, and an analyser
 * thread names what it read and hands the stream to the sink. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/measure/listing.h"
#include "base/measure/request.h"
#include "base/os/cpuset.h"
#include "events/plan.h"
#include "kernel/kernel.h"
#include "stream/record.h"

struct session_target {
    enum target_scope scope;
    /* Processes or threads. For a command, its one process, still waiting to exec. */
    const pid_t *ids;
    size_t id_count;
    const struct cpuset *cpus; /* for CPUs and cgroups; NULL: all */
    const char *cgroup;        /* a path, or a name under the cgroup mount */
    bool inherit;
    const char *command; /* a launched command's words; else NULL, and it is looked up */
};

struct session_config {
    struct session_target target;
    const struct kernel *kernel;
    const struct machine *machine;
    struct plan *plan; /* borrowed; only the session may touch it until it is destroyed */
    enum call_graph call_graph;
    bool off_cpu;
    bool start_paused;
    uint64_t delay_ns;
    uint64_t iterations;  /* 0: no limit */
    uint64_t duration_ns; /* 0: no limit */
    bool early_ticks;     /* short first intervals, beside `iterations`, to fill a screen at once */
    const char *tag;      /* or NULL */
    /* Called on the analyser thread. While it blocks, samples are dropped and intervals grow. */
    struct record_sink sink;
};

struct session;

/* Attaches, and raises the soft descriptor limit: fork a command first. The session's threads
 * take no signals. Nothing reaches the sink before session_start. */
struct session *session_open(const struct session_config *config, struct error *err);
/* Starts the clock. Let a launched command exec right after this. */
void session_start(struct session *session);

/* Returns once the request is in force. Any thread may call it, but not the sink. */
bool session_request(struct session *session, enum request_kind request, const char *text,
                     uint64_t number, struct error *err);

/* Readable once the session has taken its last tick by itself: the count or the duration is
 * reached, or every attached process is gone. A launched command's end is the caller's to see. */
int session_done_fd(const struct session *session);

/* Takes the last tick, unless that is done, and sends END. It does not wait for the sink.
 * `exit_code` is that of a launched command that ended by itself, else -1. */
void session_finish(struct session *session, int exit_code);

/* See symbolizer_annotate. It works until the session is destroyed. */
struct listing *session_annotate(struct session *session, uint32_t function);

/* Waits until the sink has taken everything. */
void session_destroy(struct session *session);
