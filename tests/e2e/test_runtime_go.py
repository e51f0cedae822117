"""Go: whole stacks across its stack switches, and names and lines without a symbol table."""

import os
import shutil

import pytest

from harness.symbols import Stacks, line_of, profile, tool
from harness.workloads import source_of

GO = os.environ.get("PERFTOP_TEST_GO", "go")
SOURCE = source_of("switches.go")
BUILDS = {
    "plain": [],
    "stripped": ["-ldflags=-s -w"],
    "stripped-pie": ["-buildmode=pie", "-ldflags=-s -w"],
}

pytestmark = [pytest.mark.skipif(not shutil.which(GO), reason="needs go"),
              pytest.mark.no_sanitizer("test_callgraph.py runs the same code on Go")]


@pytest.fixture(scope="module")
def program(public_dir):
    def build(kind):
        path = public_dir / f"switches-{kind}"
        if not path.exists():
            tool(GO, "build", *BUILDS[kind], "-o", path, SOURCE, env={
                **os.environ, "GOPROXY": "off", "GOTOOLCHAIN": "local", "GOFLAGS": "",
                "CGO_ENABLED": "1", "CC": "gcc"})
        return path
    return build


def stacks_of(perftop, path, mode, method="auto"):
    return Stacks(perftop.run("--call-graph", method, "--format", "folded", "--", path, mode,
                              200).stdout)


@pytest.mark.parametrize("kind, method", [("plain", "auto"), ("plain", "fp"), ("stripped", "auto")])
@pytest.mark.parametrize("mode, caller", [
    ("c", "main.viaC;"), ("callback", "main.viaCallback;"), ("system", "main.viaSystem;"),
    ("clock", "main.viaClock"), ("deep", 20 * "main.roomy;" + "main.grind")],
    ids=["c", "callback", "system", "clock", "deep"])
def test_whole_stacks(perftop, program, kind, method, mode, caller):
    stacks = stacks_of(perftop, program(kind), mode, method)
    assert stacks.percent(f"runtime.main;main.main;{caller}") > 80, stacks
    assert all(stack.count("main.main;") <= 1 for stack in stacks.weights), stacks


@pytest.mark.parametrize("kind", ["plain", "stripped", pytest.param(
    "stripped-pie", marks=pytest.mark.skipif("PERFTOP_TEST_GO" not in os.environ,
                                             reason="slow to build; set PERFTOP_TEST_GO"))])
def test_names_and_lines(perftop, program, kind):
    row = profile(perftop, program(kind), "go", 200).symbol("main.grind")
    assert row["self_percent"] > 75
    assert (row["file"], row["language"]) == (str(SOURCE), "go")
    # Before 1.20, the table has only the line of a function's first instruction.
    assert row["line"] - line_of(SOURCE, "func grind") in (0, 1)


def test_a_stripped_program_shows_its_source(perftop, program, tmux):
    tmux.start(perftop.path, "-d", 0.2, "--", program("stripped"), "go", 60000, size=(120, 40))
    tmux.wait_for("main.grind")
    tmux.keys("3", "a")
    assert "build with -g" not in tmux.wait_for("sum = sum*31 + 7")
