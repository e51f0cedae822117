/* Batch output: takes every snapshot from the consumer and writes its report, notices and progress.
 * It has a thread of its own, so that a stalled reader cannot hold up signals or --control. */
#pragma once

#include "app/options/options.h"
#include "app/pipeline/stream_consumer.h"

/* Opens -o, or standard output; a binary format is refused on a terminal. */
struct outfile *printer_open_output(const struct output_options *options, struct error *err);
struct report_options printer_report_options(const struct output_options *options,
                                             const struct outfile *output);

struct printer;

/* With a NULL `output` it prints only notices. It ends with the summary, after consumer_close. */
struct printer *printer_start(const struct output_options *options, struct outfile *output,
                              struct stream_consumer *consumer, uint32_t repeat, struct error *err);
/* Readable once it has ended, which a failed write makes it do early. */
int printer_wakeup_fd(const struct printer *printer);
/* Whether it has written anything since the last call. */
bool printer_take_progress(struct printer *printer);
/* Waits for its end. False if a write failed, unless that was because the reader had left. */
bool printer_finish(struct printer *printer, struct error *err);
