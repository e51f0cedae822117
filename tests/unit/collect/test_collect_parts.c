/* The collector's small parts: the schedule, the queue, wait reasons, the stack table and /proc's
 * stat line. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/os/clock.h"
#include "collect/analyser/analyser_queue.h"
#include "collect/analyser/emit_symbols.h"
#include "collect/schedule.h"
#include "collect/waits/wait_classifier.h"
#include "target/proc.h"

static void expect_ticks(struct schedule schedule, const uint64_t *ms, size_t count)
{
    schedule_start(&schedule, NS_PER_S);
    for (size_t i = 0; i < count; i++) {
        const uint64_t next = schedule_next(&schedule);
        assert_int_equal(next, NS_PER_S + ms[i] * NS_PER_MS);
        assert_int_equal(schedule_take(&schedule, next), i == count - 1);
    }
}

static void early_ticks_do_not_count_as_iterations(void **state)
{
    (void)state;
    static const uint64_t ms[] = {50, 200, 500, 60000, 120000};
    expect_ticks((struct schedule){.delay_ns = 60 * NS_PER_S, .iterations = 2, .early_ticks = true},
                 ms, COUNT_OF(ms));
}

static void a_duration_cuts_the_last_interval_short(void **state)
{
    (void)state;
    static const uint64_t ms[] = {1000, 2000, 2500};
    expect_ticks((struct schedule){.delay_ns = NS_PER_S, .duration_ns = 2500 * NS_PER_MS}, ms,
                 COUNT_OF(ms));
    expect_ticks((struct schedule){.delay_ns = NS_PER_S, .duration_ns = 2 * NS_PER_S}, ms, 2);
}

static void missed_ticks_are_not_made_up_for(void **state)
{
    (void)state;
    struct schedule schedule = {.delay_ns = NS_PER_S, .iterations = 2};
    schedule_start(&schedule, 0);
    assert_false(schedule_take(&schedule, 5500 * NS_PER_MS));
    assert_int_equal(schedule_next(&schedule), 6 * NS_PER_S);
}

static void a_backlog_trims_stacks_before_it_sheds_samples(void **state)
{
    (void)state;
    static const uint8_t stack[32 << 10] = {1};
    struct analyser_queue *queue = queue_create();
    size_t whole = 0;
    size_t added = 0;
    for (; queue_pressure(queue) < QUEUE_SHED; added++) {
        struct stack_capture *capture = &queue_add(queue, QUEUE_SAMPLE)->sample.capture;
        *capture =
            (struct stack_capture){.ip = added, .memory = stack, .memory_size = sizeof(stack)};
        queue_copy_capture(queue, capture);
        whole += capture->memory_size == sizeof(stack);
        queue_flush_if_due(queue);
    }
    assert_in_range(whole, 900, 1024);
    assert_true(added > 10 * whole);
    queue_close(queue);
    size_t taken = 0;
    for (const struct queue_item *item; (item = queue_take(queue));)
        for (; item; item = item->next) {
            assert_int_equal(item->sample.capture.ip, taken++);
            assert_int_equal(item->sample.capture.memory[0], 1);
        }
    assert_int_equal(taken, added);
    assert_int_equal(queue_pressure(queue), QUEUE_EASY);
    queue_destroy(queue);
}

static void whole_function_names_give_the_reason(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"futex_wait_queue", "futex"},
        {"futex_do_wait", "futex"},
        {"do_nanosleep", "sleep"},
        {"clock_nanosleep@GLIBC_2.17", "sleep"},
        {"anon_pipe_read", "pipe"},
        {"unix_stream_data_wait", "socket"},
        {"recv", "socket"},
        {"__libc_recv", "socket"},
        {"folio_wait_bit_common", "disk"},
        {"ep_poll", "poll"},
        {"do_poll.constprop.0", "poll"},
        {"__x64_sys_poll", "poll"},
        {"__GI___poll", "poll"},
        {"poll", "poll"},
        {"select", "poll"},
        {"do_wait", "child"},
        {"do_wait_intr_irq", "event"},
        {"timerfd_read_iter", "event"},
        {"keep_polling", "other"},
        {"do_selection", "other"},
        {"cabinet_open", "other"},
        {"__schedule", "other"},
        {"", "other"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(wait_reason_name(wait_reason_of(cases[i][0])), cases[i][1]);
}

static void keep_last_stacks(void *context, const struct record *record)
{
    struct stack_record *last = context;
    if (record->type == RECORD_STACK) {
        last[0] = last[1];
        last[1] = record->stack;
    }
}

static void a_full_stack_table_marks_new_stacks_as_truncated(void **state)
{
    (void)state;
    struct stack_record last[2] = {0};
    struct emitted_symbols emitted = {.sink = {keep_last_stacks, last},
                                      .symbolizer = symbolizer_create()};
    const struct code_function *user = symbolizer_locate(emitted.symbolizer, 0, 0, false).function;
    const struct code_function *kernel = symbolizer_locate(emitted.symbolizer, 0, 0, true).function;
    assert_ptr_not_equal(user, kernel);
    const struct code_function **deep = xcalloc(STACK_NODES_MOST, sizeof(void *));
    for (size_t i = 0; i < STACK_NODES_MOST; i++)
        deep[i] = user;
    assert_int_equal(emit_stack(&emitted, deep, STACK_NODES_MOST), STACK_NODES_MOST);
    assert_int_equal(emit_stack(&emitted, deep, 3), 3);
    assert_false(emitted.truncated);

    deep[0] = kernel;
    assert_int_equal(emit_stack(&emitted, deep, 3), STACK_NODES_MOST + 2);
    assert_true(emitted.truncated);
    assert_string_equal(symbolizer_function(emitted.symbolizer, last[0].function)->name,
                        "[truncated]");
    assert_int_equal(last[1].caller, last[0].id);
    assert_int_equal(last[1].function, kernel->id);
    assert_int_equal(emit_stack(&emitted, deep, 9), STACK_NODES_MOST + 2);
    free(deep);
    emitted_symbols_free(&emitted);
    symbolizer_destroy(emitted.symbolizer);
}

static void a_name_may_look_like_the_rest_of_a_stat_line(void **state)
{
    (void)state;
    struct proc_stat stat;
    assert_true(proc_parse_stat(
        "7 (a) R 1\n(b) S 5 7 7 0 -1 4 0 0 0 0 200 100 0 0 20 0 3 0 900 4096 2 9", &stat));
    assert_string_equal(stat.name, "a) R 1\n(b");
    assert_int_equal(stat.state, 'S');
    assert_int_equal(stat.parent, 5);
    assert_int_equal(stat.threads, 3);
    assert_int_equal(stat.user_ns, 2 * NS_PER_S);
    assert_true(stat.exiting);
    assert_false(proc_parse_stat("7 (cut) S 5 7", &stat));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(early_ticks_do_not_count_as_iterations),
        cmocka_unit_test(a_duration_cuts_the_last_interval_short),
        cmocka_unit_test(missed_ticks_are_not_made_up_for),
        cmocka_unit_test(a_backlog_trims_stacks_before_it_sheds_samples),
        cmocka_unit_test(whole_function_names_give_the_reason),
        cmocka_unit_test(a_full_stack_table_marks_new_stacks_as_truncated),
        cmocka_unit_test(a_name_may_look_like_the_rest_of_a_stat_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
