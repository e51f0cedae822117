#include "app/modes/batch.h"

#include <sys/stat.h>
#include <unistd.h>

#include "app/modes/batch_printer.h"
#include "app/stderr_message.h"
#include "app/tty/terminal_guard.h"
#include "app/wakeup_fd.h"
#include "base/os/clock.h"

enum {
    STALL_CHECK_MS = 100,
    LAST_WAIT_S = 2,
};

enum batch_poll_slot {
    SLOT_SIGNALS,
    SLOT_CONSUMER,
    SLOT_PRINTER,
    SLOT_REPLAY,
    SLOT_OUTPUT,
    SLOT_LIVE,
    SLOT_COUNT = SLOT_LIVE + LIVE_POLL_SLOTS,
};

struct batch {
    struct run *run;
    struct outfile *output; /* NULL when no report is wanted */
    struct printer *printer;
    struct live *live; /* the run under way, or NULL */
    int status;
    bool signalled;
    bool output_lost; /* the report or the recording can no longer be written */
    bool cut_short;   /* the run ended early because of that */
    bool printed;
    bool replayed;
    uint64_t writable_ns; /* after a signal: when the outputs last had room or took text */
};

static bool outputs_have_room(const struct batch *batch)
{
    const struct outfile *recording = batch->run->recording;
    struct pollfd outputs[] = {
        {STDERR_FILENO, POLLOUT, 0},
        {batch->output ? outfile_fd(batch->output) : STDERR_FILENO, POLLOUT, 0},
        {recording ? outfile_fd(recording) : STDERR_FILENO, POLLOUT, 0},
    };
    return poll(outputs, COUNT_OF(outputs), 0) == (int)COUNT_OF(outputs);
}

/* A thread that is stuck in a write cannot be joined, so perftop exits without the summary. The
 * run first stops waiting for the report, which gives a recording time to get its END. */
static void leave_if_stalled(struct batch *batch)
{
    /* The printer refills a pipe at once, so one with a slow reader is never seen to have room. */
    const bool progressed = batch->printer && printer_take_progress(batch->printer);
    if (!batch->writable_ns || progressed || outputs_have_room(batch))
        batch->writable_ns = clock_now();
    const uint64_t stalled_ns = clock_now() - batch->writable_ns;
    if (stalled_ns < BATCH_STALL_LIMIT_S * NS_PER_S)
        return;
    consumer_close(batch->run->consumer);
    if (batch->live && stalled_ns < (BATCH_STALL_LIMIT_S + LAST_WAIT_S) * NS_PER_S)
        return;
    if (batch->live) {
        live_stop(batch->live, NULL, NULL);
        batch->status = live_status(batch->live);
    }
    _exit(!batch->status && batch->run->fail_if.gates.count ? EXIT_GATE_FAILED : batch->status);
}

static void take_signals(struct batch *batch)
{
    struct signal_event event;
    while (signals_next(batch->run->signals, &event)) {
        batch->signalled |= signal_ends_run(event.number);
        if (batch->live)
            live_signal(batch->live, event);
    }
}

/* Waits for anything to happen, and deals with it. */
static void step(struct batch *batch)
{
    const struct run *run = batch->run;
    const bool has_reader = batch->output && !batch->output_lost;
    struct pollfd polled[SLOT_COUNT] = {
        [SLOT_SIGNALS] = {run->signals->fd, POLLIN, 0},
        [SLOT_CONSUMER] = {consumer_wakeup_fd(run->consumer), POLLIN, 0},
        [SLOT_PRINTER] = {batch->printer ? printer_wakeup_fd(batch->printer) : -1, POLLIN, 0},
        [SLOT_REPLAY] = {run->replay ? replay_wakeup_fd(run->replay) : -1, POLLIN, 0},
        [SLOT_OUTPUT] = {has_reader ? outfile_fd(batch->output) : -1, 0, 0},
    };
    const int timeout = batch->live ? live_prepare_poll(batch->live, polled + SLOT_LIVE) : -1;
    poll(polled, batch->live ? SLOT_COUNT : SLOT_LIVE, batch->signalled ? STALL_CHECK_MS : timeout);

    struct error ignored;
    take_signals(batch);
    if (batch->live)
        live_serve(batch->live);
    wakeup_fd_clear(polled[SLOT_CONSUMER].fd);
    batch->printed |= polled[SLOT_PRINTER].revents && wakeup_fd_clear(polled[SLOT_PRINTER].fd);
    batch->replayed |= polled[SLOT_REPLAY].revents && wakeup_fd_clear(polled[SLOT_REPLAY].fd);
    batch->output_lost |= batch->printed || polled[SLOT_OUTPUT].revents ||
                          consumer_recording_failure(run->consumer, &ignored);
    if (batch->signalled)
        leave_if_stalled(batch);
}

static void say(void *context, const char *text)
{
    (void)context;
    stderr_message("%s", text);
}

/* Only now, with something to report, is the output file touched. */
static bool start_printing(struct batch *batch)
{
    const struct run *run = batch->run;
    struct error err;
    run_announce(run, say, NULL);
    if (!batch->output || outfile_commit(batch->output, &err))
        batch->printer = printer_start(&run->options->output, batch->output, run->consumer,
                                       run_repeat(run), &err);
    if (!batch->printer) {
        consumer_close(run->consumer);
        batch->status = stderr_error(&err);
    }
    return batch->printer != NULL;
}

static void measure_once(struct batch *batch)
{
    struct error err;
    const struct live_config config = run_live_config(batch->run);
    const struct saved_modes modes = terminal_modes_save();
    batch->live = live_start(&config, &batch->status, &err);
    if (!batch->live) {
        stderr_error(&err);
        return;
    }
    if (batch->printer || start_printing(batch))
        while (!live_finished(batch->live) && !batch->output_lost)
            step(batch);
    batch->cut_short |= !live_finished(batch->live);
    live_stop(batch->live, NULL, NULL);
    while (consumer_busy(batch->run->consumer))
        step(batch);
    if (!batch->status)
        batch->status = live_status(batch->live);
    if (live_status(batch->live) > EXIT_SIGNALLED)
        terminal_modes_restore(&modes);
    live_destroy(batch->live);
    batch->live = NULL;
}

/* Where each of repeated runs starts to read standard input, or -1 if it cannot be rewound. */
static off_t mark_input(void)
{
    struct stat input;
    if (fstat(STDIN_FILENO, &input) == 0 && (S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode)))
        stderr_message(
            "standard input is a pipe, so later runs miss what the first has read; redirect "
            "it from a file");
    return lseek(STDIN_FILENO, 0, SEEK_CUR);
}

static void measure(struct batch *batch)
{
    const off_t input_start = run_repeat(batch->run) > 1 ? mark_input() : -1;
    uint32_t runs = 0;
    do {
        if (input_start >= 0)
            lseek(STDIN_FILENO, input_start, SEEK_SET);
        measure_once(batch);
        take_signals(batch);
    } while (++runs < run_repeat(batch->run) && !batch->status && !batch->signalled &&
             !batch->output_lost);
}

static void play(struct batch *batch)
{
    struct error err;
    struct replay *replay = batch->run->replay;
    if (!start_printing(batch))
        return;
    if (!replay_start(replay, consumer_sink(batch->run->consumer), &err)) {
        batch->status = stderr_error(&err);
        return;
    }
    while (!batch->replayed) {
        step(batch);
        batch->cut_short |= !batch->replayed && (batch->signalled || batch->output_lost);
        if (batch->cut_short)
            replay_stop(replay);
    }
}

static bool open_output(struct batch *batch, struct error *err)
{
    const struct run *run = batch->run;
    if (run->options->output.record_to_stdout && !run->options->output.path)
        return true;
    batch->output = printer_open_output(&run->options->output, err);
    return batch->output &&
           (!run->recording || !outfile_same(batch->output, run->recording) ||
            error_set(err, "give each its own", "the report and the recording go to one file"));
}

int batch_run(struct run *run)
{
    struct batch batch = {.run = run};
    struct error err;
    if (!open_output(&batch, &err) || !signals_watch(run->signals, false, &err))
        batch.status = stderr_error(&err);
    else if (run->replay)
        play(&batch);
    else
        measure(&batch);

    if (batch.printer) {
        consumer_close(run->consumer);
        while (!batch.printed)
            step(&batch);
        if (!printer_finish(batch.printer, &err))
            batch.status = stderr_error(&err);
        batch.status = run_conclude(run, batch.status, batch.cut_short);
    }
    outfile_close(batch.output);
    return batch.status;
}
