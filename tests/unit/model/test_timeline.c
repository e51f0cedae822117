#include "base/os/clock.h"
#include "model/model.h"
#include "model/timeline/timeline.h"
#include "tests/support/stream_test.h"

#define MS NS_PER_MS

struct run {
    struct model *model;
    const struct snapshot *summary;
};

static void feed(struct run *run, struct record record)
{
    snapshot_release(model_apply(run->model, &record));
}

static int begin(void **state)
{
    static const uint32_t leading = 1;
    struct run *run = *state = xcalloc(1, sizeof(*run));
    run->model = model_create();
    model_keep_timeline(run->model);
    model_skip_intervals(run->model);
    feed(run, (struct record){RECORD_SAMPLING, .sampling = {.events = &leading, .event_count = 1}});
    for (uint32_t id = 1; id <= 2; id++)
        feed(run, (struct record){RECORD_THREAD, .thread = {id, 7, (int32_t)id, .name = "worker"}});
    return 0;
}

static int finish(void **state)
{
    struct run *run = *state;
    snapshot_release(run->summary);
    model_destroy(run->model);
    free(run);
    return 0;
}

static void tick(struct run *run, uint64_t ms)
{
    feed(run, (struct record){RECORD_TICK, .tick = {.elapsed_ns = ms * MS, .interval_ns = MS}});
}

static const struct timeline *end(struct run *run)
{
    run->summary = model_apply(run->model, &(struct record){.type = RECORD_END});
    return timeline_of(run->summary);
}

static void sample(struct run *run, uint32_t thread, uint64_t ns)
{
    feed(run, (struct record){RECORD_SAMPLE, .sample = {thread, 1, .period = 1, .time_ns = ns}});
}

static void still_waiting(struct run *run, uint32_t thread, uint64_t began_ms)
{
    feed(run, (struct record){RECORD_WAIT,
                              .wait = {thread, 0, REASON_FUTEX, MS, 0, true, began_ms * MS}});
}

static void waited(struct run *run, uint64_t began_ns, uint64_t ns)
{
    feed(run, (struct record){RECORD_WAIT_END,
                              .wait_end = {1, 0, REASON_FUTEX, ns, .began_ns = began_ns}});
}

static void a_wait_across_ticks_is_listed_once(void **state)
{
    for (uint64_t ms = 100; ms <= 300; ms += 100) {
        still_waiting(*state, 1, 50);
        still_waiting(*state, 2, 0);
        tick(*state, ms);
    }
    waited(*state, 50 * MS, 270 * MS);
    still_waiting(*state, 2, 0);
    tick(*state, 400);
    const struct timeline *timeline = end(*state);
    const struct timeline_wait *waits = timeline->waits.items;
    assert_int_equal(timeline->waits.count, 2);
    assert_true(waits[0].extent == EXTENT_WHOLE && waits[0].ended_ns == 320 * MS);
    assert_true(waits[1].extent == EXTENT_PART && waits[1].thread == 2);
    assert_true(waits[1].began_ns == 0 && waits[1].ended_ns == 400 * MS);
}

static void samples_without_times_stay_in_their_interval(void **state)
{
    tick(*state, 100);
    for (int i = 0; i < 4; i++)
        sample(*state, 1, 0);
    tick(*state, 200);
    const struct timeline *timeline = end(*state);
    assert_true(timeline->untimed);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(timeline->samples.items[i].ns, (125 + 25 * i) * MS);
}

static void too_many_samples_are_thinned_evenly(void **state)
{
    const uint64_t count = 3 * TIMELINE_MOST_SAMPLES;
    for (uint64_t i = 1; i <= count; i++)
        sample(*state, 1 + i % 2, i);
    const struct timeline *timeline = end(*state);
    assert_int_equal(timeline->stride, 4);
    uint64_t kept[2][2] = {0};
    vec_each (item, &timeline->samples)
        kept[item->thread - 1][item->ns > count / 2]++;
    for (size_t i = 0; i < 4; i++)
        assert_in_range(kept[i / 2][i % 2], count / 16 - 2000, count / 16 + 2000);
}

static void too_many_waits_lose_the_shortest(void **state)
{
    waited(*state, 1, 5 * MS);
    for (uint64_t i = 0; i < 2 * TIMELINE_MOST_WAITS; i++)
        waited(*state, i, 1 + i % 1000);
    const struct timeline *timeline = end(*state);
    assert_in_range(timeline->least_wait_ns, 500, 900);
    assert_int_equal(timeline->waits.count,
                     1 + (1001 - timeline->least_wait_ns) * 2 * TIMELINE_MOST_WAITS / 1000);
    assert_int_equal(timeline->waits.items[0].ended_ns, 1 + 5 * MS);
}

static void a_long_counter_keeps_its_total_and_counts_its_gaps(void **state)
{
    const uint64_t ticks = 2 * TIMELINE_MOST_POINTS;
    for (uint64_t ms = 1; ms <= ticks; ms++) {
        if (ms != 9)
            feed(*state, (struct record){RECORD_TOTAL, .total = {1, STATUS_OK, .count = 3}});
        tick(*state, ms);
    }
    const struct timeline_counter *counter = end(*state)->counters.items;
    double total = 0;
    vec_each (point, &counter->points)
        total += point->gain;
    assert_int_equal(total, 3 * (ticks - 1));
    assert_int_equal(counter->gaps, 1);
    assert_true(counter->points.count < TIMELINE_MOST_POINTS);
    assert_int_equal(counter->points.items[counter->points.count - 1].ns, ticks * MS);
}

static void zeroing_starts_the_timeline_again(void **state)
{
    sample(*state, 1, MS);
    tick(*state, 100);
    feed(*state, (struct record){.type = RECORD_ZERO});
    sample(*state, 99, 150 * MS);
    tick(*state, 200);
    const struct timeline *timeline = end(*state);
    assert_int_equal(timeline->start_ns, 100 * MS);
    assert_int_equal(timeline->samples.count, 1);
    assert_int_equal(timeline->samples.items[0].thread, 0);
}

#define TIMELINE_TEST(test) cmocka_unit_test_setup_teardown(test, begin, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TIMELINE_TEST(a_wait_across_ticks_is_listed_once),
        TIMELINE_TEST(samples_without_times_stay_in_their_interval),
        TIMELINE_TEST(too_many_samples_are_thinned_evenly),
        TIMELINE_TEST(too_many_waits_lose_the_shortest),
        TIMELINE_TEST(a_long_counter_keeps_its_total_and_counts_its_gaps),
        TIMELINE_TEST(zeroing_starts_the_timeline_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
