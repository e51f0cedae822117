#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "collect/memory/fault_period.h"
#include "collect/memory/size_trend.h"
#include "collect/memory/stack_tally.h"

#define MB 1e6

static double ramp(double s)
{
    return 5 * MB + 2 * MB * s;
}

static double steps(double s)
{
    return MB * floor(2 * s);
}

static double ramp_after_start_up(double s)
{
    return fmin(s, 0.5) * 400 * MB + 2 * MB * s;
}

static double ramp_under_scratch(double s)
{
    return ramp(s) + (lround(10 * s) % 7 == 3 ? 50 * MB : 0);
}

static double late_ramp(double s)
{
    return 2 * MB * fmax(s - 1.5, 0);
}

static double once(double s)
{
    return 50 * MB * fmin(s, 2);
}

static double sawtooth(double s)
{
    return 20 * MB * fmod(s, 2.05);
}

static struct size_trend trend_over_four_seconds(double (*size)(double))
{
    struct size_history history = {0};
    for (int tenth = 1; tenth <= 40; tenth++)
        size_history_add(&history, tenth / 10.0, size(tenth / 10.0));
    return size_trend_of(&history);
}

static void steady_growth_has_its_rate(void **state)
{
    (void)state;
    double (*const sizes[])(double) = {ramp, steps, ramp_after_start_up, ramp_under_scratch,
                                       late_ramp};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const struct size_trend trend = trend_over_four_seconds(sizes[i]);
        assert_true(trend.steady);
        assert_in_range(trend.bytes_per_s, 1.9 * MB, 2.1 * MB);
    }
}

static void start_up_and_a_sawtooth_are_no_growth(void **state)
{
    (void)state;
    assert_false(trend_over_four_seconds(once).steady);
    assert_false(trend_over_four_seconds(sawtooth).steady);
}

static void one_step_is_no_rise(void **state)
{
    (void)state;
    struct size_history loaded = {0};
    struct size_history leaking = {0};
    for (int tenth = 1; tenth <= 20; tenth++) {
        size_history_add(&loaded, tenth / 10.0, tenth < 8 ? 0.1 * MB : 0.3 * MB);
        size_history_add(&leaking, tenth / 10.0, steps(tenth / 10.0));
        assert_false(size_is_rising(&loaded));
    }
    assert_true(size_is_rising(&leaking));
}

static void a_warm_up_is_no_rise(void **state)
{
    (void)state;
    struct size_history warming = {0};
    for (int tenth = 1; tenth <= 40; tenth++) {
        const double megabytes = tenth < 11 ? 9.5 : tenth < 12 ? 10.7 : tenth < 20 ? 11.6 : 11.65;
        size_history_add(&warming, tenth / 10.0, megabytes * MB);
        assert_false(size_is_rising(&warming));
    }
}

/* The process has the pages from the first number up to the second. */
static bool read_range(void *range, uint64_t block, enum page_state states[static PAGEMAP_BLOCK])
{
    const uint64_t *ends = range;
    for (uint64_t i = 0, page = block * PAGEMAP_BLOCK; i < PAGEMAP_BLOCK; i++, page++)
        states[i] = page >= ends[0] && page < ends[1] ? PAGE_OWN : PAGE_GONE;
    return true;
}

static void touch(struct touched_pages *pages, uint64_t page, double period)
{
    touched_pages_add(
        pages, (struct touched_page){page, pages->all.count, period * getpagesize(), .stack = 1});
}

/* Samples every tenth page from `first` up to `end`. */
static void touch_range(struct touched_pages *pages, uint64_t first, uint64_t end, uint32_t stack)
{
    for (uint64_t page = first; page < end; page += 10) {
        touch(pages, page, 10);
        pages->all.items[pages->all.count - 1].stack = stack;
    }
}

/* In pages. */
static long staying(struct touched_pages *pages, uint64_t first, uint64_t end, double anonymous)
{
    uint64_t range[] = {first, end};
    touched_pages_check(pages, (struct page_reader){read_range, range}, anonymous * getpagesize(),
                        NS_PER_S);
    struct stack_tallies tallies = {0};
    stack_tallies_add(&tallies, pages, NS_PER_S);
    const long bytes = tallies.all->rows.count ? (long)tallies.all->rows.items->bytes : 0;
    stack_tallies_free(&tallies);
    return bytes / getpagesize();
}

static void freed_pages_go_and_moved_pages_stay(void **state)
{
    (void)state;
    struct touched_pages pages = {0};
    touch_range(&pages, 0, 2000, 1);
    assert_int_equal(staying(&pages, 0, 2000, 2500), 2000);
    assert_int_equal(staying(&pages, 0, 1000, 1500), 1000);
    assert_int_equal(staying(&pages, 9000, 10000, 1500), 1000);
    assert_int_equal(staying(&pages, 0, 0, 500), 0);
    touched_pages_free(&pages);
}

/* Stack 2 frees its pages at the same time. */
static void new_pages_move_with_their_buffer(void **state)
{
    (void)state;
    struct touched_pages pages = {0};
    touch_range(&pages, 0, 1000, 1);
    assert_int_equal(staying(&pages, 0, 1000, 1000), 1000);
    touch_range(&pages, 1000, 1500, 1);
    touch_range(&pages, 1500, 1800, 2);
    assert_int_equal(staying(&pages, 9000, 10500, 1500), 1500);
    vec_each (page, &pages.all)
        assert_int_equal(page->stack, 1);
    touched_pages_free(&pages);
}

static void new_pages_that_the_size_does_not_explain_were_freed(void **state)
{
    (void)state;
    struct touched_pages pages = {0};
    touch_range(&pages, 0, 1000, 1);
    assert_int_equal(staying(&pages, 0, 1000, 1000), 1000);
    touch_range(&pages, 1000, 1300, 1);
    assert_int_equal(staying(&pages, 9000, 10000, 1000), 1000);
    touched_pages_free(&pages);
}

/* Stack 1's pages move, and stack 2's are freed. The size does not tell which is which. */
static void a_move_does_not_keep_pages_that_were_freed_with_it(void **state)
{
    (void)state;
    struct touched_pages pages = {0};
    touch_range(&pages, 0, 1000, 1);
    touch_range(&pages, 1000, 1600, 2);
    assert_int_equal(staying(&pages, 0, 1600, 1600), 1000);
    staying(&pages, 9000, 10000, 1000);
    vec_each (page, &pages.all)
        assert_int_not_equal(page->stack, 2);
    touched_pages_free(&pages);
}

static void addresses_that_are_reused_do_not_add_up(void **state)
{
    (void)state;
    struct touched_pages pages = {0};
    for (uint64_t sample = 0; sample < 1000; sample++)
        touch(&pages, sample * 67 % 200, 67);
    assert_in_range(staying(&pages, 0, 200, 200), 200, 2 * 200 + 67);
    touched_pages_free(&pages);
}

/* Stack 2 touches and frees the addresses that stack 1 then takes over. */
static void freed_addresses_belong_to_their_next_user(void **state)
{
    (void)state;
    struct touched_pages pages = {0};
    for (uint64_t end = PAGEMAP_BLOCK; end <= UINT64_C(8) * PAGEMAP_BLOCK; end += PAGEMAP_BLOCK) {
        for (uint64_t page = end - PAGEMAP_BLOCK; page < end; page += 16) {
            touch(&pages, page, 16);
            for (uint64_t ahead = 1; ahead < 5; ahead++) {
                touch(&pages, page + 17 * ahead, 16);
                pages.all.items[pages.all.count - 1].stack = 2;
            }
        }
        staying(&pages, 0, end, (double)end);
    }
    size_t late_samples[3] = {0};
    vec_each (page, &pages.all)
        late_samples[page->stack] += page->page >= UINT64_C(4) * PAGEMAP_BLOCK;
    assert_int_equal(late_samples[1], 4 * PAGEMAP_BLOCK / 16);
    assert_int_equal(late_samples[2], 0);
    touched_pages_free(&pages);
}

static void the_period_follows_the_rate_of_faults(void **state)
{
    (void)state;
    struct fault_period period = {0};
    assert_false(fault_period_review(&period, NS_PER_S));
    assert_true(fault_period_review(&period, 2 * NS_PER_S));
    assert_int_equal(fault_period_now(&period), 1);
    period.samples = 15000;
    assert_true(fault_period_review(&period, 2 * NS_PER_S + 100 * NS_PER_MS));
    assert_int_equal(fault_period_now(&period), 409);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steady_growth_has_its_rate),
        cmocka_unit_test(start_up_and_a_sawtooth_are_no_growth),
        cmocka_unit_test(one_step_is_no_rise),
        cmocka_unit_test(a_warm_up_is_no_rise),
        cmocka_unit_test(freed_pages_go_and_moved_pages_stay),
        cmocka_unit_test(new_pages_move_with_their_buffer),
        cmocka_unit_test(new_pages_that_the_size_does_not_explain_were_freed),
        cmocka_unit_test(a_move_does_not_keep_pages_that_were_freed_with_it),
        cmocka_unit_test(addresses_that_are_reused_do_not_add_up),
        cmocka_unit_test(freed_addresses_belong_to_their_next_user),
        cmocka_unit_test(the_period_follows_the_rate_of_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
