/* The readings of garbage collection and compilation. */
#include "tests/support/stream_test.h"

#include "model/diagnose/diagnosis.h"

static void run(struct stream *stream, const char *name, const char *frames, unsigned ms)
{
    static int32_t tid = STREAM_PID;
    stream_work(stream, stream_thread(stream, STREAM_PID, ++tid, name), frames, ms);
}

static struct diagnosis reading_of(struct stream *stream)
{
    return diagnosis_of_target(stream_tick(stream), WINDOW_INTERVAL);
}

static void collectors_are_known_by_their_threads_and_their_functions(void **state)
{
    run(*state, "main", "main;churn", 230);
    run(*state, "main", "main;churn;libjvm.so!MemAllocator::allocate", 20);
    run(*state, "GC Thread#0", "libjvm.so!trim_queue", 500);
    run(*state, "VM Thread", "libjvm.so!VM_G1CollectFull::doit;libc.so.6!memset", 250);
    const struct diagnosis reading = reading_of(*state);
    assert_int_equal(reading.kind, DIAGNOSIS_GC);
    assert_string_equal(reading.text, "the target spends 75% of its CPU time collecting garbage, "
                                      "brought about mostly by churn");
    assert_holds(reading.next, "-Xmx");
}

static void a_little_collection_does_not_hide_the_hot_function(void **state)
{
    run(*state, "main", "main;crunch", 900);
    run(*state, "GC Thread#0", "libjvm.so!trim_queue", 250);
    assert_int_equal(reading_of(*state).function, stream_function(*state, "crunch"));
}

static void a_program_may_use_the_same_names(void **state)
{
    run(*state, "GC Thread#0", "main;VM_G1CollectFull", 900);
    assert_int_equal(reading_of(*state).kind, DIAGNOSIS_CPU);
}

static void compilation_leads_when_it_is_most_of_the_work(void **state)
{
    run(*state, "main", "main;parse", 400);
    run(*state, "C2 CompilerThre", "libjvm.so!PhaseChaitin::Split", 600);
    const struct diagnosis reading = reading_of(*state);
    assert_int_equal(reading.kind, DIAGNOSIS_COMPILATION);
    assert_string_equal(reading.text, "the target spends 60% of its CPU time in its JIT compiler");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(collectors_are_known_by_their_threads_and_their_functions),
        STREAM_TEST(a_little_collection_does_not_hide_the_hot_function),
        STREAM_TEST(a_program_may_use_the_same_names),
        STREAM_TEST(compilation_leads_when_it_is_most_of_the_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
