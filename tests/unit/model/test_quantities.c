/* The figures in the sentences of a reading. */
#include "model/diagnose/phrases/quantities.h"
#include "report/format_units.h"
#include "tests/support/stream_test.h"

static void a_size_has_the_same_figure_in_a_sentence_and_in_a_table(void **state)
{
    (void)state;
    static const struct {
        double bytes;
        const char *sentence;
        const char *table;
    } cases[] = {
        {300 << 10, "300 KiB", "300K"},
        {1023 << 10, "1.0 MiB", "1.00M"},
        {155 << 20, "155 MiB", "155M"},
        {3 << 29, "1.5 GiB", "1.50G"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        phrase_bytes(&out, cases[i].bytes);
        assert_string_equal(buffer_text(&out), cases[i].sentence);
        const struct figure figure = format_bytes(cases[i].bytes);
        assert_string_equal(figure.text, cases[i].table);
        buffer_free(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_size_has_the_same_figure_in_a_sentence_and_in_a_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
