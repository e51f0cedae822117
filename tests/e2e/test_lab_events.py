"""Event names, groups and permissions on the lab's PMU."""

import pytest

from harness.lab import as_nobody

SUMMARY = "perftop --format json --summary"
START_UP = 300_000  # instructions, at most, before and after the loop


def test_a_native_name_is_exact_and_gives_ipc(lab):
    loop = lab.workload("exact_loop")
    short, long = lab.run(f"""
        {SUMMARY} --no-sample -e INST_RETIRED:u,cpu/event=0x11/u -- {loop} 20000000
        {SUMMARY} --no-sample -e inst_retired:u,PAPI_TOT_CYC:u -- {loop} 40000000
        """, shift=1).summaries
    assert 0 <= short.count("INST_RETIRED:u") - 20_000_000 < START_UP
    assert long.count("inst_retired:u") - short.count("INST_RETIRED:u") == pytest.approx(
        20_000_000, abs=2000)
    assert short["events"][0]["canonical"] == long["events"][0]["canonical"] == "r8:u"
    for summary in short, long:
        assert summary["metrics"]["ipc"] == pytest.approx(0.5, abs=0.01)


def test_a_function_has_its_own_ipc(lab):
    loop = lab.workload("exact_loop")
    summary = lab.run(f"{SUMMARY} -- {loop} 600000000", shift=1).summary
    function = summary.symbol("count_down")
    assert function["counts"]["instructions"] == pytest.approx(600_000_000, rel=0.05)
    assert function["metrics"]["ipc"] == pytest.approx(0.5, abs=0.03)


def test_a_group_that_would_never_run_is_repaired(lab):
    loop = lab.workload("exact_loop")
    group = "'{r8,r1,r2,r3,r4,r5,r6}:u'"  # seven events for six counters
    result = lab.run(f"{SUMMARY} --no-sample -e {group} -- {loop} 300000000; perftop --doctor")
    assert [event["status"] for event in result.summary["events"]] == ["ok"] * 7
    assert result.summary.count("r8:u") == pytest.approx(300_000_000, rel=0.05)
    assert "split in 2" in result.stdout
    assert "6 general counters are free" in result.stdout


def test_each_paranoid_level_has_its_message(lab):
    script = ""
    for level in 3, 2, 1, 0:
        script += f"echo {level} >/proc/sys/kernel/perf_event_paranoid; echo LEVEL\n"
        script += as_nobody(f"{SUMMARY} -e cycles -- true; echo WHOLE; {SUMMARY} -a -n 1 -d 0.1")
        script += "\n"
    levels = [text.split("WHOLE") for text in lab.run(script).stdout.split("LEVEL")[1:]]
    own, whole = zip(*levels)
    assert "is 3, which denies perf events to ordinary users; use sudo" in own[0]
    assert "user mode only: kernel.perf_event_paranoid is 2" in own[1]
    assert all('"summary"' in text and "perf_event_paranoid" not in text for text in own[2:])
    assert all("kernel.perf_event_paranoid=0" in text for text in whole[:3])
    assert '"summary"' in whole[3]


def test_tracepoints_count_once_tracefs_is_there(lab):
    sleeps = lab.workload("sleeps")
    result = lab.run(f"""
        umount /sys/kernel/tracing /sys/kernel/debug 2>/dev/null
        perftop -e sched:sched_switch -- true
        mount -t tracefs nodev /sys/kernel/tracing
        {SUMMARY} -e 'cs,SCHED:sched_swit*' -- {sleeps} 50
        perftop -e sched:sched_swich -- true
        perftop --list sched_wakeup_new
        """)
    assert "tracefs is not mounted; run: sudo mount" in result.stdout
    assert result.summary.count("sched:sched_switch") == pytest.approx(
        result.summary.count("cs"), abs=2)
    assert result.summary.count("cs") >= 50
    assert "did you mean sched:sched_switch" in result.stdout
    assert "[opens]" in result.stdout
