"""Vendors' event names, top-down and load sampling in the x86 lab, beside perf's answers."""

import re

import pytest
from pytest import approx

from harness.x86_lab import Boot, as_nobody, perf_stat

pytestmark = pytest.mark.lab

JSON = "perftop --format json"
SHARES = "./phases alpha:600:retiring=350,bad-speculation=150,frontend-bound=100"
LOADS = "./phases alpha:100:load-source=remote-dram,load-latency=321,load-address=0xabc0"
PARTS = {"retiring": "retiring", "bad_speculation": "bad_speculation",
         "frontend": "frontend_bound", "backend": "backend_bound"}


def topdown(name, perf_set, settings, before=""):
    """As in perf stat, nothing else wants a counter. So a group gets at least 50 turns, and one
    that falls on the start of the program moves a share by about a point at most."""
    ours = f"{JSON} -e cycles --no-sample -M topdown -- {SHARES},{settings}"
    return {name: before + as_nobody(ours),
            f"perf {name}": before + perf_stat(f"-M {perf_set} {SHARES},{settings}")}


def encodings(names):
    return {"names": f"{JSON} --no-sample -e {names} -- true",
            "perf names": f"perf stat record -o names.data -e {names} true; "
                          "perf evlist -v -i names.data"}


# perf 6.1 lists only the low half of an offcore event's filter.
SKYLAKE = Boot("skylake", kernel="6.1", perf="host", watchdog=True, commands={
    **topdown("topdown", "TopdownL1", "alone=400"),
    **encodings("cycle_activity.stalls_total,frontend_retired.latency_ge_8,"
                "cpu_clk_unhalted.thread_any,offcore_response.demand_rfo.l3_miss.any_snoop"),
    "libpfm4": f"{JSON} -e L2_RQSTS:MISS:u,L2_RQSTS:DEMAND_RFO_MISS,UOPS_ISSUED:ANY:c=1:i -- true",
})
SAPPHIRE_RAPIDS = Boot("sapphire-rapids", {
    **topdown("topdown", "TopdownL1", "dropped=50"),
    **encodings("topdown.bad_spec_slots,ocr.demand_data_rd.dram,int_misc.clears_count"),
    "libpfm4": f"{JSON} -e TOPDOWN:BAD_SPEC_SLOTS -- true",
    "loads": f"perftop --summary --data -- {LOADS}",
})
ALDER_LAKE = Boot("alder-lake", watchdog=True, commands={
    **topdown("big", "TopdownL1", "dropped=50", "taskset 1 "),
    **topdown("small", "TopdownL1", "dropped=0", "taskset 2 "),
    "names": f"{JSON} --no-sample -e dtlb_load_misses.walk_completed:u,topdown_fe_bound.all,"
             "cpu_core/uops_issued.any,cmask=1/ -- "
             "sh -c 'taskset 1 ./phases alpha:50; taskset 2 ./phases alpha:50'",
    "cache": f"{JSON} -e cs --no-sample -M cache -- "
             "sh -c 'taskset 1 ./phases alpha:200; taskset 2 ./phases alpha:50'",
    "loads": f"taskset 1 perftop --summary --data -- {LOADS}",
})
ZEN4 = Boot("zen4", watchdog=True, commands={
    **topdown("topdown", "PipelineL1", "alone=600"),
    **encodings("de_no_dispatch_per_slot.backend_stalls,ls_inef_sw_pref.all"),
    "guest": f"cp phases vcpu; {JSON} -g -- ./vcpu alpha:200",
})
ZEN3 = Boot("zen3", kernel="6.1", perf="host", commands={
    "count": as_nobody(f"{JSON} -e ex_ret_instr,cycles -- ./phases alpha:100"),
    **encodings("l2_request_g1.all_no_prefetch,ls_dispatch.ld_dispatch"),
    "list": "perftop --list ex_ret_ins",
    "typo": "perftop -e ex_ret_instrs -- true",
    "doctor": "perftop --doctor",
    "no perf": "PATH=/nowhere /bin/perftop -e ex_ret_instr -- /bin/sh -c :",
    "start": "mkdir spy; printf '#!/bin/sh\\necho $* >>calls' >spy/perf; chmod +x spy/perf; "
             "export PATH=$PWD/spy:$PATH; perftop --summary -M cache,topdown -- true; "
             "echo built-in >>calls; perftop -e ex_ret_instr,ex_ret_ops -- true; cat calls",
})


@pytest.mark.parametrize("guest, command, prefix", [
    (SKYLAKE, "topdown", "tma_"), (SAPPHIRE_RAPIDS, "topdown", "tma_"), (ALDER_LAKE, "big", "tma_"),
    (ALDER_LAKE, "small", "tma_"), (ZEN4, "topdown", ""),
], ids=repr)
def test_topdown_agrees_with_perf(guest, command, prefix):
    ours = {part: guest[command].summary["metrics"][f"topdown_{part}"]
            for part in PARTS}
    perfs = {part: guest[f"perf {command}"].perf_metrics[prefix + name]
             for part, name in PARTS.items()}
    assert ours == approx(perfs, abs=2)


def test_zen_4_tells_the_other_threads_slots():
    assert ZEN4["topdown"].summary["metrics"]["topdown_smt"] == approx(20, abs=2)


@pytest.mark.parametrize("guest", [SKYLAKE, SAPPHIRE_RAPIDS, ZEN3, ZEN4], ids=repr)
def test_names_are_encoded_as_perf_encodes_them(guest):
    lines = [line for line in guest["perf names"].stdout.splitlines() if " config: " in line]
    assert len(lines) >= 2
    for line in lines:
        config = re.search(r" config: 0x(\w+)", line)[1]
        extra = re.search(r"config1 }: (\w+)", line)
        expected = f"cpu/config=0x{config},config1={extra[1]}/" if extra else f"r{config}"
        assert guest["names"].summary.event(line.split(":")[0])["canonical"] == expected


def test_libpfm4s_spellings_work_and_perfs_encoding_wins():
    def canonical(guest):
        return [event["canonical"] for event in guest["libpfm4"].summary["events"]]

    assert canonical(SKYLAKE) == ["r3f24:u", "r2224", "r180010e"]
    assert canonical(SAPPHIRE_RAPIDS) == ["r4a4"]


def test_each_core_type_gets_its_own_encoding():
    run = ALDER_LAKE["names"]
    assert run.summary.count("dtlb_load_misses.walk_completed:u") == approx(
        run.truth("phases", mode="user")["tlb-misses"], rel=0.05)
    assert [event["canonical"] for event in run.summary["events"]] == [
        "dtlb_load_misses.walk_completed:u", "cpu_atom/topdown-fe-bound/",
        "cpu_core/config=0x10001ae/"]


def test_l2_metrics_cover_only_the_large_cores():
    # The model counts the raw code 0x3f24 101 times while a large core runs 2000 instructions.
    assert ALDER_LAKE["cache"].summary["metrics"]["l2_mpki"] == approx(50.5, rel=0.02)


def test_a_name_that_only_perf_knows_counts():
    run = ZEN3["count"]
    assert run.summary.count("ex_ret_instr") == approx(
        run.truth("phases", mode="user")["instructions"], rel=0.01)
    assert run.summary["metrics"]["ipc"] == approx(2, abs=0.01)


def test_perfs_names_are_listed_and_suggested():
    assert re.search(r"from perf:\n  ex_ret_instr +Retired Instructions \[opens\]",
                     ZEN3["list"].stdout)
    assert "did you mean ex_ret_instr" in ZEN3.result("typo", None).stderr
    assert re.search(r"ok +\S*/perf knows [1-9]\d\d core", ZEN3["doctor"].stdout)
    assert "unknown event 'ex_ret_instr'" in ZEN3.result("no perf", None).stderr


def test_perf_is_run_once_and_only_for_a_name_that_needs_it():
    assert ZEN3["start"].stdout.splitlines()[-2:] == ["built-in", "list --details --deprecated pmu"]
    assert ZEN3["start"].stdout.count("list --details") == 1


@pytest.mark.parametrize("guest", [SAPPHIRE_RAPIDS, ALDER_LAKE], ids=repr)
def test_loads_are_sampled_behind_their_auxiliary_event(guest):
    report = guest["loads"].stdout + guest["loads"].stderr
    assert "samples of mem-loads" in report
    assert re.search(r" 321 +remote RAM ", report)


def test_a_guests_samples_do_not_take_the_hosts_names():
    summary = ZEN4["guest"].summary
    assert summary["symbols"][0]["name"] == "[guest]"
    assert "schedule" not in [symbol["name"] for symbol in summary["symbols"]]
