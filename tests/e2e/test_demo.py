"""`make demo`: what its program gives to find, and its offer of sudo."""

import shutil

import pytest

from harness import ROOT
from harness.attaching import profile_until
from harness.lab import as_nobody

DEMO = ROOT / "contrib/demo"
SOURCES = sorted(DEMO.glob("*.c"))


@pytest.fixture
def demo(workload):
    return workload(*SOURCES, output="perftop-demo")


def test_the_demo_opens_on_its_hot_function(perftop, demo, tmux):
    tmux.start(DEMO / "run", perftop.path, demo, size=(120, 40))
    for name in ("checksum", "chase_pointers", "parser", "classifier"):
        tmux.wait_for(name)
    tmux.keys("q")
    assert tmux.wait_for_exit() == 0


@pytest.mark.parametrize("thread, function", [
    ("parser", "checksum"), ("chaser", "chase_pointers"), ("classifier", "classify_packets")])
def test_each_busy_thread_has_one_hot_function(perftop, demo, thread, function):
    summary = profile_until(perftop, 1000, "--", demo, thread)
    assert [row["name"] for row in summary["symbols"] if not row["kernel"]][0] == function
    assert summary.thread(thread)["counts"]["task-clock"] > 0.9 * summary.count("task-clock")


@pytest.mark.alone("preemption makes perftop thin its sampling")
def test_the_hot_function_has_callers_three_to_one(perftop, demo):
    summary = profile_until(perftop, 2000, "-g", "--top", 0, "--", demo, "parser")
    assert summary.symbol("parse_request")["total_percent"] == pytest.approx(75, abs=4)
    assert summary.symbol("parse_reply")["total_percent"] == pytest.approx(25, abs=4)


@pytest.mark.parametrize("answer", ["y", "n"])
def test_where_perf_events_are_denied_it_offers_sudo(lab, tmux, answer):
    program = lab.workload(*SOURCES, output="perftop-demo")
    shutil.copy(DEMO / "run", lab.directory)
    (lab.directory / "sudo").write_text('#!/bin/sh\necho "sudo was given $*"\n')
    (lab.directory / "sudo").chmod(0o755)
    script = (as_nobody(f"PATH=/job:$PATH ./run perftop {program}")
              + '; echo "level $(cat /proc/sys/kernel/perf_event_paranoid)."')

    tmux.start(*lab.command(script, shift="off"), size=(160, 40))
    assert "perf_event_paranoid" in tmux.wait_for("Run it with sudo?", timeout=300)
    tmux.keys(answer, "Enter")
    screen = tmux.wait_for("level 3.")
    assert (f"sudo was given perftop -- {program}" in screen) == (answer == "y")
