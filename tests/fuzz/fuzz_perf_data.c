/* Input: a perf.data file or pipe. It goes through the analyser and the model to a report. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/os/file.h"
#include "import/import.h"
#include "model/model.h"
#include "report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t read_bytes(void *context, int fd, void *bytes, size_t size)
{
    (void)context;
    const ssize_t length = read(fd, bytes, size);
    return length > 0 ? (size_t)length : 0;
}

static void apply(void *context, const struct record *record)
{
    const struct snapshot *snapshot = model_apply(context, record);
    if (record->type == RECORD_END) {
        struct buffer text = {0};
        report_summary(report_format_find("text"), &text, snapshot,
                       &(struct report_options){.top = 5});
        buffer_free(&text);
    }
    snapshot_release(snapshot);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < PERF_MAGIC_SIZE)
        return 0;
    unsetenv("DEBUGINFOD_URLS");
    int fd = memfd_create("input", MFD_CLOEXEC);
    if (fd < 0 || !file_write_all(fd, data, size) || lseek(fd, PERF_MAGIC_SIZE, SEEK_SET) < 0)
        abort();
    const struct perf_input input = {"input", fd, -1, {read_bytes, NULL}};
    struct import *import =
        import_open(&input, PERF_FILE_MAGIC, &(struct import_options){0}, &(struct error){0});
    if (import) {
        struct model *model = model_create();
        import_play(import, (struct record_sink){apply, model});
        model_destroy(model);
    }
    import_close(import);
    file_close(&fd);
    return 0;
}
