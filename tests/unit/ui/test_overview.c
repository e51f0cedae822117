/* What the first screen gives room to, and that no line loses its point at 80x24. */
#include <locale.h>
#include <string.h>

#include "tests/support/screen.h"
#include "ui/term/child_terminal.h"

enum {
    TABS_ROW = 1,
    READING_ROW = 2,
};

static struct stream *stream_of(struct fixture *fixture)
{
    return showcase_stream(fixture->showcase);
}

static void add_notice(struct fixture *fixture, const char *key, const char *text)
{
    stream_send(stream_of(fixture), (struct record){RECORD_NOTICE, .notice = {key, text}});
}

static void tick_alone(struct fixture *fixture)
{
    display_take_snapshot(&fixture->display, stream_tick(stream_of(fixture)));
}

static void test_the_reading_comes_first_and_whole(void **state)
{
    struct fixture *fixture = *state;
    stream_samples(stream_of(fixture), 1, "main;a_function_whose_name_fills_a_line_by_itself",
                   9000);
    tick(fixture, 0.5);
    assert_int_equal(row_with(fixture, "•"), READING_ROW);
    assert_in_range(row_with(fixture, "by_itself"), READING_ROW, row_with(fixture, "Try:") - 1);
    assert_true(row_with(fixture, "Try:") < row_with(fixture, "IPC 1.50"));
}

static void test_the_readings_of_threads_wrap(void **state)
{
    struct fixture *fixture = *state;
    stream_samples(stream_of(fixture), 1, "main;a_function_whose_name_fills_a_line_by_itself",
                   9000);
    tick(fixture, 0.5);
    type(fixture, "2\t");
    assert_true(row_with(fixture, "by_itself") > row_with(fixture, "LIMIT|EVIDENCE"));
    type(fixture, "\r");
    expect(fixture, "Functions in ");
}

static void test_an_unwatched_interval_is_not_called_empty(void **state)
{
    struct fixture *fixture = *state;
    stream_sampling(stream_of(fixture),
                    (struct sampling_record){.automatic = evidence_bit(EVIDENCE_SYSCALLS)});
    tick(fixture, 0.5);
    type(fixture, "0");
    expect(fixture, "No system calls were seen");
    stream_sampling(stream_of(fixture), (struct sampling_record){0});
    tick(fixture, 0.5);
    expect(fixture, "Not watched in this interval");
}

static void test_a_notice_keeps_its_remedy_and_no_pmu_takes_no_line(void **state)
{
    add_notice(*state, "hardware", "no hardware counters on this machine");
    tick(*state, 0.5);
    expect_no(*state, "! no hardware");
    expect(*state, "Functions|no hardware counters");
    add_notice(*state, "user-only",
               "user mode only: kernel.perf_event_paranoid is 2, which hides kernel mode; use "
               "sudo, or run: sudo sysctl kernel.perf_event_paranoid=1");
    tick(*state, 0.5);
    expect(*state, "! user mode only");
    expect(*state, "sudo sysctl kernel.perf_event_paranoid=1");
    type(*state, "!");
    expect(*state, "no hardware counters on this machine");
}

static void test_only_added_events_get_a_table(void **state)
{
    expect_no(*state, "EVENT|RATE");
    stream_count(stream_of(*state), 0, stream_event(stream_of(*state), "major-faults"), 12);
    tick(*state, 0.5);
    expect(*state, "major-faults|12/s");
    expect_no(*state, "page-faults|/s");
}

static void block_on_a_lock(struct fixture *fixture, uint32_t thread)
{
    struct stream *stream = stream_of(fixture);
    stream_count(stream, thread, STREAM_CLOCK, 5e7);
    stream_off_cpu(stream, thread, 9.5e8, 0);
    for (int i = 0; i < 95; i++)
        stream_wait(stream, thread, "main;update_the_customer_account;libc.so.6!pthread_mutex_lock",
                    "futex", 10000000);
    tick_alone(fixture);
}

static void test_a_target_that_waits_shows_its_waits(void **state)
{
    struct fixture *fixture = *state;
    const uint32_t thread = stream_thread(stream_of(fixture), STREAM_PID, 200, "teller");
    for (int i = 0; i < 20; i++)
        block_on_a_lock(fixture, thread);
    const int row = row_with(fixture, "futex|teller|update_the_customer_account");
    assert_in_range(row, READING_ROW, row_with(fixture, "TID|THREAD"));
    expect(fixture, "IPC");
}

static void test_a_wait_is_shown_by_the_caller_of_its_wrappers(void **state)
{
    struct fixture *fixture = *state;
    const uint32_t thread = stream_thread(stream_of(fixture), STREAM_PID, 200, "teller");
    for (int i = 0; i < 20; i++) {
        stream_wait(stream_of(fixture), thread,
                    "ProcSleep;WaitLatch;WaitEventSetWait;libc.so.6!epoll_wait", "poll", 10000000);
        block_on_a_lock(fixture, thread);
    }
    press(fixture, '6', 0, 0);
    expect(fixture, "poll|teller|epoll_wait < .. < ProcSleep");
}

static void test_idle_threads_leave_the_room_to_functions(void **state)
{
    struct fixture *fixture = *state;
    for (int32_t tid = 200; tid < 230; tid++)
        stream_count(stream_of(fixture), stream_thread(stream_of(fixture), STREAM_PID, tid, "GC"),
                     STREAM_CLOCK, 1e5);
    tick(fixture, 0.5);
    assert_in_range(row_with(fixture, "Functions|samples") - row_with(fixture, "100|parser"), 3, 4);
}

static void test_blocked_time_has_one_divisor(void **state)
{
    struct fixture *fixture = *state;
    const uint32_t thread = stream_thread(stream_of(fixture), STREAM_PID, 200, "brief");
    stream_count(stream_of(fixture), thread, STREAM_CLOCK, 2e6);
    stream_off_cpu(stream_of(fixture), thread, 6e7, 0);
    stream_exit(stream_of(fixture), thread);
    tick(fixture, 0.5);
    type(fixture, "2");
    expect(fixture, "Threads|% of wall time|X exited");
    expect(fixture, "brief|X|6.0%");
    type(fixture, "6");
    expect(fixture, "Timeline|% of wall time");
    expect(fixture, "brief|0.2%|6.0%");
}

static void test_every_tab_shows_at_80_columns(void **state)
{
    struct fixture *fixture = *state;
    struct view_state *view_state = &fixture->display.state;
    type(fixture, "M");
    expect(fixture, "Memory is not watched");
    view_state->child = child_create(&view_state->backend);
    stream_sampling(stream_of(fixture),
                    (struct sampling_record){.asked = evidence_bit(EVIDENCE_SYSCALLS) |
                                                      evidence_bit(EVIDENCE_MEMORY)});
    tick(fixture, 0.5);
    type(fixture, "1");
    assert_int_equal(row_with(fixture, "1 Overview|2 Thr|6 Waits|9 Out|0 Sys|M Memory"), TABS_ROW);
}

static void test_help_starts_with_five_keys_and_knows_the_pane(void **state)
{
    type(*state, "4?");
    assert_in_range(row_with(*state, "Five keys"), 0, row_with(*state, "Memory: "));
    expect(*state, "v|invert");
    type(*state, "\0333?");
    expect(*state, "v|inlined");
}

static void test_start_up_frames_share_a_row(void **state)
{
    struct fixture *fixture = *state;
    stream_samples(stream_of(fixture), 1,
                   "_start;libc.so.6!__libc_start_main;main;std::rt::lang_start_internal;"
                   "~std::panicking::try;core::ops::function::FnOnce::call_once;mill::main;grind",
                   9000);
    tick(fixture, 0.5);
    type(fixture, "4");
    assert_int_equal(row_with(fixture, "mill::main"), row_with(fixture, "6 start-up frames") + 1);
    expect_no(fixture, "lang_start");
    expect(fixture, "parse_row");
    type(fixture, "\r");
    expect(fixture, "lang_start_internal");
}

static void ignore_annotation(void *context, uint32_t function)
{
    (void)context;
    (void)function;
}

static void test_annotation_opens_on_the_hot_instruction_of_a_long_line(void **state)
{
    struct fixture *fixture = *state;
    struct stream *stream = stream_of(fixture);
    struct listing *listing = xcalloc(1, sizeof(*listing));
    vec_push(&listing->lines,
             (struct listing_line){.kind = LISTING_SOURCE, .text = xstrdup("fn main() {")});
    for (uint64_t i = 0; i < 100; i++)
        vec_push(&listing->lines, (struct listing_line){.kind = LISTING_INSTRUCTION,
                                                        .text = xstrdup(i == 70 ? "imul" : "nop"),
                                                        .address = i,
                                                        .size = 1});
    const uint32_t stack = stream_stack(stream, "main;sum");
    stream_send(stream, (struct record){RECORD_SAMPLE,
                                        .sample = {1, STREAM_CLOCK, stack, 70, .period = 1000000}});
    tick(fixture, 0.5);
    fixture->display.state.backend.annotate = ignore_annotation;
    type(fixture, "3/sum\ra");
    expect(fixture, "Reading the code");
    state_take_listing(&fixture->display.state, stream_function(stream, "sum"), listing);
    expect(fixture, "100.0%|imul");
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        TEST(test_the_reading_comes_first_and_whole, with_counters),
        TEST(test_the_readings_of_threads_wrap, with_counters),
        TEST(test_an_unwatched_interval_is_not_called_empty, with_counters),
        TEST(test_a_notice_keeps_its_remedy_and_no_pmu_takes_no_line, with_counters),
        TEST(test_only_added_events_get_a_table, with_counters),
        TEST(test_a_target_that_waits_shows_its_waits, with_everything),
        TEST(test_a_wait_is_shown_by_the_caller_of_its_wrappers, with_everything),
        TEST(test_idle_threads_leave_the_room_to_functions, with_counters),
        TEST(test_blocked_time_has_one_divisor, with_everything),
        TEST(test_every_tab_shows_at_80_columns, with_counters),
        TEST(test_help_starts_with_five_keys_and_knows_the_pane, with_everything),
        TEST(test_start_up_frames_share_a_row, with_everything),
        TEST(test_annotation_opens_on_the_hot_instruction_of_a_long_line, with_counters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
