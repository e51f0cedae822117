/* Waits are ranked, merged and named for what the program did. */
#include "tests/support/stream_test.h"

#include "base/os/clock.h"
#include "model/diagnose/diagnosis.h"
#include "model/diagnose/wait_ranking.h"
#include "report/format_units.h"
#include "report/report.h"

static const char java_park[] = "libjvm.so!thread_entry;libjvm.so!Unsafe_Park;libjvm.so!Parker::"
                                "park;libc.so.6!pthread_cond_wait";
static const char python_lock[] =
    "python3.11!_PyEval_EvalFrameDefault;python3.11!PyThread_acquire_lock_timed;libc.so.6!sem_wait";
static const struct query total = {.window = WINDOW_TOTAL};

/* A thread that wakes `count` times in a second, and spends `ms` of it at this stack. */
static uint32_t add_waiter(struct stream *stream, int32_t tid, const char *frames, unsigned ms,
                           uint32_t count)
{
    const uint32_t thread = stream_thread(stream, STREAM_PID, STREAM_PID + tid, "thread");
    const struct wait_record wait = {thread, stream_stack(stream, frames), REASON_FUTEX,
                                     ms * NS_PER_MS, .count = count};
    stream_send(stream, (struct record){RECORD_WAIT, .wait = wait});
    stream_count(stream, thread, STREAM_CLOCK, count > 1 ? 1e5 : 0);
    stream_off_cpu(stream, thread, 1e9, 0);
    return thread;
}

static void assert_site(const struct snapshot *snapshot, const struct stack_row *row,
                        const char *text)
{
    struct buffer out = {0};
    format_wait_site(&out, snapshot, row->stack, true);
    assert_string_equal(buffer_text(&out), text);
    buffer_free(&out);
}

static void stalls_come_first_and_idle_threads_last(void **state)
{
    stream_use_call_graphs(*state, true);
    add_waiter(*state, 0, "main;libc.so.6!pthread_join", 1000, 1);
    add_waiter(*state, 1, "libjvm.so!WatcherThread::run;libc.so.6!pthread_cond_timedwait", 990, 20);
    add_waiter(*state, 2, "pool;libc.so.6!pthread_cond_wait", 900, 20);
    add_waiter(*state, 3,
               "[jit]!void "
               "S.slowDb(java.lang.String);libjvm.so!ObjectMonitor::enter;libjvm.so!os::"
               "PlatformEvent::park;libc.so.6!pthread_cond_wait",
               400, 20);
    const struct snapshot *snapshot = stream_tick(*state);
    static const enum wait_rank ranks[] = {WAIT_STALL, WAIT_PLAIN, WAIT_IDLE, WAIT_IDLE};
    struct stack_table table = waits_of(snapshot, &total, STACKS_MERGED);
    enum wait_rank *threads = wait_ranks_of_threads(snapshot, SPAN_TOTAL);
    assert_int_equal(table.count, COUNT_OF(ranks));
    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        assert_int_equal(table.rows[i].rank, ranks[i]);
        assert_int_equal(threads[COUNT_OF(ranks) - 1 - i], ranks[i]);
    }
    assert_string_equal(diagnosis_of_target(snapshot, WINDOW_TOTAL).text,
                        "thread (103) is blocked 40% of the time in void S.slowDb (synchronized)");
    free(threads);
    stack_table_free(&table);
}

static void rows_are_merged_or_show_their_difference(void **state)
{
    stream_use_call_graphs(*state, true);
    const uint32_t thread = stream_thread(*state, STREAM_PID, STREAM_PID, "main");
    stream_wait(*state, thread, "_start;main;save;libc.so.6!fsync;[kernel]!jbd2", "disk",
                200 * NS_PER_MS);
    stream_wait(*state, thread, "_start;main;save;libc.so.6!fsync;[kernel]!blk_wait", "disk",
                200 * NS_PER_MS);
    stream_wait(*state, thread, "_start;main;save;libc.so.6!pwrite;[kernel]!blk_wait", "disk",
                300 * NS_PER_MS);
    const struct snapshot *snapshot = stream_tick(*state);
    struct stack_table table = waits_of(snapshot, &total, STACKS_MERGED);
    assert_int_equal(table.count, 2);
    assert_site(snapshot, &table.rows[0], "fsync < save < main");
    assert_figure(table.rows[0].weight, 4e8);
    assert_site(snapshot, &table.rows[1], "pwrite < save < main");
    stack_table_free(&table);
}

static void taking_turns_tells_a_lock_from_an_empty_queue(void **state)
{
    (void)state;
    static const struct {
        const char *frames;
        unsigned ms;
        const char *reading;
    } cases[] = {
        {java_park, 750,
         "thread (101) is blocked 75% of the time in LockSupport.park (futex), where 4 threads "
         "take turns"},
        {python_lock, 750,
         "thread (101) is blocked 75% of the time in Lock.acquire (futex), where 4 threads take "
         "turns"},
        {java_park, 980, ""},
        {java_park, 400, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct stream *stream = stream_create();
        stream_use_call_graphs(stream, true);
        add_waiter(stream, 0, cases[i].frames, 1000, 1);
        for (int32_t tid = 1; tid <= 4; tid++)
            add_waiter(stream, tid, cases[i].frames, cases[i].ms, 5);
        assert_string_equal(diagnosis_of_target(stream_tick(stream), WINDOW_TOTAL).text,
                            cases[i].reading);
        stream_destroy(stream);
    }
}

static void a_script_that_blocks_stalls_only_the_main_loop(void **state)
{
    static const char frames[] = "node!uv_run;node!Builtins_JSEntry;[jit]!JS:*slowHandler "
                                 "/srv/a.js:2;node!v8::internal::FutexEmulation::"
                                 "WaitJs32;libc.so.6!pthread_cond_timedwait";
    stream_use_call_graphs(*state, true);
    add_waiter(*state, 0, frames, 900, 5);
    add_waiter(*state, 1, frames, 950, 5);
    struct diagnosis readings[DIAGNOSIS_MAX_THREADS];
    assert_int_equal(diagnosis_of_threads(stream_tick(*state), WINDOW_TOTAL, readings), 1);
    assert_string_equal(readings[0].text,
                        "thread (100) is blocked 90% of the time in slowHandler a.js:2 "
                        "(Atomics.wait), which stalls its event loop");
}

static void time_queued_after_waking_is_not_blamed_on_the_lock(void **state)
{
    stream_use_call_graphs(*state, true);
    const uint32_t thread = stream_thread(*state, STREAM_PID, STREAM_PID, "starved");
    stream_work(*state, thread, "take", 100);
    stream_wait(*state, thread, "take;libc.so.6!pthread_mutex_lock", "futex", 900 * NS_PER_MS);
    stream_off_cpu(*state, thread, 90e6, 810e6);
    const struct snapshot *snapshot = stream_tick(*state);
    assert_figure(waits_queued_percent(snapshot, &total), 90);
    assert_string_equal(diagnosis_of_target(snapshot, WINDOW_TOTAL).text,
                        "starved waits for a CPU 81% of the time");
}

static void a_late_thread_is_judged_by_its_own_life(void **state)
{
    stream_use_call_graphs(*state, true);
    stream_tick(*state);
    const uint32_t thread = stream_thread(*state, STREAM_PID, STREAM_PID, "late");
    stream_work(*state, thread, "take", 50);
    stream_wait(*state, thread, "take;libc.so.6!pthread_mutex_lock", "futex", 950 * NS_PER_MS);
    stream_off_cpu(*state, thread, 950e6, 0);
    const struct snapshot *snapshot = stream_tick(*state);
    assert_true(isnan(waits_queued_percent(snapshot, &total)));
    assert_string_equal(diagnosis_of_target(snapshot, WINDOW_TOTAL).text,
                        "late is blocked 95% of its 1.0 s in take (futex)");
}

static void a_threads_states_fit_in_the_interval(void **state)
{
    stream_use_call_graphs(*state, true);
    const uint32_t thread = stream_thread(*state, STREAM_PID, STREAM_PID, "switcher");
    stream_work(*state, thread, "serve", 450);
    stream_off_cpu(*state, thread, 440e6, 180e6);
    assert_figure(stream_tick(*state)->threads[0].values[THREAD_BLOCKED_NS][SPAN_INTERVAL], 370e6);
}

static void estimated_waits_are_marked_and_not_counted(void **state)
{
    static const char *const marks[][2] = {
        {"text", "~900ms"}, {"json", "\"count\": null, \"estimated\": true"}, {"svg", "~900ms"}};
    stream_sampling(*state, (struct sampling_record){.off_cpu = true, .waits_estimated = true});
    add_waiter(*state, 0, "take_lock;libc.so.6!pthread_mutex_lock", 900, 77);
    const struct snapshot *snapshot = stream_tick(*state);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        struct buffer out = {0};
        report_summary(report_format_find(marks[i][0]), &out, snapshot,
                       &(struct report_options){0});
        assert_holds(buffer_text(&out), marks[i][1]);
        assert_null(strstr(buffer_text(&out), " 77 "));
        buffer_free(&out);
    }
    assert_holds(diagnosis_of_target(snapshot, WINDOW_TOTAL).text, "blocked about 90%");
}

static void lifetime_values_outlast_zeroing(void **state)
{
    stream_use_call_graphs(*state, true);
    assert_true(isnan(stream_tick(*state)->lifetime_values[THREAD_BLOCKED_NS]));
    const uint32_t thread = stream_thread(*state, STREAM_PID, STREAM_PID, "main");
    stream_off_cpu(*state, thread, 3e8, 1e8);
    stream_tick(*state);
    stream_send(*state, (struct record){.type = RECORD_ZERO});
    stream_off_cpu(*state, thread, 2e8, 0);
    const struct snapshot *snapshot = stream_tick(*state);
    assert_figure(snapshot->lifetime_values[THREAD_BLOCKED_NS], 5e8);
    assert_figure(snapshot->lifetime_values[THREAD_RUNQUEUE_NS], 1e8);
}

static struct diagnosis read_beside_perftop(struct stream *stream, uint32_t thread,
                                            unsigned queued_ms, uint64_t perftop_ms)
{
    stream_work(stream, thread, "crunch", 1000 - queued_ms);
    stream_off_cpu(stream, thread, 0, 1e6 * queued_ms);
    stream_outside(stream, (struct outside_limits){.busy_ns = 1000000000,
                                                   .allowed_cpus = 1,
                                                   .perftop_ns = perftop_ms * 1000000});
    return diagnosis_of_target(stream_tick(stream), WINDOW_INTERVAL);
}

static void perftops_own_work_is_not_other_work(void **state)
{
    static const uint32_t clock = STREAM_CLOCK;
    stream_sampling(*state,
                    (struct sampling_record){&clock, 1, .frequency = 1000, .thread_times = true});
    const uint32_t thread = stream_thread(*state, STREAM_PID, STREAM_PID, "app");
    assert_null(strstr(read_beside_perftop(*state, thread, 450, 400).text, "waits for a CPU"));
    assert_holds(read_beside_perftop(*state, thread, 700, 200).text, "other work takes 0.5 CPUs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(perftops_own_work_is_not_other_work),
        STREAM_TEST(lifetime_values_outlast_zeroing),
        STREAM_TEST(stalls_come_first_and_idle_threads_last),
        STREAM_TEST(rows_are_merged_or_show_their_difference),
        cmocka_unit_test(taking_turns_tells_a_lock_from_an_empty_queue),
        STREAM_TEST(a_script_that_blocks_stalls_only_the_main_loop),
        STREAM_TEST(time_queued_after_waking_is_not_blamed_on_the_lock),
        STREAM_TEST(a_late_thread_is_judged_by_its_own_life),
        STREAM_TEST(a_threads_states_fit_in_the_interval),
        STREAM_TEST(estimated_waits_are_marked_and_not_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
