/* The views and the keys, over a scripted run. */
#include <locale.h>
#include <string.h>

#include "base/map.h"
#include "base/text/text.h"
#include "tests/support/screen.h"
#include "ui/term/child_terminal.h"
#include "ui/views/views.h"

static void ignore_annotation(void *context, uint32_t function)
{
    (void)context;
    (void)function;
}

static int column_of_percent_sign(struct fixture *fixture, const char *parts)
{
    const int row = row_with(fixture, parts);
    for (int x = 0; row >= 0 && x < fixture->width; x++)
        if (fixture->display.canvas.cells[row * fixture->width + x].character == '%')
            return x;
    return -1;
}

static void test_everything_fits_in_80_by_24(void **state)
{
    expect(*state, "CPU 152.0%|user 100|kernel 50|IPC 1.50|LLC miss|13.7%|Branch miss|2.0%");
    expect(*state, "parser|100.0%|2.00|1.0%");
    expect(*state, "writer|50.0%|0.50|20.0%|2.0%|1.00k|2.50k");
    expect(*state, "short-lived and|2.0%");
    expect(*state, "50.0%|parse_row|app");
    expect(*state, "Time on a counter (MUX)|cycles 100%|instructions 100%");
    expect(*state, "cache-misses 50%|branch-misses 1%");
    expect_no(*state, "task-clock|1.52s/s");
    type(*state, "8");
    expect(*state, "Events|MUX: time on a counter|1s/s: one CPU kept busy");
    expect(*state, "page-faults|2.50k/s");
    expect(*state, "task-clock|1.52s/s");
}

static void test_names_stay_text_and_columns_aligned(void **state)
{
    expect(*state, "漢字?[31m\xef\xbf\xbd");
    assert_in_range(column_of_percent_sign(*state, "101|writer"), 1, 79);
    assert_int_equal(column_of_percent_sign(*state, "漢字"),
                     column_of_percent_sign(*state, "101|writer"));
    expect(*state, "16.7%|<…>::rehash");
}

static void test_selection_follows_its_row(void **state)
{
    type(*state, "j");
    tick(*state, 1.5);
    type(*state, "\r");
    expect(*state, "Functions in writer");
    expect(*state, "100.0%|vfs_write");
    expect_no(*state, "parse_row|app");
    type(*state, "\033");
    expect(*state, "parse_row|app");
}

static void start_again(struct fixture *fixture, struct ui_preferences preferences)
{
    display_free(&fixture->display);
    display_init(&fixture->display, &(struct ui_options){.preferences = preferences}, 256, true);
}

static void test_keys_before_the_first_snapshot_act_on_it(void **state)
{
    struct fixture *fixture = *state;
    start_again(fixture, (struct ui_preferences){0});
    type(fixture, "3t/");
    assert_true(display_input(&fixture->display, (struct input){'q', ACTION_QUIT, 0, 0}));
    type(fixture, "\177rehash\r");
    assert_false(display_input(&fixture->display, (struct input){'q', ACTION_QUIT, 0, 0}));
    tick(fixture, 0.5);
    expect(fixture, "total of");
    expect(fixture, "Functions /rehash");
}

static void test_a_misspelt_column_is_reported(void **state)
{
    start_again(*state, (struct ui_preferences){.columns = "CPU, ipx", .symbol_sort = "-slef"});
    tick(*state, 0.5);
    expect(*state, "run lacks: 'ipx', 'slef'");
    start_again(*state, (struct ui_preferences){.columns = "foo"});
    tick(*state, 0.5);
    expect(*state, "TID|THREAD|CPU%");
    start_again(*state, (struct ui_preferences){.columns = "Tid,IPC", .thread_sort = "-IPC"});
    tick(*state, 0.5);
    expect_no(*state, "settings");
    assert_true(row_with(*state, "101|writer") < row_with(*state, "100|parser"));
}

static void test_output_survives_a_smaller_terminal(void **state)
{
    struct view_state *view_state = &((struct fixture *)*state)->display.state;
    view_state->child = child_create(&view_state->backend);
    child_resize(view_state->child, 200, 56);
    child_take_output(view_state->child, "first\r\n", 7);
    child_resize(view_state->child, 80, 20);
    child_take_output(view_state->child, "second", 6);
    type(*state, "9");
    assert_int_equal(row_with(*state, "first"), 3);
    assert_int_equal(row_with(*state, "second"), 4);
}

static void test_requests_reach_the_application(void **state)
{
    struct fixture *fixture = *state;
    type(fixture, "gg+nonsense\r");
    expect(fixture, "no such event; try another");
    type(fixture, "d0\r");
    expect(fixture, "'0' is not a delay");
    type(fixture, "d.5\r-branches\r");
    expect(fixture, "Removed branches");
    char *expected =
        xasprintf("%d::1 %d::0 %d:nonsense:0 %d::500000000 %d:branches:0 ", REQUEST_CALL_GRAPH,
                  REQUEST_CALL_GRAPH, REQUEST_ADD_EVENTS, REQUEST_DELAY, REQUEST_REMOVE_EVENT);
    assert_string_equal(buffer_text(&fixture->requests), expected);
    free(expected);
}

static void test_tree_and_callers(void **state)
{
    type(*state, "4");
    expect(*state, "66.7%|▾ load");
    expect(*state, "50.0%|50.0%|parse_row");
    type(*state, "j\r");
    expect_no(*state, "parse_row");
    type(*state, "c");
    expect(*state, "Callers of load");
    expect(*state, "75.0%|50.0%|parse_row");
    type(*state, "\033x");
    expect(*state, "33.3%|take_lock");
    type(*state, "xv");
    expect(*state, "50.0%|▸ parse_row");
}

static void test_x_acts_only_where_it_shows(void **state)
{
    type(*state, "x");
    expect(*state, "x switches the tree");
    type(*state, "4");
    expect(*state, "Call graphs are off");
    type(*state, "x");
    expect(*state, "x back to CPU time");
}

static void test_light_branches_share_a_row(void **state)
{
    struct fixture *fixture = *state;
    struct stream *stream = showcase_stream(fixture->showcase);
    const uint32_t thread = stream_thread(stream, STREAM_PID, STREAM_PID + 3, "extra");
    stream_samples(stream, thread, "main;seldom", 10);
    stream_samples(stream, thread, "main;rarely", 5);
    tick(fixture, 0.5);
    type(fixture, "t4");
    expect(fixture, "0.5%|2 more");
    expect_no(fixture, "rarely");
    press(fixture, CODE_END, 0, 0);
    type(fixture, "\r");
    expect(fixture, "0.2%|rarely");
}

static void test_flame_graph_zooms_and_searches(void **state)
{
    type(*state, "5");
    expect(*state, "50.0% total, 50.0% self|parse_row");
    type(*state, "/write\r");
    expect(*state, "33.3% matches");
    press(*state, CODE_CLICK, 2, row_with(*state, "flush"));
    expect(*state, "33.3% total|flush|zoomed");
    expect_no(*state, "parse_row");
    type(*state, "\033");
    expect(*state, "parse_row");
}

static void test_waits_and_data(void **state)
{
    type(*state, "6");
    expect(*state, "writer|50.0%|0.0%|50.0%");
    expect(*state, "500ms|futex|writer|take_lock");
    type(*state, "7");
    expect(*state, "100.0%|200|RAM|row_table|flush");
    type(*state, "\r");
    expect(*state, "50.0%|602000|row_table");
}

static void test_threads_get_room_at_100_by_30(void **state)
{
    struct fixture *fixture = *state;
    struct stream *stream = showcase_stream(fixture->showcase);
    for (int32_t tid = 200; tid < 220; tid++)
        stream_count(stream, stream_thread(stream, STREAM_PID, tid, "worker"), STREAM_CLOCK, 1e8);
    tick(fixture, 0.5);
    fixture->width = 100;
    fixture->height = 30;
    assert_true(row_with(fixture, "Functions|samples") - row_with(fixture, "100|parser") >= 8);
}

static void test_cpus_and_processes_have_rows(void **state)
{
    struct fixture *fixture = *state;
    struct stream *stream = showcase_stream(fixture->showcase);
    const uint32_t other = stream_thread(stream, 7, 7, "neighbour");
    stream_count(stream, other, STREAM_CLOCK, 1e8);
    stream_samples(stream, other, "main;idle_chatter", 100);
    stream_send(stream, (struct record){
                            RECORD_CPU_COUNTS,
                            .counts = {3, &(struct event_count){STREAM_CLOCK, 4e8}, .count = 1}});
    tick(fixture, 0.5);
    type(fixture, "2H");
    expect(fixture, "CPUs");
    expect(fixture, " 3 |40.0%");
    expect(fixture, "100|parser|150.0%");
    type(fixture, "j\r3");
    expect(fixture, "Functions in neighbour");
    expect(fixture, "100.0%|idle_chatter");
}

static void test_processes_of_one_name_share_a_row(void **state)
{
    struct fixture *fixture = *state;
    struct stream *stream = showcase_stream(fixture->showcase);
    for (int32_t pid = 7; pid < 10; pid++)
        stream_count(stream, stream_thread(stream, pid, pid, "cc1"), STREAM_CLOCK, 2e8);
    tick(fixture, 0.5);
    fixture->width = 120;
    type(fixture, "2tH");
    expect(fixture, "H programs");
    expect(fixture, "PROCESS|TIME");
    type(fixture, "H");
    expect(fixture, "cc1|3|600ms");
    type(fixture, "j\r");
    expect(fixture, "Processes /cc1");
    expect(fixture, "8 |cc1|200ms");
}

static void test_annotation_adds_up_instructions_by_line(void **state)
{
    static const uint32_t lines[] = {7, 8, 7}; /* an instruction each, with weights 1, 3 and 5 */
    struct fixture *fixture = *state;
    struct stream *stream = showcase_stream(fixture->showcase);
    const uint32_t thread = stream_thread(stream, STREAM_PID, STREAM_PID + 3, "extra");
    const uint32_t stack = stream_stack(stream, "main;sum");
    struct listing *listing = xcalloc(1, sizeof(*listing));
    vec_push(&listing->files, xstrdup("/src/sum.c"));
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        const uint64_t address = 0x10 + 4 * i;
        vec_push(&listing->lines, (struct listing_line){.kind = LISTING_SOURCE,
                                                        .text = xstrdup("\tsum++;"),
                                                        .file = listing->files.items[0],
                                                        .line = lines[i]});
        vec_push(&listing->lines, (struct listing_line){.kind = LISTING_INSTRUCTION,
                                                        .text = xstrdup("nop"),
                                                        .address = address,
                                                        .size = 4});
        stream_send(stream,
                    (struct record){RECORD_SAMPLE, .sample = {thread, STREAM_CLOCK, stack, address,
                                                              .period = 1000000 * (2 * i + 1)}});
    }
    tick(fixture, 0.5);
    fixture->display.state.backend.annotate = ignore_annotation;
    type(fixture, "3/sum\ra");
    expect(fixture, "Reading the code");
    state_take_listing(&fixture->display.state, stream_function(stream, "sum"), listing);
    expect(fixture, "55.6%|18  nop");
    assert_int_equal(layout_focused(&fixture->display.layout)->table.cursor, 4);
    type(fixture, "v");
    expect(fixture, "66.7%|sum.c:7|sum++;");
    expect(fixture, "33.3%|sum.c:8");
}

static void test_ascii_terminals_get_ascii(void **state)
{
    for (const char *key = "12345678?"; *key; key++) {
        press(*state, (uint32_t)*key, 0, 0);
        for (const char *at = screen(*state); *at; at++)
            assert_true((*at >= ' ' && *at <= '~') || *at == '\n');
    }
}

static void test_any_keys_at_any_size(void **state)
{
    static const int sides[] = {1, 2, 3, 5, 9, 17, 24, 31, 50, 80, 120, 170};
    struct fixture *fixture = *state;
    for (uint64_t step = 0; step < 6000; step++) {
        const uint64_t random = hash_number(step);
        uint32_t code = key_table[1 + random % (ACTION_COUNT - 1)].codes[0];
        if (step % 5 == 0)
            code = step % 10 ? CODE_CLICK : '1' + (uint32_t)(random >> 8) % 9;
        if (step % 23 == 0) {
            fixture->width = sides[(random >> 16) % COUNT_OF(sides)];
            fixture->height = sides[(random >> 24) % (COUNT_OF(sides) - 3)];
            press(fixture, CODE_ESCAPE, 0, 0);
        }
        if (step % 400 == 0)
            tick(fixture, (double)(random % 3) / 2);
        press(fixture, code, (int)(random >> 40) % fixture->width,
              (int)(random >> 50) % fixture->height);
    }
    fixture->width = 80;
    fixture->height = 24;
    type(fixture, "\0331");
    expect(fixture, "IPC");
}

static void test_a_program_cannot_write_outside_its_pane(void **state)
{
    static const char *const pieces[] = {
        "\033[", "\033]0;", "\033[?1049h", "\033[?1049l", "\033M",    "\033[2J", "999", "5",  ";",
        "H",     "r",       "m",           "L",           "P",        "@",       "\a",  "\n", "\t",
        "\b",    "漢",      "e\xcc\x81",   "\xff",        "\xc2\x9b", "text",
    };
    struct fixture *fixture = *state;
    struct view_state *view_state = &fixture->display.state;
    view_state->child = child_create(&view_state->backend);
    type(fixture, "9");
    for (uint64_t step = 0; step < 20000; step++) {
        const uint64_t random = hash_number(step);
        const char *piece = pieces[random % COUNT_OF(pieces)];
        child_take_output(view_state->child, piece, strlen(piece));
        if (step % 100)
            continue;
        child_resize(view_state->child, (int)(random >> 40) % 120, (int)(random >> 50) % 40);
        press(fixture, step % 300 ? CODE_PAGE_UP : CODE_END, 0, 0);
        assert_int_equal(row_with(fixture, "perftop|./app"), 0);
        assert_int_equal(row_with(fixture, "q quit"), fixture->height - 1);
        assert_null(strpbrk(screen(fixture), "\033\a\b\t"));
    }
}

static void test_no_key_is_bound_twice(void **state)
{
    (void)state;
    for (enum action action = 0; action < ACTION_COUNT; action++)
        for (size_t i = 0; i < KEY_MOST_CODES && key_table[action].codes[i]; i++)
            assert_int_equal(keys_action(key_table[action].codes[i]), action);
    for (const struct view *view = views; view->title; view++) {
        assert_int_equal(keys_action((uint32_t)view->key), ACTION_NONE);
        for (const struct view *other = views; view->key && other < view; other++)
            assert_int_not_equal(other->key, view->key);
    }
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        TEST(test_everything_fits_in_80_by_24, with_counters),
        TEST(test_names_stay_text_and_columns_aligned, with_counters),
        TEST(test_selection_follows_its_row, with_counters),
        TEST(test_keys_before_the_first_snapshot_act_on_it, with_counters),
        TEST(test_a_misspelt_column_is_reported, with_counters),
        TEST(test_output_survives_a_smaller_terminal, with_counters),
        TEST(test_requests_reach_the_application, with_counters),
        TEST(test_tree_and_callers, with_everything),
        TEST(test_x_acts_only_where_it_shows, with_counters),
        TEST(test_light_branches_share_a_row, with_everything),
        TEST(test_flame_graph_zooms_and_searches, with_everything),
        TEST(test_waits_and_data, with_everything),
        TEST(test_threads_get_room_at_100_by_30, with_counters),
        TEST(test_cpus_and_processes_have_rows, with_counters),
        TEST(test_processes_of_one_name_share_a_row, with_counters),
        TEST(test_annotation_adds_up_instructions_by_line, with_counters),
        TEST(test_ascii_terminals_get_ascii, in_ascii),
        TEST(test_any_keys_at_any_size, with_everything),
        TEST(test_a_program_cannot_write_outside_its_pane, with_counters),
        cmocka_unit_test(test_no_key_is_bound_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
