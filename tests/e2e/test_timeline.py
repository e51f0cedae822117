"""--format firefox, read by the Firefox Profiler's own command-line reader."""

import gzip
import json
import os
import re
import shutil

import pytest

from harness import ROOT, UNTHINNED, wait_until

plain_only = pytest.mark.no_sanitizer("one test of the timeline is enough there")


class Reader:
    def __init__(self, spawn):
        self._spawn = spawn

    def run(self, *words, status=0):
        return self._spawn.run("profiler-cli", *words, status=status,
                               env={"PROFILER_CLI_NO_SYMBOLICATE": "1"})

    def load(self, path):
        """It waits only half a second for its daemon, which goes on starting all the same."""
        result = self.run("load", path, status=None)
        if result.returncode:
            assert "did not become ready" in result.stderr
            wait_until(lambda: self.run("profile", "meta", status=None).returncode == 0)

    def ask(self, *words):
        return json.loads(self.run(*words, "--json").stdout)


@pytest.fixture
def reader(spawn):
    if not shutil.which("profiler-cli") or not shutil.which("node"):
        pytest.skip("needs node and profiler-cli; run tests/unpack-profiler-cli")
    reader = Reader(spawn)
    yield reader
    # A loaded profile is held by a daemon, which is known only under this test's HOME.
    reader.run("stop", "--all")


def load(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def markers(profile, thread, prefix):
    """(name, start, end, data) of each marker whose name has the prefix."""
    table = thread["markers"]
    names = [profile["shared"]["stringArray"][index] for index in table["name"]]
    rows = zip(names, table["startTime"], table["endTime"], table["data"])
    return [row for row in rows if row[0].startswith(prefix)]


def test_the_reader_finds_the_functions_and_counts_of_the_summary(perftop, workload, workdir,
                                                                  reader):
    perftop.run("--format", "firefox", "-o", "live.gz", "--record", "rec", *UNTHINNED,
                workload("split"), 300)
    perftop.run("--format", "firefox", "-o", "replayed.gz", "--replay", "rec")
    assert (workdir / "live.gz").read_bytes() == (workdir / "replayed.gz").read_bytes()
    summary = perftop.json("--summary", "--replay", "rec").summary

    reader.load("live.gz")
    threads = reader.ask("thread", "list")["threads"]
    assert [(row["name"], row["tid"]) for row in threads] == [
        (row["name"], row["tid"]) for row in summary["threads"]]
    functions = {row["name"]: row for row in reader.ask("thread", "functions")["functions"]}
    for name in ("heavy", "light", "main"):
        assert functions[name]["totalPercentage"] == pytest.approx(
            summary.symbol(name)["total_percent"], abs=0.1)
    counters = {row["name"]: row for row in reader.ask("counter", "list")["counters"]}
    for name in ("task-clock", "page-faults"):
        assert counters[name]["stats"][0]["value"] == pytest.approx(summary.count(name))
    shared = load(workdir / "live.gz")["shared"]
    names = [shared["stringArray"][index] for index in shared["funcTable"]["name"]]
    source = shared["funcTable"]["source"][names.index("heavy")]
    if summary.symbol("heavy")["file"]:
        assert shared["stringArray"][shared["sources"]["filename"][source]].endswith("split.c")


@plain_only
@pytest.mark.root
def test_each_sleep_is_a_marker_of_its_length(perftop, workload, reader):
    result = perftop.run("--format", "firefox", "-o", "out.gz", "--off-cpu", *UNTHINNED,
                         workload("sleeps"), 8, 40000)
    slept_ms = int(re.search(r"slept_ns (\d+)", result.stdout)[1]) / 1e6
    reader.load("out.gz")
    kinds = {row["markerName"]: row for row in reader.ask("thread", "markers")["byType"]}
    sleeps = kinds["Wait: sleep"]
    assert sleeps["count"] == 8
    assert sleeps["durationStats"]["min"] > 20
    assert 8 * sleeps["durationStats"]["avg"] <= slept_ms
    assert "nap" in reader.run("marker", "stack", sleeps["topMarkers"][0]["handle"]).stdout


@plain_only
@pytest.mark.both_users
def test_samples_keep_their_time_and_cpu(perftop, workload, workdir):
    cpu = max(os.sched_getaffinity(0))
    perftop.run("--format", "firefox", "-o", "out.gz", "--off-cpu", *UNTHINNED, "-d", 60,
                "taskset", "-c", cpu, "sh", "-c", f"sleep 0.3; {workload('split')} 100; true")
    profile = load(workdir / "out.gz")
    threads = {thread["name"]: thread for thread in profile["threads"]}
    _, began, ended, _ = max(markers(profile, threads["sleep"], "Wait"),
                             key=lambda row: row[2] - row[1])
    times = threads["split"]["samples"]["time"]
    assert began < ended < times[0] and 300 < times[0]
    assert times == sorted(times) and times[-1] <= profile["meta"]["profilingEndTime"]
    assert {row[0] for row in markers(profile, threads["split"], "CPU")} == {f"CPU {cpu}"}


@plain_only
@pytest.mark.no_perf_events
def test_a_recording_without_times_says_so(perftop, workdir, reader):
    old = shutil.copy(ROOT / "tests/fixtures/released/waits.perftop", workdir)
    result = perftop.run("--replay", old, "--format", "firefox", "-o", "old.gz")
    assert "samples have no times" in result.stderr and "waits have no times" in result.stderr
    reader.load("old.gz")
    assert "(times estimated)" in reader.ask("profile", "meta")["product"]
    profile = load(workdir / "old.gz")
    summary = perftop.json("--summary", "--top", 0, "--replay", old).summary
    assert sum(thread["samples"]["length"] for thread in profile["threads"]) == (
        summary["sampling"]["samples"])
    waited = [row[3]["waited"] for thread in profile["threads"]
              for row in markers(profile, thread, "Sum of waits")]
    assert sum(waited) == pytest.approx(sum(row["ns"] for row in summary["waits"]) / 1e6, rel=0.01)


@plain_only
def test_repeated_runs_show_the_first(perftop, workdir, reader):
    result = perftop.run("-r", 2, "--format", "firefox", "-o", "out.gz", "true")
    assert "the first of 2 runs" in result.stderr
    reader.load("out.gz")
    assert reader.ask("profile", "info")["threadCount"] == 1
