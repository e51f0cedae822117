#include "app/pipeline/replay.h"

#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/wakeup_fd.h"
#include "base/os/file.h"
#include "base/os/thread.h"
#include "stream/recording.h"

enum {
    CHUNK = 16384
};

struct replay {
    const char *name;
    int fd;
    int stop_fd;
    int done_fd;
    struct replay_limits limits;
    struct recording_reader *reader;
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
    replay->sink.take(replay->sink.context, record);
    const struct replay_limits *limits = &replay->limits;
    if (record->type == RECORD_TICK &&
        (++replay->ticks == limits->iterations ||
         (limits->duration_ns && record->tick.elapsed_ns >= limits->duration_ns)))
        replay->stopped = true;
}

/* 0 at the end, after a failure, and once it is stopped. */
static size_t read_some(struct replay *replay, char *bytes, size_t size)
{
    struct pollfd polled[] = {{replay->fd, POLLIN, 0}, {replay->stop_fd, POLLIN, 0}};
    for (;;) {
        poll(polled, COUNT_OF(polled), -1);
        const ssize_t length = replay->stopped ? 0 : read(replay->fd, bytes, size);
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

static bool read_header(struct replay *replay, struct error *err)
{
    char header[sizeof(struct recording_header)] = {0};
    size_t size = 0;
    enum recording_state state = RECORDING_EMPTY;
    for (size_t more = 1; more && size < sizeof(header) && state == RECORDING_EMPTY; size += more) {
        more = read_some(replay, header + size, sizeof(header) - size);
        state = recording_read(replay->reader, header + size, more);
    }
    if (replay->read_failure)
        return refuse_unreadable(replay, replay->read_failure, err);
    if (state == RECORDING_NEWER)
        return error_set(err, "replay it with a newer perftop",
                         "%s is a recording of version %u, and this perftop reads up to %d",
                         replay->name, recording_version(replay->reader), RECORDING_VERSION);
    if (state == RECORDING_FOREIGN && strncmp(header, "PERFILE2", strlen("PERFILE2")) == 0)
        return error_set(err, "open it with perf report",
                         "%s is not a perftop recording, but one of perf's", replay->name);
    if (state == RECORDING_FOREIGN)
        return error_set(err, "make one with perftop --record FILE",
                         "%s is not a perftop recording", replay->name);
    return size == sizeof(header) || replay_succeeded(replay, err);
}

static bool open_input(struct replay *replay, const char *path, struct error *err)
{
    const bool piped = strcmp(path, "-") == 0;
    replay->name = piped ? "standard input" : path;
    replay->fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                       : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (replay->fd < 0)
        return refuse_unreadable(replay, errno, err);
    return !isatty(replay->fd) ||
           error_set(err, "pipe a recording in, or name a file", "%s is a terminal", replay->name);
}

struct replay *replay_open(const char *path, struct replay_limits limits, struct error *err)
{
    struct replay *replay = xcalloc(1, sizeof(*replay));
    replay->stop_fd = replay->done_fd = -1;
    replay->limits = limits;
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

void replay_play(struct replay *replay, struct record_sink sink)
{
    char bytes[CHUNK];
    enum recording_state state = RECORDING_EMPTY;
    replay->sink = sink;
    for (size_t size = 1; size && state < RECORDING_DAMAGED && !replay->stopped;) {
        size = read_some(replay, bytes, sizeof(bytes));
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
