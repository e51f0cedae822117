#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/os/clock.h"
#include "collect/budget/cost_estimate.h"

/* The first quarter of each period of `period_ns` is one phase of a program. Returns the weight of
 * the samples in it, and of all, as shares of the time. Every edge comes `late_ns` late. */
static void sample_phases(uint64_t period_ns, uint64_t late_ns, double *quarter, double *whole)
{
    const uint64_t step_ns = 50 * NS_PER_US;
    struct duty_cycle cycle = {.cycle_ns = 40 * NS_PER_MS, .stretch = 1};
    uint64_t now = NS_PER_S;
    *quarter = *whole = 0;
    duty_set(&cycle, 0.05, now);
    for (int window = 0; window < 20000; window++) {
        duty_turn(&cycle, now = cycle.due_ns + late_ns);
        for (uint64_t time = cycle.opened_ns + step_ns / 2; time < now; time += step_ns) {
            const double ns = duty_weight(&cycle, time, now) * (double)step_ns;
            *whole += ns;
            *quarter += time % period_ns < period_ns / 4 ? ns : 0;
        }
        assert_true(duty_weight(&cycle, now + 1, now + 2) == 0);
        duty_turn(&cycle, now = cycle.due_ns + late_ns);
    }
    *quarter /= (double)(now - NS_PER_S);
    *whole /= (double)(now - NS_PER_S);
}

static void windows_stand_for_the_whole_time(void **state)
{
    (void)state;
    static const uint64_t periods_ms[] = {1, 20, 40, 80};
    for (size_t i = 0; i < COUNT_OF(periods_ms); i++)
        for (uint64_t late_ms = 0; late_ms <= 7; late_ms += 7) {
            double quarter = 0;
            double whole = 0;
            sample_phases(periods_ms[i] * NS_PER_MS, late_ms * NS_PER_MS, &quarter, &whole);
            assert_float_equal(whole, 1, 0.01);
            assert_float_equal(quarter, 0.25, 0.015);
        }
}

static size_t source_of(enum event_set_kind kind)
{
    struct event_set_config config = {.kind = kind, .ring_set = RINGS_SAMPLES};
    config.group.members[0].part.attr =
        (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK};
    return cost_source_of(&config);
}

static void a_cheap_source_leaves_its_share_to_a_dear_one(void **state)
{
    (void)state;
    struct cost_estimate estimate = {0};
    double duties[COST_SOURCES_MOST];
    estimate.sources[source_of(SET_COUNTERS)].switching = 0.01;
    estimate.sources[source_of(SET_SAMPLER)].recording = 0.01;
    estimate.sources[source_of(SET_BLOCKS)].recording = 0.60;
    cost_share_out(&estimate, 0.05, duties);
    assert_true(duties[source_of(SET_COUNTERS)] >= 1);
    assert_true(duties[source_of(SET_SAMPLER)] >= 1);
    assert_float_equal(duties[source_of(SET_BLOCKS)], (0.03 / 0.60), 1e-6);

    /* Counting is never thinned, and does not take all from the rest. */
    estimate.sources[source_of(SET_COUNTERS)].switching = 0.50;
    cost_share_out(&estimate, 0.05, duties);
    assert_true(duties[source_of(SET_COUNTERS)] >= 1);
    assert_float_equal(duties[source_of(SET_BLOCKS)], (0.01 / 0.60), 1e-6);
}

static void samples_are_not_crowded_out(void **state)
{
    (void)state;
    struct cost_estimate estimate = {0};
    double duties[COST_SOURCES_MOST];
    estimate.sources[source_of(SET_COUNTERS)].fixed = 0.04;
    estimate.sources[source_of(SET_SAMPLER)].recording = 0.03;
    estimate.sources[source_of(SET_BLOCKS)].recording = 0.60;
    cost_share_out(&estimate, 0.05, duties);
    assert_float_equal(duties[source_of(SET_SAMPLER)], (0.02 / 0.03), 1e-6);
}

static double cost_of_recording(uint64_t records)
{
    const struct duty_cycle cycle = {.duty = 0.05};
    struct event_set timer = {.config = {.kind = SET_SAMPLER, .boost = 20}, .cycle = &cycle};
    timer.config.group.members[0].part.attr =
        (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                 .config = PERF_COUNT_SW_CPU_CLOCK,
                                 .sample_period = NS_PER_MS / 20};
    timer.records = records;
    struct target_state target = {0};
    vec_push(&target.sets.all, &timer);
    const struct cost_inputs inputs = {.load.running_s = 1, .seconds = 1};
    const struct cost_estimate estimate = cost_estimate(&target, &inputs);
    vec_free(&target.sets.all);
    return estimate.sources[source_of(SET_SAMPLER)].recording;
}

static void windows_that_close_late_do_not_make_samples_seem_dearer(void **state)
{
    (void)state;
    assert_float_equal(cost_of_recording(1000), 0.02, 0.001);
    assert_float_equal(cost_of_recording(8000), 0.02, 0.001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_stand_for_the_whole_time),
        cmocka_unit_test(a_cheap_source_leaves_its_share_to_a_dear_one),
        cmocka_unit_test(samples_are_not_crowded_out),
        cmocka_unit_test(windows_that_close_late_do_not_make_samples_seem_dearer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
