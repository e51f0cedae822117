"""Gates on more than counts, differential flame graphs, and what the dashboard does in a replay."""

import os
import re
import shutil
from xml.etree import ElementTree

import pytest

from harness import ROOT, UNTHINNED, wait_until

SVG = "{http://www.w3.org/2000/svg}"
# A gate refuses a run that lost samples. Copies of stacks would fill the ring in a short stall.
DENSE_CALLERS = ("--call-graph", "fp", "-F", 4999)
plain_only = pytest.mark.no_sanitizer("unit tests cover this code there")


@plain_only
def test_gates_and_a_flame_graph_find_the_slower_function(perftop, workload, workdir):
    for name, ms in (("old", 150), ("new", 600)):
        perftop.run("--record", name, *DENSE_CALLERS, *UNTHINNED,
                    "--fail-if", "total_percent.light > 60", workload("split"), ms)
    slower = "significant.total.heavy && new.total.heavy > old.total.heavy"
    assert "is true" in perftop.run("--diff", "old", "new", "--fail-if", slower, status=3).stderr
    perftop.run("--diff", "new", "old", "--fail-if", slower)
    perftop.run("--diff", "old", "old", "--fail-if", slower)

    def heavy_frame(*runs):
        graph = ElementTree.fromstring(perftop.run("--diff", *runs, "--format", "svg").stdout)
        frame, = (frame for frame in graph.iter(f"{SVG}g")
                  if frame.findtext(f"{SVG}title", "").startswith("heavy\n"))
        return frame.find(f"{SVG}rect").get("fill"), frame.findtext(f"{SVG}title")

    assert heavy_frame("old", "new")[0].startswith("hsl(4,")
    assert heavy_frame("new", "old")[0].startswith("hsl(214,")
    assert "within the noise" in heavy_frame("old", "old")[1]


@plain_only
def test_a_gate_refuses_a_name_that_no_sample_can_have(perftop, workload):
    perftop.run("--record", "run", *DENSE_CALLERS, workload("split"), 100)
    perftop.run("--replay", "run", "--summary", "--fail-if", "self_percent.qsort > 30")
    for name, reason in (("haevy", "check its spelling"), ("memchr", "selects an implementation")):
        result = perftop.run("--replay", "run", "--summary",
                             "--fail-if", f"self_percent.{name} > 30", status=3)
        assert reason in result.stderr


@plain_only
def test_a_gate_sees_a_peak_between_ticks(perftop):
    result = perftop.run("--fail-if", "peak_resident_bytes > 0 || lost_samples > samples", "-d", 60,
                         "dd", "if=/dev/zero", "of=/dev/null", "bs=64M", "count=1", status=3)
    assert 64 << 20 < int(re.search(r"peak_resident_bytes is (\d+)", result.stderr)[1]) < 80 << 20


@plain_only
def test_a_gate_on_time_off_the_cpu(perftop):
    result = perftop.run("--off-cpu", "--fail-if", "off_cpu_ns > 1e8", "sleep", 0.3, status=3)
    assert "is true" in result.stderr


@plain_only
@pytest.mark.no_perf_events
def test_a_mistyped_name_is_no_regression(perftop, workdir):
    run = shutil.copy(ROOT / "tests/fixtures/released/callers.perftop", workdir)
    result = perftop.run("--diff", run, run, "--fail-if", "new.task-clok > 1", status=125)
    assert "did you mean task-clock?" in result.stderr
    perftop.run("--replay", run, "--fail-if", "task-clok > 1", status=125)
    perftop.run("--replay", run, "--fail-if", "alignment-faults > 1", status=3)


def test_a_replay_is_annotated_only_from_files_that_match(perftop, spawn, tmux, workdir):
    source = workdir / "app.c"
    text = ("volatile long sum;\nint main(void) {\n"
            "for (long i = 0; i < %d; i++) sum += i; /* the hot line */\n}\n")

    def build(rounds):
        source.write_text(text % rounds)
        spawn.run("cc", "-g", "-Wl,--build-id", source, "-o", "app")

    def annotate(*options):
        tmux.start(perftop.path, "--replay", "rec", *options, size=(120, 30))
        tmux.wait_for("main")
        tmux.keys("3", "a")

    build(10**8)
    perftop.run("--record", "rec", "-d", 60, "./app")
    annotate()
    tmux.wait_for("the hot line")

    later = os.path.getmtime(workdir / "app") + 60
    os.utime(source, (later, later))
    annotate()
    assert "the hot line" not in tmux.wait_for("its text is left out")

    (workdir / "kept").mkdir()
    shutil.copy(workdir / "app", workdir / "kept")
    build(5)
    annotate()
    assert "the hot line" not in tmux.wait_for("no copy of app with the recorded build-id")
    annotate("--symfs", "kept")
    tmux.wait_for("app.c")
    spawn.run("strip", "kept/app")
    annotate("--symfs", "kept")
    tmux.wait_for(" ret")


@plain_only
@pytest.mark.no_perf_events
def test_the_flame_graph_saves_its_stacks(perftop, tmux, workdir):
    run = shutil.copy(ROOT / "tests/fixtures/released/repeat.perftop", workdir)
    tmux.start(perftop.path, "--replay", run)
    tmux.wait_for("main")
    tmux.keys("5", "P")
    tmux.wait_for(".folded")
    saved, = wait_until(lambda: list(workdir.glob("*.folded")))
    assert saved.read_text() == perftop.run("--replay", run, "--format", "folded").stdout
