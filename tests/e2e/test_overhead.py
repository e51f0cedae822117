"""The overhead budget, aliasing, and times that add up. How fast the target runs is the
benchmark's business; these check that the figures stay true while measuring is thinned out."""

import math
import os

import pytest

from harness.attaching import watch_gated

# So low that any machine must thin its measuring out.
TIGHT = ("--overhead", 0.01)


def share(report, name, other):
    """Of the two functions' weight, in percent, and the number of their samples."""
    rows = [report.symbol(name), report.symbol(other)]
    return (100 * rows[0]["self_percent"] / sum(row["self_percent"] for row in rows),
            sum(row["samples"] for row in rows))


def assert_rows_fit_the_total(report):
    for name in "task-clock", "context-switches", "page-faults":
        rows = [thread["counts"][name] or 0 for thread in report["threads"]]
        assert sum(rows) <= report.count(name)


def cpu_ns(result):
    return int(result.stderr.split("cpu_ns ")[1].split()[0])


def test_the_notice_of_a_missed_budget_names_off_cpu(perftop, spawn, workload):
    summary = watch_gated(perftop, spawn, [workload("switching_split"), 10000], "--off-cpu",
                          *TIGHT).summary
    [notice] = [notice for notice in summary["notices"] if "0.01% allowed" in notice]
    assert "omit --off-cpu" in notice


@pytest.mark.both_users
def test_thinned_samples_keep_their_shares_and_counts_stay_exact(perftop, spawn, workload):
    summary = watch_gated(perftop, spawn, [workload("switching_split"), 40000], "-s", "cpu-clock",
                          *TIGHT, "--top", 0).summary
    assert summary["sampling"]["duty"] < 1 and summary["overhead_percent"] > 0
    assert any("random windows" in notice for notice in summary["notices"])
    assert any("more than the 0.01% allowed" in notice for notice in summary["notices"])
    heavy, samples = share(summary, "heavy", "light")
    assert samples > 100
    # Five standard errors, with room for the windows' unequal weights.
    assert heavy == pytest.approx(75, abs=7 * math.sqrt(75 * 25 / samples))
    assert summary.count("context-switches") >= 80000
    assert "finish_task_switch" not in str([summary["reading"], summary["thread_readings"]])
    assert_rows_fit_the_total(summary)


def test_no_limit_thins_nothing_and_still_estimates(perftop, spawn, workload):
    summary = watch_gated(perftop, spawn, [workload("ping_pong"), 20000], "--overhead", 0).summary
    assert summary["sampling"]["duty"] == 1 and summary["overhead_percent"] > 0
    assert not any("windows" in notice or "allowed" in notice for notice in summary["notices"])
    assert "finish_task_switch" not in str([summary["reading"], summary["thread_readings"]])


@pytest.mark.alone("each preemption is a switch, which the estimate charges for")
def test_a_busy_loop_is_not_thinned(perftop, workload):
    summary = perftop.json("--summary", "--", workload("split"), 200).summary
    assert summary["sampling"]["duty"] == 1 and summary["overhead_percent"] < 5


@pytest.mark.both_users
def test_a_launched_pair_has_rows_without_counters_of_its_own(perftop, workload):
    result = perftop.json("--summary", "--", workload("process_ping_pong"), 150000)
    summary = result.summary
    switches = summary.event("context-switches")
    assert summary.count("context-switches") >= 300000 or switches["status"] == "partial"
    rows = [thread["counts"]["task-clock"] for thread in summary["threads"]]
    assert len(rows) == 2 and min(rows) > cpu_ns(result) / 4
    assert_rows_fit_the_total(summary)


@pytest.mark.no_sanitizer
@pytest.mark.both_users
def test_a_launched_pair_has_all_its_switches(perftop, workload):
    """Unprivileged, they come from /proc and getrusage. One interval holds both exits."""
    result = perftop.json("--summary", "-d", 600, "--", workload("process_ping_pong"), 100000)
    truth = int(result.stderr.split("switches ")[1].split()[0])
    if result.summary["sampling"]["lost"]:
        pytest.skip("perftop was starved, and a ring overflowed")
    assert result.summary.event("context-switches")["status"] == "ok"
    # Only the switches around the exec and the parent's exit differ.
    assert result.summary.count("context-switches") == pytest.approx(truth, abs=50)


def test_a_storm_of_mappings_costs_no_name(perftop, workload):
    """Samples may stay thinned for a while after the storm, so their number proves nothing."""
    summary = perftop.json("--summary", "--top", 0, "--", "sh", "-c",
                           f"{workload('many_mappings')}; exec {workload('split')} 600").summary
    assert summary.symbol("heavy")["self_percent"] > summary.symbol("light")["self_percent"] > 0
    assert [row for row in summary["symbols"] if row["module"] == "[unknown]"] == []


def test_thinned_wait_stacks_still_add_up(perftop, workload):
    if os.geteuid():
        pytest.skip("only root samples the stack at each switch")
    result = perftop.json("--summary", "--off-cpu", "--overhead", 0.2, "--record", "naps.rec", "--",
                          workload("sleeps"), 6000, 200)
    assert any(notice.startswith("wait stacks") and "random windows" in notice
               for notice in result.summary["notices"])
    flame_graph = perftop.run("--replay", "naps.rec", "--format", "svg").stdout
    assert "time waited, estimated" in flame_graph
    slept_ns = int(result.stderr.split("slept_ns ")[1].split()[0])
    thread = result.summary.thread("sleeps")
    assert thread["off_cpu_ns"] + thread["runqueue_ns"] == pytest.approx(slept_ns, rel=0.25)
    naps = [wait for wait in result.summary["waits"] if "nap" in wait["stack"]]
    # A dozen windows give no better than a factor of two, and unweighted they would give a tenth.
    assert slept_ns / 3 < sum(wait["ns"] for wait in naps) < slept_ns * 3


@pytest.mark.no_sanitizer
@pytest.mark.alone("births are counted by the clock")
def test_waits_do_without_wakers_on_a_target_that_spawns(perftop):
    if os.geteuid():
        pytest.skip("only root samples wakers")
    spawner = ("import threading, time\nend = time.monotonic() + 1.5\n"
               "while time.monotonic() < end: threading.Thread().start()")
    summary = perftop.json("--summary", "--off-cpu", "--no-auto", "--", "/usr/bin/python3", "-c",
                           spawner).summary
    assert any("wakers are not sampled" in notice for notice in summary["notices"])


@pytest.mark.alone("preemption makes perftop thin its sampling")
def test_a_1_khz_loop_reads_its_true_split_in_each_interval(perftop, workload):
    result = perftop.json("-s", "cpu-clock", "-d", 0.25, "--", workload("periodic"), 1500)
    assert share(result.summary, "first_half", "second_half")[0] == pytest.approx(50, abs=6)
    for report in result.intervals:
        if report["sampling"]["samples"] >= 200:
            assert share(report, "first_half", "second_half")[0] == pytest.approx(50, abs=18)


def test_a_round_of_101_faults_reads_its_true_split(perftop, workload):
    summary = perftop.json("--summary", "-s", "page-faults", "--", workload("periodic"), 2000,
                           1).summary
    assert share(summary, "first_half", "second_half")[0] == pytest.approx(49.5, abs=4)


def test_times_add_up_when_perftop_is_starved(perftop, spawn, binary, workload):
    on_one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    result = spawn.run(*on_one_cpu, binary, "--format", "json", "-d", 0.25, "--off-cpu", "--",
                       workload("crowded"), 30, 1500)
    for report in result.reports:
        for thread in report["threads"]:
            times = thread["counts"]["task-clock"], thread["off_cpu_ns"], thread["runqueue_ns"]
            # The counters take a moment to read, and the interval is given to the microsecond.
            assert sum(time or 0 for time in times) <= report["interval_s"] * 1e9 + 2e6


@pytest.mark.parametrize("value", ["-1", "much", "5x", "nan", ""])
def test_a_bad_limit_is_refused(perftop, value):
    assert "bad percentage" in perftop.run("--overhead", value, "--", "true", status=125).stderr
