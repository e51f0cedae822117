/* Seeded streams of records in any order, as a damaged recording might hold. */
#include "tests/support/stream_test.h"

#include <jansson.h>

#include "model/compare/repeat.h"
#include "report/records/prometheus.h"
#include "report/report.h"

enum {
    SEEDS = 40,
    RECORDS = 600,
    IDS = 6,
};

struct dice {
    unsigned seed;
    uint32_t ids[2];
    struct event_count counts[2];
};

static uint32_t roll(struct dice *dice, uint32_t sides)
{
    return (uint32_t)rand_r(&dice->seed) % sides;
}

static double any_count(struct dice *dice)
{
    static const double counts[] = {0, 1, 2.5, 1e3, 7e8, -4, NAN, INFINITY};
    return counts[roll(dice, COUNT_OF(counts))];
}

static struct record any_record(struct dice *dice)
{
    static const char *const names[] = {"",       "task-clock", "instructions", "cache-misses",
                                        "a<\xff", "futex"};
    static const char *const formulas[] = {"a / b", "futex * elapsed_s", "(", "1 / 0"};
    const uint32_t id = roll(dice, IDS);
    const uint32_t other = roll(dice, IDS);
    const char *name = names[id];
    const uint64_t ns = roll(dice, 3) * UINT64_C(500000000);
    const bool flag = roll(dice, 4) == 0;
    const enum measure_status status = flag ? roll(dice, 7) : STATUS_OK;
    const double count = any_count(dice);
    for (size_t i = 0; i < COUNT_OF(dice->ids); i++) {
        dice->ids[i] = roll(dice, IDS);
        dice->counts[i] = (struct event_count){dice->ids[i], any_count(dice)};
    }
    const struct counts_record counts = {id, dice->counts, 2, {count, count}};
    const struct record records[] = {
        {RECORD_EVENT, .event = {id, name, name, id == 1 ? "ns" : "", status, name, flag, flag,
                                 false, false, false}},
        {RECORD_EVENT_REMOVED, .event.id = flag ? id : 0},
        {.type = flag ? RECORD_ZERO : RECORD_END},
        {RECORD_METRIC,
         .metric = {name, "topdown", "", "", other, formulas[other % 4], dice->ids, 2}},
        {RECORD_METRIC_REMOVED, .metric.name = name},
        {RECORD_SAMPLING,
         .sampling = {dice->ids, other % 3, 0, 0, flag, other, id % 2, other, id == 3,
                      .thread_times = flag, .automatic = id, .into_interval_ns = ns}},
        {RECORD_NOTICE, .notice = {name, names[other]}},
        {RECORD_MODULE, .module = {id, name, names[other], flag}},
        {RECORD_FUNCTION,
         .function = {id, other, name, other, flag, other % 2, name, other, other}},
        {RECORD_STACK, .stack = {id, other, dice->ids[0]}},
        {RECORD_OBJECT, .object = {id, other * 2, name, name}},
        {RECORD_THREAD,
         .thread = {id, (int32_t)other, (int32_t)id, name, *name, other > 0, flag, other == 5}},
        {RECORD_SAMPLE, .sample = {id, other, dice->ids[0], id, ns, other, ns, id}},
        {RECORD_WAIT, .wait = {id, other, dice->ids[0] % REASON_COUNT, ns, flag, other % 2, ns}},
        {RECORD_ACCESS, .access = {id, other, dice->ids[0], ns, id, other, name}},
        {RECORD_THREAD_COUNTS, .counts = counts},
        {RECORD_CPU_COUNTS, .counts = counts},
        {RECORD_TOTAL, .total = {id, status, count, count, ns, ns / (1 + other)}},
        {RECORD_SUBTOTAL, .subtotal = {id, count, ns, ns / (1 + other)}},
        {RECORD_TOTAL, .total = {other, STATUS_OK, 1e9, 1e9, ns, ns}},
        {RECORD_TICK, .tick = {ns, ns, ns, flag, flag, flag, id, other, ns, flag, count, count,
                               .own_samples_percent = count}},
    };
    return records[roll(dice, COUNT_OF(records))];
}

static void assert_rows_add_up(const struct snapshot *snapshot, enum span span)
{
    for (size_t event = 0; event < snapshot->event_count; event++) {
        double sum = snapshot->unattributed[span][event];
        for (size_t i = 0; i < snapshot->thread_count; i++)
            if (!isnan(snapshot->threads[i].counts[span][event]))
                sum += snapshot->threads[i].counts[span][event];
        if (!isnan(snapshot->events[event].figures[span].count))
            assert_figure(sum, snapshot->events[event].figures[span].count);
    }
}

static void assert_reports_are_sound(const struct diff *diff)
{
    const struct report_options options = {0};
    size_t count = 0;
    const struct report_format *formats = report_formats(&count);
    for (const struct report_format *format = formats; format < formats + count; format++) {
        struct buffer out = {0};
        report_interval(format, &out, diff->after, &options);
        report_summary(format, &out, diff->after, &options);
        if (format->diff)
            report_diff(format, &out, diff, &options);
        assert_true(format->binary || !strstr(buffer_text(&out), "nan"));
        for (char *rest = out.bytes; strcmp(format->name, "json") == 0 && rest && *rest;) {
            json_t *object = json_loads(strsep(&rest, "\n"), JSON_REJECT_DUPLICATES, NULL);
            assert_non_null(object);
            json_decref(object);
        }
        prometheus_write(&out, diff->after, NULL);
        buffer_free(&out);
    }
}

static void any_stream_gives_sums_that_hold_and_valid_reports(void **state)
{
    (void)state;
    struct repeat *repeat = repeat_create();
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        struct dice dice = {.seed = seed};
        struct model *model = model_create();
        model_keep_timeline(model);
        for (int i = 0; i < RECORDS; i++) {
            const struct record record = any_record(&dice);
            const struct snapshot *snapshot = model_apply(model, &record);
            for (enum span span = 0; snapshot && span < SPAN_COUNT; span++)
                assert_rows_add_up(snapshot, span);
            snapshot_release(snapshot);
        }
        const struct snapshot *summary = model_apply(model, &(struct record){.type = RECORD_END});
        model_destroy(model);
        repeat_add(repeat, summary);
        const struct snapshot *sides[] = {summary, repeat_summary(repeat)};
        for (size_t side = 0; side < COUNT_OF(sides); side++) {
            struct diff *diff = diff_runs(sides[side], sides[!side]);
            assert_reports_are_sound(diff);
            diff_free(diff);
        }
        snapshot_release(sides[0]);
        snapshot_release(sides[1]);
    }
    repeat_destroy(repeat);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_stream_gives_sums_that_hold_and_valid_reports),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
