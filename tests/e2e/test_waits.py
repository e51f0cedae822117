"""--off-cpu and --data."""

import os

import pytest

from harness.attaching import milliseconds, watch_gated

pytestmark = pytest.mark.both_users


def waited_ms(report, function, reason):
    return milliseconds(sum(wait["ns"] for wait in report["waits"]
                            if function in wait["stack"] and wait["reason"] == reason))


def test_sleeps_are_charged_to_their_function(perftop, workload, user):
    result = perftop.json("--summary", "--off-cpu", "--", workload("sleeps"), 500, 2000)
    truth = milliseconds(int(result.stderr.split("slept_ns ")[1].split()[0]))
    assert waited_ms(result.summary, "nap", "sleep") == pytest.approx(truth, rel=0.15)
    thread = result.summary.thread("sleeps")
    assert milliseconds(thread["off_cpu_ns"] + thread["runqueue_ns"]) == pytest.approx(
        truth, rel=0.15)
    if user.uid == 0:
        assert sum(wait["count"] for wait in result.summary["waits"]) == pytest.approx(500, abs=10)


def test_each_wait_has_its_place_and_reason(perftop, spawn, workload):
    summary = watch_gated(perftop, spawn, [workload("waiting"), 1000], "--off-cpu",
                          "--top", 0).summary
    assert waited_ms(summary, "take_lock", "futex") > 700
    assert waited_ms(summary, "read_pipe", "pipe") > 700
    assert waited_ms(summary, "read_socket", "socket") > 700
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


def test_a_launched_threads_delay_after_waking_is_queued_from_the_start(perftop, spawn, workload):
    on_one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    spawn(*on_one_cpu, workload("split"), 0)
    meek = workload("sleeps", "-DPOLICY=SCHED_IDLE", output="meek")
    thread = perftop.json("-n", 1, "-d", 2, "--off-cpu", "--", *on_one_cpu, meek, 100000,
                          100).summary.thread("meek")
    assert thread["off_cpu_ns"] < 0.5e9 + thread["runqueue_ns"]


def test_waits_cost_nothing_until_asked_for(perftop, workload):
    summary = perftop.json("--summary", "--", workload("sleeps"), 5).summary
    assert "waits" not in summary and "off_cpu_ns" not in summary["threads"][0]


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
