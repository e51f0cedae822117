"""Margins against the x86 lab's true totals. `pytest -s` prints the table of docs/margins.md."""

from statistics import median

import pytest

from harness.x86_lab import Boot, as_nobody

pytestmark = pytest.mark.lab

# The miss rates of the two phases differ six and ten times.
LIGHT = "cache-misses=2,cache-references=20,branch-misses=30,instructions=3000"
HEAVY = "cache-misses=20,cache-references=60,branch-misses=5,instructions=700"

# Each workload, and how many times it is measured. A run gives four figures.
WORKLOADS = {
    "in step": (f"lockstep 300 {LIGHT} {HEAVY}", 7),
    "nearly in step": (f"phases -r 36 alpha:3.9:{LIGHT} beta:3.9:{HEAVY}", 2),
    "sleeping": (f"phases -r 24 alpha:4:{LIGHT} beta:5:{HEAVY} sleep:3", 4),
    "short phases": (f"phases -r 12 alpha:7:{LIGHT} beta:17:{HEAVY}", 4),
    "long phases": (f"phases alpha:150:{LIGHT} beta:150:{HEAVY}", 4),
    "two threads": (f"phases -r 10 alpha:7:{LIGHT} beta:9:{HEAVY} "
                    f"+ alpha:11:{HEAVY} beta:3:{LIGHT}", 4),
}
IN_STEP = "./" + WORKLOADS["in step"][0]

# Two groups take turns on two counters.
COUNT = ("perftop --format json --no-sample "
         "-e '{cache-references,cache-misses},{branches,branch-misses}' "
         "--metric 'within=cache-misses / cache-references' "
         "--metric 'across=cache-misses / branch-misses'")

TURNS = Boot("zen4", counters=2, shift=3, workloads=["lockstep"], commands={
    **{f"{name} {number}": f"{COUNT} --summary -- ./{command}"
       for name, (command, runs) in WORKLOADS.items() for number in range(runs)},
    "nobody": as_nobody(f"{COUNT} -d 0.2 -- ./lockstep 600 {LIGHT} {HEAVY}"),
    "cpus": f"{COUNT} --summary -a -- {IN_STEP}",
    "repeat": f"{COUNT} --summary -r 2 --record runs.perftop -- {IN_STEP}",
    "replay": "perftop --format json --summary --replay runs.perftop",
})
SAMPLED = Boot("zen4", shift=3, commands={
    "functions": "perftop --format json --summary -e cycles,instructions -- "
                 f"./phases alpha:150:{LIGHT} beta:450:{HEAVY}",
})


def errors_and_margins(run):
    """For each of a run's four figures, its error and its margin, in percent of it."""
    summary, truth = run.summary, run.truth("[lp][oh]*")
    figures = {name: (summary.count(name), truth[name], summary.event(name)["margin_percent"])
               for name in ("cache-misses", "branch-misses")}
    for name, divisor in (("within", "cache-references"), ("across", "branch-misses")):
        figures[name] = (summary["metrics"][name], truth["cache-misses"] / truth[divisor],
                         summary["metric_margin_percent"][name])
    return {name: (100 * abs(true / value - 1), margin)
            for name, (value, true, margin) in figures.items()}


def measurements(workload):
    return [errors_and_margins(TURNS[f"{workload} {number}"])
            for number in range(WORKLOADS[workload][1])]


def test_the_truth_is_within_the_margin_in_90_of_100_measurements():
    # To fail, at least three runs must miss nearly all their figures. About one run in 70 does so
    # when it is nearly in step, and fewer of the rest.
    hits = []
    for workload in WORKLOADS:
        figures = [figure for run in measurements(workload) for figure in run.values()]
        hits += [error <= margin for error, margin in figures]
        errors, margins = zip(*figures)
        print(f"| {workload} | {sum(hits[-len(figures):])} of {len(figures)} "
              f"| {median(errors):.1f}% | {median(margins):.0f}% |")
    assert len(hits) == 100
    assert sum(hits) >= 90


def test_margins_are_of_use_and_tighter_within_a_group():
    runs = [run for workload in WORKLOADS for run in measurements(workload)]
    count, within = (median(run[name][1] for run in runs) for name in ("cache-misses", "within"))
    assert count < 30
    assert within < count / 2


def test_a_program_in_step_with_the_rotation_is_counted_about_right():
    # If the rotation were left alone, the median would be about 25%, and the worst over 100%.
    assert median(run["cache-misses"][0] for run in measurements("in step")) < 15


@pytest.mark.parametrize("command, runs", [("nobody", 1), ("cpus", 1), ("repeat", 2)])
def test_other_ways_of_measuring_have_margins(command, runs):
    run = TURNS[command]
    event = run.summary.event("cache-misses")
    true = run.truth("lockstep", **({"mode": "user"} if event["user_only"] else {}))
    # One measurement may miss its margin. It does not miss three times that.
    assert true["cache-misses"] / runs == pytest.approx(
        event["count"], rel=3 * event["margin_percent"] / 100)


def test_each_whole_interval_has_a_margin():
    intervals = [report for report in TURNS["nobody"].intervals if report["interval_s"] > 0.15]
    assert len(intervals) >= 2
    for report in intervals:
        assert report.event("cache-misses")["margin_percent"] > 0
        assert report["metric_margin_percent"]["within"] > 0


def test_a_replay_has_the_same_margins():
    assert TURNS["replay"].summary == TURNS["repeat"].summary


def test_exact_counts_have_no_margin_and_functions_have_theirs():
    run = SAMPLED["functions"]
    summary = run.summary
    user = run.truth("phases", mode="user")["cycles"] / run.truth("phases")["cycles"]
    assert summary.event("instructions")["margin_percent"] == 0
    assert summary["metric_margin_percent"]["ipc"] == 0
    # Regular samples of long phases err far less than the independent ones that margins assume.
    for name, share, ipc in (("phase_alpha", 25 * user, 3), ("phase_beta", 75 * user, 0.7)):
        function = summary.symbol(name)
        margins = function["margins"]
        assert abs(function["self_percent"] - share) < margins["self_percent"] < 6
        assert abs(function["metrics"]["ipc"] - ipc) < margins["metrics"]["ipc"] < ipc / 2
