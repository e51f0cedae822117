#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/os/file.h"
#include "stream/codec.h"
#include "stream/recording.h"

static const int32_t pids[] = {1, 4194304, -1};
static const uint32_t ids[] = {7, 0, UINT32_MAX};
static const struct event_count counts[] = {{1, 0}, {2, 1e18}, {3, 0.1}, {4, NAN}, {5, -0.0}};

/* Positional, so that the compiler warns of a field that this test, and so perhaps the layout, does
 * not know. No value is zero. */
static const struct record records[] = {
    {RECORD_RUN, .run = {UINT64_MAX, SCOPE_CGROUP, "./a \xff\n", "tag", "cpu", 8, pids, 3}},
    {RECORD_EVENT,
     .event = {1, "a", "b", "ns", STATUS_DENIED, "why", true, true, true, true, true}},
    {RECORD_METRIC, .metric = {"m", "set", "M", "help", METRIC_PERCENT, "a / 2", ids, 3}},
    {RECORD_SAMPLING,
     .sampling = {ids, 3, 999, 5, true, CALL_GRAPH_DWARF, true, 4, true, .thread_times = true,
                  .asked = 4, .automatic = 3, .into_interval_ns = 7}},
    {RECORD_NOTICE, .notice = {"key", "text"}},
    {RECORD_MODULE, .module = {1, "/srv/app", "abcd", true}},
    {RECORD_FUNCTION,
     .function = {1, 2, "main", 0xffffffff81000000, true, true, "a.c", 7, LANGUAGE_C}},
    {RECORD_STACK, .stack = {1, 2, 3}},
    {RECORD_OBJECT, .object = {1, DATA_KERNEL, "table", "app"}},
    {RECORD_THREAD, .thread = {1, 100, -1, "worker", 'R', true, true, true}},
    {RECORD_SAMPLE, .sample = {1, 2, 3, 4, 5, 6, 7, 8}},
    {RECORD_WAIT, .wait = {1, 2, REASON_FUTEX, 3, 4, true, 5}},
    {RECORD_ACCESS, .access = {1, 2, 3, 4, 5, 6, "L1"}},
    {RECORD_GROWTH, .growth = {7, "leak", 2, 1, -0.5, 3, true, true, true, true}},
    {RECORD_RETAINED, .retained = {1, 2, 3, -4.5}},
    {RECORD_THREAD_COUNTS, .counts = {1, counts, 5, {2.5, NAN}}},
    {RECORD_CPU_COUNTS, .counts = {1, counts, 2, {INFINITY, 3}}},
    {RECORD_TOTAL, .total = {1, STATUS_PARTIAL, 0x1p53, 0x1p53 - 1, 3, 4}},
    {RECORD_SUBTOTAL, .subtotal = {1, 2.5, 3, 4}},
    {RECORD_TICK, .tick = {1, 2, 3, 4, 5, 6, 7, 8, 9, true, 0.5, 2.5, .own_samples_percent = 1.5}},
    {RECORD_EVENT_REMOVED, .event.id = 1},
    {RECORD_METRIC_REMOVED, .metric.name = "m"},
    {RECORD_LINK, .link = {1, 2, LINK_LOCK, "lock", 3, 4, "holder", 5, REASON_SLEEP}},
    {RECORD_WAIT_END, .wait_end = {1, 2, REASON_DISK, 3, 4, 5, 6, 7}},
    {RECORD_SYSCALLS, .syscalls = {1, 2, "write", "log", 3, 4, 5, 6, 7, true, 8}},
    {RECORD_PROGRAM, .program = {"sed", -1, -2, 3, true, 4, 5, 6, "sed p", true, 7, "sh", true}},
    {RECORD_COMMAND, .command = {1, "sed p"}},
    {RECORD_RENAMED, .renamed = {1, 2, 3, 4}},
    {.type = RECORD_ZERO},
    {RECORD_END, .end = {true, -1, 2}},
};

enum {
    UP_TO_THE_TICK = 20
};

static void same_text(const char **got, const char *wanted)
{
    assert_string_equal(*got ? *got : "", wanted ? wanted : "");
    *got = wanted;
}

#define same_list(got, wanted, count)                                                              \
    (assert_memory_equal(got, wanted, (count) * sizeof(*(wanted))), (got) = (wanted))

/* Compares what pointers lead to and makes them equal, so that the rest compares as bytes. */
static void follow_pointers(struct record *got, const struct record *wanted)
{
    switch (wanted->type) {
    case RECORD_GROWTH:
        same_text(&got->growth.name, wanted->growth.name);
        break;
    case RECORD_RUN:
        same_text(&got->run.command, wanted->run.command);
        same_text(&got->run.tag, wanted->run.tag);
        same_text(&got->run.cpu_model, wanted->run.cpu_model);
        same_list(got->run.pids, wanted->run.pids, wanted->run.pid_count);
        break;
    case RECORD_EVENT:
        same_text(&got->event.name, wanted->event.name);
        same_text(&got->event.canonical, wanted->event.canonical);
        same_text(&got->event.unit, wanted->event.unit);
        same_text(&got->event.reason, wanted->event.reason);
        break;
    case RECORD_METRIC:
        same_text(&got->metric.set, wanted->metric.set);
        same_text(&got->metric.label, wanted->metric.label);
        same_text(&got->metric.help, wanted->metric.help);
        same_text(&got->metric.formula, wanted->metric.formula);
        same_list(got->metric.inputs, wanted->metric.inputs, wanted->metric.input_count);
        /* fall through */
    case RECORD_METRIC_REMOVED:
        same_text(&got->metric.name, wanted->metric.name);
        break;
    case RECORD_SAMPLING:
        same_list(got->sampling.events, wanted->sampling.events, wanted->sampling.event_count);
        break;
    case RECORD_NOTICE:
        same_text(&got->notice.key, wanted->notice.key);
        same_text(&got->notice.text, wanted->notice.text);
        break;
    case RECORD_MODULE:
        same_text(&got->module.path, wanted->module.path);
        same_text(&got->module.build_id, wanted->module.build_id);
        break;
    case RECORD_FUNCTION:
        same_text(&got->function.name, wanted->function.name);
        same_text(&got->function.file, wanted->function.file);
        break;
    case RECORD_OBJECT:
        same_text(&got->object.name, wanted->object.name);
        same_text(&got->object.module, wanted->object.module);
        break;
    case RECORD_THREAD:
        same_text(&got->thread.name, wanted->thread.name);
        break;
    case RECORD_WAIT:
        break;
    case RECORD_LINK:
        same_text(&got->link.object, wanted->link.object);
        same_text(&got->link.other_name, wanted->link.other_name);
        break;
    case RECORD_SYSCALLS:
        same_text(&got->syscalls.name, wanted->syscalls.name);
        same_text(&got->syscalls.object, wanted->syscalls.object);
        break;
    case RECORD_PROGRAM:
        same_text(&got->program.name, wanted->program.name);
        same_text(&got->program.longest_command, wanted->program.longest_command);
        same_text(&got->program.waiter, wanted->program.waiter);
        break;
    case RECORD_COMMAND:
        same_text(&got->command.text, wanted->command.text);
        break;
    case RECORD_ACCESS:
        same_text(&got->access.source, wanted->access.source);
        break;
    case RECORD_THREAD_COUNTS:
    case RECORD_CPU_COUNTS:
        for (size_t i = 0; i < wanted->counts.count; i++) {
            assert_int_equal(got->counts.counts[i].event, counts[i].event);
            assert_memory_equal(&got->counts.counts[i].count, &counts[i].count, sizeof(double));
        }
        got->counts.counts = counts;
        break;
    default:
        break;
    }
}

static void expect_next(void *context, const struct record *record)
{
    size_t *seen = context;
    assert_true(*seen < COUNT_OF(records));
    struct record got;
    memcpy(&got, record, sizeof(got));
    follow_pointers(&got, &records[*seen]);
    assert_memory_equal(&got, &records[*seen], sizeof(got));
    ++*seen;
}

static struct buffer record_all(const struct record *list, size_t count)
{
    const int fd = memfd_create("recording", 0);
    struct recording_writer *writer = recording_writer_create(fd, 0);
    for (size_t i = 0; i < count; i++)
        assert_true(recording_write(writer, &list[i]));
    recording_writer_destroy(writer);
    struct buffer bytes = {0};
    assert_true(file_read(&bytes, SIZE_MAX, "/proc/self/fd/%d", fd));
    close(fd);
    return bytes;
}

static enum recording_state read_in_steps(const char *bytes, size_t size, size_t step, size_t *seen)
{
    *seen = 0;
    struct recording_reader *reader =
        recording_reader_create((struct record_sink){expect_next, seen});
    enum recording_state state = RECORDING_EMPTY;
    for (size_t at = 0; at < size; at += step)
        state = recording_read(reader, bytes + at, size - at < step ? size - at : step);
    recording_reader_destroy(reader);
    return state;
}

static void test_every_field_survives_however_the_bytes_arrive(void **state)
{
    (void)state;
    assert_int_equal(COUNT_OF(records), RECORD_RENAMED + 1);
    struct buffer bytes = record_all(records, COUNT_OF(records));
    for (size_t step = 1; step <= bytes.size; step++) {
        size_t seen = 0;
        assert_int_equal(read_in_steps(bytes.bytes, bytes.size, step, &seen), RECORDING_WHOLE);
        assert_int_equal(seen, COUNT_OF(records));
    }
    buffer_free(&bytes);
}

static void test_a_cut_anywhere_leaves_whole_frames(void **state)
{
    (void)state;
    struct buffer bytes = record_all(records, COUNT_OF(records));
    size_t seen = 0;
    for (size_t size = 0; size < bytes.size; size++) {
        const enum recording_state end = read_in_steps(bytes.bytes, size, bytes.size, &seen);
        assert_int_equal(end, seen ? RECORDING_UNDERWAY : RECORDING_EMPTY);
        assert_true(seen == 0 || seen == 1 || seen == UP_TO_THE_TICK);
    }
    assert_int_equal(seen, UP_TO_THE_TICK);
    buffer_free(&bytes);
}

/* expect_next fails on any record that differs from what was written. */
static void test_no_flipped_bit_gives_a_wrong_record(void **state)
{
    (void)state;
    struct buffer bytes = record_all(records, COUNT_OF(records));
    size_t noticed = 0;
    for (size_t bit = 0; bit < 8 * bytes.size; bit++) {
        unsigned char *byte = (unsigned char *)bytes.bytes + bit / 8;
        size_t seen = 0;
        *byte ^= (unsigned char)(1U << bit % 8);
        noticed += read_in_steps(bytes.bytes, bytes.size, bytes.size, &seen) != RECORDING_WHOLE;
        *byte ^= (unsigned char)(1U << bit % 8);
    }
    assert_true(noticed > 7 * bytes.size);
    buffer_free(&bytes);
}

static void test_foreign_newer_and_disordered_files(void **state)
{
    (void)state;
    size_t seen = 0;
    assert_int_equal(read_in_steps("PERFILE2", 8, 8, &seen), RECORDING_FOREIGN);
    struct buffer bytes = record_all(records + 1, COUNT_OF(records) - 1);
    assert_int_equal(read_in_steps(bytes.bytes, bytes.size, 1, &seen), RECORDING_DAMAGED);
    bytes.bytes[offsetof(struct recording_header, version)]++;
    assert_int_equal(read_in_steps(bytes.bytes, bytes.size, 1, &seen), RECORDING_NEWER);
    assert_int_equal(seen, 0);
    buffer_free(&bytes);
}

static void keep(void *context, const struct record *record)
{
    *(struct record *)context = *record;
}

static void add_one(struct record *record)
{
    if (record->type == RECORD_END)
        record->end.exit_code += 1;
}

static void times_ten(struct record *record)
{
    if (record->type == RECORD_END)
        record->end.exit_code *= 10;
}

static void test_an_older_version_opens_through_each_later_upgrade(void **state)
{
    (void)state;
    static record_upgrade *const upgrades[] = {[1] = add_one, [2] = NULL, [3] = times_ten};
    static const int32_t exit_codes[] = {[1] = 50, [2] = 40, [3] = 40, [4] = 4};
    const struct record run[] = {records[0], {RECORD_END, .end = {true, .exit_code = 4}}};
    struct buffer bytes = record_all(run, COUNT_OF(run));
    for (uint32_t version = 0; version <= 5; version++) {
        bytes.bytes[offsetof(struct recording_header, version)] = (char)version;
        struct record got = {0};
        struct recording_reader *reader = recording_reader_create((struct record_sink){keep, &got});
        recording_reader_set_versions(reader, 4, upgrades);
        const enum recording_state end = recording_read(reader, bytes.bytes, bytes.size);
        assert_int_equal(end, !version      ? RECORDING_FOREIGN
                              : version > 4 ? RECORDING_NEWER
                                            : RECORDING_WHOLE);
        if (end == RECORDING_WHOLE)
            assert_int_equal(got.end.exit_code, exit_codes[version]);
        recording_reader_destroy(reader);
    }
    buffer_free(&bytes);
}

static void test_unknown_types_and_fields_are_skipped(void **state)
{
    (void)state;
    static const uint8_t bytes[] = {99, 2, 0xff, 0xff, RECORD_STACK, 5, 1, 2, 3, 0xff, 0xff};
    struct record got = {0};
    assert_true(codec_decode(bytes, sizeof(bytes), (struct record_sink){keep, &got}));
    assert_int_equal(got.type, RECORD_STACK);
    assert_int_equal(got.stack.function, 3);
}

static void test_fields_that_a_writer_lacked_are_not_measured(void **state)
{
    (void)state;
    static const uint8_t bytes[] = {RECORD_TOTAL, 2, 6, STATUS_PARTIAL};
    struct record got = {0};
    assert_true(codec_decode(bytes, sizeof(bytes), (struct record_sink){keep, &got}));
    assert_int_equal(got.total.event, 6);
    assert_true(isnan(got.total.count));
}

static void test_malformed_records_are_refused(void **state)
{
    (void)state;
    static const uint8_t cases[][5] = {
        {RECORD_STACK, 9, 1, 2, 3},          /* longer than the frame */
        {RECORD_NOTICE, 3, 'k', 'e', 'y'},   /* no NUL */
        {RECORD_TOTAL, 3, 1, 9, 0},          /* no such status */
        {RECORD_SAMPLING, 3, 0xff, 0x7f, 1}, /* more items than bytes */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct record got = {.type = RECORD_END};
        assert_false(codec_decode(cases[i], sizeof(cases[i]), (struct record_sink){keep, &got}));
        assert_int_equal(got.type, RECORD_END);
    }
}

static void test_a_full_disk_is_reported(void **state)
{
    (void)state;
    const int fd = open("/dev/full", O_WRONLY);
    struct recording_writer *writer = recording_writer_create(fd, 0);
    assert_false(recording_write(writer, &records[0]));
    assert_int_equal(errno, ENOSPC);
    recording_writer_destroy(writer);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_field_survives_however_the_bytes_arrive),
        cmocka_unit_test(test_a_cut_anywhere_leaves_whole_frames),
        cmocka_unit_test(test_no_flipped_bit_gives_a_wrong_record),
        cmocka_unit_test(test_foreign_newer_and_disordered_files),
        cmocka_unit_test(test_an_older_version_opens_through_each_later_upgrade),
        cmocka_unit_test(test_unknown_types_and_fields_are_skipped),
        cmocka_unit_test(test_fields_that_a_writer_lacked_are_not_measured),
        cmocka_unit_test(test_malformed_records_are_refused),
        cmocka_unit_test(test_a_full_disk_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
