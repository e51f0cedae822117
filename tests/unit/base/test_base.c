#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/map.h"
#include "base/os/cpuset.h"
#include "base/text/text.h"

static void a_map_agrees_with_an_array(void **state)
{
    (void)state;
    uint64_t model[300] = {0};
    struct map map = {0};
    for (uint64_t step = 0; step < 100000; step++) {
        const uint64_t key = hash_number(step) % COUNT_OF(model);
        assert_int_equal(map_get(&map, key), model[key]);
        model[key] = hash_number(~step) % 3;
        map_put(&map, key, model[key]);
    }
    size_t present = 0;
    for (size_t key = 0; key < COUNT_OF(model); key++)
        present += model[key] != 0;
    assert_int_equal(map.count, present);
    map_each (slot, &map) {
        assert_int_equal(slot->number, model[slot->key]);
        present--;
    }
    assert_int_equal(present, 0);
    map_free(&map);
}

static void a_buffer_formats_any_length(void **state)
{
    (void)state;
    for (int width = 1; width < 300; width++) {
        struct buffer buffer = {0};
        buffer_add_text(&buffer, "<");
        buffer_printf(&buffer, "%*d", width, 7);
        assert_int_equal(strlen(buffer_text(&buffer)), width + 1);
        assert_int_equal(buffer.size, width + 1);
        assert_int_equal(buffer.bytes[width], '7');
        buffer_free(&buffer);
    }
}

static void names_become_printable_text(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"na\xc3\xafve \xf0\x9f\x94\xa5", "na\xc3\xafve \xf0\x9f\x94\xa5"},
        {"a\x1b[2J\n", "a?[2J?"},
        {"\xc2\x9b", "?"},
        {"cut \xe6\x97", "cut \xef\xbf\xbd"},
        {"\xed\xa0\x80", "\xef\xbf\xbd"},
        {"\xc0\xaf", "\xef\xbf\xbd\xef\xbf\xbd"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        text_add_printable(&out, cases[i][0]);
        assert_string_equal(buffer_text(&out), cases[i][1]);
        buffer_free(&out);
    }
}

static void cpu_lists_read_as_in_sysfs(void **state)
{
    (void)state;
    struct cpuset set;
    assert_true(cpuset_parse(&set, "0-2, 63-64,4095\n"));
    assert_int_equal(cpuset_count(&set), 6);
    assert_int_equal(cpuset_next(&set, 2), 63);
    assert_int_equal(cpuset_next(&set, 64), 4095);
    assert_int_equal(cpuset_next(&set, 4095), -1);
    static const char *const bad[] = {
        "4096", "3-1", "a", "1-", "-1", "1;2", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(cpuset_parse(&set, bad[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(a_buffer_formats_any_length),
        cmocka_unit_test(names_become_printable_text),
        cmocka_unit_test(cpu_lists_read_as_in_sysfs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
