"""--record and --replay."""

import os
import re
import resource
import shutil
import stat

import pytest

from harness import ROOT, wait_until

FIXTURE = ROOT / "tests/fixtures/recording-v1.perftop"


@pytest.fixture
def recording(perftop, workload, workdir):
    perftop.run("--record", "run.rec", "-d", 0.05, "-n", 6, workload("split"), 0)
    return workdir / "run.rec"


@pytest.mark.parametrize("options", [
    ["--format", "text"], ["--format", "json", "--top", 0], ["--format", "csv"], ["--summary"],
    ["--format", "folded"], ["--format", "svg"], ["--format", "pprof"]], ids=str)
def test_a_replay_is_identical_without_the_binary(perftop, workload, workdir, options):
    shutil.copy(workload("split"), workdir / "app")
    live = perftop.run(*options, "--record", "run.rec", "--tag", 'a "tag"', "-d", 0.05, "-g",
                       "--off-cpu", "--data", "sh", "-c", "./app 150; sleep 0.05; exit 7", status=7,
                       env={"PERF_EVENTS": "+minor-faults"})
    (workdir / "app").unlink()
    replayed = perftop.run(*options, "--replay", "run.rec")
    assert live.raw and (replayed.raw, replayed.stderr) == (live.raw, live.stderr)


def test_identity_with_events_added_and_removed(perftop, tmux, workload, workdir):
    """Events change only on the dashboard, whose live output is the summary after Ctrl-C."""
    def recorded_events():
        result = perftop.json("--replay", "run.rec", status=None)
        return [[event["name"] for event in report["events"]] for report in result.intervals]

    tmux.start(perftop.path, "--record", "run.rec", "-d", 0.1, "-e", "task-clock,page-faults",
               workload("split"), 0, size=(200, 60))
    tmux.wait_for("heavy")
    tmux.type("+minor-faults")
    tmux.keys("Enter")
    wait_until(lambda: ["task-clock", "page-faults", "minor-faults"] in recorded_events())
    tmux.type("-page-faults")
    tmux.keys("Enter")
    wait_until(lambda: ["task-clock", "minor-faults"] in recorded_events(), tmux.capture)
    tmux.keys("C-c")
    assert tmux.wait_for_exit() == 0
    replayed = perftop.run("--summary", "--replay", "run.rec").stdout
    assert "minor-faults" in replayed
    assert tmux.capture(history=True).strip() == replayed.strip()


def test_a_recording_is_private_and_never_destroyed(perftop, recording, workdir):
    first = recording.read_bytes()
    assert "run.rec.old" in perftop.run("--record", "run.rec", "true").stderr
    assert "run.rec.old.2" in perftop.run("--record", "run.rec", "true").stderr
    assert "holds a recording" in perftop.run("-o", "run.rec.old", "true", status=125).stderr
    (workdir / "link").symlink_to("run.rec.old")
    perftop.run("--record", "link", "true", status=125)
    perftop.run("--record", "same", "-o", "./same", "true", status=125)
    assert (workdir / "run.rec.old").read_bytes() == first
    assert {stat.S_IMODE(path.stat().st_mode) for path in workdir.iterdir()} == {0o600}


@pytest.mark.quick
def test_a_recording_survives_kill_9(perftop, spawn, workload):
    target = spawn(workload("split"), 0)
    watcher = perftop.start("--format", "json", "-d", 0.05, "--record", "rec", "-p", target.pid)
    seen = [watcher.read_report() for _ in range(3)]
    watcher.kill()
    watcher.wait()
    replayed = perftop.json("--replay", "rec")
    assert replayed.intervals[:3] == seen
    assert "cut short" in replayed.stderr and replayed.summary.symbol("heavy")


def test_a_recording_survives_a_full_disk(perftop, workload):
    live = perftop.json("--record", "rec", "-d", 0.02, workload("split"), 0, status=125,
                        limits={resource.RLIMIT_FSIZE: 6000})
    assert "cannot write rec" in live.stderr and live.summary
    replayed = perftop.json("--replay", "rec")
    assert "cut short" in replayed.stderr
    assert replayed.intervals and replayed.intervals == live.intervals[:len(replayed.intervals)]


@pytest.mark.quick
def test_damage_costs_only_what_follows(perftop, recording):
    whole = perftop.json("--replay", recording).intervals
    data = bytearray(recording.read_bytes())
    frames = [found.start() for found in re.finditer(rb"\x28\xb5\x2f\xfd", data)]
    data[frames[4] - 10] ^= 1
    recording.write_bytes(data)
    replayed = perftop.json("--replay", recording)
    assert replayed.intervals == whole[:2] and "damaged" in replayed.stderr


@pytest.mark.quick
@pytest.mark.no_perf_events
@pytest.mark.parametrize("change, wanted", [
    (lambda data: b"", "empty"), (lambda data: data[:30], "cut short"),
    (lambda data: b"hello\n", "not a perftop recording"),
    (lambda data: b"PERFILE2" + data, "header is cut short or damaged"),
    (lambda data: data[:16] + b"\2" + data[17:], "version 2")])
def test_other_files_are_refused(perftop, workdir, change, wanted):
    (workdir / "rec").write_bytes(change(FIXTURE.read_bytes()))
    result = perftop.run("--replay", "rec", status=125)
    assert result.stdout == "" and wanted in result.stderr


def test_a_pipe_is_replayed_live(perftop, workload):
    script = f"echo chatter; exec {workload('split')} 0"
    recorder = perftop.start("--record", "-", "-d", 0.05, "sh", "-c", script)
    player = perftop.start("--replay", "-", "--format", "json", stdin=recorder.stdout)
    recorder.stdout.close()
    assert player.read_report()["type"] == "interval" and recorder.poll() is None
    player.terminate()
    assert player.finish().summary
    assert "chatter" in recorder.finish().stderr


def test_a_recorder_leaves_its_notices_to_the_replay(perftop):
    recorder = perftop.start("--record", "-", "true", env={"PERF_EVENTS": "task-clock"})
    player = perftop.start("--replay", "-", stdin=recorder.stdout)
    recorder.stdout.close()
    assert "PERF_EVENTS" in player.finish().stderr
    assert recorder.finish().stderr == ""


def test_a_pipe_drives_the_dashboard(perftop, tmux, workload):
    script = '"$0" --record - -d 0.1 "$1" 0 2>/dev/null | "$0" --replay -'
    tmux.start("sh", "-c", script, perftop.path, workload("split"))
    tmux.wait_for("heavy")
    tmux.keys("q")
    assert tmux.wait_for_exit() == 0


def test_a_replay_can_be_limited(perftop, recording):
    result = perftop.json("--replay", recording, "-n", 2, "--tag", "new")
    assert len(result.intervals) == 2 and result.summary["tag"] == "new"
    assert result.summary.count("task-clock") == sum(
        report.count("task-clock") for report in result.intervals)


@pytest.mark.skipif(not shutil.which("perf"), reason="needs perf")
def test_a_dwarf_recording_is_200_times_smaller_than_perfs(perftop, spawn, workload, workdir):
    command = ["--call-graph", "dwarf", "-F", 999, "--", workload("split"), 1000]
    perftop.run("--record", "ours", *command)
    theirs = spawn.run("perf", "record", "-N", "-B", "-o", "theirs", *command, status=None)
    if theirs.returncode:
        pytest.skip(f"perf does not work here: {theirs.stderr}")
    assert os.path.getsize(workdir / "theirs") > 200 * os.path.getsize(workdir / "ours")


@pytest.mark.quick
@pytest.mark.no_perf_events
def test_version_1_still_replays(perftop, workdir):
    """The lab's whole machine with -g, --off-cpu and --data, at two cycles an instruction. On the
    dashboard it was zeroed, r11 was added, cpu-migrations removed, and the metric sets changed."""
    result = perftop.json("--replay", shutil.copy(FIXTURE, workdir))
    summary = result.summary
    assert len(result.intervals) == 12 and result.intervals[0].event("cpu-migrations")
    assert (summary["tag"], summary["time"]) == ("fixture", "2026-12-25T04:18:47.019Z")
    assert [summary.count(name) for name in ("cycles", "instructions", "r11", "branches")] == [
        997046050, 498523012, 799992484, None]
    assert summary["metrics"]["ipc"] == pytest.approx(0.5)
    assert summary["cpus"][0]["counts"]["page-faults"] == 669
    assert summary.thread("analyser")["runqueue_ns"] == 518890096
    assert (summary["sampling"]["samples"], summary.symbol("heavy")["samples"]) == (199, 47)
    assert summary.symbol("unmap_page_range")["total_percent"] == pytest.approx(13.569, abs=0.001)
    assert summary.row("data", "[anonymous]")["samples"] == 388
    assert 3011019904 in [wait["ns"] for wait in summary["waits"]]


@pytest.mark.no_perf_events
def test_the_dashboard_steps_through_a_file(perftop, tmux, workdir):
    tmux.start(perftop.path, "--replay", shutil.copy(FIXTURE, workdir), size=(120, 50))
    tmux.wait_for("r11")
    tmux.keys("8", *"[" * 12)
    tmux.wait_for_absence("r11")
    tmux.wait_for("cpu-migrations")
    tmux.keys(*"]" * 12)
    tmux.wait_for("r11")
    tmux.keys("q")
    assert tmux.wait_for_exit() == 0
