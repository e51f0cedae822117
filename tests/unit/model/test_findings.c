/* Which reading leads, what is said when none holds, and evidence that perftop gathers by itself.
 */
#include "tests/support/stream_test.h"

#include "base/os/clock.h"
#include "model/diagnose/diagnosis.h"
#include "report/report.h"

static const uint32_t clock_event = STREAM_CLOCK;

static void turn_on(struct stream *stream, uint32_t automatic, uint64_t ms)
{
    stream_sampling(stream, (struct sampling_record){&clock_event, 1, .frequency = 1000,
                                                     .thread_times = true, .automatic = automatic,
                                                     .into_interval_ns = ms * NS_PER_MS});
}

static uint32_t add_thread(struct stream *stream, const char *frames, unsigned running_ms,
                           unsigned queued_ms)
{
    static int32_t tid = STREAM_PID;
    const uint32_t thread = stream_thread(stream, STREAM_PID, ++tid, "app");
    stream_work(stream, thread, frames, running_ms);
    stream_off_cpu(stream, thread, 1e6 * (1000 - running_ms - queued_ms), 1e6 * queued_ms);
    return thread;
}

static struct diagnosis read_with(struct stream *stream, struct outside_limits outside)
{
    stream_outside(stream, outside);
    return diagnosis_of_target(stream_tick(stream), WINDOW_INTERVAL);
}

static void a_hot_function_is_the_answer_only_if_the_cpu_is_the_limit(void **state)
{
    turn_on(*state, 0, 0);
    const uint32_t thread = add_thread(*state, "parse", 300, 0);
    const struct snapshot *snapshot = stream_tick(*state);
    const struct diagnosis reading = diagnosis_of_target(snapshot, WINDOW_TOTAL);
    assert_int_equal(reading.kind, DIAGNOSIS_NONE);
    assert_holds(reading.unseen, "30% of a CPU, and where it waits was not measured");
    assert_int_equal(diagnosis_of_thread(snapshot, WINDOW_TOTAL, thread).kind, DIAGNOSIS_CPU);
    const struct diagnosis narrowed = diagnosis_narrowed_to(snapshot, WINDOW_TOTAL, thread);
    assert_holds(narrowed.text, "the CPU is not its limit");
    assert_string_equal(narrowed.next, "");

    add_thread(*state, "crunch", 950, 0);
    assert_int_equal(diagnosis_of_target(stream_tick(*state), WINDOW_INTERVAL).function,
                     stream_function(*state, "crunch"));
}

static void an_idle_target_is_called_idle(void **state)
{
    turn_on(*state, evidence_bit(EVIDENCE_WAITS), 0);
    const uint32_t thread = add_thread(*state, "tick", 1, 0);
    stream_wait(*state, thread, "serve;libc.so.6!epoll_wait", "poll", 999 * NS_PER_MS);
    assert_int_equal(diagnosis_of_target(stream_tick(*state), WINDOW_TOTAL).kind, DIAGNOSIS_IDLE);
}

static void like_threads_share_a_finding_over_the_time_that_waits_cover(void **state)
{
    turn_on(*state, 0, 0);
    turn_on(*state, evidence_bit(EVIDENCE_WAITS), 500);
    for (int i = 0; i < 5; i++)
        stream_wait(*state, add_thread(*state, "run", 1, 0), "lookup;libc.so.6!pthread_mutex_lock",
                    "futex", 450 * NS_PER_MS);
    struct diagnosis findings[DIAGNOSIS_MAX_FINDINGS];
    const struct snapshot *snapshot = stream_tick(*state);
    assert_int_equal(diagnosis_findings(snapshot, WINDOW_TOTAL, findings), 1);
    assert_int_equal(findings->alike, 4);
    assert_figure(findings->weight, 90);

    struct buffer out = {0};
    report_summary(report_format_find("folded"), &out, snapshot, &(struct report_options){0});
    assert_string_equal(buffer_text(&out), "app;run 5000000\n");
    buffer_free(&out);
}

static void other_work_on_the_cpu_leads_but_the_targets_own_does_not(void **state)
{
    turn_on(*state, 0, 0);
    const struct outside_limits full = {.busy_ns = NS_PER_S, .allowed_cpus = 1};
    add_thread(*state, "crunch", 500, 500);
    assert_holds(read_with(*state, full).text,
                 "waits for a CPU 50% of the time, while other work takes 0.5 CPUs");
    for (int i = 0; i < 8; i++)
        add_thread(*state, "crunch", 500, 500);
    const struct outside_limits all = {.busy_ns = 4 * NS_PER_S, .allowed_cpus = 4};
    assert_string_equal(read_with(*state, all).text,
                        "the target spends 100% of its CPU time in crunch");
}

static void too_few_cpus_are_blamed_only_if_threads_queue_for_those(void **state)
{
    turn_on(*state, 0, 0);
    const struct outside_limits one = {.busy_ns = NS_PER_S, .allowed_cpus = 1};
    for (int i = 0; i < 4; i++)
        add_thread(*state, "crunch", 250, 750);
    assert_string_equal(read_with(*state, one).text,
                        "the target may use only 1 of the 4 CPUs, so its threads queue for 75% of "
                        "the time that they could run");
    add_thread(*state, "crunch", 1000, 0);
    assert_int_equal(read_with(*state, one).kind, DIAGNOSIS_CPU);
    /* Only the oldest thread is pinned. */
    for (int i = 0; i < 8; i++)
        add_thread(*state, "crunch", 500, 500);
    assert_int_equal(read_with(*state, one).kind, DIAGNOSIS_CPU);
}

static void a_quota_is_blamed_only_if_the_target_wants_to_run(void **state)
{
    const struct outside_limits throttled = {.quota_cpus = 0.25, .throttled_ns = 700 * NS_PER_MS};
    turn_on(*state, 0, 0);
    add_thread(*state, "crunch", 250, 750);
    const struct diagnosis reading = read_with(*state, throttled);
    assert_int_equal(reading.kind, DIAGNOSIS_THROTTLED);
    assert_figure(reading.weight, 75);
    assert_int_equal(read_with(*state, throttled).kind, DIAGNOSIS_IDLE);
}

static void major_faults_and_memory_pressure_explain_a_wait_for_the_disk(void **state)
{
    static const struct {
        struct outside_limits outside;
        enum diagnosis_kind kind;
    } cases[] = {
        {{.memory_stall_ns = NS_PER_S / 2, .major_faults = 2}, DIAGNOSIS_BLOCKED},
        {{.major_faults = 3000}, DIAGNOSIS_FAULTS},
        {{.memory_stall_ns = NS_PER_S / 2, .major_faults = 3000}, DIAGNOSIS_MEMORY_PRESSURE},
    };
    turn_on(*state, evidence_bit(EVIDENCE_WAITS), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        stream_wait(*state, add_thread(*state, "scan", 100, 0), "scan", "disk", 900 * NS_PER_MS);
        assert_int_equal(read_with(*state, cases[i].outside).kind, cases[i].kind);
    }
}

static void waits_for_a_lock_that_were_seen_are_not_denied(void **state)
{
    turn_on(*state, evidence_bit(EVIDENCE_WAITS), 0);
    stream_wait(*state, add_thread(*state, "tick", 1, 0), "get;libc.so.6!pthread_mutex_lock",
                "futex", 100 * NS_PER_MS);
    assert_holds(diagnosis_of_target(stream_tick(*state), WINDOW_TOTAL).text,
                 "waits for locks or disks for 0.10 s");
}

/* Four runs of a compiler fill one CPU for a second. */
static struct diagnosis read_build(struct stream *stream, uint32_t cpus, uint64_t longest_ms)
{
    turn_on(stream, 0, 0);
    for (int32_t pid = STREAM_PID; pid < STREAM_PID + 4; pid++)
        stream_work(stream, stream_thread(stream, pid, pid, "cc1"), "parse", 240);
    const struct program_record program = {"cc1",
                                           .runs = 4,
                                           .spawns = 4,
                                           .ended = 4,
                                           .life_ns = 960 * NS_PER_MS,
                                           .longest_ns = longest_ms * NS_PER_MS,
                                           .longest_command = "",
                                           .waiter = ""};
    stream_send(stream, (struct record){RECORD_PROGRAM, .program = program});
    return read_with(stream, (struct outside_limits){.busy_ns = NS_PER_S, .allowed_cpus = cpus});
}

static void a_serial_build_is_advised_to_use_more_cpus(void **state)
{
    assert_holds(read_build(*state, 4, 240).next, "make -j");
}

static void but_not_if_it_has_only_one(void **state)
{
    assert_holds(read_build(*state, 1, 240).next, "the slowest run");
}

static void nor_if_one_run_takes_most_of_the_time(void **state)
{
    assert_holds(read_build(*state, 4, 700).next, "the slowest run");
}

static void two_functions_that_tie_are_both_named(void **state)
{
    turn_on(*state, 0, 0);
    add_thread(*state, "move", 700, 200);
    add_thread(*state, "collide", 680, 200);
    const struct diagnosis reading = diagnosis_of_target(stream_tick(*state), WINDOW_TOTAL);
    assert_holds(reading.text, "spends 51% of its CPU time in move and 49% in collide");
    assert_string_equal(reading.next, "make those functions faster, or call them less often");
}

static void call_graphs_are_not_advised_once_they_are_on(void **state)
{
    stream_use_call_graphs(*state, false);
    add_thread(*state, "move", 900, 0);
    add_thread(*state, "collide", 900, 0);
    add_thread(*state, "forces", 900, 0);
    assert_string_equal(diagnosis_of_target(stream_tick(*state), WINDOW_TOTAL).next,
                        "look for a costly caller in the call graph");
}

static void a_function_is_named_only_if_it_clearly_leads(void **state)
{
    turn_on(*state, 0, 0);
    add_thread(*state, "move", 700, 200);
    add_thread(*state, "collide", 680, 200);
    add_thread(*state, "forces", 680, 200);
    const struct diagnosis reading = diagnosis_of_target(stream_tick(*state), WINDOW_TOTAL);
    assert_string_equal(reading.text, "the target is CPU-bound (206% of a CPU), with its time "
                                      "spread over functions, none above 34%");
    assert_int_equal(reading.function, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(a_hot_function_is_the_answer_only_if_the_cpu_is_the_limit),
        STREAM_TEST(an_idle_target_is_called_idle),
        STREAM_TEST(like_threads_share_a_finding_over_the_time_that_waits_cover),
        STREAM_TEST(other_work_on_the_cpu_leads_but_the_targets_own_does_not),
        STREAM_TEST(too_few_cpus_are_blamed_only_if_threads_queue_for_those),
        STREAM_TEST(a_quota_is_blamed_only_if_the_target_wants_to_run),
        STREAM_TEST(major_faults_and_memory_pressure_explain_a_wait_for_the_disk),
        STREAM_TEST(waits_for_a_lock_that_were_seen_are_not_denied),
        STREAM_TEST(a_function_is_named_only_if_it_clearly_leads),
        STREAM_TEST(a_serial_build_is_advised_to_use_more_cpus),
        STREAM_TEST(but_not_if_it_has_only_one),
        STREAM_TEST(nor_if_one_run_takes_most_of_the_time),
        STREAM_TEST(two_functions_that_tie_are_both_named),
        STREAM_TEST(call_graphs_are_not_advised_once_they_are_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
