/* A checksum would stop nearly every mutation, so the input is tried twice: as a recording, and as
 * the records inside a frame. Either way it goes on to the model and to a report. */
#include <stdlib.h>

#include "model/model.h"
#include "report/report.h"
#include "stream/codec.h"
#include "stream/recording.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void report(const struct snapshot *snapshot)
{
    size_t count = 0;
    const struct report_format *formats = report_formats(&count);
    struct buffer text = {0};
    for (size_t i = 0; i < count; i++)
        report_summary(&formats[i], &text, snapshot, &(struct report_options){.top = 5});
    buffer_free(&text);
}

static void apply(void *context, const struct record *record)
{
    struct model **model = context;
    if (!*model && record->type != RECORD_RUN)
        return;
    if (!*model) {
        *model = model_create();
        model_keep_timeline(*model);
    }
    const struct snapshot *snapshot = model_apply(*model, record);
    if (record->type == RECORD_END) {
        report(snapshot);
        model_destroy(*model);
        *model = NULL;
    }
    snapshot_release(snapshot);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct record end = {.type = RECORD_END, .end.exit_code = -1};
    struct model *model = NULL;
    const struct record_sink sink = {apply, &model};

    struct recording_reader *reader = recording_reader_create(sink);
    recording_read(reader, data, size / 2);
    recording_read(reader, data + size / 2, size - size / 2);
    recording_reader_destroy(reader);
    apply(&model, &end);

    codec_decode(data, size, sink);
    apply(&model, &end);
    return 0;
}
