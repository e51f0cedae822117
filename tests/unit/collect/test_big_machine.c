/* Sessions on a scripted machine with 256 CPUs. The processes that they attach to are real. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "collect/session.h"
#include "tests/support/scripted.h"

enum {
    CPUS = 256,
    MOST_RING_DESCRIPTORS = 24576,
    SOFTWARE_EVENTS = 4,
    UNPRIVILEGED_LOCK = 516 << 10
};

struct outcome {
    struct scripted_usage attached;
    struct tick_record tick;
    struct total_record total;
    uint32_t event;
};

static void *idle(void *unused)
{
    pause();
    return unused;
}

/* The child lives until `lifeline` is closed. */
static pid_t start_target(int threads, int *lifeline)
{
    int ready[2];
    int alive[2];
    char byte = 0;
    assert_int_equal(pipe(ready) | pipe(alive), 0);
    const pid_t pid = fork();
    if (pid == 0) {
        pthread_attr_t small;
        pthread_attr_init(&small);
        pthread_attr_setstacksize(&small, 256 << 10);
        for (pthread_t thread; threads > 1; threads--)
            pthread_create(&thread, &small, idle, NULL);
        close(alive[1]);
        close(ready[1]);
        _exit((int)read(alive[0], &byte, 1));
    }
    close(alive[0]);
    close(ready[1]);
    assert_int_equal(read(ready[0], &byte, 1), 0);
    close(ready[0]);
    *lifeline = alive[1];
    return pid;
}

static void take(void *context, const struct record *record)
{
    struct outcome *outcome = context;
    if (record->type == RECORD_TICK)
        outcome->tick = record->tick;
    if (record->type == RECORD_TOTAL && record->total.event == outcome->event)
        outcome->total = record->total;
}

/* Follows the total of the first listed event over one scripted second. */
static struct outcome measure(struct session_target target, struct plan_request request,
                              struct scripted_options options)
{
    struct scripted *scripted = scripted_create(options);
    struct error err;
    struct plan *plan =
        plan_create(&request, scripted_machine(scripted), scripted_prober(scripted), &err);
    assert_non_null(plan);
    struct outcome outcome = {0};
    for (size_t i = plan_view(plan)->event_count; i-- > 0;)
        if (!plan_view(plan)->events[i]->hidden)
            outcome.event = plan_view(plan)->events[i]->id;
    const struct session_config config = {
        .target = target,
        .kernel = scripted_kernel(scripted),
        .machine = scripted_machine(scripted),
        .plan = plan,
        .delay_ns = 3600 * NS_PER_S,
        .sink = {take, &outcome},
    };
    struct session *session = session_open(&config, &err);
    assert_non_null(session);
    session_start(session);
    outcome.attached = scripted_usage(scripted);
    scripted_advance(scripted, NS_PER_S);
    session_destroy(session);
    plan_destroy(plan);
    assert_int_equal(scripted_usage(scripted).descriptors, 0);
    assert_int_equal(scripted_usage(scripted).mapped_bytes, 0);
    scripted_destroy(scripted);
    return outcome;
}

static struct outcome measure_threads(int threads, struct scripted_options options)
{
    int lifeline = -1;
    const pid_t pid = start_target(threads, &lifeline);
    const struct session_target target = {
        .scope = SCOPE_PROCESSES, .ids = &pid, .id_count = 1, .inherit = true};
    const struct outcome outcome = measure(target, (struct plan_request){0}, options);
    close(lifeline);
    waitpid(pid, NULL, 0);
    return outcome;
}

static void descriptors_and_opens_do_not_grow_with_threads_times_cpus(void **state)
{
    (void)state;
    enum {
        THREADS = 1000
    };
    const struct outcome outcome =
        measure_threads(THREADS, (struct scripted_options){.cpus = CPUS});
    const size_t bound = MOST_RING_DESCRIPTORS + 2 * THREADS * SOFTWARE_EVENTS;
    assert_in_range(outcome.attached.descriptors, THREADS * SOFTWARE_EVENTS, bound);
    assert_in_range(outcome.attached.opens, THREADS * SOFTWARE_EVENTS, bound);
    assert_in_range(outcome.attached.mapped_bytes, 1, (size_t)CPUS * UNPRIVILEGED_LOCK);
    assert_int_equal(outcome.tick.threads_covered, THREADS);
    assert_int_equal(outcome.total.status, STATUS_OK);
    assert_int_equal((uint64_t)outcome.total.count, THREADS * NS_PER_S);
}

static void without_room_for_a_ring_on_each_cpu_counts_stay_whole(void **state)
{
    (void)state;
    enum {
        THREADS = 50,
        LOCKABLE = 1 << 20
    };
    const struct outcome outcome = measure_threads(
        THREADS,
        (struct scripted_options){.cpus = CPUS, .unprivileged = true, .map_limit = LOCKABLE});
    assert_in_range(outcome.attached.mapped_bytes, 0, LOCKABLE);
    assert_in_range(outcome.attached.descriptors, THREADS, THREADS * 4 * SOFTWARE_EVENTS);
    assert_int_equal(outcome.total.status, STATUS_OK);
    assert_int_equal((uint64_t)outcome.total.count, THREADS * NS_PER_S);
}

static double count_on_all_cpus(const char *event)
{
    const struct plan_request request = {
        .event_lists = &event, .event_list_count = 1, .per_cpu = true};
    const struct outcome outcome =
        measure((struct session_target){.scope = SCOPE_CPUS}, request,
                (struct scripted_options){.model = SCRIPTED_ICE_LAKE, .cpus = CPUS});
    assert_int_equal(outcome.total.status, STATUS_OK);
    return outcome.total.count;
}

static void uncore_events_are_counted_once_for_each_unit(void **state)
{
    (void)state;
    /* Each unit counts 1000 a second: one package at 0.025 Joules, and two memory controllers. */
    assert_float_equal(count_on_all_cpus("power/energy-pkg/"), 25, 1e-3);
    assert_float_equal(count_on_all_cpus("imc/cas_count_read/"), 2000, 1e-3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(descriptors_and_opens_do_not_grow_with_threads_times_cpus),
        cmocka_unit_test(without_room_for_a_ring_on_each_cpu_counts_stay_whole),
        cmocka_unit_test(uncore_events_are_counted_once_for_each_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
