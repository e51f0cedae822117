"""Functions have files and lines, which tell those of one name apart; inlined ones can be rows."""

import csv
import io
import re
from pathlib import Path

import pytest

from harness import UNTHINNED
from harness.screen import near
from harness.symbols import Stacks, line_of, needs, profile, user_shares
from harness.workloads import source_of

FIRST, SECOND = source_of("namesakes"), source_of("namesakes_other")
LABELS = ["helper [namesakes.c]", "helper [namesakes_other.c]"]
plain_only = pytest.mark.no_sanitizer("other tests here run the same code")


def helpers(summary):
    return [(row["file"], row["line"], row["language"]) for row in summary["symbols"]
            if row["name"] == "helper"]


@pytest.fixture
def recording(perftop, workload):
    perftop.run("-g", "--summary", "--record", "run.perftop", "--", workload("namesakes", SECOND))
    return "run.perftop"


@plain_only
@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-gdwarf-4", "-gz"]), pytest.param("clang", [], marks=needs("clang"))],
    ids=str)
def test_files_and_lines_come_from_dwarf(perftop, workload, compiler, flags):
    summary = profile(perftop, workload("namesakes", SECOND, *flags, compiler=compiler))
    assert helpers(summary) == [(str(path), line_of(path, "void helper"), "c")
                                for path in (FIRST, SECOND)]


@plain_only
def test_without_dwarf_a_static_function_still_has_its_file(perftop, workload):
    summary = profile(perftop, workload("namesakes", SECOND, "-g0"))
    assert helpers(summary) == [(path.name, None, "c") for path in (FIRST, SECOND)]


def test_every_format_tells_namesakes_apart(perftop, recording):
    for name in ("text", "folded", "svg", "csv"):
        text = perftop.run("--replay", recording, "--summary", "--format", name).stdout
        assert all(label in text for label in LABELS), name
    diff = perftop.run("--diff", recording, recording).stdout
    assert all(label in diff for label in LABELS)
    rows = csv.DictReader(io.StringIO(text))
    figures = {row["measure"]: row["value"] for row in rows if row["name"] == LABELS[1]}
    assert figures[f"line.{SECOND}"] == str(line_of(SECOND, "void helper"))
    assert figures["language.c"] == "1"


@plain_only
@needs("go")
def test_pprof_has_files_and_lines(perftop, recording, spawn):
    perftop.run("--replay", recording, "--format", "pprof", "-o", "run.pb.gz")
    top = spawn.run("go", "tool", "pprof", "-top", "-lines", "run.pb.gz").stdout
    assert re.findall(r"helper (\S+)", top) == [f"{path}:{line_of(path, 'void helper')}"
                                                for path in (FIRST, SECOND)]


@plain_only
@needs("g++")
def test_coroutines_and_inlined_lambdas(perftop, workload):
    program = workload("generated.cpp", "-std=c++20", "-O2")
    stacks = Stacks(perftop.run("--format", "folded", "--", program).stdout)
    assert stacks.percent(";mill::turn") > 20, stacks
    for name in ("first", "second"):
        line = line_of(source_of("generated.cpp"), f"auto {name}")
        assert stacks.percent(f"operator() [generated.cpp:{line}]", of="mill::both") > 20, stacks


@plain_only
def test_inlined_functions_as_rows_of_a_report(perftop, workload):
    summary = perftop.json("--summary", "--inline", "-F", 5000, *UNTHINNED,
                           "--record", "run.perftop", "--", workload("folded_in"), 400).summary
    coarse, fine = summary.symbol("coarse"), summary.symbol("fine")
    share = coarse["self_percent"] / (coarse["self_percent"] + fine["self_percent"])
    assert share == pytest.approx(0.75, abs=0.06)
    assert coarse["inlined"] and coarse["line"] == line_of(source_of("folded_in"), "void coarse")
    assert sum(row["self_percent"] for row in summary["symbols"] if row["name"] == "host") < 2
    folded = perftop.json("--summary", "--replay", "run.perftop").summary
    assert user_shares(folded)["host"] > 85


@plain_only
@needs("tmux")
def test_inlined_functions_as_rows_on_the_screen(perftop, workload, tmux):
    tmux.start(perftop.path, "-d", 0.2, "--", workload("folded_in"), 60000)
    tmux.wait_for("host")
    tmux.keys("3", "v")
    tmux.wait_for(re.compile(r"\d+\.\d%.* coarse"))
    tmux.keys("v")
    tmux.wait_for(near("host", 100))


@plain_only
@needs("tmux")
def test_source_is_found_through_a_prefix_map(perftop, workload, workdir, tmux):
    root = FIRST.parents[1]
    program = workload("folded_in", f"-ffile-prefix-map={Path.cwd()}=.",
                       f"-ffile-prefix-map={root}=.")
    (workdir / "symbols").mkdir()
    (workdir / "symbols/folded_in.c").write_text(source_of("folded_in").read_text())
    tmux.start(perftop.path, "-d", 0.2, "--", program, 60000, size=(120, 40))
    tmux.wait_for("host")
    tmux.keys("3", "a")
    tmux.wait_for("coarse(rounds);")
