"""--fail-if, --diff and -r."""

import json

import pytest

from harness import users


@pytest.mark.quick
@pytest.mark.parametrize("formulas, status", [
    (["page-faults > 1000"], 0), (["page-faults > 1"], 3),
    (["page-faults < 0", "elapsed_s > 0"], 3), (["1 / 0 > 1"], 3), (["major-faults > 1e9"], 0)])
def test_gates_over_a_summary(perftop, formulas, status):
    gates = [word for formula in formulas for word in ("--fail-if", formula)]
    result = perftop.json(*gates, "true", status=status)
    assert result.summary
    assert (formulas[-1] in result.stderr) == bool(status)


def test_a_gate_that_cannot_be_measured_fails(perftop):
    if perftop.json("true").summary.count("instructions") is not None:
        pytest.skip("this machine counts instructions")
    assert "instructions" in perftop.run("--fail-if", "instructions < 0", "true", status=3).stderr


def test_the_commands_failure_comes_first_but_not_in_a_replay(perftop):
    perftop.run("--record", "rec", "--fail-if", "1", "sh", "-c", "exit 7", status=7)
    assert perftop.json("--replay", "rec").summary["target"]["exit_code"] == 7


def test_gates_over_a_replay(perftop, workdir):
    perftop.run("--record", "rec", "true")
    perftop.run("--replay", "rec", "--fail-if", "page-faults > 1", status=3)
    perftop.run("--replay", "rec", "--fail-if", "page-faults < 1")
    perftop.run("--replay", "rec", "--fail-if", "faults < 1 || CS > 1e9")
    perftop.run("--diff", "rec", "rec", "--fail-if", "new.faults > old.page-faults")
    (workdir / "cut").write_bytes((workdir / "rec").read_bytes()[:-1])
    perftop.run("--replay", "cut", "--fail-if", "page-faults < 1", status=3)


@pytest.mark.parametrize("options", [[], ["-r", 3]])
def test_a_failed_run_passes_no_gate(perftop, options):
    perftop.run("--record", "good", "true")
    perftop.run("--record", "bad", *options, "sh", "-c", "kill -9 $$", status=137)
    for source in (["--replay", "bad"], ["--diff", "good", "bad"], ["--diff", "bad", "good"]):
        perftop.run(*source)
        assert "failed with status 137" in perftop.run(*source, "--fail-if", "0", status=3).stderr


@pytest.mark.root
def test_a_count_without_the_kernel_is_not_set_against_one_with_it(perftop, spawn, workdir):
    perftop.run("--record", "root", "true")
    with open(workdir / "user", "wb") as recording:
        result = spawn.run(perftop.path, "--record", "-", "--fail-if", "page-faults > 1e9", "true",
                           user=users.unprivileged(), stdout=recording, cwd="/", status=None)
    if result.returncode == 125 or not perftop.json("--replay", "user").summary.event(
            "page-faults")["user_only"]:
        pytest.skip("ordinary users get no perf events here, or count the kernel too")
    assert "passes, but page-faults covers user mode only" in result.stderr
    gate = ["--fail-if", "new.page-faults > 100 * old.page-faults"]
    assert "counted the kernel" in perftop.run("--diff", "root", "user", *gate, status=3).stderr
    perftop.run("--diff", "user", "user", *gate)
    [diff] = perftop.json("--diff", "root", "user").reports
    assert not diff.row("events", "page-faults")["comparable"]
    assert diff.row("events", "task-clock")["comparable"]


def test_a_run_that_was_cut_short_passes_no_gate(perftop, spawn):
    gate = ["--format", "json", "--fail-if", "elapsed_s > 500"]
    reader_left = spawn(perftop.path, *gate, "-I", 20, "sleep", 600)
    reader_left.read_report()
    reader_left.stdout.close()
    assert "cut short" in reader_left.finish(status=3).stderr
    repeated = spawn(perftop.path, *gate, "-r", 1000, "-o", "out", "sh", "-c", "echo go; sleep 1")
    repeated.wait_for("go")
    repeated.terminate()
    assert "cut short" in repeated.finish(status=3).stderr
    assert "before its command ended" in perftop.run(*gate, "--duration", 0.1, "sleep", 600).stderr


@pytest.mark.alone("both runs must lose the same share of their time to preemption")
def test_a_diff_finds_the_function_that_became_slower(perftop, workload):
    perftop.run("--record", "old", workload("two_costs"), 600)
    perftop.run("--record", "new", workload("two_costs", "-DFACTOR=2", output="renamed"), 600)
    [diff] = perftop.json("--diff", "old", "new").reports
    assert diff.symbol("changed")["change_percent"] == pytest.approx(100, abs=15)
    assert [row["name"] for row in diff["symbols"] if row["significant"]] == ["changed"]
    assert "changed" in perftop.run("--diff", "old", "new").stdout

    gate = ["--fail-if", "new.task-clock > 1.2 * old.task-clock"]
    perftop.run("--diff", "old", "new", *gate, status=3)
    perftop.run("--diff", "new", "old", *gate)
    perftop.run("--diff", "old", "new", "--fail-if", "task-clock > 1", status=125)
    perftop.run("--diff", "old", "absent", status=125)


@pytest.mark.quick
def test_repeating_gives_mean_and_spread(perftop, workload):
    script = f"echo >>runs; exec {workload('region')} $(($(wc -l <runs) * 1000))"
    live = perftop.json("-r", 3, "--record", "rec", "sh", "-c", script)
    [summary] = live.reports
    assert summary["runs"] == 3 and "run 3 of 3" in live.stderr
    assert summary.count("page-faults") == pytest.approx(6000, abs=600)
    assert summary.event("page-faults")["stddev"] == pytest.approx(3000, abs=60)
    assert perftop.json("--replay", "rec").raw == live.raw
    [diff] = perftop.json("--diff", "rec", "rec").reports
    assert not any(row["significant"] for row in diff["events"])


def test_each_repetition_reads_the_same_input(perftop, workdir):
    (workdir / "in").write_text("skipped\na\nb\n")
    with open(workdir / "in", "rb", buffering=0) as source:
        source.readline()
        assert perftop.run("-r", 2, "-o", "out", "wc", "-l", stdin=source).stdout == "2\n2\n"
    assert "standard input is a pipe" in perftop.run("-r", 2, "wc", input="a\n").stderr


def test_repeating_stops_at_a_failure(perftop, workdir):
    perftop.run("-r", 5, "sh", "-c", "echo >>runs; test $(wc -l <runs) -lt 2 || exit 7", status=7)
    assert (workdir / "runs").read_text() == "\n\n"


def test_an_interrupted_repetition_is_left_out(perftop, workdir):
    script = "test -e again && echo second && exec sleep 600; touch again"
    watcher = perftop.start("--format", "json", "-o", "out", "-r", 5, "sh", "-c", script)
    watcher.wait_for("second")
    watcher.terminate()
    watcher.finish()
    assert json.loads((workdir / "out").read_text())["runs"] == 1
