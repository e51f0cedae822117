/* Readings of scripts: event loops, calls into libraries, and a thread for each request. */
#include "model/diagnose/diagnosis.h"
#include "model/diagnose/wait_ranking.h"
#include "tests/support/stream_test.h"

#define MS UINT64_C(1000000)
#define ASYNCIO "/usr/lib/python3.11/asyncio/"
#define IN_CALLBACK ASYNCIO "events.py!Handle._run from events.py:78;"
#define IN_LOOP ASYNCIO "base_events.py!BaseEventLoop._run_once from base_events.py:1845;"
#define QUERY "query from /srv/a.py:3"

static uint32_t start(struct stream *stream)
{
    stream_use_call_graphs(stream, true);
    return stream_thread(stream, STREAM_PID, STREAM_PID, "app");
}

static struct diagnosis read_now(struct stream *stream)
{
    return diagnosis_of_target(stream_tick(stream), WINDOW_INTERVAL);
}

static void a_wait_in_a_callback_stalls_asyncio_and_its_own_poll_does_not(void **state)
{
    const uint32_t thread = start(*state);
    stream_wait(*state, thread, IN_LOOP IN_CALLBACK QUERY ";libc.so.6!recv", "socket", 800 * MS);
    assert_holds(read_now(*state).text,
                 "80% of the time in query (socket), which stalls its event");
    stream_wait(*state, thread, "main from /srv/a.py:9;" IN_LOOP "libc.so.6!epoll_wait", "poll",
                800 * MS);
    assert_int_not_equal(read_now(*state).kind, DIAGNOSIS_BLOCKED);
}

static void only_computing_in_a_callback_holds_up_a_loop(void **state)
{
    const uint32_t thread = start(*state);
    stream_work(*state, thread, IN_LOOP IN_CALLBACK QUERY, 900);
    assert_holds(read_now(*state).text, "CPU time in query, which holds up the event loop");
    stream_work(*state, thread, QUERY, 900);
    assert_null(strstr(read_now(*state).text, "loop"));
}

static void time_in_a_library_names_the_script_that_calls_it(void **state)
{
    const uint32_t thread = start(*state);
    stream_work(*state, thread, QUERY ";/usr/lib/libz.so.1!deflate", 600);
    stream_work(*state, thread, QUERY ";/usr/lib/libz.so.1!adler32", 300);
    stream_work(*state, thread, "other from /srv/a.py:7", 100);
    const struct diagnosis reading = read_now(*state);
    assert_holds(reading.text, "in deflate; query takes 90% with the libraries that it calls");
    assert_int_equal(reading.function, stream_function(*state, QUERY));
}

static void brackets_after_a_dot_are_part_of_a_name(void **state)
{
    const uint32_t thread = start(*state);
    stream_work(*state, thread, "f.<locals>.<listcomp> from /srv/a.py:3", 900);
    assert_holds(read_now(*state).text, "in f.<locals>.<listcomp>");
    stream_work(*state, thread, "main.(*Pool).Run", 900);
    assert_holds(read_now(*state).text, "in main.(*Pool).Run");
}

static const struct snapshot *serve(struct stream *stream, const char *frames, const char *reason)
{
    start(stream);
    for (int32_t i = 1; i <= 10; i++) {
        const uint32_t thread = stream_thread(stream, STREAM_PID, STREAM_PID + i, "app");
        stream_work(stream, thread, "parse from /srv/a.py:1", 5);
        stream_wait(stream, thread, frames, reason, 95 * MS);
        stream_off_cpu(stream, thread, 95e6, 0);
        stream_exit(stream, thread);
    }
    return stream_tick(stream);
}

static void threads_for_each_request_are_read_together(void **state)
{
    const struct snapshot *snapshot = serve(*state, QUERY ";libc.so.6!clock_nanosleep", "sleep");
    assert_string_equal(diagnosis_of_target(snapshot, WINDOW_TOTAL).text,
                        "short-lived threads spend about 95% of their time asleep in query");
    struct stack_table table = waits_by_stack(snapshot, &(struct query){.window = WINDOW_TOTAL});
    assert_int_equal(table.rows[0].rank, WAIT_PLAIN);
    stack_table_free(&table);
}

static void their_waits_for_clients_are_not_blamed(void **state)
{
    const struct snapshot *snapshot = serve(*state, QUERY ";libc.so.6!recv", "socket");
    assert_int_equal(diagnosis_of_target(snapshot, WINDOW_TOTAL).kind, DIAGNOSIS_NONE);
}

static void a_poll_is_not_said_to_be_on_a_futex(void **state)
{
    const uint32_t thread = start(*state);
    stream_wait(*state, thread, "serve;libc.so.6!poll", "poll", 800 * MS);
    const struct link_record link = {.thread = thread,
                                     .stack = stream_stack(*state, "serve;libc.so.6!poll"),
                                     .kind = LINK_FUTEX,
                                     .object = "_PyRuntime",
                                     .ns = 20 * MS,
                                     .other_name = ""};
    stream_send(*state, (struct record){RECORD_LINK, .link = link});
    struct stack_table table =
        waits_by_stack(stream_tick(*state), &(struct query){.window = WINDOW_TOTAL});
    assert_null(table.rows[0].object);
    stack_table_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(a_wait_in_a_callback_stalls_asyncio_and_its_own_poll_does_not),
        STREAM_TEST(only_computing_in_a_callback_holds_up_a_loop),
        STREAM_TEST(time_in_a_library_names_the_script_that_calls_it),
        STREAM_TEST(brackets_after_a_dot_are_part_of_a_name),
        STREAM_TEST(threads_for_each_request_are_read_together),
        STREAM_TEST(their_waits_for_clients_are_not_blamed),
        STREAM_TEST(a_poll_is_not_said_to_be_on_a_futex),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
