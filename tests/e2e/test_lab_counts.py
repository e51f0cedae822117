"""Hardware counters and whole machines, in the lab guest."""

import re

import pytest

from harness.accounting import Between, milliseconds
from harness.x86_lab import Boot

JSON = "perftop --format json"
INSTRUCTIONS = 400_000_000
SIX = "instructions:u,r1,r3,r4,r5,r18"
TWELVE = SIX + ",r12,r13,r14,r15,r16,r17"
# An emulator's interrupts are slow, and the kernel would answer by throttling the samplers.
NO_THROTTLING = "echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent"
# The x86 lab keeps time by instructions on several CPUs too, so the host's load plays no part.
MEASURE = f"{JSON} --summary -F 199 -s cpu-clock"
WHOLE = Boot("zen4", cpus=3, shift=3, commands={
    "prepare": "mount --bind /dev/null /proc/kallsyms; mkdir /sys/fs/cgroup/job",
    "row": f"taskset 1 {MEASURE} -a -- taskset 2 ./phases alpha:1500",
    "scopes": f"""
        taskset 1 ./phases alpha:99000 & first=$!
        sh -c 'echo $$ >/sys/fs/cgroup/job/cgroup.procs; exec taskset 2 ./phases beta:99000' &
        second=$!
        until grep -q phases /proc/$first/comm && grep -q phases /proc/$second/comm; do
            sleep 0.1
        done
        taskset 1 {MEASURE} -a -- sh -c 'look() {{ cat /proc/uptime /proc/stat; }}
                                         look >before; sleep 2; look >after'
        taskset 4 {MEASURE} --duration 1 -C 1; taskset 4 {MEASURE} --duration 1 -G job
        kill $first $second; cat before after >&2""",
})


def test_ipc_and_a_split_of_cycles(lab):
    loop, split = lab.workload("exact_loop"), lab.workload("split")
    counted, sampled = lab.run(f"{JSON} --summary -- {loop} {INSTRUCTIONS}\n"
                               f"{JSON} --summary -- {split} 1500", shift=1).summaries
    assert counted["metrics"]["ipc"] == pytest.approx(0.5, abs=0.02)
    assert counted.thread("exact_loop")["metrics"]["ipc"] == pytest.approx(0.5, abs=0.02)
    assert counted.event("cycles")["coverage"] > 0.99
    assert sampled["sampling"]["event"] == "cycles"
    assert sampled.symbol("heavy")["self_percent"] == pytest.approx(75, abs=4)
    assert sampled.symbol("light")["self_percent"] == pytest.approx(25, abs=4)


def test_twelve_events_are_scaled(lab):
    loop = lab.workload("exact_loop")
    runs = [f"{JSON} -d 0.2 -e {TWELVE} {options} -- {loop} {INSTRUCTIONS} {late}"
            for options, late in (("--no-sample", 0), ("", 0), ("", 1))]
    result = lab.run("\n".join(runs), shift=1)
    assert len(result.summaries) == 3
    for summary, thread in zip(result.summaries, ("exact_loop", "exact_loop", "late")):
        assert summary.thread(thread)["counts"]["instructions:u"] == pytest.approx(INSTRUCTIONS,
                                                                                   rel=0.05)
        event = summary.event("instructions:u")
        # r3 and r4 share a group, so eleven groups rotate. This one has a counter in six turns.
        assert event["coverage"] == pytest.approx(6 / 11, abs=0.1)
        assert event["count"] == pytest.approx(INSTRUCTIONS, rel=0.03)
        assert event["raw"] == pytest.approx(INSTRUCTIONS * event["coverage"], rel=0.05)


def test_rows_cost_no_coverage(lab):
    loop, brief = lab.workload("exact_loop"), lab.workload("short_threads")
    command = f"{JSON} -d 0.1 --no-sample -e {SIX} --"
    result = lab.run(f"{command} {loop} {INSTRUCTIONS}\n{command} {loop} {INSTRUCTIONS} 1\n"
                     f"{command} {brief} 1000 5\n"
                     f"perf stat -x, -e instructions:u {brief} 1000 5")
    for report in result.reports:
        # In a sliver of an interval, the moments between two reads are a large share.
        assert all(event["coverage"] > 0.95 for event in report["events"]
                   if report["type"] == "summary" or event["enabled_ns"] > 20e6)
    alone, late, short = result.summaries
    assert alone.count("instructions:u") == pytest.approx(INSTRUCTIONS, rel=0.001)
    assert late.count("instructions:u") == pytest.approx(INSTRUCTIONS, rel=0.001)
    assert late.thread("late")["counts"]["instructions:u"] > 0.95 * INSTRUCTIONS
    assert late.thread("exact_loop")["counts"]["instructions:u"] < 300_000
    by_perf = int(result.stdout.splitlines()[-1].split(",")[0])
    assert short.count("instructions:u") == pytest.approx(by_perf, rel=0.02)


def busy_percent(before, after):
    """From two lines of /proc/stat for one CPU, each after a line of /proc/uptime."""
    idle_s = (int(after[1].split()[4]) - int(before[1].split()[4])) / 100
    return 100 - 100 * idle_s / (float(after[0]) - float(before[0]))


@pytest.mark.lab
def test_whole_machine_one_cpu_and_a_cgroup():
    everything, one_cpu, group = WHOLE["scopes"].summaries
    idle_truth = busy_percent(*re.findall(r"(?ms)^([\d.]+) [\d.]+\s*$.*?^(cpu2 .*?)$",
                                          WHOLE["scopes"].stderr))
    cpu_percent = {cpu["cpu"]: cpu["metrics"]["cpu_percent"] for cpu in everything["cpus"]}
    assert cpu_percent == pytest.approx({0: 100, 1: 100, 2: idle_truth}, abs=5)
    assert {"phase_alpha", "phase_beta"} <= {symbol["name"] for symbol in everything["symbols"][:4]}
    assert [cpu["cpu"] for cpu in one_cpu["cpus"]] == [1]
    for report in (one_cpu, group):
        names = [symbol["name"] for symbol in report["symbols"]]
        assert names[0] == "phase_beta" and "phase_alpha" not in names
        assert report["metrics"]["cpu_percent"] == pytest.approx(100, abs=10)
    # A process's row is estimated from samples. A cycle of the model takes a nanosecond.
    row = WHOLE["row"].summary.thread("phases")
    assert row["counts"]["task-clock"] == pytest.approx(WHOLE["row"].truth("phases")["cycles"],
                                                        rel=0.1)


@pytest.mark.alone("the guest's clock is the host's, and each of its CPUs needs one")
def test_cpus_go_offline_and_return(lab):
    """How often an emulator's cycles overflow depends on the host's load. Page faults do not."""
    loop, brief = lab.workload("exact_loop"), lab.workload("short_threads")
    (lab.directory / "steps").write_text(f"""
        plug() {{ echo $1 >/sys/devices/system/cpu/cpu1/online; }}
        ticks() {{
            n=$(($(wc -l <out) + 3)); while [ $(wc -l <out) -lt $n ]; do sleep 0.1; done
        }}
        work() {{ taskset 2 {loop} {INSTRUCTIONS}; taskset 2 {brief} 1 5000; }}
        """)
    watch = f": >out; {JSON} -d 0.3 --top 0 -e task-clock,cycles -s page-faults -c 50 >out"
    result = lab.run(f"""
        . ./steps; {NO_THROTTLING}
        {watch} -a & watcher=$!
        ticks; plug 0; ticks; plug 1; ticks; plug 0; plug 1; ticks; work
        kill $watcher; wait; tail -n 1 out

        plug 0
        {watch} -- sh -c '. ./steps; plug 1; ticks; work'; tail -n 1 out
        """, smp=2, shift="off")
    machine, process = result.summaries
    loop_ns = int(re.search(r"elapsed_ns (\d+)", result.stdout)[1])
    assert machine["cpus"][1]["counts"]["task-clock"] > 0.98 * loop_ns
    for summary in (machine, process):
        assert summary.symbol("touch_pages")["samples"] == pytest.approx(5000 / 50, abs=1)
        assert summary.symbol("count_down")["counts"]["cycles"] == max(
            row["counts"]["cycles"] for row in summary["symbols"]
            if row["module"].endswith("/exact_loop"))


@pytest.mark.alone("the guest's CPU clock runs on while the host serves others")
def test_a_reused_pid_is_another_process(lab):
    split, other = lab.workload("split"), lab.workload("many_threads")
    with_pid = lab.workload("with_pid")
    gone, family = lab.run(f"""
        {NO_THROTTLING}
        sleep 100 & target=$!
        {JSON} -d 0.2 -p $target >out & watcher=$!
        until [ -s out ]; do sleep 0.1; done
        kill -STOP $watcher; kill $target; wait $target
        {with_pid} $target {split} 0 &
        until [ -e /proc/$target ]; do sleep 0.1; done
        until [ $(cut -d' ' -f14 /proc/$target/stat) -ge 30 ]; do sleep 0.1; done
        kill -CONT $watcher; wait $watcher; kill $target; tail -n 1 out

        {JSON} --summary --no-auto -- sh -c '
            {with_pid} 5000 {split} 300
            {with_pid} 5000 {other} 0 1 300; true'
        """, shift="off").summaries
    assert milliseconds(gone.count("task-clock")) < 50
    assert "heavy" not in [symbol["name"] for symbol in gone["symbols"]]
    assert family.thread("split")["pid"] == family.thread("busy")["pid"] == 5000
    assert family.symbol("busy_work")["module"].endswith("/many_threads")
    assert family.symbol("heavy")["module"].endswith("/split")
    for name in ("split", "busy"):
        # Both had one pid, so a row that took in the other's time would have twice as much.
        undiscovered = milliseconds(family["unattributed"]["counts"]["task-clock"])
        assert milliseconds(family.thread(name)["counts"]["task-clock"]) == Between(
            max(290 - undiscovered, 200), 550)
