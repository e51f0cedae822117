#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "app/options/help.h"
#include "app/options/option_table.h"
#include "app/options/options.h"
#include "base/os/clock.h"

struct parsed {
    char *line;
    VEC(char *) argv;
    struct options options;
    struct error err;
};

static void forget(struct parsed *parsed)
{
    options_free(&parsed->options);
    vec_free(&parsed->argv);
    free(parsed->line);
}

static int set_up(void **state)
{
    *state = xcalloc(1, sizeof(struct parsed));
    return 0;
}

static int tear_down(void **state)
{
    forget(*state);
    free(*state);
    return 0;
}

/* Words are separated by single spaces. Returns NULL for a refusal. */
static const struct options *parse(void **state, const char *words)
{
    struct parsed *parsed = *state;
    forget(parsed);
    parsed->line = xasprintf("perftop%s%s", *words ? " " : "", words);
    for (char *rest = parsed->line; rest;)
        vec_push(&parsed->argv, strsep(&rest, " "));
    const int argc = (int)parsed->argv.count;
    vec_push(&parsed->argv, NULL);
    return options_parse(&parsed->options, argc, parsed->argv.items, &parsed->err)
               ? &parsed->options
               : NULL;
}

static void test_defaults(void **state)
{
    const struct options *options = parse(state, "");
    assert_int_equal(options->time.delay_ns, NS_PER_S);
    assert_int_equal(options->output.top, 20);
    assert_string_equal(options->output.format->name, "text");
    assert_false(options->output.batch);
    assert_false(options_have_target(options));
}

static void test_the_command_keeps_its_own_options(void **state)
{
    const struct options *options = parse(state, "-g ./app -p 1 --help");
    assert_string_equal(options->target.command[0], "./app");
    assert_string_equal(options->target.command[3], "--help");
    assert_int_equal(options->mode, MODE_MEASURE);
    assert_string_equal(parse(state, "-- -odd")->target.command[0], "-odd");
}

static void test_values(void **state)
{
    assert_int_equal(parse(state, "-d 0.1")->time.delay_ns, 100 * NS_PER_MS);
    assert_int_equal(parse(state, "-I 250")->time.delay_ns, 250 * NS_PER_MS);
    assert_int_equal(parse(state, "--duration=2m")->time.duration_ns, 120 * NS_PER_S);
    assert_int_equal(parse(state, "-c 1e6")->measure.period, 1000000);
    assert_int_equal(parse(state, "-bn3")->time.iterations, 3);
    assert_int_equal(parse(state, "-p 1,2\n3 -p 2,")->target.pids.count, 3);
    assert_int_equal(cpuset_count(&parse(state, "-C 0-3,8")->target.cpus), 5);
    assert_string_equal(parse(state, "--list cache")->pattern, "cache");
    assert_string_equal(parse(state, "--diff a - --top 0")->diff[1], "-");
    assert_int_equal(parse(state, "--metric a=1 --metrics os")->measure.metrics.count, 1);
}

static void test_what_options_imply(void **state)
{
    assert_true(parse(state, "--format text")->output.batch);
    assert_true(parse(state, "-o file")->output.batch);
    assert_false(parse(state, "--record file")->output.batch);
    assert_int_equal(parse(state, "-g")->measure.call_graph, CALL_GRAPH_AUTO);
    assert_int_equal(parse(state, "--call-graph fp -g")->measure.call_graph, CALL_GRAPH_FP);
    assert_int_equal(parse(state, "--format svg")->measure.call_graph, CALL_GRAPH_AUTO);
    assert_int_equal(parse(state, "--format folded --call-graph none")->measure.call_graph,
                     CALL_GRAPH_NONE);
}

static void test_refusals_give_cause_and_remedy(void **state)
{
    static const char *const cases[][2] = {
        {"--durtion 1", "unknown option --durtion; did you mean --duration?"},
        {"-pid 1", "did you mean --pid?"},
        {"-X", "unknown option -X; see perftop --help"},
        {"-p", "-p needs a value; write -p PID"},
        {"-o -- ./app", "-o needs a value"},
        {"--summary=1", "--summary takes no value"},
        {"-p 12x", "bad id '12x' for -p"},
        {"-p 0", "bad id"},
        {"-p 99999999999999999999", "no such id"},
        {"-d 0", "bad time '0' for -d; give seconds from 0.001"},
        {"-d nan", "bad time"},
        {"-d 0,5", "with a point"},
        {"-n -1", "bad number '-1' for -n"},
        {"-n 1.5", "whole number"},
        {"-n 0x10", "bad number"},
        {"-F 1e30", "from 1 to 1000000"},
        {"-C 3-1", "bad CPU list"},
        {"--format xml", "choose one of text, json"},
        {"-p 1 -a", "-p cannot be combined with -a"},
        {"--freq 9 -c 9", "--freq cannot be combined with -c"},
        {"--no-sample --format svg", "nothing but samples"},
        {"--append", "-o FILE"},
        {"-o a -o b", "given twice"},
        {"-r 3 -p 1", "no command to repeat"},
        {"--replay a -e cycles", "-e cannot be combined with --replay"},
        {"--replay a ./app", "runs no command"},
        {"--diff a", "needs two values"},
        {"--diff a b --format pprof", "cannot be printed as pprof"},
        {"--record - --format json", "takes standard output"},
        {"-b --", "no command follows"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct error *err = &((struct parsed *)*state)->err;
        if (parse(state, cases[i][0]))
            fail_msg("accepted: %s", cases[i][0]);
        char *text = error_text(err);
        if (!strstr(text, cases[i][1]) || !*err->remedy)
            fail_msg("%s: %s", cases[i][0], text);
        free(text);
    }
}

static void test_help_has_every_option_within_80_columns(void **state)
{
    (void)state;
    struct buffer help = {0};
    help_write(&help);
    size_t count = 0;
    const struct option_row *rows = option_rows(&count);
    for (size_t i = 0; i < count; i++) {
        char spelling[OPTION_MAX_SPELLING];
        assert_ptr_equal(option_find(option_spelling(&rows[i], spelling)), &rows[i]);
        assert_non_null(strstr(help.bytes, spelling));
    }
    for (char *rest = help.bytes; rest;)
        assert_in_range(strlen(strsep(&rest, "\n")), 0, 80);
    buffer_free(&help);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_defaults),
        cmocka_unit_test(test_the_command_keeps_its_own_options),
        cmocka_unit_test(test_values),
        cmocka_unit_test(test_what_options_imply),
        cmocka_unit_test(test_refusals_give_cause_and_remedy),
        cmocka_unit_test(test_help_has_every_option_within_80_columns),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
