#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/text/text.h"
#include "collect/coverage_notices.h"

enum {
    TEXT_SIZE = 256
};

static void keep_notice(void *text, const struct record *record)
{
    if (strcmp(record->notice.key, "rate") == 0)
        text_copy(text, TEXT_SIZE, record->notice.text ? record->notice.text : "");
}

/* The notice after one second of CPU time. */
static void expect_notice(uint64_t period_ns, double taken, uint64_t lost, const char *expected)
{
    char text[TEXT_SIZE] = "";
    struct target_state target = {.scope = SCOPE_CPUS, .notices.sink = {keep_notice, text}};
    const struct thread_coverage coverage = {
        .period_ns = period_ns, .due_samples = 1e9 / (double)period_ns, .taken_samples = taken};
    notice_shortfalls(&target, &(struct tick_record){.lost = lost}, coverage,
                      &(struct sample_yield){0});
    assert_string_equal(text, expected);
    notices_free(&target.notices);
}

static void test_a_rate_that_is_not_reached_is_told(void **state)
{
    (void)state;
    expect_notice(10000, 40000, 0,
                  "sampling reaches about 40 kHz of the 100 kHz asked for; sample less often "
                  "(-F or -c)");
}

static void test_other_shortfalls_are_not_blamed_on_the_rate(void **state)
{
    (void)state;
    expect_notice(10000, 94000, 0, "");
    expect_notice(10000, 40000, 60000, "");
    expect_notice(1000000, 400, 0, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_rate_that_is_not_reached_is_told),
        cmocka_unit_test(test_other_shortfalls_are_not_blamed_on_the_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
