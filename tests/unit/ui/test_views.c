/* Moving between views, also with a table that has more of them than there are digits. */
#include <locale.h>
#include <string.h>

#include "tests/support/screen.h"
#include "ui/views/views.h"

enum {
    TABS_ROW = 1,
    MOST_ROWS = 32,
};

static const struct view added[] = {
    {"Syscalls", '0', .pane = &functions_pane},
    {"Memory", .pane = &threads_pane},
    {"Interrupts", .pane = &threads_pane},
    {"Locks", .pane = &functions_pane},
    {0},
};

static struct fixture *with_added_views(struct fixture *fixture)
{
    static struct view table[MOST_ROWS];
    size_t count = 0;
    for (; views[count].title; count++)
        table[count] = views[count];
    assert_true(count + COUNT_OF(added) <= MOST_ROWS);
    memcpy(&table[count], added, sizeof(added));
    fixture->display.state.views = table;
    state_go_to(&fixture->display.state, table);
    return fixture;
}

static void expect_view(struct fixture *fixture, const char *title)
{
    assert_string_equal(fixture->display.state.location.view->title, title);
    assert_int_equal(row_with(fixture, title), TABS_ROW);
}

static void click_tab(struct fixture *fixture, const char *title)
{
    assert_int_equal(row_with(fixture, title), TABS_ROW);
    const char *tabs = strchr(screen(fixture), '\n') + 1;
    char *before = xstrndup(tabs, (size_t)(strstr(tabs, title) - tabs));
    press(fixture, CODE_CLICK, canvas_measure(&fixture->display.canvas, before), TABS_ROW);
    free(before);
}

static void test_the_digits_open_their_views(void **state)
{
    static const char *const titles[] = {"Overview", "Threads", "Functions", "Tree",  "Flame",
                                         "Waits",    "Data",    "Events",    "Output"};
    struct fixture *fixture = *state;
    for (uint32_t i = 0; i < COUNT_OF(titles); i++) {
        press(fixture, '1' + i, 0, 0);
        assert_string_equal(fixture->display.state.location.view->title, titles[i]);
    }
}

static void test_stepping_skips_views_without_a_tab(void **state)
{
    type(*state, "(");
    expect_view(*state, "Events");
    type(*state, ")");
    expect_view(*state, "Overview");
    type(*state, "3c)");
    expect_view(*state, "Tree");
}

static void test_keys_reach_views_past_the_digits(void **state)
{
    struct fixture *fixture = with_added_views(*state);
    type(fixture, "0");
    expect_view(fixture, "Syscalls");
    expect(fixture, "parse_row|app");
    type(fixture, ")");
    expect_view(fixture, "Memory");
    expect(fixture, "101|writer");
    type(fixture, ")))");
    expect_view(fixture, "Overview");
    type(fixture, "(?");
    expect_view(fixture, "Locks");
    expect(fixture, "0|Syscalls: calls, by file");
}

static void test_clicks_reach_every_tab_at_80_columns(void **state)
{
    static const char *const there_and_back[] = {
        "Events", "Syscalls", "Memory", "Interrupts", "Locks",     "Interrupts", "Memory",
        "Events", "Data",     "Waits",  "Flame",      "Functions", "Overview"};
    struct fixture *fixture = with_added_views(*state);
    expect_no(fixture, "Locks");
    for (size_t i = 0; i < COUNT_OF(there_and_back); i++) {
        click_tab(fixture, there_and_back[i]);
        expect_view(fixture, there_and_back[i]);
    }
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        TEST(test_the_digits_open_their_views, with_everything),
        TEST(test_stepping_skips_views_without_a_tab, with_everything),
        TEST(test_keys_reach_views_past_the_digits, with_everything),
        TEST(test_clicks_reach_every_tab_at_80_columns, with_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
