"""Event names, metrics and counts for each function, on the real kernel."""

import os
from pathlib import Path

import pytest

from harness import wait_until
from harness.accounting import descriptors
from harness.screen import row

ROUNDS = 2000
MANY, FEW = 24 * ROUNDS, 8 * ROUNDS


def names(report):
    return [event["name"] for event in report["events"]]


@pytest.mark.quick
def test_spellings_are_kept_and_counted_once(perftop):
    summary = perftop.json("--summary", "-e", " FAULTS ,, cs,page-faults", "-e", "{minor-faults}:u",
                           "--", "true").summary
    assert names(summary) == ["FAULTS", "cs", "minor-faults:u"]
    assert [event["canonical"] for event in summary["events"]] == [
        "page-faults", "context-switches", "minor-faults:u"]
    assert summary.event("minor-faults:u")["user_only"]
    assert summary["metrics"]["cpu_percent"] > 0


@pytest.mark.both_users
def test_each_mode_of_an_event_has_its_own_row(perftop):
    result = perftop.json("--summary", "-e", "cs:u,cs:k,user_time:k,user_time", "sleep", 0.01)
    assert names(result.summary) == ["cs:u", "cs:k", "user_time:k", "user_time"]
    assert result.summary.count("cs:k") >= 1
    assert result.summary.count("cs:u") is None and result.summary.count("user_time:k") is None
    assert "cs:u: it happens only in kernel mode" in result.stderr


def test_a_list_adds_to_the_defaults_and_wins_over_the_variable(perftop):
    added = perftop.json("--summary", "-e", "+major-faults", "--", "true").summary
    assert names(added)[0] == "task-clock" and names(added)[10:] == ["major-faults"]
    variable = {"PERF_EVENTS": "cs, faults"}
    assert names(perftop.json("--summary", "--", "true", env=variable).summary) == ["cs", "faults"]
    explicit = perftop.json("--summary", "-e", "cs", "--", "true", env=variable).summary
    assert names(explicit) == ["cs"]


@pytest.mark.parametrize("arguments, message", [
    (["-e", "cylces"], "did you mean cycles"),
    (["-e", "faults:U"], "unknown modifier"),
    (["-e", "{faults"], "'}' is missing"),
    (["-e", "cs," * 5000], "at most 4096 bytes"),
    (["-s", "user_time"], "can only be counted"),
    (["-e", "PAPI_FP_OPS"], "generic equivalent"),
    (["-e", "faults@10,page-faults@1000"], "two sampling rates"),
    (["--metric", "x=faults", "--metric", "x=cs"], "x is defined twice"),
    (["-M", "cach"], "choose from default, cache"),
    (["--metric", "x=page-fault / 2"], "did you mean page-faults"),
    (["--metric", "x=" + "(" * 1000], "nest at most 32"),
], ids=lambda value: value if isinstance(value, str) else "")
@pytest.mark.quick
def test_a_mistake_is_one_line_and_runs_nothing(perftop, workdir, arguments, message):
    result = perftop.run(*arguments, "--", "touch", "ran", status=125)
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert not (workdir / "ran").exists()


@pytest.mark.quick
@pytest.mark.both_users
def test_faults_go_to_the_functions_that_cause_them(perftop, workload):
    summary = perftop.json("--summary", "--top", 0, "-e", "task-clock,page-faults", "--",
                           workload("alternate"), ROUNDS).summary
    assert summary.count("page-faults") == pytest.approx(MANY + FEW, abs=500)
    assert summary.symbol("touch_many")["counts"]["page-faults"] == pytest.approx(MANY, rel=0.05)
    assert summary.symbol("touch_few")["counts"]["page-faults"] == pytest.approx(FEW, rel=0.1)
    assert (summary.symbol("compute")["counts"]["page-faults"] or 0) < FEW / 100


@pytest.mark.parametrize("rate, periods", [([], (103, 137)), (["-c", 23], (23, 23))])
def test_another_event_can_lead(perftop, workload, rate, periods):
    summary = perftop.json("--summary", "-s", "faults", *rate, "--", workload("alternate"),
                           ROUNDS).summary
    assert summary["sampling"]["event"] == "page-faults"
    period = (MANY + FEW) / summary["sampling"]["samples"]
    assert 0.95 * periods[0] <= period <= 1.05 * periods[1]
    assert summary.symbol("touch_many")["self_percent"] == pytest.approx(75, abs=3)


def test_metrics_open_what_they_need(perftop, workload):
    summary = perftop.json("--summary", "-e", "cs", "-M", "os,topdown", "--metric",
                           f"per_round=minor-faults / {ROUNDS}", "--metric", "none=1/major-faults",
                           "--", workload("alternate"), ROUNDS).summary
    metrics = summary["metrics"]
    assert metrics["per_round"] == pytest.approx(32, abs=0.25)
    faults = metrics["faults_per_second"] * summary["interval_s"]
    assert faults == pytest.approx(MANY + FEW, rel=0.01)
    assert (metrics["none"] is None) == (summary.count("major-faults") == 0)
    assert "topdown_retiring" in metrics and metrics["ipc"] is None


def test_a_gate_may_use_any_spelling(perftop):
    perftop.run("-e", "page-faults", "--fail-if", "faults < 1 || cs < 0", "--", "true")
    perftop.run("-e", "page-faults", "--fail-if", "faults > 1", "--", "true", status=3)


def test_a_frequency_above_the_limit_is_clamped(perftop):
    limit = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    assert f"clamped to {limit} Hz" in perftop.run("-F", limit + 1, "--", "true").stderr


@pytest.mark.both_users
def test_a_breakpoint_counts_each_write(perftop, workload):
    name = "mem:0x20000000/8:w:u"
    summary = perftop.json("--summary", "--top", 0, "-e", f"task-clock,{name}", "--",
                           workload("watched"), 700).summary
    if summary.event(name)["status"] == "not_supported":
        pytest.skip("this machine has no hardware breakpoints")
    assert summary.count(name) == 700
    assert summary.symbol("write_watched")["counts"][name] == 700


@pytest.mark.root
def test_a_sysfs_event_agrees_with_perf(perftop, spawn, workload):
    if not Path("/sys/bus/event_source/devices/msr/events/tsc").exists():
        pytest.skip("this machine has no msr/tsc/")
    command = [workload("split"), 200]
    ours = perftop.json("--summary", "-e", "msr/tsc/", "--metric", 'ghz="msr/tsc/" / task-clock',
                        "--", *command).summary
    lines = spawn.run("perf", "stat", "-x,", "-e", "msr/tsc/,task-clock", *command).stderr
    ticks, milliseconds = (float(line.split(",")[0]) for line in lines.splitlines()[-2:])
    assert ours["metrics"]["ghz"] == pytest.approx(ticks / milliseconds / 1e6, rel=0.02)


def test_the_list_says_what_opens(perftop):
    text = perftop.run("--list", "fault").stdout
    line = next(line for line in text.splitlines() if line.split()[:1] == ["page-faults"])
    assert "also faults" in line and "[opens" in line
    assert "L1-dcache" not in text
    assert "topdown_backend" in perftop.run("--list").stdout
    assert "did you mean cycles" in perftop.run("--list", "cylces", status=125).stderr


def test_each_cache_event_has_a_description_of_its_own(perftop):
    lines = perftop.run("--list", "L1-?cache*").stdout.split("\n\n")[0].splitlines()[1:]
    descriptions = {line.split(None, 1)[1].split(" (also")[0].split(" [")[0] for line in lines}
    assert len(descriptions) == len(lines) >= 10


def test_the_list_says_why_it_has_no_tracepoints(perftop):
    if "No tracepoints are listed" not in perftop.run("--list").stdout:
        pytest.skip("tracefs can be read here")
    assert "tracefs" in perftop.run("--list", "sched:*", status=125).stderr


def test_changing_events_leaks_nothing_and_disturbs_no_count(perftop, tmux, workload, workdir):
    """On the real kernel; a unit test does it hundreds of times on a scripted one."""
    script = f"read go <start; {workload('alternate')} {10 * ROUNDS}; touch done; exec sleep 600"
    os.mkfifo(workdir / "start")
    tmux.start(perftop.path, "--record", "rec", "--no-sample", "-e", "page-faults", "-d", 0.01,
               "sh", "-c", script)
    tmux.wait_for("page-faults")
    # The shell gets counters of its own, for faults and CPU time, only once it has a child.
    before = descriptors(tmux.pid()) + 2
    (workdir / "start").write_text("go\n")
    for _ in range(20):
        tmux.type("+minor-faults\r")
        tmux.wait_for(row("minor-faults[ :]", "100%"))
        tmux.type("-minor-faults\r")
        tmux.wait_for_absence(row("minor-faults[ :]", "100%"))
    wait_until(lambda: (workdir / "done").exists() and descriptors(tmux.pid()) <= before)
    tmux.keys("q")
    assert tmux.wait_for_exit() == 0
    faults = perftop.json("--summary", "--replay", "rec").summary.event("page-faults")
    assert faults["status"] == "ok"
    assert faults["count"] == pytest.approx(10 * (MANY + FEW), abs=2000)
