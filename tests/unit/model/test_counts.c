/* Events, metrics and threads: the figures that a stream of counts must give. */
#include "tests/support/stream_test.h"

#include "model/history.h"
#include "model/query/flat_profile.h"
#include "model/query/threads.h"

static const struct event_figures *figures(const struct snapshot *snapshot, const char *name,
                                           enum span span)
{
    return &snapshot->events[snapshot_find_event(snapshot, name)].figures[span];
}

static double metric(const struct snapshot *snapshot, const char *name, enum span span)
{
    return snapshot->metrics[snapshot_find_metric(snapshot, name)].value[span];
}

static void rows_and_the_rest_make_the_total(void **state)
{
    stream_thread(*state, 100, 100, "main");
    const uint32_t worker = stream_thread(*state, 100, 101, "worker");
    const struct snapshot *snapshot = NULL;
    for (int i = 0; i < 3; i++) {
        stream_count(*state, worker, STREAM_CLOCK, 7e8);
        stream_count(*state, 0, STREAM_CLOCK, 1e8);
        snapshot = stream_tick(*state);
    }
    assert_figure(snapshot->threads[0].counts[SPAN_INTERVAL][0], 0);
    assert_figure(snapshot->threads[1].counts[SPAN_TOTAL][0], 21e8);
    assert_figure(snapshot->unattributed[SPAN_INTERVAL][0], 1e8);
    assert_figure(snapshot->unattributed[SPAN_TOTAL][0], 3e8);
    assert_figure(metric(snapshot, "cpu_percent", SPAN_TOTAL), 80);
    assert_figure(
        snapshot_evaluate(snapshot, 0, snapshot->threads[1].counts[SPAN_TOTAL], SPAN_TOTAL), 70);
}

static void what_was_not_measured_is_not_zero(void **state)
{
    stream_missing_event(*state, "cycles", "no PMU");
    const uint32_t energy = stream_event(*state, "power/energy-pkg/");
    stream_metric(*state, "ghz", "GHz", METRIC_NUMBER, "cycles / task-clock");
    struct thread_record thread = {.id = 1, .name = "uncovered", .state = 'S'};
    stream_send(*state, (struct record){RECORD_THREAD, .thread = thread});
    thread = (struct thread_record){.id = 2, .name = "clock only", .state = 'R', .counted = true};
    stream_send(*state, (struct record){RECORD_THREAD, .thread = thread});
    const struct counts_record counts = {2, &(struct event_count){STREAM_CLOCK, 5}, 1, {NAN, NAN}};
    stream_send(*state, (struct record){RECORD_THREAD_COUNTS, .counts = counts});
    stream_count(*state, 0, energy, 9);
    stream_tick(*state);
    const struct snapshot *snapshot = stream_tick(*state);
    for (enum span span = 0; span < SPAN_COUNT; span++) {
        assert_int_equal(figures(snapshot, "cycles", span)->status, STATUS_NOT_SUPPORTED);
        assert_true(isnan(figures(snapshot, "cycles", span)->count));
        assert_true(isnan(snapshot->threads[0].counts[span][0]));
        assert_true(isnan(snapshot->threads[1].counts[span][1]));
        assert_true(isnan(metric(snapshot, "ghz", span)));
    }
    assert_true(isnan(snapshot->threads[1].counts[SPAN_TOTAL][2]));
    assert_false(snapshot->metrics[1].measurable);
    assert_string_equal(snapshot->metrics[1].reason, "no PMU");
}

static void the_summary_extrapolates_over_time_without_a_counter(void **state)
{
    const uint32_t cycles = stream_event(*state, "cycles");
    stream_total(*state,
                 (struct total_record){cycles, STATUS_PARTIAL, 1000, 500, 1000000000, 500000000});
    stream_tick(*state);
    stream_total(*state, (struct total_record){cycles, STATUS_OK, 0, 0, 2000000000, 0});
    const struct snapshot *snapshot = stream_tick(*state);
    assert_int_equal(figures(snapshot, "cycles", SPAN_INTERVAL)->status, STATUS_NOT_COUNTED);
    assert_true(isnan(figures(snapshot, "cycles", SPAN_INTERVAL)->count));
    assert_int_equal(figures(snapshot, "cycles", SPAN_TOTAL)->status, STATUS_PARTIAL);
    assert_figure(figures(snapshot, "cycles", SPAN_TOTAL)->count, 3000);
    assert_figure(figures(snapshot, "cycles", SPAN_TOTAL)->raw, 500);
    assert_figure(figures(snapshot, "cycles", SPAN_TOTAL)->coverage, 1.0 / 6);
}

static void rows_are_extrapolated_with_the_total(void **state)
{
    const uint32_t cycles = stream_event(*state, "cycles");
    const uint32_t slow = stream_thread(*state, 100, 100, "slow");
    const uint32_t fast = stream_thread(*state, 100, 101, "fast");
    stream_count(*state, slow, cycles, 1000);
    stream_count(*state, fast, cycles, 3000);
    const struct snapshot *snapshot = NULL;
    for (int i = 0; i < 2; i++) {
        stream_count(*state, slow, STREAM_CLOCK, 5e8);
        stream_count(*state, fast, STREAM_CLOCK, 5e8);
        stream_total(*state, i ? (struct total_record){cycles, STATUS_OK, 0, 0, 1000000000, 0}
                               : (struct total_record){cycles, STATUS_OK, 4000, 2000, 1000000000,
                                                       500000000});
        snapshot = stream_tick(*state);
    }
    assert_figure(figures(snapshot, "cycles", SPAN_TOTAL)->count, 8000);
    assert_true(isnan(snapshot->threads[0].counts[SPAN_INTERVAL][1]));
    assert_figure(snapshot->threads[0].counts[SPAN_TOTAL][1], 2000);
    assert_figure(snapshot->threads[1].counts[SPAN_TOTAL][1], 5000);
    assert_figure(snapshot->unattributed[SPAN_TOTAL][1], 1000);
}

static void sleep_is_zero_but_no_ground_for_an_estimate(void **state)
{
    const uint32_t cycles = stream_event(*state, "cycles");
    stream_total(*state, (struct total_record){.event = cycles});
    const struct event_figures *slept = figures(stream_tick(*state), "cycles", SPAN_TOTAL);
    assert_int_equal(slept->status, STATUS_OK);
    assert_figure(slept->count, 0);
    stream_total(*state, (struct total_record){.event = cycles, .enabled_ns = 1000});
    assert_int_equal(figures(stream_tick(*state), "cycles", SPAN_TOTAL)->status,
                     STATUS_NOT_COUNTED);
}

static void low_coverage_marks_the_metrics_too(void **state)
{
    const uint32_t cycles = stream_event(*state, "cycles");
    stream_metric(*state, "rate", "rate", METRIC_NUMBER, "cycles / elapsed_s");
    stream_metric(*state, "twice", "twice", METRIC_NUMBER, "2 * rate");
    stream_total(*state, (struct total_record){cycles, STATUS_OK, 100, 2, 1000000000, 20000000});
    const struct snapshot *snapshot = stream_tick(*state);
    assert_figure(metric(snapshot, "twice", SPAN_INTERVAL), 200);
    assert_true(snapshot->metrics[2].low_coverage[SPAN_INTERVAL]);
    assert_false(snapshot->metrics[0].low_coverage[SPAN_INTERVAL]);
}

static void a_ratio_never_mixes_stretches_of_time(void **state)
{
    const uint32_t thread = stream_thread(*state, 100, 100, "main");
    const uint32_t cycles = stream_event(*state, "cycles");
    stream_count(*state, thread, cycles, 9000);
    stream_tick(*state);
    const uint32_t instructions = stream_event(*state, "instructions");
    stream_metric(*state, "ipc", "IPC", METRIC_NUMBER, "instructions / cycles");
    stream_metric(*state, "rate", "rate", METRIC_PER_SECOND, "instructions / elapsed_s");
    stream_count(*state, thread, cycles, 1000);
    stream_count(*state, thread, instructions, 2000);
    const struct snapshot *snapshot = stream_tick(*state);
    assert_figure(metric(snapshot, "ipc", SPAN_TOTAL), 2);
    assert_figure(metric(snapshot, "rate", SPAN_TOTAL), 2000);
    const double *const *counts = snapshot->threads[0].counts;
    assert_figure(snapshot_evaluate(snapshot, 1, counts[SPAN_INTERVAL], SPAN_INTERVAL), 2);
    assert_true(isnan(snapshot_evaluate(snapshot, 1, counts[SPAN_TOTAL], SPAN_TOTAL)));
}

static void a_removed_event_keeps_its_total_and_its_place(void **state)
{
    const struct snapshot *snapshot = NULL;
    for (int round = 1; round <= 300; round++) {
        const uint32_t faults = stream_event(*state, "page-faults");
        stream_count(*state, 0, faults, 10);
        stream_tick(*state);
        stream_send(*state, (struct record){RECORD_EVENT_REMOVED, .event.id = faults});
        snapshot = stream_tick(*state);
    }
    assert_int_equal(snapshot->event_count, 2);
    assert_false(snapshot_lists_event(&snapshot->events[1], SPAN_INTERVAL));
    assert_true(snapshot_lists_event(&snapshot->events[1], SPAN_TOTAL));
    assert_int_equal(figures(snapshot, "page-faults", SPAN_TOTAL)->status, STATUS_OK);
    assert_figure(figures(snapshot, "page-faults", SPAN_TOTAL)->count, 3000);
    assert_figure(snapshot->events[1].seconds[SPAN_TOTAL], 300);
}

static void a_new_event_inherits_nothing_from_the_one_that_it_replaces(void **state)
{
    const uint32_t thread = stream_thread(*state, 100, 100, "main");
    const struct snapshot *snapshot = NULL;
    for (int round = 0; round < 200; round++) {
        char *name = xasprintf("r%d", round);
        const uint32_t event = stream_event(*state, name);
        stream_count(*state, thread, event, 10);
        snapshot = stream_tick(*state);
        assert_figure(snapshot->threads[0].counts[SPAN_TOTAL][snapshot_find_event(snapshot, name)],
                      10);
        stream_send(*state, (struct record){RECORD_EVENT_REMOVED, .event.id = event});
        free(name);
    }
    assert_int_equal(snapshot->event_count, 128);
}

static void zeroing_starts_the_totals_again(void **state)
{
    const uint32_t thread = stream_thread(*state, 100, 100, "main");
    stream_work(*state, thread, "before", 900);
    stream_tick(*state);
    stream_send(*state, (struct record){.type = RECORD_ZERO});
    stream_work(*state, thread, "after", 200);
    const struct snapshot *snapshot = stream_tick(*state);
    assert_figure(metric(snapshot, "cpu_percent", SPAN_TOTAL), 20);
    assert_figure(snapshot->threads[0].counts[SPAN_TOTAL][0], 2e8);
    assert_figure(snapshot->events[0].lifetime_count, 11e8);
    assert_int_equal(snapshot->sampling[SPAN_TOTAL].samples, 200);
    assert_int_equal(snapshot->lifetime_sampling.samples, 1100);
}

static void the_end_keeps_the_last_interval(void **state)
{
    const uint32_t thread = stream_thread(*state, 100, 100, "main");
    stream_work(*state, thread, "work", 400);
    stream_exit(*state, thread);
    stream_tick(*state);
    const struct snapshot *snapshot = stream_end(*state, 7);
    assert_true(snapshot->ended && snapshot->threads[0].exited && snapshot->threads[0].in_interval);
    assert_int_equal(snapshot->exit_code, 7);
    assert_figure(snapshot->threads[0].counts[SPAN_INTERVAL][0], 4e8);
    assert_int_equal(snapshot->sampling[SPAN_INTERVAL].samples, 400);
}

static void exited_threads_fold_and_nothing_is_lost(void **state)
{
    const struct snapshot *snapshot = NULL;
    for (int32_t pid = 1; pid <= 20000; pid++) {
        const uint32_t thread = stream_thread(*state, pid, pid, "cc1");
        stream_work(*state, thread, "compile", pid == 5 ? 50 : 1);
        stream_exit(*state, thread);
        if (pid % 500 == 0)
            stream_tick(*state);
    }
    snapshot = stream_tick(*state);
    assert_int_equal(snapshot->thread_count, 256);
    assert_int_equal(snapshot->threads_total[SPAN_TOTAL], 20000);
    assert_figure(snapshot->threads[snapshot_find_thread(snapshot, 5)].counts[SPAN_TOTAL][0], 50e6);
    assert_figure(snapshot->unattributed[SPAN_TOTAL][0], (20000 - 256) * 1e6);
    struct symbol_table table =
        flat_profile_by_function(snapshot, &(struct query){.window = WINDOW_TOTAL});
    assert_figure(table.totals.samples, 20049);
    symbol_table_free(&table);
}

static void processes_sum_their_threads(void **state)
{
    stream_count(*state, stream_thread(*state, 100, 101, "worker"), STREAM_CLOCK, 3e8);
    stream_count(*state, stream_thread(*state, 100, 100, "server"), STREAM_CLOCK, 2e8);
    stream_count(*state, stream_thread(*state, 200, 200, "child"), STREAM_CLOCK, 4e8);
    stream_count(*state, 0, STREAM_CLOCK, 9e8);
    struct thread_table table = threads_of(stream_tick(*state), SPAN_INTERVAL, BY_PROCESS, 0);
    assert_int_equal(table.count, 3);
    assert_string_equal(table.rows[0].name, "server");
    assert_int_equal(table.rows[0].thread_count, 2);
    assert_figure(table.rows[0].cpu_ns, 5e8);
    assert_int_equal(table.rows[2].kind, ROW_UNATTRIBUTED);
    thread_table_free(&table);
}

static void programs_sum_the_processes_of_one_name(void **state)
{
    stream_count(*state, stream_thread(*state, 100, 100, "make"), STREAM_CLOCK, 4e8);
    stream_count(*state, stream_thread(*state, 200, 200, "cc1"), STREAM_CLOCK, 3e8);
    stream_count(*state, stream_thread(*state, 200, 201, "helper"), STREAM_CLOCK, 1e8);
    stream_count(*state, stream_thread(*state, 300, 300, "cc1"), STREAM_CLOCK, 2e8);
    struct thread_table table = threads_of(stream_tick(*state), SPAN_TOTAL, BY_PROGRAM, 0);
    assert_int_equal(table.count, 2);
    assert_string_equal(table.rows[0].name, "cc1");
    assert_int_equal(table.rows[0].process_count, 2);
    assert_int_equal(table.rows[0].thread_count, 3);
    assert_figure(table.rows[0].cpu_ns, 6e8);
    thread_table_free(&table);
}

static void cpus_have_rows_of_their_own(void **state)
{
    for (uint32_t tick = 0; tick < 2; tick++) {
        for (uint32_t cpu = 2 * tick; cpu <= 2; cpu += 2) {
            const struct counts_record counts = {
                cpu, &(struct event_count){STREAM_CLOCK, 5e8}, 1, {NAN, NAN}};
            stream_send(*state, (struct record){RECORD_CPU_COUNTS, .counts = counts});
            stream_count(*state, 0, STREAM_CLOCK, 5e8);
        }
        stream_tick(*state);
    }
    const struct snapshot *snapshot = stream_end(*state, -1);
    assert_int_equal(snapshot->cpu_count, 2);
    assert_false(snapshot->cpus[0].online);
    assert_true(isnan(snapshot->cpus[0].counts[SPAN_INTERVAL][0]));
    assert_figure(snapshot->cpus[0].counts[SPAN_TOTAL][0], 5e8);
    assert_figure(snapshot->cpus[1].counts[SPAN_TOTAL][0], 1e9);
}

static void the_timeline_splits_each_interval(void **state)
{
    stream_use_call_graphs(*state, true);
    const uint32_t thread = stream_thread(*state, 100, 100, "main");
    stream_count(*state, thread, STREAM_CLOCK, 2e8);
    stream_off_cpu(*state, thread, 7e8, 1e8);
    stream_tick(*state);
    const struct snapshot_thread *shown = stream_tick(*state)->threads;
    assert_int_equal(shown->timeline_length, 2);
    assert_memory_equal(shown->timeline, ((struct timeline_slice[]){{20, 10, 70}, {0, 0, 100}}), 6);
    assert_figure(shown->values[THREAD_BLOCKED_NS][SPAN_TOTAL], 17e8);
}

static void history_holds_minutes_within_its_bound(void **state)
{
    struct history *history = history_create(HISTORY_DEFAULT_BYTES);
    const uint32_t thread = stream_thread(*state, 100, 100, "main");
    for (unsigned i = 1; i <= 4000; i++) {
        stream_work(*state, thread, "work", i % 10);
        history_add(history, stream_tick(*state));
    }
    history_add(history, stream_end(*state, 0));
    size_t bytes = 0;
    for (size_t age = 0; age < history_count(history); age++)
        bytes += snapshot_size(history_at(history, age));
    assert_in_range(bytes, HISTORY_DEFAULT_BYTES / 2, HISTORY_DEFAULT_BYTES);
    assert_in_range(history_count(history), 600, 3999);

    const struct snapshot *past = history_step(history, history_at(history, 0), -303);
    assert_int_equal(past->sequence, 3697);
    assert_int_equal(past->events[0].rates.count, TREND_LENGTH);
    assert_figure(past->events[0].rates.values[TREND_LENGTH - 1], 7e6);
    assert_true(history_step(history, past, 9999)->ended);
    assert_ptr_equal(history_step(history, past, -9999),
                     history_at(history, history_count(history) - 1));
    history_destroy(history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(rows_and_the_rest_make_the_total),
        STREAM_TEST(what_was_not_measured_is_not_zero),
        STREAM_TEST(the_summary_extrapolates_over_time_without_a_counter),
        STREAM_TEST(rows_are_extrapolated_with_the_total),
        STREAM_TEST(sleep_is_zero_but_no_ground_for_an_estimate),
        STREAM_TEST(low_coverage_marks_the_metrics_too),
        STREAM_TEST(a_ratio_never_mixes_stretches_of_time),
        STREAM_TEST(a_removed_event_keeps_its_total_and_its_place),
        STREAM_TEST(a_new_event_inherits_nothing_from_the_one_that_it_replaces),
        STREAM_TEST(zeroing_starts_the_totals_again),
        STREAM_TEST(the_end_keeps_the_last_interval),
        STREAM_TEST(exited_threads_fold_and_nothing_is_lost),
        STREAM_TEST(processes_sum_their_threads),
        STREAM_TEST(programs_sum_the_processes_of_one_name),
        STREAM_TEST(cpus_have_rows_of_their_own),
        STREAM_TEST(the_timeline_splits_each_interval),
        STREAM_TEST(history_holds_minutes_within_its_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
