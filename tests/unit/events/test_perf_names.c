/* Names from an installed perf, which is a script in the scripted machine's own /bin. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "base/os/subprocess.h"
#include "events/names/perf/perf_table.h"
#include "tests/support/planned.h"

static struct planned with_perf(enum scripted_model model, const char *listing, int status)
{
    struct planned planned = planned_on((struct scripted_options){.model = model});
    char *script = xasprintf("#!/bin/sh\nprintf %%s '%s'\nexit %d\n", listing, status);
    char *path = xasprintf("%s/bin/perf", machine_root(scripted_machine(planned.scripted)));
    scripted_write(planned.scripted, "/bin/perf", script);
    assert_int_equal(chmod(path, S_IRWXU), 0);
    setenv("PATH", "/bin", 1);
    free(path);
    free(script);
    return planned;
}

static const struct perf_listing *listing_of(const struct planned *planned)
{
    return perf_table_read(machine_perf_table(scripted_machine(planned->scripted)));
}

static void uncore_names_cover_their_units(void **state)
{
    (void)state;
    struct planned planned = with_perf(SCRIPTED_ICE_LAKE,
                                       "uncore memory:\n"
                                       "  unc_m_old      \n"
                                       "       [As Linux 6.1 lists it. Unit:\n"
                                       "        uncore_imc]\n"
                                       "        uncore_imc_0/event=0x4/ \n"
                                       "  unc_m_new\n"
                                       "       [As later ones do]\n"
                                       "        uncore_imc/event=0x5,period=0x100/\n"
                                       "  unc_mc1_reads\n"
                                       "       [On one controller]\n"
                                       "        uncore_imc/event=0x6/\n",
                                       0);
    assert_true(planned_make(
        &planned,
        (struct plan_request){WITH_EVENTS("unc_m_old,UNC_M_NEW,unc_mc1_reads"), .per_cpu = true}));
    const struct event *const *events = planned.view->events;
    assert_string_equal(events[0]->canonical, "uncore_imc/config=0x4/");
    assert_string_equal(events[1]->canonical, "uncore_imc/config=0x5/");
    assert_true(events[0]->part_count == 2 && events[1]->part_count == 2);
    assert_string_equal(events[2]->canonical, "uncore_imc_1/config=0x6/");
    assert_string_equal(listing_of(&planned)->events.items[1].description, "As Linux 6.1 lists it");
    assert_string_equal(listing_of(&planned)->events.items[0].terms, "event=0x5");
    planned_free(&planned);
}

static void a_damaged_listing_gives_only_what_is_whole(void **state)
{
    (void)state;
    struct planned planned = with_perf(SCRIPTED_SKYLAKE,
                                       "        cpu/event=0x1/\n"
                                       "  bad\033name\n        cpu/event=0x1/\n"
                                       "  no.pmu\n        gpu/event=0x1/\n"
                                       "  a.path\n        cpu/../type=1/\n"
                                       "  no.encoding\n       [\n"
                                       "  too.large\n        cpu/event=0x1000/\n"
                                       "  good\n       [\033[2Jclear]\n        cpu/event=0xc4/\n"
                                       "  cut.short\n        cpu/event=0xc4,um",
                                       0);
    assert_int_equal(listing_of(&planned)->events.count, 2);
    assert_string_equal(listing_of(&planned)->events.items[0].description, "?[2Jclear");
    assert_true(planned_make(&planned, (struct plan_request){WITH_EVENTS("good:u")}));
    assert_string_equal(planned.view->events[0]->canonical, "rc4:u");
    assert_false(planned_make(&planned, (struct plan_request){WITH_EVENTS("too.large")}));
    assert_holds(planned_error(&planned), "does not fit");
    planned_free(&planned);
}

static void a_perf_that_fails_is_named(void **state)
{
    (void)state;
    struct planned planned = with_perf(SCRIPTED_SKYLAKE, "  good\n        cpu/event=0xc4/\n", 2);
    assert_false(planned_make(&planned, (struct plan_request){WITH_EVENTS("good")}));
    assert_holds(planned_error(&planned), "/bin/perf list` failed");
    planned_free(&planned);
}

/* The shell's output, or else what went wrong. */
static void assert_shell(const char *command, uint64_t timeout_ns, const char *expected)
{
    struct buffer out = {0};
    const struct subprocess shell = {.path = "/bin/sh",
                                     .arguments = (const char *[]){"sh", "-c", command, NULL},
                                     .environment = (const char *[]){"PATH=/usr/bin:/bin", NULL},
                                     .timeout_ns = timeout_ns,
                                     .output_limit = 1000};
    const char *problem = subprocess_read(&shell, &out);
    assert_string_equal(problem ? problem : buffer_text(&out), expected);
    buffer_free(&out);
}

static void a_program_is_kept_within_its_limits(void **state)
{
    (void)state;
    assert_shell("exec yes", 60 * NS_PER_S, "printed too much");
    assert_shell("exec sleep 100", 50 * NS_PER_MS, "took too long");
    assert_shell("exec sleep 100 >&-", 50 * NS_PER_MS, "took too long");
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static void a_program_inherits_no_descriptor_or_signal_mask(void **state)
{
    (void)state;
    sigset_t blocked;
    sigset_t before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    assert_int_equal(dup2(STDERR_FILENO, 99), 99);
    assert_shell("test -e /proc/self/fd/99 || echo closed", 60 * NS_PER_S, "closed\n");
    assert_shell("kill $$; echo survived", 60 * NS_PER_S, "failed");
    close(99);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uncore_names_cover_their_units),
        cmocka_unit_test(a_damaged_listing_gives_only_what_is_whole),
        cmocka_unit_test(a_perf_that_fails_is_named),
        cmocka_unit_test(a_program_is_kept_within_its_limits),
        cmocka_unit_test(a_program_inherits_no_descriptor_or_signal_mask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
