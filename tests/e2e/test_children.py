"""The runs of each program, command lines, and the readings about children."""

import csv
import io
import re

import pytest

from harness import schema

STORM = 'for ((i = 0; i < %d; i++)); do a=$(basename "/a/c$i"); a=$(sed s/c/d/ <<<"$a"); done'
SLEEPS = "for _ in 1 2 3 4 5; do sleep 0.4; done"


def runs(report):
    return {program["name"]: program["runs"] for program in report["programs"]}


def findings(report, kind):
    return [finding["text"] for finding in report["findings"] if finding["kind"] == kind]


@pytest.mark.both_users
def test_every_run_of_a_storm_is_counted(perftop):
    summary = perftop.json("--summary", "--record", "storm", "--", "bash", "-c",
                           STORM % 300).summary
    schema.validate([summary])
    assert runs(summary)["sed"] == runs(summary)["basename"] == 300
    sed = summary.row("programs", "sed")
    assert not sed["runs_lower_bound"] and sed["counts_lower_bound"] == (sed["processes"] < 300)
    text, = findings(summary, "spawning")
    assert re.search(r"starts \d+ processes a second: .*300 runs of basename, 300 runs of sed",
                     text)
    assert perftop.json("--summary", "--replay", "storm").summary["programs"] == summary["programs"]


@pytest.mark.parametrize("way, command, expected", [
    ("fork", [], {"spawner": 201}),
    ("spawn", ["true"], {"spawner": 1, "true": 200}),
    ("spawn", ["env", "true"], {"spawner": 1, "env": 200, "true": 200}),
    ("system", ["exec /bin/true"], {"spawner": 1, "sh": 200, "true": 200}),
])
def test_runs_are_exact_however_they_start(perftop, workload, way, command, expected):
    summary = perftop.json("--summary", "-d", 0.02, "--", workload("spawner", output="spawner"),
                           way, 200, *command).summary
    assert runs(summary) == expected


@pytest.mark.both_users
def test_a_script_waits_for_its_sleeping_children(perftop):
    summary = perftop.json("--summary", "--", "sh", "-c", SLEEPS).summary
    text, = findings(summary, "waiting")
    assert re.match(r"sh waits for its child `sleep 0.4` about \d+% of the time: 5 runs", text)
    sleeps = [thread for thread in summary["threads"] if thread["name"] == "sleep"]
    assert [(each["command"], each["exited"]) for each in sleeps] == [("sleep 0.4", True)] * 5
    assert 2e9 <= summary.row("programs", "sleep")["life_ns"] <= summary["interval_s"] * 1e9
    assert summary["waits"] and not any(wait["idle"] for wait in summary["waits"])


def test_a_wait_is_followed_through_a_pipe_and_a_shell(perftop, workload):
    summary = perftop.json("--summary", "--", workload("spawner", output="spawner"), "popen", 3,
                           "sleep 0.4; true").summary
    assert "spawner waits for its child `sleep 0.4`" in findings(summary, "waiting")[0]


def test_the_only_child_of_a_supervisor_is_not_blamed(perftop, workload):
    summary = perftop.json("--summary", "--", "sh", "-c",
                           f"{workload('look_alikes')} timer 1000; true").summary
    assert not findings(summary, "waiting") and not findings(summary, "spawning")


@pytest.mark.no_sanitizer
def test_one_long_sleep_is_named_though_it_began_before_the_attach(perftop, spawn):
    script = spawn("sh", "-c", "sleep 30; true")
    summary = perftop.json("--summary", "--duration", 1, "-p", script.pid).summary
    assert "sh waits for its child `sleep 30`" in findings(summary, "waiting")[0]


def test_a_build_names_its_slow_file(perftop, workdir):
    (workdir / "quick.c").write_text("int quick;\n")
    (workdir / "slow.c").write_text("".join(
        f"int f{i}(int a) {{ for (int i = 0; i < a; i++) a ^= a * {i} + i; return a; }}\n"
        for i in range(400)))
    text = perftop.run("--summary", "--", "sh", "-c", "gcc -O2 -S quick.c slow.c").stdout
    assert re.search(r"2 runs of `cc1` take \d+% of the CPU time; the slowest: `cc1 slow.c`", text)


def test_namesakes_are_told_apart_in_text_and_csv(perftop):
    command = ("sh", "-c", "sleep 0.51 & sleep 0.52; wait")
    text = perftop.run("--summary", "--", *command).stdout
    assert re.search(r"\d sleep 0.51 ", re.sub(" +", " ", text))
    rows = list(csv.DictReader(io.StringIO(
        perftop.run("--summary", "--format", "csv", "--", *command).stdout)))
    assert {"sleep 0.51", "sleep 0.52"} <= {r["name"] for r in rows if r["scope"] == "command"}
    assert ("program", "sleep", "runs", "2") in {
        (r["scope"], r["name"], r["measure"], r["value"]) for r in rows}


def test_the_screen_of_an_attached_script_names_the_child(binary, spawn, tmux):
    script = spawn("sh", "-c", "while :; do sleep 0.4; done")
    tmux.start(binary, "-p", script.pid, size=(80, 24))
    tmux.wait_for("sh waits for its child `sleep 0.4`")
