"""The x86 lab's model, proved against perf. What other tests take from it as true rests on this."""

import re

import pytest
from pytest import approx

from harness.x86_lab import LAB, Boot, as_nobody, perf_stat

pytestmark = pytest.mark.lab

SIX_EVENTS = "cycles,instructions,cache-references,cache-misses,branches,branch-misses"
SHARES = "retiring=350,bad-speculation=150,frontend-bound=100"
WATCHDOG = "/proc/sys/kernel/nmi_watchdog"

MODES = perf_stat("-e instructions:u,instructions:k,cycles:u ./phases "
                  "alpha:30:user:instructions=1500,kernel:instructions=300 kernel:20")
# Raw events that fit any general counter, and no fixed one.
TEN_EVENTS = perf_stat("-e rc4,rc5,rc7,rc8,rc9,rca,rcb,rcc,rcf,re0 ./phases alpha:160")


def record(options, phases, fields):
    return (f"perf record -q -B --no-bpf-event --synth=no -o perf.data {options} ./phases {phases}"
            f" && perf script -i perf.data -F {fields}")


def opens(*attempts):
    """A command that prints "ok" or an error for each group of events: see open_group.c."""
    return "\n".join(f"./open_group {attempt}" for attempt in attempts)


# Each group, and the name of the error that its last event gets.
SKYLAKE_GROUPS = {
    "0xc4 0xc5 0x412e 0x4f2e 0x3c 0xc0 0x300": "ok",
    "0xc4 0xc5 0x412e 0x4f2e 0x10e": "EINVAL",
    "0x300 0x300": "EINVAL",
    "0xc4 0xc5 0x412e 0x4f2e 0x3c:pp": "EINVAL",
    "0x3c:ppp": "ok",
    "0x1cd:ppd": "ok",
}
SAPPHIRE_RAPIDS_GROUPS = {
    "0x400 0x8000 0x8100": "ok",
    "0x8000": "EINVAL",
    "0x3c 0x400 0x8000": "EINVAL",
    "0x400:s 0x8000": "EINVAL",
    "0x81d0 0x82d0 0x8d1 0xe12 0xc4": "ok",
    "0x81d0 0x82d0 0x8d1 0xe12 0xe124": "EINVAL",
    "0x1cd:ppd": "ENODATA",
    "0x8203:s 0x1cd:ppd": "ok",
    "0x8203:s 0x1cd:pppd": "EINVAL",
}
ZEN_GROUPS = {
    "0x76 0xc0 0xc1 0xc2 0xc3 0x964": "ok",
    "0x76 0xc0 0xc1 0xc2 0xc3 0x964 0xff60": "EINVAL",
    "0x76:p": "EOPNOTSUPP",
}


def boot(machine, groups, commands, **options):
    return Boot(machine, {"modes": MODES, "groups": opens(*groups), **commands},
                workloads=[LAB / "open_group.c"], **options)


SKYLAKE = boot("skylake", SKYLAKE_GROUPS, kernel="6.1", watchdog=True, commands={
    "ten": TEN_EVENTS,
    "topdown": perf_stat(f"-M TopdownL1 ./phases alpha:200:{SHARES},alone=400"),
    "any thread": as_nobody(opens("0x20003c", "0x3c")),
})
SAPPHIRE_RAPIDS = boot("sapphire-rapids", SAPPHIRE_RAPIDS_GROUPS, {
    "ten": TEN_EVENTS,
    "topdown": perf_stat(f"-M TopdownL1 ./phases alpha:100:{SHARES},dropped=50"),
    "loads": record("-d -W -c 1000000 -e '{cpu/mem-loads-aux/,cpu/mem-loads/upp}'",
                    "alpha:20:load-source=remote-dram,load-latency=321,load-address=0xabc0",
                    "addr,data_src,weight"),
})
ALDER_LAKE = Boot("alder-lake", watchdog=True, commands={
    "both": perf_stat("--no-scale -e cycles:u,instructions:u sh -c "
                      "'taskset 1 ./phases alpha:30; taskset 2 ./phases alpha:60'"),
    "big": "taskset 1 " + perf_stat(f"-M TopdownL1 ./phases alpha:100:{SHARES}"),
    "small": "taskset 2 " + perf_stat(f"-M TopdownL1 ./phases alpha:100:{SHARES}"),
})
ZEN4 = boot("zen4", ZEN_GROUPS, {
    "ten": TEN_EVENTS,
    "topdown": perf_stat(f"-M PipelineL1 ./phases alpha:100:{SHARES},alone=600"),
    "threads": as_nobody(perf_stat(
        "-e instructions ./phases alpha:20:instructions=3000 beta:20:instructions=1000 "
        "+ alpha:20:instructions=250")),
    # Each CPU has an event of its own, and so a part of a period left over.
    "period": record("-e instructions:u -c 1000000 taskset 1",
                     "alpha:30:instructions=3000 beta:30:instructions=1000", "ip,sym"),
    "frequency": record("-e cycles -F 1000", "alpha:100", "period"),
})
ZEN3 = boot("zen3", ZEN_GROUPS, kernel="6.1", perf="host", watchdog=True, commands={
    "five": perf_stat(f"-e {SIX_EVENTS} ./phases alpha:200"),
    "six": f"echo 0 >{WATCHDOG}; " + perf_stat(f"-e {SIX_EVENTS} ./phases alpha:20"),
    "vendor": perf_stat("-e ex_ret_instr:u ./phases alpha:20"),
})
DEAD_COUNTER = Boot("dead-counter", {"six": perf_stat(f"-e '{{{SIX_EVENTS}}}' ./phases alpha:20")})


@pytest.mark.parametrize("guest", [SKYLAKE, SAPPHIRE_RAPIDS, ZEN3, ZEN4], ids=repr)
def test_counts_obey_the_mode_and_equal_the_true_totals(guest):
    run = guest["modes"]
    user, kernel = run.truth("phases", mode="user"), run.truth("phases", mode="kernel")
    assert run.perf_counts["instructions:u"].count == approx(user["instructions"], abs=2)
    assert run.perf_counts["cycles:u"].count == approx(user["cycles"], abs=2)
    assert run.perf_counts["instructions:k"].count == approx(kernel["instructions"], rel=0.02)
    # Loading the program adds some milliseconds, at the default rates.
    assert 30e6 * 0.95 < user["cycles"] < 34e6
    assert 20e6 * 0.95 < kernel["cycles"] < 28e6
    assert user["instructions"] / user["cycles"] == approx(1.5, abs=0.05)
    assert kernel["instructions"] / kernel["cycles"] < 0.8


def test_each_thread_and_phase_has_its_own_rates():
    run = ZEN4["threads"]
    assert run.truth("phases", mode="user")["instructions"] == approx(80e6, rel=0.05)
    assert run.truth("phases-1", mode="user")["instructions"] == approx(5e6, rel=0.05)
    assert run.perf_counts["instructions:u"].count == approx(
        run.truth("phases*", mode="user")["instructions"], abs=4)


@pytest.mark.parametrize("guest, counters", [(SKYLAKE, 4), (SAPPHIRE_RAPIDS, 8), (ZEN4, 6)],
                         ids=repr)
def test_ten_events_share_the_general_counters(guest, counters):
    run = guest["ten"]
    assert sum(event.coverage for event in run.perf_counts.values()) == approx(counters, abs=0.15)
    # An event that the model does not know counts at a rate given by its encoding.
    assert run.perf_counts["rc7"].count == approx(
        run.truth("phases")["cycles"] * (1 + 0xc7) / 1000, rel=0.01)


def test_the_watchdog_holds_one_of_zens_counters():
    five, six = ZEN3["five"], ZEN3["six"]
    assert [event.coverage for event in six.perf_counts.values()] == [1] * 6
    for name in SIX_EVENTS.split(","):
        assert five.perf_counts[name].coverage == approx(5 / 6, abs=0.04)
        assert five.perf_counts[name].count == approx(five.truth("phases")[name], rel=0.01)


def test_perf_knows_the_machine_by_its_cpu():
    run = ZEN3["vendor"]
    assert run.perf_counts["ex_ret_instr:u"].count == approx(
        run.truth("phases", mode="user")["instructions"], abs=2)


def test_the_dead_counter_is_scheduled_and_reads_zero():
    events = DEAD_COUNTER["six"].perf_counts.values()
    assert [event.coverage for event in events] == [1] * 6
    assert [event.count == 0 for event in events] == [False] * 5 + [True]


@pytest.mark.parametrize("guest, groups", [(SKYLAKE, SKYLAKE_GROUPS), (ZEN4, ZEN_GROUPS),
                                           (SAPPHIRE_RAPIDS, SAPPHIRE_RAPIDS_GROUPS)],
                         ids=["skylake", "zen4", "sapphire-rapids"])
def test_groups_are_validated(guest, groups):
    assert dict(zip(groups, guest["groups"].stdout.split())) == groups


def test_counting_both_threads_of_a_core_needs_privileges():
    assert SKYLAKE["any thread"].stdout.split() == ["EACCES", "ok"]


@pytest.mark.parametrize("guest, command, prefix, own_share", [
    (SKYLAKE, "topdown", "tma_", 1), (SAPPHIRE_RAPIDS, "topdown", "tma_", 1),
    (ALDER_LAKE, "big", "tma_", 1), (ALDER_LAKE, "small", "tma_", 1), (ZEN4, "topdown", "", 0.8),
], ids=repr)
def test_perfs_topdown_formulas_give_the_set_shares(guest, command, prefix, own_share):
    run = guest[command]
    truth = run.truth("phases")
    for name, percent in (("retiring", 35), ("bad-speculation", 15), ("frontend-bound", 10),
                          ("backend-bound", 40)):
        true_percent = 100 * truth[name] / truth["slots"]
        assert true_percent == approx(percent * own_share, abs=1)
        assert run.perf_metrics[prefix + name.replace("-", "_")] == approx(true_percent, abs=1)


def test_each_type_of_core_counts_only_its_own_time():
    run = ALDER_LAKE["both"]
    for pmu, ipc, cycles in (("cpu_core", 2, 30e6), ("cpu_atom", 0.5, 60e6)):
        counted = run.perf_counts[f"{pmu}/cycles:u/"].count
        assert run.perf_counts[f"{pmu}/instructions:u/"].count / counted == approx(ipc, abs=0.001)
        assert run.truth("phases", pmu=pmu, mode="user")["cycles"] == approx(cycles, rel=0.1)
        assert counted == approx(cycles, rel=0.15)


def test_samples_follow_the_counts():
    run = ZEN4["period"]
    functions = re.findall(r"^ *\w+ (\S+)$", run.stdout, re.MULTILINE)
    assert len(functions) == run.truth("phases", mode="user")["instructions"] // 1000000
    assert functions.count("phase_alpha") == approx(90, abs=4)
    assert functions.count("phase_beta") == approx(30, abs=2)


def test_a_frequency_starts_at_period_one_and_adapts():
    run = ZEN4["frequency"]
    periods = [int(word) for word in run.stdout.split()]
    assert periods[0] == 1
    assert periods[-1] == approx(1e6, rel=0.3)
    assert sum(periods) == approx(run.truth("phases")["cycles"], rel=0.1)


def test_load_samples_have_an_address_a_source_and_a_latency():
    loads = [line for line in SAPPHIRE_RAPIDS["loads"].stdout.splitlines() if "abc0" in line]
    assert len(loads) == approx(12, abs=1)
    assert all("Remote RAM hit" in line and line.split()[-1] == "321" for line in loads)
