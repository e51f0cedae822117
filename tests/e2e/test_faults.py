"""Scale, shortages and mishaps."""

import os
import resource
import shutil
import signal

import pytest

from harness import wait_until
from harness.accounting import Between, descriptors, milliseconds, usage_of_process
from harness.attaching import attach, run_to_done, start_gated, stop, watch_gated

SHORTAGES = {resource.RLIMIT_NOFILE: 64, resource.RLIMIT_MEMLOCK: 0}


@pytest.mark.both_users
def test_five_thousand_threads(perftop, spawn, workload, task_clock):
    result = watch_gated(perftop, spawn, [workload("lifecycle"), "wake", 5000, 2500], "-d", 0.5)
    summary = result.summary
    assert summary["target"]["threads_total"] == 5001
    assert summary["symbols"][0]["name"] == "waker_work"
    covered = summary["target"]["threads_covered"] == 5001
    if covered:
        assert milliseconds(summary.count("task-clock")) == task_clock(2500)
    # Short of descriptors, a thread's row begins at the tick at which it is seen to run.
    one_interval_ms = 1000 * max(report["interval_s"] for report in result.intervals)
    assert milliseconds(summary.thread("waker")["counts"]["task-clock"]) == Between(
        max(task_clock(2500).low - one_interval_ms, 1000), task_clock(2500).high)
    assert summary.event("task-clock")["status"] == ("ok" if covered else "partial")
    assert covered or "of 5001 threads" in result.stderr


@pytest.mark.both_users
def test_in_a_shortage_the_busiest_threads_are_served(perftop, spawn, workload):
    result = watch_gated(perftop, spawn, [workload("lifecycle"), "wake", 200, 1500],
                         limits=SHORTAGES)
    summary = result.summary
    assert summary.event("task-clock")["status"] == "partial"
    assert 0 < summary["target"]["threads_covered"] < summary["target"]["threads_total"] == 201
    assert "of 201 threads" in result.stderr and "ulimit" in result.stderr
    assert milliseconds(summary.thread("waker")["counts"]["task-clock"]) > 1000
    assert summary["symbols"][0]["name"] == "waker_work"
    assert any(thread["counts"]["task-clock"] is None for thread in summary["threads"])


@pytest.mark.both_users
def test_a_small_target_needs_no_more_than_a_shortage_leaves(perftop, workload):
    summary = perftop.json("--summary", "--", workload("short_threads"), 200, 50,
                           limits=SHORTAGES).summary
    assert summary.event("page-faults")["status"] == "ok"
    assert 10_000 <= summary.count("page-faults") <= 10_150


@pytest.mark.unprivileged
def test_a_hundred_attaches_amid_churn(perftop, spawn, workload):
    target = spawn(workload("churn"))
    target.wait_for("started")
    for _ in range(100):
        summary = perftop.json("-d", 0.02, "-n", 1, "-p", target.pid).summary
        assert summary.event("task-clock")["status"] == "ok"
    assert target.poll() is None


def test_short_processes_leak_no_descriptor(perftop, spawn, workload):
    script = f"echo ready; read go; {workload('churn')} 3000 3000 >/dev/null; echo done; read end"
    target = start_gated(spawn, "env", "-u", "WORKLOAD_GATED", "sh", "-c", script)
    watcher = attach(perftop, "--no-sample", "-p", target.pid)
    before = descriptors(watcher.pid)
    run_to_done(target, watcher)
    wait_until(lambda: watcher.read_report() and descriptors(watcher.pid) <= before)
    assert stop(watcher).summary.event("task-clock")["status"] == "ok"


@pytest.mark.both_users
def test_while_perftop_is_stopped_losses_are_counted(perftop, spawn, workload):
    script = f"read go; {workload('churn')} 4000 0 >/dev/null; exec {workload('split')} 0"
    target = spawn("sh", "-c", script)
    watcher = attach(perftop, "-F", 9999, "-p", target.pid)
    watcher.send_signal(signal.SIGSTOP)
    target.send()
    wait_until(lambda: usage_of_process(target.pid).cpu_ms > 3000)
    watcher.send_signal(signal.SIGCONT)
    wait_until(lambda: watcher.read_report()["sampling"]["lost"])
    later = [watcher.read_report() for _ in range(3)][-1]
    assert later["symbols"][0]["name"] == "heavy"
    result = stop(watcher)
    assert "lost" in result.stderr
    assert milliseconds(result.summary.count("task-clock")) > 3000


@pytest.mark.root
def test_every_sample_is_shown_lost_or_dropped(perftop, spawn, workload):
    target = start_gated(spawn, workload("short_threads"), 20, 5000)
    watcher = attach(perftop, "-s", "page-faults", "-c", 1, "--top", 0, "-p", target.pid)
    watcher.send_signal(signal.SIGSTOP)
    target.send()
    target.finish()
    watcher.send_signal(signal.SIGCONT)
    summary = watcher.finish().summary
    sampling = summary["sampling"]
    assert sampling["lost"] > 0
    assert sampling["samples"] == sum(symbol["samples"] for symbol in summary["symbols"])
    assert (sampling["samples"] + sampling["lost"] + sampling["dropped"]
            == summary.count("page-faults"))


@pytest.mark.both_users
def test_a_stopped_target_stays_stopped(perftop, spawn, workload):
    target = spawn(workload("split"), 0)
    wait_until(lambda: usage_of_process(target.pid).cpu_ms > 20)
    target.send_signal(signal.SIGSTOP)
    os.waitpid(target.pid, os.WUNTRACED)
    summary = perftop.json("-d", 0.1, "-n", 2, "-p", target.pid).summary
    assert summary.event("task-clock")["status"] == "ok"
    assert summary.count("task-clock") == 0
    with open(f"/proc/{target.pid}/stat") as stat:
        assert stat.read().rpartition(")")[2].split()[0] == "T"


def test_a_target_that_dies_during_the_attach(perftop, spawn, workload):
    for work_ms in range(1, 60, 3):
        target = spawn(workload("many_threads"), 300, 1, work_ms)
        result = perftop.json("-d", 0.05, "-p", target.pid, status=None)
        assert result.returncode in (0, 125), result.stderr
        assert len(result.summaries) == (result.returncode == 0)
        assert result.returncode == 0 or str(target.pid) in result.stderr


@pytest.mark.unprivileged
def test_a_setuid_program_is_not_shown_as_idle(perftop, spawn, workload, test_dir):
    if os.geteuid() != 0 or os.statvfs(test_dir).f_flag & os.ST_NOSUID:
        pytest.skip("needs root, and a file system that honours setuid")
    program = shutil.copy(workload("split"), test_dir / "setuid-split")
    os.chmod(program, 0o4755)
    for command in ([program, 300], [program, 1], ["sh", "-c", f"{program} 1; true"]):
        result = perftop.json("-d", 0.1, "--", *command)
        assert "setuid" in result.stderr
        assert result.summary.event("task-clock")["status"] != "ok"
        assert [row["counts"]["task-clock"] for row in result.summary["threads"]
                if row["name"] == "setuid-split"] in ([], [None])
