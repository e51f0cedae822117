"""--off-cpu and --data."""

import os

import pytest

from harness import PATIENCE_S
from harness.accounting import Between, milliseconds, usage_of_threads, wait_until_asleep
from harness.attaching import GATED, watch_gated
from harness.report import Report

pytestmark = pytest.mark.both_users

# What a program may wait for its files before its work.
START_UP_MS = 30


def waited_ms(report, function, reason):
    return milliseconds(sum(wait["ns"] for wait in report["waits"]
                            if function in wait["stack"] and wait["reason"] == reason))


def printed_ms(output, name):
    return milliseconds(int(output.split(f"{name} ")[1].split()[0]))


@pytest.mark.quick
def test_sleeps_are_charged_to_their_function(perftop, workload, user):
    result = perftop.json("--summary", "--off-cpu", "--", workload("sleeps"), 500, 2000)
    slept, queued = (printed_ms(result.stderr, name) for name in ("slept_ns", "queued_ns"))
    thread = result.summary.thread("sleeps")
    off_cpu = milliseconds(thread["off_cpu_ns"] + thread["runqueue_ns"])
    napped = waited_ms(result.summary, "nap", "sleep")
    queued_outside_naps = max(milliseconds(thread["runqueue_ns"]) - queued, 0)
    # The time that the naps took includes the CPU time of falling asleep and waking.
    asleep = Between(slept - milliseconds(thread["counts"]["task-clock"]) - 0.01 * slept,
                     1.01 * slept + START_UP_MS + queued_outside_naps)
    assert off_cpu == asleep
    if not user.is_root:
        # An estimate, from looks that may find the thread woken but not yet running.
        assert napped == Between(0.9 * (asleep.low - queued), 1.05 * asleep.high)
    else:
        assert napped == asleep
        assert sum(wait["count"] for wait in result.summary["waits"]) == pytest.approx(500, abs=10)


@pytest.mark.alone("an unprivileged look finds a thread waiting only if both get a CPU in time")
def test_each_wait_has_its_place_and_reason(perftop, spawn, workload):
    summary = watch_gated(perftop, spawn, [workload("waiting"), 1000], "--off-cpu",
                          "--top", 0).summary
    assert waited_ms(summary, "take_lock", "futex") > 850
    assert waited_ms(summary, "read_pipe", "pipe") > 850
    assert waited_ms(summary, "read_socket", "socket") > 850
    whole_run = pytest.approx(summary["elapsed_s"] * 1000, rel=0.1)
    assert waited_ms(summary, "wait_for_ever", "futex") == whole_run
    assert milliseconds(summary.thread("stuck")["off_cpu_ns"]) == whole_run


def test_sharing_a_cpu_is_time_in_the_run_queue(perftop, workload):
    cpu = min(os.sched_getaffinity(0))
    summary = perftop.json("--summary", "--off-cpu", "--", "taskset", "-c", cpu,
                           workload("many_threads"), 0, 2, 500).summary
    thread = summary.thread("busy")
    assert milliseconds(thread["runqueue_ns"]) > 400
    assert milliseconds(thread["off_cpu_ns"]) < 50


@pytest.mark.alone("each time that another test wakes on that CPU, the wait there is cut short")
def test_a_launched_threads_delay_after_waking_is_queued_from_the_start(perftop, spawn, workload,
                                                                        workdir):
    """Under SCHED_BATCH a thread that wakes does not preempt. All of it is in one interval."""
    on_one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    spawn(*on_one_cpu, workload("split"), 0)
    meek = workload("sleeps", "-DPOLICY=SCHED_BATCH", output="meek")
    watcher = perftop.start("--format", "json", "--summary", "-o", "out", "-d", 600, "--off-cpu",
                            "--", *on_one_cpu, "sh", "-c", f"echo $$; exec {meek} 100 100",
                            env=GATED)
    pid = int(watcher.read_line())
    watcher.send()
    in_naps = printed_ms(watcher.wait_for("queued_ns"), "queued_ns")
    watcher.wait_for("done")
    wait_until_asleep(pid)
    since_birth = usage_of_threads(pid)[pid].queued_ms
    watcher.terminate()
    watcher.wait(PATIENCE_S)
    thread = Report.parse((workdir / "out").read_text()).thread("meek")
    assert in_naps > 20
    assert milliseconds(thread["runqueue_ns"]) == Between(0.98 * in_naps, 1.02 * since_birth)


def test_without_automatic_evidence_waits_come_only_if_asked_for(perftop, workload):
    summary = perftop.json("--summary", "--no-auto", "--", workload("sleeps"), 50).summary
    assert "waits" not in summary and "off_cpu_ns" in summary["threads"][0]


@pytest.mark.parametrize("how", ["launched", "attached"])
def test_data_is_named(perftop, spawn, workload, how):
    program = workload("touch_data")
    summary = (perftop.json("--summary", "--data", "--", program) if how == "launched"
               else watch_gated(perftop, spawn, [program], "--data")).summary
    if summary["sampling"]["event"] != "cpu-clock":
        pytest.skip("a PMU may sample loads, and the known values are those of page faults")
    large, small = summary.row("data", "large"), summary.row("data", "small")
    assert large["percent"] / small["percent"] == pytest.approx(3, abs=0.1)
    assert large["kind"] == "global" and large["module"] == str(program)
    assert any(row["kind"] == "heap" and row["percent"] > 8 for row in summary["data"])
    assert any(row["kind"] == "stack" and "deep" in row["name"] for row in summary["data"])
