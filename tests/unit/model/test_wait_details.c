/* A row of waits leaves out the lengths and links that would mislead. */
#include "model/diagnose/wait_ranking.h"
#include "tests/support/stream_test.h"

#define MS UINT64_C(1000000)

static const struct query total = {.window = WINDOW_TOTAL};

static void check_lengths(struct stream *stream)
{
    const uint32_t thread = stream_thread(stream, STREAM_PID, STREAM_PID, "app");
    const uint32_t stack = stream_stack(stream, "main;reap");
    const struct wait_record brief = {thread, stack, REASON_CHILD, 6 * MS, .count = 3};
    const struct wait_end_record end = {thread, stack, REASON_CHILD, 2 * MS, .count = 3};
    stream_send(stream, (struct record){RECORD_WAIT, .wait = brief});
    stream_send(stream, (struct record){RECORD_WAIT_END, .wait_end = end});
    struct stack_table table = waits_by_stack(stream_tick(stream), &total);
    assert_figure(table.rows[0].max_ns, 2e6);
    stack_table_free(&table);

    stream_wait(stream, thread, "main;reap", "child", 900 * MS);
    table = waits_by_stack(stream_tick(stream), &total);
    assert_figure(table.rows[0].weight, 906e6);
    assert_true(isnan(table.rows[0].max_ns));
    assert_true(isnan(table.rows[0].p99_ns));
    stack_table_free(&table);
}

static void test_short_waits_are_not_the_longest_beside_one_of_unknown_length(void **state)
{
    stream_use_call_graphs(*state, true);
    check_lengths(*state);
}

static void test_nor_where_waits_are_not_counted(void **state)
{
    stream_sampling(*state, (struct sampling_record){.off_cpu = true, .waits_estimated = true});
    check_lengths(*state);
}

static void test_a_look_at_a_socket_is_not_shown_on_a_sleep_or_a_child(void **state)
{
    static const char *const reasons[] = {"socket", "sleep", "child"};
    stream_use_call_graphs(*state, true);
    const uint32_t thread = stream_thread(*state, STREAM_PID, STREAM_PID, "app");
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        stream_wait(*state, thread, reasons[i], reasons[i], 200 * MS);
        const struct link_record look = {thread,      stream_stack(*state, reasons[i]),
                                         LINK_REPLY,  "db.sock",
                                         20 * MS,     7,
                                         "db",        0,
                                         REASON_SLEEP};
        stream_send(*state, (struct record){RECORD_LINK, .link = look});
    }
    struct stack_table table = waits_by_stack(stream_tick(*state), &total);
    assert_int_equal(table.count, COUNT_OF(reasons));
    for (size_t i = 0; i < table.count; i++) {
        const bool on_socket = table.rows[i].reason == REASON_SOCKET;
        assert_int_equal(table.rows[i].object != NULL, on_socket);
        assert_int_equal(table.rows[i].woken_by.tid, on_socket ? 7 : 0);
    }
    stack_table_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(test_short_waits_are_not_the_longest_beside_one_of_unknown_length),
        STREAM_TEST(test_nor_where_waits_are_not_counted),
        STREAM_TEST(test_a_look_at_a_socket_is_not_shown_on_a_sleep_or_a_child),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
