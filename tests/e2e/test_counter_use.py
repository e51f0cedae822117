"""How hardware counters are spent, and shared with other programs, in the x86 lab."""

import pytest
from pytest import approx

from harness.x86_lab import Boot, as_nobody, perf_stat

pytestmark = pytest.mark.lab

IPC = ("cycles", "instructions")
MISSES = ("cache-references", "cache-misses", "branches", "branch-misses")
PERF = perf_stat(f"-e {','.join(IPC + MISSES)}")
# A target that waits at its gate would turn on wait stacks. The kernel copies those as it switches
# a thread out: the counters give that to the thread, but the model's totals to the next one.
JSON = "perftop --format json -d 0.25 --no-auto"
# Reading the kernel's symbols would be most of the guest's work.
NO_SYMBOLS = "mount --bind /dev/null /proc/kallsyms"
FIVE = "echo 1 >/proc/sys/kernel/nmi_watchdog\n"
# The second thread is born under perftop. Its IPC is 0.5, and the first's is 3.
TWO_THREADS = "./phases alpha:120:instructions=3000 + beta:150:instructions=500"
# Threads share a CPU's samplers, so each turn on the CPU may gain or lose a period. These take one.
IN_TURN = "./phases alpha:120:instructions=3000 + sleep:170 beta:150:instructions=500"
AGENT = "perf stat -a -e r1,r2 -o /dev/null"
# The target waits at a pipe until every watcher has printed, so that they see all of its work.
HELD = """mkfifo gate; : >one; : >two
sh -c 'read line <gate; exec {target}' & target=$!
printed() {{ while [ ! -s $1 ]; do sleep 0.02; done; }}
{watchers}
echo >gate; wait; rm gate; cat one two"""


def attached(option, target=TWO_THREADS):
    return HELD.format(target=target, watchers=f"{JSON} {option} $target >one & printed one")


def every_scope(prefix):
    return {f"{prefix} command": f"{JSON} -- {TWO_THREADS}",
            f"{prefix} -p": attached("-p"),
            f"{prefix} -t": attached("-t"),
            f"{prefix} -a": f"{JSON} -a -- {IN_TURN}"}


def zen(kernel, **more):
    return Boot("zen4", kernel=kernel, workloads=["hold_counters"], commands={
        "prepare": NO_SYMBOLS,
        **every_scope("six"),
        "nobody": as_nobody(f"{JSON} -- {TWO_THREADS}"),
        "watchdog": FIVE,
        **every_scope("five"),
        "agent": f"{AGENT} -- {JSON} -- ./phases alpha:500",
        "two": HELD.format(target="./phases alpha:500", watchers=(
            f"{JSON} -p $target >one & printed one; {JSON} -p $target >two & printed two")),
        **more})


def visit(visitor):
    """Another user stays for 3 intervals. Standard error has the number of the last."""
    return f""": >out; ./phases alpha:9000 & target=$!
        echo 'n=$(($(wc -l <out) + $1)); while [ $(wc -l <out) -lt $n ]; do sleep 0.1; done' >ticks
        {JSON} -d 0.15 -p $target >out & watcher=$!
        sh ticks 1; ./hold_counters {visitor} sh -c 'sh ticks 3; echo LAST $(wc -l <out) >&2'
        sh ticks 5; kill $watcher; wait $watcher; kill $target; head -n -2 out; tail -n 1 out"""


OLD = zen("6.1")
NEW = zen("6.12", **{
    "perf five": f"{PERF} ./phases alpha:100",
    "perf agent": f"{AGENT} -- /bin/{PERF} ./phases alpha:100",
    "evidence": "perftop --format json -- ./phases -r 20 alpha:58 + beta:20 sleep:45",
    "visit": visit("2 flexible"),
    "eviction": visit("5 pinned"),
    "no watchdog": "echo 0 >/proc/sys/kernel/nmi_watchdog",
    "perf six": f"{PERF} ./phases alpha:50",
    "dead": f"echo 1 >/sys/module/pmu_model/parameters/dead; {JSON} -- {TWO_THREADS}",
    "dead, counting": f"{JSON} --no-sample -- ./phases alpha:150",
    "dead, doctor": "perftop --doctor; true",
})
HYBRID = Boot("alder-lake", watchdog=True, add=["/usr/bin/script"], commands={
    "prepare": NO_SYMBOLS,
    "small": f"taskset 2 {JSON} -- ./phases alpha:250",
    "replan": """taskset 1 ./phases alpha:9000 & target=$!
        press() { for keys; do sleep 0.3; printf "$keys"; done; }
        press '' m os '\\r' '' q | SHELL=/bin/sh /usr/bin/script -qc \\
            'stty rows 24 cols 80; perftop -a -d 0.25 --record run' /dev/null >/dev/null
        kill $target; perftop --format json --replay run""",
    "big": f"taskset 1 {JSON} -- {TWO_THREADS}",
})
kernels = pytest.mark.parametrize("boot", [OLD, NEW], ids=["6.1", "6.12"])


def notices(report):
    return "\n".join(report["notices"])


def assert_covered(report, events, least):
    assert {name: report.event(name)["coverage"] for name in events
            if not (report.event(name)["coverage"] or 0) > least} == {}


def assert_true_counts(run, report, events, tolerance, **conditions):
    truth = run.truth("phases*", **conditions)
    assert {name: report.count(name) for name in events} == approx(
        {name: truth[name] for name in events}, rel=tolerance)


def assert_each_has_its_ipc(report):
    # A row or a function may lack one period at each end, of the 12 or more that it holds.
    for name, function, ipc in (("phases", "phase_alpha", 3), ("phases-1", "phase_beta", 0.5)):
        assert report.thread(name)["metrics"]["ipc"] == approx(ipc, rel=0.15)
        counts = report.symbol(function)["counts"]
        assert counts["instructions"] / counts["cycles"] == approx(ipc, rel=0.15)
    assert report.symbol("phase_alpha")["metrics"]["ipc"] == approx(3, rel=0.15)


@kernels
@pytest.mark.parametrize("scope", ["command", "-p", "-t", "-a"])
@pytest.mark.parametrize("counters, least", [("six", 0.95), ("five", 0.45)])
def test_sampled_events_take_one_counter(boot, counters, least, scope):
    run = boot[f"{counters} {scope}"]
    summary = run.summary
    assert_covered(summary, IPC, 0.95)
    assert_covered(summary, MISSES, least)
    for report in run.reports:
        assert "other programs" not in notices(report)
    if scope == "-a":
        assert summary.count("cycles") > run.truth("phases*")["cycles"]
        # The first thread has 55 samples of instructions, and the second only 12.
        for row in (summary.thread("phases"), summary.symbol("phase_alpha")):
            assert row["metrics"]["ipc"] == approx(3, rel=0.25)
        assert 0 < summary.thread("phases-1")["metrics"]["ipc"] < 1.2
        assert all(row["metrics"].get("ipc") != 0 for row in summary["threads"])
        return
    assert_each_has_its_ipc(summary)
    assert_true_counts(run, summary, IPC, 0.02)
    assert_true_counts(run, summary, MISSES, 0.02)
    late = summary.thread("phases-1")["counts"]
    truth = run.truth("phases-1")
    assert late["cycles"] == approx(truth["cycles"], rel=0.05)
    assert late["cache-misses"] == approx(truth["cache-misses"], rel=0.1)


@kernels
def test_totals_are_exact_in_user_mode(boot):
    run = boot["nobody"]
    assert_true_counts(run, run.summary, IPC + MISSES, 1e-4, mode="user")


def mean_coverage(summary):
    return sum(summary.event(name)["coverage"] for name in IPC + MISSES) / 6


@pytest.mark.parametrize("ours, perfs, slack", [
    ("six command", "perf six", 0.01),
    ("five command", "perf five", 0.03),
    ("agent", "perf agent", 0.05)])
def test_coverage_matches_perf_stat(ours, perfs, slack):
    by_perf = [count.coverage for count in NEW[perfs].perf_counts.values()]
    assert mean_coverage(NEW[ours].summary) == approx(sum(by_perf) / 6, abs=slack)


@kernels
def test_beside_a_system_wide_agent(boot):
    run = boot["agent"]
    assert_covered(run.summary, IPC, 0.95)
    assert_covered(run.summary, MISSES, 0.2)
    assert_true_counts(run, run.summary, IPC + MISSES, 0.05)
    assert "other programs are using hardware counters" in notices(run.summary)
    assert "perf events are open in" in notices(run.summary)


@kernels
def test_two_perftops_on_one_target(boot):
    run = boot["two"]
    assert len(run.summaries) == 2
    for summary in run.summaries:
        assert_covered(summary, IPC, 0.95)
        assert_covered(summary, MISSES, 0.06)  # eight events share the fifth counter
        assert_true_counts(run, summary, IPC + MISSES, 0.05)
        assert "open in perftop (pid" in notices(summary)


def last_of_visit(run):
    return run.intervals[int(run.stderr.split("LAST")[1].split()[0]) - 1]


def test_another_user_comes_and_goes():
    intervals = NEW["visit"].intervals
    before, during, after = intervals[0], last_of_visit(NEW["visit"]), intervals[-1]
    for report in (before, after):
        assert_covered(report, MISSES, 0.4)
        assert "other programs" not in notices(report)
    assert_covered(during, MISSES, 0.1)
    assert "sh (pid" in notices(during)
    assert_covered(NEW["visit"].summary, IPC, 0.95)


def test_a_sampler_that_loses_its_counter_says_so_and_comes_back():
    run = NEW["eviction"]
    during, after = last_of_visit(run), run.intervals[-1]
    assert during.count("cycles") is None
    assert "took a sampler's counter" in notices(during)
    assert "has its counter back" in notices(after)
    assert_covered(after, IPC, 0.95)
    assert after.symbol("phase_alpha")["metrics"]["ipc"] == approx(2, rel=0.15)
    # The run is scaled up to the rate of an interval that nothing disturbed.
    cycles = run.summary.event("cycles")
    rate = after.count("cycles") / after.event("cycles")["enabled_ns"]
    assert cycles["count"] == approx(cycles["enabled_ns"] * rate, rel=0.03)
    assert cycles["coverage"] < 0.85  # two whole intervals of about ten


def test_evidence_that_starts_within_an_interval_is_not_taken_for_another_user():
    run = NEW["evidence"]
    assert "waits" in str(run.summary["automatic"])
    for report in run.reports:
        assert "other programs" not in notices(report)
    assert_true_counts(run, run.summary, IPC, 0.05)


def test_a_dead_counter_is_avoided_and_named():
    for name in ("dead", "dead, counting"):
        run = NEW[name]
        assert_true_counts(run, run.summary, IPC + MISSES, 0.05)
        assert "a hardware counter here counts nothing" in notices(run.summary)
    assert "only 5 of 6 general counters" in NEW["dead, doctor"].stdout


def test_functions_have_ipc_on_a_hybrid_cpu_with_the_watchdog():
    for name in ("small", "big"):
        run = HYBRID[name]
        assert_covered(run.summary, IPC + MISSES, 0.95)
        assert_true_counts(run, run.summary, IPC + MISSES, 0.02)
    assert HYBRID["small"].summary.symbol("phase_alpha")["metrics"]["ipc"] == approx(0.5, rel=0.15)
    assert_each_has_its_ipc(HYBRID["big"].summary)


def test_a_new_plan_for_whole_cpus_keeps_its_columns():
    first, *_, last, _ = (report for report in HYBRID["replan"].intervals if report["symbols"])
    assert "faults_per_second" in last["metrics"].keys() - first["metrics"].keys()
    columns = [set(IPC + MISSES) & set(report["symbols"][0]["counts"]) for report in (first, last)]
    assert columns[0] == columns[1] > set(IPC)
    assert_covered(last, IPC + MISSES, 0.95)
