/* The self-test's verdicts, and its check of the counters where none of them counts. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <math.h>

#include "app/selftest/counter_check.h"
#include "tests/support/scripted.h"

static void a_figure_outside_its_bounds_is_wrong(void **state)
{
    (void)state;
    assert_int_equal(outcome_of_count(1000, 1000, 1000).verdict, CHECK_RIGHT);
    assert_int_equal(outcome_of_count(999, 1000, 1002).verdict, CHECK_WRONG);
    assert_int_equal(outcome_of_count(1003, 1000, 1002).verdict, CHECK_WRONG);
    assert_int_equal(outcome_of_estimate(1099, 1000, 0.1).verdict, CHECK_RIGHT);
    assert_int_equal(outcome_of_estimate(899, 1000, 0.1).verdict, CHECK_WRONG);
    assert_int_equal(outcome_of_figure(NAN, 0, 1, 2, "").verdict, CHECK_WRONG);
}

static struct check_outcome check_counters_of(enum scripted_model model)
{
    struct scripted *scripted = scripted_create((struct scripted_options){.model = model});
    struct capabilities caps;
    struct error err;
    assert_true(capabilities_probe(&caps, scripted_machine(scripted), scripted_prober(scripted),
                                   false, &err));
    const struct check_outcome outcome = counter_check(scripted_kernel(scripted), &caps, "cycles");
    assert_int_equal(scripted_usage(scripted).descriptors, 0);
    scripted_destroy(scripted);
    return outcome;
}

static void a_dead_pmu_is_wrong_and_a_missing_one_is_unavailable(void **state)
{
    (void)state;
    const struct check_outcome dead = check_counters_of(SCRIPTED_DEAD_PMU);
    assert_int_equal(dead.verdict, CHECK_WRONG);
    assert_string_equal(dead.note, "dead counters: they open, but count no cycles");
    const struct check_outcome missing = check_counters_of(SCRIPTED_NO_PMU);
    assert_int_equal(missing.verdict, CHECK_UNAVAILABLE);
    assert_string_equal(missing.note, "no hardware counters on this machine");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_figure_outside_its_bounds_is_wrong),
        cmocka_unit_test(a_dead_pmu_is_wrong_and_a_missing_one_is_unavailable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
