/* Figures for people, the column table, and each format, on a scripted run. */
#include "tests/support/stream_test.h"

#include <jansson.h>

#include "base/text/text.h"
#include "report/columns.h"
#include "report/records/fields.h"
#include "report/records/prometheus.h"
#include "report/report.h"

static const char hostile[] = "=1,\"<b>\n\033[2J;\xe6\x97";

static const struct snapshot *scripted_run(struct stream *stream)
{
    stream_use_call_graphs(stream, false);
    const uint32_t faults = stream_event(stream, "page-faults");
    stream_missing_event(stream, "cycles", "no PMU");
    stream_metric(stream, "ghz", "GHz", METRIC_NUMBER, "cycles / task-clock");
    const uint32_t wide = stream_thread(stream, 100, 100, "\u65e5\u672c\u8a9e");
    const uint32_t odd = stream_thread(stream, 100, 101, hostile);
    stream_work(stream, wide, "main;heavy", 600);
    stream_work(stream, odd, "main;light<&>", 200);
    stream_count(stream, 0, STREAM_CLOCK, 1e7);
    stream_total(stream,
                 (struct total_record){faults, STATUS_OK, 12000, 6000, 1000000000, 500000000});
    stream_tick(stream);
    return stream_end(stream, 0);
}

/* The caller frees it. */
static char *summary_as(const char *format, const struct snapshot *snapshot)
{
    const struct report_options options = {.top = REPORT_DEFAULT_TOP, .header = true};
    struct buffer out = {0};
    report_begin(report_format_find(format), &out, &options);
    report_summary(report_format_find(format), &out, snapshot, &options);
    assert_null(strchr(buffer_text(&out), '\033'));
    return buffer_take(&out);
}

static void figures_keep_three_digits(void **state)
{
    (void)state;
    const struct {
        struct figure figure;
        const char *text;
    } cases[] = {
        {format_count(0), "0"},
        {format_count(0.25), "0.25"},
        {format_count(999), "999"},
        {format_count(999.6), "1.00k"},
        {format_count(99960), "100k"},
        {format_count(4.56e9), "4.56G"},
        {format_count(NAN), "-"},
        {format_exact(1234567), "1,234,567"},
        {format_time(870), "870ns"},
        {format_time(1.234e6), "1.23ms"},
        {format_time(119.7e9), "2m00s"},
        {format_time(7500e9), "2h05m"},
        {format_time(NAN), "-"},
        {format_bytes(1536), "1.50K"},
        {format_percent(75), "75.0%"},
        {format_percent(1234.4), "1234%"},
        {format_change(-4), "-4.0%"},
        {format_change(NAN), "-"},
        {format_metric(0.5, METRIC_NUMBER), "0.50"},
        {format_metric(0.004, METRIC_NUMBER), "0.004"},
        {format_metric(12345, METRIC_PER_SECOND), "12.3k/s"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(cases[i].figure.text, cases[i].text);
}

static void a_narrow_name_keeps_its_method(void **state)
{
    (void)state;
    static const char name[] =
        "std::map<int, std::vector<long, alloc<long> > >::operator<<(int, long)";
    static const struct {
        size_t width;
        const char *text;
    } cases[] = {
        {60, "std::map<int, std::vector<..> >::operator<<(int, long)"},
        {36, "std::map<..>::operator<<(int, long)"},
        {30, "std::map<..>::operator<<(..)"},
        {18, "..operator<<(..)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        fit_symbol(&out, name, cases[i].width, true);
        assert_string_equal(buffer_text(&out), cases[i].text);
        buffer_free(&out);
    }
}

static void a_shortened_rust_name_keeps_its_type(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"<core::str::iter::Chars<T> as core::iter::Iterator>::next", "..iter::Chars<..>::next"},
        {"hashbrown::entry::<impl hashbrown::map::HashMap<K, V>>::entry", "..HashMap<..>::entry"},
        {"core::iter::range::<impl Iterator for Range<fn() -> A>>::next", "Range<fn() -> A>::next"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        fit_symbol(&out, cases[i][0], 24, true);
        assert_string_equal(buffer_text(&out), cases[i][1]);
        buffer_free(&out);
    }
}

static void any_name_fits_any_width(void **state)
{
    (void)state;
    static const char *const pieces[] = {
        "<", ">", "(", ")", "::", "a", "operator", "\u65e5", "\xe6", "\n"};
    unsigned seed = 1;
    for (int round = 0; round < 1000; round++) {
        struct buffer name = {0};
        struct buffer out = {0};
        for (int i = rand_r(&seed) % 24; i > 0; i--)
            buffer_add_text(&name, pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)]);
        const size_t width = (size_t)rand_r(&seed) % 20;
        const size_t used = fit_symbol(&out, buffer_text(&name), width, round % 2);
        assert_true(used <= width);
        assert_int_equal(text_width(buffer_text(&out)), used);
        buffer_free(&name);
        buffer_free(&out);
    }
}

static void columns_are_measurable_and_fit(void **state)
{
    const struct snapshot *snapshot = scripted_run(*state);
    struct thread_table table = threads_of(snapshot, SPAN_INTERVAL, BY_THREAD, 0);
    struct row rows[3];
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        rows[i] = (struct row){snapshot, SPAN_INTERVAL, .thread = &table.rows[i]};
    struct columns columns;
    columns_of(&columns, snapshot, TABLE_THREADS, SPAN_INTERVAL);
    assert_non_null(columns_find(&columns, "page-faults"));
    assert_null(columns_find(&columns, "cycles"));
    assert_null(columns_find(&columns, "ghz"));
    assert_figure(column_value(columns_find(&columns, "cpu"), &rows[0]), 60);
    assert_int_equal(rows[2].thread->kind, ROW_UNATTRIBUTED);
    for (size_t width = 100; width >= 10; width--) {
        columns_of(&columns, snapshot, TABLE_THREADS, SPAN_INTERVAL);
        columns_fit(&columns, width);
        size_t used = columns.count - 1;
        for (size_t i = 0; i < columns.count; i++)
            used += columns.items[i].width;
        assert_int_equal(used, width);
    }
    thread_table_free(&table);
}

static void text_is_aligned_and_says_what_is_missing(void **state)
{
    char *text = summary_as("text", scripted_run(*state));
    assert_holds(text, "Summary: ./app (pid 100), 1.000 s, exit status 0");
    assert_holds(text, "page-faults    ~12,000       12.0k     50.0%  estimate, margin unknown\n");
    assert_holds(text, "unavailable (no PMU): cycles\n");
    assert_holds(text, "100  \u65e5\u672c\u8a9e                            S  60.0%");
    assert_holds(text, "     short-lived and starting threads      1.0%");
    assert_holds(text, " 75.0%  75.0%    + heavy");
    free(text);
}

static void the_topdown_bar_is_to_scale(void **state)
{
    static const char *const parts[][2] = {{"retiring", "25"}, {"backend", "75"}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const struct metric_record metric = {parts[i][0],    "topdown",   "",   "",
                                             METRIC_PERCENT, parts[i][1], NULL, 0};
        stream_send(*state, (struct record){RECORD_METRIC, .metric = metric});
    }
    char *text = summary_as("text", stream_tick(*state));
    assert_holds(text, "[###############xxx");
    assert_holds(text, "xx]  # retiring  x backend\n");
    free(text);
}

static void json_has_nulls_and_valid_names(void **state)
{
    char *text = summary_as("json", scripted_run(*state));
    json_t *summary = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(summary);
    const json_t *thread = json_array_get(json_object_get(summary, "threads"), 1);
    assert_string_equal(json_string_value(json_object_get(thread, "name")),
                        "=1,\"<b>\n\033[2J;\ufffd");
    assert_holds(text, "\"time\": \"2027-01-05T10:00:01.000Z\", \"elapsed_s\": 1.0,");
    assert_holds(text, "\"status\": \"not_supported\", \"count\": null, \"raw\": null,");
    assert_holds(text, "\"metrics\": {\"cpu_percent\": 81.0, \"ghz\": null}");
    assert_holds(text, "\"samples\": 600, \"self_percent\": 75.0, \"total_percent\": 75.0,");
    json_decref(summary);
    free(text);
}

static void csv_quotes_and_disarms_names(void **state)
{
    char *text = summary_as("csv", scripted_run(*state));
    assert_true(text_starts_with(text, "type,time,elapsed_s,tag,scope,pid,tid,cpu,name,module,"
                                       "measure,value,unit,coverage,status\r\n"));
    assert_holds(text, ",total,100,,,./app,,page-faults,12000,,0.5,ok\r\n");
    assert_holds(text, ",total,100,,,./app,,ghz,,,,not_supported\r\n");
    assert_holds(text, ",101,,\"'=1,\"\"<b>\n?[2J;\ufffd\",,task-clock,200000000,ns,,ok\r\n");
    assert_holds(text, ",symbol,,,,heavy,/srv/app,self_percent,75.0,%,,ok\r\n");
    free(text);
}

static void exports_keep_names_as_text(void **state)
{
    const struct snapshot *snapshot = scripted_run(*state);
    char *folded = summary_as("folded", snapshot);
    assert_string_equal(folded, "=1,\"<b>??[2J:\ufffd;main;light<&> 200000000\n"
                                "\u65e5\u672c\u8a9e;main;heavy 600000000\n");
    free(folded);
    char *svg = summary_as("svg", snapshot);
    assert_holds(svg, "<g data-x=\"0.75\" data-w=\"0.25\"><title>light&#60;&#38;&#62;\n25.00%");
    free(svg);
}

static void prometheus_counters_outlast_a_zeroing(void **state)
{
    scripted_run(*state);
    stream_send(*state, (struct record){.type = RECORD_ZERO});
    for (int32_t i = 0; i < 100; i++) {
        char *name = xasprintf("pool\"%d", i / 2);
        stream_count(*state, stream_thread(*state, 100, 200 + i, name), STREAM_CLOCK,
                     i < 2 ? 5e8 : 1e7);
        free(name);
    }
    struct buffer out = {0};
    prometheus_write(&out, stream_tick(*state), NULL);
    assert_holds(out.bytes, "\nperftop_cpu_seconds_total 2.79\n");
    assert_holds(out.bytes, "\nperftop_events_total{event=\"page-faults\"} 12000\n");
    assert_holds(out.bytes, "\nperftop_thread_cpu_ratio{thread=\"pool\\\"0\"} 1\n");
    assert_null(strstr(out.bytes, "total{event=\"cycles\"}"));
    size_t threads = 0;
    for (const char *at = out.bytes; (at = strstr(at, "{thread=")); at++)
        threads++;
    assert_int_equal(threads, PROMETHEUS_MAX_THREADS);
    buffer_free(&out);
}

static void csv_has_waits_data_and_losses(void **state)
{
    const uint32_t clock = STREAM_CLOCK;
    stream_sampling(*state, (struct sampling_record){&clock, 1, 1000, .call_graph = CALL_GRAPH_FP,
                                                     .off_cpu = true, .data_event = clock});
    const uint32_t thread = stream_thread(*state, 100, 100, "app");
    stream_wait(*state, thread, "main;save", "disk", 300000000);
    const struct access_record access = {thread,
                                         stream_stack(*state, "main;fill"),
                                         stream_object(*state, DATA_GLOBAL, "table"),
                                         4096,
                                         1,
                                         0,
                                         ""};
    stream_send(*state, (struct record){RECORD_ACCESS, .access = access});
    const struct tick_record tick = {1000000000, 1000000000, .lost = 7, .dropped = 3};
    stream_send(*state, (struct record){RECORD_TICK, .tick = tick});
    char *text = summary_as("csv", stream_end(*state, 0));
    assert_holds(text, ",wait,,,,main;save,,ns.disk,300000000,ns,,ok\r\n");
    assert_holds(text, ",wait,,,,main;save,,estimated.disk,0,,,ok\r\n");
    assert_holds(text, ",data,,,,table,");
    assert_holds(text, ",percent.fill,100.0,%,,ok\r\n");
    assert_holds(text, ",sampling,,,,task-clock,,lost,7,,,ok\r\n");
    assert_holds(text, ",sampling,,,,task-clock,,dropped,3,,,ok\r\n");
    free(text);
}

static void prometheus_off_cpu_time_outlasts_a_thread_and_a_zeroing(void **state)
{
    struct buffer out = {0};
    prometheus_write(&out, stream_tick(*state), NULL);
    assert_null(strstr(out.bytes, "off_cpu"));
    stream_use_call_graphs(*state, true);
    const uint32_t first = stream_thread(*state, 100, 100, "first");
    stream_off_cpu(*state, first, 5e8, 1e8);
    stream_exit(*state, first);
    stream_tick(*state);
    stream_send(*state, (struct record){.type = RECORD_ZERO});
    stream_off_cpu(*state, stream_thread(*state, 100, 101, "second"), 25e7, 1e8);
    prometheus_write(&out, stream_tick(*state), NULL);
    assert_holds(out.bytes, "counter\nperftop_off_cpu_seconds_total 0.75\n");
    assert_holds(out.bytes, "counter\nperftop_runqueue_seconds_total 0.2\n");
    buffer_free(&out);
}

static void every_format_copes_with_an_empty_run(void **state)
{
    (void)state;
    struct model *model = model_create();
    const struct snapshot *snapshot = model_apply(model, &(struct record){.type = RECORD_END});
    model_destroy(model);
    size_t count = 0;
    const struct report_format *formats = report_formats(&count);
    for (size_t i = 0; i < count; i++) {
        char *text = summary_as(formats[i].name, snapshot);
        assert_null(strstr(text, "nan"));
        free(text);
    }
    snapshot_release(snapshot);
}

static int count_of(const char *text, const char *part)
{
    int count = 0;
    for (const char *at = text; (at = strstr(at, part)); at++)
        count++;
    return count;
}

static void text_limits_like_processes_and_follows_top(void **state)
{
    static const struct {
        size_t top;
        int awk_rows;
        int threads;
    } cases[] = {{REPORT_DEFAULT_TOP, 3, 6}, {5, 3, 2}, {0, 14, 6}};
    struct stream *stream = *state;
    for (int32_t pid = 200; pid < 214; pid++)
        stream_count(stream, stream_thread(stream, pid, pid, "awk"), STREAM_CLOCK, 2e7);
    for (int32_t tid = 101; tid < 107; tid++)
        stream_count(stream, stream_thread(stream, 100, tid, "pool"), STREAM_CLOCK, 1e7);
    stream_tick(stream);
    const struct snapshot *summary = stream_end(stream, 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        report_summary(report_format_find("text"), &out, summary,
                       &(struct report_options){.top = cases[i].top});
        const char *table = strstr(buffer_text(&out), " TID ");
        assert_non_null(table);
        assert_int_equal(count_of(table, " awk "), cases[i].awk_rows);
        assert_int_equal(count_of(table, " pool "), cases[i].threads);
        assert_int_equal(count_of(table, "like those above"), cases[i].top > 0);
        buffer_free(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_keep_three_digits),
        cmocka_unit_test(a_narrow_name_keeps_its_method),
        cmocka_unit_test(a_shortened_rust_name_keeps_its_type),
        cmocka_unit_test(any_name_fits_any_width),
        STREAM_TEST(columns_are_measurable_and_fit),
        STREAM_TEST(text_is_aligned_and_says_what_is_missing),
        STREAM_TEST(text_limits_like_processes_and_follows_top),
        STREAM_TEST(the_topdown_bar_is_to_scale),
        STREAM_TEST(json_has_nulls_and_valid_names),
        STREAM_TEST(csv_quotes_and_disarms_names),
        STREAM_TEST(exports_keep_names_as_text),
        STREAM_TEST(prometheus_counters_outlast_a_zeroing),
        STREAM_TEST(csv_has_waits_data_and_losses),
        STREAM_TEST(prometheus_off_cpu_time_outlasts_a_thread_and_a_zeroing),
        cmocka_unit_test(every_format_copes_with_an_empty_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
