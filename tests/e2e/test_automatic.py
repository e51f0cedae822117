"""With no flags: threads' times, the evidence that perftop turns on, and limits from outside."""

import os

import pytest

from harness import ROOT
from harness.x86_lab import Boot, as_nobody

pytestmark = pytest.mark.threaded


@pytest.fixture
def demo(workload):
    return workload(*sorted((ROOT / "contrib/demo").glob("*.c")), output="perftop-demo")


def kinds(report):
    return [finding["kind"] for finding in report["findings"]]


def queued_ns(pid):
    with open(f"/proc/{pid}/schedstat") as file:
        return int(file.read().split()[1])


@pytest.mark.both_users
def test_waits_come_on_without_an_extra_interval(perftop, demo):
    result = perftop.json("-n", 3, "-d", 0.5, "--", demo, "worker")
    assert len(result.intervals) == 3
    summary = result.summary
    assert 0 < summary["automatic"]["waits"] < summary["interval_s"]
    assert any("take_lock" in wait["stack"] for wait in summary["waits"])
    assert summary["reading"] == summary["findings"][0] and summary["reading"]["next"]


@pytest.mark.parametrize("option", ["--no-auto", "--no-sample"])
def test_times_are_measured_even_where_nothing_is_turned_on(perftop, spawn, option):
    sleeper = spawn("sleep", 100)
    summary = perftop.json("--summary", option, "--duration", 1, "-p", sleeper.pid).summary
    assert summary["automatic"] == {} and "waits" not in summary
    thread, = summary["threads"]
    whole = thread["counts"]["task-clock"] + thread["runqueue_ns"] + thread["off_cpu_ns"]
    assert whole == pytest.approx(summary["interval_s"] * 1e9, rel=0.02)
    assert "--off-cpu" in summary["reading"]["unseen"]


def test_a_sleeper_is_idle(perftop):
    assert kinds(perftop.json("--summary", "--", "sleep", 1).summary) == ["idle"]


def test_a_busy_loop_that_shares_its_cpu_says_so_and_costs_nothing_more(perftop, spawn, workload):
    loop = ("taskset", "-c", min(os.sched_getaffinity(0)), workload("split"), 0)
    target, _ = spawn(*loop), spawn(*loop)
    before = queued_ns(target.pid)
    summary = perftop.json("--summary", "--duration", 1.5, "-p", target.pid).summary
    assert summary["automatic"] == {}
    assert 0.4e9 * summary["interval_s"] < summary["threads"][0]["runqueue_ns"]
    assert summary["threads"][0]["runqueue_ns"] < queued_ns(target.pid) - before + 0.1e9
    assert kinds(summary)[0] == "runqueue" and "other work" in summary["reading"]["text"]


@pytest.mark.root
@pytest.mark.alone("a thread that is queued for a CPU is not seen to wait")
def test_automatic_evidence_changes_no_export(perftop, demo, tmp_path):
    recording = tmp_path / "run.perftop"
    live = perftop.json("--summary", "--duration", 2, "--record", recording, "--", demo,
                        "logger", "client").summary
    assert {"waits", "call_graphs"} <= live["automatic"].keys()
    assert all(symbol["total_percent"] is None for symbol in live["symbols"])
    assert perftop.json("--summary", "--replay", recording).summary["findings"] == live["findings"]
    folded = perftop.run("--replay", recording, "--format", "folded").stdout.splitlines()
    assert {line.count(";") for line in folded} == {1}
    assert sum(int(line.split()[-1]) for line in folded) < 2 * live.count("task-clock")


def test_the_reading_keeps_its_remedy_at_80x24_and_opens_its_evidence(perftop, demo, tmux):
    tmux.start(perftop.path, "--", demo, "worker", size=(80, 24))
    for words in ("QUEUED", "BLOCKED", "auto: waits", "take_lock", "Try: "):
        tmux.wait_for(words)
    tmux.keys("Space", "BTab")
    tmux.wait_for("see the evidence")
    tmux.keys("Enter")
    tmux.wait_for("Timeline")
    tmux.wait_for("futex")


def in_cgroup(folder, command):
    return f"sh -c 'echo $$ >{folder}/cgroup.procs; exec {command}'"


WATCH = "perftop --format json --summary --duration 1.5 -s cpu-clock -F 99"
LIMITED = {
    "version 1": f"""
        mkdir /tmp/cpu; mount -t cgroup -o cpu none /tmp/cpu; mkdir /tmp/cpu/job
        echo 10000 >/tmp/cpu/job/cpu.cfs_quota_us
        {in_cgroup("/tmp/cpu/job", "./split 0")} & job=$!
        until grep -q split /proc/$job/comm; do sleep 0.1; done
        {WATCH} -p $job && kill $job""",
    "version 2": f"""
        cd /sys/fs/cgroup; echo +cpu >cgroup.subtree_control; mkdir -p pod/job
        echo '10000 100000' >pod/cpu.max; echo $$ >pod/job/cgroup.procs; cd /job
        {as_nobody(f"{WATCH} -- ./split 0")}""",
}


LATE = Boot("zen4", commands={
    "naps": "perftop --format json --summary -d 5 -- ./phases alpha:100 sleep:600 alpha:100"})


@pytest.mark.lab
def test_a_sampler_keeps_its_count_when_evidence_comes_on():
    run = LATE["naps"]
    assert "waits" in run.summary["automatic"]
    assert run.summary.event("cycles")["coverage"] > 0.95
    assert run.summary.count("cycles") == pytest.approx(run.truth("phases")["cycles"], rel=0.03)


@pytest.mark.lab
@pytest.mark.parametrize("version", ["version 1", "version 2"])
def test_a_quota_is_named(version):
    # Each has a guest of its own, since a controller is slow to leave a hierarchy.
    guest = Boot("zen4", shift="off", workloads=["split"], commands={"watch": LIMITED[version]})
    reading = guest["watch"].summary["reading"]
    assert reading["kind"] == "throttled" and "quota of 0.1 CPUs" in reading["text"], reading
