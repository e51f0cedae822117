"""The command line, the output streams, and what batch mode does when they fail."""

import csv
import fcntl
import io
import json
import os
import resource
import signal
import time

import pytest

from harness import wait_until

pytestmark = pytest.mark.quick


def one_line(result):
    """The single line of a refusal, which has a cause and a remedy."""
    assert result.stdout == ""
    [line] = result.stderr.splitlines()
    assert line.startswith("perftop: ") and "; " in line
    return line


@pytest.fixture
def idle(spawn):
    return spawn("sleep", 600).pid


@pytest.mark.no_perf_events
def test_help_and_version(perftop):
    assert "--pid PID" in perftop.run("--help").stdout
    assert perftop.run("-V").stdout.startswith("perftop ")


@pytest.mark.parametrize("arguments, wanted", [
    (["--sumary", "true"], "did you mean --summary?"),
    (["-d", "fast", "true"], "'fast'"),
    (["-p", 4194303], "no such process: 4194303"),
    (["-t", 4194303], "no such thread: 4194303"),
    (["-e", "page-fault", "true"], "page-faults"),
    (["-M", "cach", "true"], "cache"),
    (["-o", "missing/out", "true"], "missing/out"),
    (["--fail-if", "1 +", "true"], ""),
    (["-p", "\x1b[2J\n"], "?[2J?"),
    (["-b"], "nothing to measure"),
])
def test_bad_input_gets_one_line(perftop, arguments, wanted):
    assert wanted in one_line(perftop.run(*arguments, status=125))


def test_iterations_duration_and_summary(perftop, idle):
    reports = perftop.json("-I", 20, "-n", 3, "-p", idle).reports
    assert [report["type"] for report in reports] == ["interval"] * 3 + ["summary"]
    [summary] = perftop.json("--summary", "-d", 0.02, "--duration", 0.1, "-p", idle).reports
    assert summary["elapsed_s"] >= 0.1
    os.kill(idle, 0)


def test_a_pipe_implies_batch_text(perftop, workload):
    output = perftop.run(workload("split"), 200).stdout
    assert "heavy" in output and "\x1b" not in output
    assert "\x1b[" in perftop.run("--color", "always", "true").stdout


def test_each_notice_is_printed_once(perftop, idle):
    result = perftop.json("-d", 0.02, "-n", 5, "-p", idle, env={"PERF_EVENTS": "page-faults"})
    lines = result.stderr.splitlines()
    assert len(lines) == len(set(lines))
    assert all(f"perftop: {notice}" in lines for notice in result.summary["notices"])
    assert "PERF_EVENTS" in result.stderr


def test_option_wins_over_variable(perftop):
    def names(*options):
        result = perftop.json(*options, "true", env={"PERF_EVENTS": "minor-faults"})
        return [event["name"] for event in result.summary["events"]], "PERF_EVENTS" in result.stderr

    assert names() == (["minor-faults"], True)
    assert names("-e", "major-faults") == (["major-faults"], False)
    assert names("-e", "+major-faults") == (["minor-faults", "major-faults"], True)
    assert "PERF_EVENTS" in one_line(perftop.run("true", env={"PERF_EVENTS": "nope"}, status=125))


def test_append_writes_one_csv_header(perftop, workdir):
    for tag in ("first", "second"):
        perftop.run("--format", "csv", "-o", "out.csv", "--append", "--tag", tag, "true")
    rows = list(csv.DictReader(io.StringIO((workdir / "out.csv").read_text())))
    assert {row["tag"] for row in rows} == {"first", "second"}


@pytest.mark.parametrize("before, kept", [("", ""), ("old", "old\n"), ("old\n", "old\n")])
def test_append_starts_on_a_line_of_its_own(perftop, workdir, before, kept):
    (workdir / "out").write_text(before)
    perftop.json("-o", "out", "--append", "--summary", "true")
    assert (workdir / "out").read_text().startswith(kept + "{")


@pytest.mark.parametrize("target, status", [(["-p", 4194303], 125), (["./absent"], 127)])
def test_a_failed_start_leaves_files_alone(perftop, workdir, target, status):
    (workdir / "old").write_text("precious\n" * 10000)
    perftop.run("-o", "old", "--record", "new.rec", *target, status=status)
    perftop.run("-o", "new", "--record", "old", *target, status=status)
    assert os.listdir(workdir) == ["old"]
    assert (workdir / "old").read_text() == "precious\n" * 10000
    perftop.json("--summary", "-o", "old", "true")
    assert json.loads((workdir / "old").read_text())["type"] == "summary"


@pytest.mark.parametrize("options", [["-d", 0.02], ["--summary"]])
def test_a_reader_that_leaves_is_a_quiet_exit(perftop, idle, options):
    watcher = perftop.start("-e", "task-clock", "--no-sample", *options, "-p", idle)
    watcher.stdout.close()
    assert all("user mode only" in line for line in watcher.finish().stderr.splitlines())


def test_a_full_disk_is_a_failure(perftop, idle):
    assert "No space" in perftop.run("-o", "/dev/full", "-d", 0.02, "-p", idle, status=125).stderr
    limited = perftop.json("-o", "out", "-d", 0.02, "-p", idle, status=125,
                           limits={resource.RLIMIT_FSIZE: 4096})
    assert "cannot write out" in limited.stderr
    with open("/dev/full", "wb") as full:
        perftop.run("--help", stdout=full, status=125)


def test_a_closed_standard_output_is_a_failure(perftop, spawn):
    result = spawn.run("sh", "-c", '"$0" true >&-', perftop.path, status=125)
    assert "standard output" in result.stderr


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_with_the_summary(perftop, idle, ending):
    watcher = perftop.start("--format", "json", "-d", 0.02, "-p", idle)
    watcher.read_report()
    watcher.send_signal(ending)
    assert watcher.finish().summary["target"]["pids"] == [idle]
    os.kill(idle, 0)


def test_nohup_is_honoured(perftop, spawn, idle):
    watcher = spawn("nohup", perftop.path, "--format", "json", "-d", 0.02, "-p", idle)
    watcher.read_report()
    watcher.send_signal(signal.SIGHUP)
    assert {watcher.read_report()["type"] for _ in range(20)} == {"interval"}


@pytest.fixture
def small_pipe():
    reading, writing = os.pipe()
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)
    with open(reading, "rb") as reader, open(writing, "wb") as writer:
        yield reader, writer


def terminate_while_stalled(perftop, workload, workdir, writer, *options):
    os.write(writer.fileno(), bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    script = f"{workload('split')} 100; touch started; exec sleep 600"
    watcher = perftop.start(*options, "-d", 0.005, "sh", "-c", script, stdout=writer)
    wait_until((workdir / "started").exists)
    watcher.terminate()
    watcher.finish()
    with pytest.raises(ProcessLookupError):
        os.killpg(watcher.pid, 0)


def test_sigterm_works_with_a_stalled_reader(perftop, workload, workdir, small_pipe):
    terminate_while_stalled(perftop, workload, workdir, small_pipe[1], "--record", "rec")
    replayed = perftop.json("--summary", "--replay", "rec")
    assert replayed.summary.count("task-clock") >= 100e6 and "cut short" not in replayed.stderr


@pytest.mark.no_sanitizer("perftop has to leave its threads unjoined")
def test_sigterm_works_with_a_stalled_recording(perftop, workload, workdir, small_pipe):
    terminate_while_stalled(perftop, workload, workdir, small_pipe[1], "--record", "-")


def test_the_dashboard_quits_with_a_stalled_recording(perftop, tmux, workdir):
    os.mkfifo(workdir / "fifo")
    with open(workdir / "fifo", "r+b", buffering=0) as fifo:
        fifo.write(bytes(fcntl.fcntl(fifo, fcntl.F_GETPIPE_SZ)))
        tmux.start(perftop.path, "--record", "fifo", "sleep", 600, size=(200, 30))
        wait_until(lambda: tmux.property("alternate_on") == "1", "the dashboard")
        tmux.keys("q")
        assert tmux.wait_for_exit() == 125
    assert "its reader has stalled" in tmux.capture(history=True)


def test_a_slow_reader_gets_the_whole_summary_after_a_signal(perftop, spawn, workload, small_pipe):
    reader, writer = small_pipe
    target = spawn(workload("many_threads"), 300, 0)
    target.wait_for("started")
    watcher = perftop.start("--format", "json", "-p", target.pid, stdout=writer)
    writer.close()
    output = reader.read1(4096)
    watcher.terminate()
    # For longer than perftop waits for a reader that takes nothing.
    for _ in range(15):
        time.sleep(0.2)
        output += reader.read1(4096)
    summary = json.loads((output + reader.read()).splitlines()[-1])
    assert (summary["type"], len(summary["threads"])) == ("summary", 301)
    watcher.finish()


def test_a_stalled_reader_loses_no_counts(perftop, workload, workdir, small_pipe):
    reader, writer = small_pipe
    script = f"{workload('split')} 500; touch done"
    watcher = perftop.start("--format", "json", "-d", 0.01, "sh", "-c", script, stdout=writer)
    wait_until((workdir / "done").exists)
    writer.close()
    *intervals, summary = [json.loads(line) for line in reader]
    watcher.finish()
    clock = [report["events"][0]["count"] for report in (*intervals, summary)]
    assert sum(clock[:-1]) == clock[-1] >= 490e6


@pytest.mark.parametrize("form", ["folded", "pprof", "svg"])
def test_an_empty_profile_is_explained(perftop, form):
    result = perftop.run("--format", form, "-o", "out", "-c", 10**11, "true")
    assert "the profile is empty" in result.stderr


def test_stack_formats_imply_call_graphs(perftop, workload):
    def folded(*options):
        return perftop.run("--format", "folded", *options, workload("split"), 200).stdout

    assert "main;heavy" in folded()
    assert "split;heavy " in folded("--call-graph", "none")


@pytest.mark.parametrize("options", [["--format", "pprof"], ["--record", "-"]])
def test_binary_output_is_refused_on_a_terminal(perftop, tmux, options):
    tmux.start(perftop.path, *options, "true")
    assert tmux.wait_for_exit() == 125
    assert "terminal" in tmux.capture(history=True)
