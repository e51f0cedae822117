/* The planner: groups, samplers, metrics and live changes, on scripted machines. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/map.h"
#include "tests/support/planned.h"

#define ON(name) planned_on((struct scripted_options){.model = SCRIPTED_##name})
#define MAKE(planned, ...) make(planned, (struct plan_request){__VA_ARGS__})
#define DEFAULTS .event_list_count = 0

static void make(struct planned *planned, struct plan_request request)
{
    if (!planned_make(planned, request))
        fail_msg("%s", planned_error(planned));
    assert_null(planned_fault(planned->view));
    assert_int_equal(scripted_usage(planned->scripted).descriptors, 0);
}

static void assert_refused(struct planned *planned, bool accepted, const char *message)
{
    assert_false(accepted);
    assert_holds(planned_error(planned), message);
}

static void a_group_that_opens_but_never_runs_is_split(void **state)
{
    (void)state;
    struct planned planned = ON(SKYLAKE); /* the kernel forgets the watchdog's counter */
    MAKE(&planned, WITH_EVENTS("{cycles,r1,r2,r3,r4}"), .no_sample = true);
    assert_string_equal(planned_groups(&planned), "{cycles r1 r2 r3} {r4}");
    assert_holds(planned_notices(&planned), "split in 2");
    planned_free(&planned);

    planned = ON(NEOVERSE); /* and here, a disabled leader's */
    MAKE(&planned, WITH_EVENTS("{r1,r2,r3,r4,r5,r6,r7}"), .no_sample = true);
    assert_string_equal(planned_groups(&planned), "{r1 r2 r3 r4 r5 r6} {r7}");
    planned_free(&planned);
}

static void pinned_events_stay_apart(void **state)
{
    (void)state;
    struct planned planned = ON(ICE_LAKE);
    MAKE(&planned, WITH_EVENTS("{cycles,instructions}:D,branches,branch-misses"),
         .no_sample = true);
    assert_string_equal(planned_groups(&planned),
                        "{cycles:D instructions:D} {branches branch-misses}");
    assert_true(planned.view->groups[1].members[0].part.attr.pinned);
    planned_free(&planned);
}

static void without_working_counters_the_clock_is_sampled(void **state)
{
    (void)state;
    struct planned planned = ON(DEAD_PMU);
    MAKE(&planned, DEFAULTS);
    assert_int_equal(planned_event(&planned, "cache-misses")->status, STATUS_NOT_SUPPORTED);
    assert_holds(planned_notices(&planned), "open but count nothing; sampling cpu-clock");
    planned_free(&planned);

    planned = ON(NO_PMU);
    MAKE(&planned, DEFAULTS);
    assert_string_equal(planned_samplers(&planned), "cpu-clock@f999");
    assert_true(planned_event(&planned, "cpu-clock")->hidden);
    assert_string_equal(planned.view->notices[0].key, "hardware");
    MAKE(&planned, WITH_EVENTS("cpu/event=0x3c/,faults"));
    assert_string_equal(planned_samplers(&planned), "cpu-clock@f999 faults@usual");
    assert_refused(&planned,
                   planned_make(&planned, (struct plan_request){.sample_event = "cycles"}),
                   "cannot sample cycles: no hardware counters");
    planned_free(&planned);
}

static void the_most_specific_rate_wins(void **state)
{
    (void)state;
    struct planned planned = ON(LINUX_4_18);
    MAKE(&planned, WITH_EVENTS("cycles,branches@f300,faults@7"), .period = 50000);
    assert_string_equal(planned_samplers(&planned), "cycles@50000 branches@f300@f300 faults@7@7");
    MAKE(&planned, WITH_EVENTS("cycles"), .sample_event = "cycles:ppp", .frequency = 1000000);
    assert_string_equal(planned_samplers(&planned), "cycles@f100000");
    assert_int_equal(planned.view->samplers[0].parts[0].attr.precise_ip, 2);
    assert_holds(planned_notices(&planned), "clamped to 100000 Hz");
    assert_holds(planned_notices(&planned), "precision 2, not 3");
    MAKE(&planned, WITH_EVENTS("task-clock"), .sample_event = "cpu-clock", .period = 5);
    assert_string_equal(planned_samplers(&planned), "cpu-clock@10000");
    assert_refused(&planned, planned_make(&planned, (struct plan_request){.sample_event = "tsc"}),
                   "can only count it");
    planned_free(&planned);
}

static void data_addresses_come_from_the_best_source(void **state)
{
    (void)state;
    static const struct {
        struct scripted_options options;
        const char *sampler;
    } cases[] = {
        {{.model = SCRIPTED_SKYLAKE}, "mem-loads@f1999"},
        {{.model = SCRIPTED_ZEN_4}, "ibs_op//@f1999"},
        {{.model = SCRIPTED_ZEN_3}, "page-faults@1"}, /* Linux 6.1 */
        {{.model = SCRIPTED_ZEN_4, .unprivileged = true}, "page-faults@1"},
        {{.model = SCRIPTED_NEOVERSE}, "page-faults@1"},
        {{.model = SCRIPTED_DEAD_PMU}, "page-faults@1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct planned planned = planned_on(cases[i].options);
        MAKE(&planned, .data = true, .no_sample = true);
        assert_string_equal(planned_samplers(&planned), cases[i].sampler);
        assert_true(planned.view->samplers[0].parts[0].attr.sample_type & PERF_SAMPLE_ADDR);
        if (strstr(cases[i].sampler, "ibs"))
            assert_holds(planned_notices(&planned), "only loads that miss L1");
        planned_free(&planned);
    }
}

static void without_kernel_mode_figures_are_labelled(void **state)
{
    (void)state;
    struct planned planned =
        planned_on((struct scripted_options){.model = SCRIPTED_ZEN_3, .unprivileged = true});
    MAKE(&planned, WITH_EVENTS("+cycles:k,sched:sched_switch,msr/tsc/"));
    assert_true(planned_event(&planned, "cycles")->user_only);
    assert_false(planned.view->clock->user_only);
    assert_true(planned.view->samplers[0].user_only);
    assert_int_equal(planned_event(&planned, "context-switches")->source, SOURCE_SWITCH_RECORDS);
    assert_int_equal(planned_event(&planned, "cpu-migrations")->source, SOURCE_MIGRATION_RECORDS);
    assert_int_equal(planned_event(&planned, "cycles:k")->status, STATUS_DENIED);
    assert_int_equal(planned_event(&planned, "sched:sched_switch")->status, STATUS_DENIED);
    assert_int_equal(planned_event(&planned, "msr/tsc/")->status, STATUS_DENIED);
    assert_holds(planned_notices(&planned), "user mode only");
    assert_refused(&planned, plan_choose_leading(planned.plan, "cs", &planned.err),
                   "perf_event_paranoid=1");
    assert_refused(&planned, planned_make(&planned, (struct plan_request){.per_cpu = true}),
                   "perf_event_paranoid=0");
    planned_free(&planned);
}

static bool has_ipc(const struct planned *planned)
{
    const uint32_t *inputs = planned_metric(planned, "ipc")->inputs;
    return inputs[0] && inputs[1];
}

static void ratios_need_matching_modifiers(void **state)
{
    (void)state;
    struct planned planned = ON(NEOVERSE);
    MAKE(&planned, WITH_EVENTS("cycles:u,inst_retired:u"));
    assert_true(has_ipc(&planned));
    MAKE(&planned, WITH_EVENTS("cycles:k,instructions:u"));
    assert_false(has_ipc(&planned));
    MAKE(&planned, WITH_EVENTS("instructions,cycles:u,r8:u"));
    assert_int_equal(planned_metric(&planned, "ipc")->inputs[0],
                     planned_event(&planned, "r8:u")->id);
    MAKE(&planned, WITH_EVENTS("faults"));
    assert_false(has_ipc(&planned));
    MAKE(&planned, WITH_EVENTS("faults"),
         WITH_GATE("ipc < 1 || PAPI_BR_INS > 1 || page-faults > 1"));
    assert_true(has_ipc(&planned));
    assert_non_null(planned_event(&planned, "PAPI_BR_INS"));
    planned_free(&planned);
}

static void own_metrics_open_what_they_need(void **state)
{
    (void)state;
    const char *const own[] = {"twice = 2 * per_fault", "per_fault=branches/faults", "idle=r1"};
    const char *const sets[] = {"mine=twice, l2_mpki, topdown_smt"};
    struct planned planned = ON(ZEN_3);
    MAKE(&planned, WITH_EVENTS("cs"), .own_metrics = own, .own_metric_count = 3, .user_sets = sets,
         .user_set_count = 1, WITH_SETS("Mine"));
    assert_true(planned_metric(&planned, "per_fault") < planned_metric(&planned, "twice"));
    assert_string_equal(planned_metric(&planned, "l2_mpki")->set, "mine");
    assert_false(planned_event(&planned, "branches")->hidden);
    assert_null(planned_event(&planned, "r1"));
    assert_refused(&planned, plan_remove_event(planned.plan, "faults", &planned.err), "is needed");

    static const char *const mistakes[][2] = {
        {"x=ipcc * 2", "unknown event or metric 'ipcc'; did you mean ipc"},
        {"x=x + 1", "circular"},
        {"1 + 1", "does not start with a name"},
        {"x=", "a number or a name is missing"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        assert_refused(&planned,
                       planned_make(&planned, (struct plan_request){WITH_METRIC(mistakes[i][0])}),
                       mistakes[i][1]);
    assert_refused(&planned, planned_make(&planned, (struct plan_request){WITH_SETS("os,cach")}),
                   "choose from default, cache");
    planned_free(&planned);
}

static void live_changes_leave_the_rest_alone(void **state)
{
    (void)state;
    struct planned planned = ON(ICE_LAKE);
    MAKE(&planned, WITH_EVENTS("cycles,instructions,faults"));
    struct plan *plan = planned.plan;
    struct error *err = &planned.err;
    const uint32_t faults = planned_event(&planned, "faults")->id;
    assert_true(plan_add_events(plan, "branches,branch-misses", err));
    assert_true(plan_remove_event(plan, "cpu-cycles", err));
    assert_string_equal(planned_groups(&planned), ""); /* their samplers count them all */
    assert_int_equal(planned.view->samplers[0].id, 1);
    assert_true(planned.view->samplers[0].event->hidden);
    assert_false(has_ipc(&planned));

    assert_true(plan_remove_event(plan, "faults", err));
    assert_true(plan_add_events(plan, "faults", err));
    assert_true(planned_event(&planned, "faults")->id > faults);
    assert_true(plan_toggle_column(plan, "branches", err));
    assert_true(plan_choose_leading(plan, "branch-misses", err));
    assert_string_equal(planned_samplers(&planned),
                        "branch-misses@f999 instructions@f499 faults@usual");
    assert_true(plan_choose_metric_sets(plan, "os", err));
    assert_non_null(planned_event(&planned, "major-faults"));
    assert_true(plan_choose_metric_sets(plan, "tlb", err));
    assert_null(planned_event(&planned, "major-faults"));
    assert_refused(&planned, plan_remove_event(plan, "bus-cycles", err), "is not being counted");

    MAKE(&planned, WITH_EVENTS("cycles,instructions"), .no_sample = true);
    assert_true(plan_add_events(planned.plan, "branches,branch-misses", err));
    assert_true(plan_remove_event(planned.plan, "cycles", err));
    assert_string_equal(planned_groups(&planned), "{- instructions} {branches branch-misses}");
    planned_free(&planned);
}

static void a_column_may_not_starve_a_group(void **state)
{
    (void)state;
    struct planned planned = ON(ZEN_3);
    MAKE(&planned, WITH_EVENTS("{cycles,r1,r2,r3,r4}"));
    assert_refused(&planned, plan_toggle_column(planned.plan, "r1", &planned.err),
                   "no counter is free");
    MAKE(&planned, WITH_EVENTS("r1,r2,r3,r4,r5,r6"), .no_sample = true);
    assert_true(plan_choose_leading(planned.plan, "cycles", &planned.err));
    assert_false(planned.view->samplers[0].parts[0].attr.pinned);
    planned_free(&planned);
}

static char *describe(struct planned *planned)
{
    struct buffer text = {0};
    for (size_t i = 0; i < planned->view->event_count; i++) {
        const struct event *event = planned->view->events[i];
        buffer_printf(&text, "%p %u %s %d,", (const void *)event, event->id, event->name,
                      event->hidden);
    }
    for (size_t i = 0; i < planned->view->group_count; i++)
        if (!planned->view->groups[i].rows_only)
            buffer_printf(&text, "group %u,", planned->view->groups[i].id);
    for (size_t i = 0; i < planned->view->sampler_count; i++)
        buffer_printf(&text, "sampler %u,", planned->view->samplers[i].id);
    for (size_t i = 0; i < planned->view->metric_count; i++)
        buffer_printf(&text, "%s,", planned->view->metrics[i].name);
    buffer_add_text(&text, planned_notices(planned));
    buffer_add_text(&text, planned_groups(planned));
    buffer_add_text(&text, planned_samplers(planned));
    return buffer_take(&text);
}

static bool change_at_random(struct planned *planned, uint64_t random)
{
    static const char *const names[] = {
        "cycles",       "cycles:u",     "instructions",    "branches",  "branch-misses",
        "cache-misses", "task-clock",   "faults",          "cpu-clock", "cs",
        "r1:D",         "{r2,r3,r4}",   "LLC-loads",       "r5:cpu=3",  "topdown-retiring",
        "tsc",          "user-time,r,", "CPU-CYCLES@9999",
    };
    static const char *const sets[] = {"", "cache", "topdown", "os,tlb", "branch,default"};
    const char *name = names[(random >> 8) % COUNT_OF(names)];
    switch (random % 8) {
    case 0:
        return plan_choose_metric_sets(planned->plan, sets[(random >> 8) % COUNT_OF(sets)],
                                       &planned->err);
    case 1:
        return plan_choose_leading(planned->plan, name, &planned->err);
    case 2:
        return plan_toggle_column(planned->plan, name, &planned->err);
    case 3:
        return plan_sample_data(planned->plan, random >> 8 & 1, &planned->err);
    case 4:
    case 5:
        return plan_remove_event(planned->plan, name, &planned->err);
    default:
        return plan_add_events(planned->plan, name, &planned->err);
    }
}

static void a_metric_that_hides_an_event_is_noticed(void **state)
{
    (void)state;
    struct planned planned = ON(ZEN_3);
    MAKE(&planned, WITH_EVENTS("cs"), WITH_METRIC("task-clock=1"), WITH_GATE("task-clock > 5"));
    assert_holds(planned_notices(&planned), "task-clock now means your metric, not the event");
    MAKE(&planned, WITH_EVENTS("r1"), WITH_METRIC("r1=1"));
    assert_holds(planned_notices(&planned), "r1 now means your metric");
    MAKE(&planned, WITH_EVENTS("cs"), WITH_METRIC("ipc=1"));
    assert_string_equal(planned_notices(&planned), "");
    planned_free(&planned);
}

static void an_undone_change_leaves_no_trace(void **state)
{
    (void)state;
    struct planned planned = ON(ICE_LAKE);
    MAKE(&planned, WITH_EVENTS("cycles,faults"));
    char *before = describe(&planned);
    plan_undo(planned.plan); /* there is nothing to undo yet */
    assert_true(plan_add_events(planned.plan, "TASK-CLOCK,branches", &planned.err));
    plan_undo(planned.plan);
    assert_true(plan_remove_event(planned.plan, "faults", &planned.err));
    plan_undo(planned.plan);
    plan_undo(planned.plan);
    assert_true(plan_sample_data(planned.plan, false, &planned.err)); /* plans again */
    char *after = describe(&planned);
    assert_string_equal(before, after);
    free(before);
    free(after);
    planned_free(&planned);
}

static void random_changes_keep_every_promise(void **state)
{
    (void)state;
    for (enum scripted_model model = 0; model < SCRIPTED_MODEL_COUNT; model++) {
        struct planned planned =
            planned_on((struct scripted_options){.model = model, .unprivileged = model % 2});
        MAKE(&planned, DEFAULTS);
        for (uint32_t step = 0; step < 120; step++) {
            char *before = describe(&planned);
            const bool changed = change_at_random(&planned, hash_number(map_pair(model, step)));
            const bool undone = changed && step % 3 == 0;
            if (undone)
                plan_undo(planned.plan);
            char *after = describe(&planned);
            if (!changed || undone)
                assert_string_equal(before, after);
            if (planned_fault(planned.view))
                fail_msg("%s: %s", planned_fault(planned.view), after);
            free(before);
            free(after);
        }
        assert_int_equal(scripted_usage(planned.scripted).descriptors, 0);
        planned_free(&planned);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_that_opens_but_never_runs_is_split),
        cmocka_unit_test(pinned_events_stay_apart),
        cmocka_unit_test(without_working_counters_the_clock_is_sampled),
        cmocka_unit_test(the_most_specific_rate_wins),
        cmocka_unit_test(data_addresses_come_from_the_best_source),
        cmocka_unit_test(without_kernel_mode_figures_are_labelled),
        cmocka_unit_test(ratios_need_matching_modifiers),
        cmocka_unit_test(own_metrics_open_what_they_need),
        cmocka_unit_test(live_changes_leave_the_rest_alone),
        cmocka_unit_test(a_column_may_not_starve_a_group),
        cmocka_unit_test(a_metric_that_hides_an_event_is_noticed),
        cmocka_unit_test(an_undone_change_leaves_no_trace),
        cmocka_unit_test(random_changes_keep_every_promise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
