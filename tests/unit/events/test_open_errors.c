/* What a refusal is blamed on, and what --doctor and --list say of scripted machines. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <errno.h>

#include "app/modes/doctor.h"
#include "app/modes/list.h"
#include "kernel/open_error.h"
#include "tests/support/planned.h"

#define STATUS(uids, rest) "Name:\tx\nUid:\t" uids "\nGid:\t1000\t1000\t1000\n" rest

static const char *explain(struct planned *planned, pid_t tid, int error_number)
{
    const struct perf_place place = {.tid = tid, .cpu = tid < 0 ? 0 : -1, .cgroup = -1};
    assert_false(open_error_explain(scripted_machine(planned->scripted), place, error_number,
                                    &planned->err));
    assert_true(planned->err.remedy[0]);
    return planned_error(planned);
}

static void each_refusal_has_its_own_words(void **state)
{
    (void)state;
    struct planned planned = planned_on((struct scripted_options){.unprivileged = true});
    const struct scripted *scripted = planned.scripted;
    scripted_write(scripted, "/proc/10/status", STATUS("33\t33\t33", ""));
    scripted_write(scripted, "/proc/11/status", STATUS("1000\t0\t0", ""));
    scripted_write(scripted, "/proc/12/status", STATUS("1000\t1000\t1000", "CapPrm:\t2000"));
    assert_holds(explain(&planned, 10, EACCES), "process 10 belongs to another user (uid 33)");
    assert_holds(explain(&planned, 11, EACCES), "setuid");
    assert_holds(explain(&planned, 12, EACCES), "has capabilities");
    assert_holds(explain(&planned, 13, ESRCH), "no such process: 13");
    assert_holds(explain(&planned, 10, EMFILE), "ulimit -n");
    assert_holds(explain(&planned, -1, EACCES), "sudo sysctl kernel.perf_event_paranoid=0");
    assert_holds(explain(&planned, 0, EACCES), "SELinux");
    assert_holds(explain(&planned, 0, ENOSYS), "CONFIG_PERF_EVENTS");

    scripted_write(scripted, "/proc/sys/kernel/perf_event_paranoid", "4");
    assert_holds(explain(&planned, 0, EACCES), "is 4, which denies perf events to ordinary users; "
                                               "use sudo, or run: sudo sysctl");
    scripted_write(scripted, "/proc/self/status", STATUS("1000\t1000\t1000", "Seccomp:\t2"));
    assert_holds(explain(&planned, 0, EPERM), "a seccomp filter");
    assert_holds(explain(&planned, 0, EACCES), "perf_event_paranoid is 4");
    planned_free(&planned);
}

static void root_in_a_user_namespace_is_not_told_to_use_sudo(void **state)
{
    (void)state;
    struct planned planned = planned_on((struct scripted_options){.paranoid = 3});
    scripted_write(planned.scripted, "/proc/self/uid_map", "         0       1000          1");
    assert_holds(explain(&planned, 0, EACCES), "on the host");
    planned_free(&planned);
}

static void assert_doctor_says(struct scripted_options options, bool usable, const char *part)
{
    struct planned planned = planned_on(options);
    assert_int_equal(doctor_report(scripted_machine(planned.scripted),
                                   scripted_kernel(planned.scripted), &planned.text),
                     usable);
    assert_holds(buffer_text(&planned.text), part);
    planned_free(&planned);
}

static void the_doctor_finds_each_fault(void **state)
{
    (void)state;
    assert_doctor_says((struct scripted_options){.model = SCRIPTED_SKYLAKE}, true,
                       "sudo sysctl kernel.nmi_watchdog=0");
    assert_doctor_says((struct scripted_options){.model = SCRIPTED_ALDER_LAKE}, true,
                       "cpu_atom: 6 general counters");
    assert_doctor_says((struct scripted_options){.model = SCRIPTED_NEOVERSE}, true, "Neoverse V2");
    assert_doctor_says((struct scripted_options){.model = SCRIPTED_DEAD_PMU}, true,
                       "open but count nothing");
    assert_doctor_says((struct scripted_options){.unprivileged = true}, true, "user mode only");
    assert_doctor_says((struct scripted_options){.unprivileged = true, .paranoid = 3}, false,
                       "sudo sysctl kernel.perf_event_paranoid=2");
}

static void hidden_kernel_symbols_are_blamed_on_the_setting_that_hides_them(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"0", "hidden (kernel.perf_event_paranoid is 2)"},
                                           {"1", "hidden (kernel.kptr_restrict is 1)"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct planned planned = planned_on((struct scripted_options){.unprivileged = true});
        scripted_write(planned.scripted, "/proc/kallsyms", "0000000000000000 T _text\n");
        scripted_write(planned.scripted, "/proc/sys/kernel/kptr_restrict", cases[i][0]);
        doctor_report(scripted_machine(planned.scripted), scripted_kernel(planned.scripted),
                      &planned.text);
        assert_holds(buffer_text(&planned.text), cases[i][1]);
        planned_free(&planned);
    }
}

static const char *listed(struct planned *planned, const char *pattern)
{
    buffer_truncate(&planned->text, 0);
    return list_events(scripted_machine(planned->scripted), scripted_kernel(planned->scripted),
                       NULL, pattern, &planned->text, &planned->err)
               ? buffer_text(&planned->text)
               : planned_error(planned);
}

static void the_list_says_what_really_opens(void **state)
{
    (void)state;
    struct planned planned = planned_on((struct scripted_options){.model = SCRIPTED_ICE_LAKE});
    assert_holds(listed(&planned, "llc-loads*"), "[opens]");
    assert_holds(listed(&planned, "bus-cycle?"), "[unavailable: this CPU has no such event]");
    assert_holds(listed(&planned, "uncore_imc/*"), "[opens]");
    assert_holds(listed(&planned, "SCHED_W"), "sched:sched_wakeup");
    assert_holds(listed(&planned, "metrics"), "topdown_backend");
    assert_holds(listed(&planned, "cylces"), "matches 'cylces'; did you mean cycles");
    planned_free(&planned);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_refusal_has_its_own_words),
        cmocka_unit_test(root_in_a_user_namespace_is_not_told_to_use_sudo),
        cmocka_unit_test(the_doctor_finds_each_fault),
        cmocka_unit_test(hidden_kernel_symbols_are_blamed_on_the_setting_that_hides_them),
        cmocka_unit_test(the_list_says_what_really_opens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
