/* The order of the process picker. */
#include <locale.h>

#include "tests/support/screen.h"
#include "ui/dialogs/process_picker.h"

static const struct ui_process *list_processes(void *context, pid_t pid, size_t *count)
{
    static const struct ui_process processes[] = {
        {1, 0, "root", "/sbin/init", 0, .state = 'S', .permitted = true},
        {31, 30, "db", "postgres: checkpointer", 0, .state = 'S', .permitted = true},
        {32, 30, "db", "postgres: shop [local] UPDATE", 40, .state = 'R', .permitted = true},
        {20, 1, "me", "gzip big", 60, .state = 'R', .permitted = true},
        {30, 1, "db", "/usr/lib/postgresql/bin/postgres -D data", 1, .state = 'S',
         .permitted = true},
        {33, 30, "db", "postgres: shop [local] SELECT", 45, .state = 'R', .permitted = true},
    };
    (void)context;
    (void)pid;
    *count = COUNT_OF(processes);
    return processes;
}

static void test_a_server_leads_its_workers(void **state)
{
    static const char *const rows[] = {
        "30|1.0%|86.0%|postgres -D data", "33|45.0%|╰ postgres", "32|40.0%|╰ postgres",
        "31|╰ postgres: checkpointer",    "20|60.0%|gzip",       "init"};
    struct fixture *fixture = *state;
    const struct ui_backend backend = {.processes = list_processes};
    pid_t picked = 0;
    bool changed = false;
    display_free(&fixture->display);
    display_init(&fixture->display, &(struct ui_options){0}, 256, true);
    struct dialog *picker = process_picker_open(&backend, &picked);
    display_set_dialog(&fixture->display, picker);
    picker->kind->work(picker, &changed);
    for (int i = 0; i < (int)COUNT_OF(rows); i++)
        assert_int_equal(row_with(fixture, rows[i]), row_with(fixture, "PID|COMMAND") + 1 + i);
    expect(fixture, "its 3 workers");
    type(fixture, "\r");
    assert_int_equal(picked, 30);
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {TEST(test_a_server_leads_its_workers, with_counters)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
