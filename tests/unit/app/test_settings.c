#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "app/settings/settings.h"
#include "app/settings/settings_save.h"

static void expect_light_theme(const char *bytes, size_t size)
{
    struct settings settings = {.path = xstrdup("file")};
    struct error err;
    if (!settings_parse(&settings, bytes, size, &err))
        fail_msg("%s", err.cause);
    assert_string_equal(settings_preferences(&settings).theme, "light");
    assert_true(settings_preferences(&settings).hide_idle);
    settings_free(&settings);
}

static void test_files_as_people_save_them(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "theme=light\nhide-idle=yes",
        "\xef\xbb\xbftheme = light\r\nhide-idle = yes\r\n",
        "theme = light\rhide-idle = yes\r",
        "\t THEME \t=  Light  \n\n\nHide_Idle = TRUE\n",
        "# mine\n; too\n[perftop]\ntheme = \"light\" # by day\nhide idle: on\n",
        "theme\xc2\xa0=\xc2\xa0light\nhide-idle = '1'\n# caf\xe9\n\x1a",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        expect_light_theme(texts[i], strlen(texts[i]));

    struct buffer wide = {0};
    buffer_add_text(&wide, "\xff\xfe");
    for (const char *next = texts[0]; *next; next++)
        buffer_add(&wide, (char[]){*next, 0}, 2);
    expect_light_theme(wide.bytes, wide.size);
    buffer_free(&wide);
}

static void test_a_mistake_names_its_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"\r\n\r\nthme = dark", "file, line 3: unknown setting 'thme'; did you mean theme?"},
        {"theme dark", "line 1: 'theme dark' is not a setting"},
        {"#\ntheme = plaid", "line 2: "},
        {"hide-idle = maybe", "write yes or no"},
        {"version = 2\nfuture = 1", "line 1: these settings are of version 2"},
        {"theme = dark\ntheme = light", "line 2: theme is set on line 1 too"},
        {"metric a = 1\nmetric A = 2", "line 2: this name is set on line 1 too"},
        {"metric a = 1 +", "line 1: "},
        {"set a =", "needs a one-word name and a value"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings settings = {.path = xstrdup("file")};
        struct error err;
        assert_false(settings_parse(&settings, cases[i][0], strlen(cases[i][0]), &err));
        char *text = error_text(&err);
        if (!strstr(text, cases[i][1]))
            fail_msg("%s", text);
        free(text);
        settings_free(&settings);
    }
}

static void test_saving_keeps_what_the_user_wrote(void **state)
{
    (void)state;
    static const char old[] = "# mine\r\n"
                              "Theme = dark # at night\r\n"
                              "events = cycles\r\n"
                              "set  Mine = ipc , a\r\n"
                              "metric a = 1\r\n"
                              "metric b = 2\r\n"
                              "Hide_Idle = TRUE";
    const struct settings_update update = {
        .values =
            {[SETTING_THEME] = "light", [SETTING_HIDE_IDLE] = "yes", [SETTING_METRICS] = "os"},
        .metrics = (const char *const[]){"b=3", "c=4"},
        .metric_count = 2,
    };
    struct buffer text = {0};
    struct error err;
    assert_true(settings_merge(&text, "file", old, strlen(old), &update, &err));
    assert_string_equal(text.bytes, "version = 1\n"
                                    "# mine\n"
                                    "theme = light # at night\n"
                                    "set  Mine = ipc , a\n"
                                    "metric a = 1\n"
                                    "metric b = 3\n"
                                    "Hide_Idle = TRUE\n"
                                    "metric c = 4\n"
                                    "metrics = os\n");
    struct buffer again = {0};
    assert_true(settings_merge(&again, "file", text.bytes, text.size, &update, &err));
    assert_string_equal(again.bytes, text.bytes);
    assert_false(
        settings_merge(&again, "file", "version = 2", strlen("version = 2"), &update, &err));
    buffer_free(&text);
    buffer_free(&again);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_files_as_people_save_them),
        cmocka_unit_test(test_a_mistake_names_its_line),
        cmocka_unit_test(test_saving_keeps_what_the_user_wrote),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
