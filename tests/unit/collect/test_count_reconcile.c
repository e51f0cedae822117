#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "base/alloc.h"
#include "base/map.h"
#include "collect/counting/count_reconcile.h"

#define SECOND UINT64_C(1000000000)
#define assert_count(actual, expected) assert_int_equal((int64_t)(actual), (int64_t)(expected))

static struct scaled_total scale_once(struct counter_value inherited, struct scaled_row *rows,
                                      size_t count)
{
    double carry = 0;
    return scale_event_counts(
        &(struct scaling_input){.inherited = inherited, .rows = rows, .row_count = count}, &carry);
}

static void both_copies_fit(void **state)
{
    (void)state;
    struct scaled_row rows[] = {{{600, SECOND, SECOND}, true, 0}};
    const struct scaled_total total =
        scale_once((struct counter_value){1000, 2 * SECOND, 2 * SECOND}, rows, 1);
    assert_count(total.count, 1000);
    assert_count(rows[0].count, 600);
    assert_int_equal(total.value.running, total.value.enabled);
}

static void pinned_rows_displace_the_inherited(void **state)
{
    (void)state;
    struct scaled_row rows[] = {{{600, SECOND, SECOND}, true, 0}};
    const struct scaled_total total =
        scale_once((struct counter_value){7, 2 * SECOND, SECOND}, rows, 1);
    assert_count(total.count, 607);
    assert_count(rows[0].count, 600);
    assert_int_equal(total.value.running, 2 * SECOND);
}

static void the_clock_tells_lost_enabled_time_from_an_overlap(void **state)
{
    (void)state;
    double carry = 0;
    struct scaled_row row = {{600, SECOND, SECOND}, true, 0};
    struct scaling_input input = {.inherited = {7, 3 * SECOND / 2, SECOND},
                                  .rows = &row,
                                  .row_count = 1,
                                  .ran_ns = 2 * SECOND};
    const struct scaled_total displaced = scale_event_counts(&input, &carry);
    assert_count(displaced.count, 607);
    assert_int_equal(displaced.value.running, displaced.value.enabled);
    input.ran_ns = input.inherited.enabled;
    const struct scaled_total overlapped = scale_event_counts(&input, &carry);
    assert_true(overlapped.value.running < overlapped.value.enabled);
}

static void a_thread_that_exits_while_waiting_its_turn_is_still_scaled(void **state)
{
    (void)state;
    double carry = 0;
    struct scaled_row row = {{250, SECOND, SECOND / 4}, true, 0};
    const struct scaling_input input = {
        .inherited = {250, SECOND / 4, SECOND / 4}, .rows = &row, .row_count = 1, .ran_ns = SECOND};
    const struct scaled_total total = scale_event_counts(&input, &carry);
    assert_count(total.count, 1000);
    assert_int_equal(total.value.running, total.value.enabled / 2);
}

static void multiplexed_copies_pool_their_time(void **state)
{
    (void)state;
    struct scaled_row rows[] = {{{240, SECOND, SECOND / 4}, true, 0}};
    const struct scaled_total total =
        scale_once((struct counter_value){260, SECOND, SECOND / 4}, rows, 1);
    assert_count(total.count, 1000);
    assert_count(rows[0].count, 1000);
    assert_int_equal(total.value.raw, 500);
    assert_int_equal(total.value.running, SECOND / 2);
}

static void exact_rows_stay_exact_beside_a_multiplexed_inherited(void **state)
{
    (void)state;
    struct scaled_row rows[] = {{{600, SECOND, SECOND}, true, 0}};
    const struct scaled_total total =
        scale_once((struct counter_value){50, 2 * SECOND, SECOND / 2}, rows, 1);
    assert_count(rows[0].count, 600);
    assert_count(total.count, 700);
    assert_int_equal(total.value.running, 3 * SECOND / 2);
}

static void each_row_is_scaled_by_its_own_times(void **state)
{
    (void)state;
    struct scaled_row rows[] = {{{100, SECOND, SECOND / 2}, false, 0},
                                {{100, SECOND, SECOND / 10}, false, 0}};
    assert_count(scale_once((struct counter_value){0}, rows, COUNT_OF(rows)).count, 1200);
    assert_count(rows[0].count, 200);
    assert_count(rows[1].count, 1000);
}

static void never_running_is_no_count_and_sleeping_is_zero(void **state)
{
    (void)state;
    struct scaled_row rows[] = {{{0, SECOND, 0}, true, 0}};
    assert_true(isnan(scale_once((struct counter_value){0, SECOND, 0}, rows, 1).count));
    assert_true(isnan(rows[0].count));
    rows[0].value.enabled = 0;
    assert_true(scale_once((struct counter_value){0}, rows, 1).count == 0);
    assert_true(rows[0].count == 0);
}

static void only_a_lone_row_without_a_turn_takes_the_inherited_count(void **state)
{
    (void)state;
    struct scaled_row rows[] = {{{0, SECOND, 0}, true, 0}};
    scale_once((struct counter_value){500, SECOND, SECOND / 2}, rows, 1);
    assert_count(rows[0].count, 1000);
    scale_once((struct counter_value){500, 2 * SECOND, SECOND}, rows, 1);
    assert_true(isnan(rows[0].count));
    rows[0].value.running = SECOND / 100;
    scale_once((struct counter_value){490, SECOND, SECOND / 100 * 49}, rows, 1);
    assert_count(rows[0].count, 980);
}

static void a_row_that_ran_ahead_is_taken_back(void **state)
{
    (void)state;
    double carry = 0;
    struct scaled_row row = {{105, SECOND, SECOND}, true, 0};
    struct scaling_input input = {.inherited = {100, SECOND, SECOND}, .rows = &row, .row_count = 1};
    assert_count(scale_event_counts(&input, &carry).count, 105);
    row.value.raw = 95;
    assert_count(scale_event_counts(&input, &carry).count, 95);
}

static void core_types_share_one_enabled_time(void **state)
{
    (void)state;
    struct counter_value whole = {0};
    counter_value_join(&whole, (struct counter_value){700, SECOND, SECOND / 4});
    counter_value_join(&whole, (struct counter_value){300, SECOND, 3 * SECOND / 4});
    assert_count(counter_value_scaled(whole), 1000);

    double carry = 0;
    const struct scaling_input one_type = {.inherited = {700, SECOND, SECOND / 4},
                                           .unscaled = true};
    assert_count(scale_event_counts(&one_type, &carry).count, 700);
}

static struct counter_value random_reading(uint64_t *seed, uint64_t most_ns)
{
    const uint64_t enabled = hash_number(++*seed) % most_ns;
    const uint64_t choices[] = {0, enabled, hash_number(++*seed) % (enabled + 1)};
    const uint64_t running = choices[hash_number(++*seed) % COUNT_OF(choices)];
    return (struct counter_value){running ? hash_number(++*seed) % 1000000 : 0, enabled, running};
}

static void the_total_is_never_below_its_rows(void **state)
{
    (void)state;
    uint64_t seed = 1;
    double carry = 0;
    for (int round = 0; round < 20000; round++) {
        struct scaled_row rows[3];
        for (size_t i = 0; i < COUNT_OF(rows); i++)
            rows[i] =
                (struct scaled_row){random_reading(&seed, SECOND), hash_number(++seed) % 4 != 0, 0};
        const struct scaling_input input = {.inherited = random_reading(&seed, 3 * SECOND),
                                            .rows = rows,
                                            .row_count = COUNT_OF(rows)};
        const struct scaled_total total = scale_event_counts(&input, &carry);
        double sum = 0;
        for (size_t i = 0; i < COUNT_OF(rows); i++)
            sum += fmax(rows[i].count, 0);
        assert_true(isnan(total.count) ||
                    (total.count >= sum && total.count == floor(total.count)));
        assert_true(total.value.running <= total.value.enabled);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_copies_fit),
        cmocka_unit_test(pinned_rows_displace_the_inherited),
        cmocka_unit_test(the_clock_tells_lost_enabled_time_from_an_overlap),
        cmocka_unit_test(a_thread_that_exits_while_waiting_its_turn_is_still_scaled),
        cmocka_unit_test(multiplexed_copies_pool_their_time),
        cmocka_unit_test(exact_rows_stay_exact_beside_a_multiplexed_inherited),
        cmocka_unit_test(each_row_is_scaled_by_its_own_times),
        cmocka_unit_test(never_running_is_no_count_and_sleeping_is_zero),
        cmocka_unit_test(only_a_lone_row_without_a_turn_takes_the_inherited_count),
        cmocka_unit_test(a_row_that_ran_ahead_is_taken_back),
        cmocka_unit_test(core_types_share_one_enabled_time),
        cmocka_unit_test(the_total_is_never_below_its_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
