#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "app/dashboard/replay_seek.h"
#include "base/os/file.h"
#include "stream/recording.h"
#include "tests/support/stream.h"

enum {
    TICKS = 100,
    LONG_TICKS = 16000,
};

static void record_it(void *writer, const struct record *record)
{
    assert_true(recording_write(writer, record));
}

/* Tick N counts N nanoseconds. */
static int record_run(int ticks)
{
    const int fd = memfd_create("recording", 0);
    struct recording_writer *writer = recording_writer_create(fd, 0);
    struct stream *stream = stream_create_with_sink((struct record_sink){record_it, writer});
    for (int tick = 1; tick <= ticks; tick++) {
        stream_count(stream, 0, STREAM_CLOCK, tick);
        stream_tick(stream);
    }
    stream_end(stream, 0);
    stream_destroy(stream);
    recording_writer_destroy(writer);
    return fd;
}

static void expect_tick(struct replay_seek *seek, uint64_t tick)
{
    const struct snapshot *snapshot = replay_seek_tick(seek, tick);
    assert_non_null(snapshot);
    assert_int_equal(snapshot->events[0].figures[SPAN_INTERVAL].count, tick);
    assert_int_equal(snapshot->events[0].figures[SPAN_TOTAL].count, tick * (tick + 1) / 2);
    snapshot_release(snapshot);
}

static void test_every_tick_in_both_directions(void **state)
{
    (void)state;
    const int fd = record_run(TICKS);
    struct replay_seek *seek = replay_seek_create(fd);
    for (uint64_t tick = TICKS; tick > 0; tick--)
        expect_tick(seek, tick);
    assert_null(replay_seek_tick(seek, 0));
    assert_null(replay_seek_tick(seek, TICKS + 1));
    for (uint64_t tick = 1; tick <= TICKS; tick++)
        expect_tick(seek, tick);
    replay_seek_destroy(seek);
    close(fd);
}

static uint64_t bytes_read(void)
{
    char text[64];
    if (!file_read_start(text, sizeof(text), "/proc/self/io"))
        skip(); /* the kernel does not account for I/O */
    return strtoull(text + strlen("rchar:"), NULL, 10);
}

static void test_rewinding_a_long_recording_seldom_reads_it_again(void **state)
{
    (void)state;
    const uint64_t before = bytes_read();
    const int fd = record_run(LONG_TICKS);
    struct replay_seek *seek = replay_seek_create(fd);
    for (uint64_t tick = LONG_TICKS; tick > 0; tick--)
        expect_tick(seek, tick);
    /* Four passes, each a quarter shorter than the last. */
    assert_in_range(bytes_read() - before, 1, 3 * (uint64_t)lseek(fd, 0, SEEK_END));
    /* The ticks that were skipped on the way still count in the trends. */
    const struct snapshot *last = replay_seek_tick(seek, LONG_TICKS);
    assert_int_equal(last->events[0].rates.count, TREND_LENGTH);
    assert_int_equal(last->events[0].rates.values[0], LONG_TICKS - TREND_LENGTH + 1);
    snapshot_release(last);
    replay_seek_destroy(seek);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_tick_in_both_directions),
        cmocka_unit_test(test_rewinding_a_long_recording_seldom_reads_it_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
