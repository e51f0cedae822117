/* Margins on scripted streams, against values worked out by hand, and what diffs and gates make of
 * them. */
#include "tests/support/stream_test.h"

#include "model/compare/repeat.h"
#include "model/gates/fail_condition.h"
#include "model/query/flat_profile.h"
#include "report/report.h"

/* The events of run(). The first two share a group, and the third has the other turns. */
enum {
    REFERENCES = 1,
    MISSES,
    BRANCHES,
};

enum {
    READINGS = 10
};

/* Ten readings have nine changes, which are worth six degrees of freedom. */
#define T_OF_ONE_INTERVAL (1.96 + 2.4 / 6 + 4.0 / 36)

static void define_events(struct stream *stream)
{
    stream_event(stream, "cache-references");
    stream_event(stream, "cache-misses");
    stream_event(stream, "branches");
    stream_metric(stream, "within", "", METRIC_NUMBER, "cache-misses / cache-references");
    stream_metric(stream, "across", "", METRIC_NUMBER, "cache-misses / branches");
    stream_metric(stream, "nested", "", METRIC_NUMBER, "100 * across");
    stream_metric(stream, "compared", "", METRIC_NUMBER, "across > 1.1");
}

/* One second, half of which each event is counted. Each reading is `swing` above or below the mean,
 * in turn, and the two groups swing against each other. Each count is `size` billion. */
static const struct snapshot *interval(struct stream *stream, double size, double swing,
                                       unsigned readings)
{
    for (unsigned i = 0; i < readings; i++) {
        for (uint32_t event = REFERENCES; event <= BRANCHES; event++) {
            const double factor = (i + (event == BRANCHES)) % 2 ? 1 + swing : 1 - swing;
            const struct subtotal_record subtotal = {STREAM_CLOCK + event,
                                                     size * 5e8 / readings * factor,
                                                     1000000000 / readings, 500000000 / readings};
            stream_send(stream, (struct record){RECORD_SUBTOTAL, .subtotal = subtotal});
        }
    }
    for (uint32_t event = REFERENCES; event <= BRANCHES; event++)
        stream_total(stream, (struct total_record){STREAM_CLOCK + event, STATUS_OK, size * 1e9,
                                                   size * 5e8, 1000000000, 500000000});
    stream_count(stream, 0, STREAM_CLOCK, 1e9);
    return stream_tick(stream);
}

static const struct snapshot *run(double size, double swing, unsigned readings)
{
    struct stream *stream = stream_create();
    define_events(stream);
    interval(stream, size, swing, readings);
    const struct snapshot *summary = snapshot_retain(stream_end(stream, 0));
    stream_destroy(stream);
    return summary;
}

static double margin_of(const struct snapshot *snapshot, const char *name, enum span span)
{
    const ptrdiff_t metric = snapshot_find_metric(snapshot, name);
    return metric >= 0 ? snapshot->metrics[metric].margin[span]
                       : snapshot->events[snapshot_find_event(snapshot, name)].figures[span].margin;
}

/* Of one interval of size 1: a burst of 2 ms at half the rate, and the chance in counting. */
static const double own_variance = 1e6 * 1e6 + 0.5 * (5e8 + 1) * 4;

/* Each change is 2 * swing * 5e7 raw counts. Half its square, scaled by 2 * 2, is a variance. */
static double shared_variance(double swing, unsigned changes)
{
    return changes * pow(swing * 1e8, 2) / 2 * 4;
}

static void a_ratio_is_tight_within_a_group_and_wide_across_groups(void **state)
{
    define_events(*state);
    const struct snapshot *snapshot = interval(*state, 1, 0.2, READINGS);
    const double shared = shared_variance(0.2, READINGS - 1);
    for (enum span span = 0; span < SPAN_COUNT; span++) {
        assert_figure(margin_of(snapshot, "cache-misses", span),
                      T_OF_ONE_INTERVAL * sqrt(shared + own_variance));
        assert_figure(margin_of(snapshot, "within", span),
                      T_OF_ONE_INTERVAL * sqrt(2 * own_variance) / 1e9);
        const double across = T_OF_ONE_INTERVAL * sqrt(4 * shared + 2 * own_variance) / 1e9;
        assert_figure(margin_of(snapshot, "across", span), across);
        assert_figure(margin_of(snapshot, "nested", span), 100 * across);
        assert_true(isnan(margin_of(snapshot, "compared", span)));
        assert_true(margin_of(snapshot, "task-clock", span) == 0);
        assert_true(margin_of(snapshot, "cpu_percent", span) == 0);
    }
}

static void variances_add_up_over_intervals_until_a_zeroing(void **state)
{
    define_events(*state);
    interval(*state, 1, 0.2, READINGS);
    const struct snapshot *second = interval(*state, 1, 0.2, READINGS);
    const double freedom = 19 * 2.0 / 3;
    assert_figure(margin_of(second, "branches", SPAN_TOTAL),
                  (1.96 + 2.4 / freedom + 4 / (freedom * freedom)) *
                      sqrt(shared_variance(0.2, 19) + 2 * own_variance));
    stream_send(*state, (struct record){.type = RECORD_ZERO});
    const struct snapshot *third = interval(*state, 1, 0.2, READINGS);
    assert_figure(margin_of(third, "across", SPAN_TOTAL),
                  margin_of(second, "across", SPAN_INTERVAL));
}

static void without_enough_subtotals_a_margin_is_unknown(void **state)
{
    define_events(*state);
    const struct snapshot *snapshot = interval(*state, 1, 0, 0);
    assert_true(isnan(margin_of(snapshot, "branches", SPAN_TOTAL)));
    assert_true(isnan(margin_of(snapshot, "within", SPAN_TOTAL)));
    snapshot = interval(*state, 1, 0, READINGS);
    assert_true(margin_of(snapshot, "branches", SPAN_INTERVAL) > 0);
    assert_true(isnan(margin_of(snapshot, "branches", SPAN_TOTAL)));

    /* Once the time that nothing explains is a small share, all of it is allowed for. */
    for (unsigned i = 0; i < 8; i++)
        snapshot = interval(*state, 1, 0, READINGS);
    assert_in_range(margin_of(snapshot, "branches", SPAN_TOTAL), 5e8, 5.001e8);
}

static void ticks_alone_give_the_total_a_margin(void **state)
{
    define_events(*state);
    const struct snapshot *snapshot = NULL;
    for (unsigned i = 0; i < 4; i++)
        snapshot = interval(*state, 1, 0, 1);
    assert_true(isnan(margin_of(snapshot, "branches", SPAN_INTERVAL)));
    assert_figure(margin_of(snapshot, "branches", SPAN_TOTAL), 4.16 * sqrt(4 * own_variance));
}

static void the_mean_of_four_runs_has_half_the_margin(void **state)
{
    (void)state;
    const struct snapshot *one = run(1, 0.2, READINGS);
    struct repeat *repeat = repeat_create();
    for (unsigned i = 0; i < 4; i++)
        repeat_add(repeat, one);
    const struct snapshot *mean = repeat_summary(repeat);
    assert_figure(margin_of(mean, "branches", SPAN_TOTAL),
                  margin_of(one, "branches", SPAN_TOTAL) / 2);
    assert_figure(margin_of(mean, "across", SPAN_TOTAL), margin_of(one, "across", SPAN_TOTAL) / 2);
    assert_true(margin_of(mean, "task-clock", SPAN_TOTAL) == 0);
    snapshot_release(mean);
    snapshot_release(one);
    repeat_destroy(repeat);
}

static void a_change_within_the_margins_is_not_significant(void **state)
{
    (void)state;
    for (unsigned rough = 0; rough < 2; rough++) {
        const struct snapshot *before = run(1, 0.4 * rough, READINGS);
        const struct snapshot *after = run(1.3, 0.4 * rough, READINGS);
        struct diff *diff = diff_runs(before, after);
        assert_int_equal(diff_find(&diff->events, "branches")->significant, !rough);
        diff_free(diff);
        snapshot_release(before);
        snapshot_release(after);
    }
}

static void check_gate(const struct snapshot *summary, const char *formula, bool passes,
                       const char *words)
{
    struct error err;
    struct buffer why = {0};
    struct fail_condition *condition = fail_condition_parse(formula, false, &err);
    assert_int_equal(fail_condition_passes(condition, summary, &why), passes);
    assert_holds(buffer_text(&why), words);
    assert_int_equal(why.size > 0, *words != '\0');
    buffer_free(&why);
    fail_condition_free(condition);
}

static void a_gate_passes_only_if_it_is_false_throughout_the_margins(void **state)
{
    (void)state;
    const struct snapshot *summary = run(1, 0.2, READINGS); /* counts are within 21% */
    check_gate(summary, "branches > 1.22e9", true, "");
    check_gate(summary, "branches > 1.2e9", false,
               "within the margin: branches is 1000000000 +- 2");
    check_gate(summary, "branches > 0.8e9", false, "may be true");
    check_gate(summary, "branches > 0.78e9", false, "' is true");
    check_gate(summary, "-branches < -1.2e9", false, "may be true");
    check_gate(summary, "branches == 1.1e9", false, "may be true");
    check_gate(summary, "1 / (branches - 1.1e9) > 1", false, "may be true");
    check_gate(summary, "within > 1.01", true, "");
    check_gate(summary, "across > 1.01", false, "may be true");
    check_gate(summary, "across > 1.01 && task-clock > 1e9", true, "");
    check_gate(summary, "across > 1.01 || task-clock >= 1e9", false, "' is true");
    snapshot_release(summary);

    summary = run(1, 0, 0);
    check_gate(summary, "across > 1.01", true, "across is an estimate whose margin is unknown");
    check_gate(summary, "across > 0.99", false, "' is true");
    snapshot_release(summary);
}

static void add_samples(struct stream *stream, uint32_t event, const char *frames, unsigned count,
                        uint64_t period)
{
    const struct sample_record sample = {
        .event = event, .stack = stream_stack(stream, frames), .period = period};
    for (unsigned i = 0; i < count; i++)
        stream_send(stream, (struct record){RECORD_SAMPLE, .sample = sample});
    stream_count(stream, 0, event, (double)(count * period));
}

static struct symbol_table profile(struct stream *stream)
{
    return flat_profile_by_function(stream_tick(stream), &(struct query){.window = WINDOW_TOTAL});
}

/* Agresti and Coull's, less the share of the event's occurrences that were sampled. */
static double binomial_margin(double part, double all, double period)
{
    const double share = (part + 2) / (all + 4);
    return 1.96 * sqrt(share * (1 - share) / (all + 4) * (1 - 1 / period));
}

static void a_function_has_binomial_margins(void **state)
{
    const uint32_t events[] = {stream_event(*state, "cycles"), stream_event(*state, "instructions"),
                               stream_event(*state, "page-faults")};
    stream_metric(*state, "ipc", "IPC", METRIC_NUMBER, "instructions / cycles");
    stream_sampling(*state, (struct sampling_record){events, 3, .call_graph = CALL_GRAPH_FP});
    add_samples(*state, events[0], "main;hot", 300, 1000);
    add_samples(*state, events[0], "main", 100, 1000);
    add_samples(*state, events[1], "main;hot", 100, 6000);
    add_samples(*state, events[1], "main", 100, 6000);
    add_samples(*state, events[2], "main;hot", 7, 1);
    struct symbol_table table = profile(*state);
    const struct symbol_row *hot = &table.rows[0];
    const double cycles = binomial_margin(300, 400, 1000);
    const double instructions = binomial_margin(100, 200, 6000);
    assert_figure(hot->self_margin, 100 * cycles);
    assert_figure(table.rows[1].total_margin, 100 * binomial_margin(400, 400, 1000));
    assert_figure(hot->count_margins[1], 400000 * cycles);
    assert_true(hot->count_margins[3] == 0); /* every fault was sampled */
    assert_figure(hot->metrics[0], 2);
    assert_figure(hot->metric_margins[0], 2 * hypot(cycles / 0.75, instructions / 0.5));
    symbol_table_free(&table);
}

static void light_samples_do_not_narrow_a_margin(void **state)
{
    add_samples(*state, STREAM_CLOCK, "hot", 30, 1000000000);
    add_samples(*state, STREAM_CLOCK, "cold", 10, 1000000000);
    add_samples(*state, STREAM_CLOCK, "hot", 1000, 1);
    struct symbol_table table = profile(*state);
    assert_figure(table.rows[0].self_margin, 100 * binomial_margin(30, 40, INFINITY));
    symbol_table_free(&table);
}

static void assert_report_holds(const struct snapshot *snapshot, const char *text)
{
    struct buffer out = {0};
    report_summary(report_format_find("text"), &out, snapshot, &(struct report_options){0});
    assert_holds(buffer_text(&out), text);
    buffer_free(&out);
}

static void the_margin_of_a_percentage_is_in_points(void **state)
{
    define_events(*state);
    stream_metric(*state, "share", "", METRIC_PERCENT, "100 * across");
    assert_report_holds(interval(*state, 1, 0.1, READINGS), " pt");
}

static void thinned_waits_are_marked_as_estimates(void **state)
{
    stream_use_call_graphs(*state, true);
    const uint32_t thread = stream_thread(*state, STREAM_PID, STREAM_PID, "app");
    for (uint32_t count = 1; count <= 2; count++) {
        const struct wait_end_record end = {.thread = thread, .ns = 1000, .count = count};
        stream_wait(*state, thread, "fetch", "pipe", 400000000);
        stream_send(*state, (struct record){RECORD_WAIT_END, .wait_end = end});
        assert_report_holds(stream_tick(*state), count == 1 ? "Waits: 400ms" : "Waits: ~800ms");
    }
}

static void a_row_without_time_has_no_hardware_ratios(void **state)
{
    define_events(*state);
    stream_count(*state, 0, STREAM_CLOCK, 1e9);
    const struct snapshot *snapshot = interval(*state, 1, 0.1, READINGS);
    assert_figure(snapshot_evaluate(snapshot, 1, (double[]){1, 10, 3, 0}, SPAN_TOTAL), 0.3);
    assert_true(isnan(snapshot_evaluate(snapshot, 1, (double[]){0, 10, 3, 0}, SPAN_TOTAL)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(a_ratio_is_tight_within_a_group_and_wide_across_groups),
        STREAM_TEST(variances_add_up_over_intervals_until_a_zeroing),
        STREAM_TEST(without_enough_subtotals_a_margin_is_unknown),
        STREAM_TEST(ticks_alone_give_the_total_a_margin),
        cmocka_unit_test(the_mean_of_four_runs_has_half_the_margin),
        cmocka_unit_test(a_change_within_the_margins_is_not_significant),
        cmocka_unit_test(a_gate_passes_only_if_it_is_false_throughout_the_margins),
        STREAM_TEST(the_margin_of_a_percentage_is_in_points),
        STREAM_TEST(thinned_waits_are_marked_as_estimates),
        STREAM_TEST(a_row_without_time_has_no_hardware_ratios),
        STREAM_TEST(a_function_has_binomial_margins),
        STREAM_TEST(light_samples_do_not_narrow_a_margin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
