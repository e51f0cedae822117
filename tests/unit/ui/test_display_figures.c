/* What the screen says about its figures: their time, their baseline and how sure they are. */
#include <locale.h>
#include <string.h>

#include "base/text/text.h"
#include "tests/support/screen.h"

static void test_estimates_are_marked(void **state)
{
    type(*state, "8");
    expect(*state, "cache-misses|~4.10M/s|50%");
    expect(*state, "branch-misses|?22.0M/s|1%");
    expect(*state, "cycles| 4.50G/s|100%");
    expect(*state, "branch_miss_percent|?2.0%");
}

static void test_what_is_missing_is_not_zero(void **state)
{
    struct fixture *fixture = *state;
    stream_missing_event(showcase_stream(fixture->showcase), "LLC-loads", "this CPU lacks it");
    tick(fixture, 0.5);
    type(fixture, "8/LLC\r");
    expect(fixture, "LLC-loads|not supported");
    expect(fixture, "this CPU lacks it");
    expect_no(fixture, "LLC-loads|0");
}

static void test_history_and_baseline(void **state)
{
    type(*state, "b");
    tick(*state, 1);
    type(*state, "2");
    expect(*state, "writer|100.0%|+100");
    type(*state, "[");
    expect(*state, "0:01 ago");
    expect(*state, "writer|50.0%");
    tick(*state, 0.25);
    expect(*state, "writer|50.0%");
    type(*state, "]]B");
    expect(*state, "writer|25.0%");
    expect_no(*state, "CHANGE");
}

static void test_fading_samples_say_so(void **state)
{
    tick(*state, 0.5);
    for (const char *view = "13457"; *view; view++) {
        press(*state, (uint32_t)*view, 0, 0);
        expect(*state, "recent samples (t: all)");
    }
    type(*state, "3[");
    expect(*state, "1.50k samples");
    expect_no(*state, "recent");
}

static void test_a_baseline_compares_one_interval_with_another(void **state)
{
    tick(*state, 0);
    tick(*state, 1);
    type(*state, "3b");
    for (int i = 0; i < 5; i++)
        tick(*state, 1);
    expect(*state, "(+0%)|vfs_write");
    tick(*state, 0);
    expect(*state, "0.0%|-100|vfs_write");
    assert_true(row_with(*state, "-100|vfs_write") > row_with(*state, "rehash"));
    expect(*state, "(+0%)|parse_row");
}

static void test_a_baseline_shows_in_modules_the_tree_and_the_flame_graph(void **state)
{
    tick(*state, 0.25);
    type(*state, "b");
    tick(*state, 1);
    type(*state, "3o");
    expect(*state, "+300|[kernel]");
    expect(*state, "(+0%)|app");
    type(*state, "4");
    expect(*state, "+300|flush");
    expect(*state, "(+0%)|load");
    type(*state, "5");
    expect(*state, "+flush");
    expect_no(*state, "+load");

    tick(*state, 0);
    expect_no(*state, "flush");
    type(*state, "4");
    expect(*state, "-100|flush");
    assert_true(row_with(*state, "flush") > row_with(*state, "rehash"));
    type(*state, "3");
    expect(*state, "-100|[kernel]");
    type(*state, "B4");
    expect_no(*state, "CHANGE");
    expect_no(*state, "flush|-100");
}

static const struct snapshot *recall_tick(void *context, uint64_t sequence)
{
    const struct fixture *fixture = context;
    return snapshot_retain(fixture->ticks.items[sequence - 1]);
}

static void test_a_replay_steps_past_the_history_and_back(void **state)
{
    struct fixture *fixture = *state;
    struct view_state *view_state = &fixture->display.state;
    history_destroy(view_state->history);
    view_state->history = history_create(1);
    for (int i = 2; i <= 6; i++)
        tick(fixture, i / 100.0);
    type(fixture, "2[[");
    expect(fixture, "the oldest interval that is kept");
    view_state->backend.recall = recall_tick;
    type(fixture, "[[[");
    expect(fixture, "101|writer| 2.0%");
    type(fixture, "[[");
    expect(fixture, "101|writer|50.0%");
    expect(fixture, "the oldest interval that is kept");
    for (uint64_t sequence = 2; sequence <= 6; sequence++) {
        type(fixture, "]");
        assert_int_equal(view_state->snapshot->sequence, sequence);
    }
    expect_no(fixture, "ago");
}

static void test_partial_figures_are_legible(void **state)
{
    struct fixture *fixture = *state;
    struct stream *stream = showcase_stream(fixture->showcase);
    const uint32_t clock = stream_event(stream, "cpu-clock");
    const uint32_t faults = stream_event(stream, "major-faults");
    stream_total(stream, (struct total_record){clock, STATUS_PARTIAL, 23300, 23300, 1, 1});
    stream_total(stream, (struct total_record){faults, STATUS_PARTIAL, 0, 0, 1, 1});
    tick(fixture, 0.5);
    type(fixture, "8/cpu-clock\r1");
    expect(fixture, " >23.3us/s >23.3us ");
    type(fixture, "8\033/major\r");
    expect(fixture, "major-faults|not counted");
}

static void test_urgent_notices_come_first(void **state)
{
    struct fixture *fixture = *state;
    static const char *const notices[][2] = {
        {"hardware", "no counters"}, {"denied", "a setuid program"}, {"user-only", "user mode"}};
    for (size_t i = 0; i < COUNT_OF(notices); i++)
        stream_send(showcase_stream(fixture->showcase),
                    (struct record){RECORD_NOTICE, .notice = {notices[i][0], notices[i][1]}});
    tick(fixture, 0.5);
    expect(fixture, "! a setuid program");
    expect(fixture, "! 3 notices");
}

static void test_user_and_kernel_add_up(void **state)
{
    struct fixture *fixture = *state;
    struct stream *stream = showcase_stream(fixture->showcase);
    const struct snapshot *last = fixture->ticks.items[0];
    stream_count(stream, 0, STREAM_CLOCK, 49e6);
    stream_count(stream, 0, last->events[snapshot_find_event(last, "user_time")].id, 4.6e6);
    stream_count(stream, 0, last->events[snapshot_find_event(last, "system_time")].id, 44.6e6);
    display_take_snapshot(&fixture->display, stream_tick(stream));
    expect(fixture, "CPU 4.9% user 0.5 kernel 4.4");
}

static void test_topdown_bar_is_to_scale(void **state)
{
    struct fixture *fixture = *state;
    fixture->display.state.theme = THEME_MONO;
    fixture->width = 111; /* leaves the bar 100 columns */
    expect(fixture, "retiring 40%|bad speculation 10%|front end 20%|back end 30%");
    int cells = 0;
    for (const char *at = strstr(screen(fixture), "Top-down"); *at != '\n'; at++)
        cells += text_starts_with(at, "▒");
    assert_int_equal(cells, 20);
}

static void test_idle_waits_come_last(void **state)
{
    struct fixture *fixture = *state;
    struct stream *stream = showcase_stream(fixture->showcase);
    const uint32_t idler = stream_thread(stream, STREAM_PID, STREAM_PID - 1, "idler");
    stream_off_cpu(stream, idler, 1e9, 0);
    stream_wait(stream, idler, "main;await_work", "poll", 1000000000);
    tick(fixture, 0.5);
    type(fixture, "6");
    assert_in_range(row_with(fixture, "101|writer"), 0, row_with(fixture, "99|idler"));
    assert_in_range(row_with(fixture, "futex|take_lock"), 0, row_with(fixture, "await_work"));
}

static void test_estimated_waits_have_no_counts(void **state)
{
    stream_sampling(showcase_stream(((struct fixture *)*state)->showcase),
                    (struct sampling_record){.off_cpu = true, .waits_estimated = true});
    tick(*state, 0.5);
    type(*state, "6");
    expect(*state, "~500ms|futex|writer|take_lock");
    expect(*state, "~1.50s waited");
    expect_no(*state, "EACH");
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        TEST(test_estimates_are_marked, with_counters),
        TEST(test_what_is_missing_is_not_zero, with_counters),
        TEST(test_history_and_baseline, with_counters),
        TEST(test_fading_samples_say_so, with_everything),
        TEST(test_a_baseline_compares_one_interval_with_another, with_counters),
        TEST(test_a_baseline_shows_in_modules_the_tree_and_the_flame_graph, with_everything),
        TEST(test_a_replay_steps_past_the_history_and_back, with_counters),
        TEST(test_partial_figures_are_legible, with_counters),
        TEST(test_urgent_notices_come_first, with_counters),
        TEST(test_user_and_kernel_add_up, with_counters),
        TEST(test_topdown_bar_is_to_scale, with_everything),
        TEST(test_idle_waits_come_last, with_everything),
        TEST(test_estimated_waits_have_no_counts, with_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
