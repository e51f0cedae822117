/* The plain reading names each kind of trouble, and keeps quiet without evidence. */
#include "tests/support/stream_test.h"

#include "model/diagnose/diagnosis.h"

static const char lock_wait[] = "run;take_lock;libc.so.6!pthread_mutex_lock;[kernel]!futex_wait";
static const char idle_wait[] =
    "run;next_job_locked;libc.so.6!pthread_cond_wait;[kernel]!futex_wait";

static uint32_t add_thread(struct stream *stream, const char *name)
{
    return stream_thread(stream, STREAM_PID, STREAM_PID, name);
}

static void assert_reading(struct diagnosis reading, enum diagnosis_kind kind, const char *text)
{
    assert_string_equal(reading.text, text);
    assert_int_equal(reading.kind, kind);
}

static void each_thread_is_named_for_its_own_trouble(void **state)
{
    stream_use_call_graphs(*state, true);
    const uint32_t faults = stream_event(*state, "page-faults");
    const uint32_t parser = add_thread(*state, "parser");
    stream_work(*state, parser, "run;ns::Parser<int>::checksum(char const*)", 450);
    const uint32_t logger = add_thread(*state, "logger");
    stream_work(*state, logger, "run;libc.so.6!write;[kernel]!__x64_sys_write;[kernel]!copy", 80);
    stream_work(*state, logger, "run", 20);
    const uint32_t renderer = add_thread(*state, "renderer");
    stream_work(*state, renderer, "render;[kernel]!clear_page", 90);
    stream_count(*state, renderer, faults, 60000);
    const uint32_t worker = add_thread(*state, "worker-2");
    stream_wait(*state, worker, lock_wait, "futex", 710000000);
    const uint32_t starved = add_thread(*state, "starved");
    stream_off_cpu(*state, starved, 0, 6e8);
    stream_wait(*state, add_thread(*state, "pool"), idle_wait, "futex", 1000000000);
    stream_wait(*state, add_thread(*state, "timer"), "run;nap", "sleep", 1000000000);

    const struct snapshot *snapshot = stream_tick(*state);
    struct diagnosis readings[DIAGNOSIS_MAX_THREADS];
    assert_int_equal(diagnosis_of_threads(snapshot, WINDOW_RECENT, readings), 5);
    assert_reading(readings[0], DIAGNOSIS_BLOCKED,
                   "worker-2 is blocked 71% of the time in take_lock (futex)");
    assert_reading(readings[1], DIAGNOSIS_RUNQUEUE, "starved waits for a CPU 60% of the time");
    assert_reading(readings[2], DIAGNOSIS_CPU,
                   "parser spends 100% of its CPU time in ns::Parser::checksum");
    assert_reading(readings[3], DIAGNOSIS_KERNEL,
                   "logger spends 80% of its CPU time in the kernel, under write");
    assert_reading(readings[4], DIAGNOSIS_FAULTS,
                   "renderer takes 60k page faults a second in render; "
                   "100% of its CPU time is in the kernel");
    assert_int_equal(diagnosis_of_target(snapshot, WINDOW_TOTAL).thread, worker);
}

static void counters_tell_memory_from_branches(void **state)
{
    static const char *const events[] = {"cycles", "instructions", "cache-misses", "branch-misses"};
    static const struct {
        double counts[4];
        enum diagnosis_kind kind;
    } cases[] = {
        {{3e9, 3e8, 3e7, 1e4}, DIAGNOSIS_CACHE},
        {{3e9, 2e9, 1e4, 8e7}, DIAGNOSIS_BRANCHES},
        {{3e9, 9e8, 1e4, 1e4}, DIAGNOSIS_LOW_IPC},
        {{3e9, 9e9, 1e4, 1e4}, DIAGNOSIS_CPU},
    };
    const uint32_t thread = add_thread(*state, "main");
    for (size_t i = 0; i < COUNT_OF(events); i++)
        stream_event(*state, events[i]);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        stream_work(*state, thread, "work", 1000);
        for (uint32_t event = 0; event < COUNT_OF(events); event++)
            stream_count(*state, thread, STREAM_CLOCK + 1 + event, cases[i].counts[event]);
        assert_int_equal(diagnosis_of_target(stream_tick(*state), WINDOW_INTERVAL).kind,
                         cases[i].kind);
    }
}

static void an_idle_thread_is_not_the_bottleneck(void **state)
{
    stream_use_call_graphs(*state, true);
    stream_wait(*state, add_thread(*state, "main"), "main;libc.so.6!__pthread_clockjoin_ex",
                "futex", 1000000000);
    stream_work(*state, add_thread(*state, "worker"), "run;crunch", 900);
    assert_reading(diagnosis_of_target(stream_tick(*state), WINDOW_INTERVAL), DIAGNOSIS_CPU,
                   "worker is CPU-bound (90% of a CPU) and spends 100% of its CPU time in crunch");
}

static void threads_alike_are_read_as_a_whole(void **state)
{
    for (int i = 0; i < 4; i++)
        stream_work(*state, add_thread(*state, "worker"), "crunch", 400);
    assert_reading(diagnosis_of_target(stream_tick(*state), WINDOW_INTERVAL), DIAGNOSIS_CPU,
                   "the target spends 100% of its CPU time in crunch");
}

static void without_kernel_samples_the_accounted_time_serves(void **state)
{
    const uint32_t clock = STREAM_CLOCK;
    stream_sampling(*state,
                    (struct sampling_record){&clock, 1, .frequency = 1000, .user_only = true});
    const uint32_t thread = add_thread(*state, "logger");
    stream_work(*state, thread, "libc.so.6!write", 100);
    stream_count(*state, thread, STREAM_CLOCK, 9e8);
    stream_count(*state, thread, stream_event(*state, "system_time"), 9e8);
    assert_reading(diagnosis_of_thread(stream_tick(*state), WINDOW_TOTAL, thread), DIAGNOSIS_KERNEL,
                   "logger spends about 90% of its CPU time in the kernel, "
                   "and most of the rest in write");
}

static void thin_evidence_says_nothing(void **state)
{
    const uint32_t thread = add_thread(*state, "main");
    stream_work(*state, thread, "work", 20);
    assert_reading(diagnosis_of_target(stream_tick(*state), WINDOW_INTERVAL), DIAGNOSIS_NONE, "");
    stream_count(*state, thread, STREAM_CLOCK, 5e8);
    stream_samples(*state, thread, "work", 5);
    assert_reading(diagnosis_of_target(stream_tick(*state), WINDOW_INTERVAL), DIAGNOSIS_NONE, "");
}

static void faults_are_blamed_only_by_their_own_samples(void **state)
{
    const uint32_t events[] = {STREAM_CLOCK, stream_event(*state, "page-faults")};
    const uint32_t system_time = stream_event(*state, "system_time");
    const uint32_t thread = add_thread(*state, "main");
    for (size_t sampled = 1; sampled <= COUNT_OF(events); sampled++) {
        stream_sampling(*state, (struct sampling_record){events, sampled, .user_only = true});
        stream_work(*state, thread, "calm", 500);
        stream_count(*state, thread, events[1], 60000);
        stream_count(*state, thread, system_time, 300e6);
        const struct sample_record fault = {thread, events[1], stream_stack(*state, "faulter"), 0,
                                            .period = 1000};
        for (int i = 0; i < 60 && sampled > 1; i++)
            stream_send(*state, (struct record){RECORD_SAMPLE, .sample = fault});
        assert_reading(
            diagnosis_of_target(stream_tick(*state), WINDOW_INTERVAL), DIAGNOSIS_FAULTS,
            sampled > 1
                ? "main takes 60k page faults a second in faulter; 60% of its CPU time is in the "
                  "kernel"
                : "main takes 60k page faults a second; 60% of its CPU time is in the kernel");
    }
    stream_work(*state, thread, "calm", 50);
    stream_count(*state, thread, events[1], 6000);
    assert_int_not_equal(diagnosis_of_target(stream_tick(*state), WINDOW_INTERVAL).kind,
                         DIAGNOSIS_FAULTS);
}

static void a_function_with_some_of_the_faults_is_given_its_share(void **state)
{
    const uint32_t events[] = {STREAM_CLOCK, stream_event(*state, "page-faults")};
    const uint32_t thread = add_thread(*state, "main");
    for (size_t sampled = 1; sampled <= COUNT_OF(events); sampled++) {
        stream_sampling(*state, (struct sampling_record){events, sampled, .frequency = 1000});
        stream_work(*state, thread, "load;[kernel]!clear_page", 300);
        stream_work(*state, thread, "save;[kernel]!clear_page", 200);
        stream_count(*state, thread, events[1], 100000);
        for (int i = 0; i < 100 && sampled > 1; i++) {
            const uint32_t stack = stream_stack(*state, i < 55 ? "load" : "save");
            stream_send(*state, (struct record){RECORD_SAMPLE, .sample = {thread, events[1], stack,
                                                                          0, .period = 1000}});
        }
        const struct diagnosis reading = diagnosis_of_target(stream_tick(*state), WINDOW_INTERVAL);
        assert_holds(reading.text, sampled > 1
                                       ? "100k page faults a second, about 55% of them in load;"
                                       : "100k page faults a second, about 60% of them in load;");
    }
}

static void samples_of_the_kernel_alone_are_no_share_of_the_time(void **state)
{
    const uint32_t event = stream_event(*state, "cycles:k");
    stream_sampling(*state, (struct sampling_record){&event, 1, .frequency = 1000});
    stream_work(*state, add_thread(*state, "main"), "[kernel]!clear_page", 500);
    assert_reading(diagnosis_of_target(stream_tick(*state), WINDOW_TOTAL), DIAGNOSIS_NONE, "");
}

static void unsampled_short_threads_keep_functions_out_of_it(void **state)
{
    stream_send(*state, (struct record){RECORD_NOTICE, .notice = {"short-threads", "some are"}});
    stream_work(*state, add_thread(*state, "main"), "spawn", 900);
    assert_reading(diagnosis_of_target(stream_tick(*state), WINDOW_TOTAL), DIAGNOSIS_CPU,
                   "main is CPU-bound (90% of a CPU)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(each_thread_is_named_for_its_own_trouble),
        STREAM_TEST(counters_tell_memory_from_branches),
        STREAM_TEST(an_idle_thread_is_not_the_bottleneck),
        STREAM_TEST(threads_alike_are_read_as_a_whole),
        STREAM_TEST(without_kernel_samples_the_accounted_time_serves),
        STREAM_TEST(thin_evidence_says_nothing),
        STREAM_TEST(faults_are_blamed_only_by_their_own_samples),
        STREAM_TEST(a_function_with_some_of_the_faults_is_given_its_share),
        STREAM_TEST(samples_of_the_kernel_alone_are_no_share_of_the_time),
        STREAM_TEST(unsampled_short_threads_keep_functions_out_of_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
