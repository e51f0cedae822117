/* The collector's small parts: the schedule, the feed, wait reasons and /proc's stat line. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/os/clock.h"
#include "collect/analyser/analyser_queue.h"
#include "collect/schedule.h"
#include "collect/waits/wait_classifier.h"
#include "target/proc.h"

static void expect_ticks(struct schedule schedule, const uint64_t *ms, size_t count)
{
    schedule_start(&schedule, NS_PER_S);
    for (size_t i = 0; i < count; i++) {
        const uint64_t next = schedule_next(&schedule);
        assert_int_equal(next, NS_PER_S + ms[i] * NS_PER_MS);
        assert_int_equal(schedule_take(&schedule, next), i == count - 1);
    }
}

static void early_ticks_do_not_count_as_iterations(void **state)
{
    (void)state;
    static const uint64_t ms[] = {50, 200, 500, 60000, 120000};
    expect_ticks((struct schedule){.delay_ns = 60 * NS_PER_S, .iterations = 2, .early_ticks = true},
                 ms, COUNT_OF(ms));
}

static void a_duration_cuts_the_last_interval_short(void **state)
{
    (void)state;
    static const uint64_t ms[] = {1000, 2000, 2500};
    expect_ticks((struct schedule){.delay_ns = NS_PER_S, .duration_ns = 2500 * NS_PER_MS}, ms,
                 COUNT_OF(ms));
    expect_ticks((struct schedule){.delay_ns = NS_PER_S, .duration_ns = 2 * NS_PER_S}, ms, 2);
}

static void missed_ticks_are_not_made_up_for(void **state)
{
    (void)state;
    struct schedule schedule = {.delay_ns = NS_PER_S, .iterations = 2};
    schedule_start(&schedule, 0);
    assert_false(schedule_take(&schedule, 5500 * NS_PER_MS));
    assert_int_equal(schedule_next(&schedule), 6 * NS_PER_S);
}

static void a_backlog_trims_stacks_before_it_sheds_samples(void **state)
{
    (void)state;
    static const uint8_t stack[32 << 10] = {1};
    struct feed *feed = feed_create();
    size_t whole = 0;
    size_t added = 0;
    for (; feed_pressure(feed) < FEED_SHED; added++) {
        struct stack_capture *capture = &feed_add(feed, FEED_SAMPLE)->sample.capture;
        *capture =
            (struct stack_capture){.ip = added, .memory = stack, .memory_size = sizeof(stack)};
        feed_copy_capture(feed, capture);
        whole += capture->memory_size == sizeof(stack);
        feed_flush_if_due(feed);
    }
    assert_in_range(whole, 900, 1024);
    assert_true(added > 10 * whole);
    feed_close(feed);
    size_t taken = 0;
    for (const struct feed_item *item; (item = feed_take(feed));)
        for (; item; item = item->next) {
            assert_int_equal(item->sample.capture.ip, taken++);
            assert_int_equal(item->sample.capture.memory[0], 1);
        }
    assert_int_equal(taken, added);
    assert_int_equal(feed_pressure(feed), FEED_EASY);
    feed_destroy(feed);
}

static void kernel_functions_give_the_reason(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"futex_wait_queue", "futex"},     {"do_nanosleep", "sleep"},
        {"anon_pipe_read", "pipe"},        {"unix_stream_data_wait", "socket"},
        {"folio_wait_bit_common", "disk"}, {"ep_poll", "poll"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(wait_reason_name(wait_reason_of(cases[i][0])), cases[i][1]);
    assert_int_equal(wait_reason_of("__schedule"), REASON_OTHER);
    assert_int_equal(wait_reason_of(""), REASON_OTHER);
}

static void a_name_may_look_like_the_rest_of_a_stat_line(void **state)
{
    (void)state;
    struct proc_stat stat;
    assert_true(proc_parse_stat(
        "7 (a) R 1\n(b) S 5 7 7 0 -1 4 0 0 0 0 200 100 0 0 20 0 3 0 900 4096 2 9", &stat));
    assert_string_equal(stat.name, "a) R 1\n(b");
    assert_int_equal(stat.state, 'S');
    assert_int_equal(stat.parent, 5);
    assert_int_equal(stat.threads, 3);
    assert_int_equal(stat.user_ns, 2 * NS_PER_S);
    assert_true(stat.exiting);
    assert_false(proc_parse_stat("7 (cut) S 5 7", &stat));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(early_ticks_do_not_count_as_iterations),
        cmocka_unit_test(a_duration_cuts_the_last_interval_short),
        cmocka_unit_test(missed_ticks_are_not_made_up_for),
        cmocka_unit_test(a_backlog_trims_stacks_before_it_sheds_samples),
        cmocka_unit_test(kernel_functions_give_the_reason),
        cmocka_unit_test(a_name_may_look_like_the_rest_of_a_stat_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
