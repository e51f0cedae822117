"""Java methods by name, with no flags. PERFTOP_TEST_JAVA names another JVM than the PATH's."""

import os
import re
from pathlib import Path

import pytest

from harness import UNTHINNED
from harness.attaching import profile_until
from harness.symbols import Stacks, needs, tool
from harness.workloads import source_of

JAVA = os.environ.get("PERFTOP_TEST_JAVA", "java")
SOURCE = Path(source_of("Bakery.java"))
ROUND = "Bakery.main;Bakery.work;Bakery.round;"
# Samples are neither thinned out nor few: 4 points are then over four standard deviations.
DENSE = ("-F", 4999, *UNTHINNED)

pytestmark = needs(JAVA, "javac")
slow = pytest.mark.no_sanitizer("the test of short calls runs the same code")


@pytest.fixture(scope="module")
def bakery(public_dir):
    """Makes the command line of a run."""
    classes = public_dir / "bakery"
    tool("javac", "-J-XX:TieredStopAtLevel=1", "--release", 11, "-d", classes, SOURCE)
    return lambda mode, rounds, *flags: (JAVA, "-XX:-UsePerfData", *flags, "-cp", classes, "Bakery",
                                         mode, rounds)


def stacks_of(perftop, command, *options):
    return Stacks(perftop.run("-g", "--format", "folded", *DENSE, *options, "--", *command).stdout)


def running(spawn, command):
    target = spawn(*command)
    target.wait_for("ready")
    return target.pid


def line_of(text):
    lines = SOURCE.read_text().splitlines()
    return 1 + next(index for index, line in enumerate(lines) if text in line)


@slow
@pytest.mark.both_users
def test_a_launched_split_is_under_its_callers(perftop, bakery):
    # With these flags both methods are soon inlined, and their loops keep their safepoints.
    stacks = stacks_of(perftop, bakery("split", 2000, "-XX:+UseG1GC",
                                       "-XX:CompileCommand=inline,Bakery::*",
                                       "-XX:Tier4InvocationThreshold=300"))
    knead = stacks.percent(ROUND + "Bakery.bread;Bakery.knead", of="Bakery.")
    glaze = stacks.percent(ROUND + "Bakery.cake;Bakery.glaze", of="Bakery.")
    assert knead + glaze > 90, stacks
    assert 100 * knead / (knead + glaze) == pytest.approx(75, abs=4), stacks
    assert stacks.percent("[truncated]", of="Bakery.") < 1, stacks


@slow
@pytest.mark.both_users
def test_an_attached_split_needs_no_flags(perftop, spawn, bakery, user):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if not user.is_root and scope.exists() and int(scope.read_text()):
        pytest.skip("this user may not trace a process that it did not start")
    # -Xrs would let a signal from a tool end it.
    pid = running(spawn, bakery("split", 0, "-Xrs", "-XX:-Inline"))
    summary = profile_until(perftop, 3000, *DENSE, "--top", 0, "-p", pid)
    knead, glaze = summary.symbol("Bakery.knead"), summary.symbol("Bakery.glaze")
    both = knead["self_percent"] + glaze["self_percent"]
    assert 100 * knead["self_percent"] / both == pytest.approx(75, abs=4)
    assert (knead["file"], knead["language"]) == ("Bakery.java", "java")
    assert knead["line"] == line_of("static long knead") + 1
    assert not any("jcmd" in notice for notice in summary["notices"])


@pytest.mark.parametrize("rounds, flag", [(2500, "-XX:-Inline"),
                                          pytest.param(60, "-Xint", marks=slow)])
def test_short_calls_keep_their_callers(perftop, bakery, rounds, flag):
    """Most of these samples are in prologues, epilogues and stubs."""
    stacks = stacks_of(perftop, bakery("calls", rounds, flag))
    for callee in ("Bakery.weigh(long)", "Bakery.weigh(int, String)", "Runtime.freeMemory"):
        assert stacks.percent(ROUND + "Bakery.fillTins;", of=callee) > 97, stacks
    assert stacks.percent("[unverified") < 1, stacks
    for stack in stacks.weights:
        if "Bakery.weigh" in stack and "[truncated]" not in stack:
            assert re.search(r"Tins;[^;]*Lambda[^;]*fill;Bakery.lambda[^;]*;Bakery.weigh", stack)


@slow
def test_a_deoptimised_caller_is_still_there(perftop, bakery):
    stacks = stacks_of(perftop, bakery("change", 200000, "-Xbatch"))
    callers = ROUND + "Bakery.follow;Bakery.experiment;"
    assert stacks.percent(callers, of="Bakery.knead") > 99, stacks


@slow
@pytest.mark.root
def test_a_wait_has_its_java_frames(perftop, spawn, bakery):
    pid = running(spawn, bakery("sleep", 0))
    summary = perftop.json("--summary", "--off-cpu", "--duration", 2, "-p", pid).summary
    assert any("Bakery.rest" in str(wait) for wait in summary["waits"]), summary["waits"]
    blamed = str(summary["findings"])
    assert "Bakery.rest (Thread.sleep)" in blamed and "hold the lock" not in blamed
    assert not re.search("Compiler|GC Thread|Finalizer|Reference|Cleaner|VM |G1 |Service", blamed)


@slow
@pytest.mark.root
def test_a_contended_monitor_has_a_holder(perftop, spawn, bakery):
    pid = running(spawn, bakery("lock", 0, "-XX:-Inline"))
    reading = perftop.json("--summary", "--off-cpu", "--duration", 2, "-p", pid).summary["reading"]
    assert re.search(r"holds the lock .* while it computes in Bakery.knead; baker-\d .*"
                     r"in Bakery.bake", reading["text"]), reading


@slow
def test_garbage_collection_is_the_reading(perftop, bakery):
    command = bakery("litter", 250, "-XX:+UseSerialGC", "-Xms40m", "-Xmx40m")
    summary = perftop.json("--summary", *DENSE, "--", *command).summary
    assert "gc" in [reading["kind"] for reading in summary["findings"]], summary["findings"]
