#include "app/selftest/experiment.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/run.h"
#include "base/os/clock.h"
#include "base/os/file.h"

/* The two processes take turns, and hand this back and forth. */
struct workload_message {
    bool failed;
    struct error err;
    struct workload_truth truth;
};

/* These three return false if the other process has gone. */
static bool end_turn(int channel, const struct workload_message *message)
{
    return send(channel, message, sizeof(*message), MSG_NOSIGNAL) > 0;
}

static bool await_turn(int channel, struct workload_message *message)
{
    return recv(channel, message, sizeof(*message), 0) > 0;
}

static bool take_turns(int channel, struct workload_message *message)
{
    return end_turn(channel, message) && await_turn(channel, message);
}

/* The second figure of schedstat, or 0 on a kernel without it. */
static uint64_t queued_ns(void)
{
    char text[96];
    const char *second =
        file_read_start(text, sizeof(text), "/proc/self/schedstat") ? strchr(text, ' ') : NULL;
    return second ? strtoull(second, NULL, 10) : 0;
}

static struct thread_usage usage_now(void)
{
    struct rusage usage = {0};
    struct thread_usage now = {0};
    /* A preemption between the two readings would be in one of them only. */
    uint64_t queued = 0;
    do {
        queued = queued_ns();
        now.unqueued_ns = (double)clock_now() - (double)queued;
    } while (queued_ns() != queued);
    now.cpu_ns = (double)clock_read(CLOCK_THREAD_CPUTIME_ID);
    getrusage(RUSAGE_THREAD, &usage);
    now.faults = (double)(usage.ru_minflt + usage.ru_majflt);
    now.switches = (double)(usage.ru_nvcsw + usage.ru_nivcsw);
    return now;
}

static struct thread_usage usage_since(struct thread_usage start)
{
    const struct thread_usage now = usage_now();
    return (struct thread_usage){now.cpu_ns - start.cpu_ns, now.unqueued_ns - start.unqueued_ns,
                                 now.faults - start.faults, now.switches - start.switches};
}

static void work(const struct workload *workload, struct workload_state *state, unsigned cpu_ms,
                 struct workload_truth *truth)
{
    const struct thread_usage start = usage_now();
    const uint64_t end_ns = (uint64_t)start.cpu_ns + cpu_ms * NS_PER_MS;
    uint64_t units = 0;
    do
        units += workload->step(state);
    while (clock_read(CLOCK_THREAD_CPUTIME_ID) < end_ns);
    truth->units = (double)units;
    truth->inner = usage_since(start);
}

static _Noreturn void become_workload(const struct experiment *experiment, int channel)
{
    const struct workload *workload = experiment->workload;
    struct workload_state state = {.bytes = experiment->bytes};
    struct workload_message message = {0};
    message.failed = workload->prepare && !workload->prepare(&state, &message.err);
    /* A rehearsal takes the faults and misses of running the code for the first time. */
    if (!message.failed)
        work(workload, &state, 0, &message.truth);

    const struct thread_usage start = usage_now();
    if (!take_turns(channel, &message)) /* perftop attaches */
        _exit(EXIT_FAILURE);
    const struct thread_usage woken = usage_now();
    work(workload, &state, experiment->cpu_ms, &message.truth);
    const bool sent = end_turn(channel, &message);
    /* Waking perftop can enter the hypervisor, which may then keep this CPU for a while. */
    const struct thread_usage turn = usage_since(woken);
    if (!sent || !await_turn(channel, &message)) /* perftop leaves */
        _exit(EXIT_FAILURE);
    message.truth.stolen_ns = fmax(0, turn.unqueued_ns - turn.cpu_ns);
    message.truth.outer = usage_since(start);
    take_turns(channel, &message);
    _exit(EXIT_SUCCESS);
}

static bool refuse_lost_child(struct error *err)
{
    return error_set(err, NULL, "the workload was killed, perhaps for lack of memory");
}

/* Attaches, gives the child its turn, and leaves. */
static const struct snapshot *watch(const struct run *run, int channel,
                                    struct workload_message *message, struct error *err)
{
    int status = 0;
    const struct live_config config = run_live_config(run);
    struct live *live = live_start(&config, &status, err);
    if (!live)
        return NULL;
    const bool worked = take_turns(channel, message);
    live_stop(live, NULL, NULL);
    live_destroy(live);
    if (worked && take_turns(channel, message))
        return consumer_summary(run->consumer);
    refuse_lost_child(err);
    return NULL;
}

static const struct snapshot *measure(char *command_line, struct signals *signals, int channel,
                                      struct workload_message *message, struct error *err)
{
    VEC(char *) words = {0};
    while (command_line)
        vec_push(&words, strsep(&command_line, " "));
    vec_push(&words, NULL);

    const struct snapshot *summary = NULL;
    struct options options;
    if (options_parse(&options, (int)words.count - 1, words.items, err)) {
        struct run run;
        if (run_open(&run, &options, signals, false, err))
            summary = watch(&run, channel, message, err);
        run_close(&run);
    }
    options_free(&options);
    vec_free(&words);
    return summary;
}

static bool await_preparation(int channel, struct workload_message *message, struct error *err)
{
    if (!await_turn(channel, message))
        return refuse_lost_child(err);
    *err = message->err;
    return !message->failed;
}

const struct snapshot *experiment_run(const struct experiment *experiment, struct signals *signals,
                                      struct workload_truth *truth, struct error *err)
{
    int ends[2] = {-1, -1};
    const pid_t child = socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0 ? fork() : -1;
    if (child == 0) {
        close(ends[0]);
        become_workload(experiment, ends[1]);
    }
    if (child < 0)
        error_set(err, "check ulimit -u and ulimit -n", "cannot start the workload: %s",
                  strerror(errno));
    file_close(&ends[1]);

    const struct snapshot *summary = NULL;
    struct workload_message message = {0};
    if (child > 0 && await_preparation(ends[0], &message, err)) {
        /* Short intervals, so that the totals are sums over several, as in a longer run. */
        char *line = xasprintf("perftop --summary -d 0.2 %s -p %d", experiment->options, child);
        summary = measure(line, signals, ends[0], &message, err);
        free(line);
    }
    file_close(&ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    *truth = message.truth;
    return summary;
}
