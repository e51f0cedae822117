#include "app/run.h"

#include <errno.h>
#include <unistd.h>

#include "app/stderr_message.h"

static bool open_source(struct run *run, struct error *err)
{
    const struct options *options = run->options;
    if (!options->replay) {
        planning_init(&run->planning, options, &run->settings);
        return true;
    }
    const struct replay_limits limits = {options->time.iterations, options->time.duration_ns};
    run->replay = replay_open(options->replay, limits, err);
    return run->replay != NULL;
}

static bool open_outlets(struct run *run, struct error *err)
{
    const struct output_options *output = &run->options->output;
    if (output->listen && !(run->listener = listener_open(output->listen, output->tag, err)))
        return false;
    if (output->record && !(run->recording = outfile_open(output->record, OUTFILE_RECORDING, err)))
        return false;
    return !run->recording || !isatty(outfile_fd(run->recording)) ||
           error_set(err, "name a file, or pipe it to perftop --replay -",
                     "a recording cannot be written to a terminal");
}

static enum hub_delivery choose_delivery(const struct run *run, bool dashboard)
{
    const struct output_options *output = &run->options->output;
    if (dashboard)
        return run_repeat(run) ? HUB_NOTHING : run->replay ? HUB_EVERY : HUB_NEWEST;
    const bool silent = options_record_to_stdout(run->options) && !output->path;
    const bool intervals = report_has_intervals(output->format) && !output->summary;
    return intervals && !silent && !run_repeat(run) ? HUB_EVERY : HUB_SUMMARIES;
}

bool run_open(struct run *run, const struct options *options, struct signals *signals,
              bool dashboard, struct error *err)
{
    *run = (struct run){.options = options, .signals = signals};
    if (options->time.control && !(run->control = control_open(options->time.control, err)))
        return false;
    if ((dashboard || options->config) && !settings_load(&run->settings, options->config, err))
        return false;
    if (!verdict_init(&run->verdict, options, err) || !open_source(run, err) ||
        !open_outlets(run, err))
        return false;
    const struct hub_config config = {
        .delivery = choose_delivery(run, dashboard),
        .live = !run->replay,
        .repeat = run_repeat(run),
        .recording = run->recording,
        .listener = run->listener,
    };
    run->hub = hub_create(&config, err);
    if (run->hub)
        hub_set_notice(run->hub, "environment", run->planning.notice);
    return run->hub != NULL;
}

void run_close(struct run *run)
{
    replay_close(run->replay);
    hub_destroy(run->hub);
    listener_close(run->listener);
    outfile_close(run->recording);
    control_close(run->control);
    planning_free(&run->planning);
    verdict_free(&run->verdict);
    settings_free(&run->settings);
}

uint32_t run_repeat(const struct run *run)
{
    return run->replay ? replay_repeat(run->replay) : (uint32_t)run->options->time.repeat;
}

struct live_config run_live_config(const struct run *run)
{
    return (struct live_config){
        .planning = &run->planning,
        .inheritance = &run->signals->inheritance,
        .hub = run->hub,
        .control = run->control,
        .terminal = -1,
    };
}

void run_announce(const struct run *run, void (*say)(void *context, const char *text),
                  void *context)
{
    struct buffer text = {0};
    if (run->listener) {
        buffer_printf(&text, "serving metrics at %s", listener_url(run->listener));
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
    const int failure = hub_recording_failure(run->hub, &err);
    if ((failure && failure != EPIPE) || (run->replay && !replay_succeeded(run->replay, &err)))
        return complain_of(&err);
    if (!run->verdict.gates.count)
        return status;
    const struct snapshot *summary = hub_summary(run->hub);
    const bool incomplete = cut_short || (run->replay && replay_incomplete(run->replay)) ||
                            (summary && summary->runs < run_repeat(run));
    const int verdict = (summary && summary->exit_code <= 0) || !status
                            ? verdict_reach(&run->verdict, summary, NULL, incomplete)
                            : 0;
    snapshot_release(summary);
    return status ? status : verdict;
}
