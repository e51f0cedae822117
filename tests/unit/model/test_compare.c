/* Diffs, repeated runs and gates. */
#include "tests/support/stream_test.h"

#include "model/compare/repeat.h"
#include "model/gates/fail_condition.h"
#include "model/query/flat_profile.h"

struct cost {
    const char *frames;
    unsigned ms;
};

/* The summary of a run with these costs, which end at an empty one. The caller releases it. */
static const struct snapshot *run(const struct cost *costs, double instructions, int exit_code)
{
    struct stream *stream = stream_create();
    const uint32_t thread = stream_thread(stream, 100, 100, "main");
    stream_count(stream, thread, stream_event(stream, "instructions"), instructions);
    stream_missing_event(stream, "cycles", "no PMU");
    for (; costs->frames; costs++)
        stream_work(stream, thread, costs->frames, costs->ms);
    stream_tick(stream);
    const struct snapshot *summary = snapshot_retain(stream_end(stream, exit_code));
    stream_destroy(stream);
    return summary;
}

/* Takes both snapshots. */
static struct diff *diff_of(const struct snapshot *before, const struct snapshot *after)
{
    struct diff *diff = diff_runs(before, after);
    snapshot_release(before);
    snapshot_release(after);
    return diff;
}

static struct diff *slower_build(void)
{
    const struct cost before[] = {{"/old/app-1!parse", 400},
                                  {"/old/app-1!hash.isra.0", 400},
                                  {"/old/app-1!gone", 100},
                                  {"/lib/libc.so.6!init", 50},
                                  {0}};
    const struct cost after[] = {{"/new/app-2!hash.isra.3", 412}, {"/new/app-2!parse", 800},
                                 {"/new/app-2!rare", 3},          {"/new/app-2!init", 60},
                                 {"/usr/lib/libc.so.6!init", 50}, {0}};
    return diff_of(run(before, 1e9, 0), run(after, 1.03e9, 0));
}

static void functions_are_compared_by_cost_across_a_renamed_binary(void **state)
{
    (void)state;
    struct diff *diff = slower_build();
    const struct diff_row *rows = diff->symbols.rows;
    assert_int_equal(diff->symbols.count, 6);
    assert_string_equal(rows[0].name, "parse");
    assert_figure(rows[0].change_percent, 100);
    assert_true(rows[0].significant);
    assert_figure(diff_find(&diff->symbols, "hash.isra.3")->change_percent, 3);
    assert_false(diff_find(&diff->symbols, "hash.isra.3")->significant);
    assert_figure(diff_find(&diff->symbols, "gone")->change_percent, -100);
    assert_false(diff_find(&diff->symbols, "rare")->significant);
    assert_true(diff_find(&diff->symbols, "rare")->scant);
    assert_false(diff_find(&diff->symbols, "gone")->scant);
    assert_true(isnan(diff_find(&diff->symbols, "init")->change_percent));
    assert_figure(rows[5].change_percent, 0);
    assert_true(diff_find(&diff->events, "instructions")->significant);
    assert_false(diff_find(&diff->events, "cycles")->significant);
    diff_free(diff);
}

static void a_baseline_compares_rates(void **state)
{
    stream_work(*state, 0, "steady", 500);
    const struct snapshot *baseline = stream_tick(*state);
    stream_work(*state, 0, "steady", 500);
    const struct snapshot *later = stream_tick(*state);
    for (enum window window = 0; window < WINDOW_COUNT; window++) {
        struct diff *diff = diff_rates(baseline, later, &(struct query){.window = window});
        assert_figure(diff_find(&diff->symbols, "steady")->after, 5e8);
        assert_figure(diff->events.rows[0].change_percent, 0);
        diff_free(diff);
    }
}

static void different_sampled_events_are_not_compared(void **state)
{
    stream_samples(*state, 0, "work", 10);
    const struct snapshot *before = stream_tick(*state);
    const uint32_t faults = stream_event(*state, "page-faults");
    stream_sampling(*state, (struct sampling_record){.events = &faults, .event_count = 1});
    struct diff *diff = diff_runs(before, stream_tick(*state));
    assert_int_equal(diff->symbols.count, 0);
    assert_holds(diff->notice, "different events");
    diff_free(diff);
}

static const struct snapshot *three_runs(unsigned first_ms, unsigned step_ms)
{
    struct repeat *repeat = repeat_create();
    for (unsigned i = 0; i < 3; i++) {
        /* The order of definition, and so each function's id, differs between the runs. */
        const struct cost costs[] = {{"odd", 30}, {"work", first_ms + i * step_ms}, {0}};
        const struct snapshot *summary = run(costs + (i != 1), 1000, (int)i);
        repeat_add(repeat, summary);
        snapshot_release(summary);
    }
    const struct snapshot *mean = repeat_summary(repeat);
    repeat_destroy(repeat);
    return mean;
}

static void repeated_runs_give_means_and_spreads(void **state)
{
    (void)state;
    const struct snapshot *mean = three_runs(100, 100);
    assert_int_equal(mean->runs, 3);
    assert_int_equal(mean->exit_code, 1);
    assert_figure(mean->events[0].figures[SPAN_TOTAL].count, 210e6);
    assert_figure(mean->events[0].stddev, 1e6 * sqrt((110 * 110 + 20 * 20 + 90 * 90) / 2.0));
    assert_figure(mean->events[1].stddev, 0);
    assert_true(isnan(mean->events[2].figures[SPAN_TOTAL].count));
    assert_figure(mean->metrics[0].value[SPAN_TOTAL], 21);
    assert_int_equal(mean->thread_count, 1);
    assert_figure(mean->threads[0].counts[SPAN_TOTAL][0], 210e6);
    struct symbol_table table =
        flat_profile_by_function(mean, &(struct query){.window = WINDOW_TOTAL, .thread = 1});
    assert_figure(table.rows[0].samples, 200);
    assert_figure(table.rows[1].samples, 10);
    symbol_table_free(&table);
    snapshot_release(mean);
}

static void the_measured_spread_decides_what_is_noise(void **state)
{
    (void)state;
    struct diff *noisy = diff_of(three_runs(1000, 1000), three_runs(2000, 1000));
    assert_false(noisy->events.rows[0].significant);
    struct diff *steady = diff_of(three_runs(2000, 1), three_runs(2150, 1));
    assert_true(steady->events.rows[0].significant);
    diff_free(noisy);
    diff_free(steady);
}

/* Three runs in which `work` runs, and `nap` sleeps, for so many milliseconds. */
static const struct snapshot *working_and_napping(unsigned first_ms, unsigned step_ms)
{
    struct repeat *repeat = repeat_create();
    for (unsigned ms = first_ms; ms <= first_ms + 2 * step_ms; ms += step_ms) {
        struct stream *stream = stream_create();
        stream_use_call_graphs(stream, true);
        const uint32_t thread = stream_thread(stream, 100, 100, "main");
        stream_work(stream, thread, "work", ms);
        stream_wait(stream, thread, "nap;libc.so.6!nanosleep", "sleep", ms * UINT64_C(1000000));
        stream_tick(stream);
        repeat_add(repeat, stream_end(stream, 0));
        stream_destroy(stream);
    }
    const struct snapshot *mean = repeat_summary(repeat);
    repeat_destroy(repeat);
    return mean;
}

static void functions_and_waits_go_by_their_measured_spread(void **state)
{
    (void)state;
    struct diff *noisy = diff_of(working_and_napping(1000, 1000), working_and_napping(2000, 1000));
    assert_figure(diff_find(&noisy->symbols, "work")->change_percent, 50);
    assert_false(diff_find(&noisy->symbols, "work")->significant);
    assert_false(diff_find(&noisy->waits, "nap")->significant);
    struct diff *steady = diff_of(working_and_napping(8000, 1), working_and_napping(8400, 1));
    assert_true(diff_find(&steady->symbols, "work")->significant);
    assert_true(diff_find(&steady->waits, "nap")->significant);
    diff_free(noisy);
    diff_free(steady);
}

/* `complaint` is part of why it fails, or NULL if it passes. */
static void check_gate(const char *formula, const struct snapshot *summary, const struct diff *diff,
                       const char *complaint)
{
    struct error err;
    struct fail_condition *gate = fail_condition_parse(formula, diff != NULL, &err);
    assert_non_null(gate);
    struct buffer why = {0};
    assert_int_equal(diff ? fail_condition_passes_diff(gate, diff, &why)
                          : fail_condition_passes(gate, summary, &why),
                     !complaint);
    assert_holds(buffer_text(&why), complaint ? complaint : "");
    buffer_free(&why);
    fail_condition_free(gate);
}

static void a_gate_fails_when_true_missing_or_partial(void **state)
{
    stream_missing_event(*state, "cycles", "no PMU");
    const uint32_t faults = stream_event(*state, "page-faults");
    stream_total(*state, (struct total_record){faults, STATUS_PARTIAL, 5, 5, 9, 9});
    stream_count(*state, 0, STREAM_CLOCK, 5e8);
    const struct snapshot *summary = stream_tick(*state);
    check_gate("cpu_percent > 60 || elapsed_s > 2", summary, NULL, NULL);
    check_gate("task-clock > 1e8", summary, NULL, "is true: task-clock is 500000000");
    check_gate("0 && cycles > 1", summary, NULL, "cycles was not measured (no PMU)");
    check_gate("page-faults > 99", summary, NULL, "page-faults is partial");
    check_gate("typo > 1", summary, NULL, "no such event");
    check_gate("task-clock / 0 > 1", summary, NULL, "has no value, since it divides by zero");
}

static void a_gate_over_a_diff_names_the_side(void **state)
{
    (void)state;
    struct diff *diff = slower_build();
    check_gate("new.instructions > 1.02 * old.instructions", NULL, diff, "is true");
    check_gate("new.instructions > 1.04 * old.instructions", NULL, diff, NULL);
    diff_free(diff);
    struct error err;
    assert_null(fail_condition_parse("instructions > 1", true, &err));
    assert_string_equal(err.remedy, "write old.instructions or new.instructions");
    assert_null(fail_condition_parse("old.instructions > 1", false, &err));
}

static void lost_samples_make_no_function_cheaper(void **state)
{
    stream_work(*state, 0, "parse", 200);
    stream_send(*state, (struct record){RECORD_TICK, .tick = {.interval_ns = 1, .lost = 600}});
    const struct cost whole[] = {{"parse", 800}, {0}};
    struct diff *diff = diff_of(run(whole, 1, 0), snapshot_retain(stream_end(*state, 0)));
    assert_true(diff->symbols.rows[0].partial);
    assert_false(diff->symbols.rows[0].significant);
    assert_holds(diff->warnings.items[0], "the new run lost samples");
    diff_free(diff);
}

static void a_few_samples_share_out_no_count(void **state)
{
    const uint32_t events[] = {STREAM_CLOCK, stream_event(*state, "page-faults")};
    stream_sampling(*state, (struct sampling_record){events, 2, .frequency = 1000});
    const struct sample_record fault = {0, events[1], stream_stack(*state, "touch"), 0,
                                        .period = 100};
    for (unsigned samples = 1; samples <= 10; samples += 9) {
        stream_work(*state, 0, "touch", 10);
        stream_count(*state, 0, events[1], 100.0 * samples);
        for (unsigned i = 0; i < samples; i++)
            stream_send(*state, (struct record){RECORD_SAMPLE, .sample = fault});
        struct symbol_table table = flat_profile_by_function(
            stream_tick(*state), &(struct query){.window = WINDOW_INTERVAL});
        assert_true(samples == 1 ? isnan(table.rows[0].counts[1])
                                 : table.rows[0].counts[1] == 1000);
        symbol_table_free(&table);
    }
}

static const struct snapshot *paused_tick(struct stream *stream)
{
    stream_send(stream, (struct record){RECORD_TOTAL, .total = {.event = STREAM_CLOCK}});
    return stream_send(stream, (struct record){RECORD_TICK, .tick.paused = true});
}

static void a_region_that_never_started_fails_its_gate(void **state)
{
    assert_true(isnan(paused_tick(*state)->events[0].figures[SPAN_INTERVAL].count));
    const struct snapshot *summary = stream_end(*state, 0);
    assert_true(isnan(summary->events[0].figures[SPAN_TOTAL].count));
    assert_non_null(snapshot_notice(summary, "never-started"));
    check_gate("task-clock > 10", summary, NULL, "measuring never started");
    check_gate("elapsed_s > 10", summary, NULL, "measuring never started");
}

static void pauses_do_not_spoil_a_region(void **state)
{
    paused_tick(*state);
    stream_work(*state, 0, "region", 500);
    stream_tick(*state);
    paused_tick(*state);
    const struct snapshot *summary = stream_end(*state, 0);
    assert_int_equal(summary->events[0].figures[SPAN_TOTAL].status, STATUS_OK);
    assert_int_equal(summary->notice_count, 0);
    check_gate("task-clock != 5e8 || cpu_percent != 50", summary, NULL, NULL);
}

/* Each second holds 200 ms of work and 800 ms of sleep. An exit code of -1 means it was stopped. */
static const struct snapshot *napping_run(unsigned seconds, int exit_code)
{
    struct stream *stream = stream_create();
    stream_use_call_graphs(stream, true);
    const uint32_t thread = stream_thread(stream, 100, 100, "main");
    while (seconds--) {
        stream_work(stream, thread, "work", 200);
        stream_wait(stream, thread, "nap;libc.so.6!nanosleep", "sleep", 800000000);
        stream_off_cpu(stream, thread, 8e8, 0);
        stream_tick(stream);
    }
    const struct end_record end = {exit_code >= 0, .exit_code = exit_code};
    const struct snapshot *summary =
        snapshot_retain(stream_send(stream, (struct record){RECORD_END, .end = end}));
    stream_destroy(stream);
    return summary;
}

static void a_diff_holds_wall_time_waits_and_failures(void **state)
{
    (void)state;
    struct diff *diff = diff_of(napping_run(1, 0), napping_run(3, 139));
    const struct diff_row *rows[] = {diff_find(&diff->times, "elapsed_s"),
                                     diff_find(&diff->times, "off_cpu_ns"),
                                     diff_find(&diff->waits, "nap")};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_figure(rows[i]->change_percent, 200);
        assert_true(rows[i]->significant);
    }
    assert_int_equal(diff->warnings.count, 1);
    assert_holds(diff->warnings.items[0], "the new run failed with exit status 139");
    diff_free(diff);
}

static void runs_watched_for_unequal_times_are_compared_per_second(void **state)
{
    (void)state;
    struct diff *diff = diff_of(napping_run(1, -1), napping_run(3, -1));
    assert_figure(diff_find(&diff->symbols, "work")->change_percent, 0);
    assert_figure(diff_find(&diff->waits, "nap")->change_percent, 0);
    assert_figure(diff_find(&diff->events, "task-clock")->change_percent, 0);
    assert_false(diff_find(&diff->times, "elapsed_s")->significant);
    assert_holds(diff->warnings.items[0], "compared per second");
    diff_free(diff);
}

static void a_metric_over_runs_is_a_ratio_of_means(void **state)
{
    (void)state;
    struct repeat *repeat = repeat_create();
    for (unsigned seconds = 1; seconds <= 3; seconds += 2) {
        struct stream *stream = stream_create();
        stream_work(stream, 0, "work", 600);
        for (unsigned i = 0; i < seconds; i++)
            stream_tick(stream);
        repeat_add(repeat, stream_end(stream, 0));
        stream_destroy(stream);
    }
    const struct snapshot *mean = repeat_summary(repeat);
    assert_figure(mean->metrics[0].value[SPAN_TOTAL], 30);
    snapshot_release(mean);
    repeat_destroy(repeat);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_are_compared_by_cost_across_a_renamed_binary),
        STREAM_TEST(a_baseline_compares_rates),
        STREAM_TEST(different_sampled_events_are_not_compared),
        cmocka_unit_test(repeated_runs_give_means_and_spreads),
        cmocka_unit_test(the_measured_spread_decides_what_is_noise),
        cmocka_unit_test(functions_and_waits_go_by_their_measured_spread),
        STREAM_TEST(a_gate_fails_when_true_missing_or_partial),
        cmocka_unit_test(a_gate_over_a_diff_names_the_side),
        STREAM_TEST(lost_samples_make_no_function_cheaper),
        STREAM_TEST(a_few_samples_share_out_no_count),
        STREAM_TEST(a_region_that_never_started_fails_its_gate),
        cmocka_unit_test(a_metric_over_runs_is_a_ratio_of_means),
        STREAM_TEST(pauses_do_not_spoil_a_region),
        cmocka_unit_test(a_diff_holds_wall_time_waits_and_failures),
        cmocka_unit_test(runs_watched_for_unequal_times_are_compared_per_second),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
