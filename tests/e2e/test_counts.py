"""Totals, rows and samples on the real kernel, against known values and perf stat."""

import os
import re
import shlex
import signal
import time
from datetime import datetime

import pytest

from harness import PATIENCE_S, UNTHINNED, wait_until
from harness.accounting import (Between, milliseconds, usage_of_process, usage_of_threads,
                                wait_until_asleep)
from harness.attaching import (GATED, attach, has_output, profile_until, run_to_done, start_gated,
                               stop, watch_gated)

pytestmark = pytest.mark.both_users


def cpu_ms(row):
    return milliseconds(row["counts"]["task-clock"])


def assert_late_row(summary, name, expected):
    """A row begins when its thread is discovered. What it did until then is unattributed."""
    row, undiscovered = cpu_ms(summary.thread(name)), cpu_ms(summary["unattributed"])
    assert row == Between(max(expected.low - undiscovered, 0.9 * expected.low), expected.high)


@pytest.mark.alone("preemption adds kernel time, and makes perftop thin its sampling")
def test_a_known_split_reads_true(perftop, workload, task_clock):
    summary = perftop.json("--summary", "--", workload("split"), 2000).summary
    assert summary.symbol("heavy")["self_percent"] == pytest.approx(75, abs=4)
    assert summary.symbol("light")["self_percent"] == pytest.approx(25, abs=4)
    assert milliseconds(summary.count("task-clock")) == task_clock(2000)
    # A timer that comes late fires once, however many periods it has missed.
    assert summary["sampling"]["samples"] == Between(1900, task_clock(2000).high)
    assert summary["metrics"]["user_percent"] > 9 * summary["metrics"]["kernel_percent"]
    assert [thread["name"] for thread in summary["threads"]] == ["split"]


@pytest.mark.quick
@pytest.mark.alone("a thread that is often preempted gives up its own counters, which is not exact")
def test_rows_and_totals_agree_with_the_kernels_accounts(perftop, spawn, workload):
    target = start_gated(spawn, workload("mixed_threads"))
    wait_until_asleep(target.pid)
    # The scheduler charges a thread for part of each switch, and task-clock does not. For threads
    # that switch this often, perf is the reference for time.
    perf = spawn("perf", "stat", "-x,", "--per-thread", "-e", "task-clock", "-p", target.pid,
                 "--", "sh", "-c", "echo counting; read stop")
    perf.wait_for("counting")
    process_before, threads_before = usage_of_process(target.pid), usage_of_threads(target.pid)
    watcher = attach(perftop, "-p", target.pid)
    run_to_done(target, watcher)
    wait_until_asleep(target.pid)
    process, threads = usage_of_process(target.pid) - process_before, usage_of_threads(target.pid)
    summary = stop(watcher).summary
    perf.send()
    perf_ms = dict(re.findall(r"^(worker-\d)-\d+,([\d.]+),", perf.finish().stderr, re.MULTILINE))

    for name in ("worker-1", "worker-2", "worker-3"):
        row = summary.thread(name)
        truth = threads[row["tid"]] - threads_before[row["tid"]]
        assert row["counts"]["page-faults"] == truth.faults
        assert row["counts"]["context-switches"] == truth.switches
        assert cpu_ms(row) == pytest.approx(float(perf_ms[name]), abs=0.01)
    # The kernel's figure includes the faults that it takes for the process, as perf's may not.
    assert summary.count("page-faults") == Between(process.faults - 5, process.faults)
    short_lived = [row for row in summary["threads"] if row["tid"] not in threads]
    assert sum(row["counts"]["page-faults"] or 0
               for row in [*short_lived, summary["unattributed"]]) == Between(10_000, 10_020)


def test_a_thread_born_after_attaching_has_its_own_row(perftop, spawn, workload, task_clock):
    summary = watch_gated(perftop, spawn, [workload("late_thread"), 600]).summary
    assert_late_row(summary, "late", task_clock(600))
    assert cpu_ms(summary.thread("late_thread")) < 10
    assert summary["symbols"][0]["name"] == "late_work"


def test_a_sleeping_thread_is_ok_with_zero(perftop, spawn, workload):
    target = start_gated(spawn, workload("many_threads"), 3, 1)
    wait_until_asleep(target.pid)
    target.send()
    target.wait_for("started")
    interval = perftop.json("-d", 0.2, "-n", 2, "-p", target.pid).intervals[-1]
    assert interval.event("task-clock")["status"] == "ok"
    assert interval.thread("idle")["counts"]["task-clock"] == 0
    assert interval.thread("idle")["counts"]["context-switches"] == 0
    assert interval["target"]["threads_covered"] == interval["target"]["threads_total"] == 5


@pytest.mark.parametrize("how", ["launched", "attached"])
def test_short_threads_are_all_in_the_total(perftop, spawn, workload, how):
    command = [workload("short_threads"), 2000, 50]
    result = (perftop.json("-d", 0.1, "--", *command) if how == "launched"
              else watch_gated(perftop, spawn, command))
    assert result.summary.event("page-faults")["status"] == "ok"
    assert 100_000 <= result.summary.count("page-faults") <= 100_150
    assert result.summary.thread("short_threads")["counts"]["page-faults"] < 150


@pytest.mark.quick
def test_sleeps_are_context_switches(perftop, workload):
    result = perftop.json("--summary", "--", workload("sleeps"), 500, 1000)
    truth = int(result.stderr.split("switches ")[-1].split()[0])
    assert truth >= 500
    assert result.summary.count("context-switches") == pytest.approx(truth, abs=15)
    assert result.summary.event("context-switches")["status"] == "ok"


def test_moves_between_cpus_are_migrations(perftop):
    hop = ("import os\ncpus = sorted(os.sched_getaffinity(0))\nprint(len(cpus))\n"
           "for i in range(200): os.sched_setaffinity(0, [cpus[i % len(cpus)]])")
    result = perftop.json("--summary", "--", "/usr/bin/python3", "-c", hop)
    if "1" in result.stderr.split():
        pytest.skip("needs two CPUs")
    assert 199 <= result.summary.count("cpu-migrations") <= 230


def test_totals_agree_with_perf_stat(perftop, spawn, workload):
    script = f"{workload('short_threads')} 500 50; {workload('split')} 500"
    target = spawn("sh", "-c", f"read go; exec perf stat -x, -e task-clock,page-faults "
                   f"sh -c {shlex.quote('echo $$; read go; ' + script)}")
    target.send()
    watcher = attach(perftop, "--no-sample", "-p", target.read_line())
    target.send()
    summary = watcher.finish().summary
    lines = [line.split(",") for line in target.finish().stderr.splitlines()]
    perf = {fields[2].split(":")[0]: float(fields[0]) for fields in lines if len(fields) > 2}
    assert milliseconds(summary.count("task-clock")) == pytest.approx(perf["task-clock"], rel=0.02)
    assert summary.count("page-faults") == pytest.approx(perf["page-faults"], rel=0.02)


@pytest.mark.quick
def test_children_old_and_new_are_followed(perftop, spawn, workload, task_clock):
    script = f"{workload('late_thread')} 300; {workload('split')} 300"
    target = start_gated(spawn, "sh", "-c", script)
    watcher = attach(perftop, *UNTHINNED, "-p", target.pid)
    run_to_done(target, watcher)
    target.stdin.close()
    summary = watcher.finish().summary
    assert_late_row(summary, "late", task_clock(300))
    assert_late_row(summary, "split", task_clock(300))
    assert summary.symbol("late_work")["self_percent"] == pytest.approx(50, abs=8)
    assert summary.symbol("heavy")["self_percent"] == pytest.approx(37.5, abs=8)


def test_several_pids_are_each_counted_once(perftop, spawn, workload, task_clock):
    first, second = (start_gated(spawn, workload("late_thread"), ms) for ms in (200, 400))
    watcher = attach(perftop, "-p", f"{first.pid},{second.pid},{first.pid}")
    run_to_done(first, watcher)
    run_to_done(second, watcher)
    summary = stop(watcher).summary
    assert summary["target"]["pids"] == [first.pid, second.pid]
    assert milliseconds(summary.count("task-clock")) == task_clock(600)


def test_no_inherit_leaves_out_what_is_born_later(perftop, spawn, workload):
    summary = watch_gated(perftop, spawn, [workload("late_thread"), 300], "--no-inherit").summary
    assert milliseconds(summary.count("task-clock")) < 10
    assert [thread["name"] for thread in summary["threads"]] == ["late_thread"]
    assert any("--no-inherit" in notice for notice in summary["notices"])


def test_one_thread_of_a_process(perftop, spawn, workload):
    target = spawn(workload("many_threads"), 1, 2)
    target.wait_for("started")
    threads = profile_until(perftop, 100, "-p", target.pid)["threads"]
    tid = next(thread["tid"] for thread in threads if thread["name"] == "busy")
    summary = profile_until(perftop, 200, "-t", tid)
    assert [thread["tid"] for thread in summary["threads"]] == [tid]
    assert summary["threads"][0]["counts"]["task-clock"] == pytest.approx(
        summary.count("task-clock"), rel=0.02)
    assert summary["symbols"][0]["name"] == "busy_work"
    assert f"(pid {target.pid})" in perftop.run("--summary", "-I", 10, "-n", 1, "-t", tid).stdout
    assert f"-t {tid}" in perftop.run("-b", "-p", tid, status=125).stderr


def test_a_row_stays_whole_when_waits_come_on(perftop, spawn, workload):
    """A thread that does little but switch gives up its own counters at the first tick, and its
    inherited ones are its row. Waits then come on by themselves, amid an interval."""
    target = spawn(workload("sleeps"), 10**8, 100)
    watcher = attach(perftop, *UNTHINNED, "-d", 0.15, "-p", target.pid)
    wait_until(lambda: "waits" in watcher.read_report()["automatic"])
    summary = stop(watcher).summary
    assert cpu_ms(summary.thread("sleeps")) == pytest.approx(
        milliseconds(summary.count("task-clock")), rel=0.02)


def test_the_main_thread_has_exited(perftop, spawn, workload, task_clock):
    summary = watch_gated(perftop, spawn, [workload("lifecycle"), "orphan", 300]).summary
    assert cpu_ms(summary.thread("heir")) == task_clock(300)
    assert summary["symbols"][0]["name"] == "heir_work"


def test_another_thread_execs(perftop, spawn, workload, task_clock):
    command = [workload("lifecycle"), "exec", "env", "-u", "WORKLOAD_GATED", workload("split"), 400]
    target = start_gated(spawn, *command)
    watcher = attach(perftop, "-p", target.pid)
    target.send()
    summary = watcher.finish().summary
    assert summary.thread("split")["tid"] == target.pid
    assert_late_row(summary, "split", task_clock(400))
    assert summary["symbols"][0]["name"] == "heavy"


def next_quiet_interval(watcher):
    """One that began after this call, in which the target neither ran nor wanted to."""
    now = time.time()
    while True:
        report = watcher.read_report()
        began = datetime.fromisoformat(report["time"]).timestamp() - report["interval_s"]
        asleep = all(thread["state"] == "S" for thread in report["threads"])
        if began > now and asleep and not report.count("task-clock"):
            return report
        assert time.time() < now + PATIENCE_S, {thread["state"] for thread in report["threads"]}


def test_a_thread_that_has_resumed_is_not_shown_as_stopped(perftop, spawn, workload):
    """There are too many threads for each to be read in the one interval in which it runs."""
    target = start_gated(spawn, workload("lifecycle"), "pool", 300)
    target.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, target.pid, os.WSTOPPED)
    watcher = attach(perftop, "-p", target.pid, "--top", 0)
    assert {thread["state"] for thread in watcher.read_report()["threads"]} == {"T"}
    target.send_signal(signal.SIGCONT)
    assert [thread["state"] for thread in next_quiet_interval(watcher)["threads"]] == ["S"] * 301


def test_attaching_amid_births_counts_each_thread_once(perftop, spawn, workload):
    """The births end within the 12 rounds in which perftop settles every doubt."""
    for _ in range(5):
        target = spawn(workload("lifecycle"), "pool", 150, env=GATED)
        target.wait_for("started")
        watcher = attach(perftop, "-p", target.pid, "-s", "page-faults", "-c", 1)
        while not has_output(target):
            watcher.read_report()
        target.wait_for("ready")
        quiet = next_quiet_interval(watcher)
        run_to_done(target, watcher)
        work = [report for report in stop(watcher).intervals
                if report["elapsed_s"] > quiet["elapsed_s"]]
        target.end()
        faults = sum(report.count("page-faults") for report in work)
        assert 15_000 <= faults < 15_020
        assert sum(report["sampling"][fate] for report in work
                   for fate in ("samples", "lost", "dropped")) == faults
        assert sum(report["unattributed"]["counts"]["page-faults"] for report in work) < 100


def test_threads_too_short_to_sample_get_a_notice(perftop, workload):
    command = ["--", workload("churn"), 1000, 0, 200_000]
    assert "before they are sampled" in perftop.json("--summary", "-F", 499, *command).stderr
    lasting = ["--", workload("many_threads"), 50, 4, 100]
    assert "before they are sampled" not in perftop.json("--summary", *lasting).stderr


def test_threads_with_few_samples_get_no_confident_reading(perftop, workload):
    """Each thread runs for 9 ms, which is four periods and then twenty-six."""
    options = ["--summary", "-s", "cpu-clock", *UNTHINNED, "-F"]
    command = ["--", workload("many_threads"), 0, 30, 9]
    few = perftop.json(*options, 499, *command)
    assert "sample more often" in few.stderr
    assert "busy_work" not in (few.summary["reading"] or {"text": ""})["text"]
    assert "at the same places" not in perftop.json(*options, 2999, *command).stderr


def test_an_event_on_one_cpu_is_exact(perftop, workload):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    here, elsewhere = (f"faults:cpu={cpu}" for cpu in cpus[:2])
    summary = perftop.json("--summary", "--no-sample", "-e", f"faults,{here},{elsewhere}", "--",
                           "taskset", "-c", cpus[0], workload("short_threads"), 20, 50).summary
    assert summary.count(here) > 1000
    assert summary.event(elsewhere)["status"] == "ok" and summary.event(here)["coverage"] == 1
    if len(cpus) == 2:
        assert summary.count(here) + summary.count(elsewhere) == summary.count("faults")
