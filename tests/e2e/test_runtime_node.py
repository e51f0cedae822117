"""JavaScript functions are named in every tier, with no flag to node. $PERFTOP_TEST_NODE is the
program, or else the one on PATH."""

import os
import shutil

import pytest

from harness import UNTHINNED
from harness.attaching import profile_until
from harness.symbols import Stacks, needs, user_shares
from harness.workloads import source_of

NODE = os.environ.get("PERFTOP_TEST_NODE", "node")
# Any faster, and stacks may be trimmed while the analyser loads node's symbols.
DENSE = ["-F", 2500, *UNTHINNED]
# Long enough that 4 points are over five standard deviations.
SPLIT_S = 2.6
# Whether Maglev tells where it has inlined depends on the version.
TIERS = {
    "ignition": ["--no-sparkplug", "--no-opt", "--no-maglev"],
    "sparkplug": ["--always-sparkplug", "--no-opt", "--no-maglev"],
    "maglev": ["--maglev", "--no-turbofan", "--no-maglev-inlining"],
    "turbofan": ["--no-maglev"],
}

pytestmark = needs(NODE)


@pytest.fixture
def node(spawn, workdir):
    """Makes a command line. It leaves out the flags that this node does not have."""
    def command(script, *arguments, flags=()):
        known = spawn.run(NODE, "--v8-options").stdout if flags else ""
        if "--maglev" in flags and "--maglev-inlining " not in known:
            pytest.skip("this node has no Maglev")
        return [NODE, *(flag for flag in flags if "maglev" not in flag or "--maglev " in known),
                shutil.copy(source_of(script), workdir), *arguments]
    return command


def stacks_of(perftop, command):
    return Stacks(perftop.run(*DENSE, "-g", "--format", "folded", "--", *command).stdout)


def check_split(stacks):
    heavy = stacks.percent("drive;viaHeavy;heavy", of="drive;via")
    light = stacks.percent("drive;viaLight;light", of="drive;via")
    assert (heavy, light) == pytest.approx((75, 25), abs=4), stacks
    assert stacks.percent("[truncated]", of="drive;via") < 1, stacks


def line_of(name):
    lines = source_of("split.js").read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if line.startswith(f"function {name}("))


@pytest.mark.parametrize("tier", [
    tier if tier == "turbofan" else pytest.param(tier, marks=pytest.mark.no_sanitizer)
    for tier in TIERS])
def test_each_tier_reads_75_25_under_the_right_callers(perftop, node, tier):
    check_split(stacks_of(perftop, node("split.js", SPLIT_S, flags=TIERS[tier])))


@pytest.mark.no_sanitizer
@pytest.mark.unprivileged
def test_a_worker(perftop, node):
    check_split(stacks_of(perftop, node("split.js", SPLIT_S, "worker", flags=TIERS["turbofan"])))


@pytest.mark.no_sanitizer
@pytest.mark.both_users
def test_attached_with_files_and_lines(perftop, node, spawn, workdir):
    target = spawn(*node("split.js", 60, flags=TIERS["turbofan"]))
    target.wait_for("ready")
    summary = profile_until(perftop, 6000, *DENSE, "-p", target.pid)
    if any("may not read the memory" in notice for notice in summary["notices"]):
        pytest.skip("this user may not trace its own processes")
    shares = user_shares(summary)
    assert 100 * shares["heavy"] / (shares["heavy"] + shares["light"]) == pytest.approx(75, abs=4)
    for name in ("heavy", "light"):
        row = summary.symbol(name)
        assert (row["file"], row["line"], row["language"]) == (
            str(workdir / "split.js"), line_of(name), "javascript")


@pytest.mark.no_sanitizer
def test_closures_that_the_collector_moves(perftop, node):
    flags = [*TIERS["ignition"], "--max-semi-space-size=1"]
    stacks = stacks_of(perftop, node("troubles.js", "closures", 1.5, flags=flags))
    often, seldom = (stacks.percent(f"makeClosures;{name}") for name in ("often", "seldom"))
    assert 100 * often / (often + seldom) == pytest.approx(75, abs=4), stacks
    assert stacks.percent("[unverified", of="makeClosures") < 2, stacks


@pytest.mark.no_sanitizer
def test_a_regular_expression_is_under_its_caller(perftop, node):
    stacks = stacks_of(perftop, node("troubles.js", "regexp", 1))
    assert stacks.percent("[regular expression]", of=";search") > 80, stacks


@pytest.mark.no_sanitizer
def test_the_reading_knows_garbage_collection(perftop, node):
    command = node("troubles.js", "garbage", 1.5, flags=["--max-semi-space-size=1"])
    summary = perftop.json("--summary", *UNTHINNED, "--", *command).summary
    assert "gc" in [reading["kind"] for reading in summary["findings"]], summary["findings"]


@pytest.mark.no_sanitizer
def test_the_reading_knows_a_blocked_event_loop(perftop, node, spawn):
    target = spawn(*node("troubles.js", "blocked", 60))
    target.wait_for("ready")
    summary = perftop.json("--summary", "--off-cpu", "--duration", 1.5, "-p", target.pid).summary
    assert any("in handler (Atomics.wait), which stalls its event loop" in reading["text"]
               for reading in summary["findings"]), summary["findings"]


@pytest.mark.no_sanitizer
def test_a_synchronous_child_is_blamed_on_its_caller(perftop, node, spawn):
    target = spawn(*node("troubles.js", "synchronous", 60))
    target.wait_for("ready")
    summary = perftop.json("--summary", "--off-cpu", "--duration", 1.5, "-p", target.pid).summary
    assert any("in runTool (spawnSync), which stalls its event loop" in reading["text"]
               for reading in summary["findings"]), summary["findings"]


@pytest.mark.no_sanitizer
def test_the_reading_knows_a_loop_that_computing_holds_up(perftop, node):
    summary = perftop.json("--summary", "--", *node("troubles.js", "computing", 1)).summary
    assert any("holds up the event loop" in reading["text"] and "buildReport" in reading["text"]
               for reading in summary["findings"]), summary["findings"]


@pytest.mark.no_sanitizer
def test_native_only_says_what_hides_the_names(perftop, node):
    command = node("split.js", 0.4, flags=TIERS["turbofan"])
    notices = perftop.json("--summary", "--native-only", "--", *command).summary["notices"]
    assert any("no names; omit --native-only, or start node" in text for text in notices), notices
