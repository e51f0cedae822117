#include "app/pipeline/live.h"

#include <string.h>
#include <unistd.h>

#include "app/stderr_message.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "target/proc.h"
#include "target/proc_machine.h"

struct live {
    struct plan *plan;
    struct session *session;
    struct launch *launch;   /* NULL without a command */
    struct control *control; /* borrowed */
    struct control *regions; /* for perftop.h */
    uint64_t give_up_ns;     /* after SIGINT, when the command is no longer waited for; else 0 */
    int exit_code;           /* of a command that ended by itself, else -1 */
    bool finished;
};

static bool fork_command(struct live *live, const struct live_config *config, struct error *err)
{
    const struct options *options = config->sources->options;
    const char *variables[2];
    struct launch_request request = {
        .words = options->target.command,
        .inheritance = config->inheritance,
        .terminal = config->terminal,
        .shared = -1,
        .variables = variables,
    };
    for (int fd = 0; fd < LAUNCH_STREAMS; fd++)
        request.streams[fd] = isatty(fd) ? config->terminal : -1;
    if (!config->dashboard && (!options->output.path || options->output.record_to_stdout))
        request.streams[STDOUT_FILENO] = STDERR_FILENO;
    if (config->terminal >= 0)
        variables[request.variable_count++] = "TERM=screen-256color";

    char *region_variable = NULL;
    if (options->time.start_paused) {
        live->regions = control_open_socket(&request.shared, &region_variable, err);
        if (!live->regions)
            return false;
        variables[request.variable_count++] = region_variable;
    }
    live->launch = launch_fork(&request, err);
    file_close(&request.shared);
    free(region_variable);
    return live->launch != NULL;
}

/* `own` is the launched or picked process. Beside another target, a command only sets the time. */
static struct session_target choose_target(const struct target_options *options, const pid_t *own)
{
    struct session_target target = {
        .scope = options->command ? SCOPE_COMMAND : SCOPE_PROCESSES,
        .cpus = cpuset_count(&options->cpus) ? &options->cpus : NULL,
        .cgroup = options->cgroup,
        .inherit = !options->no_inherit,
    };
    const id_list *ids = options->tids.count ? &options->tids : &options->pids;
    if (options->cgroup || options->all_cpus || target.cpus) {
        target.scope = options->cgroup ? SCOPE_CGROUP : SCOPE_CPUS;
    } else if (ids->count) {
        target.scope = options->tids.count ? SCOPE_THREADS : SCOPE_PROCESSES;
        target.ids = ids->items;
        target.id_count = ids->count;
    } else {
        target.ids = own;
        target.id_count = 1;
    }
    return target;
}

static bool check_visible(const id_list *ids, struct error *err)
{
    vec_each (id, ids)
        if (proc_is_hidden(*id))
            return error_set(err, "run perftop as its user, or with sudo",
                             "process %d exists, but /proc is mounted with hidepid and hides it",
                             *id);
    return true;
}

static bool check_target(const struct target_options *target, struct error *err)
{
    if (!proc_check_namespace(err) || !check_visible(&target->pids, err) ||
        !check_visible(&target->tids, err))
        return false;
    vec_each (tid, &target->tids)
        if (!proc_process_of(*tid))
            return error_set(err, "ps -eL lists the threads", "no such thread: %d", *tid);
    return true;
}

/* Repeated runs are comparable only if each is measured in the same way. Turning evidence on
 * reopens the samplers, which would leave a gap in samples that the user chose. */
static bool allows_automatic_evidence(const struct options *options)
{
    const struct measure_options *measure = &options->measure;
    return !measure->no_auto && !measure->no_sample && !measure->period && !measure->data &&
           !measure->sample_event && !options->time.repeat;
}

static bool open_session(struct live *live, const struct live_config *config, struct error *err)
{
    const struct options *options = config->sources->options;
    const pid_t own = live->launch ? launch_pid(live->launch) : config->picked;
    struct session_config session = {
        .target = choose_target(&options->target, &own),
        .kernel = kernel_linux(),
        .machine = config->sources->machine,
        .plan = live->plan,
        .call_graph = options->measure.call_graph,
        .off_cpu = options->measure.off_cpu,
        .evidence = (options->measure.syscalls ? evidence_bit(EVIDENCE_SYSCALLS) : 0) |
                    (options->measure.memory ? evidence_bit(EVIDENCE_MEMORY) : 0),
        .automatic = allows_automatic_evidence(options),
        .overhead_percent = options->measure.overhead_percent,
        .native_only = options->measure.native_only,
        .start_paused = options->time.start_paused,
        .delay_ns = options->time.delay_ns,
        .iterations = options->time.iterations,
        .duration_ns = options->time.duration_ns,
        .early_ticks = config->dashboard,
        .tag = options->output.tag,
        .sink = consumer_sink(config->consumer),
    };
    struct buffer words = {0};
    for (char **word = options->target.command; word && *word; word++)
        buffer_printf(&words, "%s%s", words.size ? " " : "", *word);
    if (session.target.scope == SCOPE_COMMAND)
        session.target.command = buffer_text(&words);
    live->session = session_open(&session, err);
    buffer_free(&words);
    return live->session != NULL;
}

struct live *live_start(const struct live_config *config, int *status, struct error *err)
{
    struct live *live = xcalloc(1, sizeof(*live));
    live->control = config->control;
    live->exit_code = -1;
    live->plan = plan_from_sources(config->sources, err);
    *status = EXIT_PERFTOP_FAILED;
    if (live->plan && check_target(&config->sources->options->target, err) &&
        (!config->sources->options->target.command || fork_command(live, config, err)) &&
        open_session(live, config, err)) {
        session_start(live->session);
        *status = live->launch ? launch_release(live->launch, err) : 0;
        consumer_admit(config->consumer, *status == 0);
        if (*status == 0)
            return live;
        session_finish(live->session, *status, 0);
    }
    live_destroy(live);
    return NULL;
}

void live_destroy(struct live *live)
{
    if (!live)
        return;
    if (live->session)
        session_destroy(live->session);
    launch_destroy(live->launch);
    control_close(live->regions);
    if (live->plan)
        plan_destroy(live->plan);
    free(live);
}

struct session *live_session(const struct live *live)
{
    return live->session;
}

static void finish(struct live *live)
{
    if (live->finished)
        return;
    live->finished = true;
    live->exit_code = live->launch ? launch_reap(live->launch) : -1;
    session_finish(live->session, live->exit_code,
                   live->launch ? launch_peak_resident_bytes(live->launch) : 0);
}

static void execute(void *context, enum control_command command)
{
    struct live *live = context;
    struct error ignored;
    if (live->finished)
        return;
    if (command == CONTROL_ENABLE || command == CONTROL_DISABLE)
        session_request(live->session, REQUEST_MEASURE, NULL, command == CONTROL_ENABLE, &ignored);
    else if (command == CONTROL_STOP)
        finish(live);
    else if (command == CONTROL_UNSUPPORTED)
        session_request(live->session, REQUEST_NOTICE,
                        "a --control command had no effect; perftop obeys enable and disable, "
                        "without an event's name, and stop",
                        0, &ignored);
}

int live_prepare_poll(const struct live *live, struct pollfd polled[LIVE_POLL_SLOTS])
{
    const int done = live->finished ? -1 : session_done_fd(live->session);
    polled[0] = (struct pollfd){.fd = done, .events = POLLIN};
    polled[1] = (struct pollfd){.fd = control_fd(live->control), .events = POLLIN};
    polled[2] = (struct pollfd){.fd = control_fd(live->regions), .events = POLLIN};
    if (!live->give_up_ns || live->finished)
        return -1;
    const uint64_t now_ns = clock_now();
    return now_ns < live->give_up_ns ? (int)((live->give_up_ns - now_ns) / NS_PER_MS) + 1 : 0;
}

void live_serve(struct live *live)
{
    control_serve(live->regions, execute, live);
    control_serve(live->control, execute, live);
    const bool exited = live->launch && launch_reap(live->launch) >= 0;
    const bool given_up = live->give_up_ns && clock_now() >= live->give_up_ns;
    struct pollfd done = {.fd = session_done_fd(live->session), .events = POLLIN};
    if (exited || given_up || poll(&done, 1, 0) > 0)
        finish(live);
}

/* The terminal has sent Ctrl-C to the command too, unless it has left perftop's process group. A
 * SIGINT from a process may have gone to the group or to perftop alone; there is no telling, so it
 * is not passed on, and the command is given a moment before it is ended. */
static void interrupt_command(struct live *live, bool from_terminal)
{
    if (from_terminal)
        launch_signal_group(live->launch, SIGINT);
    live->give_up_ns =
        clock_now() + (from_terminal ? LIVE_CTRL_C_GRACE_S : LIVE_SIGINT_GRACE_S) * NS_PER_S;
}

void live_signal(struct live *live, struct signal_event event)
{
    if (event.number == SIGUSR1 || event.number == SIGUSR2) {
        execute(live, event.number == SIGUSR1 ? CONTROL_ENABLE : CONTROL_DISABLE);
    } else if (event.number == SIGINT && live->launch && !live->give_up_ns) {
        interrupt_command(live, event.from_terminal);
    } else if (event.number == SIGINT && live->launch && !event.from_terminal) {
        return; /* timeout(1) sends it twice: to perftop, and to its group */
    } else if (signal_ends_run(event.number) && !live->finished) {
        /* Not through finish(): the same signal may have reached the command, as under timeout(1),
         * and whether that has died of it yet must not decide the exit status. */
        live->finished = true;
        session_finish(live->session, -1, 0);
    }
}

void live_signal_command(const struct live *live, int number)
{
    if (live->launch)
        launch_signal_group(live->launch, number);
}

bool live_finished(const struct live *live)
{
    return live->finished;
}

struct shutdown {
    struct live *live;
    void (*meanwhile)(void *context);
    void *context;
    enum launch_ending told;
};

/* Nothing is written to a stalled reader, since blocking would delay the SIGKILL. */
static void tell_of_ending(enum launch_ending stage)
{
    if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) <= 0)
        return;
    if (stage == LAUNCH_LINGERING)
        stderr_message("sent the command SIGTERM; waiting up to %d s for it to end",
                       LAUNCH_GRACE_S);
    else
        stderr_message("the command did not end; sent it SIGKILL");
}

/* A command that brackets a region while it shuts down still needs its answers. */
static void serve_while_ending(void *context, enum launch_ending stage)
{
    struct shutdown *ending = context;
    control_serve(ending->live->regions, execute, ending->live);
    control_serve(ending->live->control, execute, ending->live);
    if (ending->meanwhile)
        ending->meanwhile(ending->context);
    if (stage != ending->told)
        tell_of_ending(stage);
    ending->told = stage;
}

void live_stop(struct live *live, void (*meanwhile)(void *context), void *context)
{
    finish(live);
    struct shutdown ending = {live, meanwhile, context, LAUNCH_ASKED};
    if (live->launch && live->exit_code < 0)
        launch_end(live->launch, serve_while_ending, &ending);
}

int live_status(const struct live *live)
{
    return live->exit_code > 0 ? live->exit_code : 0;
}
