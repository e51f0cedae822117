"""perf.data files whose contents are known, since the tests write them."""

import http.server
import os
import platform
import random
import re
import shutil
import struct
import threading
from pathlib import Path

import pytest

from harness import perf_data as pd, schema
from harness.perf_data import SECOND, Event, PerfData, words
from harness.symbols import Stacks, symbols_of, tool, x86_only

pytestmark = [pytest.mark.no_perf_events,
              pytest.mark.no_sanitizer("the fuzzer and test_perf_data.py run the same code")]
BASE = 0x7f00_0000_0000
TEXT = 0xffff_ffff_8100_0000


@pytest.fixture
def load(perftop, workdir):
    def run(data, *options, **spawn_options):
        (workdir / "in.data").write_bytes(data if isinstance(data, bytes) else data.as_file())
        return perftop.json("in.data", "--top", 0, *options, **spawn_options)
    return run


def samples_by(summary, key):
    found = {}
    for symbol in summary["symbols"]:
        if symbol["samples"]:
            found[symbol[key]] = found.get(symbol[key], 0) + symbol["samples"]
    return found


def notices(summary):
    return "\n".join(summary["notices"])


def build_id(path):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", path))[1]


def hundred_samples(**header):
    data = PerfData(**header)
    data.comm("app")
    data.mmap("/opt/app", BASE, 0x1000)
    for index in range(100):
        data.sample(BASE, time=SECOND + index * SECOND // 40, cpu=index % 2)
    return data


@pytest.mark.quick
def test_totals_are_estimates_and_the_rest_is_unavailable(load):
    result = load(hundred_samples())
    schema.validate(result.reports)
    assert [report.count("cycles") for report in result.intervals] == [41000, 40000, 19000]
    summary = result.summary
    cycles = summary.event("cycles")
    assert (cycles["count"], cycles["estimated"], cycles["coverage"]) == (100_000, True, None)
    assert cycles["margin_percent"] == pytest.approx(19.6, abs=0.5)
    assert summary.count("task-clock") is None and summary["reading"] is None
    assert summary.thread("app")["counts"]["cycles"] == 100_000
    assert [cpu["counts"]["cycles"] for cpu in summary["cpus"]] == [50_000, 50_000]


def test_without_cpu_time_threads_rank_by_the_leading_event(load, perftop):
    data = hundred_samples()
    data.comm("busier", pid=5000)
    data.sample(BASE, time=2 * SECOND, period=200_000, pid=5000)
    load(data)
    assert re.search(r"5000 +busier.*\n.*4242 +app", perftop.run("in.data", "--summary").stdout)


@pytest.mark.parametrize("piece, newer", [(0, False), (37, False), (1001, True)])
@pytest.mark.parametrize("form", [PerfData.as_file, PerfData.as_pipe])
def test_every_form_can_be_piped_in(perftop, form, piece, newer):
    data = hundred_samples()
    if piece:
        data.compress(piece, newer)
    summary = perftop.json("--replay", "-", input=form(data)).summary
    assert samples_by(summary, "module") == {"/opt/app": 100}
    assert "cut short" not in notices(summary)


def test_samples_meet_the_mappings_of_their_time(load):
    data = PerfData()
    data.mmap("/opt/first", BASE, 0x1000)
    data.sample(BASE, time=30)
    data.sample(BASE, time=40)
    data.end_round()
    data.sample(BASE, time=10)
    data.mmap("/opt/second", BASE, 0x1000, time=20)
    data.end_round()
    assert samples_by(load(data).summary, "module") == {"/opt/first": 1, "/opt/second": 2}


def test_a_gap_of_years_is_one_interval(load):
    data = hundred_samples()
    data.sample(BASE, time=10**8 * SECOND)
    assert len(load(data).intervals) == 5


def test_core_types_are_joined_and_kept_apart(load):
    data = PerfData([Event("cpu_core/cycles/", config=4 << 32),
                     Event("cpu_atom/cycles/", config=7 << 32)])
    data.sample(BASE, period=700, event=0)
    data.sample(BASE, period=30, event=1)
    summary = load(data).summary
    assert [summary.count(name) for name in ("cycles", "cpu_core/cycles/", "cpu_atom/cycles/")] \
        == [730, 700, 30]
    assert summary["sampling"]["samples"] == 2


def test_a_leader_that_reads_its_group(load):
    group = {"fields": pd.USUAL | pd.READ, "read_format": 0b1101}
    data = PerfData([Event("cycles", **group), Event("instructions", config=1, **group)])
    for cycles, instructions in (100, 150), (300, 600):
        data.sample(BASE, rest=words(2, 99, cycles, 1, instructions, 2))
    summary = load(data).summary
    assert (summary.count("cycles"), summary.count("instructions")) == (300, 600)
    assert summary["metrics"]["ipc"] == 2


def test_addresses_and_sources_after_branch_records(load, perftop):
    fields = pd.USUAL | pd.ADDR | pd.BRANCH_STACK | pd.WEIGHT | pd.DATA_SRC
    data = PerfData([Event("mem-loads", pd.RAW, 0x1cd, fields)])
    data.mmap("[heap]", 0x5000, 0x1000, misc=pd.USER | 1 << 13)
    data.sample(BASE, address=0x5040, rest=words(2, *range(6), 250, 0x82 << 5))
    assert "branch records" in notices(load(data).summary)
    assert re.search(r"250 +RAM +heap", perftop.run("in.data", "--summary").stdout)


def test_switches_give_times(load):
    data = PerfData([Event("cycles", switches=True)])
    data.comm("app")
    data.switch(1000)
    data.switch(1300, out=True)
    data.switch(2000)
    data.switch(2100, out=True, preempted=True)
    data.switch(2150)
    summary = load(data).summary
    thread = summary.thread("app")
    assert (summary.count("task-clock"), summary.count("context-switches")) == (400, 2)
    assert (thread["off_cpu_ns"], thread["runqueue_ns"]) == (700, 50)
    assert "estimated" not in summary.event("task-clock")
    assert "after wake-ups" in load(data, "--fail-if", "runqueue_ns > 100", status=3).stderr


def test_an_event_without_samples_passes_no_gate(load):
    data = hundred_samples(events=[Event("cycles"), Event("instructions", config=1)])
    load(data, "--fail-if", "cycles > 1e9")
    for formula in ("instructions > 100", "ipc > 0.001"):
        assert "no sample of the event" in load(data, "--fail-if", formula, status=3).stderr


def test_an_event_without_samples_is_unavailable(load, perftop):
    data = hundred_samples(events=[Event("cycles"), Event("instructions", config=1)])
    result = load(data)
    schema.validate(result.reports)
    summary = result.summary
    assert summary.count("instructions") is None and summary["metrics"].get("ipc") is None
    for row in summary.thread("app"), *summary["cpus"], *summary["symbols"]:
        assert row["counts"].get("instructions") is None
    assert "unavailable (the file has no sample of the event): instructions" \
        in perftop.run("in.data", "--summary").stdout


def test_a_missing_binary_is_one_row_that_pairs_in_a_diff(load, perftop):
    summary = load(hundred_samples(build_ids={"/opt/app": "ab" * 20})).summary
    assert samples_by(summary, "name") == {"[app]": 100}
    assert perftop.run("--diff", "in.data", "in.data").stdout.count("[app]") == 1


def test_a_few_samples_earn_notices_of_both_kernel_and_binary(load):
    data = kernel_run(TEXT, TEXT + 0x10, "ab" * 20)
    data.mmap("/usr/bin/python3.11", BASE, 0x1000)
    data.sample(BASE)
    found = notices(load(data).summary)
    assert "kernel's symbols are not on this machine" in found
    assert "python3.11 has no recorded build-id" in found


def test_software_events_need_no_notice_and_no_heading_twice(load, perftop):
    data = hundred_samples(events=[Event("cpu-clock", 1, 0), Event("page-faults", 1, 2)])
    data.sample(BASE, time=4 * SECOND, event=1)
    assert "hardware" not in notices(load(data).summary)
    headings = re.search(r"TID .*", perftop.run("in.data", "--summary").stdout)[0].split()
    assert "FAULTS" in headings and len(set(headings)) == len(headings)


def test_a_cost_under_throttling_passes_no_gate(load, program):
    data = run_of(program, str(program))
    data.side(5, words(SECOND, 1, 1), SECOND)
    load(data, "--fail-if", "self_percent.leaf < 50")
    assert "self.leaf is partial" in load(data, "--fail-if", "self.leaf > 1e9", status=3).stderr


def test_losses_throttling_and_skipped_records_get_notices(load):
    data = hundred_samples()
    data.side(2, words(1, 7), time=2 * SECOND)
    data.side(13, words(7))  # perf's own sum of the same
    data.side(5, words(0, 1, 1), time=2 * SECOND)
    data.records[2:2] = [pd.record(71, words(24, 0, 0, 0, 0)) + bytes(24), pd.record(200)]
    summary = load(data).summary
    assert [summary["sampling"][key] for key in ("samples", "lost", "throttled")] == [100, 7, 1]
    assert summary.event("cycles")["status"] == "partial"
    for wanted in "lost records (7)", "throttled", "hardware trace", "unknown types":
        assert wanted in notices(summary)


def test_a_file_opens_as_far_as_it_goes(load):
    data = hundred_samples()
    whole = data.as_file()
    at = whole.index(data.records[62])
    unfinished = whole[:48] + bytes(8) + whole[56:at]
    for content, wanted in ((whole[:at + 11], "cut short"), (unfinished, "cut short"),
                            (whole[:at] + bytes(8) + whole[at + 8:], "damaged")):
        summary = load(content).summary
        assert summary["sampling"]["samples"] == 60 and wanted in notices(summary)
        load(content, "--fail-if", "cycles < 0", status=3)


@pytest.mark.parametrize("content, wanted", [
    (PerfData().as_file()[:150], "header is cut short or damaged"),
    (PerfData().as_pipe()[:20], "before it names its events"),
    (b"2ELIFREP" + bytes(200), "big-endian")], ids=["file", "pipe", "big-endian"])
def test_what_cannot_be_opened_is_refused(load, content, wanted):
    assert wanted in load(content, status=125).stderr


def test_random_damage_never_crashes(load):
    chance = random.Random(1)
    whole = hundred_samples().as_file()
    for _ in range(25):
        content = bytearray(whole)
        for _ in range(4):
            content[chance.randrange(8, 600)] = chance.randrange(256)
        assert load(bytes(content), status=None).returncode in (0, 125)


def test_options_that_do_not_fit(load, perftop, workdir):
    data = hundred_samples()
    assert "one of its events: cycles" in load(data, "-s", "faults", status=125).stderr
    assert "give --symfs a directory" in load(data, "--symfs", "in.data", status=125).stderr
    assert "holds a recording" in load(data, "-o", "in.data", status=125).stderr
    load(data, "--record", "converted")
    assert "perf.data files" in perftop.run("converted", "--record", "again", status=125).stderr
    assert perftop.run("--complete", "in.").stdout == "files\n"
    assert "--symfs" in perftop.run("--complete", "in.data", "--sy").stdout


@pytest.fixture
def program(workload):
    return Path(workload("callers"))


def run_of(program, path="/opt/app", known=True, pid=pd.PID):
    """Of a position-independent program, whose addresses are its offsets."""
    data = PerfData(build_ids={path: build_id(program)} if known else {})
    data.mmap(path, BASE, 1 << 20, pid=pid)
    data.sample(BASE + symbols_of(program)["leaf"], pid=pid)
    data.records += data.records[-1:] * 59
    return data


def place(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, path)


def cached(home, digits, entry):
    return home / ".debug/.build-id" / digits[:2] / digits[2:] / entry


@pytest.mark.parametrize("where", ["path", "symfs", "flat symfs", "cache"])
def test_only_the_recorded_build_is_used(load, workload, program, workdir, where):
    path = workdir / "bin/app"
    copy = {"path": path, "symfs": workdir / "root" / path.relative_to("/"),
            "flat symfs": workdir / "root/app",
            "cache": cached(workdir, build_id(program), "elf")}[where]
    (workdir / "root").mkdir()
    data = run_of(program, str(path))
    place(workload("callers", "-Wl,--build-id=0x12345678"), copy)
    summary = load(data, "--symfs", "root").summary
    assert samples_by(summary, "name") == {"[app]": 60} and build_id(program) in notices(summary)
    place(program, copy)
    assert samples_by(load(data, "--symfs", "root").summary, "name") == {"leaf": 60}


def test_a_binary_from_debuginfod(load, program, workdir):
    place(program, workdir / "served/buildid" / build_id(program) / "executable")

    class Handler(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=workdir / "served")

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            result = load(run_of(program), env={
                "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                "DEBUGINFOD_CACHE_PATH": workdir / "cache"})
        finally:
            server.shutdown()
    assert samples_by(result.summary, "name") == {"leaf": 60}


def run_without_build_id(program, addresses, more_code=0):
    """The code is mapped as a loader maps it."""
    offset, size = (int(number, 16) for number in re.search(
        r"LOAD +(\w+) \w+ \w+ (\w+) \w+ R E", tool("readelf", "-lW", program)).groups())
    first, end = offset & -4096, (offset + size + 4095) & -4096
    data = PerfData()
    data.mmap(str(program), BASE + first, end - first + more_code, first)
    for address in addresses:
        data.sample(BASE + address)
    return data


def test_without_a_build_id_only_symfs_is_trusted(load, program):
    data = run_without_build_id(program, [symbols_of(program)["leaf"]] * 60)
    assert "leaf" not in samples_by(load(data).summary, "name")
    summary = load(data, "--symfs", "/").summary
    assert samples_by(summary, "name") == {"leaf": 60}
    assert "may be of another build" in notices(summary)


def assert_given_up(result):
    assert all(name.startswith("[") or "+0x" in name for name in samples_by(result.summary, "name"))
    assert "does not fit the recorded addresses" in notices(result.summary)
    assert "may be of another build" not in notices(result.summary)


def test_a_copy_with_other_segments_is_not_used(load, program):
    data = run_without_build_id(program, [symbols_of(program)["leaf"]], more_code=4096)
    assert_given_up(load(data, "--symfs", "/"))


def test_a_part_of_the_code_may_be_mapped_again(load, spawn, workdir):
    (workdir / "app.c").write_text(
        '__attribute__((aligned(4096))) void first(void) { __asm__(".skip 4096"); }\n'
        '__attribute__((aligned(4096))) void middle(void) { __asm__(".skip 16384"); }\n'
        "int main(void) {}\n")
    spawn.run("cc", "-fPIE", "-pie", "app.c", "-o", "app")
    data = PerfData()
    data.mmap(str(workdir / "app"), BASE, 4096, symbols_of(workdir / "app")["middle"])
    data.sample(BASE)
    assert samples_by(load(data, "--symfs", "/").summary, "name") == {"middle": 1}


@x86_only
def test_a_copy_with_other_instructions_is_given_up(load, program):
    listing = tool("objdump", "--disassemble=leaf", "--no-show-raw-insn", program)
    starts = [int(digits, 16) for digits in re.findall(r"^ +(\w+):\t", listing, re.M)]
    between = next(start + 1 for start in starts if start + 1 not in starts)
    fitting = load(run_without_build_id(program, starts), "--symfs", "/").summary
    assert samples_by(fitting, "name") == {"leaf": len(starts)}
    assert_given_up(load(run_without_build_id(program, [between, *starts]), "--symfs", "/"))
    late = run_without_build_id(program, [starts[0], between, *starts])
    gate = load(late, "--symfs", "/", "--fail-if", "self.leaf > 1e9", status=3)
    assert "of another build" in gate.stderr


def test_a_function_without_samples_must_exist(load, program):
    data = run_of(program, str(program))
    load(data, "--fail-if", "self_percent.seldom > 30")
    misspelled = load(data, "--fail-if", "self_percent.lief > 30", status=3)
    assert "check its spelling" in misspelled.stderr


def test_threads_that_perf_did_not_follow(load):
    data = hundred_samples(events=[Event("cycles", launches=True)])
    data.side(7, struct.pack("<iiii", pd.PID, pd.PID, pd.PID + 1, pd.PID) + words(2 * SECOND),
              2 * SECOND)
    result = load(data, "--fail-if", "cycles > 1e12", "--fail-if", "self.any > 1e12", status=3)
    assert result.summary.event("cycles")["status"] == "partial"
    assert "did not sample new threads and processes (1)" in notices(result.summary)
    assert "self.any is partial" in result.stderr


def test_a_live_process_with_the_same_pid_names_nothing(load, program, spawn, workdir):
    place(program, workdir / "app")
    live = spawn(workdir / "app", "split", 0, env={"WORKLOAD_GATED": "1"})
    (workdir / "app").unlink()
    data = run_of(program, f"{workdir}/app", pid=live.pid)
    data.mmap("//anon", 0x10000, 0x1000, pid=live.pid)
    data.sample(0x10000, pid=live.pid)
    jit_map = Path(f"/tmp/perf-{live.pid}.map")
    jit_map.write_text("10000 100 compiled\n")
    try:
        assert samples_by(load(data).summary, "name") == {"[app]": 60, "[jit]": 1}
        place(jit_map, workdir / "root" / jit_map.relative_to("/"))
    finally:
        jit_map.unlink()
    assert "compiled" in samples_by(load(data, "--symfs", "root").summary, "name")


def kernel_run(start, ip, digits, **header):
    data = PerfData(build_ids={"[kernel.kallsyms]": digits}, **header)
    data.mmap("[kernel.kallsyms]_text", start, 1 << 24, start, pid=-1, misc=pd.KERNEL)
    data.sample(ip, misc=pd.KERNEL)
    return data


def test_another_kernel_gets_no_names_from_this_one(load):
    found = re.findall(r"^(\w+) T (_text|vfs_read)$", Path("/proc/kallsyms").read_text(), re.M)
    start, function = (int(address, 16) for address, _ in found) if len(found) == 2 else (0, 0)
    if not start:
        pytest.skip("/proc/kallsyms hides its addresses")
    here = {"host": platform.node(), "release": platform.release()}
    for digits, header, named in ("ab" * 20, here, False), ("", {}, False), ("", here, True):
        summary = load(kernel_run(start, function, digits, **header)).summary
        assert summary["symbols"][0]["name"] == ("vfs_read" if named else "[kernel]")


def test_cached_kallsyms_are_moved_to_the_recorded_boot(load, workdir):
    path = cached(workdir, "ab" * 20, "kallsyms")
    path.parent.mkdir(parents=True)
    path.write_text("".join(f"{TEXT + offset:x} T {name}\n" for offset, name in [
        (0, "_text"), (0, "_stext"), (0x100, "first"), (0x200, "second"), (0x300, "_etext")]))
    data = kernel_run(TEXT + (1 << 28), TEXT + (1 << 28) + 0x210, "ab" * 20)
    data.mmap("/lib/modules/6.1.0/snd-hda.ko.xz", TEXT + (1 << 30), 0x1000, pid=-1, misc=pd.KERNEL)
    data.side(17, words(TEXT + (1 << 29), 0x100) + pd.padded("bpf_prog_filter"))
    data.sample(TEXT + (1 << 30), misc=pd.KERNEL)
    data.sample(TEXT + (1 << 29), misc=pd.KERNEL)
    assert samples_by(load(data).summary, "name") == {
        "second": 1, "[snd_hda]": 1, "bpf_prog_filter": 1}


def test_a_vmlinux_under_symfs(load, program, workdir):
    place(program, workdir / "root/boot/vmlinux-6.1.0")
    text = int(re.search(r" \.text +\w+ +(\w+)", tool("readelf", "-SW", program))[1], 16)
    data = kernel_run(TEXT, TEXT + symbols_of(program)["leaf"] - text, build_id(program))
    assert samples_by(load(data, "--symfs", "root").summary, "name") == {"leaf": 1}


@x86_only
def test_a_32_bit_machine_and_a_foreign_one(load, perftop, workload):
    path = workload("freestanding", "-m32", "-nostdlib", "-static", "-Wl,-e,outer,--build-id",
                    "-fno-pic")
    symbols = symbols_of(path)
    back = int(re.search(r"call .*<inner>\n *(\w+):", tool("objdump", "-d", path))[1], 16)
    fields = pd.USUAL | pd.CALLCHAIN | pd.REGS_USER | pd.STACK_USER
    data = kernel_run(0xc100_0000, 0xc100_1000, "", architecture="i686")
    data.events = [Event("cycles", fields=fields, registers=1 << 7 | 1 << 8)]
    data.records[-1:] = []
    data.build_ids = {os.fspath(path): build_id(path)}
    data.mmap(os.fspath(path), 0x804_8000, 0x2000)
    data.sample(0xc100_1000, misc=pd.KERNEL, rest=words(0, 1, 0xbfff_0000, symbols["inner"], 8)
                + struct.pack("<II", back, 0) + words(8))
    for architecture, unwound in ("i686", True), ("armv7l", False):
        data.architecture = architecture
        assert ("cannot be unwound" in notices(load(data).summary)) != unwound
        stacks = Stacks(perftop.run("in.data", "--format", "folded").stdout)
        assert stacks.percent("outer;inner;[kernel]") == 100 * unwound, stacks
