/* The reading of the GIL, and the waits of Python that are no locks. */
#include "model/diagnose/diagnosis.h"
#include "model/diagnose/wait_site.h"
#include "tests/support/stream_test.h"

#define MS UINT64_C(1000000)
#define THREADING "/usr/lib/python3.9/threading.py!"
#define FOR_GIL "python3.9!take_gil;libc.so.6!pthread_cond_timedwait"
#define FOR_LOCK "python3.9!PyThread_acquire_lock_timed;libc.so.6!sem_wait"
#define IN_JOIN "<module> from /srv/a.py:1;" THREADING "join from threading.py:1021;"

static void starve(struct stream *stream, const char *holders_work)
{
    stream_use_call_graphs(stream, true);
    const uint32_t server = stream_thread(stream, STREAM_PID, STREAM_PID, "server");
    const uint32_t worker = stream_thread(stream, STREAM_PID, STREAM_PID + 1, "worker");
    stream_work(stream, worker, holders_work, 950);
    stream_work(stream, server, "answer from /srv/a.py:9", 50);
    stream_wait(stream, server, "answer from /srv/a.py:9;" FOR_GIL, "futex", 900 * MS);
    stream_off_cpu(stream, server, 950e6, 0);
}

static void the_thread_that_runs_python_code_holds_the_gil(void **state)
{
    starve(*state, "crunch from /srv/a.py:3");
    const struct diagnosis reading = diagnosis_of_target(stream_tick(*state), WINDOW_INTERVAL);
    assert_int_equal(reading.kind, DIAGNOSIS_GIL);
    assert_string_equal(reading.text, "server waits for the GIL 90% of the time; worker holds it, "
                                      "mostly in crunch");
}

static void a_thread_in_native_code_is_not_said_to_hold_it(void **state)
{
    starve(*state, "pack from /srv/a.py:3;libz.so.1!deflate");
    const struct diagnosis reading = diagnosis_of_target(stream_tick(*state), WINDOW_INTERVAL);
    assert_holds(reading.text, "worker runs meanwhile, mostly in deflate");
}

static void join_is_no_lock_though_it_may_wait_for_the_gil(void **state)
{
    const uint32_t joins = stream_stack(*state, IN_JOIN FOR_LOCK);
    const uint32_t resumes = stream_stack(*state, IN_JOIN FOR_GIL);
    const struct snapshot *snapshot = stream_tick(*state);
    assert_int_equal(wait_site_of(snapshot, joins).nature, NATURE_WORK);
    assert_string_equal(wait_site_of(snapshot, joins).call, "Thread.join");
    assert_true(wait_site_of(snapshot, resumes).for_gil);
}

static void a_lock_that_the_program_takes_itself_is_one(void **state)
{
    const uint32_t locks = stream_stack(*state, "save from /srv/a.py:5;" FOR_LOCK);
    assert_int_equal(wait_site_of(stream_tick(*state), locks).nature, NATURE_LOCK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(the_thread_that_runs_python_code_holds_the_gil),
        STREAM_TEST(a_thread_in_native_code_is_not_said_to_hold_it),
        STREAM_TEST(join_is_no_lock_though_it_may_wait_for_the_gil),
        STREAM_TEST(a_lock_that_the_program_takes_itself_is_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
