/* The queries over samples, waits and accesses. */
#include "tests/support/stream_test.h"

#include "model/query/calltree.h"
#include "model/query/data.h"
#include "model/query/flat_profile.h"
#include "model/query/function_names.h"
#include "model/query/function_profile.h"
#include "model/query/stacks.h"

static const struct query total = {.window = WINDOW_TOTAL};

/* A copy of the function's row, without what it points into. */
static struct symbol_row row_named(const struct snapshot *snapshot, struct query query,
                                   const char *name)
{
    struct symbol_table table = flat_profile_by_function(snapshot, &query);
    struct symbol_row row = {.self_percent = NAN};
    for (size_t i = 0; i < table.count; i++)
        if (strcmp(table.rows[i].function->name, name) == 0)
            row = table.rows[i];
    symbol_table_free(&table);
    return row;
}

static void sample(struct stream *stream, uint32_t event, const char *frames, uint64_t address,
                   uint64_t period, unsigned count)
{
    const struct sample_record record = {0, event, stream_stack(stream, frames), address,
                                         .period = period};
    while (count--)
        stream_send(stream, (struct record){RECORD_SAMPLE, .sample = record});
}

static const struct snapshot *two_callers(struct stream *stream)
{
    stream_use_call_graphs(stream, false);
    const uint32_t first = stream_thread(stream, 100, 100, "first");
    const uint32_t second = stream_thread(stream, 200, 200, "second");
    stream_samples(stream, first, "main;rarely;leaf", 20);
    stream_samples(stream, second, "main;often;leaf;~helper", 60);
    stream_samples(stream, first, "main;walk;walk;walk;[kernel]!fault", 20);
    return stream_tick(stream);
}

static void self_skips_inlined_frames_and_recursion_counts_once(void **state)
{
    const struct snapshot *snapshot = two_callers(*state);
    assert_figure(row_named(snapshot, total, "leaf").self_percent, 80);
    assert_figure(row_named(snapshot, total, "helper").self_percent, 0);
    assert_figure(row_named(snapshot, total, "helper").total_percent, 60);
    assert_figure(row_named(snapshot, total, "walk").total_percent, 20);
    assert_figure(row_named(snapshot, total, "main").total_percent, 100);

    struct symbol_table modules = flat_profile_by_module(snapshot, &total);
    assert_string_equal(modules.rows[0].module->name, "app");
    assert_figure(modules.rows[0].self_percent, 80);
    assert_figure(modules.rows[0].total_percent, 100);
    symbol_table_free(&modules);
}

static void a_query_selects_and_filters(void **state)
{
    const struct snapshot *snapshot = two_callers(*state);
    assert_figure(row_named(snapshot, (struct query){.thread = 1}, "leaf").self_percent, 50);
    assert_figure(row_named(snapshot, (struct query){.pid = 200}, "leaf").self_percent, 100);
    assert_figure(row_named(snapshot, (struct query){.filter = "LEA"}, "leaf").self_percent, 80);
    assert_null(row_named(snapshot, (struct query){.filter = "LEA"}, "main").function);
}

static void trees_go_down_and_up(void **state)
{
    const struct snapshot *snapshot = two_callers(*state);
    struct call_tree down = call_tree_build(snapshot, &total, TREE_TOP_DOWN, TREE_HEAVIEST_FIRST);
    static const char *const names[] = {"main", "often", "leaf", "helper", "rarely",
                                        "leaf", "walk",  "walk", "walk",   "fault"};
    assert_int_equal(down.count, 1 + COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(down.nodes[i + 1].function->name, names[i]);
    assert_int_equal(down.nodes[2].end, 5);
    assert_int_equal(down.nodes[5].parent, 1);
    assert_figure(down.nodes[8].offset, 80e6);

    struct call_tree part =
        call_tree_build(snapshot, &(struct query){.filter = "rarely"}, TREE_TOP_DOWN, TREE_BY_NAME);
    assert_int_equal(call_tree_find(&part, down.nodes[6].key), 3);
    assert_int_equal(call_tree_find(&part, down.nodes[3].key), -1);

    struct call_tree up = call_tree_build(snapshot, &total, TREE_BOTTOM_UP, TREE_HEAVIEST_FIRST);
    assert_string_equal(up.nodes[1].function->name, "leaf");
    assert_figure(up.nodes[1].self, 80e6);
    assert_string_equal(up.nodes[2].function->name, "often");
    assert_figure(up.nodes[2].total, 60e6);
    call_tree_free(&down);
    call_tree_free(&part);
    call_tree_free(&up);
}

static void callers_share_a_function_three_to_one(void **state)
{
    const struct snapshot *snapshot = two_callers(*state);
    struct neighbors leaf = neighbors_of(snapshot, &total, stream_function(*state, "leaf"));
    assert_int_equal(leaf.caller_count, 2);
    assert_figure(leaf.callers[0].percent, 75);
    assert_string_equal(leaf.callees[0].function->name, "helper");
    neighbors_free(&leaf);
    struct neighbors walk = neighbors_of(snapshot, &total, stream_function(*state, "walk"));
    assert_figure(walk.callers[0].percent, 100);
    neighbors_free(&walk);
}

static void turning_call_graphs_on_leaves_no_callerless_roots(void **state)
{
    stream_samples(*state, 0, "leaf", 900);
    stream_tick(*state);
    stream_use_call_graphs(*state, true);
    stream_samples(*state, 0, "main;leaf", 100);
    const struct snapshot *snapshot = stream_tick(*state);
    assert_figure(row_named(snapshot, total, "leaf").samples, 1000);
    assert_figure(row_named(snapshot, total, "main").total_percent, 100);
    struct call_tree tree = call_tree_build(snapshot, &total, TREE_TOP_DOWN, TREE_BY_NAME);
    assert_int_equal(tree.count, 3);
    call_tree_free(&tree);
    assert_figure(snapshot->off_cpu_seconds[SPAN_TOTAL], 1);
}

static void recent_weights_halve_whether_or_not_blocks_were_merged(void **state)
{
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 2 * HALF_LIFE_S; i++) {
            stream_samples(*state, 0, i < HALF_LIFE_S ? "old" : "new", 10);
            stream_tick(*state);
        }
        const struct snapshot *snapshot = stream_end(*state, 0);
        const struct query recent = {.window = WINDOW_RECENT};
        assert_true(fabs(row_named(snapshot, recent, "old").self_percent - 100.0 / 3) < 0.01);
        assert_figure(row_named(snapshot, total, "old").samples, (round + 1) * HALF_LIFE_S * 10);
        assert_null(row_named(snapshot, (struct query){0}, "old").function);
    }
}

static void functions_get_ratios_only_from_enough_samples(void **state)
{
    const uint32_t events[] = {stream_event(*state, "cycles"), stream_event(*state, "instructions"),
                               stream_event(*state, "cache-misses")};
    stream_metric(*state, "ipc", "IPC", METRIC_NUMBER, "instructions / cycles");
    stream_sampling(*state, (struct sampling_record){.events = events, .event_count = 3});
    sample(*state, events[0], "hot", 1, 1000, 90);
    sample(*state, events[0], "cold", 1, 1000, 10);
    /* The sampler saw only half of the instructions that were counted. */
    sample(*state, events[1], "hot", 1, 250, 90);
    sample(*state, events[1], "cold", 1, 250, 10);
    sample(*state, events[2], "hot", 1, 9, 100);
    stream_count(*state, 0, events[0], 100000);
    stream_count(*state, 0, events[1], 50000);
    stream_count(*state, 0, events[2], 900);
    const struct snapshot *snapshot = stream_tick(*state);
    struct symbol_table table = flat_profile_by_function(snapshot, &total);
    assert_int_equal(snapshot->function_metric_count, 2);
    assert_string_equal(snapshot->function_metrics[1].name, "cache_mpki");
    assert_true(isnan(table.rows[0].counts[0]));
    assert_figure(table.rows[0].counts[2], 45000);
    assert_figure(table.rows[0].shares[3], 100);
    assert_figure(table.rows[0].metrics[0], 0.5);
    assert_figure(table.rows[0].metrics[1], 20);
    assert_true(isnan(table.rows[1].metrics[0]));
    symbol_table_free(&table);
}

static void weights_of_different_events_never_mix(void **state)
{
    stream_samples(*state, 0, "timed", 500);
    stream_tick(*state);
    const uint32_t events[] = {stream_event(*state, "page-faults"), STREAM_CLOCK};
    stream_metric(*state, "cost", "cost", METRIC_NUMBER, "task-clock / page-faults");
    stream_sampling(*state, (struct sampling_record){.events = events, .event_count = 2});
    sample(*state, events[0], "timed", 1, 1, 50);
    sample(*state, events[0], "faulty", 1, 1, 150);
    const struct snapshot *snapshot = stream_tick(*state);
    struct symbol_table table = flat_profile_by_function(snapshot, &total);
    assert_int_equal(snapshot->sampling[SPAN_TOTAL].samples, 200);
    assert_figure(table.rows[1].self_percent, 25);
    assert_true(isnan(table.rows[1].metrics[0]));
    symbol_table_free(&table);
}

static void past_the_limit_only_cold_addresses_are_let_go(void **state)
{
    uint64_t address = 2;
    const struct snapshot *snapshot = NULL;
    for (int tick = 0; tick < 10; tick++) {
        sample(*state, STREAM_CLOCK, "big", 1, 1, 10000);
        for (int i = 0; i < 10000; i++)
            sample(*state, STREAM_CLOCK, "big", address++, 1, 1);
        snapshot = stream_tick(*state);
    }
    struct address_table table = addresses_of(snapshot, &total, stream_function(*state, "big"));
    assert_figure(table.samples, 200000);
    assert_figure(table.rows[0].percent, 50);
    assert_in_range(table.count, 32768, 2 * 32768 + 10000);
    address_table_free(&table);
}

static void a_stack_past_the_limit_keeps_its_leaf(void **state)
{
    struct stack_record stack = {.id = stream_stack(*state, "again")};
    const uint32_t leaf = stream_function(*state, "leaf");
    while (stack.id < 3 * STACK_MAX_DEPTH) {
        stack = (struct stack_record){stack.id + 1, stack.id,
                                      stack.id + 1 < 3 * STACK_MAX_DEPTH ? 1 : leaf};
        stream_send(*state, (struct record){RECORD_STACK, .stack = stack});
    }
    const struct function *frames[STACK_MAX_DEPTH];
    assert_int_equal(stack_frames(stream_tick(*state), stack.id, frames), STACK_MAX_DEPTH);
    assert_string_equal(frames[STACK_MAX_DEPTH - 1]->name, "leaf");
}

static void waits_are_kept_by_stack_and_reason(void **state)
{
    stream_use_call_graphs(*state, true);
    stream_samples(*state, 0, "main", 99);
    for (int i = 0; i < 3; i++)
        stream_wait(*state, 0, "main;take_lock;libc.so.6!lock;[kernel]!futex_wait", "futex", 100);
    stream_wait(*state, 0, "main;nap", "sleep", 100);
    const struct snapshot *snapshot = stream_tick(*state);
    struct stack_table table =
        stacks_of(snapshot, &(struct query){.source = SOURCE_WAITS}, STACKS_MERGED);
    assert_int_equal(table.count, 2);
    assert_int_equal(table.rows[0].reason, REASON_FUTEX);
    assert_figure(table.rows[0].percent, 75);
    assert_figure(table.rows[0].samples, 3);
    assert_string_equal(stack_culprit(snapshot, table.rows[0].stack)->name, "take_lock");
    stack_table_free(&table);
}

static void data_is_grouped_by_object_page_and_line(void **state)
{
    const uint32_t big = stream_object(*state, DATA_GLOBAL, "big");
    const uint32_t heap = stream_object(*state, DATA_HEAP, "[heap]");
    const uint32_t fill = stream_stack(*state, "fill");
    const struct access_record accesses[] = {
        {0, fill, big, 0x1000, 1, 100, "RAM"},
        {0, fill, big, 0x1008, 1, 300, "RAM"},
        {0, stream_stack(*state, "scan"), big, 0x1040, 1, 0, "L1"},
        {0, fill, heap, 0x9000, 1, 0, ""},
    };
    for (size_t i = 0; i < COUNT_OF(accesses); i++)
        stream_send(*state, (struct record){RECORD_ACCESS, .access = accesses[i]});
    const struct snapshot *snapshot = stream_tick(*state);
    struct data_table table = data_of(snapshot, &total, DATA_BY_OBJECT, 0);
    assert_figure(table.rows[0].percent, 75);
    assert_figure(table.rows[0].latency, 200);
    assert_string_equal(table.rows[0].source, "RAM");
    assert_string_equal(table.rows[0].users[0].function->name, "fill");
    assert_true(isnan(table.rows[1].latency));
    data_table_free(&table);
    table = data_of(snapshot, &total, DATA_BY_PAGE, big);
    assert_int_equal(table.count, 1);
    data_table_free(&table);
    table = data_of(snapshot, &total, DATA_BY_LINE, big);
    assert_int_equal(table.rows[1].address, 0x1040);
    data_table_free(&table);
}

static void unknown_ids_do_no_harm(void **state)
{
    const struct record records[] = {
        {RECORD_FUNCTION, .function = {.id = 9, .name = "out of turn"}},
        {RECORD_STACK, .stack = {.id = 1, .caller = 1, .function = 77}},
        {RECORD_SAMPLE, .sample = {.thread = 5, .event = STREAM_CLOCK, .stack = 1, .period = 1}},
        {RECORD_SAMPLE, .sample = {.event = STREAM_CLOCK, .stack = UINT32_MAX, .period = 1}},
        {RECORD_SAMPLE, .sample = {.event = 40, .period = 1}},
        {RECORD_CPU_COUNTS, .counts = {.owner = UINT32_MAX}},
        {RECORD_TOTAL, .total = {.event = 40}},
    };
    for (size_t i = 0; i < COUNT_OF(records); i++)
        stream_send(*state, records[i]);
    assert_figure(row_named(stream_tick(*state), total, "[unknown]").samples, 2);
}

static void inlined_functions_can_bear_their_own_cost(void **state)
{
    const struct snapshot *snapshot = two_callers(*state);
    const struct query apart = {.window = WINDOW_TOTAL, .inlined = true};
    assert_figure(row_named(snapshot, apart, "helper").self_percent, 60);
    assert_figure(row_named(snapshot, apart, "leaf").self_percent, 20);
    assert_figure(row_named(snapshot, apart, "leaf").total_percent, 80);
}

static void namesakes_say_no_more_than_tells_them_apart(void **state)
{
    static const char *const cases[][2] = {
        {"f from /src/a.c:1", "f [a.c]"},
        {"~f from /src/a.c:1", "f [a.c]"},
        {"f from /src/net/util.c:1", "f [net/util.c]"},
        {"f from /src/disk/util.c:1", "f [disk/util.c]"},
        {"f from /src/b.c:1", "f [b.c:1]"},
        {"f from /src/b.c:9", "f [b.c:9]"},
        {"f from /one/lib/c.c:1", "f [/one/lib/c.c:1]"},
        {"f from /two/lib/c.c:1", "f [/two/lib/c.c:1]"},
        {"libz.so!f from /src/z.c:1", "f"},
        {"f", "f"},
    };
    struct stream *stream = *state;
    const uint32_t first = stream_function(stream, cases[0][0]);
    const struct snapshot *early = snapshot_retain(stream_tick(stream));
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        stream_function(stream, cases[i][0]);
    const struct snapshot *late = stream_tick(stream);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(
            function_label(late, snapshot_function(late, stream_function(stream, cases[i][0]))),
            cases[i][1]);
    assert_string_equal(function_label(early, snapshot_function(early, first)), "f");
    snapshot_release(early);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(self_skips_inlined_frames_and_recursion_counts_once),
        STREAM_TEST(inlined_functions_can_bear_their_own_cost),
        STREAM_TEST(namesakes_say_no_more_than_tells_them_apart),
        STREAM_TEST(a_query_selects_and_filters),
        STREAM_TEST(trees_go_down_and_up),
        STREAM_TEST(callers_share_a_function_three_to_one),
        STREAM_TEST(turning_call_graphs_on_leaves_no_callerless_roots),
        STREAM_TEST(recent_weights_halve_whether_or_not_blocks_were_merged),
        STREAM_TEST(functions_get_ratios_only_from_enough_samples),
        STREAM_TEST(weights_of_different_events_never_mix),
        STREAM_TEST(past_the_limit_only_cold_addresses_are_let_go),
        STREAM_TEST(a_stack_past_the_limit_keeps_its_leaf),
        STREAM_TEST(waits_are_kept_by_stack_and_reason),
        STREAM_TEST(data_is_grouped_by_object_page_and_line),
        STREAM_TEST(unknown_ids_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
