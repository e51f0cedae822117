/* When evidence is turned on and off, and where a cgroup's limits are found. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os/clock.h"
#include "collect/evidence/automatic.h"
#include "target/proc_cgroup.h"

static bool waits_after(struct automatic_evidence *automatic, struct signs signs, uint64_t ms)
{
    automatic_decide(automatic, &signs, ms * NS_PER_MS);
    return evidence_in(automatic->on, EVIDENCE_WAITS);
}

static void evidence_follows_a_lasting_sign_within_the_budget(void **state)
{
    (void)state;
    const struct signs busy = {.cpus = 1, .busy_threads = 1, .overhead_limit = 0.05};
    const struct signs waiting = {.waiting_threads = 1, .overhead_limit = 0.05};
    struct signs switching = {.waiting_threads = 2, .switches_per_s = 1e5, .overhead_limit = 0.05};
    struct automatic_evidence automatic = {.allowed = UINT32_MAX};
    assert_false(waits_after(&automatic, waiting, 100));
    assert_false(waits_after(&automatic, busy, 200));
    assert_false(waits_after(&automatic, waiting, 300));
    assert_true(waits_after(&automatic, waiting, 400));
    assert_true(waits_after(&automatic, busy, 9000));
    assert_false(waits_after(&automatic, busy, 11000));
    assert_int_equal(automatic.on, 0);

    assert_false(waits_after(&automatic, switching, 12000));
    assert_false(waits_after(&automatic, switching, 12100));
    switching.overhead_limit = INFINITY;
    assert_false(waits_after(&automatic, switching, 12200));
    assert_true(waits_after(&automatic, switching, 12300));
    const struct signs storm = {.waiting_threads = 1, .births_per_s = 2e4, .overhead_limit = 0.05};
    assert_false(waits_after(&automatic, storm, 12310));
    assert_false(waits_after(&automatic, waiting, 12320));
    assert_true(waits_after(&automatic, waiting, 12330));
    automatic_forbid(&automatic, evidence_bit(EVIDENCE_WAITS));
    assert_false(waits_after(&automatic, waiting, 12400));
}

static void a_target_that_flushes_fast_is_followed_now_and_then(void **state)
{
    (void)state;
    /* This costs four times what it may. */
    const struct signs signs = {.flushes = true, .switches_per_s = 25e3, .overhead_limit = 0.05};
    struct automatic_evidence automatic = {.allowed = UINT32_MAX};
    unsigned looks_on = 0;
    for (uint64_t ms = 100; ms <= 40000; ms += 100) {
        looks_on += waits_after(&automatic, signs, ms);
        assert_int_equal(evidence_in(automatic.on, EVIDENCE_SYSCALLS),
                         evidence_in(automatic.on, EVIDENCE_WAITS));
    }
    assert_in_range(looks_on, 80, 100);
}

static void a_target_that_switches_much_is_followed_only_if_it_hardly_runs(void **state)
{
    (void)state;
    struct signs signs = {
        .cpus = 1.5, .waiting_threads = 8, .switches_per_s = 8e3, .overhead_limit = 0.05};
    struct automatic_evidence automatic = {.allowed = UINT32_MAX};
    assert_false(waits_after(&automatic, signs, 100));
    assert_false(waits_after(&automatic, signs, 200));
    signs.cpus = 0.2;
    assert_false(waits_after(&automatic, signs, 300));
    for (uint64_t ms = 400; ms < 5000; ms += 100)
        assert_true(waits_after(&automatic, signs, ms));
}

static void put_file(const char *root, const char *name, const char *text)
{
    char *path = xasprintf("%s/%s", root, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    free(path);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void a_container_sees_only_its_part_of_a_hierarchy(void **state)
{
    (void)state;
    char root[] = "/tmp/perftop-cgroup-XXXXXX";
    assert_non_null(mkdtemp(root));
    put_file(root, "proc/7/statm", "100 50\n");
    put_file(root, "proc/7/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/a/job\n0::/job\n");
    put_file(root, "proc/self/mountinfo",
             "1 0 0:1 / /cpuset rw - cgroup cgroup rw,cpuset\n"
             "2 0 0:2 /docker/a /cpu rw shared:1 - cgroup cgroup rw,cpu,cpuacct\n"
             "3 0 0:3 / /unified rw - cgroup2 none rw\n");
    put_file(root, "cpu/job/cpu.cfs_quota_us", "-1\n");
    put_file(root, "cpu/cpu.cfs_quota_us", "50000\n");
    put_file(root, "cpu/cpu.cfs_period_us", "100000\n");
    put_file(root, "cpu/cpu.stat", "nr_periods 9\nnr_throttled 3\nthrottled_time 1234\n");
    put_file(root, "unified/job/memory.pressure", "some avg10=0.00 total=56\nfull total=7\n");

    struct cgroup_place place = {0};
    assert_true(proc_cgroup_follow(&place, root, 7));
    assert_false(proc_cgroup_follow(&place, root, 7));
    const struct cgroup_limits limits = proc_cgroup_limits(&place);
    assert_true(limits.quota_cpus == 0.5);
    assert_int_equal(limits.throttled_ns, 1234);
    assert_int_equal(limits.memory_stall_ns, 56000);
    proc_cgroup_free(&place);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* A twelfth of a CPU, in /proc's steps of 10 ms, at the ten looks a second of a run's start. */
static void the_kernel_sign_of_a_starved_target_holds_until_it_stops(void **state)
{
    (void)state;
    struct sign_reader reader = {0};
    for (int look = 1; look <= 60; look++) {
        const struct mode_split gain = {.kernel = look % 6 ? 10 * NS_PER_MS : 0};
        const double share = signs_kernel_share(&reader, gain, 0.1);
        assert_true(look < 8 || share == 1);
    }
    for (int look = 0; look < 10; look++)
        signs_kernel_share(&reader, (struct mode_split){0}, 0.5);
    assert_true(signs_kernel_share(&reader, (struct mode_split){0}, 0.5) == 0);
}

static void a_storm_of_births_after_idleness_ends_the_waits_at_once(void **state)
{
    (void)state;
    const struct signs idle = {.overhead_limit = 0.05};
    struct signs storm = {
        .cpus = 0.1, .births_per_s = 2000, .several_threads = true, .overhead_limit = 0.05};
    struct automatic_evidence automatic = {.allowed = UINT32_MAX};
    waits_after(&automatic, idle, 100);
    assert_true(waits_after(&automatic, idle, 200));
    /* This look's rates are means over idle time and the start of the storm. */
    waits_after(&automatic, storm, 300);
    assert_false(automatic_samples_wakes(&automatic));
    storm.births_per_s = 16000;
    assert_false(waits_after(&automatic, storm, 310));
}

static void wakes_are_sampled_from_a_second_thread_on(void **state)
{
    (void)state;
    struct automatic_evidence automatic = {.allowed = UINT32_MAX};
    for (uint64_t look = 1; look <= 4; look++) {
        waits_after(&automatic, (struct signs){.several_threads = look == 3}, 100 * look);
        assert_int_equal(automatic_samples_wakes(&automatic), look >= 3);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_target_that_flushes_fast_is_followed_now_and_then),
        cmocka_unit_test(a_target_that_switches_much_is_followed_only_if_it_hardly_runs),
        cmocka_unit_test(a_storm_of_births_after_idleness_ends_the_waits_at_once),
        cmocka_unit_test(wakes_are_sampled_from_a_second_thread_on),
        cmocka_unit_test(evidence_follows_a_lasting_sign_within_the_budget),
        cmocka_unit_test(the_kernel_sign_of_a_starved_target_holds_until_it_stops),
        cmocka_unit_test(a_container_sees_only_its_part_of_a_hierarchy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
