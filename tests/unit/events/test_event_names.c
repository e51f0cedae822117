/* Event names and lists: every spelling, and every kind of mistake. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <linux/hw_breakpoint.h>

#include "tests/support/planned.h"

/* libpfm4 is told to take the scripted CPU for the real one. It has only its own architecture's. */
static struct planned on_skylake(void)
{
    setenv("LIBPFM_FORCE_PMU", "skl", 1);
    return planned_on((struct scripted_options){.model = SCRIPTED_SKYLAKE});
}

static const struct event *first_of(struct planned *planned, const char *list)
{
    if (!planned_make(planned, (struct plan_request){WITH_EVENTS(list)}))
        fail_msg("%s", planned_error(planned));
    return planned->view->events[0];
}

static void assert_refused(struct planned *planned, const char *list, const char *message)
{
    assert_false(planned_make(planned, (struct plan_request){WITH_EVENTS(list)}));
    assert_holds(planned_error(planned), message);
}

static void spellings_share_a_canonical_name(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"cpu-cycles", "cycles"},
        {"CYCLES", "cycles"},
        {"PAPI_TOT_CYC", "cycles"},
        {"cpu/cycles/", "cycles"},
        {"cycles:ukh", "cycles"},
        {"cycles:GH", "cycles"},
        {"cycles:G", "cycles:G"},
        {"cycles@f300", "cycles"},
        {"cycles:ku", "cycles:uk"},
        {"cycles:k=0", "cycles:u"},
        {"cycles:u=1:period=5000", "cycles:u"},
        {"cycles:Dppu", "cycles:uppD"},
        {"cycles:cpu=1", "cycles:cpu=1"},
        {"cs", "context-switches"},
        {"cs:k", "context-switches:k"},
        {"software/config=3/", "context-switches"},
        {"l1d-read-miss", "L1-dcache-load-misses"},
        {"L1-dcache-misses", "L1-dcache-load-misses"},
        {"papi_l1_dcm", "L1-dcache-load-misses"},
        {"branch-misses", "branch-misses"},
        {"R00C0", "rc0"},
        {"cpu/event=0xc0,umask=0/", "rc0"},
        {"cpu/config=192/u", "rc0:u"},
        {"cpu/event=0x0e, umask=1, cmask=1, inv/", "r180010e"},
        {"MSR/TSC/", "msr/tsc/"},
        {"tsc", "msr/tsc/"},
        {"msr/event=2/", "msr/tsc/"},
        {"topdown-total-slots", "cpu/topdown-total-slots/"},
        {"Sched:Sched_Switch", "sched:sched_switch"},
        {"mem:4096", "mem:0x1000/4:rw"},
        {"mem:0x1000/8:w:u", "mem:0x1000/8:w:u"},
    };
    struct planned planned = on_skylake();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct event *event = first_of(&planned, cases[i][0]);
        assert_string_equal(event->name, cases[i][0]);
        assert_string_equal(event->canonical, cases[i][1]);
        assert_string_equal(first_of(&planned, cases[i][1])->canonical, cases[i][1]);
    }
    planned_free(&planned);
}

static void names_become_attributes(void **state)
{
    (void)state;
    struct planned planned = on_skylake();
    const struct perf_event_attr *attr = &first_of(&planned, "dTLB-load-misses:k")->parts->attr;
    assert_true(attr->type == PERF_TYPE_HW_CACHE && attr->config == 0x10003);
    assert_true(attr->exclude_user && !attr->exclude_kernel);
    attr = &first_of(&planned, "cpu/mem-loads,ldlat=30/")->parts->attr;
    assert_true(attr->config == 0x1cd && attr->config1 == 30);
    attr = &first_of(&planned, "mem:0x1000/2:w")->parts->attr;
    assert_true(attr->bp_addr == 0x1000 && attr->bp_len == 2 && attr->bp_type == HW_BREAKPOINT_W);
    assert_int_equal(first_of(&planned, "sched:sched_wakeup")->parts->attr.config, 302);
    assert_true(first_of(&planned, "topdown-total-slots")->scale == 4);
    assert_string_equal(first_of(&planned, "cpu-clock")->unit, "ns");
    const struct event *bound = first_of(&planned, "cycles:cpu=2");
    assert_true(bound->parts->bound && cpuset_next(bound->parts->cpus, -1) == 2);
    planned_free(&planned);

    planned = planned_on((struct scripted_options){.model = SCRIPTED_ZEN_4});
    assert_string_equal(first_of(&planned, "cpu/event=0x1a0,umask=1/")->canonical, "r1000001a0");
    planned_free(&planned);
}

static void native_names_come_from_libpfm4(void **state)
{
    (void)state;
#ifndef __x86_64__
    print_message("libpfm4 knows Intel's events only on x86\n");
    skip();
#endif
    struct planned planned = on_skylake();
    assert_string_equal(first_of(&planned, "L2_RQSTS:MISS:u")->canonical, "r3f24:u");
    assert_string_equal(first_of(&planned, "l2_rqsts.references")->canonical, "rff24");
    assert_string_equal(first_of(&planned, "UOPS_ISSUED:ANY:c=1:i")->canonical, "r180010e");
    first_of(&planned, "UNHALTED_CORE_CYCLES:freq=200,INST_RETIRED:ANY_P");
    assert_int_equal(planned_metric(&planned, "ipc")->inputs[0], 2);
    assert_int_equal(planned_metric(&planned, "ipc")->inputs[1], 1);
    assert_holds(planned_samplers(&planned), "UNHALTED_CORE_CYCLES:freq=200@f200");
    assert_refused(&planned, "L2_RQSTS:MIS", "did you mean the unit mask MISS");
    assert_refused(&planned, "L2_RQST", "did you mean L2_RQSTS");
    planned_free(&planned);
}

static const char *shown_names(struct planned *planned, const char *list)
{
    first_of(planned, list);
    buffer_truncate(&planned->text, 0);
    for (size_t i = 0; i < planned->view->event_count; i++)
        if (!planned->view->events[i]->hidden)
            buffer_printf(&planned->text, "[%s]", planned->view->events[i]->name);
    return buffer_text(&planned->text);
}

static void lists_forgive_spaces_and_commas(void **state)
{
    (void)state;
    struct planned planned = on_skylake();
    assert_string_equal(shown_names(&planned, " ,cycles , faults,,CYCLES, "), "[cycles][faults]");
    assert_string_equal(shown_names(&planned, "cs faults :u"), "[cs][faults :u]");
    assert_string_equal(shown_names(&planned, "{ cycles, branches }:u,cs"),
                        "[cycles:u][branches:u][cs]");
    assert_string_equal(shown_names(&planned, "mem:0x10/8,cpu/event=1,umask=2/,mem:0x20/8"),
                        "[mem:0x10/8][cpu/event=1,umask=2/][mem:0x20/8]");
    assert_string_equal(shown_names(&planned, "sched:*"),
                        "[sched:sched_switch][sched:sched_wakeup]");
    assert_holds(shown_names(&planned, "+minor-faults"), "[branch-misses][minor-faults]");
    planned_free(&planned);
}

static void mistakes_get_a_cause_and_a_remedy(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"cylces:u", "unknown event 'cylces:u'; did you mean cycles"},
        {"page_fault", "did you mean page-faults"},
        {"sched:sched_swich", "did you mean sched:sched_switch"},
        {"qqqqqq", "perftop --list"},
        {"cycles:U", "unknown modifier ':U'"},
        {"msr/tsc/z", "unknown modifier"},
        {"cycles:pppp", "too much precision"},
        {"cycles:u=0:k=0", "no mode at all"},
        {"cycles@0", "not a sampling rate"},
        {"cycles@fast", "not a sampling rate"},
        {"cycles:cpu=9", "not online"},
        {"cpu/evnt=1/", "did you mean event"},
        {"cpu/umask=0x100/", "does not fit"},
        {"msr/tsc", "a '/' is missing"},
        {"msr/tsc/u", "cannot tell user from kernel"},
        {"mem:here", "not a breakpoint"},
        {"mem:0x10:wx", "not a breakpoint"},
        {"{cycles,{branches}}", "cannot nest"},
        {"{cycles", "a '}' is missing"},
        {"cycles}", "closes nothing"},
        {" , ", "empty"},
        {"bus-cycles", "cannot count bus-cycles: this CPU has no such event"},
    };
    struct planned planned = on_skylake();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(&planned, cases[i][0], cases[i][1]);
        assert_true(planned.err.remedy[0]);
    }
    planned_free(&planned);
}

static void limits_are_refused_with_little_work(void **state)
{
    (void)state;
    struct planned planned = on_skylake();
    struct buffer list = {0};
    for (int i = 1; i <= 500; i++)
        buffer_printf(&list, "r%x,", i);
    assert_refused(&planned, buffer_text(&list), "at most 64 events");
    assert_in_range(scripted_usage(planned.scripted).opens, 1, 2 * PLAN_MAX_EVENTS);
    memset(buffer_extend(&list, 1000000), ',', 1000000);
    assert_refused(&planned, buffer_text(&list), "at most 4096 bytes");
    memset(list.bytes, 'a', 300);
    buffer_truncate(&list, 300);
    assert_refused(&planned, buffer_text(&list), "at most 255 bytes");
    buffer_free(&list);
    planned_free(&planned);
}

static void uncore_events_need_the_whole_machine(void **state)
{
    (void)state;
    struct planned planned = planned_on((struct scripted_options){.model = SCRIPTED_ICE_LAKE});
    assert_refused(&planned, "power/energy-pkg/", "measure the whole machine with -a");
    assert_true(
        planned_make(&planned, (struct plan_request){WITH_EVENTS("energy-pkg,imc/cas_count_read/"),
                                                     .per_cpu = true}));
    const struct event *const *events = planned.view->events;
    assert_true(events[0]->reach == REACH_PACKAGE && events[0]->scale == 0.025);
    assert_string_equal(events[0]->unit, "Joules");
    assert_string_equal(events[1]->canonical, "uncore_imc/cas_count_read/");
    assert_int_equal(events[1]->part_count, 2);
    planned_free(&planned);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_share_a_canonical_name),
        cmocka_unit_test(names_become_attributes),
        cmocka_unit_test(native_names_come_from_libpfm4),
        cmocka_unit_test(lists_forgive_spaces_and_commas),
        cmocka_unit_test(mistakes_get_a_cause_and_a_remedy),
        cmocka_unit_test(limits_are_refused_with_little_work),
        cmocka_unit_test(uncore_events_need_the_whole_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
