/* Known raw counts on each scripted CPU, through the session and the model, give known metrics. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <math.h>

#include "base/os/clock.h"
#include "events/metrics/cpu_traits.h"
#include "model/model.h"
#include "tests/support/planned_run.h"

struct expectation {
    const char *metric;
    double value; /* NAN: unavailable */
};

struct outcome {
    struct model *model;
    const struct snapshot *last;
};

static void take_record(void *context, const struct record *record)
{
    struct outcome *outcome = context;
    const struct snapshot *snapshot = model_apply(outcome->model, record);
    if (!snapshot)
        return;
    snapshot_release(outcome->last);
    outcome->last = snapshot;
}

/* The collector finds threads in the real /proc. */
/* The summary of one scripted second. */
static const struct snapshot *measure(struct planned *planned)
{
    struct outcome outcome = {.model = model_create()};
    const struct planned_run run =
        planned_run_start(planned, (struct record_sink){take_record, &outcome});
    scripted_advance(planned->scripted, NS_PER_S);
    planned_run_finish(run);
    model_destroy(outcome.model);
    assert_non_null(outcome.last);
    return outcome.last;
}

static void check(const struct snapshot *summary, struct expectation expected)
{
    const ptrdiff_t index = snapshot_find_metric(summary, expected.metric);
    assert_true(index >= 0);
    const struct snapshot_metric *metric = &summary->metrics[index];
    const double value = metric->value[SPAN_TOTAL];
    if (isnan(expected.value) ? !isnan(value) || !*metric->reason
                              : !(fabs(value - expected.value) <= expected.value / 1000))
        fail_msg("%s is %g, not %g", expected.metric, value, expected.value);
}

/* Sampled and not, since the samplers' counters change the groups. */
static void assert_run(enum scripted_model model, struct plan_request request,
                       const struct expectation *expectations, size_t most)
{
    for (int sampled = 0; sampled < 2; sampled++) {
        struct planned planned = planned_on((struct scripted_options){.model = model});
        request.no_sample = !sampled;
        assert_true(planned_make(&planned, request));
        const struct snapshot *summary = measure(&planned);
        for (size_t i = 0; expectations[i].metric && i < most; i++)
            check(summary, expectations[i]);
        snapshot_release(summary);
        planned_free(&planned);
    }
}

#define ALL_SETS WITH_SETS("cache,branch,tlb,topdown,os")

/* The default metrics, which come first, alone; then everything, with the events taking turns. */
static void assert_metrics(enum scripted_model model, const struct expectation *expectations)
{
    assert_run(model, (struct plan_request){0}, expectations, 3);
    assert_run(model, (struct plan_request){ALL_SETS}, expectations, SIZE_MAX);
}

/* clang-format off */
#define METRICS(...) (const struct expectation[]){__VA_ARGS__, {0}}
#define DEFAULT(ipc, cache, branch) \
    {"ipc", ipc}, {"cache_miss_percent", cache}, {"branch_miss_percent", branch}
#define CACHES(l1d, l1d_mpki, l2, l2_mpki, llc, llc_mpki) \
    {"l1d_miss_percent", l1d}, {"l1d_mpki", l1d_mpki}, {"l2_miss_percent", l2}, \
    {"l2_mpki", l2_mpki}, {"llc_miss_percent", llc}, {"llc_mpki", llc_mpki}
#define TLBS(dtlb, dtlb_mpki, itlb_mpki) \
    {"dtlb_miss_percent", dtlb}, {"dtlb_mpki", dtlb_mpki}, {"itlb_mpki", itlb_mpki}
#define TOP_DOWN(retiring, bad_speculation, frontend, backend) \
    {"topdown_retiring", retiring}, {"topdown_bad_speculation", bad_speculation}, \
    {"topdown_frontend", frontend}, {"topdown_backend", backend}
/* clang-format on */

#define INTEL_BIG                                                                                  \
    CACHES(8, 32, 30, 12, 25, 1), TLBS(0.4, 1.6, 0.2),                                             \
    {                                                                                              \
        "l1i_mpki", 3                                                                              \
    }
#define ZEN DEFAULT(2, 12, 1), CACHES(5, 25, 12, 6, NAN, NAN), TLBS(0.2, 1, 0.5)

static void skylake_with_the_watchdog_on(void **state)
{
    (void)state;
    assert_metrics(SCRIPTED_SKYLAKE, METRICS(DEFAULT(1.25, 20, 3), INTEL_BIG, {"branch_mpki", 6},
                                             {"branch_percent", 20}, TOP_DOWN(40, 10, 20, 30)));
}

static void skylake_on_linux_4_18(void **state)
{
    (void)state;
    assert_metrics(SCRIPTED_LINUX_4_18, METRICS(DEFAULT(1.25, 20, 3), TOP_DOWN(40, 10, 20, 30)));
}

static void ice_lake(void **state)
{
    (void)state;
    assert_metrics(SCRIPTED_ICE_LAKE,
                   METRICS(DEFAULT(1.25, 20, 3), INTEL_BIG, TOP_DOWN(35, 7, 12, 46)));
}

static void zen_3(void **state)
{
    (void)state;
    assert_metrics(SCRIPTED_ZEN_3,
                   METRICS(ZEN, TOP_DOWN(NAN, NAN, NAN, NAN), {"us_per_switch", 500}));
}

static void neoverse(void **state)
{
    (void)state;
    assert_metrics(SCRIPTED_NEOVERSE, METRICS(DEFAULT(1.6, 4, 2.5), CACHES(4, 15, 36, 9, 48, 3),
                                              TOP_DOWN(30, 10, 15, 45)));
}

static void a_dead_virtual_pmu(void **state)
{
    (void)state;
    assert_metrics(SCRIPTED_DEAD_PMU,
                   METRICS(DEFAULT(NAN, NAN, NAN), CACHES(NAN, NAN, NAN, NAN, NAN, NAN),
                           TOP_DOWN(NAN, NAN, NAN, NAN)));
}

static void recent_intel_models_have_l2_metrics(void **state)
{
    (void)state;
    static const unsigned models[] = {0xb5, 0xbd, 0xc5, 0xc6, 0xcc, 0xd5, 0xe5, 0xbe};
    struct planned planned = planned_on((struct scripted_options){.model = SCRIPTED_ALDER_LAKE});
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        char *cpuinfo = xasprintf("vendor_id: GenuineIntel\ncpu family: 6\nmodel: %u\n", models[i]);
        scripted_write(planned.scripted, "/proc/cpuinfo", cpuinfo);
        struct machine *machine = machine_open(machine_root(scripted_machine(planned.scripted)));
        /* The last has only small cores. */
        assert_int_equal(cpu_has_trait(machine, INTEL_L2), i + 1 < COUNT_OF(models));
        machine_close(machine);
        free(cpuinfo);
    }
    planned_free(&planned);
}

/* Beside the default events, whose ratios would otherwise take the places. */
static void bad_speculation_is_counted_over_one_time(void **state)
{
    (void)state;
    static const struct {
        enum scripted_model model;
        const char *inputs[2];
    } cases[] = {
        {SCRIPTED_SKYLAKE, {"topdown-slots-issued", "topdown-slots-retired"}},
        {SCRIPTED_ICE_LAKE, {"topdown-bad-spec", "r100d"}},
        {SCRIPTED_ZEN_4, {"r7aa", "rc1"}},
        {SCRIPTED_NEOVERSE, {"op_retired", "op_spec"}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct planned planned = planned_on((struct scripted_options){.model = cases[i].model});
        assert_true(planned_make(&planned, (struct plan_request){ALL_SETS}));
        const char *groups = planned_groups(&planned);
        const char *first = strstr(groups, cases[i].inputs[0]);
        const char *second = strstr(groups, cases[i].inputs[1]);
        assert_true(first && second);
        assert_ptr_equal(strchr(first, '}'), strchr(second, '}'));
        planned_free(&planned);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(skylake_with_the_watchdog_on),
        cmocka_unit_test(skylake_on_linux_4_18),
        cmocka_unit_test(ice_lake),
        cmocka_unit_test(zen_3),
        cmocka_unit_test(neoverse),
        cmocka_unit_test(recent_intel_models_have_l2_metrics),
        cmocka_unit_test(bad_speculation_is_counted_over_one_time),
        cmocka_unit_test(a_dead_virtual_pmu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
