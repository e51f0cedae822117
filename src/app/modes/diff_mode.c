#include "app/modes/diff_mode.h"

#include <errno.h>
#include <unistd.h>

#include "app/modes/batch_printer.h"
#include "app/modes/fail_if.h"
#include "app/pipeline/replay.h"
#include "app/stderr_message.h"
#include "base/os/file.h"

/* The caller releases the summary. */
static const struct snapshot *summarise(const struct options *options, const char *path,
                                        bool *incomplete, struct error *err)
{
    struct replay *replay = replay_open(
        path,
        (struct replay_config){.symfs = options->symfs, .event = options->measure.sample_event},
        err);
    if (!replay)
        return NULL;
    const struct consumer_config config = {.delivery = DELIVER_NOTHING,
                                           .repeat = replay_repeat(replay)};
    struct stream_consumer *consumer = consumer_create(&config, err);
    const struct snapshot *summary = NULL;
    if (consumer) {
        replay_play(replay, consumer_sink(consumer));
        summary = replay_succeeded(replay, err) ? consumer_summary(consumer) : NULL;
    }
    *incomplete |= replay_incomplete(replay);
    if (summary && summary->runs < replay_repeat(replay))
        stderr_message("%s holds %u of its %u runs", replay_name(replay), summary->runs,
                       replay_repeat(replay));
    consumer_destroy(consumer);
    replay_close(replay);
    return summary;
}

static bool print_diff(const struct output_options *options, const struct diff *diff,
                       struct error *err)
{
    struct outfile *output = printer_open_output(options, err);
    if (!output)
        return false;
    /* The text holds them too, and one terminal need not show them twice. */
    if (options->format != report_format_find("text") || !isatty(outfile_fd(output)))
        vec_each (warning, &diff->warnings)
            stderr_message("%s", *warning);
    const struct report_options report = printer_report_options(options, output);
    struct buffer text = {0};
    report_diff(options->format, &text, diff, &report);
    const bool printed =
        outfile_commit(output, err) && (file_write_all(outfile_fd(output), text.bytes, text.size) ||
                                        errno == EPIPE || outfile_explain(output, errno, err));
    buffer_free(&text);
    outfile_close(output);
    return printed;
}

int diff_mode_run(const struct options *options)
{
    struct error err;
    struct fail_if fail_if = {0};
    bool incomplete = false;
    const struct snapshot *before = fail_if_init(&fail_if, options, &err)
                                        ? summarise(options, options->diff[0], &incomplete, &err)
                                        : NULL;
    const struct snapshot *after =
        before ? summarise(options, options->diff[1], &incomplete, &err) : NULL;
    struct diff *diff = after ? diff_runs(before, after) : NULL;
    const int status = diff && print_diff(&options->output, diff, &err)
                           ? fail_if_judge(&fail_if, NULL, diff, incomplete)
                           : stderr_error(&err);
    diff_free(diff);
    snapshot_release(before);
    snapshot_release(after);
    fail_if_free(&fail_if);
    return status;
}
