/* A launched program's output, played to the terminal once the dashboard has ended. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "app/tty/tty_output_filter.h"
#include "base/alloc.h"
#include "base/buffer.h"

/* However the output is cut into pieces. Returns whether it left the alternate screen on. */
static bool assert_plays(const char *output, const char *expected)
{
    struct tty_filter filter = {0};
    for (size_t piece = 1; piece <= strlen(output); piece = 2 * piece + 1) {
        const int terminal = memfd_create("terminal", 0);
        filter = (struct tty_filter){0};
        for (size_t at = 0; at < strlen(output); at += piece)
            assert_true(
                tty_filter_write(&filter, terminal, output + at, MIN(piece, strlen(output) - at)));
        char played[16384] = {0};
        assert_true(pread(terminal, played, sizeof(played) - 1, 0) >= 0);
        assert_string_equal(played, expected);
        close(terminal);
    }
    return filter.alternate;
}

static void questions_are_left_out(void **state)
{
    (void)state;
    static const char *const questions[] = {
        "\033[6n",           "\033[c",
        "\033[>0c",          "\033[18t",
        "\033[?2026$p",      "\033[>q",
        "\033[?u",           "\033Z",
        "\033]11;?\a",       "\033]52;c;?\033\\",
        "\033[?1;1;0S",      "\033P$qm\033\\",
        "\033P+q544e\033\\", "\033_Gi=1,a=q;AAAA\033\\",
    };
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        char *output = xasprintf("one%s\033[1mtwo%s", questions[i], questions[i]);
        assert_plays(output, "one\033[1mtwo");
        free(output);
    }
    assert_plays("\033]0;cut off\033[6nrest", "\033]0;cut offrest");
}

static void everything_else_is_played(void **state)
{
    (void)state;
    static const char usual[] = "plain n c t \033[38;5;208mcolour\033[m \033]0;why?\a \033[2 q "
                                "\033]8;;file:///a?b\033\\ \033(0 \033\033[u \033[3S\n";
    assert_plays(usual, usual);
    struct buffer picture = {0};
    buffer_add_text(&picture, "\033Pq");
    while (picture.size < 10000)
        buffer_add_text(&picture, "#0~~n$-");
    buffer_add_text(&picture, "\033\\after");
    assert_plays(picture.bytes, picture.bytes);
    buffer_free(&picture);
}

static void the_alternate_screen_is_followed(void **state)
{
    (void)state;
    assert_true(assert_plays("\033[?25;1049h", "\033[?25;1049h"));
    assert_false(assert_plays("\033[?47h\033[?1047l", "\033[?47h\033[?1047l"));
    assert_false(assert_plays("\033[?10490h", "\033[?10490h"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(questions_are_left_out),
        cmocka_unit_test(everything_else_is_played),
        cmocka_unit_test(the_alternate_screen_is_followed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
