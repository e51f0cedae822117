#include "app/dashboard/dashboard.h"

#include <fcntl.h>
#include <unistd.h>

#include "app/dashboard/ui_backend.h"
#include "app/modes/batch_printer.h"
#include "app/stderr_message.h"
#include "app/tty/terminal_guard.h"
#include "app/wakeup_fd.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "ui/ui.h"

/* A flood of snapshots or of the command's output is drawn no more often than this. */
#define DRAW_GAP_NS (30 * NS_PER_MS)

enum {
    /* A shell's `fg` sends no signal to a job that is running in the background. */
    FOREGROUND_CHECK_MS = 200,
    MAX_SNAPSHOTS_AT_ONCE = 64,
};

enum dashboard_poll_slot {
    SLOT_SIGNALS,
    SLOT_KEYBOARD,
    SLOT_CONSUMER,
    SLOT_REPLAY,
    SLOT_PROGRAM,
    SLOT_ANNOTATOR,
    SLOT_LIVE,
    SLOT_COUNT = SLOT_LIVE + LIVE_POLL_SLOTS,
};

enum dashboard_ending {
    ENDING_NOT_YET,
    ENDING_QUIETLY,
    ENDING_WITH_SUMMARY, /* the user did not choose the moment, so the figures stay behind */
};

struct dashboard {
    struct run *run;
    int keyboard;
    struct ui *ui;
    struct dashboard_backend *backend;
    struct program_tty *tty; /* these three may be NULL */
    struct live *live;
    struct annotator *annotator;
    enum dashboard_ending ending;
    bool suspended;
    bool replaying;
    bool told_of_recording;
    uint64_t next_draw_ns;
};

int dashboard_open_keyboard(struct error *err)
{
    if (!ui_terminal_usable(STDOUT_FILENO, err))
        return -1;
    const int keyboard = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                              : open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY);
    if (keyboard < 0)
        error_set(err, NULL, "there is no terminal to read keys from");
    return keyboard;
}

static void show_message(void *ui, const char *text)
{
    ui_take_message(ui, text);
}

static void introduce(struct dashboard *dashboard)
{
    struct error ignored; /* it costs only the annotate view */
    if (dashboard->live || dashboard->run->replay)
        dashboard->annotator =
            annotator_create(dashboard->live ? live_session(dashboard->live) : NULL,
                             dashboard->run->options->symfs, &ignored);
    backend_attach(dashboard->backend, dashboard->live, dashboard->annotator);
    const struct ui_backend operations = backend_operations(dashboard->backend);
    ui_set_backend(dashboard->ui, &operations);
    run_announce(dashboard->run, show_message, dashboard->ui);
}

static bool start_live(struct dashboard *dashboard, pid_t picked, int *status, struct error *err)
{
    struct live_config config = run_live_config(dashboard->run);
    config.dashboard = true;
    config.picked = picked;
    config.terminal = dashboard->tty ? program_tty_far_fd(dashboard->tty) : -1;
    dashboard->live = live_start(&config, status, err);
    return dashboard->live != NULL;
}

static void read_keys(struct dashboard *dashboard, short events)
{
    const enum ui_outcome outcome =
        events & (POLLHUP | POLLERR | POLLNVAL) ? UI_HUNG_UP : ui_read_input(dashboard->ui);
    if (outcome == UI_QUIT || outcome == UI_HUNG_UP)
        dashboard->ending = ENDING_QUIETLY;
    dashboard->next_draw_ns = 0;
    if (outcome != UI_PICKED || dashboard->live)
        return;
    struct error err;
    int status = 0;
    if (start_live(dashboard, ui_picked_process(dashboard->ui), &status, &err))
        introduce(dashboard);
    else
        ui_pick_process(dashboard->ui, &err);
}

static void arm_guard(const struct dashboard *dashboard)
{
    terminal_guard_arm(STDOUT_FILENO, dashboard->tty ? program_tty_spool_fd(dashboard->tty) : -1);
}

/* A launched command is part of the job, though its own terminal keeps Ctrl-Z from it. */
static void suspend(struct dashboard *dashboard)
{
    if (!dashboard->suspended)
        ui_suspend(dashboard->ui);
    terminal_guard_disarm();
    dashboard->suspended = true;
    if (dashboard->live)
        live_signal_command(dashboard->live, SIGSTOP);
    signals_stop_self();
    if (dashboard->live)
        live_signal_command(dashboard->live, SIGCONT);
}

static void resume_in_foreground(struct dashboard *dashboard)
{
    const pid_t foreground = tcgetpgrp(dashboard->keyboard);
    if (foreground > 0 && foreground != getpgrp())
        return;
    arm_guard(dashboard);
    ui_resume(dashboard->ui);
    ui_resize(dashboard->ui);
    dashboard->suspended = false;
}

static void take_signals(struct dashboard *dashboard)
{
    struct signal_event event;
    while (signals_next(dashboard->run->signals, &event)) {
        if (signal_ends_run(event.number)) {
            dashboard->ending = event.number == SIGINT ? ENDING_WITH_SUMMARY : ENDING_QUIETLY;
        } else if (event.number == SIGTSTP) {
            suspend(dashboard);
        } else if (event.number == SIGWINCH && !dashboard->suspended) {
            ui_resize(dashboard->ui);
        } else if (event.number == SIGCONT && !dashboard->suspended) {
            /* After SIGSTOP the shell has had the terminal. */
            ui_suspend(dashboard->ui);
            terminal_guard_disarm();
            dashboard->suspended = true;
        } else if (dashboard->live) {
            live_signal(dashboard->live, event);
        }
    }
}

static void take_snapshots(struct dashboard *dashboard)
{
    struct stream_consumer *consumer = dashboard->run->consumer;
    wakeup_fd_clear(consumer_wakeup_fd(consumer));
    const struct snapshot *snapshot = NULL;
    for (int i = 0; i < MAX_SNAPSHOTS_AT_ONCE && (snapshot = consumer_take(consumer)); i++) {
        annotator_take_snapshot(dashboard->annotator, snapshot);
        ui_take_snapshot(dashboard->ui, snapshot);
        snapshot_release(snapshot);
    }
    struct error err;
    if (!dashboard->told_of_recording && consumer_recording_failure(consumer, &err)) {
        char *text = error_text(&err);
        ui_take_message(dashboard->ui, text);
        free(text);
        dashboard->told_of_recording = true;
    }
}

static void take_program_output(struct dashboard *dashboard)
{
    const char *bytes = NULL;
    const size_t size = program_tty_read(dashboard->tty, &bytes);
    if (size)
        ui_take_program_output(dashboard->ui, bytes, size);
}

static void take_listing(struct dashboard *dashboard)
{
    uint32_t function = 0;
    struct listing *listing = annotator_take(dashboard->annotator, &function);
    if (listing)
        ui_take_listing(dashboard->ui, function, listing);
}

/* The recording of a repeated command shows the means of its runs. */
static void end_replay(struct dashboard *dashboard)
{
    const struct run *run = dashboard->run;
    const struct snapshot *means = run_repeat(run) ? consumer_summary(run->consumer) : NULL;
    if (means) {
        annotator_take_snapshot(dashboard->annotator, means);
        ui_take_snapshot(dashboard->ui, means);
    }
    snapshot_release(means);
    dashboard->replaying = !wakeup_fd_clear(replay_wakeup_fd(run->replay));
}

/* The screen stays once the stream has ended, unless the user asked for a limited run. */
static void note_end_of_stream(struct dashboard *dashboard)
{
    const struct run *run = dashboard->run;
    struct error ignored;
    if (run->options->time.iterations || run->options->time.duration_ns)
        dashboard->ending = ENDING_WITH_SUMMARY;
    else if (run->replay && !replay_succeeded(run->replay, &ignored))
        dashboard->ending = ENDING_QUIETLY;
}

/* Returns the milliseconds until it should be called again, or -1. */
static int draw(struct dashboard *dashboard)
{
    if (dashboard->suspended)
        resume_in_foreground(dashboard);
    if (dashboard->suspended)
        return FOREGROUND_CHECK_MS;
    const uint64_t now_ns = clock_now();
    if (now_ns < dashboard->next_draw_ns)
        return (int)((dashboard->next_draw_ns - now_ns) / NS_PER_MS) + 1;
    dashboard->next_draw_ns = now_ns + DRAW_GAP_NS;
    return ui_draw(dashboard->ui);
}

static void step(struct dashboard *dashboard)
{
    const struct run *run = dashboard->run;
    const int timeout = draw(dashboard);
    const struct annotator *annotator = dashboard->annotator;
    struct pollfd polled[SLOT_COUNT] = {
        [SLOT_SIGNALS] = {run->signals->fd, POLLIN, 0},
        [SLOT_KEYBOARD] = {dashboard->keyboard, dashboard->suspended ? 0 : POLLIN, 0},
        [SLOT_CONSUMER] = {consumer_wakeup_fd(run->consumer), POLLIN, 0},
        [SLOT_REPLAY] = {dashboard->replaying ? replay_wakeup_fd(run->replay) : -1, POLLIN, 0},
        [SLOT_PROGRAM] = {dashboard->tty ? program_tty_fd(dashboard->tty) : -1, POLLIN, 0},
        [SLOT_ANNOTATOR] = {annotator ? annotator_wakeup_fd(annotator) : -1, POLLIN, 0},
    };
    if (dashboard->live)
        live_prepare_poll(dashboard->live, polled + SLOT_LIVE);
    poll(polled, dashboard->live ? SLOT_COUNT : SLOT_LIVE, timeout);

    if (polled[SLOT_SIGNALS].revents)
        take_signals(dashboard);
    if (polled[SLOT_CONSUMER].revents)
        take_snapshots(dashboard);
    if (polled[SLOT_PROGRAM].revents)
        take_program_output(dashboard);
    if (polled[SLOT_ANNOTATOR].revents)
        take_listing(dashboard);
    const short keys = polled[SLOT_KEYBOARD].revents;
    if (dashboard->suspended ? keys & ~POLLIN : keys)
        read_keys(dashboard, keys);
    if (dashboard->live)
        live_serve(dashboard->live);
    if (polled[SLOT_REPLAY].revents)
        end_replay(dashboard);
    if (!dashboard->ending &&
        (run->replay ? !dashboard->replaying : dashboard->live && live_finished(dashboard->live)))
        note_end_of_stream(dashboard);
}

/* Whatever can be refused is refused before the screen is taken. */
static bool start_source(struct dashboard *dashboard, int *status, struct error *err)
{
    struct run *run = dashboard->run;
    *status = EXIT_PERFTOP_FAILED;
    if (!signals_watch(run->signals, true, err))
        return false;
    if (run->replay)
        return (dashboard->replaying =
                    replay_start(run->replay, consumer_sink(run->consumer), err));
    if (run->options->target.command &&
        !(dashboard->tty = program_tty_open(STDOUT_FILENO, DISPLAY_CHROME_ROWS, err)))
        return false;
    if (options_have_target(run->options))
        return start_live(dashboard, 0, status, err);
    struct plan *plan = plan_from_sources(&run->sources, err);
    if (plan)
        plan_destroy(plan);
    return plan != NULL;
}

static bool show(struct dashboard *dashboard, struct error *err)
{
    const struct run *run = dashboard->run;
    const struct ui_options options = {
        .input_fd = dashboard->keyboard,
        .output_fd = STDOUT_FILENO,
        .color = run->options->output.color,
        .preferences = settings_preferences(&run->settings),
        .replay = run->replay ? replay_name(run->replay) : NULL,
    };
    arm_guard(dashboard);
    dashboard->ui = ui_open(&options, err);
    if (dashboard->ui) {
        dashboard->backend = backend_create(run, dashboard->tty);
        introduce(dashboard);
        if (!options_have_target(run->options))
            ui_pick_process(dashboard->ui, NULL);
        while (!dashboard->ending)
            step(dashboard);
        ui_close(dashboard->ui);
        backend_destroy(dashboard->backend);
    }
    terminal_guard_disarm();
    return dashboard->ending != ENDING_NOT_YET;
}

static void flush_program_output(void *tty)
{
    if (tty)
        program_tty_flush(tty);
}

/* Returns the launched command's status. */
static int stop_source(struct dashboard *dashboard)
{
    const struct run *run = dashboard->run;
    consumer_close(run->consumer);
    consumer_stop_waiting(run->consumer);
    if (dashboard->replaying) {
        replay_stop(run->replay);
        poll(&(struct pollfd){replay_wakeup_fd(run->replay), POLLIN, 0}, 1, -1);
        wakeup_fd_clear(replay_wakeup_fd(run->replay));
    }
    if (!dashboard->live) {
        annotator_destroy(dashboard->annotator);
        return 0;
    }
    live_stop(dashboard->live, flush_program_output, dashboard->tty);
    if (dashboard->tty)
        program_tty_finish(dashboard->tty);
    const int status = live_status(dashboard->live);
    annotator_destroy(dashboard->annotator);
    live_destroy(dashboard->live);
    return status;
}

static void print_summary(const struct run *run)
{
    struct error ignored;
    const struct output_options *options = &run->options->output;
    const struct snapshot *summary = consumer_summary(run->consumer);
    struct outfile *output = printer_open_output(options, &ignored);
    if (summary && output) {
        const struct report_options report = printer_report_options(options, output);
        struct buffer text = {0};
        report_summary(options->format, &text, summary, &report);
        file_write_all(outfile_fd(output), text.bytes, text.size);
        buffer_free(&text);
    }
    outfile_close(output);
    snapshot_release(summary);
}

int dashboard_run(struct run *run, int keyboard)
{
    struct dashboard dashboard = {.run = run, .keyboard = keyboard};
    struct error err;
    int status = 0;
    if (start_source(&dashboard, &status, &err)) {
        const bool shown = show(&dashboard, &err);
        status = stop_source(&dashboard);
        if (dashboard.ending == ENDING_WITH_SUMMARY)
            print_summary(run);
        status = run_conclude(run, shown ? status : stderr_error(&err), false);
    } else {
        stderr_error(&err);
    }
    program_tty_close(dashboard.tty);
    return status;
}
