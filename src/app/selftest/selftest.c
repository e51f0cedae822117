#include "app/selftest/selftest.h"

#include <sched.h>
#include <stdlib.h>

#include "app/pipeline/outfile.h"
#include "app/selftest/checks.h"
#include "app/stderr_message.h"
#include "base/buffer.h"
#include "events/names/pmu.h"
#include "kernel/probe.h"

#define NAME_COLUMN "%-24s"
#define ROW NAME_COLUMN "%-27s %-17s %s\n"

enum {
    CPU_SETS = CPUSET_LIMIT / CPU_SETSIZE
};

struct selftest {
    struct check_context context;
    cpu_set_t allowed[CPU_SETS]; /* the CPUs that perftop was started on */
    unsigned verdicts[CHECK_VERDICT_COUNT];
    struct buffer text;
    int print_status;
};

/* Each row appears as soon as it is known. */
static void flush(struct selftest *test)
{
    if (!test->print_status)
        test->print_status = outfile_print(test->text.bytes, test->text.size);
    buffer_truncate(&test->text, 0);
}

static void report(struct selftest *test, const char *name, const struct check_outcome *outcome)
{
    test->verdicts[outcome->verdict]++;
    if (outcome->verdict == CHECK_UNAVAILABLE) {
        buffer_printf(&test->text, NAME_COLUMN "unavailable: %s\n", name, outcome->note);
    } else {
        buffer_printf(&test->text, ROW, name, outcome->expected, outcome->measured,
                      outcome->verdict == CHECK_RIGHT ? "ok" : "WRONG");
        if (*outcome->note)
            buffer_printf(&test->text, "  %s\n", outcome->note);
    }
    flush(test);
}

/* With a `refusal`, the checks are only listed. */
static void run_checks(struct selftest *test, bool each_core_type, const char *refusal)
{
    size_t count = 0;
    const struct selftest_check *checks = selftest_checks(&count);
    for (size_t i = 0; i < count && !test->print_status; i++) {
        if (checks[i].each_core_type != each_core_type)
            continue;
        const struct check_outcome outcome =
            refusal ? outcome_unavailable("%s", refusal) : checks[i].run(&test->context);
        report(test, checks[i].name, &outcome);
    }
}

/* The workloads inherit this. It keeps within the CPUs that the user chose. */
static bool move_to_cpus(const struct selftest *test, const struct cpuset *cpus)
{
    cpu_set_t wanted[CPU_SETS];
    CPU_ZERO_S(sizeof(wanted), wanted);
    for (int cpu = cpuset_next(cpus, -1); cpu >= 0; cpu = cpuset_next(cpus, cpu))
        if (CPU_ISSET_S((size_t)cpu, sizeof(wanted), test->allowed))
            CPU_SET_S((size_t)cpu, sizeof(wanted), wanted);
    return sched_setaffinity(0, sizeof(wanted), wanted) == 0;
}

static void run_on_each_core_type(struct selftest *test)
{
    const struct pmu_list *pmus = machine_pmus(test->context.capabilities.machine);
    if (pmus->core_count < 2) {
        run_checks(test, true, NULL);
        return;
    }
    sched_getaffinity(0, sizeof(test->allowed), test->allowed);
    for (size_t core = 0; core < pmus->core_count; core++) {
        const struct pmu *pmu = &pmus->all.items[core];
        const bool moved = !pmu->cpus || move_to_cpus(test, pmu->cpus);
        test->context.core = core;
        buffer_printf(&test->text, "\nOn %s:\n", pmu->name);
        run_checks(test, true, moved ? NULL : "perftop may not run on these CPUs");
    }
}

static int run_all(struct selftest *test)
{
    const struct capabilities *caps = &test->context.capabilities;
    const unsigned *verdicts = test->verdicts;
    buffer_printf(&test->text, "%s, Linux %s%s\n\n" ROW, machine_cpu_model(caps->machine),
                  machine_kernel_release(caps->machine),
                  caps->abilities.kernel_mode ? "" : ", user mode only", "CHECK", "EXPECTED",
                  "MEASURED", "VERDICT");
    flush(test);
    run_checks(test, false, NULL);
    run_on_each_core_type(test);
    buffer_printf(&test->text, "\n%u ok, %u wrong, %u unavailable\n", verdicts[CHECK_RIGHT],
                  verdicts[CHECK_WRONG], verdicts[CHECK_UNAVAILABLE]);
    flush(test);
    if (test->print_status)
        return test->print_status;
    if (verdicts[CHECK_WRONG])
        return EXIT_SELFTEST_FAILED;
    if (verdicts[CHECK_RIGHT])
        return EXIT_SUCCESS;
    stderr_message("no check could be run; perftop --doctor says more");
    return EXIT_PERFTOP_FAILED;
}

int selftest_run(struct signals *signals)
{
    struct machine *machine = machine_open("");
    struct prober *prober = probe_create(kernel_linux(), machine);
    struct selftest test = {.context.signals = signals};
    struct error err;
    const int status = capabilities_probe(&test.context.capabilities, machine, prober, false, &err)
                           ? run_all(&test)
                           : stderr_error(&err);
    buffer_free(&test.text);
    probe_destroy(prober);
    machine_close(machine);
    return status;
}
