"""A hybrid CPU in the x86 lab, whose small cores count at a quarter of the large ones' rates."""

from dataclasses import replace

import pytest

from harness.x86_lab import Boot, as_nobody, perf_stat

pytestmark = pytest.mark.lab

# With the watchdog, each large core has seven general counters free, and each small one five.
MANY = "cycles,instructions,cache-references,cache-misses,branches,branch-misses,r11,r12,r13"
TWO_PROCESSES = "sh -c 'taskset 1 ./phases alpha:200; taskset 2 ./phases alpha:400'"
MOVING = "sh -c './phases alpha:600 & sleep 0.2; taskset -p 2 $! >/dev/null; wait'"
JSON = "perftop --format json"
ALDER_LAKE = Boot("alder-lake", watchdog=True, commands={
    # Reading the kernel's symbols would be most of the guest's work.
    "prepare": "mount --bind /dev/null /proc/kallsyms",
    "whole": f"{JSON} --no-sample -e cycles,instructions -- {TWO_PROCESSES}",
    "perf": perf_stat(f"--no-scale -e cycles,instructions {TWO_PROCESSES}"),
    "default": f"{JSON} -- {TWO_PROCESSES}",
    "nobody": as_nobody(f"{JSON} -- {TWO_PROCESSES}"),
    "turns": f"{JSON} -e {MANY} -- taskset 1 {MOVING}",
    "turns unsampled": f"{JSON} --no-sample -e {MANY} -- taskset 1 {MOVING}",
    "one type": f"{JSON} -e {MANY},cpu_atom/branches/ -- taskset 1 {MOVING}",
    "topdown": f"{JSON} -e slots -M topdown -- {TWO_PROCESSES}",
    "large cores' metric": f"{JSON} -e cs -M cache -- {TWO_PROCESSES}",
    "machine": f"{JSON} -a -- {TWO_PROCESSES}",
    "large only": "taskset 1 perftop --summary -- ./phases alpha:50",
    "csv": "perftop --format csv -- taskset 2 ./phases alpha:50",
})
CORE_TYPES = {"cpu_core": 2, "cpu_atom": 0.5}


def target_truth(run, **conditions):
    """Of the whole command, with its shell: every process that is younger than perftop."""
    perftop = next(row["pid"] for row in run.totals if row["name"] == "collector")
    rows = [row for row in run.totals if row["pid"] > perftop and row["name"] != "perftop"]
    return replace(run, totals=rows).truth(**conditions)


@pytest.mark.parametrize("name", ["whole", "default", "nobody", "turns", "turns unsampled"])
def test_each_core_type_has_its_time_and_ipc(name):
    run = ALDER_LAKE[name]
    metrics = run.summary["metrics"]
    for pmu, ipc in CORE_TYPES.items():
        share = target_truth(run, pmu=pmu)["cycles"] / target_truth(run)["cycles"]
        assert metrics[f"{pmu}_time_percent"] == pytest.approx(100 * share, abs=2)
        assert metrics[f"{pmu}_ipc"] == pytest.approx(ipc, rel=0.02)
    assert sum(metrics[f"{pmu}_time_percent"] for pmu in CORE_TYPES) == pytest.approx(100, abs=0.5)


def test_counts_that_fit_are_perfs():
    summary, perf = ALDER_LAKE["whole"].summary, ALDER_LAKE["perf"].perf_counts
    for event in ("cycles", "instructions"):
        assert summary.event(event)["coverage"] == 1
        assert summary.count(event) == pytest.approx(
            sum(perf[f"{pmu}/{event}/"].count for pmu in CORE_TYPES), rel=0.03)


@pytest.mark.parametrize("name", ["turns", "turns unsampled"])
def test_events_that_take_turns_do_not_lean_to_the_large_cores(name):
    run = ALDER_LAKE[name]
    row = run.summary.thread("phases")
    assert run.summary.event("branches")["coverage"] < 0.9
    for event in ("instructions", "cache-misses", "branches"):
        assert row["counts"][event] == pytest.approx(run.truth("phases")[event], rel=0.04)
        assert run.summary.count(event) == pytest.approx(target_truth(run)[event], rel=0.04)


def test_an_event_of_one_core_type_is_scaled_by_the_time_there():
    run = ALDER_LAKE["one type"]
    event = run.summary.event("cpu_atom/branches/")
    assert event["status"] == "ok" and event["coverage"] < 0.9
    assert event["count"] == pytest.approx(target_truth(run, pmu="cpu_atom")["branches"], rel=0.04)


def test_top_down_covers_both_core_types():
    run = ALDER_LAKE["topdown"]
    assert run.summary["metrics"]["topdown_retiring"] == pytest.approx(40, abs=2)
    assert run.summary.count("slots") == pytest.approx(
        target_truth(run, pmu="cpu_core")["slots"], rel=0.15)


def test_a_metric_of_one_core_type_says_so():
    summary = ALDER_LAKE["large cores' metric"].summary
    assert summary["metrics"]["l2_mpki"] > 0
    assert any("only one core type" in text and "l2_mpki" in text for text in summary["notices"])


def test_a_whole_machine_has_each_core_types_ipc():
    metrics = ALDER_LAKE["machine"].summary["metrics"]
    for pmu, ipc in CORE_TYPES.items():
        assert metrics[f"{pmu}_ipc"] == pytest.approx(ipc, rel=0.03)


def test_text_and_csv_name_the_core_types():
    text = ALDER_LAKE["large only"]
    assert "P-core IPC" in text.stdout + text.stderr
    assert "cpu_atom_ipc" in ALDER_LAKE["csv"].stdout
