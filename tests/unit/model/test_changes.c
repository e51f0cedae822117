/* Changes along call paths, and the gates on functions, waiting, losses and memory. */
#include "tests/support/stream_test.h"

#include "model/compare/diff_tree.h"
#include "model/compare/repeat.h"
#include "model/gates/fail_condition.h"

struct work {
    const char *frames;
    unsigned ms;
};

struct script {
    struct work work[6]; /* it ends at an empty one */
    bool flat;
    double blocked_ns;
    uint64_t lost;
    uint64_t tick_bytes;
    uint64_t peak_bytes;
};

static const struct script old_build = {
    {{"main;load;parse.isra.0", 400}, {"main;load;hash", 400}, {"main;emit;old_sort", 200}},
    .blocked_ns = 1e8,
    .peak_bytes = 100 << 20};
static const struct script new_build = {
    {{"main;load;parse.isra.7", 800}, {"main;load;hash", 404}, {"main;emit;~pack", 100}},
    .blocked_ns = 5e8,
    .peak_bytes = 101 << 20};

/* The caller releases it. */
static const struct snapshot *run(struct script script)
{
    struct stream *stream = stream_create();
    if (!script.flat)
        stream_use_call_graphs(stream, script.blocked_ns > 0);
    const uint32_t thread = stream_thread(stream, 100, 100, "main");
    for (const struct work *work = script.work; work->frames; work++)
        stream_work(stream, thread, work->frames, work->ms);
    if (script.blocked_ns > 0)
        stream_off_cpu(stream, stream_thread(stream, 100, 101, "sleeper"), script.blocked_ns, 0);
    stream_tick(stream);
    stream_send(stream,
                (struct record){RECORD_TICK, .tick = {.lost = script.lost,
                                                      .resident_bytes = script.tick_bytes}});
    const struct end_record end = {.target_gone = true, .peak_resident_bytes = script.peak_bytes};
    const struct snapshot *summary =
        snapshot_retain(stream_send(stream, (struct record){RECORD_END, .end = end}));
    stream_destroy(stream);
    return summary;
}

/* Takes both snapshots. */
static struct diff *diff_of(const struct snapshot *before, const struct snapshot *after)
{
    struct diff *diff = diff_runs(before, after);
    snapshot_release(before);
    snapshot_release(after);
    return diff;
}

/* The program's binary also has one function that never runs, as has the kernel. */
static enum function_presence find_function(const void *context, const struct module *module,
                                            const char *name, function_matcher *is_named)
{
    (void)context;
    return is_named(module->kernel ? "panic" : "unused.part.0", name) ? FUNCTION_DEFINED
                                                                      : FUNCTION_ABSENT;
}

static void judge(const struct diff *diff, const struct snapshot *summary, const char *formula,
                  bool passes, const char *words)
{
    struct error err;
    struct fail_condition *gate = fail_condition_parse(formula, diff != NULL, &err);
    assert_non_null(gate);
    fail_condition_set_finder(gate, (struct function_finder){find_function, NULL});
    struct buffer why = {0};
    const bool passed = diff ? fail_condition_passes_diff(gate, diff, &why)
                             : fail_condition_passes(gate, summary, &why);
    assert_holds(buffer_text(&why), words);
    assert_int_equal(passed, passes);
    assert_true(*words || !why.size);
    buffer_free(&why);
    fail_condition_free(gate);
}

static void judge_run(struct script script, const char *formula, bool passes, const char *words)
{
    const struct snapshot *summary = run(script);
    judge(NULL, summary, formula, passes, words);
    snapshot_release(summary);
}

static void a_gate_names_a_function(void **state)
{
    (void)state;
    judge_run(old_build, "self_percent.parse > 30", false,
              "is true: self_percent.parse is 40 +- 3");
    judge_run(old_build, "self_percent.parse > 41", false, "may be true");
    judge_run(old_build, "self_percent.parse > 45 || self.load > 1e7", true, "");
    judge_run(old_build, "total.load > 7e8", false, "total.load is 800000000");
    judge_run(old_build, "total_percent.pars > 5", false, "check its spelling");
    judge_run(old_build, "total_percent.unused > 5", true, "");
    judge_run(new_build, "self.pack > 1e9", false, "it is inlined");
    judge_run(new_build, "total_percent.pack > 20", true, "");
    const struct script flat = {{{"main.parse", 900}, {"main.hash", 100}}, .flat = true};
    judge_run(flat, "total.main.parse > 1e10", false, "measure with -g");
    judge_run(flat, "self_percent.main.hash > 20", true, "");
    judge_run(flat, "self_percent.main > 20", false, "no sample fell in it");
}

static const struct script with_kernel = {{{"main;parse", 950}, {"main;[kernel]!fault", 50}},
                                          .flat = false};
static const struct script hidden_kernel = {
    {{"main;parse", 950}, {"main;[kernel]![kernel]+0x0", 50}}, .flat = false};

static void a_kernel_function_is_zero_only_if_the_kernel_has_names(void **state)
{
    (void)state;
    judge_run(with_kernel, "self_percent.panic > 2", true, "");
    judge_run(hidden_kernel, "self_percent.panic > 2", false, "was not measured");
    judge_run(old_build, "self_percent.panic > 2", false, "was not measured");
    struct diff *diff = diff_of(run(with_kernel), run(hidden_kernel));
    judge(diff, NULL, "new.self_percent.fault > 2", false, "the code that has no names");
    diff_free(diff);
}

static void a_total_may_be_hidden_in_truncated_stacks(void **state)
{
    (void)state;
    const struct script cut = {{{"main;[truncated];parse", 600}, {"main;load", 400}},
                               .flat = false};
    judge_run(cut, "total_percent.load > 60", false, "up to 60 more in [truncated] stacks");
    judge_run(cut, "total_percent.unused > 30", false, "record with --call-graph dwarf");
    judge_run(cut, "self_percent.load > 60 || total_percent.parse > 70", true, "");
    struct diff *diff = diff_of(run(cut), run(cut));
    judge(diff, NULL, "significant.total.load", false, "many stacks are [truncated]");
    judge(diff, NULL, "significant.total.parse || significant.self.load", true, "");
    diff_free(diff);
}

static void a_gate_names_losses_waiting_and_memory(void **state)
{
    (void)state;
    const struct script lossy = {{{"main", 100}}, .lost = 50, .tick_bytes = 4096};
    judge_run(lossy, "lost_samples > 0.1 * samples", false, "lost_samples is 50, samples is 100");
    judge_run(lossy, "self.main > 1e12", false, "the run lost samples");
    judge_run(lossy, "off_cpu_ns > 1e12", false, "was not measured (measure with --off-cpu)");
    judge_run(lossy, "peak_resident_bytes > 4096", true, "a brief peak may be missing");
    judge_run(old_build, "off_cpu_ns > 9e7", false, "off_cpu_ns is 100000000");
    judge_run(old_build, "peak_resident_bytes != 100 * 1024 * 1024 || runqueue_ns > 0", true, "");
    judge_run((struct script){{{"main", 1}}, .flat = true}, "peak_resident_bytes > 1", false,
              "was not measured");
}

static void a_gate_asks_whether_a_change_is_significant(void **state)
{
    (void)state;
    struct diff *diff = diff_of(run(old_build), run(new_build));
    static const char *const changed[] = {"self.parse", "total.load",  "self.old_sort",
                                          "task-clock", "cpu_percent", "off_cpu_ns"};
    for (size_t i = 0; i < COUNT_OF(changed); i++) {
        char *formula = xasprintf("significant.%s", changed[i]);
        judge(diff, NULL, formula, false, "is true");
        free(formula);
    }
    judge(diff, NULL, "significant.self.hash && new.self.hash > old.self.hash", true, "");
    judge(diff, NULL, "significant.elapsed_s || significant.peak_resident_bytes", true, "");
    judge(diff, NULL, "new.self_percent.old_sort > 5", true, "");
    judge(diff, NULL, "significant.self.old_srot", false, "check its spelling");
    judge(diff, NULL, "significant.cycles", false, "was not measured");
    diff_free(diff);
    struct error err;
    assert_null(fail_condition_parse("significant.task-clock", false, &err));
}

static const struct snapshot *runs_blocked_for(const double ms[3])
{
    struct repeat *repeat = repeat_create();
    for (size_t i = 0; i < 3; i++) {
        const struct snapshot *summary =
            run((struct script){{{"main", 403 + (i == 0)}}, .blocked_ns = ms[i] * 1e6});
        repeat_add(repeat, summary);
        snapshot_release(summary);
    }
    const struct snapshot *mean = repeat_summary(repeat);
    repeat_destroy(repeat);
    return mean;
}

static void off_cpu_time_goes_by_its_measured_spread(void **state)
{
    (void)state;
    struct diff *steady = diff_of(runs_blocked_for((double[]){499, 500, 501}),
                                  runs_blocked_for((double[]){519, 520, 521}));
    struct diff *noisy = diff_of(runs_blocked_for((double[]){100, 300, 500}),
                                 runs_blocked_for((double[]){400, 600, 800}));
    assert_true(diff_find(&steady->times, "off_cpu_ns")->significant);
    assert_figure(diff_find(&noisy->times, "off_cpu_ns")->change_percent, 100);
    assert_false(diff_find(&noisy->times, "off_cpu_ns")->significant);
    judge(noisy, NULL, "new.task-clock > 1", false, "new.task-clock is 403333333");
    diff_free(steady);
    diff_free(noisy);
}

static bool is_ipc(const char *name)
{
    return strcmp(name, "ipc") == 0;
}

static void a_name_that_means_nothing_is_an_error(void **state)
{
    (void)state;
    const struct snapshot *summary = run(old_build);
    struct error err;
    struct fail_condition *gate = fail_condition_parse("ipc > self.any + task-clok", false, &err);
    assert_false(fail_condition_check_names(gate, NULL, summary, is_ipc, &err));
    assert_string_equal(err.remedy, "did you mean task-clock?");
    fail_condition_free(gate);
    snapshot_release(summary);
}

/* The paths in order, as "name old new" in milliseconds, with '!' if significant. */
static void assert_tree(const struct diff *diff, enum diff_tree_shape shape, double whole_ms,
                        const char *wanted)
{
    struct diff_tree tree = diff_tree_build(
        diff, diff->after, &(struct query){.window = WINDOW_TOTAL}, TREE_TOP_DOWN, shape);
    struct buffer text = {0};
    for (size_t i = 1; i < tree.tree.count; i++)
        buffer_printf(&text, "%s %.0f %.0f%s, ", tree.changes[i].name, tree.changes[i].before / 1e6,
                      tree.changes[i].after / 1e6, tree.changes[i].significant ? "!" : "");
    assert_string_equal(buffer_text(&text), wanted);
    assert_figure(tree.tree.nodes[0].total, whole_ms * 1e6);
    buffer_free(&text);
    diff_tree_free(&tree);
}

static void paths_are_matched_by_their_names(void **state)
{
    (void)state;
    struct diff *diff = diff_of(run(old_build), run(new_build));
    assert_tree(diff, DIFF_TREE_NEW, 1304,
                "main 1000 1304!, emit 200 100!, pack 0 100!, load 800 1204!, hash 400 404, "
                "parse.isra.7 400 800!, ");
    assert_tree(diff, DIFF_TREE_WITH_VANISHED, 1304,
                "main 1000 1304!, load 800 1204!, parse.isra.7 400 800!, hash 400 404, emit 200 "
                "100!, pack 0 100!, old_sort 200 0!, ");
    assert_tree(diff, DIFF_TREE_LARGER, 1504,
                "main 1000 1304!, emit 200 100!, old_sort 200 0!, pack 0 100!, load 800 1204!, "
                "hash 400 404, parse.isra.7 400 800!, ");
    diff_free(diff);
}

static void a_side_without_call_graphs_is_compared_by_function(void **state)
{
    (void)state;
    struct diff *diff =
        diff_of(run((struct script){{{"hash", 400}}, .flat = true}), run(old_build));
    assert_tree(diff, DIFF_TREE_LARGER, 1000,
                "hash 400 400, old_sort 0 200!, parse.isra.0 0 400!, ");
    diff_free(diff);
}

static void functions_do_not_vanish_with_their_symbols(void **state)
{
    (void)state;
    const struct script named = {{{"parse", 500}, {"/lib/z!pack", 200}}, .flat = true};
    static const char *const nameless[] = {"app+0x0", "/srv/renamed!renamed+0x0"};
    for (size_t i = 0; i < COUNT_OF(nameless); i++) {
        struct diff *diff =
            diff_of(run(named),
                    run((struct script){{{nameless[i], 500}, {"/lib/z!pack", 600}}, .flat = true}));
        const struct diff_row *parse = diff_find(&diff->symbols, "parse");
        assert_true(parse->partial && !parse->significant);
        assert_true(diff_find(&diff->symbols, "pack")->significant);
        assert_int_equal(diff->warnings.count, 1);
        assert_holds(diff->warnings.items[0], "the new run has no names for ");
        assert_tree(diff, DIFF_TREE_LARGER, 1600,
                    i ? "pack 200 600!, parse 500 0, renamed+0x0 0 500, "
                      : "app+0x0 0 500, pack 200 600!, parse 500 0, ");
        diff_free(diff);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gate_names_a_function),
        cmocka_unit_test(a_kernel_function_is_zero_only_if_the_kernel_has_names),
        cmocka_unit_test(a_total_may_be_hidden_in_truncated_stacks),
        cmocka_unit_test(functions_do_not_vanish_with_their_symbols),
        cmocka_unit_test(a_gate_names_losses_waiting_and_memory),
        cmocka_unit_test(a_gate_asks_whether_a_change_is_significant),
        cmocka_unit_test(off_cpu_time_goes_by_its_measured_spread),
        cmocka_unit_test(a_name_that_means_nothing_is_an_error),
        cmocka_unit_test(paths_are_matched_by_their_names),
        cmocka_unit_test(a_side_without_call_graphs_is_compared_by_function),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
