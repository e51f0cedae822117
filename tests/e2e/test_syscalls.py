"""System calls: exact figures, estimates, and the readings that rest on them."""

import csv
import os
import re

import pytest

from harness import schema

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="tracing needs root")

KNOWN = {  # (call, file, function): count, errors, bytes
    ("write", "tiny.log", "log_byte"): (700, 0, 700),
    ("write", "tiny.log", "log_line"): (300, 0, 2100),
    ("openat", "settings.conf", "load_config"): (200, 0, None),
    ("read", "settings.conf", "load_config"): (200, 0, 0),
    ("openat", "missing.so", "find_plugin"): (150, 150, None),
    ("sendto", "socket", "relay"): (100, 0, 400),
}


def key_of(row):
    return row["name"], os.path.basename(row["object"] or ""), row["function"]


def expect_known(summary):
    rows = {key_of(row): row for row in summary["syscalls"]}
    for key, figures in KNOWN.items():
        row = rows[key]
        assert (row["count"], row["errors"], row["bytes"]) == figures, row
        assert row["ns"] > 0 and not row["estimated"], row
    # The workload ends by sleeping for a second.
    assert rows["clock_nanosleep", "", "main"]["ns"] >= 1e9


def findings_of(summary):
    return [finding for finding in summary["findings"] if finding["kind"] == "syscalls"]


@needs_root
def test_known_calls_are_exact_in_every_format_and_in_a_replay(perftop, workload, workdir):
    saved = workdir / "calls.perftop"
    live = perftop.json("--summary", "--syscalls", "--top", 0, "--record", saved, "--",
                        workload("system_calls"), "known")
    schema.validate(live.reports)
    expect_known(live.summary)
    replay = ("--summary", "--top", 0, "--replay", saved)
    assert perftop.json(*replay).summary["syscalls"] == live.summary["syscalls"]
    assert re.search(r" 700 .* 700B +write +\S*tiny.log +log_byte", perftop.run(*replay).stdout)
    rows = csv.DictReader(perftop.run("--format", "csv", *replay).stdout.splitlines())
    assert [(row["scope"], row["name"], row["module"], row["value"]) for row in rows
            if row["measure"] == "errors.find_plugin"] == [
                ("syscall", "openat", "missing.so", "150")]


@needs_root
def test_tracefs_need_not_be_mounted(binary, spawn, workload):
    hide = 'mount -t tmpfs none /sys/kernel/tracing && exec "$@"'
    result = spawn.run("unshare", "--mount", "sh", "-c", hide, "sh", binary, "--summary",
                       "--format", "json", "--syscalls", "--top", 0, "--",
                       workload("system_calls"), "known")
    expect_known(result.summary)


@pytest.mark.both_users
def test_calls_past_the_budget_are_estimated(perftop, workload):
    """So small a budget counts in few windows. It takes some seconds for their errors to cancel."""
    result = perftop.json("--summary", "--syscalls", "--overhead", 0.2, "--top", 0, "--",
                          workload("system_calls"), "log_byte", 3)
    runs = int(re.search(r"runs (\d+)", result.stderr)[1])
    rows = [row for row in result.summary["syscalls"] if row["name"] == "write"]
    # Without root, the last 0.2 s are not read. With it, a cost that varies is allowed for.
    assert runs / 2 < sum(row["count"] or 0 for row in rows) < runs * 1.5
    assert key_of(rows[0]) == ("write", "tiny.log", "log_byte") and rows[0]["estimated"]
    assert (rows[0]["ns"] is None) == result.summary["sampling"]["user_only"]


@pytest.mark.both_users
@pytest.mark.parametrize("function, text", [
    ("log_byte", r"makes about [\d,.]+( million)? one-byte writes a second to tiny.log;"),
    ("load_config", r"opens settings.conf about [\d,.]+( million)? times a second;"),
    ("check_file", r"calls \w*stat\w* on settings.conf (about|over and over)"),
])
@pytest.mark.alone("no evidence comes on by itself for a target that is preempted very often")
def test_the_reading_names_the_call_with_no_flags(perftop, workload, function, text):
    summary = perftop.json("--summary", "--", workload("system_calls"), function, 1.2).summary
    finding, = findings_of(summary)
    assert finding["function"] == function
    assert re.match(f"{function} {text}", finding["text"]), finding
    assert ("over and over" in finding["text"]) == ("root" in (finding["unseen"] or ""))


@pytest.mark.both_users
def test_a_large_copy_is_not_blamed(perftop, workload):
    summary = perftop.json("--summary", "--syscalls", "--", workload("system_calls"),
                           "copy_block", 0.8).summary
    assert any(row["bytes"] for row in summary["syscalls"]) and not findings_of(summary)


def test_the_view_shows_the_calls_of_an_attached_process(tmux, binary, spawn, workload):
    target = spawn(workload("system_calls"), "log_byte", 60)
    tmux.start(binary, "-p", target.pid, size=(80, 24))
    tmux.wait_for("Overview")
    tmux.keys("0")
    tmux.wait_for(re.compile(r"write +\S*tiny.log +log_byte"))
    tmux.keys("v")
    tmux.wait_for("System calls by call")
