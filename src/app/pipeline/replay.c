#include "app/pipeline/replay.h"

#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/wakeup_fd.h"
#include "base/os/file.h"
#include "base/os/thread.h"
#include "base/text/text.h"
#include "import/import.h"
#include "stream/recording.h"

enum {
    CHUNK = 16384
};

struct replay {
    const char *name;
    int fd;
    int stop_fd;
    int done_fd;
    int directory; /* of perf's, that the file is in; or -1 */
    struct replay_config config;
    struct recording_reader *reader;
    struct import *import; /* NULL for a recording */
    int converted_fd;      /* what was imported so far, as a recording; or -1 */
    struct recording_writer *converter;
    struct record_sink sink;
    pthread_t thread;
    bool threaded;
    atomic_bool stopped;
    int read_failure;

    uint64_t runs;
    uint64_t ticks;
    bool underway; /* the sink has seen a RUN and not its END */
    bool incomplete;
};

static void take_record(void *context, const struct record *record)
{
    struct replay *replay = context;
    if (replay->stopped)
        return;
    replay->runs += record->type == RECORD_RUN;
    replay->underway = record->type != RECORD_END;
    if (replay->converter && !recording_write(replay->converter, record)) {
        recording_writer_destroy(replay->converter);
        replay->converter = NULL;
    }
    replay->sink.take(replay->sink.context, record);
    const struct replay_config *limits = &replay->config;
    if (record->type == RECORD_TICK &&
        (++replay->ticks == limits->iterations ||
         (limits->duration_ns && record->tick.elapsed_ns >= limits->duration_ns)))
        replay->stopped = true;
}

/* 0 at the end, after a failure, and once it is stopped. */
static size_t read_some(void *context, int fd, void *bytes, size_t size)
{
    struct replay *replay = context;
    struct pollfd polled[] = {{fd, POLLIN, 0}, {replay->stop_fd, POLLIN, 0}};
    for (;;) {
        poll(polled, COUNT_OF(polled), -1);
        const ssize_t length = replay->stopped ? 0 : read(fd, bytes, size);
        if (length >= 0)
            return (size_t)length;
        if (errno != EAGAIN && errno != EINTR) {
            replay->read_failure = errno;
            return 0;
        }
    }
}

static bool refuse_unreadable(const struct replay *replay, int error_number, struct error *err)
{
    return error_set(err, "check the path and its permissions", "cannot read %s: %s", replay->name,
                     strerror(error_number));
}

static bool open_import(struct replay *replay, const char *magic, struct error *err)
{
    const struct perf_input input = {
        replay->name, replay->fd, replay->directory, {read_some, replay}};
    const struct import_options options = {replay->config.symfs, replay->config.event,
                                           &replay->stopped};
    replay->import = import_open(&input, magic, &options, err);
    if (replay->import && replay->config.seekable)
        replay->converted_fd = memfd_create("perftop-import", MFD_CLOEXEC);
    if (replay->converted_fd >= 0)
        replay->converter = recording_writer_create(replay->converted_fd, 0);
    return replay->import != NULL;
}

static bool read_header(struct replay *replay, struct error *err)
{
    char header[sizeof(struct recording_header)] = {0};
    size_t size = 0;
    for (size_t more = 1; more && size < PERF_MAGIC_SIZE; size += more)
        more = read_some(replay, replay->fd, header + size, PERF_MAGIC_SIZE - size);
    if (import_recognises(header))
        return open_import(replay, header, err);
    enum recording_state state = recording_read(replay->reader, header, size);
    for (size_t more = 1; more && size < sizeof(header) && state == RECORDING_EMPTY; size += more) {
        more = read_some(replay, replay->fd, header + size, sizeof(header) - size);
        state = recording_read(replay->reader, header + size, more);
    }
    if (replay->read_failure)
        return refuse_unreadable(replay, replay->read_failure, err);
    if (state == RECORDING_NEWER)
        return error_set(err, "replay it with a newer perftop",
                         "%s is a recording of version %u, and this perftop reads up to %d",
                         replay->name, recording_version(replay->reader), RECORDING_VERSION);
    if (state == RECORDING_FOREIGN)
        return error_set(err, "make one with perftop --record FILE, or with perf record",
                         "%s is not a perftop recording or a perf.data file", replay->name);
    if (replay->config.converting || replay->config.event)
        return error_set(err, "drop it",
                         "%s applies to perf.data files, and %s is a perftop recording",
                         replay->config.converting ? "--record" : "-s", replay->name);
    return size == sizeof(header) || replay_succeeded(replay, err);
}

/* With --threads or --kcore, perf writes a directory. */
#define PERF_DIRECTORY_FILE "data"

bool replay_recognises(const char *path)
{
    struct stat status;
    const bool directory = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    char *file = xasprintf("%s%s", path, directory ? "/" PERF_DIRECTORY_FILE : "");
    char start[sizeof(RECORDING_SIGNATURE)] = {0};
    const bool regular = stat(file, &status) == 0 && S_ISREG(status.st_mode);
    /* perf record makes its files readable only by their owner. A file that cannot be read is
     * therefore recognised by its name. */
    const bool refused =
        regular && !file_read_start(start, sizeof(start), "%s", file) && errno == EACCES;
    free(file);
    return import_recognises(start) || memcmp(start, RECORDING_SIGNATURE, sizeof(start) - 1) == 0 ||
           (refused && text_starts_with(text_base_name(path), "perf.data"));
}

static bool open_input(struct replay *replay, const char *path, struct error *err)
{
    const bool piped = strcmp(path, "-") == 0;
    replay->name = piped ? "standard input" : path;
    replay->fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                       : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (replay->fd >= 0 && faccessat(replay->fd, PERF_DIRECTORY_FILE, F_OK, 0) == 0) {
        replay->directory = replay->fd;
        replay->fd =
            openat(replay->directory, PERF_DIRECTORY_FILE, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    }
    if (replay->fd < 0)
        return refuse_unreadable(replay, errno, err);
    return !isatty(replay->fd) ||
           error_set(err, "pipe a recording in, or name a file", "%s is a terminal", replay->name);
}

struct replay *replay_open(const char *path, struct replay_config config, struct error *err)
{
    struct replay *replay = xcalloc(1, sizeof(*replay));
    replay->stop_fd = replay->done_fd = replay->directory = replay->converted_fd = -1;
    replay->config = config;
    replay->reader = recording_reader_create((struct record_sink){take_record, replay});
    if (open_input(replay, path, err) && wakeup_fd_open(&replay->stop_fd, err) &&
        wakeup_fd_open(&replay->done_fd, err) && read_header(replay, err))
        return replay;
    replay_close(replay);
    return NULL;
}

void replay_close(struct replay *replay)
{
    if (!replay)
        return;
    if (replay->threaded)
        pthread_join(replay->thread, NULL);
    recording_reader_destroy(replay->reader);
    import_close(replay->import);
    recording_writer_destroy(replay->converter);
    file_close(&replay->converted_fd);
    file_close(&replay->directory);
    file_close(&replay->fd);
    file_close(&replay->stop_fd);
    file_close(&replay->done_fd);
    free(replay);
}

const char *replay_name(const struct replay *replay)
{
    return replay->name;
}

uint32_t replay_repeat(const struct replay *replay)
{
    return recording_repeat(replay->reader);
}

int replay_file_fd(const struct replay *replay)
{
    struct stat status;
    if (replay->import)
        return replay->converted_fd;
    return fstat(replay->fd, &status) == 0 && S_ISREG(status.st_mode) ? replay->fd : -1;
}

static void end_early(struct replay *replay, bool damaged)
{
    const struct record_sink *sink = &replay->sink;
    if (replay->incomplete) {
        char *text = xasprintf("the recording is %s after %ju interval%s; showing what came before",
                               damaged ? "damaged" : "cut short", (uintmax_t)replay->ticks,
                               replay->ticks == 1 ? "" : "s");
        sink->take(sink->context,
                   &(struct record){.type = RECORD_NOTICE, .notice = {"recording", text}});
        free(text);
    }
    sink->take(sink->context, &(struct record){.type = RECORD_END, .end.exit_code = -1});
}

static void play_import(struct replay *replay)
{
    const bool whole = import_play(replay->import, (struct record_sink){take_record, replay});
    if (replay->underway)
        end_early(replay, false);
    replay->incomplete = !whole && !replay->stopped;
}

void replay_play(struct replay *replay, struct record_sink sink)
{
    char bytes[CHUNK];
    enum recording_state state = RECORDING_EMPTY;
    replay->sink = sink;
    if (replay->import) {
        play_import(replay);
        return;
    }
    for (size_t size = 1; size && state < RECORDING_DAMAGED && !replay->stopped;) {
        size = read_some(replay, replay->fd, bytes, sizeof(bytes));
        state = recording_read(replay->reader, bytes, size);
    }
    replay->incomplete = replay->underway && !replay->stopped;
    if (replay->underway)
        end_early(replay, state == RECORDING_DAMAGED || replay->read_failure);
    replay->incomplete |= replay->runs < replay_repeat(replay) && !replay->stopped;
}

static void *play_and_wake(void *context)
{
    struct replay *replay = context;
    replay_play(replay, replay->sink);
    wakeup_fd_signal(replay->done_fd);
    return NULL;
}

bool replay_start(struct replay *replay, struct record_sink sink, struct error *err)
{
    replay->sink = sink;
    replay->threaded = thread_start(&replay->thread, "replay", play_and_wake, replay, err);
    return replay->threaded;
}

int replay_wakeup_fd(const struct replay *replay)
{
    return replay->done_fd;
}

void replay_stop(struct replay *replay)
{
    replay->stopped = true;
    wakeup_fd_signal(replay->stop_fd);
}

bool replay_succeeded(const struct replay *replay, struct error *err)
{
    return replay->runs || replay->stopped ||
           error_set(err, "record it again", "%s is empty, or cut short or damaged at its start",
                     replay->name);
}

bool replay_incomplete(const struct replay *replay)
{
    return replay->incomplete;
}
