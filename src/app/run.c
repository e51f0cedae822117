#include "app/run.h"

#include <errno.h>
#include <unistd.h>

#include "app/stderr_message.h"

static bool open_source(struct run *run, bool dashboard, struct error *err)
{
    const struct options *options = run->options;
    if (!options->replay) {
        plan_sources_init(&run->sources, options, &run->settings);
        return true;
    }
    const struct replay_config config = {.iterations = options->time.iterations,
                                         .duration_ns = options->time.duration_ns,
                                         .seekable = dashboard,
                                         .symfs = options->symfs,
                                         .event = options->measure.sample_event,
                                         .converting = options->output.record != NULL};
    run->replay = replay_open(options->replay, config, err);
    return run->replay != NULL;
}

static bool open_outputs(struct run *run, struct error *err)
{
    const struct output_options *output = &run->options->output;
    if (output->listen && !(run->server = metrics_server_open(output->listen, output->tag, err)))
        return false;
    if (output->record && !(run->recording = outfile_open(output->record, OUTFILE_RECORDING, err)))
        return false;
    return !run->recording || !isatty(outfile_fd(run->recording)) ||
           error_set(err, "name a file, or pipe it to perftop --replay -",
                     "a recording cannot be written to a terminal");
}

static enum consumer_delivery choose_delivery(const struct run *run, bool dashboard)
{
    const struct output_options *output = &run->options->output;
    if (dashboard)
        return run_repeat(run) ? DELIVER_NOTHING : run->replay ? DELIVER_EVERY : DELIVER_NEWEST;
    const bool silent = run->options->output.record_to_stdout && !output->path;
    const bool intervals = report_has_intervals(output->format) && !output->summary;
    return intervals && !silent && !run_repeat(run) ? DELIVER_EVERY : DELIVER_SUMMARIES;
}

bool run_open(struct run *run, const struct options *options, struct signals *signals,
              bool dashboard, struct error *err)
{
    *run = (struct run){.options = options, .signals = signals};
    if (options->time.control && !(run->control = control_open(options->time.control, err)))
        return false;
    if ((dashboard || options->config) && !settings_load(&run->settings, options->config, err))
        return false;
    if (!fail_if_init(&run->fail_if, options, err) || !open_source(run, dashboard, err) ||
        !open_outputs(run, err))
        return false;
    const struct consumer_config config = {
        .delivery = choose_delivery(run, dashboard),
        .live = !run->replay,
        .timeline = !dashboard && options->output.format->needs_timeline,
        .repeat = run_repeat(run),
        .recording = run->recording,
        .server = run->server,
    };
    if (run->replay && run->recording && !outfile_commit(run->recording, err))
        return false;
    run->consumer = consumer_create(&config, err);
    if (run->consumer)
        consumer_set_notice(run->consumer, "environment", run->sources.notice);
    return run->consumer != NULL;
}

void run_close(struct run *run)
{
    replay_close(run->replay);
    consumer_destroy(run->consumer);
    metrics_server_close(run->server);
    outfile_close(run->recording);
    control_close(run->control);
    plan_sources_free(&run->sources);
    fail_if_free(&run->fail_if);
    settings_free(&run->settings);
}

uint32_t run_repeat(const struct run *run)
{
    return run->replay ? replay_repeat(run->replay) : (uint32_t)run->options->time.repeat;
}

struct live_config run_live_config(const struct run *run)
{
    return (struct live_config){
        .sources = &run->sources,
        .inheritance = &run->signals->inheritance,
        .consumer = run->consumer,
        .control = run->control,
        .terminal = -1,
    };
}

void run_announce(const struct run *run, void (*say)(void *context, const char *text),
                  void *context)
{
    struct buffer text = {0};
    if (run->server) {
        buffer_printf(&text, "serving metrics at %s", metrics_server_url(run->server));
        say(context, text.bytes);
    }
    if (run->recording && outfile_displaced(run->recording)) {
        buffer_truncate(&text, 0);
        buffer_printf(&text, "%s existed; it is kept as %s", run->options->output.record,
                      outfile_displaced(run->recording));
        say(context, text.bytes);
    }
    buffer_free(&text);
}

int run_conclude(const struct run *run, int status, bool cut_short)
{
    struct error err;
    const int failure = consumer_recording_failure(run->consumer, &err);
    if ((failure && failure != EPIPE) || (run->replay && !replay_succeeded(run->replay, &err)))
        return stderr_error(&err);
    if (!run->fail_if.gates.count)
        return status;
    const struct snapshot *summary = consumer_summary(run->consumer);
    const bool incomplete = cut_short || (run->replay && replay_incomplete(run->replay)) ||
                            (summary && summary->runs < run_repeat(run));
    const int gate_status = (summary && summary->exit_code <= 0) || !status
                                ? fail_if_judge(&run->fail_if, summary, NULL, incomplete)
                                : 0;
    snapshot_release(summary);
    return status ? status : gate_status;
}
