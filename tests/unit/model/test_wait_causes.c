/* Links and ended waits, on scripted streams. */
#include "model/diagnose/diagnosis.h"
#include "model/diagnose/wait_graph/slow_waits.h"
#include "model/diagnose/wait_ranking.h"
#include "tests/support/stream_test.h"

#define MS UINT64_C(1000000)

static void end_waits(struct stream *stream, uint32_t thread, const char *frames,
                      const char *reason, uint32_t count, uint64_t ns, uint64_t blocked_ns)
{
    stream_wait(stream, thread, frames, reason, count * ns);
    const struct wait_end_record end = {thread,
                                        stream_stack(stream, frames),
                                        wait_reason_named(reason),
                                        ns,
                                        blocked_ns,
                                        700 * MS,
                                        .count = count};
    stream_send(stream, (struct record){RECORD_WAIT_END, .wait_end = end});
}

static size_t count_stalls(const struct snapshot *snapshot)
{
    struct slow_waits stalls = slow_waits_of(snapshot);
    const size_t count = stalls.all.count;
    vec_free(&stalls.all);
    return count;
}

static uint32_t start(struct stream *stream)
{
    stream_use_call_graphs(stream, true);
    return stream_thread(stream, STREAM_PID, STREAM_PID, "app");
}

static void test_a_place_has_its_longest_wait_its_p99_and_its_stalls(void **state)
{
    const uint32_t thread = start(*state);
    end_waits(*state, thread, "main;call", "sleep", 690, MS, 0);
    end_waits(*state, thread, "main;call", "sleep", 9, 5 * MS, 0);
    end_waits(*state, thread, "main;call", "sleep", 1, 200 * MS, 200 * MS);
    const struct snapshot *snapshot = stream_tick(*state);
    struct stack_table table = waits_by_stack(snapshot, &(struct query){.window = WINDOW_TOTAL});
    assert_figure(table.rows[0].max_ns, 200e6);
    assert_figure(table.rows[0].p99_ns, 5e6);
    stack_table_free(&table);
    assert_string_equal(
        diagnosis_of_target(snapshot, WINDOW_TOTAL).text,
        "1 stall of 200 ms in call (sleep), at 0.7 s; app usually waits there for 1.0 ms");
}

static void test_some_long_waits_are_no_stalls(void **state)
{
    const uint32_t thread = start(*state);
    end_waits(*state, thread, "main;queued_for_a_cpu", "sleep", 100, MS, 0);
    end_waits(*state, thread, "main;queued_for_a_cpu", "sleep", 1, 200 * MS, MS);
    end_waits(*state, thread, "main;await_client", "poll", 100, MS, 0);
    end_waits(*state, thread, "main;await_client", "poll", 1, 200 * MS, 200 * MS);
    end_waits(*state, thread, "main;often_long", "disk", 20, MS / 100, 0);
    end_waits(*state, thread, "main;often_long", "disk", 4, 40 * MS, 0);
    end_waits(*state, thread, "main;often_long", "disk", 1, 60 * MS, 60 * MS);
    assert_int_equal(count_stalls(stream_tick(*state)), 0);
}

/* A thread that waits for 900 ms on a condition, which the sleeping thread 100 signals. */
static struct diagnosis read_queue(struct stream *stream, const char *frames)
{
    const uint32_t sleeper = start(stream);
    const uint32_t waiter = stream_thread(stream, STREAM_PID, STREAM_PID + 1, "other");
    end_waits(stream, sleeper, "main;fetch_row;libc.so.6!usleep", "sleep", 100, 9 * MS, 0);
    end_waits(stream, waiter, frames, "futex", 100, 9 * MS, 0);
    struct link_record look = {
        waiter,        stream_stack(stream, frames), LINK_FUTEX, "queue", 20 * MS, 0, "", 0,
        REASON_UNKNOWN};
    for (int i = 0; i < 45; i++)
        stream_send(stream, (struct record){RECORD_LINK, .link = look});
    look = (struct link_record){waiter, look.stack, LINK_WAKE,     "", 0, STREAM_PID,
                                "app",  0,          REASON_UNKNOWN};
    stream_send(stream, (struct record){RECORD_LINK, .link = look});
    return diagnosis_of_target(stream_tick(stream), WINDOW_TOTAL);
}

static void test_a_sleeper_behind_a_full_queue_is_the_limit(void **state)
{
    assert_string_equal(read_queue(*state, "run;Queue::push;libc.so.6!pthread_cond_wait").text,
                        "app limits the pipeline: it mostly sleeps in fetch_row; other waits for "
                        "it about 90% of the time");
}

static void test_a_sleeper_before_an_empty_queue_is_not(void **state)
{
    assert_int_equal(read_queue(*state, "run;Queue::pop;libc.so.6!pthread_cond_wait").kind,
                     DIAGNOSIS_NONE);
}

static void test_backends_wait_for_one_another_at_their_own_lock(void **state)
{
    stream_use_call_graphs(*state, true);
    for (int32_t pid = STREAM_PID; pid < STREAM_PID + 8; pid++) {
        const uint32_t thread = stream_thread(*state, pid, pid, "db");
        stream_count(*state, thread, STREAM_CLOCK, 1e6);
        for (int i = 0; i < 5; i++) {
            stream_wait(*state, thread, "LockAcquire;ProcSleep;WaitLatch;libc.so.6!epoll_wait",
                        "poll", 175 * MS);
            stream_wait(*state, thread, "pg_sleep;WaitLatch;libc.so.6!epoll_wait", "poll", 20 * MS);
        }
    }
    assert_string_equal(diagnosis_of_target(stream_tick(*state), WINDOW_TOTAL).text,
                        "db (100) and 7 more wait for one another in ProcSleep, 88% of the time; "
                        "in its turn, each mostly waits in pg_sleep");
}

static void test_long_waits_at_an_otherwise_free_lock_are_stalls(void **state)
{
    const char *const frames = "main;match;libc.so.6!pthread_mutex_lock";
    const uint32_t thread = start(*state);
    stream_thread(*state, STREAM_PID, STREAM_PID + 1, "saver");
    end_waits(*state, thread, frames, "futex", 2, 120 * MS, 120 * MS);
    const struct link_record look = {thread,      stream_stack(*state, frames),
                                     LINK_LOCK,   "book",
                                     200 * MS,    STREAM_PID + 1,
                                     "saver",     stream_stack(*state, "save;libc.so.6!usleep"),
                                     REASON_SLEEP};
    stream_send(*state, (struct record){RECORD_LINK, .link = look});
    const struct snapshot *snapshot = stream_tick(*state);
    assert_string_equal(diagnosis_of_target(snapshot, WINDOW_TOTAL).text,
                        "app stalls 2 times for up to 120 ms on a lock in match; saver holds book "
                        "while it sleeps in save");
    assert_int_equal(diagnosis_narrowed_to(snapshot, WINDOW_TOTAL, thread).kind, DIAGNOSIS_STALL);
}

/* Looks find the thread at a lock that `app` holds, for so many fiftieths of the time. */
static void look_at_lock(struct stream *stream, uint32_t thread, const char *frames,
                         const char *lock, int looks)
{
    const struct link_record look = {
        thread,      stream_stack(stream, frames), LINK_LOCK, lock, 20 * MS, STREAM_PID, "app", 0,
        REASON_SLEEP};
    while (looks--)
        stream_send(stream, (struct record){RECORD_LINK, .link = look});
}

/* A method that is compiled meanwhile waits under a second stack, which looks may miss. */
static void test_a_held_lock_leads_though_looks_saw_less_than_the_wait(void **state)
{
    const char *const frames = "run;match;libc.so.6!pthread_mutex_lock";
    start(*state);
    const uint32_t thread = stream_thread(*state, STREAM_PID, STREAM_PID + 1, "worker");
    end_waits(*state, thread, frames, "futex", 100, 6 * MS, 0);
    end_waits(*state, thread, "run;again;match;libc.so.6!pthread_mutex_lock", "futex", 100, MS, 0);
    look_at_lock(*state, thread, frames, "book", 30);
    struct diagnosis findings[DIAGNOSIS_MAX_FINDINGS];
    assert_int_equal(diagnosis_findings(stream_tick(*state), WINDOW_TOTAL, findings), 1);
    assert_holds(findings[0].text, "app holds book");
}

static void test_two_locks_at_one_place_keep_their_own_weights(void **state)
{
    const char *const frames = "run;take;libc.so.6!pthread_mutex_lock";
    start(*state);
    const uint32_t slight = stream_thread(*state, STREAM_PID, STREAM_PID + 1, "slight");
    const uint32_t heavy = stream_thread(*state, STREAM_PID, STREAM_PID + 2, "heavy");
    end_waits(*state, slight, frames, "futex", 100, 4 * MS, 0);
    look_at_lock(*state, slight, frames, "minor", 19);
    end_waits(*state, slight, "run;libc.so.6!usleep", "sleep", 100, 5 * MS, 0);
    look_at_lock(*state, slight, "run;libc.so.6!usleep", "minor", 1);
    end_waits(*state, heavy, frames, "futex", 100, 9 * MS, 0);
    look_at_lock(*state, heavy, frames, "major", 45);
    look_at_lock(*state, heavy, frames, "minor", 1);
    struct diagnosis findings[DIAGNOSIS_MAX_FINDINGS];
    assert_int_equal(diagnosis_findings(stream_tick(*state), WINDOW_TOTAL, findings), 2);
    assert_holds(findings[0].text, "app holds major");
    assert_in_range(lround(findings[1].weight), 40, 41);
}

static void test_a_held_lock_is_not_told_again_but_another_wait_is(void **state)
{
    const char *const frames = "run;match;libc.so.6!pthread_mutex_lock";
    start(*state);
    for (int32_t i = 1; i <= 3; i++) {
        const uint32_t thread = stream_thread(*state, STREAM_PID, STREAM_PID + i, "worker");
        end_waits(*state, thread, frames, "futex", 100, 9 * MS, 0);
        look_at_lock(*state, thread, frames, "book", 45);
    }
    end_waits(*state, stream_thread(*state, STREAM_PID, STREAM_PID + 4, "saver"),
              "run;save;libc.so.6!fsync", "disk", 100, 6 * MS, 0);
    struct diagnosis findings[DIAGNOSIS_MAX_FINDINGS];
    assert_int_equal(diagnosis_findings(stream_tick(*state), WINDOW_TOTAL, findings), 2);
    assert_holds(findings[0].text, "app holds book");
    assert_holds(findings[1].text, "saver is blocked");
}

static void test_a_full_pipe_before_a_slow_stage_is_no_stall(void **state)
{
    const char *const frames = "feed;libc.so.6!write";
    const uint32_t sleeper = start(*state);
    const uint32_t writer = stream_thread(*state, STREAM_PID + 1, STREAM_PID + 1, "feed");
    end_waits(*state, sleeper, "main;fetch_row;libc.so.6!usleep", "sleep", 100, 9 * MS, 0);
    end_waits(*state, writer, frames, "pipe", 700, MS, 0);
    end_waits(*state, writer, frames, "pipe", 1, 200 * MS, 200 * MS);
    const struct link_record look = {writer,      stream_stack(*state, frames),
                                     LINK_OUTPUT, "pipe",
                                     20 * MS,     STREAM_PID,
                                     "app",       0,
                                     REASON_SLEEP};
    for (int i = 0; i < 45; i++)
        stream_send(*state, (struct record){RECORD_LINK, .link = look});
    const struct snapshot *snapshot = stream_tick(*state);
    struct diagnosis findings[DIAGNOSIS_MAX_FINDINGS];
    assert_int_equal(count_stalls(snapshot), 1);
    assert_int_equal(diagnosis_findings(snapshot, WINDOW_TOTAL, findings), 1);
    assert_int_equal(findings->kind, DIAGNOSIS_STAGE);
}

static void test_a_wait_in_a_standard_library_is_named_for_its_caller(void **state)
{
    const uint32_t thread = start(*state);
    end_waits(*state, thread, "app::lookup;<std::sys::sync::mutex::futex::Mutex>::lock_contended",
              "futex", 100, 9 * MS, 0);
    assert_holds(diagnosis_of_target(stream_tick(*state), WINDOW_TOTAL).text, " in app::lookup ");
}

static void test_a_peer_is_named_with_what_it_does(void **state)
{
    const uint32_t thread = start(*state);
    end_waits(*state, thread, "main;ask", "socket", 100, 9 * MS, 0);
    const struct link_record look = {
        thread,      stream_stack(*state, "main;ask"), LINK_REPLY, "socket", 20 * MS, 7, "db", 0,
        REASON_SLEEP};
    for (int i = 0; i < 45; i++)
        stream_send(*state, (struct record){RECORD_LINK, .link = look});
    assert_holds(diagnosis_of_target(stream_tick(*state), WINDOW_TOTAL).text, "; meanwhile db ");
}

/* Three threads wait on a semaphore. It is posted by thread 100, or by the waiters in turn. */
static struct diagnosis read_semaphore(struct stream *stream, bool in_turn)
{
    const char *const frames = "run;enter;libc.so.6!sem_wait";
    start(stream);
    for (int32_t i = 0; i < 3; i++) {
        const uint32_t thread = stream_thread(stream, STREAM_PID, STREAM_PID + 1 + i, "worker");
        end_waits(stream, thread, frames, "futex", 30, 22 * MS, 0);
        const struct link_record look = {
            thread,        stream_stack(stream, frames), LINK_FUTEX, "gate", 20 * MS, 0, "", 0,
            REASON_UNKNOWN};
        const struct link_record wake = {
            thread, look.stack, LINK_WAKE,     "", 0, STREAM_PID + (in_turn ? 1 + (i + 1) % 3 : 0),
            "",     0,          REASON_UNKNOWN};
        for (int looks = 0; looks < 33; looks++)
            stream_send(stream, (struct record){RECORD_LINK, .link = look});
        stream_send(stream, (struct record){RECORD_LINK, .link = wake});
    }
    return diagnosis_of_target(stream_tick(stream), WINDOW_TOTAL);
}

static void test_a_semaphore_whose_waiters_wake_one_another_is_a_lock(void **state)
{
    assert_holds(read_semaphore(*state, true).text,
                 "and 2 more wait for gate in enter, about 66% of the time; they hold it in turn");
}

static void test_a_semaphore_that_another_thread_posts_is_not(void **state)
{
    assert_int_equal(read_semaphore(*state, false).kind, DIAGNOSIS_NONE);
}

static void test_a_lone_long_wait_is_marked_at_a_lock_but_not_in_a_timer(void **state)
{
    const uint32_t thread = start(*state);
    const uint32_t timer = stream_thread(*state, STREAM_PID, STREAM_PID + 1, "timer");
    const uint32_t pool = stream_thread(*state, STREAM_PID, STREAM_PID + 2, "pool");
    end_waits(*state, thread, "match;libc.so.6!pthread_mutex_lock", "futex", 1, 120 * MS, 120 * MS);
    end_waits(*state, timer, "tick;libc.so.6!usleep", "sleep", 1, 120 * MS, 120 * MS);
    end_waits(*state, pool, "take;libc.so.6!pthread_cond_wait", "futex", 1, 120 * MS, 120 * MS);
    struct slow_waits stalls = slow_waits_of(stream_tick(*state));
    assert_int_equal(stalls.all.count, 1);
    assert_int_equal(stalls.all.items->thread, thread);
    vec_free(&stalls.all);
}

/* A loop of short waits is held up once, elsewhere, in a wait of which a look saw `kind`. */
static struct diagnosis read_interrupted_loop(struct stream *stream, enum link_kind kind)
{
    const char *const frames = "main;rotate;libc.so.6!select";
    const uint32_t thread = start(stream);
    end_waits(stream, thread, "main;next;libc.so.6!epoll_wait", "poll", 300, 2 * MS, 0);
    end_waits(stream, thread, frames, "poll", 1, 250 * MS, 250 * MS);
    const struct link_record look = {
        thread, stream_stack(stream, frames), kind, "", 250 * MS, 0, "", 0, REASON_UNKNOWN};
    stream_send(stream, (struct record){RECORD_LINK, .link = look});
    return diagnosis_of_target(stream_tick(stream), WINDOW_TOTAL);
}

static void test_a_poll_of_no_descriptors_stalls_as_a_sleep_does(void **state)
{
    assert_holds(read_interrupted_loop(*state, LINK_TIMEOUT).text,
                 "1 stall of 250 ms in rotate (sleep)");
}

static void test_a_lone_thread_that_keeps_polling_nothing_is_not_idle(void **state)
{
    const char *const frames = "main;await_flag;libc.so.6!poll";
    const uint32_t thread = start(*state);
    for (int i = 0; i < 198; i++)
        end_waits(*state, thread, frames, "poll", 1, 5 * MS, 0);
    const struct link_record look = {
        thread, stream_stack(*state, frames), LINK_TIMEOUT, "", 990 * MS, 0, "", 0, REASON_UNKNOWN};
    stream_send(*state, (struct record){RECORD_LINK, .link = look});
    assert_holds(diagnosis_of_target(stream_tick(*state), WINDOW_TOTAL).text,
                 "is blocked 99% of the time in await_flag (sleep)");
}

static void test_the_main_thread_need_not_be_the_first_reported(void **state)
{
    stream_thread(*state, STREAM_PID + 1, STREAM_PID + 1, "child");
    const uint32_t thread = start(*state);
    assert_int_equal(snapshot_main_thread(stream_tick(*state))->id, thread);
}

static void test_a_lone_slow_answer_stalls_a_loop(void **state)
{
    assert_holds(read_interrupted_loop(*state, LINK_REPLY).text, "1 stall of 250 ms in rotate");
}

static void test_but_not_among_answers_that_are_nearly_as_slow(void **state)
{
    const uint32_t other = stream_thread(*state, STREAM_PID, STREAM_PID + 1, "other");
    end_waits(*state, other, "main;rotate;libc.so.6!select", "poll", 3, 40 * MS, 0);
    assert_int_equal(read_interrupted_loop(*state, LINK_REPLY).kind, DIAGNOSIS_NONE);
}

static void test_a_lone_wait_for_input_does_not(void **state)
{
    assert_int_equal(read_interrupted_loop(*state, LINK_INPUT).kind, DIAGNOSIS_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(test_a_place_has_its_longest_wait_its_p99_and_its_stalls),
        STREAM_TEST(test_some_long_waits_are_no_stalls),
        STREAM_TEST(test_a_poll_of_no_descriptors_stalls_as_a_sleep_does),
        STREAM_TEST(test_a_lone_thread_that_keeps_polling_nothing_is_not_idle),
        STREAM_TEST(test_the_main_thread_need_not_be_the_first_reported),
        STREAM_TEST(test_a_lone_slow_answer_stalls_a_loop),
        STREAM_TEST(test_but_not_among_answers_that_are_nearly_as_slow),
        STREAM_TEST(test_a_lone_wait_for_input_does_not),
        STREAM_TEST(test_a_sleeper_behind_a_full_queue_is_the_limit),
        STREAM_TEST(test_a_sleeper_before_an_empty_queue_is_not),
        STREAM_TEST(test_backends_wait_for_one_another_at_their_own_lock),
        STREAM_TEST(test_long_waits_at_an_otherwise_free_lock_are_stalls),
        STREAM_TEST(test_a_held_lock_leads_though_looks_saw_less_than_the_wait),
        STREAM_TEST(test_two_locks_at_one_place_keep_their_own_weights),
        STREAM_TEST(test_a_held_lock_is_not_told_again_but_another_wait_is),
        STREAM_TEST(test_a_full_pipe_before_a_slow_stage_is_no_stall),
        STREAM_TEST(test_a_semaphore_whose_waiters_wake_one_another_is_a_lock),
        STREAM_TEST(test_a_semaphore_that_another_thread_posts_is_not),
        STREAM_TEST(test_a_lone_long_wait_is_marked_at_a_lock_but_not_in_a_timer),
        STREAM_TEST(test_a_wait_in_a_standard_library_is_named_for_its_caller),
        STREAM_TEST(test_a_peer_is_named_with_what_it_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
