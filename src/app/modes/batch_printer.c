#include "app/modes/batch_printer.h"

#include <ctype.h>
#include <limits.h>
#include <stdatomic.h>
#include <unistd.h>

#include "app/stderr_message.h"
#include "app/wakeup_fd.h"
#include "base/map.h"
#include "base/os/file.h"
#include "base/os/thread.h"
#include "model/query/stacks.h"
#include "report/formats.h"

enum {
    MAX_NOTICES = 1000
};

struct printer {
    const struct report_format *format;
    struct report_options report;
    struct outfile *output;
    struct stream_consumer *consumer;
    bool intervals;
    uint32_t repeat;
    uint32_t runs;
    struct map noticed;
    struct buffer text;
    int failure;
    atomic_bool progressed;
    int wakeup_fd;
    pthread_t thread;
};

struct outfile *printer_open_output(const struct output_options *options, struct error *err)
{
    struct outfile *output = outfile_open(
        options->path, options->append ? OUTFILE_APPENDED_REPORT : OUTFILE_REPORT, err);
    if (!output || !options->format->binary || !isatty(outfile_fd(output)))
        return output;
    error_set(err, "name a file with -o FILE", "the %s format cannot be written to a terminal",
              options->format->name);
    outfile_close(output);
    return NULL;
}

static bool suits_color(int fd)
{
    const char *term = getenv("TERM");
    const char *refusal = getenv("NO_COLOR");
    return isatty(fd) && !(refusal && *refusal) && term && *term && strcmp(term, "dumb") != 0 &&
           strncmp(term, "vt", strlen("vt")) != 0;
}

struct report_options printer_report_options(const struct output_options *options,
                                             const struct outfile *output)
{
    return (struct report_options){
        .top = options->top,
        .inlined = options->inlined,
        .header = outfile_starts_empty(output),
        .color = options->color == UI_COLOR_ALWAYS ||
                 (options->color == UI_COLOR_AUTO && suits_color(outfile_fd(output))),
        .tag = options->tag,
    };
}

/* A notice whose figures change is still the same notice. */
static uint64_t notice_identity(const struct snapshot_notice *notice)
{
    uint64_t hash = hash_bytes(notice->key, strlen(notice->key));
    for (const unsigned char *next = (const unsigned char *)notice->text; *next; next++)
        if (!isdigit(*next))
            hash = hash_number(hash ^ *next);
    return hash;
}

static void print_new_notices(struct printer *printer, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->notice_count && printer->noticed.count < MAX_NOTICES; i++) {
        const uint64_t identity = notice_identity(&snapshot->notices[i]);
        if (!map_get(&printer->noticed, identity))
            stderr_message("%s", snapshot->notices[i].text);
        map_put(&printer->noticed, identity, true);
    }
}

static void flush(struct printer *printer)
{
    /* A reader gets the text in pieces, so that a slow one can be told from one that has stalled.
     */
    const size_t size = printer->text.size;
    const size_t piece = outfile_has_reader(printer->output) ? PIPE_BUF : size;
    for (size_t done = 0; done < size && !printer->failure; done += piece) {
        if (!file_write_all(outfile_fd(printer->output), printer->text.bytes + done,
                            size - done < piece ? size - done : piece))
            printer->failure = errno;
        printer->progressed = true;
    }
    buffer_truncate(&printer->text, 0);
}

static void print_snapshot(struct printer *printer, const struct snapshot *snapshot)
{
    /* Without a report, whoever replays the recording shows them, perhaps on this very terminal. */
    if (printer->output)
        print_new_notices(printer, snapshot);
    if (snapshot->ended && printer->repeat)
        stderr_message("run %u of %u: %.3f s", ++printer->runs, printer->repeat,
                       snapshot->elapsed_s);
    if (!snapshot->ended && printer->intervals) {
        report_interval(printer->format, &printer->text, snapshot, &printer->report);
        flush(printer);
    }
}

static void explain_empty_export(const struct snapshot *summary)
{
    const struct query query = report_export_query(summary);
    struct stack_table stacks = stacks_of(summary, &query, STACKS_BY_THREAD_NAME);
    if (!stacks.count && summary->off_cpu)
        stderr_message(
            "the profile is empty, as no wait was seen; without --off-cpu it shows CPU time");
    else if (!stacks.count)
        stderr_message(
            "the profile is empty, as no sample was taken; measure for longer, raise -F, or "
            "see waits with --off-cpu");
    stack_table_free(&stacks);
}

static void print_caveats(const struct report_format *format, const struct snapshot *summary)
{
    struct buffer lines = {0};
    format->caveats(&lines, summary);
    for (char *rest = lines.bytes; rest && *rest;)
        stderr_message("%s", strsep(&rest, "\n"));
    buffer_free(&lines);
}

static void *print_all(void *context)
{
    struct printer *printer = context;
    if (printer->output)
        report_begin(printer->format, &printer->text, &printer->report);
    const struct snapshot *snapshot = NULL;
    while (!printer->failure && (snapshot = consumer_await(printer->consumer))) {
        print_snapshot(printer, snapshot);
        snapshot_release(snapshot);
    }
    snapshot = printer->output && !printer->failure ? consumer_summary(printer->consumer) : NULL;
    if (snapshot) {
        if (printer->format->caveats)
            print_caveats(printer->format, snapshot);
        else if (printer->format->needs_samples)
            explain_empty_export(snapshot);
        report_summary(printer->format, &printer->text, snapshot, &printer->report);
        flush(printer);
        snapshot_release(snapshot);
    }
    consumer_close(printer->consumer);
    wakeup_fd_signal(printer->wakeup_fd);
    return NULL;
}

static void printer_free(struct printer *printer)
{
    file_close(&printer->wakeup_fd);
    map_free(&printer->noticed);
    buffer_free(&printer->text);
    free(printer);
}

struct printer *printer_start(const struct output_options *options, struct outfile *output,
                              struct stream_consumer *consumer, uint32_t repeat, struct error *err)
{
    struct printer *printer = xcalloc(1, sizeof(*printer));
    *printer = (struct printer){
        .format = options->format, .output = output, .consumer = consumer, .repeat = repeat};
    printer->intervals = output && !options->summary && !repeat;
    if (output)
        printer->report = printer_report_options(options, output);
    if (wakeup_fd_open(&printer->wakeup_fd, err) &&
        thread_start(&printer->thread, "printer", print_all, printer, err))
        return printer;
    printer_free(printer);
    return NULL;
}

int printer_wakeup_fd(const struct printer *printer)
{
    return printer->wakeup_fd;
}

bool printer_take_progress(struct printer *printer)
{
    return atomic_exchange(&printer->progressed, false);
}

bool printer_finish(struct printer *printer, struct error *err)
{
    pthread_join(printer->thread, NULL);
    const bool good = !printer->failure || printer->failure == EPIPE ||
                      outfile_explain(printer->output, printer->failure, err);
    printer_free(printer);
    return good;
}
