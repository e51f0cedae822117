"""Files that perf record wrote, here and on physical machines, agree with perf report."""

import os
import re
import shutil
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from harness import ROOT, schema
from harness.symbols import Stacks, needs

pytestmark = needs("perf")
compares_only = pytest.mark.no_sanitizer("other tests here run the same code")

# Test data of google/perf_data_converter, which is not part of this project.
PHYSICAL = Path(os.environ.get("PERFTOP_PERF_DATA", ROOT.parent / "shared/perf-data"))
PHYSICAL_FILES = ["callgraph-3.8", "hybrid_topology", "lost_samples-4.4",
                  "piped.header_features_aligned-6.12", "throttle-3.8", "weight_struct"]


def perf_report(spawn, path, key):
    """For each event, the samples and periods by module or by symbol."""
    text = spawn.run("perf", "report", "-f", "-i", path, "--stdio", "--no-children", "--no-group",
                     "--no-inline", "-g", "none", "-t", "\t", "-F", f"sample,period,{key}").stdout
    events = defaultdict(dict)
    for line in text.splitlines():
        if heading := re.match(r"# Samples: .* of events? '(.*)'", line):
            event = heading[1]
        elif line.strip() and not line.startswith("#"):
            samples, period, name = (word.strip() for word in line.split("\t"))
            name = re.sub(r"^\[[.k]\] ", "", name).replace("[kernel.kallsyms]", "[kernel]")
            before = events[event].get(name, (0, 0))
            events[event][name] = (before[0] + int(samples), before[1] + int(period))
    return events


def check_modules(perftop, spawn, path):
    expected = perf_report(spawn, path, "dso")
    assert expected
    for event, modules in expected.items():
        result = perftop.json("--replay", path, "-s", event, "--summary", "--top", 0)
        schema.validate(result.reports)
        samples, periods = Counter(), Counter()
        for symbol in result.summary["symbols"]:
            module = Path(symbol["module"]).name
            samples[module] += symbol["samples"]
            periods[module] += symbol["counts"][event] or 0
        assert {name: (samples[name], periods[name]) for name in +samples} == modules
        assert result.summary.count(event) == periods.total()
    return result.summary


@compares_only
@pytest.mark.no_perf_events
@pytest.mark.parametrize("name", PHYSICAL_FILES)
def test_files_from_physical_machines(perftop, spawn, name):
    path = PHYSICAL / f"perf.data.{name}"
    if not path.is_file():
        pytest.skip(f"{path} is absent; PERFTOP_PERF_DATA names its folder")
    sampling = check_modules(perftop, spawn, path)["sampling"]
    assert (sampling["lost"], sampling["throttled"]) == {
        "lost_samples-4.4": (2, 0), "throttle-3.8": (0, 68)}.get(name, (0, 0))


@pytest.fixture
def record(spawn, perftop):
    def run(*words, output="perf.data"):
        return spawn.run("perf", "record", "-q", "--no-bpf-event", "-o", output, *words)
    return run


def callers_by_perf(spawn):
    """The samples of each function under each of its callers."""
    text = spawn.run("perf", "script", "-i", "perf.data", "--no-inline", "-F", "ip,sym").stdout
    stacks = ([line.split()[1] for line in sample.splitlines() if line.strip()]
              for sample in text.split("\n\n"))
    return Counter(tuple(stack[:2]) for stack in stacks if len(stack) > 1)


@pytest.mark.parametrize("method, flags", [
    ("dwarf", ["-O2", "-fomit-frame-pointer"]), pytest.param("fp", ["-O0"], marks=compares_only)])
def test_the_top_ten_and_their_callers(perftop, spawn, record, workload, method, flags):
    record("-e", "cpu-clock:u", "-c", 200_000, "--call-graph", method, "-m", 512,
           workload("twelve_functions", *flags), 400)
    expected = perf_report(spawn, "perf.data", "sym")["cpu-clock:u"]
    top = sorted(expected, key=expected.get, reverse=True)[:10]
    assert all(name.startswith("work_") for name in top)
    summary = perftop.json("perf.data", "--summary", "--top", 10).summary
    assert [row["samples"] for row in summary["symbols"]] == [expected[name][0] for name in top]
    assert all(expected[row["name"]][0] == row["samples"] for row in summary["symbols"])

    ours, skipped = Counter(), Counter()
    stacks = Stacks(perftop.run("perf.data", "--format", "folded").stdout)
    for stack, period in stacks.weights.items():
        *_, caller, function = ["", *stack.split(";")]
        (skipped if caller == "[truncated]" else ours)[function, caller] += period // 200_000
    theirs = callers_by_perf(spawn)
    for name in top:
        for caller in "left", "right":
            assert ours[name, caller] == theirs[name, caller] > 0
        # In a prologue, a chain of frame pointers skips the caller. perf does not say so.
        assert skipped[name, "[truncated]"] == theirs[name, "main"]


def test_several_events_conversion_and_every_format(perftop, spawn, record, workload, workdir):
    record("-e", "{cpu-clock,page-faults}", "-d", "-g", workload("callers"), "split", 200)
    summary = check_modules(perftop, spawn, "perf.data")
    assert summary["data"]
    assert re.search(r"Reading: callers .* in leaf", perftop.run("perf.data", "--summary").stdout)
    perftop.run("perf.data", "--record", "converted")
    formats = perftop.run("--complete", "--format", "").stdout.split()[1:]
    assert len(formats) >= 7
    for name in formats:
        direct = perftop.run("perf.data", "--format", name).raw
        assert direct and direct == perftop.run("converted", "--format", name).raw, name


@compares_only
@pytest.mark.parametrize("options", [["-z"], ["--threads"], ["--buildid-mmap"]], ids=" ".join)
def test_other_ways_to_record(perftop, spawn, record, workload, options):
    record("-e", "cpu-clock:u", *options, workload("callers"), "split", 100)
    assert check_modules(perftop, spawn, "perf.data")["symbols"][0]["name"] == "leaf"


@compares_only
@pytest.mark.both_users
def test_a_pipe_has_no_build_ids_so_a_rewritten_binary_is_not_used(perftop, record, workload,
                                                                   workdir):
    shutil.copy(workload("callers"), workdir / "app")
    stream = record("-e", "cpu-clock:u", "./app", "split", 100, output="-").raw
    (workdir / "stream").write_bytes(stream)
    summary = perftop.json("--replay", "-", input=stream).summary
    assert summary["symbols"][0]["name"] == "leaf"
    assert "of its user time" in summary["reading"]["text"]
    written = (workdir / "stream").stat().st_mtime_ns
    os.utime(workdir / "app", ns=(written + 1, written + 1))
    assert perftop.json("stream").summary["symbols"][0]["name"] == "[app]"


@compares_only
@pytest.mark.root
def test_waits_and_the_kernel(perftop, spawn, record, workload):
    record("--switch-events", "-g", "-e", "cpu-clock,context-switches/period=1/", "sh", "-c",
           f"sleep 0.2; {workload('callers')} kernel 100")
    summary = perftop.json("perf.data", "--summary").summary
    assert summary.thread("sleep")["off_cpu_ns"] > 0.19e9
    assert sum(wait["ns"] for wait in summary["waits"] if wait["reason"] == "sleep") > 0.19e9
    hottest = summary["symbols"][0]
    expected = perf_report(spawn, "perf.data", "sym")["cpu-clock"]
    assert hottest["kernel"] and hottest["samples"] == expected[hottest["name"]][0]


@compares_only
def test_a_diff(perftop, record, workload):
    for name, milliseconds in ("old", 60), ("new", 240):
        record("-e", "cpu-clock:u", workload("callers"), "split", milliseconds, output=name)
    [diff] = perftop.json("--diff", "old", "new").reports
    leaf = diff.row("symbols", "leaf")
    assert leaf["significant"] and leaf["new"] > 2 * leaf["old"]


@compares_only
@needs("tmux")
def test_the_dashboard(perftop, record, workload, tmux):
    record("-e", "cpu-clock:u", "--call-graph", "dwarf", workload("callers"), "split", 100)
    tmux.start(perftop.path, "perf.data", size=(80, 24))
    tmux.wait_for("leaf")
    tmux.keys("0")
    tmux.wait_for("file does not give this")
    tmux.keys("q")
    assert tmux.wait_for_exit() == 0
