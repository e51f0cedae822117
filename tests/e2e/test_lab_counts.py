"""Hardware counters and whole machines, in the lab guest."""

import pytest

from harness.attaching import assert_rows_add_up, milliseconds

JSON = "perftop --format json"
INSTRUCTIONS = 400_000_000
SIX = "instructions:u,r1,r3,r4,r5,r18"
TWELVE = SIX + ",r12,r13,r14,r15,r16,r17"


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
    for report in result.reports:
        assert_rows_add_up(report)
    assert len(result.summaries) == 3
    for summary in result.summaries:
        event = summary.event("instructions:u")
        assert event["coverage"] == pytest.approx(0.5, abs=0.1)
        assert event["count"] == pytest.approx(INSTRUCTIONS, rel=0.03)
        assert event["raw"] == pytest.approx(INSTRUCTIONS * event["coverage"], rel=0.05)


def test_rows_cost_no_coverage(lab):
    loop, brief = lab.workload("exact_loop"), lab.workload("short_threads")
    command = f"{JSON} -d 0.1 --no-sample -e {SIX} --"
    result = lab.run(f"{command} {loop} {INSTRUCTIONS}\n{command} {loop} {INSTRUCTIONS} 1\n"
                     f"{command} {brief} 1000 5\n"
                     f"perf stat -x, -e instructions:u {brief} 1000 5")
    for report in result.reports:
        assert_rows_add_up(report)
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


def test_whole_machine_one_cpu_and_a_cgroup(lab):
    split, other = lab.workload("split"), lab.workload("many_threads")
    measure = f"{JSON} --summary --duration 2 -F 199 -s cpu-clock"
    everything, one_cpu, group = lab.run(f"""
        mkdir /sys/fs/cgroup/job
        taskset 1 {other} 0 1 >/dev/null &
        sh -c 'echo $$ >/sys/fs/cgroup/job/cgroup.procs; exec taskset 2 {split} 0' &
        sleep 0.5
        taskset 1 {measure} -a; {measure} -C 1; {measure} -G job""", smp=3, shift="off").summaries
    cpu_percent = {cpu["cpu"]: cpu["metrics"]["cpu_percent"] for cpu in everything["cpus"]}
    assert cpu_percent[0] > 90 and cpu_percent[1] > 90 and cpu_percent[2] < 75
    assert {"heavy", "busy_work"} <= {symbol["name"] for symbol in everything["symbols"][:4]}
    assert everything.thread("split")["metrics"]["cpu_percent"] > 40
    assert [cpu["cpu"] for cpu in one_cpu["cpus"]] == [1]
    for report in (everything, one_cpu, group):
        assert_rows_add_up(report)
    for report in (one_cpu, group):
        names = [symbol["name"] for symbol in report["symbols"]]
        assert names[0] == "heavy" and "busy_work" not in names
        assert report["metrics"]["cpu_percent"] == pytest.approx(100, abs=15)


def test_cpus_go_offline_and_return(lab):
    split = lab.workload("split")
    online = "/sys/devices/system/cpu/cpu1/online"
    machine, process = lab.run(f"""
        : >machine; {JSON} -d 0.3 -F 199 -a >machine & watcher=$!
        ticks() {{
            n=$(($(wc -l <machine) + 3)); while [ $(wc -l <machine) -lt $n ]; do sleep 0.1; done
        }}
        ticks; echo 0 >{online}; ticks; echo 1 >{online}; ticks; echo 0 >{online}; echo 1 >{online}
        ticks; taskset 2 {split} 1000; kill $watcher; wait; tail -n 1 machine

        echo 0 >{online}
        {JSON} -d 0.3 --summary -- sh -c 'echo 1 >{online}; sleep 1; taskset 2 {split} 1000'
        """, smp=2, shift="off").summaries
    assert milliseconds(machine["cpus"][1]["counts"]["task-clock"]) > 900
    # It ran only on that CPU. How often an emulator samples it depends on the host's load.
    for summary in (machine, process):
        assert summary.symbol("heavy")["samples"] > 0


def test_a_reused_pid_is_another_process(lab):
    split, other = lab.workload("split"), lab.workload("many_threads")
    gone, family = lab.run(f"""
        reuse() {{ echo $(($1 - 1)) >/proc/sys/kernel/ns_last_pid; }}
        sleep 100 & target=$!
        {JSON} --summary -d 0.2 -p $target & watcher=$!
        sleep 1; kill -STOP $watcher; kill $target; wait $target
        reuse $target; {split} 0 & stranger=$!
        sleep 0.3; kill -CONT $watcher; wait $watcher; kill $stranger
        [ $stranger = $target ] || exit 1

        {JSON} --summary -- sh -c 'echo 4999 >/proc/sys/kernel/ns_last_pid; {split} 300
            echo 4999 >/proc/sys/kernel/ns_last_pid; {other} 0 1 300; true'
        """, shift="off").summaries
    assert milliseconds(gone.count("task-clock")) < 50
    assert "heavy" not in [symbol["name"] for symbol in gone["symbols"]]
    assert family.thread("split")["pid"] == family.thread("busy")["pid"] == 5000
    assert family.symbol("busy_work")["module"].endswith("/many_threads")
    assert family.symbol("heavy")["module"].endswith("/split")
    for name in ("split", "busy"):
        assert milliseconds(family.thread(name)["counts"]["task-clock"]) > 200
