/* Which bytes of the terminal's input are left to act as keys. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/os/clock.h"
#include "ui/input/escape_sequence.h"

/* A '|' stands for a pause of a second. */
static void expect_keys(const char *input, const char *keys)
{
    struct escape_sequence sequence = {0};
    struct buffer left = {0};
    uint64_t now = NS_PER_S;
    for (const char *at = input; *at; at++) {
        if (*at == '|')
            now += NS_PER_S;
        else if (*at == '\033' && escape_sequence_begins(&sequence, (uint8_t)at[1], now))
            at++;
        else if (!escape_sequence_continues(&sequence, (uint8_t)*at, now))
            buffer_add(&left, at, 1);
    }
    assert_string_equal(buffer_text(&left), keys);
    buffer_free(&left);
}

static void test_sequences_leave_no_keys(void **state)
{
    (void)state;
    expect_keys("a\033[1;5qb", "ab");
    expect_keys("\033[?2026;2$yb", "b");
    expect_keys("\033Oqb\033O2Pc", "bc");
    expect_keys("\033[[Ab", "b");
    expect_keys("\033[M qzb", "b");
    expect_keys("\033]11;rgb:0000/0000/0000\ab", "b");
    expect_keys("\033P1$r0 q\033\\b", "b");
    expect_keys("\033[1;\033[2qb", "b");
}

static void test_escape_and_the_key_after_it_are_keys(void **state)
{
    (void)state;
    expect_keys("\033", "\033");
    expect_keys("\0333", "\0333");
    expect_keys("\033|[", "\033[");
}

static void test_an_unfinished_sequence_gives_the_keys_back(void **state)
{
    (void)state;
    expect_keys("\033[1;|q", "q");
    expect_keys("\033]title|q", "q");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sequences_leave_no_keys),
        cmocka_unit_test(test_escape_and_the_key_after_it_are_keys),
        cmocka_unit_test(test_an_unfinished_sequence_gives_the_keys_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
