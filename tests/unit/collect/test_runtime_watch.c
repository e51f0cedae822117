/* When a runtime's samples may gather into batches. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/os/clock.h"
#include "base/runtimes/runtime.h"
#include "collect/evidence/runtime_watch.h"
#include "tests/support/scripted.h"

struct fixture {
    struct scripted *scripted;
    struct target_state target;
    struct dispatcher dispatcher;
    struct task_process process;
    struct runtime_watch watch;
    struct perf_event_attr *sampler;
};

static void map_runtime(struct fixture *fixture, const struct runtime *runtime, uint64_t ms)
{
    fixture->process.runtime = runtime;
    fixture->target.tasks.runtime_mapped = true;
    runtime_watch_look(&fixture->watch, &fixture->target.tasks, ms * NS_PER_MS);
}

static struct perf_event_attr *add_set(struct fixture *fixture, enum event_set_kind kind)
{
    const struct event_set_config config = {.kind = kind, .ring_set = RINGS_SAMPLES};
    return &event_sets_add(&fixture->target.sets, &config)->config.group.members[0].part.attr;
}

static int set_up(void **state)
{
    struct fixture *fixture = *state = xcalloc(1, sizeof(*fixture));
    struct target_state *target = fixture->dispatcher.target = &fixture->target;
    struct cpuset cpus;
    fixture->scripted = scripted_create((struct scripted_options){0});
    target_init(target, scripted_kernel(fixture->scripted), queue_create());
    map_put_pointer(&target->tasks.processes, 1, &fixture->process);
    fixture->sampler = add_set(fixture, SET_SAMPLER);
    *fixture->sampler =
        (struct perf_event_attr){.freq = 1, .sample_freq = 1000, .sample_stack_user = 30 << 10};
    fixture->watch.enabled = true;
    map_runtime(fixture, &runtime_node, 0);
    cpuset_parse(&cpus, "0");
    return rings_open_set(target->sets.rings, RINGS_SAMPLES, &cpus, 4 << 20);
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    struct analyser_queue *queue = fixture->target.queue;
    map_free(&fixture->target.tasks.processes);
    target_free(&fixture->target);
    queue_destroy(queue);
    scripted_destroy(fixture->scripted);
    free(fixture);
    return 0;
}

static uint64_t batch_ms(struct fixture *fixture, uint64_t ms, uint64_t new_samples)
{
    fixture->dispatcher.activity.leading_samples += new_samples;
    return runtime_watch_batch_ns(&fixture->watch, &fixture->dispatcher,
                                  &(struct sample_periods){0}, ms * NS_PER_MS) /
           NS_PER_MS;
}

static void batches_grow_with_the_age_of_a_busy_process(void **state)
{
    assert_int_equal(batch_ms(*state, 900, 1), 0);
    assert_int_equal(batch_ms(*state, 2000, 1), 20);
    assert_int_equal(batch_ms(*state, 60000, 1), 50);
    assert_int_equal(batch_ms(*state, 60050, 0), 0);
    map_runtime(*state, &runtime_java, 61000);
    assert_int_equal(batch_ms(*state, 61500, 1), 0);
    assert_int_equal(batch_ms(*state, 64000, 1), 30);
    map_runtime(*state, &runtime_python, 65000);
    assert_int_equal(batch_ms(*state, 90000, 1), 0);
}

static void unverified_stacks_end_batches_for_a_while(void **state)
{
    struct fixture *fixture = *state;
    queue_set_unverified(fixture->target.queue, 4);
    assert_int_equal(batch_ms(fixture, 60000, 1), 0);
    assert_int_equal(batch_ms(fixture, 60900, 1), 0);
    assert_int_equal(batch_ms(fixture, 61100, 1), 50);
    queue_set_unverified(fixture->target.queue, 4000);
    assert_int_equal(batch_ms(fixture, 62000, 1), 0);
    assert_int_equal(batch_ms(fixture, 72100, 1), 50);
}

static void a_batch_fills_at_most_half_of_a_ring(void **state)
{
    struct fixture *fixture = *state;
    fixture->sampler->sample_freq = 4000;
    assert_int_equal(batch_ms(fixture, 60000, 1), 16);
    add_set(fixture, SET_BLOCKS)->sample_period = 1;
    assert_int_equal(batch_ms(fixture, 61000, 1), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(batches_grow_with_the_age_of_a_busy_process, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(unverified_stacks_end_batches_for_a_while, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_batch_fills_at_most_half_of_a_ring, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
